"""The model file: versioned arrays in an .npz, never pickles. Each mixture is stored by its whitening matrices."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.priors.mixture import Mixture, inverted
from limbwise.priors.networks import NETWORKS
from limbwise.priors.posture import GROUPS
from limbwise.priors.temporal_network import SHAPES, bundled_weights

FORMAT = 1
BUNDLED = Path(__file__).with_name("bundled.npz")
MAX_CLASSES = 1024
_BATCH = 96  # classes that are unpacked at once
DIMENSIONS = {name: layout.size for name, layout in NETWORKS.items()} | {
    name: 3 * len(group) for name, group in GROUPS.items()
}


@dataclass(frozen=True, eq=False)
class Model:
    arrays: Mapping[str, Array]

    @classmethod
    def of(cls, mixtures: dict[str, Mixture], plane_error: float, focal_per_long_side: float, credits: str) -> "Model":
        arrays = {
            "format": FORMAT,
            "plane_error": plane_error,
            "focal_per_long_side": focal_per_long_side,
            "credits": credits,
        }
        for name, mixture in mixtures.items():
            # Rounding noise where a network has no edge would not compress.
            whiteners = np.where(np.abs(mixture.whiteners) < 1e-4, 0, mixture.whiteners)
            arrays[f"{name}.log_weights"] = mixture.log_weights.astype(np.float32)
            arrays[f"{name}.means"] = mixture.means.astype(np.float32)
            arrays[f"{name}.whiteners"] = whiteners.astype(np.float16)
        return cls({name: np.asarray(value) for name, value in arrays.items()})

    @classmethod
    def load(cls, path: Path, max_bytes: int) -> "Model":
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > max_bytes:
                    detail = f"model unpacks to more than the limit of {max_bytes:,} bytes (LIMBWISE_MAX_MODEL_BYTES)."
                    raise LimbwiseError("limit_exceeded", detail)
                model = cls({Path(name).stem: _array(archive.read(name)) for name in archive.namelist()})
            model._check()
        except KeyError as error:
            raise _invalid(f"it has no array {error}") from None
        except (OSError, ValueError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise _invalid(str(error.strerror if isinstance(error, OSError) else error)[:200]) from None
        return model

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **self.arrays)

    def mixture(self, name: str, dimensions: Array | slice = slice(None), blur: Array | float = 0.0) -> Mixture:
        """One of the mixtures, over some of its dimensions, each with added noise of deviation `blur`."""
        log_weights, means = (self.arrays[f"{name}.{part}"].astype(float) for part in ("log_weights", "means"))
        whiteners, means = self.arrays[f"{name}.whiteners"], means[:, dimensions]
        covariances = np.empty((*means.shape, means.shape[1]))
        for batch in (slice(first, first + _BATCH) for first in range(0, len(means), _BATCH)):
            roots = inverted(np.tril(whiteners[batch]).astype(float))[:, dimensions]
            covariances[batch] = roots @ roots.mT + np.eye(means.shape[1]) * np.square(blur)
        return Mixture(log_weights, means, covariances)

    @cached_property
    def temporal(self) -> dict[str, Array]:
        """The temporal network's weights. A model that was learned without one has the bundled one."""
        prefix = "temporal."
        own = {
            name.removeprefix(prefix): self.arrays[name].astype(np.float32)
            for name in self.arrays
            if name.startswith(prefix)
        }
        return own or bundled_weights()

    def with_temporal(self, weights: dict[str, Array]) -> "Model":
        return Model({**self.arrays} | {f"temporal.{name}": each for name, each in weights.items()})

    @cached_property
    def plane_error(self) -> float:
        """The first stage's errors without a detector, in the second stage's units."""
        return float(self.arrays["plane_error"])

    @cached_property
    def focal_per_long_side(self) -> float | None:
        """That of the one camera which all training clips came from."""
        return float(self.arrays["focal_per_long_side"]) or None

    def _check(self) -> None:
        if (version := int(self.arrays["format"])) != FORMAT:
            raise ValueError(f"it has format {version}, and this version reads format {FORMAT}")
        if not (0 <= self.plane_error < 10 and 0.1 < (self.focal_per_long_side or 1) < 100):
            raise ValueError("plane_error or focal_per_long_side is out of range")
        for name, size in DIMENSIONS.items():
            classes = len(self.arrays[f"{name}.log_weights"])
            shapes = {"log_weights": (classes,), "means": (classes, size), "whiteners": (classes, size, size)}
            for part, shape in shapes.items():
                self._check_array(f"{name}.{part}", shape)
            if (
                not 0 < classes <= MAX_CLASSES
                or (np.diagonal(self.arrays[f"{name}.whiteners"], axis1=1, axis2=2) <= 0).any()
            ):
                raise ValueError(f"{name} must be a mixture of 1 to {MAX_CLASSES} Gaussians")
        if any(name.startswith("temporal.") for name in self.arrays):
            for name, (rows, columns) in SHAPES.items():
                self._check_array(f"temporal.{name}", (rows, columns))
                self._check_array(f"temporal.{name}_bias", (columns,))

    def _check_array(self, name: str, shape: tuple[int, ...]) -> None:
        array = self.arrays[name]
        if array.shape != shape or array.dtype.kind != "f" or not np.isfinite(array).all():
            raise ValueError(f"{name} must be finite numbers of shape {shape}")


def _array(content: bytes) -> Array:
    """An .npy file. NumPy's own reader would first allocate whatever its header claims."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
    return np.frombuffer(content, dtype, offset=file.tell()).reshape(shape, order="F" if fortran_order else "C")


def _invalid(reason: str) -> LimbwiseError:
    return LimbwiseError("invalid_model", f"model cannot be used: {reason}. Send a file made by `limbwise train`.")


@cache
def bundled() -> Model:
    """Each array is unpacked when it is read, since `auto` needs only the small ones."""
    return Model(np.load(io.BytesIO(BUNDLED.read_bytes()), allow_pickle=False))
