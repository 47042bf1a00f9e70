"""Rendered clips with a background and exact truth, such as the bundled example, for the samplers' benchmarks."""

import json
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import Shape
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS
from limbwise.geometry.camera import Camera
from limbwise.inputs.recording import Recording
from limbwise.inputs.request import prepare
from limbwise.particles.appearance import AppearanceModel, Observation
from limbwise.particles.first_frame import fit_first
from limbwise.particles.fitter import Fit, Fitter
from limbwise.particles.lift import ImagePoints
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.particles.samplers.pose_prior import PosePrior
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.scoring import make_scorer
from limbwise.priors.model import bundled
from limbwise.silhouettes.scene import background_without_pose

EXAMPLE = Path(str(files("limbwise_service") / "example"))
_PAPER_STEP_S, _PAPER_HEIGHT_PX = 4 / 30, 210


class Clip:
    def __init__(self, folder: Path) -> None:
        self.name, self.video, self.background = folder.name, folder / "cam1.mp4", folder / "cam1_background.jpg"
        self.truth = json.loads((folder / "truth.json").read_text())
        self.height_m = json.loads((folder / "options.json").read_text())["height_m"]
        view = self.truth["views"][0]
        self.height_px, labelled_px = (
            np.array(view["height_px"]),
            np.array(view["xy_px"])[:, :15],
        )  # Nobody clicks toes.
        self.true_px = np.pad(labelled_px, ((0, 0), (0, len(JOINTS) - 15), (0, 0)), constant_values=np.nan)
        self.stride = round(_PAPER_STEP_S / self.truth["time_s"][1])
        self.paper_px = _PAPER_HEIGHT_PX / np.median(self.height_px)
        """A pixel here, in those of a picture as small as the paper's."""

    @cached_property
    def recording(self) -> Recording:
        return prepare(self.video, background=self.background).recordings[0]

    @property
    def camera(self) -> Camera:
        return Camera.typical(self.recording.source.size)

    def job(self, clicks_px: Array, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The inputs beside the media, and the options, for a job with a first pose and no detector."""
        pose = {"xy_px": dict(zip(JOINTS[:15], clicks_px.round().tolist(), strict=False))}
        return {"initial_pose": pose, "background": self.background}, {
            "detector": False,
            "height_m": self.height_m,
        } | options

    def learned_fitter(self, frame: int) -> tuple[Fitter, Fit]:
        """A fitter that has learned the person's size and colours from their true pose in one frame."""
        fitter = Fitter(make_scorer("cpu"), amdmc, np.random.default_rng(0), PosePrior(bundled()), Shape(self.height_m))
        body, fitter.shape = fitter.lift_from_scratch([ImagePoints(self.camera, self.true_px[frame])], None)
        appearance = AppearanceModel(self.camera, background_without_pose(self.recording, False))
        observation = Observation(appearance, next(self.recording.source.read([frame]))[1])
        return fitter, fit_first(fitter, [observation], body, self.true_px[frame], Schedule(self.height_m))

    def open_frames(self, count: int) -> Array:
        """Evenly spaced, and for a clip with a pillar, away from it."""
        total = len(self.true_px)
        middles = ((np.arange(count) + 0.5) * total / count).astype(int)
        return (
            np.unique(np.where(middles < total / 2, middles // 4, total - 1 - (total - middles) // 4))
            if self.name.startswith(("pillar", "occluded"))
            else middles
        )

    def twenty_px_off(self, frame: int, random: np.random.Generator) -> Array:
        angles = random.uniform(0, 2 * np.pi, len(JOINTS))
        return self.true_px[frame] + 20 / self.paper_px * np.column_stack([np.cos(angles), np.sin(angles)])

    def error_px(self, points_px: Array, frame: int) -> float:
        """The mean over the twelve limb joints, at the paper's size."""
        return self.paper_px * float(
            np.linalg.norm(points_px[LIMB_JOINTS] - self.true_px[frame, LIMB_JOINTS], axis=1).mean()
        )

    def errors_pct(self, points_px: Array) -> Array:
        """[frame, limb joint] in shares of the person's height, for points [frame, joint, 2] at the paper's stride."""
        errors_px = np.linalg.norm(points_px[:, LIMB_JOINTS] - self.true_px[:: self.stride, LIMB_JOINTS], axis=-1)
        return 100 * errors_px / self.height_px[:: self.stride, None]


def clips_in(*folders: Path) -> list[Clip]:
    return [Clip(truth.parent) for folder in folders for truth in sorted(folder.rglob("truth.json"))]
