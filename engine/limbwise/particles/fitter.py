"""What is known of one person, and the steps that every fit of them shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import TORSO, Shape
from limbwise.body.skeleton import HIPS, JOINTS, PELVIS
from limbwise.particles.appearance import Observation, Patch
from limbwise.particles.lift import Lift, Marks
from limbwise.particles.samplers.amdmc import Posterior, Sampler
from limbwise.particles.samplers.pose_prior import PosePrior
from limbwise.particles.samplers.potentials import Potentials, anchors
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.samplers.search import anneal
from limbwise.particles.scoring.scorer import Scorer
from limbwise.tracking.person import TrackedPose

# In body heights. The network's hips are far from the joints' centres.
_KEYPOINT_SIGMA = np.where(np.isin(range(len(JOINTS)), [PELVIS, *HIPS]), 0.012, 0.007)
_KEYPOINT_DEPTH_SIGMA, _KEYPOINT_CEILING = 0.06, 25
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

    def cut(self, observations: Sequence[Observation], body: Array, learning: bool = False) -> list[Patch]:
        return [observation.around(body, self.shape, learning) for observation in observations]

    def posterior(self, patches: Sequence[Patch], *pulls: Array) -> Posterior:
        """Valid until the scorer looks at other windows."""
        self.scorer.look([(patch.window.camera, patch.evidence.maps) for patch in patches], self.shape)
        return Posterior(self.scorer, Potentials.of(self.shape, *pulls), self.pose_prior)

    def anneal(self, start: Array, posterior: Posterior, schedule: Schedule) -> Array:
        return anneal(start, posterior, self.shape, self.sampler, schedule, self.random)

    def lift(self, marks: Sequence[Marks], depths_m: Array | None, depth_sigma: Array | float) -> Lift:
        return Lift(marks, self.pose_prior.residuals, depths_m, depth_sigma)

    def lifted_afresh(self, marks: Sequence[Marks], tracked: TrackedPose | None) -> tuple[Array, Shape]:
        """`tracked` is in the first of the marks' views."""
        depths_m = np.append(np.nan, self.shape.height_m * tracked.depths[1 : len(JOINTS)]) if tracked else None
        return self.lift(marks, depths_m, 0.04).afresh(self.shape.height_m)

    def pulls(self, marks: Marks, body: Array, depth_sigma: Array | float, ceiling: float) -> Array:
        """Anchors at pixels, at the body's own depths. Sigmas are in body heights."""
        camera, height_m = marks.camera, self.shape.height_m
        points_m = camera.unproject(marks.points_px, camera.depths_m(self.shape.joints_m(body)))
        return anchors(camera.position_m, points_m, marks.sigma * height_m, depth_sigma * height_m, ceiling)

    def keypoint_pulls(self, observations: Sequence[Observation], body: Array) -> list[Array]:
        pulls, height_m = [], self.shape.height_m
        for each in observations:
            if each.tracked:
                camera, depths_m = each.appearance.camera, height_m * each.tracked.depths[: len(JOINTS)]
                points_m = camera.unproject(
                    each.marks.points_px, camera.depths_m(body[:3, TORSO]) + np.nan_to_num(depths_m)
                )
                across_m = height_m * _KEYPOINT_SIGMA / np.sqrt(0.1 + each.tracked.confidence[: len(JOINTS)])
                along_m = height_m * np.where(np.isnan(depths_m), FREE_DEPTH, _KEYPOINT_DEPTH_SIGMA)
                pulls.append(anchors(camera.position_m, points_m, across_m, along_m, _KEYPOINT_CEILING))
        return pulls

    def judged(self, body: Array, patches: Sequence[Patch]) -> Fit:
        scores = np.array([patch.scores(body, self.shape) for patch in patches])
        return Fit(body, self.shape.joints_m(body), patches, *scores.T)
