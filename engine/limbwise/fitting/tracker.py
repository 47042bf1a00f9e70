"""Later frames: each starts from the fit before, moved by its momentum and by optical flow."""

from collections import deque

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import shifted
from limbwise.body.skeleton import JOINTS, LEFT_KNEE, LIMB_JOINTS, MIRRORED, PELVIS
from limbwise.evidence.cost_maps import Evidence
from limbwise.evidence.detector import Sighting
from limbwise.evidence.flow import joint_steps_px, person_alone
from limbwise.evidence.window import Window
from limbwise.fitting.fitter import Fit, Fitter, depths_behind_pelvis_m
from limbwise.media.picture import Picture, transform
from limbwise.samplers.potentials import anchors
from limbwise.samplers.schedule import Schedule
from limbwise.samplers.search import slide
from limbwise.scoring.outlines import outlines_of
from limbwise.scoring.scorer import PERSON_PX

LOST_OVERLAP = 0.25
# How fast each joint tends to stray from its expected place, in body heights a second.
_AGILITY = np.array([0.25, 0.25, 0.3, 0.3, 0.3, 0.6, 0.6, 1.0, 1.0, 0.25, 0.25, 0.5, 0.5, 0.7, 0.7, 0.8, 0.8])
_MOMENTUM_S, _VELOCITY_MEMORY_S = 0.25, 0.06
_EXPECTATION_CEILING = 6
_LEGS = np.arange(LEFT_KNEE, len(JOINTS))
_COAST_FROM_S, _COAST_BASE_S = 0.18, 0.1  # how long ago a leg's pace is taken, and over how long
_COAST_SPREAD_HEIGHTS, _COAST_WEIGHT, _EXCHANGE_MARGIN = 0.06, 3, 2


