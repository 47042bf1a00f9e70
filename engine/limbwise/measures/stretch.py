"""A result as stretches of unbroken motion, evenly timed and with Y up. No measure spans two of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import NEAREST_JOINTS
from limbwise.geometry.rotations import rotation_by, swing, unit
from limbwise.measures.signals import runs
from limbwise.resampling import interpolate, nearest, usual_step_s
from limbwise.result import Result
from limbwise.shots import shot_starts_s, shots

UP = np.array([0.0, 1, 0])
_FEWEST_FRAMES = 5
_LONGEST_STEP_S = 0.26  # With fewer frames than this, a step or a jump could pass between two.
_USUAL_RATE_HZ = 30
_HIGHEST_RATE_HZ = 120  # Slow motion is thinned: nothing here is that quick.


@dataclass(frozen=True)
class Stretch:
    time_s: Array  # [frame]
    xyz_m: Array  # [frame, result joint, 3] with the floor at y = 0. A joint that the method lacks is its parent
    radius90_m: Array  # [frame, result joint]
    seen: Array  # [frame, result joint] by some camera
    view_directions: Array  # [frame, 3]: the way in which a lone camera sees the pelvis; 0 with several
    angles_deg: dict[str, Array]
    angles90_deg: dict[str, Array]
    height_m: float
    warnings: frozenset[str]  # the result's codes

    @property
    def rate_hz(self) -> float:
        return float(1 / (self.time_s[1] - self.time_s[0]))

    def joints_m(self, name: str) -> Array:
        """[frame, side, 3]."""
        return self.xyz_m[:, sk.markers(name)]

    def uncertainty(self, frames: slice) -> float:
        """The ankles' `radius90_m` in body heights, and more where frames are far apart."""
        return float(
            self.radius90_m[frames][:, sk.ANKLES].mean() / self.height_m * max(1, _USUAL_RATE_HZ / self.rate_hz)
        )

    def thighs_seen(self, frames: slice) -> bool:
        """With them out of the picture, steps and jumps are the fit's own invention."""
        hips_deg = [self.angles_deg[f"{side}_hip_flexion"][frames] for side in ("left", "right")]
        return bool(np.isfinite(hips_deg).mean() > 0.5)

    def time_at_s(self, place: float) -> float:
        """Of a place between frames."""
        return float(self.time_s[0] + place / self.rate_hz)


def seen_joints(result: Result) -> Array:
    """[row, joint]."""
    return np.any([view.visible for view in result.views], 0)


def stretches(result: Result) -> Iterator[Stretch]:
    """Parted at cuts, where the person is lost, and where the recording pauses."""
    found = np.isfinite(result.xyz_m[:, : sk.LEFT_TOE].sum((1, 2)))
    pauses = np.flatnonzero(np.diff(result.time_s) > _LONGEST_STEP_S) + 1
    cuts = [shot.start for shot in shots(result.time_s, shot_starts_s(result))]
    for first, end in pairwise(np.unique([*runs(found).ravel(), *pauses, *cuts, len(found)]).tolist()):
        long_enough = result.time_s[end - 1] - result.time_s[first] >= _FEWEST_FRAMES / _HIGHEST_RATE_HZ
        if found[first] and end - first >= _FEWEST_FRAMES and long_enough:
            yield _stretch(result, slice(first, end))


def _stretch(result: Result, rows: slice) -> Stretch:
    rows_s = result.time_s[rows]
    # Even times must end on the last row, however the stamps were rounded, and must not outnumber the rows by much.
    steps = (rows_s[-1] - rows_s[0]) / max(usual_step_s(rows_s), 1 / _HIGHEST_RATE_HZ)
    time_s = np.linspace(rows_s[0], rows_s[-1], min(round(steps) + 1, 4 * len(rows_s)))
    parents = NEAREST_JOINTS[: len(sk.RESULT_JOINTS)].copy()
    parents[sk.TOES] = sk.ANKLES
    given = np.zeros(len(parents), bool)
    given[: len(result.joints)] = np.isfinite(result.xyz_m[rows]).all((0, 2))
    joints = np.where(given, np.arange(len(parents)), parents)

    def sampled(tracks: dict[str, Array]) -> dict[str, Array]:
        unknown = np.full(len(result.time_s), np.nan)
        table = np.column_stack([tracks.get(name, unknown)[rows] for name in result.angles_deg])
        return dict(zip(result.angles_deg, interpolate(time_s, rows_s, table).T, strict=True))

    turn = swing(np.array(result.up), UP)
    upright_m = result.xyz_m[rows][:, joints] @ turn.T - result.floor_m * UP
    closest = rows.start + nearest(time_s, rows_s)
    return Stretch(
        time_s,
        interpolate(time_s, rows_s, upright_m),
        result.radius90_m[closest][:, joints],
        np.any([view.visible[closest][:, joints] for view in result.views], 0),
        _sights(result, closest) @ turn.T,
        sampled(result.angles_deg),
        sampled(result.angles90_deg),
        result.height_m,
        frozenset(notice.code for notice in result.warnings),
    )


def _sights(result: Result, rows: Array) -> Array:
    used = [view for view in result.views if view.time_offset_s is not None and view.camera]
    if len(used) != 1:
        return np.zeros((len(rows), 3))
    fields = used[0].camera | {name: values[rows] for name, values in (used[0].camera_path or {}).items()}
    behind_m = (np.asarray(fields["translation"])[..., None, :] @ rotation_by(fields["rotation"]))[..., 0, :]
    return unit(result.xyz_m[rows, sk.PELVIS] + behind_m)
