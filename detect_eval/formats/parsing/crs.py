"""Gives each coordinate system one name, however a GeoJSON file spells it."""

import re
from typing import Any

from detect_eval.formats.parsing.records import field_of

# As in EPSG:4326, urn:ogc:def:crs:EPSG:6.6:4326 and http://www.opengis.net/def/crs/EPSG/0/4326.
_CODE = re.compile(r"\b(EPSG|ESRI)(?:\.XML#|[:/ ]+(?:[\d.]+[:/])?)(\d+)(?:/[A-Z]\w*)?/?\Z")
# GeoJSON has the longitude first under either name.
_OGC = {"84": "EPSG:4326", "83": "EPSG:4269", "27": "EPSG:4267"}
_OGC_CODE = re.compile(r"\bCRS:?(84|83|27)\Z")


def crs_name(crs: Any) -> str | None:
    properties = field_of(crs, "properties")
    code = field_of(properties, "code")
    stated = field_of(properties, "name") or field_of(properties, "urn") or field_of(properties, "href")
    stated = stated or (f"{field_of(crs, 'type')}:{code}" if code else crs)
    if not isinstance(stated, str):
        return None
    text = " ".join(stated.split())
    if found := _OGC_CODE.search(text.upper()):
        return _OGC[found[1]]
    found = _CODE.search(text.upper())
    return f"{found[1]}:{found[2]}" if found else text or None
