"""Real JSON of every command, and its paths as the published schemas describe them."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from helpers import FIXTURES, box, native, run

SCHEMAS = {
    file.name.removesuffix(".schema.json"): json.loads(file.read_text("utf-8"))
    for file in (files("detect_eval") / "schemas").iterdir()
}
REGISTRY = Registry().with_resources(
    (f"{kind}.schema.json", Resource.from_contents(schema)) for kind, schema in SCHEMAS.items()
)
ANY_NAME, ANY_ITEM = "*", "[]"


def strict(text):
    """Python's parser alone would take NaN and Infinity."""

    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


def written(*arguments):
    return strict(run(*arguments, "--json", "-").stdout)


def faults(kind, document):
    errors = Draft202012Validator(SCHEMAS[kind], registry=REGISTRY).iter_errors(document)
    return [f"{error.json_path}: {error.message[:200]}" for error in errors]


def paths(kind, document):
    """Each path with the schemas that name it. A name that the user chose becomes *."""
    found = {}

    def walk(value, schemas, path):
        parts = [part for schema, resolver in schemas for part in _applying(schema, resolver, value)]

        def under(keyword):
            return [(part[keyword], resolver) for part, resolver in parts if keyword in part]

        for item in value if isinstance(value, list) else ():
            if isinstance(item, dict):
                walk(item, under("items"), (*path, ANY_ITEM))
        for key, item in value.items() if isinstance(value, dict) else ():
            named = [(fields[key], resolver) for fields, resolver in under("properties") if key in fields]
            own = named or under("additionalProperties")
            step = ANY_NAME if own and not named else key
            found.setdefault((*path, step), []).extend(schema for schema, _ in own)
            walk(item, own, (*path, step))

    walk(document, [(SCHEMAS[kind], REGISTRY.resolver(f"{kind}.schema.json"))], ())
    return found


def _applying(schema, resolver, value):
    yield schema, resolver
    if "$ref" in schema:
        target = resolver.lookup(schema["$ref"])
        yield from _applying(target.contents, target.resolver, value)
    parts = [*schema.get("allOf", ()), *schema.get("oneOf", ())]
    parts += [part for key, part in schema.get("dependentSchemas", {}).items() if key in value]
    if "if" in schema:
        parts.append(schema["then" if Draft202012Validator(schema["if"]).is_valid(value) else "else"])
    for part in parts:
        yield from _applying(part, resolver, value)


def _at(left, label="cat", height=10, **fields):
    return box(left, 0, left + 10, height, label=label, **fields)


# From OLD to NEW an object is lost, one is gained and one gets looser; a false alarm goes, and one comes.
TRUTH = {"a.jpg": [_at(0), _at(20), _at(40, "dog")], "b.jpg": [_at(60, "dog")], "c.jpg": []}
OLD = {
    "a.jpg": [_at(0, score=0.9), _at(40, "dog", score=0.8)],
    "b.jpg": [_at(60, score=0.85)],
}
NEW = {
    "a.jpg": [_at(20, score=0.9), _at(40, "dog", 6, score=0.8)],
    "c.jpg": [_at(0, score=0.95)],
}
PETS = "pet,guess,cat,dog,owl\ncat,cat,.7,.2,.1\ndog,cat,.5,.4,.1\nowl,owl,.1,.1,.8\ndog,dog,.1,.8,.1\n"
READS = "image,text,score\na.jpg,124,0.9\na.jpg,xyz,0.9\n"
EVERYTHING = "--costs", "--intervals", "--by", "size"
# For the metrics that need more than boxes with scores.
OWN_FILES = {
    "lvis": (FIXTURES / "lvis/truth.json", FIXTURES / "lvis/found.json"),
    "open_images": (FIXTURES / "open_images/boxes.csv", FIXTURES / "open_images/found.csv"),
    "panoptic": (FIXTURES / "panoptic/truth.json", FIXTURES / "panoptic/found.json"),
    "keypoints": (FIXTURES / "poses/truth.json", FIXTURES / "poses/found.json"),
    "tracks": (FIXTURES / "tracks/gt", FIXTURES / "tracks/pred"),
    "video": (FIXTURES / "tracks/truth.jsonl", FIXTURES / "tracks/zxing.jsonl"),
}


def _timed(side):
    return [line | {"seconds": 0.01 * len(line["objects"])} for line in native(side)]


@cache
def fullest():
    """For each schema, documents that between them have every path."""
    with TemporaryDirectory() as folder:

        def file(name, text):
            Path(folder, name).write_text(text, "utf-8")
            return Path(folder, name)

        sides = {"gt": TRUTH, "old": OLD, "new": NEW, "edited": TRUTH | {"b.jpg": [], "d.jpg": []}}
        gt, old, new, edited = (file(f"{name}.jsonl", json.dumps(_timed(side))) for name, side in sides.items())
        texts, reads = file("texts.csv", "image,class,text\na.jpg,qr,123\n"), file("reads.csv", READS)
        pets, baseline = ("classify", file("pets.csv", PETS), "--truth", "pet"), ("--baseline", file("b.json", ""))
        videos, tracked, changed = (FIXTURES / "tracks" / name for name in ("gt", "pred", "pred-changed"))
        frames = file("frames.jsonl", json.dumps({"frame": 1, "objects": [_at(0, track=1, score=0.9, text="a")]}))
        config = file("gates.toml", '[tool.detect-eval.gates.one]\ngt="gt.jsonl"\npred="old.jsonl"\nrequire="tp>=1"')
        return {
            "result": [
                written("eval", gt, old, *EVERYTHING),
                written("eval", frames, frames, "--metrics", "video,cut"),
                written("eval", texts, reads, "--intervals"),
                *(
                    written("eval", *OWN_FILES[name], "--intervals")
                    for name in ("lvis", "panoptic", "keypoints", "tracks", "video")
                ),
                written("eval", *OWN_FILES["open_images"], "--intervals", "--metrics", "open_images"),
                written("eval", gt, old, "--intervals", "--metrics", "lrp,ultralytics,calibration"),
            ],
            "classify": [
                written(*pets, "--score", "cat", "--positive", "cat"),
                written(*pets, "--score", "cat,dog,owl"),
            ],
            "compare": [
                written("compare", *runs, "--resamples", 100) for runs in ((gt, old, new), (videos, tracked, changed))
            ],
            "gate": [
                written("gate", gt, old, *baseline, "--update"),
                written("gate", gt, new, *baseline),
                written("gate", edited, new, *baseline),
                written("gate", videos, tracked, *baseline, "--update"),
                written("gate", videos, changed, *baseline),
                written("gate", "--config", config),
            ],
        }
