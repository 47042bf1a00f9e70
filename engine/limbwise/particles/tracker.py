"""Later frames: each starts from the fits before, moved by their momentum and by optical flow."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import shifted
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS, PELVIS
from limbwise.inputs.checks import MIN_JOINTS_WITHOUT_DETECTOR
from limbwise.media.picture import transform
from limbwise.particles.appearance import Observation, Patch
from limbwise.particles.beam import BeamSearch, promising
from limbwise.particles.fitter import CLICK_CEILING, EXACT_CLICK, FREE_DEPTH, PIN_CEILING, ROUGH_CLICK, Fit, Fitter
from limbwise.particles.flow import flow_both_ways, joint_steps_px, person_alone
from limbwise.particles.hypotheses import Forecast, Hypothesis
from limbwise.particles.lift import ImagePoints, depths_behind_pelvis_m
from limbwise.particles.samplers.potentials import anchors
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.samplers.search import slide
from limbwise.silhouettes.framing import PERSON_PX
from limbwise.silhouettes.outlines import outlines_of
from limbwise.silhouettes.window import Window
from limbwise.tracking.person import TrackedPose
from limbwise.tracking.track import LONGEST_GAP_S

LOST_OVERLAP = 0.25
# A fit needs this share of what has lately been shown of the body: within the frame, and clear of occluders.
_LEAST_SHOWN, _SHOWN_MEMORY_S = 0.4, 4
_LONGEST_FLOW_S, _SEARCH_EVERY_S = 0.35, 0.11
_EXPECTATION_CEILING, _RESTART_HEIGHTS = 6, 0.14


class PartTracker:
    """Follows time forwards or backwards. Without keypoints it keeps rival hypotheses, which later frames settle."""

    def __init__(self, fitter: Fitter, schedule: Schedule, first: Fit, time_s: float, rivals: bool = True) -> None:
        """With no `rivals`, the first fit alone is followed, and no limb is looked for anywhere else."""
        self._fitter, self._schedule, self._rivals = fitter, schedule, rivals
        self._beam, self._patches = [Hypothesis(time_s, first)], first.patches  # the best first
        self._searched_s, self._lost, self._hidden = time_s, False, False
        self._shown = max(patch.shown(first.body, fitter.shape) for patch in first.patches)

    def step(
        self, observations: Sequence[Observation], time_s: float, clicks: Sequence[ImagePoints] = ()
    ) -> Fit | None:
        """The best fit so far; None where the person is not seen.

        Either all the observations have keypoints, or none has. With none, `clicks` are the user's joints.
        """
        if tracked := observations[0].tracked:
            fit = self._with_keypoints(observations, tracked, abs(time_s - self._beam[0].time_s))
            self._beam = [self._beam[0].followed_by(time_s, fit)]
            return fit
        fitter, last = self._fitter, self._beam[0]
        body = shifted(last.fit.body, last.expected_m(time_s)[PELVIS] - last.joints_m[PELVIS])
        self._lost |= abs(time_s - last.time_s) > LONGEST_GAP_S and self._hidden
        if clicks:
            body = self._onto(clicks, body)
        elif self._lost:
            body = self._where_most_alike(observations[0])
        patches = self._unblocked(fitter.cut(observations, body), body)
        shown = max(patch.shown(body, fitter.shape) for patch in patches)
        self._hidden = not clicks and shown < _LEAST_SHOWN * self._shown
        if self._hidden or (self._lost and not clicks and fitter.scored(body, patches).overlaps.max() < LOST_OVERLAP):
            return None
        fitter.pose_prior = fitter.pose_prior.near(last.fit.body)
        fitter.ground = fitter.ground and fitter.ground.near(body)
        beam = (
            self._restarted(body, patches, time_s, clicks) if clicks or self._lost else self._followed(patches, time_s)
        )
        # It takes more to claim a person than to keep one.
        self._lost = not clicks and beam[0].fit.overlaps.max() < LOST_OVERLAP * (2 if self._lost else 1)
        if self._lost:
            return None
        self._beam, self._patches = beam, patches
        self._shown = max(shown, self._shown * np.exp(-abs(time_s - last.time_s) / _SHOWN_MEMORY_S))
        for patch in patches:
            patch.learn_bystanders(beam[0].fit.body, fitter.shape)
        return replace(beam[0].fit, patches=patches)

    def settled(self) -> dict[float, Fit]:
        """The fit at each time that had one, on the path that all the frames together favour."""
        return {each.time_s: each.fit for each in self._beam[0].path()}

    def _with_keypoints(self, observations: Sequence[Observation], first: TrackedPose, elapsed_s: float) -> Fit:
        fitter, last, camera = self._fitter, self._beam[0], observations[0].appearance.camera
        points = [each.points for each in observations]
        errors_px = np.linalg.norm(camera.project(last.joints_m) - points[0].points_px, axis=1)
        if np.nanmedian(errors_px[LIMB_JOINTS]) > _RESTART_HEIGHTS * first.height_px:
            body = fitter.lift_from_scratch(points, first)[0]
        else:
            depths_m = np.append(
                camera.depths_m(last.joints_m[PELVIS]), fitter.shape.height_m * first.depths[1 : len(JOINTS)]
            )
            depth_sigma = np.append(0.02 + elapsed_s, np.full(len(JOINTS) - 1, 0.05))
            body = fitter.lift(points, depths_m, depth_sigma).near(last.fit.body, fitter.shape)
        patches = fitter.cut(observations, body)
        posterior = fitter.posterior(patches, *fitter.keypoint_anchors(observations, body))
        return fitter.scored(fitter.anneal(body, posterior, self._schedule), patches)

    def _followed(self, patches: Sequence[Patch], time_s: float) -> list[Hypothesis]:
        forecasts, costs = self._forecasts(patches, time_s), np.array([each.cost for each in self._beam])
        searching = self._rivals and abs(time_s - self._searched_s) > _SEARCH_EVERY_S
        # A search makes the exchanged limbs anew. Until the next one, they must be followed too.
        chosen = promising(np.array([each.joints_m for each in self._beam]) if searching else None, costs)
        bodies = [
            self._continued(forecasts[index], patches, self._schedule.brief if index else self._schedule)
            for index in chosen
        ]
        search = BeamSearch(self._fitter, self._schedule, patches, self._fitter.posterior(patches), forecasts)
        if not searching:
            return search.linked(bodies, bodies[0])
        self._searched_s = time_s
        return search.beam(bodies)

    def _restarted(
        self, body: Array, patches: Sequence[Patch], time_s: float, clicks: Sequence[ImagePoints]
    ) -> list[Hypothesis]:
        """From a body that owes nothing to the last frame's motion, and so tells nothing of the next one's."""
        fitter, forecasts = self._fitter, self._forecasts(patches, time_s)
        ceilings = [PIN_CEILING if np.all(each.sigma == EXACT_CLICK) else CLICK_CEILING for each in clicks]
        pins = [
            fitter.anchors_at(each, body, FREE_DEPTH, ceiling) for each, ceiling in zip(clicks, ceilings, strict=True)
        ]
        posterior = fitter.posterior(patches, *pins)
        body = fitter.refine(slide(body, posterior, fitter.shape.height_m, 0.06), posterior, self._schedule)
        beam = BeamSearch(fitter, self._schedule, patches, posterior, forecasts).beam([body])
        return [replace(each, velocity_m_s=0, travel_m_s=0) for each in beam]

    def _onto(self, clicks: Sequence[ImagePoints], body: Array) -> Array:
        """A whole pose is lifted afresh. A few joints only bend the body that there is."""
        fitter, (camera, clicks_px, _) = self._fitter, clicks[0]
        if np.isfinite(clicks_px[:, 0]).sum() >= MIN_JOINTS_WITHOUT_DETECTOR:
            body = fitter.lift_from_scratch([ImagePoints(*each[:2]) for each in clicks], None)[0]
        joints_m = fitter.shape.joints_m(body)
        rest = ImagePoints(camera, camera.project(joints_m), ROUGH_CLICK)
        return fitter.lift([rest, *clicks], depths_behind_pelvis_m(camera, joints_m), 0.1).near(body, fitter.shape)

    def _continued(self, forecast: Forecast, patches: Sequence[Patch], schedule: Schedule) -> Array:
        fitter, (last, time_s, points), camera = self._fitter, forecast, patches[0].appearance.camera
        height_m, expected_m = fitter.shape.height_m, last.expected_m(time_s)
        depth_sigma = 0.01 + last.sigmas(time_s)
        depth_sigma[PELVIS] *= 2
        body = shifted(last.fit.body, expected_m[PELVIS] - last.joints_m[PELVIS])
        body = fitter.lift(points, depths_behind_pelvis_m(camera, expected_m), depth_sigma).near(body, fitter.shape)
        # The body finds its distance first; after that, depths are held relative to it.
        near_last = anchors(camera.position_m, expected_m[:1], 1e3, height_m * depth_sigma[PELVIS], 20)
        body = slide(body, fitter.posterior(patches, near_last), height_m, 0.015)
        expected = [
            fitter.anchors_at(each._replace(sigma=1.2 * each.sigma), body, 2 * depth_sigma, _EXPECTATION_CEILING)
            for each in points
        ]
        return fitter.refine(body, fitter.posterior(patches, *expected), schedule)

    def _unblocked(self, patches: list[Patch], body: Array) -> list[Patch]:
        """A view that shows nobody where the others show the person would only shrink the body."""
        if len(patches) == 1:
            return patches
        overlaps = self._fitter.scored(body, patches).overlaps
        return [patch for patch, overlap in zip(patches, overlaps, strict=True) if overlap >= 0.4 * overlaps.max()]

    def _forecasts(self, patches: Sequence[Patch], time_s: float) -> list[Forecast]:
        by_view = [self._flowed(patch, time_s) for patch in patches]
        return [Forecast(each, time_s, points) for each, *points in zip(self._beam, *by_view, strict=True)]

    def _flowed(self, now: Patch, time_s: float) -> list[ImagePoints]:
        """For each hypothesis."""
        camera, window, sigma = now.appearance.camera, now.window, self._beam[0].sigmas(time_s)
        before = next((patch for patch in self._patches if patch.appearance is now.appearance), None)
        if before is None or self._lost or abs(time_s - self._beam[0].time_s) > _LONGEST_FLOW_S:
            return [ImagePoints(camera, camera.project(each.expected_m(time_s)), 0.006 + sigma) for each in self._beam]
        flows, points = flow_both_ways(*(person_alone(each.window, each.evidence.odds) for each in (before, now))), []
        for last in self._beam:
            before_px = before.window.camera.project(last.joints_m)
            steps_px, sigma_px = joint_steps_px(
                *flows, outlines_of(last.fit.body, self._fitter.shape, before.window.camera),
                window.camera.project(last.expected_m(time_s)) - before_px, sigma * PERSON_PX,
            )  # fmt: skip
            points_px = camera.project(window.camera.unproject(before_px + steps_px, 1.0))
            points.append(ImagePoints(camera, points_px, 0.006 + sigma_px / PERSON_PX + 0.15 * sigma))
        return points

    def _where_most_alike(self, observation: Observation) -> Array:
        """The last pose, set down wherever in the view's frame most pixels are the person's."""
        last, (appearance, picture, _) = self._beam[0], observation
        camera, distance_m = appearance.camera, float(appearance.camera.depths_m(last.joints_m[PELVIS]))
        frame, own = Window.of_frame(picture, camera, appearance.background), appearance.own_colours
        person_px = self._fitter.shape.height_m * frame.camera.focal_px / distance_m
        box = max(1, round(0.25 * person_px)), max(1, round(0.8 * person_px))
        alike = np.maximum(frame.person_odds(appearance.palette), 0) * (1 if own is None else own[frame.bins])
        place_px = transform(camera.homography_from(frame.camera), np.array(cv2.minMaxLoc(cv2.blur(alike, box))[3]))
        return shifted(last.fit.body, camera.unproject(place_px, distance_m) - last.joints_m[PELVIS])
