"""The model file: versioned arrays in an .npz, never pickles."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from limbwise.priors.mixture import Mixture

BUNDLED = Path(__file__).with_name("bundled.npz")


@dataclass(frozen=True)
class Model:
    mixtures: dict[str, Mixture]


@cache
def bundled() -> Model:
    a = np.load(BUNDLED)
    return Model(
        {
            n: Mixture(*(a[f"{n}.{f}"].astype(float) for f in ("log_weights", "means", "covariances")))
            for n in ("arms", "legs", "body")
        }
    )
