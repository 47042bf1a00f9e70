"""From the network's looks to a track: sides set right, gaps marked, and each pose lifted by the two-stage model."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.body.skeleton import JOINTS, PELVIS, READINGS, WHOLLY_MIRRORED
from limbwise.evidence.calibration import HIDDEN_BELOW, Calibration
from limbwise.media.picture import transform
from limbwise.methods.bayesian import SCHEDULE
from limbwise.methods.inference import TwoStage
from limbwise.methods.looks import Look
from limbwise.methods.start import Start
from limbwise.priors.networks import JOINT_COUNT
from limbwise.progress import Stages
from limbwise.trajectory.motion import Motion
from limbwise.trajectory.sides import true_sides
from limbwise.trajectory.track import Track

_LONGEST_GAP_S = 1.2
_HEIGHTS_PER_SIDE = 1.4  # about how much the network's crop spans
_OUTSIDE_DOUBT = 3
# A click within this many body heights of its keypoint is taken as agreement, and the keypoint as the more exact.
_AGREEMENT, _OVERRULED_FOR_S, _OVERRULED_DOUBT = 0.035, 0.15, 20
_SILHOUETTE_SPREAD = 0.02  # of joints that were found without the network


def make_track(
    looks: list[Look],
    start: Start,
    camera: Camera,
    network: TwoStage,
    known: Calibration,
    random: np.random.Generator,
    stages: Stages,
) -> tuple[Array, Track]:
    """The knots' frames, and the track. Looks within a long absence are dropped."""
    time_s, seen = np.array([look.time_s for look in looks]), np.array([look.mask is not None for look in looks])
    gaps_s = np.diff(time_s[seen], prepend=-np.inf, append=np.inf)[np.searchsorted(time_s[seen], time_s)]
    kept = np.flatnonzero(seen | (gaps_s < _LONGEST_GAP_S))
    time_s, seen = time_s[kept], seen[kept]
    # With a large stride, knots are far apart without anyone having been absent.
    joined = np.append(False, (np.diff(kept) == 1) & (np.diff(time_s) < _LONGEST_GAP_S))
    frames, xy_px, confidence, xyz_m, scatter_px, side_px, moving = (
        np.array([getattr(looks[index], name) for index in kept])
        for name in ("frame", "xy_px", "confidence", "xyz_m", "scatter_px", "side_px", "camera_moving")
    )
    clicks_px, posed = np.full_like(xy_px, np.nan), frames == start.frame
    clicks_px[posed] = np.nan if start.clicks_px is None else start.clicks_px

    px_per_height, readings = side_px[:, None] / _HEIGHTS_PER_SIDE, np.zeros(len(frames), int)
    points, clicks = (((each - xy_px[:, :1]) / px_per_height[..., None])[seen] for each in (xy_px, clicks_px))
    readings[seen] = true_sides(time_s[seen], points, 1.5 * known.spread(confidence[seen]), clicks)
    rows = np.arange(len(frames))[:, None], READINGS[readings]
    xyz_m[readings == WHOLLY_MIRRORED] *= (1, 1, -1)  # A body that was read back to front has its depths reversed.
    xy_px, confidence, depths = xy_px[rows], confidence[rows], known.depths(xyz_m[rows])
    depths[(readings > 0) & (readings < WHOLLY_MIRRORED)] = np.nan

    inside = camera.contains(xy_px)
    spreads = np.hypot(known.spread(confidence), scatter_px[rows] / px_per_height) * np.where(inside, 1, _OUTSIDE_DOUBT)
    disputed = np.linalg.norm(clicks_px - xy_px, axis=-1) > _AGREEMENT * px_per_height
    clicks_px[~disputed] = np.nan
    spreads[np.ix_(np.abs(time_s - time_s[posed]) < _OVERRULED_FOR_S, disputed.any(0))] *= _OVERRULED_DOUBT
    observed = inside & (confidence > HIDDEN_BELOW) | disputed

    lifted = np.full((len(frames), len(JOINTS), 3), np.nan)
    for knot in stages.counting("lifting", np.flatnonzero(seen), int(seen.sum())):
        points_px = np.where(disputed[knot, :, None], clicks_px[knot], xy_px[knot])
        lifted[knot, :JOINT_COUNT] = _lift(points_px, observed[knot], depths[knot], camera, network, random)
    centre_px = camera.centre_px
    return frames, Track(
        time_s, joined, xy_px - centre_px, spreads, observed, clicks_px - centre_px, np.nan * xy_px, lifted, ~moving
    )


def track_of_motion(motion: Motion, time_s: Array) -> Track:
    """Another method's result, as if its joints were keypoints."""
    found = np.isfinite(motion.xyz_m[:, PELVIS, 0])
    seen_m, time_s = motion.camera.from_world(motion.xyz_m[found]), time_s[found]
    points_px = motion.camera.project(motion.xyz_m[found]) - motion.camera.centre_px
    everywhere, nothing = np.ones(points_px.shape[:2], bool), np.nan * points_px
    joined, lifted = np.append(False, np.diff(time_s) < _LONGEST_GAP_S), (seen_m - seen_m[:, :1]) / motion.height_m
    return Track(
        time_s,
        joined,
        points_px,
        _SILHOUETTE_SPREAD * everywhere,
        everywhere,
        nothing,
        nothing,
        lifted,
        everywhere[:, 0],
    )


def _lift(
    points_px: Array, observed: Array, depths: Array, camera: Camera, network: TwoStage, random: np.random.Generator
) -> Array:
    aimed = camera.aimed_at(camera.unproject((points_px.min(0) + points_px.max(0)) / 2, 1.0), camera.size, 1)
    points = transform(aimed.homography_from(camera), points_px)
    # A silhouette is about this much longer than the spread of its joints.
    points = (points - (points.min(0) + points.max(0)) / 2) / max(1.13 * np.ptp(points, axis=0).max(), 1e-9)
    if observed[:JOINT_COUNT].sum() > JOINT_COUNT // 2:
        points[~observed] = np.nan
    values = {"keypoints": points[:JOINT_COUNT], "depths": depths[:JOINT_COUNT]}
    return network.infer(values, SCHEDULE, random).space @ aimed.rotation
