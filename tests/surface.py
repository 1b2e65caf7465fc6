"""What is public, found by looking at the product. A fact is a subject and one thing that is true of it."""

import inspect
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from documents import NEW, OLD, TRUTH, fullest, paths

import detect_eval as de
from detect_eval.api.detections import _described
from detect_eval.cli.main import commands
from detect_eval.integrations import pycocotools as stand_in
from detect_eval.metrics.registry import CHOICES
from detect_eval.metrics.slices import BINS

MODULES = [
    de,
    *(import_module(f"detect_eval.integrations.{name}") for name in ("pytest_plugin", "torch_distributed")),
    stand_in,
    *(import_module(f"{stand_in.__name__}.{name}") for name in ("coco", "cocoeval", "mask")),
]
# The other classes are only ever returned.
CONSTRUCTED = de.Evaluator, stand_in.COCO, stand_in.COCOeval, stand_in.Params
# Subclasses of COCOeval rely on the last four.
UNDERSCORED = "__len__", "__bool__", "__str__", "_prepare", "_gts", "_dts", "_paramsEval"


def short(module):
    return "de" if module is de else module.__name__.removeprefix("detect_eval.integrations.")


def exports():
    """Each function and class once, by the first name under which it is met."""
    found = {}
    for module in MODULES:
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                found.setdefault(inspect.unwrap(value), f"{short(module)}.{name}")
    return {name: value for value, name in found.items()}


def members(kind):
    """The methods and properties that we gave a class. What constructs a section is for our own use."""
    found = {}
    for base in reversed([base for base in kind.__mro__ if base.__module__.startswith("detect_eval")]):
        for name, member in vars(base).items():
            is_constructor = isinstance(member, staticmethod | classmethod)
            if _is_public(name) and not (is_constructor and is_dataclass(base)):
                found[name] = member.__func__ if is_constructor else member
    return found


def is_property(member):
    return isinstance(member, property | cached_property)


def has_code(member):
    return inspect.isfunction(member) or is_property(member)


def signature(function):
    """Without annotations and ``self``, and with Ellipsis for a default that only marks an absence."""
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    defaults = [... if type(each.default) is object else each.default for each in given]
    return inspect.Signature(
        [each.replace(annotation=each.empty, default=default) for each, default in zip(given, defaults, strict=True)]
    )


def arguments(subject, function):
    for place, parameter in enumerate(signature(function).parameters.values(), start=1):
        by_place = {parameter.POSITIONAL_ONLY: f"#{place} only ", parameter.POSITIONAL_OR_KEYWORD: f"#{place} "}
        yield f"{subject}()", by_place.get(parameter.kind, "") + str(parameter)


def every_command():
    context = click.Context(commands, **commands.context_settings)
    own = {name: commands.get_command(context, name) for name in commands.list_commands(context)}
    return {"detect-eval": commands.get_params(context)} | {
        f"detect-eval {name}": command.params for name, command in own.items()
    }


def python_facts():
    for module in MODULES:
        yield from ((short(module), name) for name in module.__all__)
    for name, value in exports().items():
        if not inspect.isclass(value):
            if value.__name__ != "detect_gate":  # what counts is the function that the fixture gives
                yield from arguments(name, value)
        elif issubclass(value, Exception):
            yield from ((name, f"subclass of {base.__name__}") for base in value.__mro__[1:-2])
        elif value in CONSTRUCTED:
            yield from arguments(name, value)
    yield from (("de.Detections.from_*(**facts)", name) for name in _described.__kwdefaults__)
    for subject, value in held():
        yield from _facts_of(subject, value)
    result = _result(OLD)
    for side in ("objects", "predictions"):
        yield from ((f"columns of matches.{side}", name) for name in getattr(result.matches, side))
    yield from (("columns of to_pandas('matches')", name) for name in result.to_pandas("matches"))


