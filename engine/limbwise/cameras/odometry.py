"""Visual odometry: a camera's path from the scene's corners, in stretches of some seconds.

Each stretch takes the simplest motion that explains it: none, a turn, a turn with a zoom, or travel too. Its travel is
known only up to a scale of its own, which the body then gives.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from limbwise.arrays import Array
from limbwise.cameras.bundle import Bundle, Model, adjusted, misfit
from limbwise.cameras.features import SIDE_PX, Features
from limbwise.cameras.floor_plane import floor_plane
from limbwise.geometry.camera import Camera
from limbwise.geometry.camera_path import CameraPath
from limbwise.geometry.procrustes import best_rotation
from limbwise.geometry.rotations import unit
from limbwise.missing import known_mean


@dataclass(frozen=True)
class OdometrySettings:
    """Pixels are those of the small picture in which corners are followed."""

    sigma_px: float = 0.4
    still_px: float = 0.8  # Until this share of the corners has moved so far, the camera has not.
    moved_share: float = 0.6
    fewest_corners: int = 12
    keyframe_s: float = 0.3
    keyframe_overlap: float = (
        0.7  # A keyframe comes early where no more than this share of the last one's corners is left.
    )
    stretch_keyframes: int = 24
    stretch_frames: int = 300
    recent_keyframes: int = 6  # that are adjusted as new ones come in
    richer_model_misfit: float = 0.6  # A model with more freedom must leave less than this share of the misfit,
    least_misfit: float = 0.08  # beyond what the corners' own drift leaves.
    least_zoom: float = 0.03  # of the log
    # A point is first taken to be on the floor under a hand-held camera, or else on a wall.
    camera_height_m: float = 1.3
    wall_m: float = 7


_SETTINGS = OdometrySettings()
_TRUSTED_SIGMAS = 3
_OVERCONFIDENCE = 8  # A corner drifts, so its rays are far from independent.


@dataclass(frozen=True, eq=False)
class Odometry:
    """In the frame of the camera at the start."""

    frames: Array  # [frame]: the played ones
    path: CameraPath  # with `zooms` on the focal length that was given
    stretches: Array  # [frame]: the number of the one whose scale the step to this frame has; -1 where it travels none
    nearness: Array  # [frame]: the inverse depth, per metre, that the nearer corners have at least; 0 with too few
    known: Array  # [frame]: the scene shows the step to this frame
    floors: Array  # [frame, 3] in its camera: the dot product is 1 with a point of the floor, in that scale; or NaN

    @property
    def still(self) -> bool:
        return not (np.ptp(self.path.rotations, axis=0).any() or np.ptp(self.path.zooms))


def odometry_of(
    features: Iterable[Features], clock_s: Array, camera: Camera, up: Array, focal_sigma: float
) -> Odometry | None:
    """`up` is in the camera's frame at the start. None where no frame shows anything."""
    parts: list[Odometry] = []
    for number, (frames, keyframes) in enumerate(_stretches(features, clock_s, max(camera.size) / SIDE_PX)):
        start = parts[-1].path.only(slice(-1, None)) if parts else CameraPath.still(camera.at_origin(), 1)
        moved_before = any(not part.still for part in parts)
        part = _stretch(
            frames, keyframes, clock_s, camera, start, up, 0 if moved_before else focal_sigma / _OVERCONFIDENCE
        )
        parts = [
            replace(each, path=replace(each.path, zooms=each.path.zooms * part.path.zooms[0] / start.zooms[0]))
            for each in parts
        ]
        parts.append(replace(part, stretches=np.where(part.stretches < 0, -1, number)))
    if not parts:
        return None
    rows = [
        slice(bool(number), None) for number in range(len(parts))
    ]  # Each begins with the last frame of the one before.
    numbers, stretches, nearness, known, floors = (
        np.concatenate([getattr(part, name)[own] for part, own in zip(parts, rows, strict=True)])
        for name in ("frames", "stretches", "nearness", "known", "floors")
    )
    path = CameraPath.joined([part.path.only(own) for part, own in zip(parts, rows, strict=True)])
    return Odometry(numbers, path, stretches, nearness, known, floors)


def _shifts_px(one: Features, other: Features) -> Array:
    """[corner that both have]."""
    _, own, others = np.intersect1d(one.ids, other.ids, assume_unique=True, return_indices=True)
    return np.linalg.norm(one.xy_px[own] - other.xy_px[others], axis=1)


