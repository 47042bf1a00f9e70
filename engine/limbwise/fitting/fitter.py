"""What is known of one person, and the steps that every fit of them shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.lift import Lift, Marks
from limbwise.body.parts import TORSO, Shape
from limbwise.body.skeleton import HIPS, JOINTS, PELVIS
from limbwise.evidence.detector import Sighting
from limbwise.fitting.eye import Cutout, Glimpse
from limbwise.samplers.amdmc import Posterior, Sampler
from limbwise.samplers.habits import Habits
from limbwise.samplers.potentials import Potentials, anchors
from limbwise.samplers.schedule import Schedule
from limbwise.samplers.search import anneal
from limbwise.scoring.scorer import Scorer

# In body heights. The network's hips are far from the joints' centres.
_KEYPOINT_SPREAD = np.where(np.isin(range(len(JOINTS)), [PELVIS, *HIPS]), 0.012, 0.007)
_KEYPOINT_DEPTH_SPREAD, _KEYPOINT_CEILING = 0.06, 25


@dataclass(frozen=True)
class Fit:
    """The scores are those of `Cutout.scores`, for each cutout."""

    body: Array  # [7, part]
    joints_m: Array  # [joint, 3]
    cutouts: Sequence[Cutout]
    overlaps: Array
    edge_distances_px: Array
    scene_trusts: Array


@dataclass
class Fitter:
    scorer: Scorer
    sampler: Sampler
    random: np.random.Generator
    habits: Habits
    shape: Shape

    def cut(self, glimpses: Sequence[Glimpse], body: Array, learning: bool = False) -> list[Cutout]:
        return [glimpse.around(body, self.shape, learning) for glimpse in glimpses]

    def posterior(self, cutouts: Sequence[Cutout], *pulls: Array) -> Posterior:
        """Valid until the scorer looks at other windows."""
        self.scorer.look([(cutout.window.camera, cutout.evidence.maps) for cutout in cutouts], self.shape)
        return Posterior(self.scorer, Potentials.of(self.shape, *pulls), self.habits)

    def anneal(self, start: Array, posterior: Posterior, schedule: Schedule) -> Array:
        return anneal(start, posterior, self.shape, self.sampler, schedule, self.random)

    def lift(self, marks: Sequence[Marks], depths_m: Array | None, depth_spread: Array | float) -> Lift:
        return Lift(marks, self.habits.residuals, depths_m, depth_spread)

    def lifted_afresh(self, marks: Sequence[Marks], sighting: Sighting | None) -> tuple[Array, Shape]:
        """`sighting` is in the first of the marks' views."""
        depths_m = np.append(np.nan, sighting.xyz_m[1:, 2]) if sighting else None
        return self.lift(marks, depths_m, 0.04).afresh(self.shape.height_m)

    def pulls(self, marks: Marks, body: Array, depth_spread: Array | float, ceiling: float) -> Array:
        """Anchors at pixels, at the body's own depths. Spreads are in body heights."""
        camera, height_m = marks.camera, self.shape.height_m
        points_m = camera.unproject(marks.points_px, camera.depths_m(self.shape.joints_m(body)))
        return anchors(camera.position_m, points_m, marks.spread * height_m, depth_spread * height_m, ceiling)

    def keypoint_pulls(self, glimpses: Sequence[Glimpse], body: Array) -> list[Array]:
        pulls, height_m = [], self.shape.height_m
        for camera, sighting in ((each.eye.camera, each.sighting) for each in glimpses if each.sighting):
            points_m = camera.unproject(sighting.xy_px, camera.depths_m(body[:3, TORSO]) + sighting.xyz_m[:, 2])
            across_m, along_m = (
                height_m * _KEYPOINT_SPREAD / np.sqrt(0.1 + sighting.confidence),
                height_m * _KEYPOINT_DEPTH_SPREAD,
            )
            pulls.append(anchors(camera.position_m, points_m, across_m, along_m, _KEYPOINT_CEILING))
        return pulls

    def judged(self, body: Array, cutouts: Sequence[Cutout]) -> Fit:
        scores = np.array([cutout.scores(body, self.shape) for cutout in cutouts])
        return Fit(body, self.shape.joints_m(body), cutouts, *scores.T)
