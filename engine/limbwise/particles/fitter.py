"""What is known of one person, and the steps that every fit of them shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import TORSO, Shape
from limbwise.body.skeleton import HIPS, JOINTS, NECK, PELVIS, SHOULDERS
from limbwise.particles.appearance import Observation, Patch
from limbwise.particles.lift import ImagePoints, Lift
from limbwise.particles.samplers.amdmc import ALL_PARTS, Posterior, Sampler
from limbwise.particles.samplers.ground import Ground
from limbwise.particles.samplers.pose_prior import PosePrior
from limbwise.particles.samplers.potentials import Potentials, anchors
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.samplers.search import anneal, best, final, finish, slide
from limbwise.particles.scoring.scorer import Scorer
from limbwise.tracking.person import TrackedPose

# In body heights. The network's hips are far from the joints' centres.
_KEYPOINT_SIGMA = np.where(np.isin(range(len(JOINTS)), [PELVIS, *HIPS]), 0.012, 0.007)
_KEYPOINT_DEPTH_SIGMA, _KEYPOINT_CEILING = 0.06, 25
PIN_CEILING = 300
"""The most that leaving a joint which the user insists on costs: more than any picture can offer for it."""
EXACT_CLICK, GOOD_CLICK, ROUGH_CLICK = 0.008, 0.018, 0.07
"""Sigmas of a user's joints, in body heights."""
CLICK_CEILING = 12
FREE_DEPTH = 1e3
"""A sigma, in body heights, that leaves a depth open."""


@dataclass(frozen=True)
class Fit:
    """The scores are those of `Patch.scores`, for each patch."""

    body: Array  # [7, part]
    joints_m: Array  # [joint, 3]
    patches: Sequence[Patch]
    overlaps: Array
    edge_distances_px: Array
    scene_trusts: Array


@dataclass
class Fitter:
    scorer: Scorer
    sampler: Sampler
    random: np.random.Generator
    pose_prior: PosePrior
    shape: Shape
    ground: Ground | None = None  # where nothing else tells depths
    shoulder_drop: float = 0  # share of the spine by which the user's shoulders lie under the body's

    def as_clicked(self, joints_m: Array) -> Array:
        """[joint, 3] with the shoulders where the user takes them to be, since people differ on that by centimetres."""
        moved_m = joints_m.copy()
        moved_m[SHOULDERS] += self.shoulder_drop * (joints_m[PELVIS] - joints_m[NECK])
        return moved_m

    def cut(self, observations: Sequence[Observation], body: Array, learning: bool = False) -> list[Patch]:
        return [observation.around(body, self.shape, learning) for observation in observations]

    def posterior(self, patches: Sequence[Patch], *anchor_sets: Array) -> Posterior:
        """Valid until the scorer is given other views."""
        self.scorer.set_views([(patch.window.camera, patch.evidence.maps) for patch in patches], self.shape)
        return Posterior(self.scorer, Potentials.of(self.shape, *anchor_sets), self.pose_prior, self.ground)

    def anneal(self, start: Array, posterior: Posterior, schedule: Schedule) -> Array:
        return anneal(start, posterior, self.shape, self.sampler, schedule, self.random)

    def refine(self, start: Array, posterior: Posterior, schedule: Schedule, parts: Sequence[int] = ALL_PARTS) -> Array:
        """One run of the sampler, with no search."""
        return best(posterior, start, final(self.sampler(start, posterior, schedule, self.random, parts)))

    def try_briefly(self, guess: Array, posterior: Posterior, schedule: Schedule) -> Array:
        return self.refine(slide(guess, posterior, self.shape.height_m, 0.015), posterior, schedule.brief)

    def finish(self, body: Array, posterior: Posterior, schedule: Schedule) -> Array:
        return finish(body, posterior, self.shape, self.sampler, schedule, self.random)

    def lift(self, points: Sequence[ImagePoints], depths_m: Array | None, depth_sigma: Array | float) -> Lift:
        return Lift(points, self.pose_prior.residuals, depths_m, depth_sigma)

    def lift_from_scratch(self, points: Sequence[ImagePoints], tracked: TrackedPose | None) -> tuple[Array, Shape]:
        """`tracked` is in the first of the views of `points`."""
        depths_m = np.append(np.nan, self.shape.height_m * tracked.depths[1 : len(JOINTS)]) if tracked else None
        return self.lift(points, depths_m, 0.04).from_scratch(self.shape.height_m)

    def anchors_at(self, points: ImagePoints, body: Array, depth_sigma: Array | float, ceiling: float) -> Array:
        """Anchors at pixels, at the body's own depths. Sigmas are in body heights."""
        camera, height_m = points.camera, self.shape.height_m
        points_m = camera.unproject(points.points_px, camera.depths_m(self.shape.joints_m(body)))
        return anchors(camera.position_m, points_m, points.sigma * height_m, depth_sigma * height_m, ceiling)

    def keypoint_anchors(self, observations: Sequence[Observation], body: Array) -> list[Array]:
        anchor_sets, height_m = [], self.shape.height_m
        for each in observations:
            if each.tracked:
                camera, depths_m = each.appearance.camera, height_m * each.tracked.depths[: len(JOINTS)]
                points_m = camera.unproject(
                    each.points.points_px, camera.depths_m(body[:3, TORSO]) + np.nan_to_num(depths_m)
                )
                across_m = height_m * _KEYPOINT_SIGMA / np.sqrt(0.1 + each.tracked.confidence[: len(JOINTS)])
                along_m = height_m * np.where(np.isnan(depths_m), FREE_DEPTH, _KEYPOINT_DEPTH_SIGMA)
                ceilings = np.maximum(_KEYPOINT_CEILING, PIN_CEILING * each.tracked.overruled[: len(JOINTS)])
                anchor_sets.append(anchors(camera.position_m, points_m, across_m, along_m, ceilings))
        return anchor_sets

    def scored(self, body: Array, patches: Sequence[Patch]) -> Fit:
        scores = np.array([patch.scores(body, self.shape) for patch in patches])
        return Fit(body, self.shape.joints_m(body), patches, *scores.T)
