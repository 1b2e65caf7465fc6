"""Text is what the file states, else what --encoding says, else UTF-8."""

import io
import zipfile

import pytest

import detect_eval as de

from helpers import box, native, refusal, run, says

SHEET = "image,class,xmin,ymin,xmax,ymax\ncafé.jpg,Tür,0,0,10,10\n"
CORNERS = "<bndbox><xmin>0</xmin><ymin>0</ymin><xmax>10</xmax><ymax>10</ymax></bndbox>"
XML = f"<annotation><filename>café.jpg</filename><object><name>Tür</name>{CORNERS}</object></annotation>"


@pytest.fixture
def found(write):
    return write("pred.jsonl", '{"image": "café.jpg", "objects": [{"xyxy": [0, 0, 10, 10], "label": "Tür"}]}')


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman", "utf-16-le"])
@pytest.mark.parametrize(
    ("name", "text"), [("gt.csv", SHEET), ("gt/café.xml", XML), ("gt/café.txt", "class x1 y1 x2 y2\nTür 0 0 10 10")]
)
def test_another_encoding_must_be_named_and_leaves_json_alone(name, text, encoding, found, write, tmp_path):
    write(name, text.encode(encoding))
    truth = tmp_path / name.partition("/")[0]
    assert says(refusal(de.evaluate, truth, found), name.partition("/")[2], "--encoding")
    assert de.evaluate(truth, found, encoding=encoding).f1 == 1


@pytest.mark.parametrize(
    "data",
    [SHEET.encode("utf-8-sig"), SHEET.encode("utf-16"), f'<?xml version="1.0" encoding="GBK"?>{XML}'.encode("gbk")],
)
def test_a_file_that_states_its_encoding_keeps_it(data, found, write):
    assert [de.evaluate(write("gt", data), found, encoding=given).f1 for given in (None, "cp1251")] == [1, 1]


def test_an_encoding_that_fits_only_one_side_is_refused(write):
    sheet = SHEET.replace("café", "a") + "a.jpg,cat,20,0,30,9"
    sides = write("gt.csv", sheet.encode("cp1252")), write("pred.csv", sheet)
    for order in (sides, sides[::-1]):
        assert says(refusal(de.evaluate, *order, encoding="cp1252"), "only one side", "Tür")


def test_json_may_be_any_unicode(found, write):
    assert de.evaluate(write("gt.json", found.read_text("utf-8").encode("utf-16-be")), found).f1 == 1
    assert "--encoding" not in refusal(de.load, write("gt.json", found.read_text("utf-8").encode("cp1252")))


def test_a_file_of_names_takes_the_encoding_too(found, write):
    truth = write("gt.jsonl", native({"café.jpg": [box(label=0)]}))
    assert de.evaluate(truth, found, gt_classes=write("names.txt", "Tür".encode("cp1252")), encoding="cp1252").f1 == 1


@pytest.mark.parametrize("encoding", ["klingon", "base64", ""])
def test_an_unknown_encoding_is_an_error(encoding, found):
    done = run("eval", found, found, "--encoding", encoding)
    assert (done.exit_code, "no known encoding" in done.stderr) == (2, True)


def test_a_workbook_is_told_to_become_csv(write):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    new, old = write("gt/labels.xlsx", packed.getvalue()), write("labels.csv", b"\xd0\xcf\x11\xe0" + bytes(99))
    for path in (new, old, new.parent):
        assert "save it as CSV" in refusal(de.load, path)
    assert "save it as CSV" in run("classify", new, "--truth", "a", "--pred", "b").stderr