class Tracker:
    """Follows time forwards or backwards."""

    def __init__(self, fitter: Fitter, schedule: Schedule, first: Fit, time_s: float) -> None:
        self._fitter, self._schedule = fitter, schedule
        self._last, self._last_s, self._velocity_m_s = first, time_s, np.zeros((len(JOINTS), 3))
        self._past = deque([(time_s, fitter.camera.project(first.joints_m))], maxlen=512)
        self._lost = False

    def step(self, picture: Picture, time_s: float, sighting: Sighting | None) -> Fit | None:
        """None where the person is not there."""
        elapsed_s = time_s - self._last_s
        if sighting:
            fit = self._with_keypoints(picture, sighting, abs(elapsed_s))
        else:
            fit = self._found_again(picture) if self._lost else self._with_flow(picture, time_s)
            # It takes more to claim a person than to keep one.
            self._lost = fit.overlap < LOST_OVERLAP * (2 if self._lost else 1)
            if self._lost:
                return None
        blend = min(1, abs(elapsed_s) / _VELOCITY_MEMORY_S)
        self._velocity_m_s += blend * (
            (fit.joints_m - self._last.joints_m) / (elapsed_s or np.inf) - self._velocity_m_s
        )
        self._last, self._last_s = fit, time_s
        self._past.append((time_s, self._fitter.camera.project(fit.joints_m)))
        return fit

    def _with_keypoints(self, picture: Picture, sighting: Sighting, elapsed_s: float) -> Fit:
        fitter, last = self._fitter, self._last
        misses_px = np.linalg.norm(fitter.camera.project(last.joints_m) - sighting.xy_px, axis=1)
        if np.median(misses_px[LIMB_JOINTS]) > 0.1 * sighting.crop.side_px:
            body = fitter.lifted_afresh(sighting.xy_px, sighting)[0]
        else:
            depths_m = np.append(last.joints_m[PELVIS, 2], sighting.xyz_m[1:, 2])
            depth_spread = np.append(0.02 + elapsed_s, np.full(len(JOINTS) - 1, 0.05))
            body = fitter.lift(sighting.xy_px, 0.012, depths_m, depth_spread).near(last.body, fitter.shape)
        window = fitter.window(picture, body, sighting)
        evidence = fitter.evidence(window)
        posterior = fitter.posterior(window, evidence, fitter.keypoint_pulls(sighting, body))
        return fitter.judged(fitter.anneal(body, posterior, self._schedule), window, evidence)

    def _with_flow(self, picture: Picture, time_s: float) -> Fit:
        fitter, last, elapsed_s = self._fitter, self._last, time_s - self._last_s
        height_m = fitter.shape.height_m
        expected_m = last.joints_m + np.exp(-abs(elapsed_s) / _MOMENTUM_S) * self._velocity_m_s * elapsed_s
        stray = 0.003 + _AGILITY * abs(elapsed_s)
        window = fitter.window(picture, shifted(last.body, expected_m[PELVIS] - last.joints_m[PELVIS]), None)
        evidence = fitter.evidence(window)
        before_px = last.window.camera.project(last.joints_m)
        steps_px, spread_px = joint_steps_px(
            person_alone(last.window, last.evidence.odds), person_alone(window, evidence.odds),
            outlines_of(last.body, fitter.shape, last.window.camera),
            window.camera.project(expected_m) - before_px, stray * PERSON_PX,
        )  # fmt: skip
        points_px = transform(fitter.camera.homography_from(window.camera), before_px + steps_px)
        spread, depth_spread = 0.006 + spread_px / PERSON_PX + 0.15 * stray, 0.01 + stray
        depth_spread[PELVIS] *= 2
        body = fitter.lift(points_px, spread, depths_behind_pelvis_m(expected_m), depth_spread).near(
            last.body, fitter.shape
        )
        # The body finds its distance first; after that, depths are held relative to it.
        near_last = anchors(expected_m[:1], 1e3, height_m * depth_spread[PELVIS], 20)
        body = slide(body, fitter.posterior(window, evidence, near_last), height_m, 0.015)
        expected = fitter.pulls(points_px, body, 1.2 * spread, 2 * depth_spread, _EXPECTATION_CEILING)
        body = fitter.anneal(body, fitter.posterior(window, evidence, expected), self._schedule)
        return fitter.judged(self._uncrossed(body, time_s, window, evidence), window, evidence)

    def _uncrossed(self, body: Array, time_s: float, window: Window, evidence: Evidence) -> Array:
        """The body, or its rival with the legs exchanged.

        Legs that pass each other make the same silhouettes as legs that meet and turn back. What tells them
        apart is the posture, and where each leg would be by now had it kept its pace from before they met.
        """
        ages_s = np.abs([time_s - then_s for then_s, _ in self._past])
        near = int(np.abs(ages_s - _COAST_FROM_S).argmin())
        if near == 0 or ages_s[near] > 2 * _COAST_FROM_S:
            return body
        far = int(np.abs(ages_s[:near] - ages_s[near] - _COAST_BASE_S).argmin())
        near_px, far_px = self._past[near][1], self._past[far][1]
        coasted_px = near_px + (near_px - far_px) * ages_s[near] / (ages_s[far] - ages_s[near])

        fitter = self._fitter
        joints_m = fitter.shape.joints_m(body)
        exchanged_m = joints_m.copy()
        exchanged_m[_LEGS] = joints_m[MIRRORED[_LEGS]]
        points_px = fitter.camera.project(np.array([joints_m, exchanged_m]))
        spread_px = _COAST_SPREAD_HEIGHTS * fitter.shape.height_m * fitter.camera.focal_px / joints_m[PELVIS, 2]
        pace = _COAST_WEIGHT * np.log1p(((points_px - coasted_px)[:, _LEGS] ** 2).sum(-1) / spread_px**2).sum(1)
        if pace[1] > pace[0] - 1:
            return body
        start = fitter.lift(points_px[1], 0.012, depths_behind_pelvis_m(exchanged_m), 0.1).near(body, fitter.shape)
        held = fitter.pulls(points_px[1], start, 0.02, 1e3, 10)
        rival = fitter.anneal(start, fitter.posterior(window, evidence, held), self._schedule)
        energy = fitter.posterior(window, evidence).energy(np.array([body, rival])) + pace
        return rival if energy[1] < energy[0] - _EXCHANGE_MARGIN else body

    def _found_again(self, picture: Picture) -> Fit:
        """The last pose, set down wherever in the frame most pixels are the person's."""
        fitter, last = self._fitter, self._last
        camera, distance_m = fitter.camera, last.joints_m[PELVIS, 2]
        frame = Window.of_frame(picture, camera, fitter.background)
        to_frame = camera.homography_from(frame.camera)
        person_px = fitter.shape.height_m * frame.camera.focal_px / distance_m
        box = max(1, round(0.25 * person_px)), max(1, round(0.8 * person_px))
        place = cv2.minMaxLoc(cv2.blur(np.maximum(frame.person_odds(fitter.palette), 0), box))[3]
        body = shifted(
            last.body, camera.unproject(transform(to_frame, np.array(place)), distance_m) - last.joints_m[PELVIS]
        )
        window = fitter.window(picture, body, None)
        evidence = fitter.evidence(window)
        posterior = fitter.posterior(window, evidence)
        body = fitter.anneal(slide(body, posterior, fitter.shape.height_m, 0.06), posterior, self._schedule)
        return fitter.judged(body, window, evidence)
