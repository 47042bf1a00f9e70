"""Everyone in every shot, fitted in one world. In each shot the first person gives the cameras, up and the floor."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from limbwise.cameras.voting import outvoted
from limbwise.inputs.request import Request
from limbwise.methods.everyone import Figure
from limbwise.methods.fitted_motion import CAMERA_MOVING, fit_metrics, fitted_motion
from limbwise.methods.gait_sides import with_steps_in_turn
from limbwise.methods.heights import height_in
from limbwise.methods.joining import joined, joined_path, placements
from limbwise.methods.shots import Shot, with_travel
from limbwise.motion import ASSUMED_HEIGHT_M, Motion
from limbwise.optimize.problem import Problem
from limbwise.optimize.settings import FitSettings
from limbwise.optimize.state import State
from limbwise.optimize.windows import fit_track
from limbwise.resampling import nearest
from limbwise.tracking.start import no_person
from limbwise.tracking.track import Track


def fit_scene(
    request: Request,
    shots: list[Shot],
    figures: list[Figure],
    height_m: float,
    settings: FitSettings,
    tick: Callable[[], None],
) -> Motion:
    """The subject's motion, who is `height_m` tall and the first of `figures`, with the others' in it."""
    heights_m, total = dict[int, float | None]({0: height_m}), len(request.time_s)
    fitted = [
        (shot.rows, each) for shot in shots if (each := _fit_shot(request, shot, figures, heights_m, settings, tick))
    ]
    if not any(0 in each for _, each in fitted):
        raise no_person("in the selected frames", "Check start_s and end_s.")
    motions = fitted[0][1]
    if len(shots) > 1 or motions[min(motions)].path:
        places = placements([each[min(each)] for _, each in fitted])
        fitted = [
            (rows, {who: one.in_world(*place) for who, one in each.items()})
            for (rows, each), place in zip(fitted, places, strict=True)
        ]
        leads = [each[min(each)] for _, each in fitted]
        focal_px, path = joined_path(leads, [rows for rows, _ in fitted], total)
        cameras = replace(leads[0].cameras, cameras=(replace(leads[0].cameras.cameras[0], focal_px=focal_px),))
        moves = any(np.ptp(values, axis=0).max() > 1e-9 for values in vars(path).values())
        motions = {}
        for who in sorted({who for _, each in fitted for who in each}):
            whole = joined(
                [each[who] for _, each in fitted if who in each], [rows for rows, each in fitted if who in each], total
            )
            motions[who] = replace(whole, cameras=cameras, path=path if moves else None)
    people = [replace(each.listed, fitted=each.listed.id in motions) for each in figures]
    subject, *others = (
        replace(motion, fit=fit_metrics(request, figures[who].people, motion), person=who, people=people)
        for who, motion in motions.items()
    )
    return replace(subject, others=others)


def _fit_shot(
    request: Request,
    shot: Shot,
    figures: list[Figure],
    heights_m: dict[int, float | None],
    settings: FitSettings,
    tick: Callable[[], None],
) -> dict[int, Motion]:
    """By person. The heights that it finds are added to `heights_m`, and None where it finds none."""
    time_s, motions = request.time_s[shot.rows], {}
    world: State | None = None

    def problem_of(track: Track, height_m: float) -> Problem:
        return replace(shot.problem(request, track, height_m), settings=settings, tick=tick)

    for who, track in ((each.listed.id, shot.part_of(each.track)) for each in figures if each.listed.fitted):
        if not track.seen.any() or np.isnan(track.between(track.time_s, time_s)).all():
            continue
        height_m = heights_m.get(who) or ASSUMED_HEIGHT_M
        if len(shot.cameras.views) > 1:
            track = outvoted(shot.cameras.cameras, track, height_m)
        else:
            track = with_steps_in_turn(track, shot.cameras.cameras[0], request.model.temporal, tick)
            track, shot = (
                replace(track, still_camera=np.ones_like(track.still_camera)),
                with_travel(request, shot, track, height_m),
            )
        problem = problem_of(track, height_m)
        if who not in heights_m:
            heights_m[who] = height_in(problem, world) if world else None
            problem = replace(problem, height_m=heights_m[who] or ASSUMED_HEIGHT_M)
        state = fit_track(problem, world=world)
        world = world or state
        motion = fitted_motion(problem, state, time_s, np.random.default_rng(request.options.seed))
        motion.path, motion.height_assumed = shot.filmed_at(time_s), heights_m[who] is None
        if shot.lost is not None and shot.time_s is not None:
            motion.warn("camera_moving", CAMERA_MOVING, shot.lost[nearest(time_s, shot.time_s)])
        motions[who] = motion
    return motions
