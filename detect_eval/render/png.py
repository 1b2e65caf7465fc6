"""Writes a picture with our mark."""

import io
from typing import TYPE_CHECKING

from detect_eval.formats.overwriting import OutputFile
from detect_eval.formats.own_outputs import SOFTWARE, mark_of_name

if TYPE_CHECKING:
    from PIL.Image import Image


def write_picture(file: OutputFile, picture: "Image") -> None:
    from PIL.PngImagePlugin import PngInfo

    signature, data = PngInfo(), io.BytesIO()
    signature.add_text("Software", SOFTWARE)
    signature.add_text("Comment", mark_of_name(file.path))
    picture.save(data, "PNG", pnginfo=signature, compress_level=3)
    file.write(data.getvalue())
