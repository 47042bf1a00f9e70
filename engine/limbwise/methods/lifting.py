"""From the network's looks to a track: sides set right, gaps marked, and each pose lifted by the two-stage model."""

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS, PELVIS
from limbwise.detection.noise_model import HIDDEN_BELOW, Calibration
from limbwise.methods.bayesian import SCHEDULE
from limbwise.lifting.two_stage import TwoStage
from limbwise.tracking.keyframes import Look
from limbwise.tracking.start import Start
from limbwise.priors.networks import JOINT_COUNT
from limbwise.progress import Stages
from limbwise.tracking.track import Track, knots_among
from limbwise.motion import Motion
from limbwise.tracking.sides import true_sides

_HEIGHTS_PER_SIDE = 1.4  # about how much the network's crop spans
_OUTSIDE_DOUBT = 3
# A click within this many body heights of its keypoint is taken as agreement, and the keypoint as the more exact.
_AGREEMENT, _OVERRULED_FOR_S = 0.035, 0.15
_SILHOUETTE_SPREAD = 0.02  # of joints that were found without the network


def make_track(
    looks: list[Look],
    start: Start,
    camera: Camera,
    network: TwoStage,
    known: Calibration,
    random: np.random.Generator,
    stages: Stages,
) -> Track:
    """One view's track. Looks within a long absence are dropped."""
    time_s, seen = np.array([look.time_s for look in looks]), np.array([look.mask is not None for look in looks])
    kept, joined = knots_among(time_s, seen)
    time_s, seen = time_s[kept], seen[kept]
    frames, xy_px, confidence, xyz_m, scatter_px, side_px, moving = (
        np.array([getattr(looks[index], name) for index in kept])
        for name in ("frame", "xy_px", "confidence", "xyz_m", "scatter_px", "side_px", "camera_moving")
    )
    clicks_px, posed = np.full_like(xy_px, np.nan), frames == start.frame
    clicks_px[posed] = np.nan if start.clicks_px is None else start.clicks_px

    px_per_height, order = side_px[:, None] / _HEIGHTS_PER_SIDE, np.tile(np.arange(len(JOINTS)), (len(frames), 1))
    points, clicks = (((each - xy_px[:, :1]) / px_per_height[..., None])[seen] for each in (xy_px, clicks_px))
    order[seen] = true_sides(time_s[seen], points, 1.5 * known.spread(confidence[seen]), clicks)
    rows, exchanged = (np.arange(len(frames))[:, None], order), order[:, LIMB_JOINTS] != LIMB_JOINTS
    xyz_m[exchanged.all(1)] *= (1, 1, -1)  # A body that was read back to front has its depths reversed.
    xy_px, confidence, depths = xy_px[rows], confidence[rows], known.depths(xyz_m[rows])
    depths[exchanged.any(1) & ~exchanged.all(1)] = np.nan

    inside = camera.contains(xy_px)
    spreads = np.hypot(known.spread(confidence), scatter_px[rows] / px_per_height) * np.where(inside, 1, _OUTSIDE_DOUBT)
    disputed = np.linalg.norm(clicks_px - xy_px, axis=-1) > _AGREEMENT * px_per_height
    clicks_px[~disputed] = np.nan
    # What misled the network in the posed frame misleads it in the frames around, so the correction fades out.
    fading = np.exp(-(((time_s - time_s[posed]) / _OVERRULED_FOR_S) ** 2) / 2)
    xy_px = xy_px + fading[:, None, None] * np.nan_to_num(clicks_px - xy_px)[posed]
    observed = inside & (confidence > HIDDEN_BELOW) | disputed

    lifted = np.full((len(frames), len(JOINTS), 3), np.nan)
    for knot in stages.counting("lifting", np.flatnonzero(seen), int(seen.sum())):
        lifted[knot, :JOINT_COUNT] = _lift(xy_px[knot], observed[knot], depths[knot], camera, network, random)
    view = xy_px, spreads, observed, clicks_px, np.nan * xy_px, lifted, px_per_height[:, 0], ~moving
    return Track(time_s, joined, *(values[:, None] for values in view))


def track_of_motion(motion: Motion, time_s: Array) -> Track:
    """Another method's result, as if its joints were keypoints."""
    kept, joined = knots_among(time_s, np.isfinite(motion.xyz_m[:, PELVIS, 0]))
    cameras, xyz_m = motion.rig.cameras, motion.xyz_m[kept]
    points_px = np.stack([camera.project(xyz_m) for camera in cameras], 1)
    seen = np.stack([camera.from_world(xyz_m) for camera in cameras], 1) / motion.height_m
    found, nothing = np.isfinite(points_px[..., 0]), np.nan * points_px
    height_px = [camera.focal_px for camera in cameras] / seen[:, :, PELVIS, 2]
    spreads, lifted = np.where(found, _SILHOUETTE_SPREAD, np.nan), seen - seen[:, :, :1]
    still = np.ones(height_px.shape, bool)
    return Track(time_s[kept], joined, points_px, spreads, found, nothing, nothing, lifted, height_px, still)


def _lift(
    points_px: Array, observed: Array, depths: Array, camera: Camera, network: TwoStage, random: np.random.Generator
) -> Array:
    aimed = camera.aimed_at(camera.unproject((points_px.min(0) + points_px.max(0)) / 2, 1.0), camera.size, 1)
    points = aimed.project(camera.unproject(points_px, 1.0))
    # A silhouette is about this much longer than the spread of its joints.
    points = (points - (points.min(0) + points.max(0)) / 2) / max(1.13 * np.ptp(points, axis=0).max(), 1e-9)
    if observed[:JOINT_COUNT].sum() > JOINT_COUNT // 2:
        points[~observed] = np.nan
    values = {"keypoints": points[:JOINT_COUNT], "depths": depths[:JOINT_COUNT]}
    return network.infer(values, SCHEDULE, random).space @ aimed.rotation
