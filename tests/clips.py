"""The bundled example, and ways to make other media from it."""

import json
import os
import subprocess
import sys
import tomllib
from fractions import Fraction
from functools import cache
from importlib.resources import files
from pathlib import Path

import av
import numpy as np
import pytest

from limbwise.geometry.camera import Camera
from limbwise.inputs.options import BAYESIAN_METHODS
from limbwise.media import open_media

EXAMPLE = Path(str(files("limbwise_service") / "example"))
VIDEO, BACKGROUND, POSE = EXAMPLE / "cam1.mp4", EXAMPLE / "cam1_background.jpg", EXAMPLE / "initial_pose.json"
TRUTH = json.loads((EXAMPLE / "truth.json").read_text())
TRUE_PX = np.array(TRUTH["views"][0]["xy_px"])
HEIGHT_M, CAMERA = 1.78, Camera.typical((320, 240))
SHARED = Path(__file__).parents[2] / "shared" / "data"
WALK = Path(__file__).parent / "engine" / "fixtures" / "walk_turn"
"""The first 54 frames of two calibrated cameras, and the truth of all 150."""
WALK_TRUTH = json.loads((WALK / "truth.json").read_text())
WALK_CAMERAS = tuple(map(Camera.from_fields, tomllib.loads((WALK / "cameras.toml").read_text()).values()))


def need(available, what):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


@cache
def frames():
    source = open_media(VIDEO)
    return np.array([picture.whole() for _, picture in source.read(range(len(source.time_s)))])


def empty_room():
    return next(open_media(BACKGROUND).read([0]))[1].whole()


def warned(result, code):
    """The frames of a warning; none if it was not given."""
    return next((warning.frames for warning in result.warnings if warning.code == code), ())


def run_without_weights(code, folder):
    """In a new process that has no weights and no way to fetch any. It must not so much as try."""
    settings = {"LIMBWISE_MODEL_DIR": str(folder / "models"), "LIMBWISE_MODEL_URL": "none:", "PATH": ""}
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not (folder / "models").exists()


def quick(method):
    """Options for the example, with a sampler that spends little."""
    effort = {} if method in BAYESIAN_METHODS else {"samples": 40, "iterations": 12, "cooling": 0.7}
    return {"method": method, "height_m": HEIGHT_M} | effort


def pose_at(frame, points_px=None):
    points_px = TRUE_PX[frame] if points_px is None else points_px
    return {"frame": frame, "xy_px": dict(zip(TRUTH["joints"], points_px.tolist(), strict=True))}


def write_video(path, pictures, codec="libx264", stamps_ms=None, prepare=None, rate=30, **options):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=rate, options={"crf": "16"} | options)
        stream.height, stream.width = pictures[0].shape[:2]
        if stamps_ms is not None:
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for number, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            if stamps_ms is not None:
                frame.pts, frame.time_base = int(stamps_ms[number]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def two_views(folder):
    """Four frames of the walk from each camera: `front` at 644 x 488, and `wide` at twice that."""

    def cut(name, scale):
        pictures = np.array([picture.whole() for _, picture in open_media(WALK / name).read(range(4))])
        return pictures.repeat(scale, 1).repeat(scale, 2)

    return [write_video(folder / "front.mp4", cut("cam1.mp4", 1)), write_video(folder / "wide.mp4", cut("cam2.mp4", 2))]


def error_px(result, rows, truth_px):
    """[frame]: mean over the limb joints."""
    return np.linalg.norm(result.views[0].xy_px[rows, 3:15] - truth_px[..., 3:15, :], axis=-1).mean(-1)
