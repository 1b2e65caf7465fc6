"""What was read, misread, not read and missed, with shapes and by text alone."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely import Polygon

import detect_eval as de

from helpers import FIXTURES, added, box, lines_of, native, read_as, refusal, run, says, strip

VERDICTS = "read", "misread", "unread", "missed", "phantom"


def at(place, text=None, label=None, **fields):
    given = {"text": text, "label": label}
    return strip(100 * place, 100 * place + 50, **{key: own for key, own in given.items() if own is not None}, **fields)


def counted(reading):
    return tuple(getattr(reading, name) for name in VERDICTS)


TRUTH = {
    "a.jpg": [at(0, "A1", "qr"), at(1, "B2", "qr"), at(2, "C3", "code128")],
    "b.jpg": [at(0, "D4", "code128"), at(1, label="qr"), at(2, "E5", "qr", ignore=True)],
}
# Right, wrong and empty; then one on an object without a text, one on an ignored object, and one on nothing.
READ = {"a.jpg": [at(0, "A1"), at(1, "B7"), at(2, "")], "b.jpg": [at(1, "X"), at(2, "Y"), at(5, "Z"), at(6)]}


def test_each_object_with_a_text_gets_one_verdict_under_its_true_class(evaluate):
    reading = evaluate(TRUTH, READ).reading
    assert (counted(reading), reading.rate) == ((1, 1, 1, 1, 1), 0.25)
    by_class = {name: (*counted(own)[:4], own.rate) for name, own in reading.classes.items()}
    assert by_class == {"qr": (1, 1, 0, 0, 0.5), "code128": (0, 0, 1, 1, 0)}
    (misread,), (phantom,) = reading.to_dict()["misreads"], reading.phantoms
    assert misread == {"image": "a.jpg", "label": "qr", "expected": "B2", "read": "B7", "xyxy": [100, 0, 150, 1]}
    assert (phantom.image, phantom.expected, phantom.read) == ("b.jpg", None, "Z")


@pytest.mark.parametrize(
    "options", [{"match_attribute": "text"}, {"class_agnostic": True}, {"match": "optimal"}], ids=str
)
def test_no_rule_of_matching_changes_it(options, evaluate):
    reading = evaluate(TRUTH, READ, **options).reading
    assert (counted(reading), reading.classes["qr"].rate) == ((1, 1, 1, 1, 1), 0.5)


def test_a_code_is_read_whatever_class_the_reader_names(evaluate):
    found = {"a.jpg": [at(0, "A1", "code128"), at(1, "B7", "code128"), at(7, "F", "qr")], "b.jpg": []}
    reading = evaluate(TRUTH, found).reading
    assert (counted(reading), reading.classes["qr"].phantom, reading.classes["code128"].phantom) == (
        (1, 1, 0, 2, 1),
        1,
        0,
    )


def test_of_several_on_one_object_the_right_text_counts_and_then_any(evaluate):
    truth = {"a.jpg": [box(text="1"), box(20, 0, 30, 10, text="2")]}
    found = [box(text="7"), box(0, 0, 10, 7, text="1"), box(text="1"), box(20, 0, 30, 10), box(20, 0, 30, 7, text="3")]
    assert counted(evaluate(truth, {"a.jpg": found}).reading) == (1, 1, 0, 0, 1)


@pytest.mark.parametrize("shape", [box(0, 4, 10, 5), {"points": [[2, 5], [8, 5]]}, {"points": [[5, 5]]}], ids=str)
def test_a_scan_line_with_the_right_text_is_loose_and_no_phantom(shape, evaluate):
    truth = {"a.jpg": [box(text="123")]}
    reading = evaluate(truth, {"a.jpg": [shape | {"text": "123"}]}).reading
    assert (counted(reading), reading.loose) == ((0, 0, 0, 1, 0), 1)
    for other in (shape | {"text": "124"}, box(50, 50, 60, 60, text="123")):
        reading = evaluate(truth, {"a.jpg": [other]}).reading
        assert (counted(reading), reading.loose) == ((0, 0, 0, 1, 1), 0)


def test_it_is_there_only_where_both_sides_have_texts(evaluate):
    for truth, found in ((TRUTH, {"a.jpg": [at(0)], "b.jpg": []}), ({"a.jpg": [at(0, "")]}, {"a.jpg": [at(0, "A")]})):
        result = evaluate(truth, found)
        assert "reading" not in {**result.to_dict(), **result.left_out}
        assert says(refusal(evaluate, truth, found, metrics="reading"), "no texts", "text")
    assert evaluate(TRUTH, {"a.jpg": [], "b.jpg": []}).reading.missed == 4


def test_a_text_may_be_a_number_and_its_key_in_another_case(evaluate):
    assert evaluate({"a.jpg": [box(Text=5901234123457)]}, {"a.jpg": [box(text="5901234123457")]}).reading.rate == 1


def test_the_cut_has_it_too(evaluate):
    found = {"a.jpg": [at(0, "A1", score=0.9), at(1, "B2", score=0.2), at(5, "Z", score=0.1)], "b.jpg": []}
    result = evaluate(TRUTH, found, cut=0.5)
    assert (counted(result.reading), counted(result.cut.reading)) == ((2, 0, 0, 2, 1), (1, 0, 0, 3, 0))


@pytest.mark.parametrize("key", ["label", "class"])
def test_slices_by_the_true_class_where_the_predictions_have_none(key, evaluate):
    slices = evaluate(TRUTH, READ, by=key, class_map={"qr": "2d"}, as_written=True).slices[key]
    assert {name: (own.tp, own.fn) for name, own in slices.items() if own.objects} == {"2d": (3, 0), "code128": (1, 1)}


def test_rules_name_the_true_classes(gate):
    report = gate(READ, "--require", "reading.classes.*.rate>=0.5", truth=TRUTH, baseline=None).report
    assert {check["figure"]: check["status"] for check in report["checks"]} == {
        "reading.classes.code128.rate": "failed",
        "reading.classes.qr.rate": "passed",
    }


def test_the_summary_shows_where_long_texts_differ_and_keeps_them_text(write):
    long = "https://example.com/" + "x" * 60
    truth = {"a.jpg": [at(0, f"{long}1{long}"), at(1, "[red]a"), at(2, "b")]}
    found = {"a.jpg": [at(0, f"{long}2{long}"), at(1, "\x1b[2Ja"), at(2, "b ")]}
    shown = run("eval", write("gt.jsonl", native(truth)), write("pred.jsonl", native(found))).stdout
    assert says(shown, "xxx1https", "xxx2https", "[red]a", "\\x1b[2Ja", "'b '")


@pytest.mark.parametrize("tau", [0.1, 0.5, 0.9])
def test_the_fixtures_against_shapely(tau):
    sides = FIXTURES / "barcodes/truth.jsonl", FIXTURES / "barcodes/zxing.jsonl"

    def fits(one, other):
        a, b = (Polygon(own["points"]).buffer(0) for own in (one, other))
        return one["text"] == other["text"] and a.intersection(b).area / a.union(b).area >= tau

    images = list(zip(*map(lines_of, sides), strict=True))
    read = sum(
        any(fits(one, other) for other in theirs["objects"]) for ours, theirs in images for one in ours["objects"]
    )
    reading = de.evaluate(*sides, iou=tau).reading
    assert (reading.read, reading.read + reading.loose, reading.phantom) == (read, 52, 0)


def texts(*own, **fields):
    return [{"text": text, **fields} for text in own]


ONLY_TEXTS = {"a.jpg": texts("PK-1001", "PK-2002", "PK-2002"), "b.jpg": texts("HELLO", "WORLD"), "c.jpg": []}
# One of two copies, a changed digit and a stranger; then one found with no text; then a text on an empty image.
READ_TEXTS = {
    "a.jpg": [at(0, "PK-2002"), at(1, "PK-1007"), at(2, "zzz")],
    "b.jpg": [at(0, "")],
    "c.jpg": [at(0, "HELLO")],
}
AS_CSV = "image,text\na.jpg,PK-1001\na.jpg,PK-2002\na.jpg,PK-2002\nb.jpg,HELLO\nb.jpg,WORLD\nc.jpg,\n"


def test_a_truth_of_texts_is_matched_within_each_image(evaluate):
    result = evaluate(ONLY_TEXTS, READ_TEXTS)
    assert (counted(result.reading), (result.tp, result.fp, result.fn)) == ((1, 1, 1, 2, 2), (1, 4, 4))
    assert [(one.expected, one.read, one.xyxy) for one in result.reading.misreads] == [("PK-1001", "PK-1007", None)]
    report = result.to_dict()
    assert report["inputs"]["geometry"] == "text"
    for name in ("sweep", "roc", "coco", "errors", "bias", "suspects"):
        assert (name in report, result.left_out[name]) == (False, "the truth has no shapes")
    assert says(refusal(getattr, result, "sweep"), "needs shapes")
    assert says(refusal(evaluate, ONLY_TEXTS, READ_TEXTS, by="size"), "needs shapes")


@pytest.mark.parametrize(
    "saved",
    [
        AS_CSV,
        "\ufeffOur codes\r\n\r\n"
        + AS_CSV.replace("image,text", "File Name,Text").replace(",", ";").replace("\n", "\r\n"),
        AS_CSV.replace("text", "barcode").replace(",", "\t"),
        AS_CSV.removeprefix("image,text\n"),
        AS_CSV.replace("\n", ",dim,2024-01-02 10:11:12,x\n").replace("dim,2024-01-02 10:11:12,x", "light,taken,by", 1),
    ],
    ids=["clean", "from a spreadsheet", "another name", "no header", "more columns"],
)
def test_a_csv_of_texts(saved, write):
    result = de.evaluate(write("gt.csv", saved), write("pred.jsonl", native(READ_TEXTS)))
    assert (counted(result.reading), result.inputs["images"]) == ((1, 1, 1, 2, 2), 3)


def test_a_csv_keeps_leading_zeros_and_has_the_symbology(write):
    truth = write("gt.csv", "image,symbology,text\na.jpg,code128,007\n")
    reading = de.evaluate(truth, write("pred.csv", "image,text\na.jpg,07\n")).reading
    assert (reading.misreads[0].expected, list(reading.classes)) == ("007", ["code128"])


def test_predictions_may_lack_their_shapes_or_have_them_set_aside(evaluate):
    truth, found = {"a.jpg": [at(0, "A1")]}, {"a.jpg": [at(5, "A1")]}
    assert evaluate(truth, found).reading.rate == 0
    assert (
        evaluate(truth, found, geometry="text").reading.rate
        == evaluate(truth, {"a.jpg": texts("A1")}).reading.rate
        == 1
    )
    assert added(texts("A1"), found["a.jpg"]).result().reading.rate == 1


@pytest.mark.parametrize(
    ("name", "truth", "words"),
    [
        (
            "gt.jsonl",
            native({"a.jpg": [at(0, "A"), *texts("B")]}),
            ["a.jpg", "object 2", "no shape", "--geometry text"],
        ),
        ("gt.jsonl", native({"a.jpg": texts("A", bbox=[0, 0, 5, 5])}), ["'bbox'", "xyxy"]),
        ("gt.jsonl", native({"a.jpg": texts("A", l=0, t=0, r=5, b=5)}), ["'l'", "xyxy"]),
        ("gt.csv", 'image,text,polygon\na.jpg,A,"0 0 5 0 5 5"\n', ["'polygon'", "xmin"]),
        ("gt.csv", "image,text\na.jpg,5.90123E+12\n", ["a.jpg", "spreadsheet"]),
        ("gt.csv", "image,code,value\na.jpg,1,2\n", ["its text"]),
    ],
    ids=["mixed", "another key", "other keys", "another column", "rounded", "two columns"],
)
def test_what_may_not_be_a_truth_of_texts_is_refused(name, truth, words, write):
    found = write("pred.jsonl", native({"a.jpg": [at(0, "A")]}))
    assert says(refusal(de.evaluate, write(name, truth), found), *words)


def test_predictions_without_texts_are_refused_against_it(evaluate):
    found = {"a.jpg": [at(0, data="PK-1001")]}
    assert says(refusal(evaluate, ONLY_TEXTS, found), "pred.jsonl", "'text'", "'data'")
    assert says(refusal(evaluate, ONLY_TEXTS, READ_TEXTS, geometry="box"), "gt.jsonl", "no shape")


def distance(one, other):
    if not one or not other:
        return len(one + other)
    return min(
        distance(one[1:], other[1:]) + (one[0] != other[0]), 1 + distance(one[1:], other), 1 + distance(one, other[1:])
    )


WORDS = st.text("aé𝄞", min_size=1, max_size=5)


@given(WORDS, WORDS)
def test_a_text_is_a_misread_of_one_that_it_half_is(expected, read):
    reading = added(texts(expected), texts(read)).result().reading
    is_near = 0 < distance(expected, read) <= max(len(expected), len(read)) / 2
    assert counted(reading) == (
        (1, 0, 0, 0, 0) if expected == read else (0, 1, 0, 0, 0) if is_near else (0, 0, 0, 1, 1)
    )


@given(
    st.lists(st.tuples(st.lists(WORDS, min_size=1, max_size=6), st.lists(WORDS, max_size=6)), min_size=1, max_size=3)
)
def test_texts_are_counted_as_bags(images):
    evaluator = de.Evaluator()
    for name, (ours, theirs) in enumerate(images):
        evaluator.add(f"{name}.jpg", texts(*ours), texts(*theirs))
    result, (objects, reads) = evaluator.result(), (sum(len(image[side]) for image in images) for side in (0, 1))
    read, misread, unread, missed, phantom = counted(result.reading)
    assert read == result.tp == sum((Counter(ours) & Counter(theirs)).total() for ours, theirs in images)
    assert (read + misread + missed, read + misread + phantom, unread) == (objects, reads, 0)


def test_every_output_works_on_texts_alone(write, tmp_path, few_resamples):
    found = {name: [own | {"score": 0.5 + row / 10} for row, own in enumerate(READ_TEXTS[name])] for name in READ_TEXTS}
    for predictions in (READ_TEXTS, found):
        sides = write("gt.csv", AS_CSV), write("pred.jsonl", native(predictions))
        done = run(
            "eval", *sides, "--out", tmp_path / "out", "--json", tmp_path / "r.json", "--intervals", "--by", "folder"
        )
        assert (done.exit_code, says(done.stdout, "PK-1007", "the truth has no shapes"), "IoU" in done.stdout) == (
            0,
            True,
            False,
        )
        assert json.loads((tmp_path / "r.json").read_text())["intervals"]["reading.rate"]["value"] == 0.2
        assert "PK-1001" in (tmp_path / "out/report.html").read_text("utf-8")
        result = de.evaluate(*sides)
        assert "tp=1" in repr(result)
        assert "PK-1007" in result._repr_html_()
        assert Counter(result.to_pandas("matches")["outcome"]) == {"tp": 2, "fp": 4, "fn": 4}
        assert says(refusal(result.overlay, "a.jpg"), "no shapes")


@pytest.mark.parametrize(
    ("true", "predicted"),
    [("qr", "QRCode"), ("QR_CODE", "QRCODE"), ("QR Code", "BarcodeFormat.QRCode"), ("ITF", "I25"), ("upc_a", "EAN13")],
)
def test_the_names_of_a_symbology_pair(true, predicted, evaluate):
    result = evaluate({"a.jpg": [at(0, label=true), at(1, label="aztec")]}, {"a.jpg": [at(0, label=predicted)]})
    assert (result.classes[true].tp, result.fp, result.warnings) == (1, 0, [])
    assert f"{predicted} as {true}" in read_as(result, "pred")


def test_other_symbologies_stay_apart(evaluate):
    truth = {"a.jpg": [at(0, label="qr"), at(1, label="ean13")]}
    assert evaluate(truth, {"a.jpg": [at(0, label="MicroQRCode"), at(1, label="EAN8")]}, as_written=True).tp == 0


# The expansions are those of the GS1 General Specifications, and zxing gives the same.
@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("036000291452", "0036000291452"),
        ("01234565", "0012345000065"),
        ("04252614", "042100005264"),
        ("01234531", "0012300000451"),
        ("01234543", "0012340000053"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"geometry": "text"}, {"match_attribute": "text"}], ids=str)
def test_the_forms_of_a_retail_code_are_one_code(one, other, options, evaluate):
    truth, found = ({"a.jpg": [at(0, a), at(1, b)]} for a, b in ((one, other), (other, one)))
    result = evaluate(truth, found, **options)
    assert (result.reading.read, result.tp) == (2, 2)


@pytest.mark.parametrize(
    ("text", "label", "is_read"),
    [
        ("036000291453", "upc_a", True),
        ("036000291453", None, False),
        ("036000291452", "code128", False),
        ("123", None, False),
    ],
)
def test_elsewhere_a_leading_zero_counts(text, label, is_read, evaluate):
    assert evaluate({"a.jpg": [at(0, text, label)]}, {"a.jpg": [at(0, f"0{text}")]}).reading.read == is_read


def test_a_truth_keeps_upc_and_ean_apart_that_readers_do_not(evaluate):
    truth = {
        "a.jpg": [at(0, "036000291452", "upc_a"), at(1, "5901234123457", "ean_13")],
        "b.jpg": [at(0, label="upc_a")],
    }
    found = {
        "a.jpg": [at(0, "0036000291452", "EAN13"), at(1, "5901234123457", "EAN13")],
        "b.jpg": [at(0, label="EAN13")],
    }
    assert {name: (own.tp, own.fp) for name, own in evaluate(truth, found).classes.items()} == {
        "upc_a": (2, 0),
        "ean_13": (1, 0),
    }


def test_a_code_that_is_found_and_not_read_may_be_of_any_class(evaluate):
    found = {"a.jpg": [at(0, "A1", "QR_CODE"), at(1, ""), at(2, ""), at(7, "")], "b.jpg": []}
    result = evaluate(TRUTH, found)
    assert ({name: own.tp for name, own in result.classes.items()}, result.fp) == (
        {"qr": 2, "code128": 1, "(no class)": 0},
        1,
    )
    assert result.warnings == []


@pytest.mark.parametrize(
    ("kept", "verdicts", "alarms"),
    [("code128", (0, 1, 1, 0, 0), 1), ("upca", (1, 0, 0, 0, 0), 0), ("EAN-13", (1, 0, 0, 0, 1), 1)],
)
def test_a_kept_class_keeps_its_reads_whatever_symbology_they_name(kept, verdicts, alarms, evaluate):
    truth = [
        at(0, "A", "code128"),
        at(1, "B", "code128"),
        at(2, "036000291452", "upca"),
        at(3, "5901234123457", "ean13"),
    ]
    found = [at(0, "47808140", "EAN_8"), at(1, ""), at(2, "0036000291452", "EAN13"), at(3, "5901234123457", "EAN13")]
    result = evaluate(
        {"a.jpg": truth}, {"a.jpg": [*found, at(7, "4006381333931", "EAN13"), at(8, "")]}, only_classes=kept
    )
    assert (counted(result.reading), result.fp, len(result.reading.classes)) == (verdicts, alarms, 1)


def test_by_text_a_find_without_a_text_is_of_no_code_of_another_class(evaluate):
    truth = {"a.jpg": [*texts("A", label="qr"), *texts("B", label="code128")]}
    assert counted(evaluate(truth, {"a.jpg": [at(0, "")]}).reading) == (0, 0, 0, 2, 0)
    assert evaluate(truth, {"a.jpg": [at(0, "", "QRCode"), at(1, "", "QRCode")]}).reading.classes["qr"].unread == 1


def test_codes_that_pandas_took_for_numbers(write):
    import pandas as pd

    truth = write("gt.csv", "image,text\na.jpg,036000291452\na.jpg,5901234123457\nb.jpg,\n")
    found = write("pred.jsonl", native({"a.jpg": texts("0036000291452", "5901234123457")}))
    assert de.evaluate(pd.read_csv(truth), found).reading.rate == 1
    assert says(refusal(de.evaluate, write("saved.csv", pd.read_csv(truth).to_csv(index=False)), found), "dtype=str")
    assert says(
        refusal(de.evaluate, pd.DataFrame({"image": ["a.jpg"], "text": [1.2345678901234567e17]}), found), "dtype"
    )


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ("image,barcode,barcode2\na.jpg,A,B\n", ["'barcode2'", "row of its own"]),
        ("image,xmin,ymin,xmax,ymax,text\na.jpg,0,0,50,1,A\na.jpg,,,,,B\n", ["line 3", "no box"]),
    ],
)
def test_no_text_of_a_csv_file_is_dropped_unsaid(saved, words, write):
    assert says(refusal(de.evaluate, write("gt.csv", saved), write("p.jsonl", native({"a.jpg": [at(0, "A")]}))), *words)


@pytest.mark.parametrize("name", ["saved.csv", "saved.xml"])
@pytest.mark.parametrize("geometry", ["auto", "text"])
def test_a_format_that_trims_texts_makes_no_misread(name, geometry, write, tmp_path):
    source = write("gt.jsonl", native({"a.jpg": [at(0, " A ", "qr"), at(1, "x\ny\n", "qr")]}))
    de.load(source).save(tmp_path / name)
    assert de.evaluate(tmp_path / name, source, geometry=geometry).reading.rate == 1


def test_the_findings_start_with_what_f1_does_not_see(evaluate):
    assert evaluate(TRUTH, READ).findings[0].startswith("1 object is read wrongly and 1 object is found and not read")


def test_pairs_come_out_the_same_a_few_at_a_time(evaluate, monkeypatch):
    monkeypatch.setattr("detect_eval.data.ragged._PAIRS_AT_ONCE", 2)
    assert counted(evaluate(ONLY_TEXTS, READ_TEXTS).reading) == (1, 1, 1, 2, 2)
    found = {"a.jpg": [at(0, "A1", "QR_CODE"), at(1, ""), at(2, ""), at(7, "")], "b.jpg": [at(0, "")]}
    assert [evaluate(TRUTH, found).classes[name].tp for name in ("qr", "code128")] == [2, 2]


def test_misreads_are_listed_by_their_true_text_and_at_last_by_class(evaluate):
    truth = [at(0, "B", "qr"), at(1, "A", "qr"), at(2, "C", "qr"), at(2, "C", "ean")]
    found = [at(0, "X"), at(1, "Y"), at(2, "Z"), at(2, "Z")]
    misreads = evaluate({"a": truth}, {"a": found}).reading.misreads
    assert [(one.expected, one.label) for one in misreads] == [("A", "qr"), ("B", "qr"), ("C", "ean"), ("C", "qr")]


@pytest.mark.parametrize(("expected", "read"), [("abcd", "ab"), ("ab", "abcd"), ("abcd", "cd"), ("cd", "abcd")])
def test_half_a_text_may_be_lacking_or_added_at_either_end(expected, read):
    assert counted(added(texts(expected), texts(read)).result().reading) == (0, 1, 0, 0, 0)


def test_a_misread_is_of_the_text_with_the_greatest_share_of_it_right():
    # Three of eight characters are wrong for the one, and two of five for the other.
    (misread,) = added(texts("abcdefgh", "abcxy"), texts("abcde")).result().reading.misreads
    assert misread.expected == "abcdefgh"


def test_by_text_a_read_belongs_to_its_code_whatever_it_lies_on(evaluate):
    truth, found = {"a.jpg": [at(0, "AAAA"), at(1, "BBBB")]}, {"a.jpg": [at(0, "BBBB")]}
    assert counted(evaluate(truth, found, geometry="text").reading) == (1, 0, 0, 1, 0)
