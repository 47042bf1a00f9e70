"""Later frames: each starts from the fit before, moved by its momentum and by optical flow."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import shifted
from limbwise.body.skeleton import JOINTS, LEFT_KNEE, LIMB_JOINTS, MIRRORED, PELVIS
from limbwise.media.picture import transform
from limbwise.particles.appearance import Observation, Patch
from limbwise.particles.fitter import FREE_DEPTH, Fit, Fitter
from limbwise.particles.flow import joint_steps_px, person_alone
from limbwise.particles.lift import ImagePoints, depths_behind_pelvis_m
from limbwise.particles.samplers.potentials import anchors
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.samplers.search import slide
from limbwise.silhouettes.outlines import outlines_of
from limbwise.silhouettes.window import PERSON_PX, Window
from limbwise.tracking.person import TrackedPose

LOST_OVERLAP = 0.25
# How fast each joint's sigma grows about its expected place, in body heights a second.
_SIGMAS_PER_S = np.array([0.25, 0.25, 0.3, 0.3, 0.3, 0.6, 0.6, 1.0, 1.0, 0.25, 0.25, 0.5, 0.5, 0.7, 0.7, 0.8, 0.8])
_MOMENTUM_S, _VELOCITY_MEMORY_S = 0.25, 0.06
_EXPECTATION_CEILING, _RESTART_HEIGHTS = 6, 0.14
_LEGS = np.arange(LEFT_KNEE, len(JOINTS))
_COAST_FROM_S, _COAST_BASE_S = 0.18, 0.1  # how long ago a leg's pace is taken, and over how long
_COAST_SIGMA_HEIGHTS, _COAST_WEIGHT, _EXCHANGE_MARGIN = 0.06, 3, 2


class PartTracker:
    """Follows time forwards or backwards."""

    def __init__(self, fitter: Fitter, schedule: Schedule, first: Fit, time_s: float) -> None:
        self._fitter, self._schedule = fitter, schedule
        self._last, self._last_s, self._velocity_m_s = first, time_s, np.zeros((len(JOINTS), 3))
        self._past = deque([(time_s, first.joints_m)], maxlen=512)
        self._lost = False

    def step(self, observations: Sequence[Observation], time_s: float) -> Fit | None:
        """None where the person is not there. Either all the observations have keypoints, or none has."""
        elapsed_s = time_s - self._last_s
        if tracked := observations[0].tracked:
            fit = self._with_keypoints(observations, tracked, abs(elapsed_s))
        else:
            fit = self._found_again(observations) if self._lost else self._with_flow(observations, time_s)
            # It takes more to claim a person than to keep one.
            self._lost = fit.overlaps.max() < LOST_OVERLAP * (2 if self._lost else 1)
            if self._lost:
                return None
        blend = min(1, abs(elapsed_s) / _VELOCITY_MEMORY_S)
        self._velocity_m_s += blend * (
            (fit.joints_m - self._last.joints_m) / (elapsed_s or np.inf) - self._velocity_m_s
        )
        self._last, self._last_s = fit, time_s
        self._past.append((time_s, fit.joints_m))
        return fit

    def _with_keypoints(self, observations: Sequence[Observation], first: TrackedPose, elapsed_s: float) -> Fit:
        fitter, last, camera = self._fitter, self._last, observations[0].appearance.camera
        points = [each.points for each in observations]
        errors_px = np.linalg.norm(camera.project(last.joints_m) - points[0].points_px, axis=1)
        if np.nanmedian(errors_px[LIMB_JOINTS]) > _RESTART_HEIGHTS * first.height_px:
            body = fitter.lift_from_scratch(points, first)[0]
        else:
            depths_m = np.append(
                camera.depths_m(last.joints_m[PELVIS]), fitter.shape.height_m * first.depths[1 : len(JOINTS)]
            )
            depth_sigma = np.append(0.02 + elapsed_s, np.full(len(JOINTS) - 1, 0.05))
            body = fitter.lift(points, depths_m, depth_sigma).near(last.body, fitter.shape)
        patches = fitter.cut(observations, body)
        posterior = fitter.posterior(patches, *fitter.keypoint_anchors(observations, body))
        return fitter.scored(fitter.anneal(body, posterior, self._schedule), patches)

    def _with_flow(self, observations: Sequence[Observation], time_s: float) -> Fit:
        fitter, last, elapsed_s = self._fitter, self._last, time_s - self._last_s
        height_m = fitter.shape.height_m
        expected_m = last.joints_m + np.exp(-abs(elapsed_s) / _MOMENTUM_S) * self._velocity_m_s * elapsed_s
        sigma = 0.003 + _SIGMAS_PER_S * abs(elapsed_s)
        body = shifted(last.body, expected_m[PELVIS] - last.joints_m[PELVIS])
        patches = self._unblocked(fitter.cut(observations, body), body)
        points, camera = [self._flowed(patch, expected_m, sigma) for patch in patches], patches[0].appearance.camera
        depth_sigma = 0.01 + sigma
        depth_sigma[PELVIS] *= 2
        body = fitter.lift(points, depths_behind_pelvis_m(camera, expected_m), depth_sigma).near(
            last.body, fitter.shape
        )
        # The body finds its distance first; after that, depths are held relative to it.
        near_last = anchors(camera.position_m, expected_m[:1], 1e3, height_m * depth_sigma[PELVIS], 20)
        body = slide(body, fitter.posterior(patches, near_last), height_m, 0.015)
        expected = [
            fitter.anchors_at(each._replace(sigma=1.2 * each.sigma), body, 2 * depth_sigma, _EXPECTATION_CEILING)
            for each in points
        ]
        body = fitter.anneal(body, fitter.posterior(patches, *expected), self._schedule)
        return fitter.scored(self._uncrossed(body, time_s, patches), patches)

    def _unblocked(self, patches: list[Patch], body: Array) -> list[Patch]:
        """A view that shows nobody where the others show the person would only shrink the body."""
        if len(patches) == 1:
            return patches
        overlaps = self._fitter.scored(body, patches).overlaps
        return [patch for patch, overlap in zip(patches, overlaps, strict=True) if overlap >= 0.4 * overlaps.max()]

    def _flowed(self, now: Patch, expected_m: Array, sigma: Array) -> ImagePoints:
        last, camera, window = self._last, now.appearance.camera, now.window
        before = next((patch for patch in last.patches if patch.appearance is now.appearance), None)
        if before is None:
            return ImagePoints(camera, camera.project(expected_m), 0.006 + sigma)
        before_px = before.window.camera.project(last.joints_m)
        steps_px, sigma_px = joint_steps_px(
            person_alone(before.window, before.evidence.odds), person_alone(window, now.evidence.odds),
            outlines_of(last.body, self._fitter.shape, before.window.camera),
            window.camera.project(expected_m) - before_px, sigma * PERSON_PX,
        )  # fmt: skip
        points_px = camera.project(window.camera.unproject(before_px + steps_px, 1.0))
        return ImagePoints(camera, points_px, 0.006 + sigma_px / PERSON_PX + 0.15 * sigma)

    def _uncrossed(self, body: Array, time_s: float, patches: Sequence[Patch]) -> Array:
        """The body, or its rival with the legs exchanged.

        Legs that pass each other make the same silhouettes as legs that meet and turn back. What tells them
        apart is the posture, and where each leg would be by now had it kept its pace from before they met.
        """
        ages_s = np.abs([time_s - then_s for then_s, _ in self._past])
        near = int(np.abs(ages_s - _COAST_FROM_S).argmin())
        if near == 0 or ages_s[near] > 2 * _COAST_FROM_S:
            return body
        fitter, camera = self._fitter, patches[0].appearance.camera
        far = int(np.abs(ages_s[:near] - ages_s[near] - _COAST_BASE_S).argmin())
        near_px, far_px = camera.project(self._past[near][1]), camera.project(self._past[far][1])
        coasted_px = near_px + (near_px - far_px) * ages_s[near] / (ages_s[far] - ages_s[near])

        joints_m = fitter.shape.joints_m(body)
        exchanged_m = joints_m.copy()
        exchanged_m[_LEGS] = joints_m[MIRRORED[_LEGS]]
        points_px, depths_m = (
            camera.project(np.array([joints_m, exchanged_m])),
            depths_behind_pelvis_m(camera, exchanged_m),
        )
        sigma_px = _COAST_SIGMA_HEIGHTS * fitter.shape.height_m * camera.focal_px / depths_m[PELVIS]
        pace = _COAST_WEIGHT * np.log1p(((points_px - coasted_px)[:, _LEGS] ** 2).sum(-1) / sigma_px**2).sum(1)
        if pace[1] > pace[0] - 1:
            return body
        start = fitter.lift([ImagePoints(camera, points_px[1])], depths_m, 0.1).near(body, fitter.shape)
        held = fitter.anchors_at(ImagePoints(camera, points_px[1], 0.02), start, FREE_DEPTH, 10)
        rival = fitter.anneal(start, fitter.posterior(patches, held), self._schedule)
        energy = fitter.posterior(patches).energy(np.array([body, rival])) + pace
        return rival if energy[1] < energy[0] - _EXCHANGE_MARGIN else body

    def _found_again(self, observations: Sequence[Observation]) -> Fit:
        """The last pose, set down wherever in the first view's frame most pixels are the person's."""
        fitter, last, (appearance, picture, _) = self._fitter, self._last, observations[0]
        camera, distance_m = appearance.camera, float(appearance.camera.depths_m(last.joints_m[PELVIS]))
        frame = Window.of_frame(picture, camera, appearance.background)
        person_px = fitter.shape.height_m * frame.camera.focal_px / distance_m
        box = max(1, round(0.25 * person_px)), max(1, round(0.8 * person_px))
        place = cv2.minMaxLoc(cv2.blur(np.maximum(frame.person_odds(appearance.palette), 0), box))[3]
        place_px = transform(camera.homography_from(frame.camera), np.array(place))
        body = shifted(last.body, camera.unproject(place_px, distance_m) - last.joints_m[PELVIS])
        patches = fitter.cut(observations, body)
        posterior = fitter.posterior(patches)
        body = fitter.anneal(slide(body, posterior, fitter.shape.height_m, 0.06), posterior, self._schedule)
        return fitter.scored(body, patches)
