"""Learns the weights of `optimize.bounds` by quantile regression, on clips with exact joints and angles."""

import json
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from limbwise.arrays import Array
from limbwise.body.angles import angles_deg
from limbwise.body.skeleton import LIMB_JOINTS, RESULT_JOINTS
from limbwise.cameras.voting import outvoted
from limbwise.geometry.procrustes import best_rotation
from limbwise.inputs.request import Request, prepare
from limbwise.methods.association import Subject, subject_in_views
from limbwise.methods.auto import Settings
from limbwise.methods.subject import people_by_view
from limbwise.methods.views import joined_views
from limbwise.optimize.bounds import PATH, Terms, angle_terms, joint_terms
from limbwise.optimize.uncertainty import posterior_of
from limbwise.optimize.windows import fit_track
from limbwise.progress import Stages
from limbwise.resampling import nearest

_QUANTILE = 0.9

Example = tuple[Terms, Array]
"""One clip's terms, and its errors [keyframe, column]."""


def learn_bounds(varied: Path, ordinary: Path) -> None:
    """From folders of clips. The lines in the varied ones' backdrops mislead about gravity, and so many angles.

    The angles' bounds therefore learn from as many ordinary clips too, which are of walks and jumps in true rooms.
    """
    save_weights(_examples(sorted(varied.iterdir())), _examples(sorted(ordinary.iterdir())[::2]))


def save_weights(varied: list[tuple[Example, Example]], ordinary: list[tuple[Example, Example]]) -> None:
    weights = {
        "joints": quantile_weights([joints for joints, _ in varied]),
        "angles": quantile_weights([angles for _, angles in varied + ordinary]),
    }
    PATH.write_text(json.dumps(weights, indent=1) + "\n")


def _examples(clips: list[Path]) -> list[tuple[Example, Example]]:
    """From each clip's first camera alone, and again from all of them where it has several."""
    examples = []
    for clip in clips:
        media, truth = sorted(clip.glob("cam?.mp4")), json.loads((clip / "truth.json").read_text())
        for views in sorted({1, len(media)}):
            calibration = clip / "cameras.toml" if views > 1 else None
            request = prepare(media[:views], options=clip / "options.json", calibration=calibration)
            subject = subject_in_views(request, *people_by_view(request, Settings().keyframes, Stages()), sided=True)
            examples.append(clip_errors(request, subject, truth))
    return examples


def clip_errors(request: Request, subject: Subject, truth: dict[str, Array]) -> tuple[Example, Example]:
    """Of the joints, from the pelvis after one rotation for the clip, and of the angles."""
    views = joined_views(request, subject, sided=True)
    track = views.track(request.time_s)
    track = outvoted(views.cameras.cameras, track, views.height_m) if len(subject.people) > 1 else track
    problem = views.problem(request, track)
    state, rows = fit_track(problem), nearest(problem.track.time_s, np.array(truth["time_s"]))
    posterior = posterior_of(problem, state, np.random.default_rng(0))
    got_m, want_m = (
        each - each[:, :1] for each in (state.markers_m[:, : len(RESULT_JOINTS)], np.array(truth["xyz_m"])[rows])
    )
    turn = best_rotation(got_m[:, LIMB_JOINTS].reshape(-1, 3), want_m[:, LIMB_JOINTS].reshape(-1, 3))
    angles = angles_deg(state.pose, state.markers_m, state.up, problem.track.time_s)
    errors_deg = np.transpose([each - np.array(truth["angles_deg"][name])[rows] for name, each in angles.items()])
    return (
        (joint_terms(posterior, problem.height_m), np.linalg.norm(got_m @ turn - want_m, axis=-1) / problem.height_m),
        (angle_terms(posterior), np.abs((errors_deg + 180) % 360 - 180)),
    )


def quantile_weights(examples: list[Example]) -> dict[str, float]:
    """The pinball loss is taken of the logs, so that a small bound matters as much as a large one."""
    parts, by_clip = zip(*examples, strict=True)
    predictors = {name: np.concatenate([each.predictors[name] for each in parts]) for name in parts[0].predictors}
    terms = Terms(parts[0].kinds, predictors)
    errors, names = np.concatenate(by_clip), [*predictors, *dict.fromkeys(terms.kinds)]
    errors = np.maximum(errors, np.median(errors) / 10)

    def loss(log_weights: Array) -> float:
        excess = np.log(errors / terms.bounds(dict(zip(names, np.exp(log_weights), strict=True))))
        return float(np.maximum(_QUANTILE * excess, (_QUANTILE - 1) * excess).mean())

    start = np.log(
        [
            np.median(errors) / (predictors[name].mean() + 1e-9) if name in predictors else np.median(errors)
            for name in names
        ]
    )
    found = minimize(loss, start, method="L-BFGS-B", options={"eps": 1e-3, "maxiter": 80}).x
    return {name: float(f"{weight:.3g}") for name, weight in zip(names, np.exp(found), strict=True)}
