"""The documents that the API answers with."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from limbwise.progress import Progress
from limbwise_service.problems import Problem

Number = float | None
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


def _field(example: object, description: str | None = None, **more: Any) -> Any:
    return Field(description=description, examples=[example], **more)


class JobProgress(BaseModel):
    stage: str = _field("detecting", "What the job is doing. Each stage counts its frames from 0.")
    frames_done: int = _field(45)
    frames_total: int = _field(120)

    def report_to(self, callback: Progress) -> None:
        callback(self.stage, self.frames_done, self.frames_total)


class Work(BaseModel):
    status: JobStatus = _field("running")
    progress: JobProgress
    blocked: Problem | None = _field(None, "Set while no live worker serves its queue.")

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


class PendingExport(Work):
    """An export that a worker has yet to finish."""


class Job(Work):
    id: str = _field("5f0c1e7a9b3d4c58a2e6f41b7d09c3ee")
    views: list[str] = _field(["front", "side"], "The cameras' names, in the order of `media`.")
    method: str = _field("auto")
    photo: bool = _field(False, "The result has one frame: the media is a photo, or the options select no more.")
    queue: str = _field("cpu", "`cpu` or `photo`; for the egl renderer, `gpu` or `gpu-photo`.")
    attempts: int = _field(1, "More than 1 where a worker died on it.")
    created_at: datetime = _field("2027-01-04T09:30:00Z")
    started_at: datetime | None = _field("2027-01-04T09:30:01Z")
    finished_at: datetime | None = _field(None)
    expires_at: datetime | None = _field(None, "When it will be deleted, where the server has a retention time.")
    error: Problem | None = _field(None, "Why it failed.")


class JobPage(BaseModel):
    jobs: list[Job] = Field(description="Newest first.")
    next_cursor: str | None = _field(None, "Send it as `cursor` for the older jobs; null where there are none.")


class Health(BaseModel):
    status: Literal["alive"] = _field("alive", default="alive")
    version: str = _field("0.1.0")


class Readiness(BaseModel):
    status: Literal["ready"] = _field("ready", default="ready")
    queues: list[str] = _field(["cpu", "export", "photo"], "The queues that have a live, warm worker.")


class ResultView(BaseModel):
    name: str = _field("front")
    size: tuple[int, int] = _field([720, 1280], "Width and height as a viewer shows them.")
    camera: dict[str, Any] = _field(
        {
            "matrix": [[1000, 0, 359.5], [0, 1000, 639.5], [0, 0, 1]],
            "distortions": [0, 0, 0, 0],
            "rotation": [3.1416, 0, 0],
            "translation": [0, 1.2, 3],
            "fisheye": False,
        },
        "Projects `xyz_m` onto `xy_px`, in OpenCV's convention. Of a moving camera, in the first frame.",
    )
    camera_path: dict[str, list[Any]] | None = _field(
        {"rotation": [[3.1416, 0, 0]], "translation": [[0, 1.2, 3]]},
        "[frame]: the fields of `camera` that change, with `matrix` where it zooms. Null for a still camera.",
        default=None,
    )
    xy_px: list[list[tuple[Number, Number]]] = _field([[[359.5, 722.83], [362.83, 539.5]]], "[frame][joint][2]")
    visible: list[list[bool]] = _field([[True, True]], "[frame][joint]: false when hidden or outside the picture.")
    time_offset_s: float | None = _field(
        0.0,
        "Add it to `time_s` for the same moment in this view's own video. Null where the view never showed the person.",
    )
    time_drift_s: list[float] | None = _field(
        [0.0], "[frame]: add this too, where the video drops frames or has a wrong rate.", default=None
    )


class ResultMetrics(BaseModel):
    fit: dict[str, Any] = _field(
        {"reprojection_px": 3.1}, "How well the body explains the pictures, overall and per frame."
    )
    reference: dict[str, Any] | None = _field(
        {"e2d_pct": 1.6, "aligned_mm": 31.0}, "Errors against the `reference` that was sent.", default=None
    )


class ResultWarning(BaseModel):
    code: str = _field("height_assumed")
    message: str = _field("No height was given, so the scale is that of an average adult.")
    frames: list[int] = _field([], "Positions in `time_s`; empty where it concerns them all.")


class ResultPerson(BaseModel):
    id: int = _field(0)
    first_s: float = _field(0.0)
    last_s: float = _field(4.9)
    xy_px: tuple[float, float] = _field([412, 380], "On them at `first_s`, in the first view that shows them.")
    fitted: bool = _field(True, "Whether they have a result.")


class ResultDocument(BaseModel):
    """One entry for each frame that the options select. Unknown values are null."""

    format: Literal[1, 2] = _field(2, "A result is served in the format in which it was stored.")
    height_m: float | None = _field(1.78, "As given, measured or assumed. From format 2.", default=None)
    joints: list[str] = _field(["pelvis", "neck"])
    time_s: list[float] = _field([0.0])
    xyz_m: list[list[tuple[Number, Number, Number]]] = _field([[[0, 0.95, 0], [0.01, 1.5, 0]]], "[frame][joint][3]")
    up: tuple[float, float, float] = _field([0, 1, 0], "The unit vector against gravity, in the axes of `xyz_m`.")
    floor_m: float = _field(0.0, "The floor's height along `up`.")
    radius90_m: list[list[Number]] = _field(
        [[0.0, 0.05]], "[frame][joint]: the uncertainty of a pelvis-relative position."
    )
    angles_deg: dict[str, list[Number]] = _field({"left_knee_flexion": [12.5]}, "[frame], by the angle's name.")
    angles90_deg: dict[str, list[Number]] = _field(
        {"left_knee_flexion": [9.5]}, "The true angle is within this, nine times in ten. From format 2.", default={}
    )
    rotations: dict[str, list[tuple[Number, Number, Number, Number]]] = _field(
        {"pelvis": [[0, 0, 0, 1]]}, "[frame][x, y, z, w] in the world, from the T-pose. From format 2.", default={}
    )
    contact: dict[str, list[bool]] = _field(
        {"left_heel": [True]}, "[frame], by joint: true while it bears on something. From format 2.", default={}
    )
    measures: dict[str, Any] | None = _field(
        {"gait": None, "repetitions": [], "jumps": [], "range_deg": {"left_knee_flexion": [2, 104]}},
        "Gait, repetitions, jumps and ranges of motion. Null for a photo. From format 2.",
        default=None,
    )
    person: int = _field(0, "Whose result this is: an `id` in `people`. From format 2.", default=0)
    people: list[ResultPerson] = Field([], description="All who were seen. From format 2.")
    others: list["ResultDocument"] = Field(
        [], description="The results of everyone else who was fitted; empty with `?person=`. From format 2."
    )
    views: list[ResultView]
    metrics: ResultMetrics
    warnings: list[ResultWarning]
    run: dict[str, Any] = _field(
        {"version": "0.1.0", "method": "auto", "renderer": "cpu"},
        "Version, method, options as resolved, renderer and seconds per stage.",
    )
