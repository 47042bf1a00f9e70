"""Learns all that Limbwise ships: `python -m limbwise.training.bundled MOTION_FOLDER...`, or `make model`.

It needs the extras `train` and `lifelike`. The steps run in this order because each reads what the one before wrote.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from limbwise.detection.noise_model import blazepose_noise
from limbwise.priors import model, temporal_network
from limbwise.progress import Stages
from limbwise.training import detector_noise
from limbwise.training.bounds import learn_bounds
from limbwise.training.detector_response import learn_response
from limbwise.training.measure_errors import learn_measure_errors
from limbwise.training.measured_clips import render_measured_clips
from limbwise.training.mocap.files import motion_files
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.rendering import render_examples
from limbwise.training.temporal import learn_temporal_network
from limbwise.training.train import learn
from limbwise.training.validation_clips import render_validation_clips

STEPS = ("layers", "noise", "mixtures", "temporal", "clips", "bounds", "measures")
RENDERS, TEMPORAL_STEPS = 150_000, 30_000


def learn_bundled(library: MotionLibrary, steps: list[str], credits: str, clips: Path) -> None:
    """The networks leave some subjects out, so that the fit's weights can be chosen on people whom they do not know."""
    taught, stages = library.only(~library.held_out), Stages()
    if "layers" in steps:
        detector_noise.measure_layers(library)
    if "noise" in steps:
        noise = detector_noise.measure_noise(table := np.array(list(detector_noise.detections(library)), np.float32))
        detector_noise.save_noise(noise)
        learn_response(table, noise)
        blazepose_noise.cache_clear()
    if "mixtures" in steps:
        random = np.random.default_rng(0)
        learn(render_examples(taught, RENDERS, random, lambda _: None), 0, credits, random, stages).save(model.BUNDLED)
    if "temporal" in steps:
        weights = learn_temporal_network(taught, TEMPORAL_STEPS, None, np.random.default_rng(0), stages)
        np.savez(temporal_network.BUNDLED, allow_pickle=False, **weights)
    ordinary = clips.with_name(f"{clips.name}-measures")
    if "clips" in steps:
        render_validation_clips(clips, library)
        render_measured_clips(ordinary, library)
    if "bounds" in steps:
        learn_bounds(clips, ordinary)
    if "measures" in steps:
        learn_measure_errors(ordinary)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--amc-hz", type=float, default=30)
    parser.add_argument("--credits", default="")
    parser.add_argument("--clips", type=Path, default=Path("build/validation"), help="for the validation clips")
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    with threadpool_limits(1):
        files = [file for folder in arguments.folders for file in motion_files(folder)]
        learn_bundled(MotionLibrary.load(files, arguments.amc_hz), arguments.steps, arguments.credits, arguments.clips)