def command_facts():
    for command, parameters in every_command().items():
        yield "commands", command
        given = [parameter for parameter in parameters if isinstance(parameter, click.Argument)]
        for place, argument in enumerate(given, start=1):
            name = argument.human_readable_name + " repeatable" * (argument.nargs < 0)
            yield command, f"#{place} {name}" + " optional" * (not argument.required)
        for option in [parameter for parameter in parameters if parameter not in given]:
            for flag in (*option.opts, *option.secondary_opts):
                yield command, flag + _usage(option)
                yield from ((f"{command} {flag}", choice) for choice in getattr(option.type, "choices", ()))
    yield from (("--metrics", section) for section in CHOICES)
    yield from ((f"--by {key}", name) for key, names in BINS.items() for name in names)


def json_facts():
    found = {
        kind: {path: None for each in documents for path in paths(kind, each)} for kind, documents in fullest().items()
    }
    # Where one document holds another, its first keys show that.
    inner = {
        "compare": [(("runs", "*"), "result")],
        "gate": [((), "result"), (("gates", "*"), "result"), (("gates", "*"), "gate")],
    }
    for kind, own in found.items():
        repeated = {(*start, *path) for start, other in inner.get(kind, ()) for path in found[other] if len(path) > 1}
        for *parents, key in [path for path in own if path not in repeated]:
            place = ".".join(parents).replace(".[]", "[]")
            yield f"JSON of {'eval' if kind == 'result' else kind} {place}".strip(), key


@cache
def held():
    """What users get hold of: an instance of each class, and every section below it, by the way to it."""
    old, new = _result(OLD), _result(NEW)
    with TemporaryDirectory() as folder:
        baseline = Path(folder, "baseline.json")
        de.gate(old, baseline=baseline, update=True)
        gates = [de.gate(each, baseline=baseline) for each in (new, _result(NEW, TRUTH | {"b.jpg": []}))]
    classifiers = de.classify([1, 0], score=[0.9, 0.2]), de.classify([0, 1, 2], score=[[0.5, 0.3, 0.2]] * 3)
    own = old, *gates, *classifiers, de.compare(old, new, resamples=100), de.Detections.from_opencv(()), de.Evaluator()
    names = {value: name for name, value in exports().items()}
    roots = [
        (next(filter(None, map(names.get, type(value).__mro__))), value)
        for value in (*own, stand_in.COCO(), stand_in.COCOeval(), stand_in.Params())
    ]
    roots += [("de.Result.at(x)", old.at(0.5)), ("de.Classification.at(x)", classifiers[0].at(0.5))]
    return [found for subject, value in roots for found in _below(subject, value, is_root=True)]


def attributes(value):
    names = [field.name for field in fields(value)] if is_dataclass(value) else []
    return list(filter(_is_public, dict.fromkeys([*names, *vars(value), *members(type(value))])))


def _below(subject, value, is_root=False):
    if isinstance(value, Mapping | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _below(f"{subject}[]", item)
    elif is_root or (is_dataclass(value) and type(value).__module__.startswith("detect_eval")):
        yield subject, value
        for name in attributes(value):
            yield from _below(f"{subject}.{name}", getattr(value, name, None))


def _facts_of(subject, value):
    own = members(type(value))
    for name in attributes(value):
        is_method = inspect.isfunction(own.get(name))
        yield subject, name + "()" * is_method
        yield from arguments(f"{subject}.{name}", own[name]) if is_method else ()


def _is_public(name):
    return not name.startswith("_") or name in UNDERSCORED


def _result(predictions, truth=TRUTH):
    run = de.Evaluator(by="size")
    for name, objects in truth.items():
        run.add(name, objects, predictions.get(name))
    return run.result()


def _usage(option):
    if option.is_flag:
        return ""
    # Click has its own marker for no default, which differs between its versions.
    default = f"={option.default}" if isinstance(option.default, str | int | float) else ""
    return f" VALUE{default}{' repeatable' * option.multiple}{' required' * option.required}"
