"""Visual odometry: a camera's path from the scene's corners, one stretch at a time.

Each stretch takes the simplest motion that explains it: none, a turn, a turn with a zoom, or travel too. Its travel is
known only up to a scale of its own, which the body then gives.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.cameras.bundle import Bundle, Model, adjusted, misfit
from limbwise.cameras.features import SIDE_PX, Features
from limbwise.cameras.floor_plane import floor_plane
from limbwise.cameras.stretches import OdometryWindow, stretches_of
from limbwise.geometry.camera import Camera
from limbwise.geometry.camera_path import CameraPath
from limbwise.geometry.procrustes import best_rotation
from limbwise.geometry.rotations import unit
from limbwise.missing import known_mean
from limbwise.resampling import monotone_curve


@dataclass(frozen=True)
class OdometrySettings:
    sigma_px: float = 0.4  # in the small picture in which corners are followed
    overconfidence: float = 8  # A corner drifts, so its rays are far from independent.
    trusted_sigmas: float = 3
    recent_keyframes: int = 6  # that are adjusted as new ones come in
    richer_model_misfit: float = 0.6  # A model with more freedom must leave less than this share of the misfit,
    least_misfit: float = 0.08  # beyond what the corners' own drift leaves.
    least_zoom: float = 0.03  # of the log
    # A point is first taken to be on the floor under a hand-held camera, or else on a wall.
    camera_height_m: float = 1.3
    wall_m: float = 7


_SETTINGS = OdometrySettings()
_STEPS, _TRIAL_STEPS = 12, 6


@dataclass(frozen=True, eq=False)
class Odometry:
    """In the frame of the camera at the start."""

    path: CameraPath  # with `zooms` on the focal length that was given
    frames: Array  # [frame]: the played ones
    stretches: Array  # [frame]: the number of the one whose scale the step to this frame has; -1 where it travels none
    inverse_depth_per_m: Array  # [frame]: that the nearer corners have at least
    known: Array  # [frame]: the scene shows the step to this frame
    floors: Array  # [frame, 3] in its camera: the dot product is 1 with a point of the floor, in that scale; or NaN

    def only(self, rows: slice) -> "Odometry":
        return Odometry(self.path.only(rows), *(getattr(self, each.name)[rows] for each in fields(self)[1:]))


def odometry_of(
    features: Iterable[Features], clock_s: Array, camera: Camera, up: Array, focal_sigma: float
) -> Odometry | None:
    """`up` is in the camera's frame at the start. The first stretch that moves refines the focal length.

    None where fewer than two frames show anything.
    """
    paths, columns, focal_sigma = list[CameraPath](), [], focal_sigma / _SETTINGS.overconfidence
    for number, stretch in enumerate(stretches_of(features, clock_s, max(camera.size) / SIDE_PX)):
        count, frames = len(stretch.frames), np.array([each.frame for each in stretch.frames])
        path = paths[-1].only(np.full(count, -1)) if paths else CameraPath.still(camera.at_origin(), count)
        travels, floors = False, np.full((count, 3), np.nan)
        if stretch.moves:
            whole = _blank_bundle(stretch, clock_s[frames], camera, path)
            bundle, model = _simplest(whole.only(np.array(stretch.keyframes), slice(None)), up, focal_sigma)
            paths = [replace(each, zooms=each.zooms * bundle.path.zooms[0] / path.zooms[0]) for each in paths]
            path, travels, focal_sigma = _between_keyframes(whole, bundle), model.travels, 0
            if travels and (plane := floor_plane(bundle, up)):
                floors = path.rotations @ plane[0] / (plane[1] - path.positions_m @ plane[0])[:, None]
        middle, rows = stretch.frames[count // 2], slice(bool(number), None)
        dips = -path.only(slice(count // 2, count // 2 + 1)).directions(camera, middle.xy_px[None])[0] @ up
        inverse_depth_per_m = np.percentile(np.append(dips, 0), 90) / _SETTINGS.camera_height_m
        same = (
            np.full(count, each) for each in (number if travels else -1, inverse_depth_per_m, not stretch.featureless)
        )
        paths.append(path.only(rows))
        columns.append([each[rows] for each in (frames, *same, floors)])
    return Odometry(CameraPath.joined(paths), *map(np.concatenate, zip(*columns, strict=True))) if paths else None


def _blank_bundle(stretch: OdometryWindow, time_s: Array, camera: Camera, path: CameraPath) -> Bundle:
    """Of every frame, and the corners that two keyframes have."""
    ids, counts = np.unique(np.concatenate([stretch.frames[row].ids for row in stretch.keyframes]), return_counts=True)
    ids = ids[counts > 1]
    rays, nothing = np.full((len(time_s), len(ids), 2), np.nan), np.zeros((len(ids), 3))
    for row, each in enumerate(stretch.frames):
        _, points, own = np.intersect1d(ids, each.ids, assume_unique=True, return_indices=True)
        rays[row, points] = camera.rays(each.xy_px[own])
    sigma = _SETTINGS.sigma_px * max(camera.size) / SIDE_PX / camera.focal_px
    return Bundle(time_s, path, rays, sigma, nothing, nothing, nothing[:, 0], nothing[:, 0])


def _simplest(blank: Bundle, up: Array, focal_sigma: float) -> tuple[Bundle, Model]:
    def better(richer: float, simpler: float) -> bool:
        return richer + _SETTINGS.least_misfit < _SETTINGS.richer_model_misfit * (simpler + _SETTINGS.least_misfit)

    model = Model(travels=False, zooms=True, focal_sigma=focal_sigma)
    bundle = adjusted(_grown(blank, model, up), model, _STEPS)
    zooming = np.ptp(np.log(bundle.path.zooms)) > _SETTINGS.least_zoom
    # Going ahead looks like a zoom, so travel is tried with a fixed lens first, and with both only where one showed.
    for zooms in (False, True)[: 1 + zooming]:
        if better(0, misfit(bundle)):
            richer = Model(travels=True, zooms=zooms, focal_sigma=focal_sigma)
            tried = adjusted(_grown(blank, richer, up), richer, _STEPS)
            bundle, model = (tried, richer) if better(misfit(tried), misfit(bundle)) else (bundle, model)
    if model.zooms and np.ptp(np.log(bundle.path.zooms)) < _SETTINGS.least_zoom:
        steady = replace(bundle.path, zooms=np.full_like(bundle.path.zooms, bundle.path.zooms[0]))
        model = model._replace(zooms=False)
        bundle = adjusted(replace(bundle, path=steady), model, _STEPS)
    return bundle, model


def _grown(blank: Bundle, model: Model, up: Array) -> Bundle:
    """A first guess, one keyframe at a time: each is placed on the points so far, and then adds its own."""
    seen, model = np.isfinite(blank.rays[..., 0]), model._replace(focal_sigma=0)
    bundle = blank.only(np.arange(len(seen)), np.arange(seen.shape[1]))  # a copy
    path, first_seen = bundle.path, seen.argmax(0)

    def adjust(rows: slice, steps: int, held: int, points_free: bool) -> None:
        if len(points := np.flatnonzero(seen[rows][held:].any(0) & (first_seen < rows.stop - 1))):
            part = adjusted(bundle.only(rows, points), model, steps, held, points_free)
            for name, values in vars(part.path).items():
                getattr(path, name)[rows] = values
            bundle.directions[points], bundle.inverse_depths[points] = part.directions, part.inverse_depths

    for row in range(len(seen)):
        if row:
            for values in vars(path).values():
                values[row] = values[row - 1]
            if (shared := seen[row] & seen[row - 1]).any():
                before, after = map(_directions, blank.rays[row - 1 : row + 1, shared] / path.zooms[row])
                path.rotations[row] = best_rotation(before, after).T @ path.rotations[row]
            adjust(slice(max(row - 2, 0), row + 1), _TRIAL_STEPS, min(row, 2), points_free=False)
            if model.travels and row % 2 == 0:
                first = max(row - _SETTINGS.recent_keyframes, 0)
                adjust(slice(first, row + 1), _TRIAL_STEPS // 2, 1 + bool(first), points_free=True)
        new = np.flatnonzero(first_seen == row)
        directions = _directions(blank.rays[row, new] / path.zooms[row]) @ path.rotations[row]
        bundle.anchors_m[new], bundle.directions[new] = path.positions_m[row], directions
        bundle.guesses[new] = np.maximum(-directions @ up / _SETTINGS.camera_height_m, 1 / _SETTINGS.wall_m)
        bundle.inverse_depths[new] = bundle.guesses[new]
    return bundle


def _directions(rays: Array) -> Array:
    return unit(np.column_stack([rays, np.ones(len(rays))]))


def _between_keyframes(whole: Bundle, bundle: Bundle) -> CameraPath:
    """Every frame's rotation, from the points. Position and zoom change slowly enough to be interpolated."""
    curves = (
        monotone_curve(whole.time_s, bundle.time_s, each) for each in (bundle.path.positions_m, bundle.path.zooms)
    )
    path = CameraPath(bundle.path.at(whole.time_s, bundle.time_s).rotations, *curves)
    trusted = known_mean(bundle.errors(), 0) < _SETTINGS.trusted_sigmas
    for row in np.flatnonzero(~np.isin(whole.time_s, bundle.time_s)):
        if (points := np.isfinite(whole.rays[row, :, 0]) & trusted).sum() > 2:
            levers_m = bundle.anchors_m[points] - path.positions_m[row]
            toward = unit(bundle.directions[points] + bundle.inverse_depths[points, None] * levers_m)
            path.rotations[row] = best_rotation(toward, _directions(whole.rays[row, points] / path.zooms[row])).T
    return path
