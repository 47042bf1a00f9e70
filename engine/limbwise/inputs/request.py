"""One job's inputs, checked as far as they can be without fitting anything."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from pydantic_settings import BaseSettings, SettingsConfigDict

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.inputs.documents import Document, parse
from limbwise.inputs.initial_pose import InitialPose
from limbwise.inputs.options import BAYESIAN_METHODS, Options, Renderer
from limbwise.inputs.reference import Reference, ReferenceDocument
from limbwise.limits import Limits
from limbwise.media import Source, open_media
from limbwise.priors.model import Model, bundled

MIN_JOINTS_WITHOUT_DETECTOR = 4
_TIME_SLACK_S = 1e-4


class _Defaults(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LIMBWISE_")

    renderer: Renderer = "cpu"


@dataclass(frozen=True)
class Request:
    name: str
    source: Source
    options: Options  # with `renderer` settled
    frames: Array  # the played frames that the options select
    initial_pose: InitialPose | None
    background: Source | None
    reference: Reference | None
    model: Model

    @cached_property
    def rows(self) -> dict[int, int]:
        """Each selected frame's position in the result."""
        return {frame: row for row, frame in enumerate(self.frames)}

    @property
    def time_s(self) -> Array:
        """True time of each selected frame."""
        if self.options.capture_fps is None:
            return self.source.time_s[self.frames]
        return self.frames / self.options.capture_fps


def prepare(
    media: str | PathLike[str],
    *,
    name: str | None = None,
    options: Document | None = None,
    initial_pose: Document | None = None,
    background: str | PathLike[str] | None = None,
    reference: Document | None = None,
    model: str | PathLike[str] | None = None,
    limits: Limits | None = None,
) -> Request:
    """Check a job's inputs, or raise `LimbwiseError`. Loads no compiler, renderer or network."""
    limits = limits or Limits()
    chosen = parse(options or {}, Options, "options", "invalid_options", limits.max_json_bytes)
    typed_renderer, default = chosen.renderer, "cpu" if chosen.method in BAYESIAN_METHODS else _Defaults().renderer
    chosen = chosen.model_copy(update={"renderer": typed_renderer or default})
    if chosen.method in BAYESIAN_METHODS and typed_renderer == "egl":
        raise LimbwiseError("invalid_options", f"{chosen.method} renders no samples, so renderer egl does not apply.")
    pose = truth = None
    if initial_pose is not None:
        pose = parse(initial_pose, InitialPose, "initial_pose", "invalid_initial_pose", limits.max_json_bytes)
    if reference is not None:
        truth = parse(reference, ReferenceDocument, "reference", "invalid_reference", limits.max_reference_bytes)
    source = open_media(Path(media), limits)
    _check_subject(chosen, source)
    _check_pose(pose, chosen, source)
    return Request(
        name=name or Path(media).stem,
        source=source,
        options=chosen,
        frames=_select_frames(source, chosen),
        initial_pose=pose,
        background=None if background is None else _open_background(Path(background), source, limits),
        reference=truth.arrays() if truth else None,
        model=bundled() if model is None else Model.load(Path(model), limits.max_model_bytes),
    )


def _select_frames(source: Source, options: Options) -> Array:
    end_s = np.inf if options.end_s is None else options.end_s
    inside = (source.time_s >= options.start_s - _TIME_SLACK_S) & (source.time_s <= end_s + _TIME_SLACK_S)
    if not inside.any():
        detail = f"start_s and end_s select no frame: the media's frames run from 0 to {source.time_s[-1]:.2f} s."
        raise LimbwiseError("invalid_options", detail)
    return np.flatnonzero(inside)[:: options.stride]


def _check_subject(options: Options, source: Source) -> None:
    if options.subject and not all(-0.5 <= at <= side for at, side in zip(options.subject, source.size, strict=True)):
        width, height = source.size
        raise LimbwiseError("invalid_options", f"options.subject lies outside the {width} x {height} picture.")


def _check_pose(pose: InitialPose | None, options: Options, source: Source) -> None:
    needs_pose = not options.detector and options.method not in BAYESIAN_METHODS and (options.method != "auto" or pose)
    if needs_pose and (pose is None or len(pose.xy_px) < MIN_JOINTS_WITHOUT_DETECTOR):
        detail = (
            f"With detector false, {options.method} needs an initial_pose of {MIN_JOINTS_WITHOUT_DETECTOR} "
            "joints or more. Send one, or set detector to true."
        )
        raise LimbwiseError("invalid_initial_pose", detail)
    if pose is None:
        return
    if pose.frame >= len(source.time_s):
        detail = f"initial_pose.frame is {pose.frame}, but the media's last frame is {len(source.time_s) - 1}."
        raise LimbwiseError("invalid_initial_pose", detail)
    points_px = np.array(list(pose.xy_px.values()))
    size_px = np.array(source.size)
    # A cropped person has joints beyond the border, but neither all of them nor far beyond it.
    overshoot = np.abs(points_px / size_px - 0.5).max(1) - 0.5
    if overshoot.min() > 0 or overshoot.max() > 2:
        detail = f"initial_pose lies outside the {size_px[0]} x {size_px[1]} picture. Give pixels as a viewer shows it."
        raise LimbwiseError("invalid_initial_pose", detail)
    if len(points_px) > 1 and np.ptp(points_px, axis=0).max() < 4:
        detail = "initial_pose puts all its joints within 4 pixels. Give pixels, not fractions of the picture."
        raise LimbwiseError("invalid_initial_pose", detail)


def _open_background(path: Path, source: Source, limits: Limits) -> Source:
    try:
        background = open_media(path, limits)
    except LimbwiseError as error:
        code = error.code if error.code == "limit_exceeded" else "invalid_background"
        raise LimbwiseError(code, f"background: {error}") from None
    (width, height), (media_width, media_height) = background.size, source.size
    if not np.isclose(width / height, media_width / media_height, rtol=0.01):
        detail = (
            f"background is {width} x {height} and the media is {media_width} x {media_height}. "
            "Send the empty scene from the same camera, framed alike."
        )
        raise LimbwiseError("invalid_background", detail)
    return background
