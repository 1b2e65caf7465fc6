"""The kernels that split bare rows and CSV, against Python's own ``split``, ``float`` and ``csv``."""

import random
import struct
import sys
from decimal import Decimal

import naive_text
import numpy as np
import pytest

import detect_eval as de
from detect_eval.formats.parsing import lines, splitting
from detect_eval.formats.parsing.words import Cells
from detect_eval.kernels.runtime import Runtime
from detect_eval.kernels.text.cells import BLANKS, UNREAD, WIDE_BLANKS

CELLS = [
    *("0", "7", "12", "007", "0.5", "0.0123456", "-3", "+.5", "5.", "1e-05", "1E3", "1e", "0,5", "1,200", "-0", "."),
    *("nan", "-inf", "1e400", "1e-300", "−2", "٣", "1_0", "12345678901234567", "cat", "a.jpg", "é", "["),
    *("\u0131nf", "\0"),
    *("#", "//", "```", "#N/A", "\ufeff", "\x1a", '"', '""', '"0.25"', '"a, b"'),
]
GAPS = [*" " * 6, "", ",", ",", ", ", ";", "\t", "|", "  ", "\xa0", "\u3000", "\x1c", "\n", "\n", "\r\n", "\r", "\n\n"]


def a_text(rng):
    cells, gaps = rng.sample(CELLS, 8) + CELLS[:6], [*rng.sample(GAPS, 5), "\n"]
    return "".join(rng.choice(cells) + rng.choice(gaps) for _ in range(rng.randrange(25)))


@pytest.mark.parametrize(("jit", "rounds"), [("on", 400), ("off", 30)])
def test_rows_are_split_as_python_splits_them(jit, rounds, monkeypatch):
    rng = random.Random(0)
    for _ in range(rounds):
        monkeypatch.setattr(splitting, "PIECE_LENGTH", rng.choice([40, 10_000]))
        with Runtime(jit, rng.choice([1, 2])).in_use():
            naive_text.check_lines([a_text(rng) for _ in range(rng.randrange(5))])


@pytest.mark.parametrize(("jit", "rounds"), [("on", 1000), ("off", 60)])
def test_csv_is_split_as_the_standard_library_splits_it(jit, rounds):
    rng = random.Random(0)
    with Runtime(jit).in_use():
        for _ in range(rounds):
            naive_text.check_grid(a_text(rng), rng.choice(",;\t| "))


def test_the_blanks_are_pythons():
    assert set(BLANKS + WIDE_BLANKS) == set(filter(str.isspace, map(chr, range(sys.maxunicode + 1))))


def test_numbers_are_rounded_as_float_rounds_them():
    rng, cells = random.Random(0), []
    for _ in range(2000):
        number = rng.choice([1, -1]) * rng.random() * 10.0 ** rng.choice([0, 0, 3, rng.randint(-40, 40)])
        halfway = (Decimal(number) + Decimal(np.nextafter(number, np.inf))) / 2
        cells += [repr(number), *(format(number, form) for form in ("g", ".6f", ".18e", ".25f")), f"{halfway:f}"]
    expected = struct.pack(f"{len(cells)}d", *map(float, cells))
    assert lines.Lines.of([" ".join(cells)]).values.tobytes() == expected
    assert lines.Lines.of([";".join(cells).replace(".", ",")]).values.tobytes() == expected
    values, kinds = Cells.of(cells).values_and_kinds()
    assert np.array_equal(values[kinds != UNREAD], np.frombuffer(expected)[kinds != UNREAD])
    assert np.mean(kinds != UNREAD) > 0.8


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ("3 0.5 0.5 0.25 0.{}1 0.9", {}),
        ("traffic light 0.{}1 10 20 30 40", {"box_format": "xyxy"}),
        ("10 10 50 12 50 40 10 4{} plane 0", {}),
        ("10,10,50,12,50,40,10,4{},STOP", {"format": "icdar"}),
        ('10, 10, 50, 4{}, "STOP"', {}),
    ],
)
def test_a_folder_is_split_once_and_few_of_its_rows_become_objects(write, monkeypatch, row, options):
    for file in range(100):
        folder = write(f"a/b/side/{file}.txt", "".join(row.format(place) + "\n" for place in range(100))).parent
    made, split, kernel = [], [], splitting.split_rows
    monkeypatch.setattr(lines, "Line", lambda *parts, make=lines.Line: made.append(1) or make(*parts))
    monkeypatch.setattr(splitting, "split_rows", lambda *given: split.append(len(given[2])) or kernel(*given))
    assert len(de.load(folder, **options)) == 10_000
    assert len(made) < 1000
    assert split.count(100) == 1
    assert len(split) < 40


@pytest.mark.parametrize("titles", [1, 5, 6, 7, 50])
def test_titles_of_any_length_are_left_out_of_each_file(write, titles):
    for file in range(4):
        folder = write(f"side/{file}.txt", "Some words\n" * (titles * (file % 2)) + "0 0.5 0.5 0.5 0.5\n" * 2).parent
    assert de.load(folder).xyxy.tolist() == [[0.25, 0.25, 0.75, 0.75]] * 8


def test_an_error_far_into_a_folder_names_its_file_and_line(write, monkeypatch):
    monkeypatch.setattr(splitting, "PIECE_LENGTH", 100)
    for file in range(30):
        last = "0.2x" if file == 23 else "0.2"
        folder = write(f"side/{file:02d}.txt", f"# é\r\n0 0.5 0.5 0.2 0.2\r\n\r\n1 0.5 0.5 0.2 {last}").parent
    with pytest.raises(de.InputError, match=r"23\.txt, line 4: the row has '0\.2x' where a finite number"):
        de.load(folder)
