PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCH ?= .bench
SECONDS ?= 60
# Each worker gets one stretch of the tests, so a module's fixtures are seldom made twice.
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal

# Does nothing unless a kernel has changed since the install.
COMPILE_KERNELS := $(BIN)/python -m detect_eval.kernels.compiled.shipping

# The tests start Python hundreds of times, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-firefox test-oldest test-integrations test-install lint gate fuzz bench bench-noise bench-planted bench-pipelines fixtures fixtures-detr clean

demo: $(VENV)/.installed
	$(BIN)/detect-eval demo --out demo-out

test: $(VENV)/.installed-test
	$(COMPILE_KERNELS)
	$(BIN)/python -m pytest -q $(IN_PARALLEL)

# The report's tests in the system's Firefox. Playwright 1.66 sends it a command that it does not know.
test-firefox: $(VENV)/.installed-test
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --upgrade --target $(VENV)/firefox playwright==1.63.0
	PYTHONPATH=$(abspath $(VENV))/firefox REPORT_BROWSER=firefox NEEDS_BROWSER=1 $(BIN)/python -m pytest -q $(IN_PARALLEL) tests/render/report

# With each dependency at its lower bound, which needs the oldest Python: make test-oldest PYTHON=python3.10
test-oldest:
	$(PYTHON) -m venv --clear $(VENV)-oldest
	sed -nE '/^dependencies/,/^pandas/{/win32/d;s/.*"([a-z0-9]+)(\[[a-z]+\])?>=([0-9.]+).*/\1==\3/p}' pyproject.toml \
		| tee $(VENV)-oldest/bounds.txt
	$(VENV)-oldest/bin/python -m pip install --quiet --constraint $(VENV)-oldest/bounds.txt --editable '.[test]'
	$(VENV)-oldest/bin/python -m pytest -q $(IN_PARALLEL)

# For some ways only: make test-install WAYS=wheel
test-install:
	PYTHON=$(PYTHON) .ci/install $(WAYS)

test-integrations: $(VENV)/.installed-integrations
	$(BIN)/python -m pytest -q tests/integrations/frameworks

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gate: $(VENV)/.installed
	$(BIN)/detect-eval gate

# For longer, or for some targets only: make fuzz SECONDS=600 TARGETS="scanner"
fuzz: $(VENV)/.installed-fuzz
	$(BIN)/python fuzz/run.py --seconds $(SECONDS) $(TARGETS)

# For some rows only: make bench ROWS="coco masks"
bench: $(VENV)/.installed-test $(BENCH)/peers/.installed
	$(COMPILE_KERNELS)
	$(BIN)/python benchmarks/run.py --peers $(BENCH)/peers/bin/python --folder $(BENCH) $(ROWS)

bench-noise: $(VENV)/.installed-test
	$(BIN)/python benchmarks/gate_noise.py

bench-planted: $(VENV)/.installed-test
	$(BIN)/python benchmarks/planted.py

bench-pipelines: $(VENV)/.installed-integrations
	$(BIN)/python benchmarks/pipelines.py --folder $(BENCH) --rounds 3 $(ROWS)

fixtures: $(VENV)/.installed-fixtures
	$(BIN)/python fixtures/make.py

# Apart from the others, as it needs torch and downloads the model.
fixtures-detr: $(VENV)/.installed-integrations
	$(BIN)/python fixtures/run_detr.py

clean:
	rm -rf .venv .venv-oldest .bench demo-out

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(BENCH)/peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv $(BENCH)/peers
	$(BENCH)/peers/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

# One stamp for each extra in pyproject.toml.
$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@ $(VENV)/.installed
