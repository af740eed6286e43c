"""What do arrays hold? Names for the element types; docstrings give the shapes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Depth = NDArray[np.uint16]
"""Distance along the optical axis in a clip's depth units; 0 means no data."""
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Image = NDArray[np.uint8]
"""[H, W, 3] in OpenCV's blue, green, red order."""


def few(rows: Floats, most: int) -> Floats:
    """At most this many, evenly spread."""
    return rows[:: len(rows) // most + 1]
