"""One job's inputs, checked as far as they can be without fitting anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from pydantic_settings import BaseSettings, SettingsConfigDict

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.geometry.camera import Camera
from limbwise.inputs.calibration import Calibration, read_calibration
from limbwise.inputs.checks import check_pose, check_recordings
from limbwise.inputs.documents import Document, parse
from limbwise.inputs.initial_pose import InitialPose, Poses, read_poses
from limbwise.inputs.keypoints import KeypointFile, read_keypoints
from limbwise.inputs.options import BAYESIAN_METHODS, Options, Renderer
from limbwise.inputs.recording import MAX_OFFSET_S, Recording
from limbwise.inputs.reference import Reference, check_scorable, read_reference
from limbwise.limits import Limits
from limbwise.media import Source, open_media
from limbwise.media.playback import clock_of
from limbwise.priors.model import Model, bundled

File = str | PathLike[str]
Files = File | Sequence[File]
"""One file, or one for each camera."""

_TIME_SLACK_S = 1e-4
_SYNC_SPAN_S = 4  # of motion, to line the videos up by


class _Defaults(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LIMBWISE_", env_ignore_empty=True)

    renderer: Renderer = "cpu"


@dataclass(frozen=True)
class Request:
    recordings: tuple[Recording, ...]
    options: Options  # with `renderer` settled
    frames: Array  # the first view's played frames that the options select: the result's rows
    reference: Reference | None
    model: Model
    limits: Limits
    media_bytes: list[int]  # [view]

    @cached_property
    def rows(self) -> dict[int, int]:
        """Each selected frame's position in the result."""
        return {frame: row for row, frame in enumerate(self.frames)}

    @cached_property
    def time_s(self) -> Array:
        """True time of each selected frame."""
        return self.recordings[0].clock_s[self.frames]

    @property
    def has_keypoints(self) -> bool:
        return self.options.detector or self.recordings[0].keypoints is not None

    @property
    def has_masks(self) -> bool:
        """A file of keypoints takes the detector's place, and brings no mask."""
        return self.options.detector and self.recordings[0].keypoints is None

    @property
    def calibrated(self) -> bool:
        return bool(self.recordings[0].cameras)


def prepare(
    media: Files,
    *,
    names: Sequence[str] | None = None,
    options: Document | None = None,
    initial_pose: Poses | None = None,
    calibration: Calibration | None = None,
    background: Files | None = None,
    keypoints: Files | None = None,
    reference: Document | None = None,
    model: File | None = None,
    limits: Limits | None = None,
) -> Request:
    """Check a job's inputs, or raise `LimbwiseError`. Loads no compiler, renderer or network."""
    limits, paths = limits or Limits(), _paths(media)
    chosen = _read_options(options, limits)
    if not 0 < len(paths) <= limits.max_cameras:
        detail = f"There are {len(paths)} media; a job takes from 1 to {limits.max_cameras} (LIMBWISE_MAX_CAMERAS)."
        raise LimbwiseError("limit_exceeded", detail)
    if names and len(names) != len(paths):
        raise LimbwiseError(
            "invalid_options", f"There are {len(names)} names for {len(paths)} media. Give one for each."
        )
    names = _distinct(names or [path.stem for path in paths])
    given = {} if initial_pose is None else read_poses(initial_pose, limits.max_json_bytes)
    truth = None if reference is None else read_reference(reference, limits)
    sources = [
        _open(path, name if len(paths) > 1 else None, chosen, limits) for path, name in zip(paths, names, strict=True)
    ]
    cameras: list[tuple[Camera, ...]] = [()] * len(paths)
    if calibration is not None:
        cameras = read_calibration(calibration, names, [source.size for source in sources], limits.max_json_bytes)
    if truth and not cameras[0]:
        check_scorable(truth)
    poses = [_in_its_view(pose, field, cameras, sources) for field, pose in given.items()]
    pose = min(poses, key=lambda each: each.exact, default=None)  # A correction is where the network does worst.
    frames, backgrounds = _select_frames(sources[0], chosen), _open_backgrounds(background, sources, chosen, limits)
    points = _read_keypoints(keypoints, names, sources, chosen, limits)
    recordings = tuple(
        Recording(
            names[view], source, searched, chosen.capture_fps, backgrounds[view], cameras[view],
            pose if pose and pose.view == view else None, None if view else chosen.subject, points[view],
            tuple(sorted((each for each in poses if each.view == view), key=lambda each: each.frame)),
        )
        for view, (source, searched) in enumerate(zip(sources, _frames_to_search(sources, frames), strict=True))
    )  # fmt: skip
    check_recordings(recordings, chosen)
    learned = bundled() if model is None else Model.load(Path(model), limits.max_model_bytes)
    return Request(recordings, chosen, frames, truth, learned, limits, [path.stat().st_size for path in paths])


