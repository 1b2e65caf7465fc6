"""Names for the array types that every layer passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Counts = NDArray[np.int32]  # of the records in one image, where the width matters
Bools = NDArray[np.bool_]
Objects = NDArray[np.object_]
Bytes = NDArray[np.uint8]
Pixels = NDArray[np.int32]  # indices into an image; masks have so many that the width matters
