"""Names for NumPy arrays. Shapes stand beside each use, as in `[frame, joint, 3]`."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