def _stretches(
    features: Iterable[Features], clock_s: Array, px_per_small: float
) -> Iterator[tuple[list[Features], list[int]]]:
    """Runs of frames, with the positions of their keyframes. A still camera has one keyframe, and a blind one none."""
    frames: list[Features] = []
    keyframes: list[int] = []
    for now in features:
        if not frames:
            frames, keyframes = [now], [0]
            continue
        last = frames[keyframes[-1] if keyframes else -1]
        blind = len(_shifts_px(frames[-1], now)) < _SETTINGS.fewest_corners
        if blind == bool(keyframes):
            yield from [(frames, sorted({*keyframes, len(frames) - 1}) if keyframes[1:] else keyframes)] * (
                len(frames) > 1
            )
            frames, keyframes, last = frames[-1:], [0] * (not blind), frames[-1]
        frames.append(now)
        shifts_px = _shifts_px(last, now)
        moved = not blind and (shifts_px > _SETTINGS.still_px * px_per_small).sum() > _SETTINGS.moved_share * len(
            shifts_px
        )
        thinned = not blind and len(shifts_px) < _SETTINGS.keyframe_overlap * len(last.ids)
        due = clock_s[now.frame] - clock_s[last.frame] > _SETTINGS.keyframe_s
        if (moved and (due or keyframes == [0])) or (thinned and (moved or keyframes[1:])):
            keyframes.append(len(frames) - 1)
        if (
            len(keyframes) >= _SETTINGS.stretch_keyframes
            or len(frames) >= _SETTINGS.stretch_frames
            or (thinned and keyframes == [0])
        ):
            yield frames, sorted({*keyframes, len(frames) - 1}) if keyframes[1:] else keyframes
            frames, keyframes = [now], keyframes[:1]
    if frames:
        yield frames, sorted({*keyframes, len(frames) - 1}) if keyframes[1:] else keyframes


def _stretch(
    frames: list[Features],
    keyframes: list[int],
    clock_s: Array,
    camera: Camera,
    start: CameraPath,
    up: Array,
    focal_sigma: float,
) -> Odometry:
    numbers, count = np.array([each.frame for each in frames]), len(frames)
    path, travels = start.only(np.zeros(count, int)), False
    floors = np.full((count, 3), np.nan)
    if keyframes[1:]:
        ids, times_seen = np.unique(np.concatenate([frames[row].ids for row in keyframes]), return_counts=True)
        ids, rays = ids[times_seen > 1], np.full((count, (times_seen > 1).sum(), 2), np.nan)
        for row, each in enumerate(frames):
            _, points, own = np.intersect1d(ids, each.ids, assume_unique=True, return_indices=True)
            rays[row, points] = camera.rays(each.xy_px[own])
        sigma, nothing = _SETTINGS.sigma_px * max(camera.size) / SIDE_PX / camera.focal_px, np.zeros((len(ids), 3))
        whole = Bundle(
            clock_s[numbers], path, rays, sigma, nothing, np.tile([0.0, 0, 1], (len(ids), 1)), *nothing.T[:2]
        )
        bundle, model = _simplest(whole.only(np.array(keyframes), slice(None)), up, focal_sigma)
        path, travels = _between_keyframes(whole, bundle), model.travels
        if travels and (plane := floor_plane(bundle, up)):
            floors = path.rotations @ plane[0] / (plane[1] - path.positions_m @ plane[0])[:, None]
    nearness = [
        np.percentile(-path.only(slice(row, row + 1)).directions(camera, each.xy_px[None])[0] @ up, 90)
        if keyframes
        else 0
        for row, each in enumerate(frames)
    ]
    nearness_per_m = np.maximum(nearness, 0) / _SETTINGS.camera_height_m
    return Odometry(numbers, path, np.full(count, travels - 1), nearness_per_m, np.full(count, bool(keyframes)), floors)


