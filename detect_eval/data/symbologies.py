"""The kinds of barcode by their many names, and the forms in which readers give one retail code."""

import re
from collections.abc import Iterable

from detect_eval.data.values import letters_of

RETAIL = ("ean13", "upca", "upce")

# In letters and digits alone, as zxing, ZBar, OpenCV and labelled sets have them. The first stands for the others.
_NAMES = (
    ("qr", "qrcode", "qrcodemodel1", "qrcodemodel2"),
    ("microqr", "microqrcode"),
    ("rmqr", "rmqrcode"),
    ("datamatrix", "dmtx", "ecc200"),
    ("aztec", "azteccode"),
    ("pdf417", "compactpdf417"),
    ("maxicode",),
    ("ean13", "gtin13", "jan13"),
    ("isbn", "isbn13"),
    ("ean8", "gtin8", "jan8"),
    ("upca", "upc", "gtin12"),
    ("upce",),
    ("code128", "c128"),
    ("gs1128", "ean128", "ucc128"),
    ("code39", "c39", "code3of9", "code39std", "code39ext"),
    ("code93", "c93"),
    ("codabar", "nw7"),
    ("itf", "i25", "i2of5", "interleaved2of5", "interleaved25"),
    ("itf14",),
    ("databar", "gs1databar", "databaromni", "databarstk", "databarstkomni", "rss14"),
    ("databarexp", "databarexpanded", "gs1databarexpanded", "databarexpstk", "rssexpanded"),
    ("databarltd", "databarlimited", "gs1databarlimited", "rsslimited"),
)
_SYMBOLOGIES = {name: names[0] for names in _NAMES for name in names}
# What a reader's name may stand for in a truth that lacks it, as readers do not tell these apart. The likeliest first.
_KIN: dict[str, tuple[str, ...]] = {
    "ean13": ("upca", "upce", "isbn"),
    "upca": ("ean13",),
    "upce": ("upca", "ean13"),
    "isbn": ("ean13",),
    "code128": ("gs1128",),
    "gs1128": ("code128",),
    "itf": ("itf14",),
    "itf14": ("itf",),
}
_RETAIL_CODE = re.compile(r"[0-9]{10,12}|0[0-9]{12}|0[0-9]{7}")


def symbology_of(name: str) -> str | None:
    """An enum may be written with its type, as in BarcodeFormat.QRCode."""
    return _SYMBOLOGIES.get(letters_of(name.rpartition(".")[2]).removeprefix("zbar"))


def same_symbologies(predicted: Iterable[str], defined: Iterable[str], *, or_kin: bool = True) -> dict[str, str]:
    """For each predicted name, the one name that the truth has for its symbology, or else for the nearest of kin."""
    names: dict[str | None, list[str]] = {}
    for name in defined:
        names.setdefault(symbology_of(name), []).append(name)
    pairs = {}
    for name in sorted(predicted):
        own = symbology_of(name)
        found = next((names[kind] for kind in (own, *_KIN.get(own or "", ()) * or_kin) if kind and kind in names), [])
        if len(found) == 1:
            pairs[name] = found[0]
    return pairs


def as_ean13(text: str) -> str:
    """With the zeros that a UPC leaves out, or that a spreadsheet has dropped. Any other text stays as it is."""
    if not _RETAIL_CODE.fullmatch(text):
        return text
    if len(text) > 8:
        return text.zfill(13)
    digits, last, check = text[1:6], text[6], text[7]
    kept = 2 if last < "3" else min(int(last), 5)
    maker, item = digits[:kept] + last * (last < "3"), digits[kept:] + last * (last > "4")
    return f"00{maker:0<5}{item:0>5}{check}"


def has_its_check_digit(ean13: str) -> bool:
    return (sum(map(int, ean13[::2])) + 3 * sum(map(int, ean13[1::2]))) % 10 == 0
