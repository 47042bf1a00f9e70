"""Ground truth: JSON in the result's own shape, TRC or C3D."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from limbwise.arrays import Array
from limbwise.body.skeleton import HIPS, JOINTS, LIMB_JOINTS, joint_index
from limbwise.errors import Code, LimbwiseError
from limbwise.inputs.c3d import is_c3d, read_c3d
from limbwise.inputs.documents import Document, parse, read_bounded, validate
from limbwise.inputs.markers import NAMING_ADVICE, Markers
from limbwise.inputs.reference_parts import PART_BYTES, reference_parts, too_many_frames
from limbwise.inputs.trc import is_trc, read_trc
from limbwise.limits import Limits

_MARKER_FORMATS = {"TRC": (is_trc, read_trc), "C3D": (is_c3d, read_c3d)}
_BODY_EXTENT_M = (0.03, 5)
_FEWEST_TO_ALIGN = 4

Track = list[list[list[float | None] | None] | None]
"""[frame][joint][axis], with null for what is unknown at any level."""


@dataclass(frozen=True)
class Reference:
    """The truth in the order of `JOINTS`, NaN where it is unknown."""

    time_s: Array  # [frame]
    xyz_m: Array  # [frame, joint, 3]
    xy_px: Array  # [frame, joint, 2]
    height_px: Array  # [frame]
    visible: Array  # [frame, joint]
    from_markers: bool = False  # sampled at a rate of its own, in axes that the file does not name

    @classmethod
    def of_markers(cls, markers: Markers) -> "Reference":
        shape = markers.xyz_m.shape[:2]
        no_px, no_height_px = np.full((*shape, 2), np.nan), np.full(shape[0], np.nan)
        return cls(markers.time_s, markers.xyz_m, no_px, no_height_px, np.zeros(shape, bool), from_markers=True)


class ReferenceView(BaseModel):
    xy_px: Track | None = None
    height_px: list[float | None] | None = None
    visible: list[list[bool | None] | None] | None = None


class ReferenceDocument(BaseModel):
    """Known joints, paired with the result by time and name. Other keys are ignored, so a result will do."""

    joints: list[str] = Field(max_length=1000, examples=[["left_hip", "right_hip"]])
    time_s: list[FiniteFloat] = Field(min_length=1, examples=[[0.0]])
    xyz_m: Track | None = Field(None, examples=[[[[0.1, 0.9, 0.0], [-0.1, 0.9, 0.0]]]])
    views: list[ReferenceView] = Field([], examples=[[{"xy_px": [[[170, 135], [150, 135]]], "height_px": [190]}]])

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        view = self._view()
        if self.xyz_m is None and view.xy_px is None:
            raise ValueError("it has neither xyz_m nor views[0].xy_px")
        known = list(self._columns().values())
        if not known:
            raise ValueError(f"none of its joints is one of {', '.join(JOINTS)}")
        if len(set(known)) < len(known):
            raise ValueError("joints names one joint twice")
        if np.any(np.diff(self.time_s) < 0):
            raise ValueError("time_s must not fall from frame to frame")
        for name, frames in {"xyz_m": self.xyz_m, **dict(view)}.items():
            if frames is not None and len(frames) != len(self.time_s):
                raise ValueError(f"{name} has {len(frames)} frames and time_s has {len(self.time_s)}")
            for number, frame in enumerate(frames or []):
                if isinstance(frame, list) and len(frame) != len(self.joints):
                    raise ValueError(f"{name}[{number}] has {len(frame)} joints and joints has {len(self.joints)}")
        for name, track, width in (("xyz_m", self.xyz_m, 3), ("xy_px", view.xy_px, 2)):
            if any(point and len(point) != width for frame in track or [] for point in frame or []):
                raise ValueError(f"each point of {name} must have {width} numbers")
        return self

    def arrays(self) -> Reference:
        view = self._view()
        height_px = np.array(view.height_px or [None] * len(self.time_s), float)
        xy_px = self._points(view.xy_px, 2)
        flags: Track = [frame and [[flag] for flag in frame] for frame in view.visible or []]  # type: ignore[misc]
        visible = (self._points(flags, 1)[..., 0] != 0) & np.isfinite(xy_px[..., 0])
        return Reference(
            np.array(self.time_s),
            self._points(self.xyz_m, 3),
            xy_px,
            np.where(height_px > 0, height_px, np.nan),
            visible,
        )

    def _view(self) -> ReferenceView:
        return self.views[0] if self.views else ReferenceView()

    def _columns(self) -> dict[int, int]:
        return {column: joint for column, name in enumerate(self.joints) if (joint := joint_index(name)) is not None}

    def _points(self, track: Track | None, width: int) -> Array:
        points = np.full((len(self.time_s), len(JOINTS), width), np.nan)
        for column, joint in self._columns().items() if track else ():
            points[:, joint] = [(frame and frame[column]) or [None] * width for frame in track or []]
        points[~np.isfinite(points).all(-1)] = np.nan
        return points


def read_reference(document: Document, limits: Limits) -> Reference:
    """The truth in a document of any of the three formats, which are told apart by content."""
    code: Code = "invalid_reference"
    if not isinstance(document, Mapping):
        document = read_bounded(document, "reference", code, limits.max_reference_bytes)
        if not document:
            raise LimbwiseError(code, "reference is empty.")
        for name, (recognises, read) in _MARKER_FORMATS.items():
            if recognises(document):
                try:
                    markers = read(document, limits.max_frames)
                except ValueError as error:
                    raise LimbwiseError(code, f"reference cannot be read as {name}: {error}.") from None
                _check_length(markers.time_s, limits)
                return _checked_scale(Reference.of_markers(markers))
        if not document[:4096].lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith((b"{", b"[")):
            raise LimbwiseError(
                code, "reference is not JSON, TRC or C3D. JSON starts with {, and TRC with PathFileType."
            )
        if len(document) > PART_BYTES:
            return _checked_scale(_read_in_parts(document, limits))
    parsed = parse(document, ReferenceDocument, "reference", code, limits.max_reference_bytes)
    _check_length(parsed.time_s, limits)
    return _checked_scale(parsed.arrays())


def check_scorable(reference: Reference) -> None:
    """With no calibration, markers are compared from the hips or after alignment. Too few would give no score."""
    known = np.isfinite(reference.xyz_m[..., 0])
    scored = known[:, LIMB_JOINTS] if known[:, LIMB_JOINTS].any() else known
    if reference.from_markers and not known[:, HIPS].all(1).any() and scored.sum(1).max() < _FEWEST_TO_ALIGN:
        found = ", ".join(np.compress(known.any(0), JOINTS)) or "no joint"
        detail = f"reference gives {found}, but a score needs both hips or four joints. {NAMING_ADVICE}."
        raise LimbwiseError("invalid_reference", detail)


def _read_in_parts(content: bytes, limits: Limits) -> Reference:
    code: Code = "invalid_reference"
    try:
        parts = [
            validate(part, ReferenceDocument, f"reference[{first}:]" if first else "reference", code).arrays()
            for first, part in reference_parts(content, limits.max_frames)
        ]
    except ValueError as error:
        raise LimbwiseError(code, f"reference cannot be read as JSON: {error}.") from None
    names = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
    arrays: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    whole = Reference(**arrays)
    if np.any(np.diff(whole.time_s) < 0):
        raise LimbwiseError(code, "reference: time_s must not fall from frame to frame.")
    return whole


def _check_length(time_s: Sized, limits: Limits) -> None:
    if len(time_s) > limits.max_frames:
        raise too_many_frames(limits.max_frames)


def _checked_scale(reference: Reference) -> Reference:
    """Millimetres taken for metres would give scores that look real."""
    spans_m = (np.fmax.reduce(reference.xyz_m, 1) - np.fmin.reduce(reference.xyz_m, 1)).max(1)
    spans_m = spans_m[spans_m > 0]
    if len(spans_m) and not _BODY_EXTENT_M[0] < (span_m := np.median(spans_m)) < _BODY_EXTENT_M[1]:
        remedy = "Check the unit in its header" if reference.from_markers else "Give xyz_m in metres"
        raise LimbwiseError("invalid_reference", f"reference has a body {span_m:.4g} m across. {remedy}.")
    return reference
