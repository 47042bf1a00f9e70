"""How kernels are compiled, and the vector arithmetic that they share.

Vectors and quaternions (x, y, z, w) are tuples, which stay in registers, so that a loop over samples
compiles to SIMD. Kernels keep to float32 for the same reason; hence the typed constants.
"""

import contextlib
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from platformdirs import user_cache_path

from limbwise.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])
Real = Any  # float32 in compiled code
Vector = tuple[Real, Real, Real]
Quaternion = tuple[Real, Real, Real, Real]

ZERO, HALF, ONE, TWO, TINY, HUGE = (np.float32(value) for value in (0, 0.5, 1, 2, 1e-9, 1e9))
_TABLES = (
    "body/skeleton.py", "body/model.py", "body/parts.py", "body/limits.py", "particles/joint_preferences.py",
    "particles/scoring/scorer.py", "silhouettes/framing.py", "silhouettes/window.py",
)  # fmt: skip
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc", "nnan", "ninf"}


class _KernelCache(FunctionCache):
    """Numba's own fails for good on a file that a crash cut short, and fails a job when the disk is full."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling damaged bytes raises nearly anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):  # It reads the index first, which may be damaged and read-only.
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile once and keep on disk. Kernels must not be given NaN or infinity."""
    config = vars(numba.config)
    chosen = config["CACHE_DIR"]
    root = Path(chosen) if chosen else user_cache_path("limbwise") / "kernels"
    config["CACHE_DIR"] = str(root / _source_digest())
    try:
        dispatcher = numba.njit(fastmath=_FAST_MATH, error_model="numpy", nogil=True)(function)
        vars(dispatcher)["_cache"] = _KernelCache(function)  # what `cache=True` does, with our class
        return cast(Function, dispatcher)
    finally:
        config["CACHE_DIR"] = chosen


@cache
def _source_digest() -> str:
    """Numba notices a change in a kernel's own file, but not in the helpers and tables that it inlines."""
    here = Path(__file__).parent
    sources = [source for path in sorted(here.rglob("*.py")) if b"limbwise.compiled" in (source := path.read_bytes())]
    return hashlib.sha256(b"".join(sources + [(here / name).read_bytes() for name in _TABLES])).hexdigest()[:16]


def inlined(function: Function) -> Function:
    """A helper that becomes part of the kernels that call it."""
    return cast(Function, numba.njit(fastmath=_FAST_MATH, error_model="numpy", forceinline=True)(function))


@inlined
def clamp(value: Real, low: Real, high: Real) -> Real:
    return min(max(value, low), high)


@inlined
def vector(values: Array) -> Vector:
    return values[0], values[1], values[2]


@inlined
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def scale(a: Vector, factor: Real) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def dot(a: Vector, b: Vector) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def rotate(q: Quaternion, a: Vector) -> Vector:
    axis = q[0], q[1], q[2]
    twice = scale(cross(axis, a), TWO)
    return add(add(a, scale(twice, q[3])), cross(axis, twice))


@inlined
def turned(q: Quaternion, turn: Vector) -> Quaternion:
    """`q` followed by a rotation of 2 atan(|turn| / 2) about `turn`, which needs no trigonometry."""
    half, axis = scale(turn, HALF), (q[0], q[1], q[2])
    x, y, z = add(add(axis, scale(half, q[3])), cross(half, axis))
    w = q[3] - dot(half, axis)
    unit = ONE / np.sqrt(x * x + y * y + z * z + w * w)
    return x * unit, y * unit, z * unit, w * unit


@inlined
def position(states: Array, column: int) -> Vector:
    """Of one column of [7, n] part states."""
    return states[0, column], states[1, column], states[2, column]


@inlined
def orientation(states: Array, column: int) -> Quaternion:
    return states[3, column], states[4, column], states[5, column], states[6, column]


@inlined
def placed(states: Array, column: int, local: Vector) -> Vector:
    """Where a point of a part lies in the world."""
    return add(position(states, column), rotate(orientation(states, column), local))
