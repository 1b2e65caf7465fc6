"""Changes that keep JSON, XML, CSV, YAML and TOML well formed more often than changes of single bytes do.

An input starts with a few bytes that choose among the target's options. The rest is the text.
"""

import json
import math
import re
from decimal import Decimal
from pathlib import Path

OPTION_BYTES = 2

_SOURCE = Path(__file__).resolve().parent.parent / "detect_eval"
# The keys, tags and columns that the parsers look for.
_WORDS = sorted(
    {
        word
        for layer in ("formats", "gating", "data")
        for path in (_SOURCE / layer).rglob("*.py")
        for word in re.findall(r'"([\w.-]{1,24})"', path.read_text("utf-8"), re.ASCII)
    }
)
_NUMBERS = [
    *("0", "-0", "-0.0", "1", "-1", "2", "3", "0.5", "1.0", "1.5", "360", "-1e50", "5e-324"),
    *(f"1e{exponent}" for exponent in (-300, -160, -9, 9, 18, 30, 49, 50, 155, 308, 999)),
    *(str(2**bits + step) for bits in (16, 31, 32, 53, 63, 64) for step in (-1, 0, 1)),
    *("9" * 400, "9" * 5000, "NaN", "Infinity", "-Infinity", "nan", "inf", "1,5", "1_0", "0x10", "007", "²", "٣"),
]
_VALUES = [
    *("", "null", "true", "false", "[]", "{}", "[[]]", "[{}]", "[null]", "[1]", "[[1, 2]]", "[0, 0, 0, 0]", '{"": 1}'),
    *('""', '" "', '"."', '"/"', '".."', '"1"', '"nan"', '"²"', r'"\u0000"', r'"\ud800"', r'"\n"', '"{}"', '"*"', "\0"),
    *(f'"{"a" * 300}"', f'"{"9" * 5000}"', r'"\U00110000"'),
]
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|[-+\w.]+')
_WORD = re.compile(r"[^\W\d]\w*")
_NUMBER = re.compile(r"(?<![\w.])-?\d[\d.]*(?:[eE][-+]?\d+)?")
_PART = re.compile(r"(?m)^.*\n")
_ELEMENT = re.compile(r"(?s)(?=(<(\w+)[^<>]*(?:/>|>.*?</\2>)))")
_MEMBER = re.compile(r'"\w+"\s*:\s*(?:"[^"]*"|[-+\w.]+|\[[^][]*\])\s*,|\w+="[^"]*"|[-\w.]+[ ,]')


def mutated(data, rng, mutate_bytes):
    options, text = data[:OPTION_BYTES].ljust(OPTION_BYTES, b"\0"), data[OPTION_BYTES:]
    if rng.random() < 0.2:
        options = options[:1] + rng.randbytes(1)
    if rng.random() < 0.25:
        return options + mutate_bytes(text, len(text) + 64)
    text = text.decode(errors="surrogateescape")
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        text = rng.choice(_CHANGES)(text, rng)
    return options + text.encode(errors="surrogateescape")


def _spans(pattern, text, group=0):
    return [found.span(group) for found in pattern.finditer(text)]


def _replaced(text, rng, spans, *others):
    """One of the spans gives way to one of the others, in which ``@`` stands for what was there."""
    start, stop = rng.choice(spans or [(0, 0)])
    return text[:start] + rng.choice(others).replace("@", text[start:stop]) + text[stop:]


def _any_of(text, rng, spans):
    return text[slice(*rng.choice(spans or [(0, 0)]))]


def _near_halfway(rng):
    """Between two floats, where rounding is hardest."""
    value = math.ldexp(1 + rng.random(), rng.choice([rng.randint(-9, 60), rng.randint(-900, 170)]))
    return f"{(Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2:.{rng.randint(14, 27)}e}"


def _number(text, rng):
    odd = rng.choice(_NUMBERS)
    return _replaced(text, rng, _spans(_NUMBER, text), odd, odd, odd, _near_halfway(rng), str(rng.randrange(-9, 300)))


def _equal_numbers(text, rng):
    """All at once, so that sizes and ids still agree."""
    old, new = _any_of(text, rng, _spans(_NUMBER, text)), rng.choice(_NUMBERS)
    return _NUMBER.sub(lambda found: new if found[0] == old else found[0], text)


def _token(text, rng):
    spans = _spans(_TOKEN, text)
    return _replaced(text, rng, spans, *rng.sample(_VALUES, 4), _any_of(text, rng, spans), "[@]", '"@"', "@, @")


def _word(text, rng):
    spans, word = _spans(_WORD, text), rng.choice(_WORDS)
    old = _any_of(text, rng, spans)
    if old and rng.random() < 0.4:
        return text.replace(old, rng.choice([word, word, old.upper(), rng.choice(_NUMBERS)]))
    return _replaced(text, rng, spans, word, old, old.upper())


def _container(text, rng):
    starts, spans = [found.start() for found in re.finditer(r"[\[{]", text)], []
    for start in rng.sample(starts, min(len(starts), 3)):
        try:
            spans.append((start, json.JSONDecoder().raw_decode(text, start)[1]))
        except (ValueError, RecursionError):
            continue
    if not spans:
        return _part(text, rng)
    return _replaced(text, rng, spans, *rng.sample(_VALUES, 4), _any_of(text, rng, spans), "[@]", "@, @", "7")


def _part(text, rng):
    """A line, an element, a member or a cell is lost, repeated or put elsewhere."""
    spans = rng.choice([_spans(_ELEMENT, text, 1) or _spans(_PART, text), _spans(_MEMBER, text)])
    return _replaced(text, rng, spans, "", "", "@@", "@" + _any_of(text, rng, spans))


def _new_member(text, rng):
    key, value = rng.choice(_WORDS), rng.choice(rng.choice([_NUMBERS, _VALUES]))
    if "{" in text:
        return _replaced(text, rng, _spans(re.compile("{"), text), f'@"{key}": {value}, ')
    if "<" in text:
        return _replaced(text, rng, _spans(re.compile(">"), text), f' {key}="{value}"@', f"@<{key}>{value}</{key}>")
    header, _, rows = text.partition("\n")
    return f"{header},{key}\n" + rows.replace("\n", f",{value}\n")


_CHANGES = [_number, _number, _equal_numbers, _token, _token, _word, _container, _part, _new_member]
