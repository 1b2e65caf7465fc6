"""A long text file is recognised by some of its lines."""

import pytest

import detect_eval as de
from detect_eval.formats.parsing.source import Source

ROWS = [f"{1 + row // 9},{row % 9},{row % 500}.25,20.5,30.5,40.5,0.9,-1,-1,-1" for row in range(30_000)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_excerpt_has_whole_lines_from_all_over(tmp_path, end):
    (path := tmp_path / "run.txt").write_bytes(end.join(["Results of the run", "", *ROWS]).encode())
    title, *lines = (line.text for line in Source(path).excerpt.lines)
    assert (title, lines[:100]) == ("Results of the run", ROWS[:100])
    assert set(lines) < set(ROWS)
    assert len(lines) < len(ROWS) / 10
    assert lines[-1] in ROWS[-1000:]
    assert len(de.load(path)) == len(ROWS)
