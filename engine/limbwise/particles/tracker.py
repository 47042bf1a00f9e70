"""Later frames: each starts from the fits before, moved by their momentum and by optical flow."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import shifted
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS, PELVIS
from limbwise.media.picture import transform
from limbwise.particles.appearance import Observation, Patch
from limbwise.particles.fitter import Fit, Fitter
from limbwise.particles.flow import flow_both_ways, joint_steps_px, person_alone
from limbwise.particles.hypotheses import Forecast, Hypothesis
from limbwise.particles.lift import ImagePoints, depths_behind_pelvis_m
from limbwise.particles.rivals import ARMS, LEGS, cheapest_distinct, exchanged, fresh_bodies
from limbwise.particles.samplers.potentials import anchors
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.samplers.search import recover_limbs, slide
from limbwise.silhouettes.outlines import outlines_of, silhouette_of
from limbwise.silhouettes.window import PERSON_PX, Window
from limbwise.tracking.person import TrackedPose
from limbwise.tracking.track import LONGEST_GAP_S

LOST_OVERLAP = 0.25
_LEAST_SHOWN = 0.4  # share of the body that must be clear of occluders and within the frame for a fit
_LONGEST_FLOW_S = 0.35
_EXPECTATION_CEILING, _RESTART_HEIGHTS = 6, 0.14
_CONTINUED, _FRESH_RIVALS, _FINALISTS = 3, 3, 3
# In units of the image's energy: how far behind the best a hypothesis may be and still be worked on, or kept.
_PROMISING, _BEAM_WIDTH = 50, 70
LOG = []


class PartTracker:
    """Follows time forwards or backwards. Without keypoints it keeps rival hypotheses, which later frames settle."""

    def __init__(self, fitter: Fitter, schedule: Schedule, first: Fit, time_s: float) -> None:
        self._fitter, self._schedule = fitter, schedule
        self._beam, self._patches = [Hypothesis(time_s, first.body, first.joints_m)], first.patches  # the best first
        self._lost = False

    def step(self, observations: Sequence[Observation], time_s: float) -> Fit | None:
        """The best fit so far; None where the person is not seen. Either all observations have keypoints, or none."""
        last = self._beam[0]
        if tracked := observations[0].tracked:
            fit = self._with_keypoints(observations, tracked, abs(time_s - last.time_s))
            beam = [last.followed_by(time_s, fit.body, fit.joints_m, 0)]
        else:
            body = shifted(last.body, last.expected_m(time_s)[PELVIS] - last.joints_m[PELVIS])
            if self._lost or abs(time_s - last.time_s) > LONGEST_GAP_S:
                body, self._lost = self._where_most_alike(observations[0]), True
            patches = self._unblocked(self._fitter.cut(observations, body), body)
            if not self._lost and max(self._shown(patch, body) for patch in patches) < _LEAST_SHOWN:
                return None
            self._fitter.ground = self._fitter.ground and self._fitter.ground.near(body)
            beam = self._found_again(patches, body, time_s) if self._lost else self._followed(patches, time_s)
            fit = self._fitter.scored(beam[0].body, patches)
            # It takes more to claim a person than to keep one.
            self._lost = fit.overlaps.max() < LOST_OVERLAP * (2 if self._lost else 1)
            if self._lost:
                return None
            for patch in patches:
                patch.learn_bystanders(fit.body, self._fitter.shape)
        self._beam, self._patches = beam, fit.patches
        return fit

    def settled(self) -> dict[float, Array]:
        """The joints at each time that had a fit, on the path that all the frames together favour."""
        return {each.time_s: each.joints_m for each in self._beam[0].path()}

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
            body = fitter.lift(points, depths_m, depth_sigma).near(last.body, fitter.shape)
        patches = fitter.cut(observations, body)
        posterior = fitter.posterior(patches, *fitter.keypoint_anchors(observations, body))
        return fitter.scored(fitter.anneal(body, posterior, self._schedule), patches)

    def _followed(self, patches: Sequence[Patch], time_s: float) -> list[Hypothesis]:
        forecasts = self._forecasts(patches, time_s)
        chosen = cheapest_distinct(np.array([each.joints_m for each in self._beam]), np.array([each.cost for each in self._beam]), _CONTINUED)
        bodies = [self._continued(forecasts[index], patches, index == 0) for index in chosen if self._beam[index].cost < self._beam[0].cost + _PROMISING]
        return self._with_rivals(bodies, patches, forecasts)

    def _found_again(self, patches: Sequence[Patch], body: Array, time_s: float) -> list[Hypothesis]:
        fitter, posterior = self._fitter, self._fitter.posterior(patches)
        body = fitter.anneal(slide(body, posterior, fitter.shape.height_m, 0.06), posterior, self._schedule)
        beam = self._with_rivals([body], patches, self._forecasts(patches, time_s))
        return [replace(each, velocity_m_s=0, travel_m_s=0) for each in beam]

    def _continued(self, forecast: Forecast, patches: Sequence[Patch], thorough: bool) -> Array:
        fitter, (last, time_s, points), camera = self._fitter, forecast, patches[0].appearance.camera
        height_m, expected_m = fitter.shape.height_m, last.expected_m(time_s)
        depth_sigma = 0.01 + last.sigmas(time_s)
        depth_sigma[PELVIS] *= 2
        body = shifted(last.body, expected_m[PELVIS] - last.joints_m[PELVIS])
        body = fitter.lift(points, depths_behind_pelvis_m(camera, expected_m), depth_sigma).near(body, fitter.shape)
        # The body finds its distance first; after that, depths are held relative to it.
        near_last = anchors(camera.position_m, expected_m[:1], 1e3, height_m * depth_sigma[PELVIS], 20)
        body = slide(body, fitter.posterior(patches, near_last), height_m, 0.015)
        expected = [
            fitter.anchors_at(each._replace(sigma=1.2 * each.sigma), body, 2 * depth_sigma, _EXPECTATION_CEILING)
            for each in points
        ]
        return fitter.refine(body, fitter.posterior(patches, *expected), self._schedule if thorough else self._schedule.brief)

    def _with_rivals(self, bodies: list[Array], patches: Sequence[Patch], forecasts: list[Forecast]) -> list[Hypothesis]:
        """Many rivals get a brief fit, and only the promising ones a whole one."""
        fitter, schedule, camera = self._fitter, self._schedule, patches[0].appearance.camera
        posterior, shape = fitter.posterior(patches), fitter.shape

        def costs(some: Sequence[Array]) -> Array:
            """[forecast, body]."""
            joints_m = shape.joints_m(np.array(some))
            facing = sum(patch.facing_costs(bodies[0], shape, joints_m) for patch in patches)
            return posterior.energy(np.array(some)) + facing + [each.costs(joints_m, shape.height_m) for each in forecasts]

        def promising(some: list[Array], most: int) -> list[Array]:
            least = costs(some).min(0)
            return [some[index] for index in np.argsort(least)[:most] if least[index] < least.min() + _PROMISING]

        def finished(body: Array) -> Array:
            body = recover_limbs(slide(body, posterior, shape.height_m, 0.008), posterior, shape, fitter.sampler, schedule, fitter.random)
            return fitter.refine(body, posterior, schedule.fine)

        fresh = fresh_bodies(fitter, camera, promising(bodies, 1)[0])
        for index in cheapest_distinct(shape.joints_m(fresh), costs(fresh).min(0), _FRESH_RIVALS):
            bodies.append(fitter.refine(slide(fresh[index], posterior, shape.height_m, 0.015), posterior, schedule.brief))
        least = costs(bodies).min(0)
        finalists = cheapest_distinct(shape.joints_m(np.array(bodies)), least, _FINALISTS)
        bodies = [finished(bodies[index]) for index in finalists if least[index] < least.min() + _PROMISING]
        leader = promising(bodies, 1)[0]
        bodies += [exchanged(fitter, camera, leader, parts, posterior, schedule) for parts in (LEGS, ARMS)]
        table, time_s = costs(bodies), forecasts[0].time_s
        shown = max(self._shown(patch, leader) for patch in patches)
        LOG.append((time_s, shape.joints_m(np.array(bodies)), posterior.energy(np.array(bodies)), table.min(0), forecasts, patches[0].facing_costs(leader, shape, shape.joints_m(np.array(bodies))), shown))
        return [
            forecasts[table[:, index].argmin()].source.followed_by(time_s, bodies[index], shape.joints_m(bodies[index]), table[:, index].min() - table.min(), shown)
            for index in np.argsort(table.min(0))
            if table[:, index].min() < table.min() + _BEAM_WIDTH
        ]

    def _shown(self, patch: Patch, body: Array) -> float:
        return float(patch.window.inside[silhouette_of(body, self._fitter.shape, patch.window.camera)].mean())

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
                *flows, outlines_of(last.body, self._fitter.shape, before.window.camera),
                window.camera.project(last.expected_m(time_s)) - before_px, sigma * PERSON_PX,
            )  # fmt: skip
            points_px = camera.project(window.camera.unproject(before_px + steps_px, 1.0))
            points.append(ImagePoints(camera, points_px, 0.006 + sigma_px / PERSON_PX + 0.15 * sigma))
        return points

    def _where_most_alike(self, observation: Observation) -> Array:
        """The last pose, set down wherever in the view's frame most pixels are the person's."""
        last, (appearance, picture, _) = self._beam[0], observation
        camera, distance_m = appearance.camera, float(appearance.camera.depths_m(last.joints_m[PELVIS]))
        frame, palette = Window.of_frame(picture, camera, appearance.background), appearance.palette
        person_px = self._fitter.shape.height_m * frame.camera.focal_px / distance_m
        box = max(1, round(0.25 * person_px)), max(1, round(0.8 * person_px))
        own = appearance.own_colours
        alike = np.maximum(frame.person_odds(palette), 0) * (1 if own is None else own[frame.bins])
        place_px = transform(camera.homography_from(frame.camera), np.array(cv2.minMaxLoc(cv2.blur(alike, box))[3]))
        return shifted(last.body, camera.unproject(place_px, distance_m) - last.joints_m[PELVIS])