def _paths(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]


def _distinct(names: Sequence[str]) -> list[str]:
    """Phones give their videos the same names."""
    distinct: list[str] = []
    for view, given in enumerate(names):
        name = given
        while name in distinct or names.count(name) > (name == given):
            name += f"_{view + 1}"
        distinct.append(name)
    return distinct


def _read_options(options: Document | None, limits: Limits) -> Options:
    typed = parse(options or {}, Options, "options", "invalid_options", limits.max_json_bytes)
    if typed.method in BAYESIAN_METHODS and typed.renderer == "egl":
        raise LimbwiseError("invalid_options", f"{typed.method} renders no samples, so renderer egl does not apply.")
    default = "cpu" if typed.method in BAYESIAN_METHODS else _Defaults().renderer
    return typed.model_copy(update={"renderer": typed.renderer or default})


def _open(path: Path, name: str | None, options: Options, limits: Limits) -> Source:
    try:
        return open_media(path, limits, options.rotate_deg)
    except LimbwiseError as error:
        raise (LimbwiseError(error.code, f"{name}: {error}") if name else error) from None


def _in_its_view(
    pose: InitialPose, field: str, cameras: list[tuple[Camera, ...]], sources: list[Source]
) -> InitialPose:
    if pose.view >= len(cameras):
        detail = f"{field}.view is {pose.view}, but the last view is {len(cameras) - 1}: they count from 0."
        raise LimbwiseError("invalid_initial_pose", detail)
    if pose.xyz_m and not cameras[pose.view]:
        detail = f"{field}.xyz_m cannot be placed in the picture without a calibration. Send one, or xy_px."
        raise LimbwiseError("invalid_initial_pose", detail)
    pose = pose.seen_by(cameras[pose.view][0]) if pose.xyz_m else pose
    check_pose(pose, field, sources[pose.view])
    return pose


def _select_frames(source: Source, options: Options) -> Array:
    frames = _between(source, options.start_s, np.inf if options.end_s is None else options.end_s)
    if not len(frames):
        detail = f"start_s and end_s select no frame: the media's frames run from 0 to {source.time_s[-1]:.2f} s."
        raise LimbwiseError("invalid_options", detail)
    return frames[:: options.stride]


def _frames_to_search(sources: list[Source], selected: Array) -> list[Array]:
    """With several cameras, more than the selected frames: it is not yet known which show the same moments."""
    if len(sources) == 1:
        return [selected]
    start_s, end_s = sources[0].time_s[selected[[0, -1]]]
    start_s = min(start_s, sources[0].time_s[-1] - _SYNC_SPAN_S)
    end_s = max(end_s, max(start_s, 0) + _SYNC_SPAN_S)
    others = [_between(source, start_s - MAX_OFFSET_S, end_s + MAX_OFFSET_S) for source in sources[1:]]
    return [_between(sources[0], start_s, end_s), *(frames if len(frames) else np.zeros(1, int) for frames in others)]


def _between(source: Source, start_s: float, end_s: float) -> Array:
    return np.flatnonzero((source.time_s >= start_s - _TIME_SLACK_S) & (source.time_s <= end_s + _TIME_SLACK_S))


def _read_keypoints(
    files: Files | None, names: list[str], sources: list[Source], options: Options, limits: Limits
) -> Sequence[KeypointFile | None]:
    paths = [] if files is None else _paths(files)
    if not paths:
        return [None] * len(sources)
    clocks_s, sizes = [clock_of(source, options.capture_fps) for source in sources], [source.size for source in sources]
    return read_keypoints(paths, names, list(map(len, clocks_s)), sizes, limits, clocks_s=clocks_s)


def _open_backgrounds(
    files: Files | None, sources: list[Source], options: Options, limits: Limits
) -> Sequence[Source | None]:
    paths = [] if files is None else _paths(files)
    if not paths:
        return [None] * len(sources)
    if len(paths) != len(sources):
        detail = f"There are {len(paths)} backgrounds for {len(sources)} media. Send one for each, in the same order."
        raise LimbwiseError("invalid_background", detail)
    try:
        backgrounds = [open_media(path, limits, options.rotate_deg) for path in paths]
    except LimbwiseError as error:
        code = error.code if error.code == "limit_exceeded" else "invalid_background"
        raise LimbwiseError(code, f"background: {error}") from None
    for background, source in zip(backgrounds, sources, strict=True):
        (width, height), (media_width, media_height) = background.size, source.size
        if not np.isclose(width / height, media_width / media_height, rtol=0.01):
            detail = (
                f"background is {width} x {height} and the media is {media_width} x {media_height}. "
                "Send the empty scene from the same camera, framed alike."
            )
            raise LimbwiseError("invalid_background", detail)
    return backgrounds
