"""Names for the kinds of array that pass between the layers."""

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]
"""Row numbers of a table."""

Floats = NDArray[np.float32]

Mask = NDArray[np.bool_]
"""A yes or no for each row."""
