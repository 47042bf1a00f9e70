"""The bundled example, for benchmarks that work below the level of a job."""

import json
from importlib.resources import files
from pathlib import Path

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import Shape
from limbwise.geometry.camera import Camera
from limbwise.inputs.request import prepare
from limbwise.particles.appearance import AppearanceModel, Observation
from limbwise.particles.first_frame import fit_first
from limbwise.particles.fitter import Fit, Fitter
from limbwise.particles.lift import ImagePoints
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.particles.samplers.pose_prior import PosePrior
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.scoring import make_scorer
from limbwise.silhouettes.scene import background_without_pose

EXAMPLE = Path(str(files("limbwise_service") / "example"))
TRUTH = json.loads((EXAMPLE / "truth.json").read_text())
TRUE_PX = np.pad(np.array(TRUTH["views"][0]["xy_px"]), ((0, 0), (0, 2), (0, 0)), constant_values=np.nan)
HEIGHT_M = 1.78
REQUEST = prepare(EXAMPLE / "cam1.mp4", background=EXAMPLE / "cam1_background.jpg")
RECORDING = REQUEST.recordings[0]
CAMERA = Camera.typical(RECORDING.source.size)


def learned_fitter(frame: int) -> tuple[Fitter, Fit]:
    """A fitter that has learned the person's size and colours from their true pose in one frame."""
    fitter = Fitter(make_scorer("cpu"), amdmc, np.random.default_rng(0), PosePrior(REQUEST.model), Shape(HEIGHT_M))
    body, fitter.shape = fitter.lift_from_scratch([ImagePoints(CAMERA, TRUE_PX[frame])], None)
    observation = Observation(
        AppearanceModel(CAMERA, background_without_pose(RECORDING, False)), next(RECORDING.source.read([frame]))[1]
    )
    return fitter, fit_first(fitter, [observation], body, TRUE_PX[frame], Schedule(HEIGHT_M))


def twenty_px_off(frame: int, random: np.random.Generator) -> Array:
    angles = random.uniform(0, 2 * np.pi, len(TRUE_PX[frame]))
    return TRUE_PX[frame] + 20 * np.column_stack([np.cos(angles), np.sin(angles)])


def error_px(points_px: Array, frame: int) -> float:
    """The mean over the twelve limb joints."""
    return float(np.linalg.norm(points_px[3:15] - TRUE_PX[frame, 3:15], axis=1).mean())