def _simplest(blank: Bundle, up: Array, focal_sigma: float) -> tuple[Bundle, Model]:
    def fitted(model: Model, start: Bundle | None = None) -> tuple[Bundle, Model]:
        return adjusted(start or _grown(blank, model._replace(focal_sigma=0), up), model, 12), model

    def better(richer: Bundle, simpler: Bundle) -> bool:
        return misfit(richer) + _SETTINGS.least_misfit < _SETTINGS.richer_model_misfit * (
            misfit(simpler) + _SETTINGS.least_misfit
        )

    best = fitted(Model(travels=False, zooms=True, focal_sigma=focal_sigma))
    if better(replace(blank, rays=best[0].rays, sigma=np.inf), best[0]):  # Else not even a perfect fit would win.
        travelling = fitted(Model(travels=True, zooms=False, focal_sigma=focal_sigma))
        if better(replace(blank, sigma=np.inf), travelling[0]):
            both = fitted(Model(travels=True, zooms=True, focal_sigma=focal_sigma))
            travelling = both if better(both[0], travelling[0]) else travelling
        best = travelling if better(travelling[0], best[0]) else best
    bundle, model = best
    if model.zooms and np.ptp(np.log(bundle.path.zooms)) < _SETTINGS.least_zoom:
        steady = replace(bundle.path, zooms=np.full_like(bundle.path.zooms, bundle.path.zooms[0]))
        return fitted(model._replace(zooms=False), replace(bundle, path=steady))
    return best


def _grown(blank: Bundle, model: Model, up: Array) -> Bundle:
    """A first guess, one keyframe at a time: each is placed on the points so far, and then adds its own."""
    arrays = ("anchors_m", "directions", "inverse_depths", "guesses")
    bundle = replace(
        blank,
        path=blank.path.only(np.arange(len(blank.time_s))),
        **{name: getattr(blank, name).copy() for name in arrays},
    )
    seen, path = np.isfinite(blank.rays[..., 0]), bundle.path
    first_seen = seen.argmax(0)

    def adjust(rows: slice, model: Model, steps: int, held: int, points_free: bool) -> None:
        points = np.flatnonzero(seen[rows][held:].any(0) & (first_seen < rows.stop - 1))
        if len(points):
            part = adjusted(bundle.only(rows, points), model, steps, held, points_free)
            for name, values in vars(part.path).items():
                getattr(path, name)[rows] = values
            bundle.directions[points], bundle.inverse_depths[points] = part.directions, part.inverse_depths

    for row in range(len(seen)):
        if row:
            for values in vars(path).values():
                values[row] = values[row - 1]
            if (shared := seen[row] & seen[row - 1]).any():
                path.rotations[row] = (
                    _turn(*blank.rays[[row - 1, row]][:, shared] / path.zooms[row]) @ path.rotations[row]
                )
            adjust(slice(max(row - 2, 0), row + 1), model, 8, min(row, 2), points_free=False)
            if model.travels and row % 2 == 0:
                first = max(row - _SETTINGS.recent_keyframes, 0)
                adjust(slice(first, row + 1), model, 3, 1 + bool(first), points_free=True)
        new = np.flatnonzero(first_seen == row)
        directions = _lifted(blank.rays[row, new] / path.zooms[row]) @ path.rotations[row]
        bundle.anchors_m[new], bundle.directions[new] = path.positions_m[row], directions
        bundle.guesses[new] = np.maximum(-directions @ up / _SETTINGS.camera_height_m, 1 / _SETTINGS.wall_m)
        bundle.inverse_depths[new] = bundle.guesses[new]
    return bundle


def _lifted(rays: Array) -> Array:
    return unit(np.column_stack([rays, np.ones(len(rays))]))


def _turn(before: Array, after: Array) -> Array:
    """The rotation of the camera that takes rays [point, 2] nearest to others."""
    return best_rotation(_lifted(before), _lifted(after)).T


def _between_keyframes(whole: Bundle, bundle: Bundle) -> CameraPath:
    """Every frame's rotation, from the points. Position and zoom change slowly enough to be interpolated."""
    path = bundle.path.at(whole.time_s, bundle.time_s)
    if len(bundle.time_s) > 2:
        path = replace(path, positions_m=CubicSpline(bundle.time_s, bundle.path.positions_m)(whole.time_s))
        path = replace(path, zooms=PchipInterpolator(bundle.time_s, bundle.path.zooms)(whole.time_s))
    trusted = known_mean(bundle.errors(), 0) < _TRUSTED_SIGMAS
    for row in np.flatnonzero(~np.isin(whole.time_s, bundle.time_s)):
        if (points := np.isfinite(whole.rays[row, :, 0]) & trusted).sum() > 2:
            levers_m = bundle.anchors_m[points] - path.positions_m[row]
            toward = unit(bundle.directions[points] + bundle.inverse_depths[points, None] * levers_m)
            path.rotations[row] = best_rotation(toward, _lifted(whole.rays[row, points] / path.zooms[row])).T
    return path
