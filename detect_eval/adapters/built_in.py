"""The detectors that need no wrapper. Each takes a grey array, and has its library's names for settings."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from detect_eval.adapters import cascades
from detect_eval.adapters.detector_settings import Convert, count, member_of, number, several, size, switch
from detect_eval.adapters.packed import NOTHING, Packed
from detect_eval.adapters.recognition import adapt
from detect_eval.adapters.values import BY_OBJECT
from detect_eval.errors import InputError, quote, suggestion

Call = Callable[[Any], Any]

_OPENCV = "pip install opencv-python-headless"
# The plain wheels of 5 have no cascades, and no wheel of 5 has their files.
_OPENCV_4 = "pip install 'opencv-python-headless<5'"
_SHIPPED = "haarcascade_"


class BuiltIn(NamedTuple):
    name: str
    settings: Mapping[str, Convert]
    make: Callable[[dict[str, Any]], Call]  # the library's call under these settings, which alone is timed
    read: Callable[[Any], Packed]
    file: str | None = None


def _library(module: str, detector: str, install: str) -> Any:
    try:
        return import_module(module)
    except (ImportError, OSError) as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{detector} needs {module}, which cannot be imported ({cause}). Run: {install}") from None


def _opencv_part(name: str, detector: str, install: str) -> Any:
    cv2 = _library("cv2", detector, install)
    if not hasattr(cv2, name):
        upgrade = install.replace("install", "install -U")
        raise InputError(f"{detector} needs cv2.{name}, which this OpenCV lacks. Run: {upgrade}")
    return getattr(cv2, name)


def _codes(returned: Any, symbology: str | None = None) -> Packed:
    """With the symbology as the class."""
    found = adapt(returned, None)
    attributes = dict(found.attributes)
    names = attributes.pop("format", None) or [symbology] * found.rows
    classes, label = BY_OBJECT.labels(names, "the symbology")
    return found._replace(label=label.tobytes() * bool(classes), classes=classes, attributes=tuple(attributes.items()))


def _with_setters(kind: Callable[[], Any], settings: dict[str, Any]) -> Any:
    detector = kind()
    for name, value in settings.items():
        getattr(detector, f"set{name[0].upper()}{name[1:]}")(value)
    return detector


def _zxing() -> BuiltIn:
    zxing = _library("zxingcpp", "zxing", "pip install zxing-cpp")
    settings = {
        "formats": several(member_of(zxing.BarcodeFormat)),
        **dict.fromkeys(("try_rotate", "try_downscale", "try_invert", "try_denoise", "is_pure"), switch),
        "return_errors": switch,
        "binarizer": member_of(zxing.Binarizer),
        "text_mode": member_of(zxing.TextMode),
        "ean_add_on_symbol": member_of(zxing.EanAddOnSymbol),
    }
    # The content, as the other readers give it. By default, zxing adds GS1's brackets and spells out <GS> and the like.
    read = partial(zxing.read_barcodes, text_mode=zxing.TextMode.Plain)
    return BuiltIn("zxing", settings, lambda given: partial(read, **given), _codes)


def _zbar() -> BuiltIn:
    system = "apt install libzbar0 (Debian), dnf install zbar (Fedora) or brew install zbar (macOS)"
    _library("pyzbar", "zbar", f"pip install pyzbar; and for ZBar itself, {system}")
    zbar = _library("pyzbar.pyzbar", "zbar", system)
    settings = {"symbols": several(member_of(zbar.ZBarSymbol))}
    return BuiltIn("zbar", settings, lambda given: partial(zbar.decode, **given), _codes)


def _opencv_qr() -> BuiltIn:
    kind = _opencv_part("QRCodeDetector", "opencv-qr", _OPENCV)

    def make(given: dict[str, Any]) -> Any:
        detector = _with_setters(kind, given)
        # The older method raises on content that is not UTF-8.
        return getattr(detector, "detectAndDecodeBytesMulti", detector.detectAndDecodeMulti)

    def read(returned: Any) -> Packed:
        # The last item, the straightened codes, is of no use here.
        return _codes((*returned[:3], None), "QRCode")

    tolerance = number("above 0", lambda value: value > 0)
    return BuiltIn("opencv-qr", {"epsX": tolerance, "epsY": tolerance, "useAlignmentMarkers": switch}, make, read)


def _opencv_barcode() -> BuiltIn:
    kind = _opencv_part("barcode", "opencv-barcode", _OPENCV).BarcodeDetector
    settings = {
        "downsamplingThreshold": number("from 64 up", lambda value: value >= 64),
        "gradientThreshold": number("from 0 to below 10000", lambda value: 0 <= value < 1e4),
        "detectorScales": several(number("between 0 and 1", lambda value: 0 < value < 1)),
    }
    return BuiltIn("opencv-barcode", settings, lambda given: _with_setters(kind, given).detectAndDecodeWithType, _codes)


NAMED = {"zxing": _zxing, "zbar": _zbar, "opencv-qr": _opencv_qr, "opencv-barcode": _opencv_barcode}


def is_a_cascade(name: str) -> bool:
    return name.lower().endswith(".xml") or (name.startswith(_SHIPPED) and ":" not in name)


def cascade(name: str) -> BuiltIn:
    kind = _opencv_part("CascadeClassifier", "A cascade", _OPENCV_4)
    file, classifier = Path(name) if Path(name).is_file() else _shipped(name), kind()
    try:
        is_loaded = classifier.load(str(file))
    except import_module("cv2").error:
        is_loaded = False
    if not is_loaded:
        raise InputError(f"{name} is no cascade that OpenCV can load. Give one that opencv_traincascade wrote.")
    settings = {
        "scaleFactor": number("above 1", lambda value: value > 1),
        **dict.fromkeys(("minNeighbors", "flags"), count),
        **dict.fromkeys(("minSize", "maxSize"), size),
    }

    def make(given: dict[str, Any]) -> Call:
        # The same boxes as detectMultiScale's, each with the weight of the last stage.
        return partial(classifier.detectMultiScale3, outputRejectLevels=True, **given)

    return BuiltIn(file.name, settings, make, _windows, str(file))


def _shipped(name: str) -> Path:
    if Path(name).name != name:
        raise InputError(f"{name} is not a file. Check the path.")
    folder = getattr(getattr(import_module("cv2"), "data", None), "haarcascades", None)
    files = {path.name: path for path in sorted(Path(folder).glob("*.xml"))} if folder else {}
    if not files:
        raise InputError(f"{name} is not a file, and this OpenCV ships no cascades. Give a path, or run: {_OPENCV_4}")
    if (whole := f"{_SHIPPED}{name.removeprefix(_SHIPPED).removesuffix('.xml')}.xml") not in files:
        raise InputError(
            f"{quote(name)} is neither a file nor a cascade that OpenCV ships.{suggestion(name, files)} Those are: "
            f"{', '.join(files)}."
        )
    return files[whole]


def _windows(returned: Any) -> Packed:
    boxes, _, weights = returned
    # Their order depends on which thread finishes first.
    order = sorted(range(len(boxes)), key=lambda row: boxes[row].tolist())
    return cascades.read((boxes[order], weights[order])) if order else NOTHING
