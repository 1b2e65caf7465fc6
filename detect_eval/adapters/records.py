"""Lists of dicts, through the readers of the formats that they are in."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from detect_eval.adapters.packed import Packed, packed_table
from detect_eval.adapters.values import BY_OBJECT, plain
from detect_eval.data.refs import Ref
from detect_eval.data.table import Images
from detect_eval.formats.parsing.records import Records
from detect_eval.formats.readers import coco, native

_ONE_IMAGE = Images.without_sizes([Ref("")])


def native_objects(objects: Sequence[Mapping[str, Any]]) -> Packed:
    records = Records(plain(objects), BY_OBJECT.locate)
    return packed_table(native.table_of("", _ONE_IMAGE, np.zeros(len(records), np.int64), records))


def coco_records(annotations: Sequence[Mapping[str, Any]]) -> Packed:
    rows = [{key: value for key, value in row.items() if key != "image_id"} for row in plain(annotations)]
    records = Records(rows, BY_OBJECT.locate)
    return packed_table(coco.table_of("", _ONE_IMAGE, np.zeros(len(records), np.int64), records, None))
