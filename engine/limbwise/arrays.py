"""NumPy arrays, and the logistic function. Shapes stand beside each use, as in `[frame, joint, 3]`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def sigmoid(log_odds: Array) -> Array:
    return (1 + np.tanh(log_odds / 2)) / 2
