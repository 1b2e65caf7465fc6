import sys

import pytest

from harness import measure

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the benchmark needs os.wait4")


def test_a_peak_is_that_of_the_command_however_large_the_harness_is():
    held = b"x" * (300 << 20)
    small, large = (measure([sys.executable, "-c", f"b'x' * ({size} << 20)"])["peak"] for size in (30, 130))
    assert large - small == pytest.approx(100, abs=5)
    assert large < len(held) >> 20


def test_a_command_that_fails_stops_the_benchmark_with_its_words(capsys):
    with pytest.raises(SystemExit, match="2"):
        measure([sys.executable, "-c", "raise SystemExit('no'.upper() + ' luck')"])
    assert "NO luck" in capsys.readouterr().err
