"""The JSON of the commands, against the standard library's."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detect_eval.cli.json_text import json_text

KEYS = st.sampled_from(["a", "0", "%s", "100%", 'é"\n', "0\n"])
SINGLES = st.sampled_from([None, True, 0, 1, 1.0, 0.0, -0.0, 0.1, 1e300]) | KEYS


def nested(inner):
    alike = st.lists(KEYS, max_size=3).flatmap(
        lambda keys: st.lists(st.fixed_dictionaries(dict.fromkeys(keys, inner)), max_size=3)
    )
    return st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(KEYS, inner, max_size=3) | alike


@given(st.dictionaries(KEYS, st.recursive(SINGLES, nested, max_leaves=20), max_size=3))
def test_it_is_indented_as_by_json_dumps(report):
    assert json_text(report) == json.dumps(report, indent=1) + "\n"


def test_it_holds_no_nan():
    with pytest.raises(ValueError, match="Out of range"):
        json_text({"a": [{"b": float("nan")}, {"b": 1.0}]})
