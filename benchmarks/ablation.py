"""Ablation of `auto`: `python benchmarks/ablation.py CLIPS_FOLDER...`.

Each row leaves one part out. Cells are `aligned_mm` / `rooted_mm`.
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from limbwise.body.skeleton import JOINTS
from limbwise.inputs.request import Request, prepare
from limbwise.methods.association import Subject, subject_in_views
from limbwise.methods.fitted_motion import pose_at
from limbwise.methods.subject import people_by_view
from limbwise.methods.views import joined_views
from limbwise.metrics.reference import compare
from limbwise.optimize.initial import initial_state
from limbwise.optimize.settings import FitSettings
from limbwise.optimize.windows import fit_track
from limbwise.progress import Stages
from limbwise.tracking.keyframes import KeyframeSettings

COSTS_LEFT_OUT = {
    "Nothing": FitSettings(),
    "Lifted depths": FitSettings(depth_weight=0),
    "The pose prior": FitSettings(pose_prior_weight=0),
    "Planted feet and the floor": FitSettings(contact_weight=0),
}


def scores(request: Request, subject: Subject, settings: FitSettings, fitted: bool = True) -> list[float]:
    views = joined_views(request, subject, sided=True)
    problem = replace(views.problem(request, views.track(request.time_s)), settings=settings)
    state = fit_track(problem) if fitted else initial_state(problem)
    xyz_m = pose_at(problem, state, request.time_s).markers_m(state.sizes_m)[:, : len(JOINTS)]
    found = compare(request.time_s, xyz_m, state.cameras[0].project(xyz_m), np.ones(len(xyz_m)), request.reference)
    return [found["aligned_mm"], found["rooted_mm"]]


def measure(clip: Path) -> dict[str, list[float]]:
    request = prepare(next(clip.glob("cam1.*")), options=clip / "options.json", reference=clip / "truth.json")
    tracked = people_by_view(request, KeyframeSettings(), Stages())
    subject = subject_in_views(request, *tracked, sided=True)
    return {name: scores(request, subject, settings) for name, settings in COSTS_LEFT_OUT.items()} | {
        "The scene's lines": scores(request, subject_in_views(request, *tracked, True, lines=False), FitSettings()),
        "The whole fit: the temporal network alone": scores(request, subject, FitSettings(), fitted=False),
    }


def main(folders: list[Path]) -> None:
    sets = [[measure(truth.parent) for truth in sorted(folder.rglob("truth.json"))] for folder in folders]
    print("| Left out |", " | ".join(f"`{folder.name}`" for folder in folders), "|")
    for name in sets[0][0]:
        cells = ["{:.1f} / {:.1f}".format(*np.mean([clip[name] for clip in clips], 0)) for clips in sets]
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    cv2.setNumThreads(0)
    with threadpool_limits(1):
        main([Path(folder) for folder in sys.argv[1:]])
