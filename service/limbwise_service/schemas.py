"""The documents that the API answers with."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from limbwise.progress import Progress
from limbwise_service.problems import Problem

Number = float | None


class JobProgress(BaseModel):
    stage: str = Field(description="What the job is doing. Each stage counts its frames from 0.")
    frames_done: int
    frames_total: int

    def report_to(self, callback: Progress) -> None:
        callback(self.stage, self.frames_done, self.frames_total)


class Job(BaseModel):
    id: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: JobProgress
    queue: str = Field(description="`gpu` for the egl renderer, else `cpu`.")
    attempts: int = Field(description="More than 1 where a worker died on it.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: Problem | None = Field(description="Why it failed.")
    blocked: Problem | None = Field(description="Set while no live worker serves its queue.")

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


class Health(BaseModel):
    status: Literal["alive"] = "alive"
    version: str


class Readiness(BaseModel):
    status: Literal["ready"] = "ready"
    queues: list[str] = Field(description="The queues that have a live worker.")


class ResultView(BaseModel):
    name: str
    size: tuple[int, int] = Field(description="Width and height as a viewer shows them.")
    camera: dict[str, Any] = Field(description="Projects `xyz_m` onto `xy_px`, in OpenCV's convention.")
    xy_px: list[list[tuple[Number, Number]]] = Field(description="[frame][joint][2]")
    visible: list[list[bool]] = Field(description="[frame][joint]: false when hidden or outside the picture.")
    time_offset_s: float = Field(description="Add it to `time_s` for the same moment in this view's own video.")


class ResultMetrics(BaseModel):
    fit: dict[str, Any] = Field(description="How well the body explains the pictures, overall and per frame.")
    reference: dict[str, Any] | None = Field(None, description="Errors against the `reference` that was sent.")


class ResultWarning(BaseModel):
    code: str
    message: str
    frames: list[int] = Field(description="Positions in `time_s`; empty where it concerns them all.")


class ResultDocument(BaseModel):
    """One entry for each frame that the options select. Unknown values are null."""

    format: Literal[1]
    joints: list[str]
    time_s: list[float]
    xyz_m: list[list[tuple[Number, Number, Number]]] = Field(description="[frame][joint][3]")
    up: tuple[float, float, float] = Field(description="The unit vector against gravity, in the axes of `xyz_m`.")
    floor_m: float = Field(description="The floor's height along `up`.")
    radius90_m: list[list[Number]] = Field(description="[frame][joint]: the uncertainty of a pelvis-relative position.")
    angles_deg: dict[str, list[Number]] = Field(description="[frame], by the angle's name.")
    views: list[ResultView]
    metrics: ResultMetrics
    warnings: list[ResultWarning]
    run: dict[str, Any] = Field(description="Version, method, options as resolved, renderer and seconds per stage.")
