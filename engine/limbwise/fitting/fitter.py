"""What is known of one person, and the steps that every fit of them shares."""

from dataclasses import dataclass, field

import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.body.lift import Lift
from limbwise.body.parts import TORSO, Shape
from limbwise.body.skeleton import HIPS, JOINTS, PELVIS
from limbwise.evidence.appearance import NO_COLOURS
from limbwise.evidence.background import Background
from limbwise.evidence.colours import Palette
from limbwise.evidence.cost_maps import Evidence, agreement, gather
from limbwise.evidence.detector import Sighting
from limbwise.evidence.window import Window
from limbwise.media.picture import Picture
from limbwise.samplers.amdmc import Posterior, Sampler
from limbwise.samplers.habits import Habits
from limbwise.samplers.potentials import Potentials, anchors
from limbwise.samplers.schedule import Schedule
from limbwise.samplers.search import anneal
from limbwise.scoring.outlines import silhouette_of
from limbwise.scoring.scorer import Scorer

# In body heights. The network's hips are far from the joints' centres.
_KEYPOINT_SPREAD = np.where(np.isin(range(len(JOINTS)), [PELVIS, *HIPS]), 0.012, 0.007)
_KEYPOINT_DEPTH_SPREAD, _KEYPOINT_CEILING = 0.06, 25


@dataclass(frozen=True)
class Fit:
    body: Array  # [7, part]
    joints_m: Array  # [joint, 3]
    window: Window
    evidence: Evidence
    overlap: float
    edge_distance_px: float  # in the frame's pixels
    scene_trust: float  # how much of the scene behind the body the background model knows


@dataclass
class Fitter:
    """The camera's frame is the world."""

    camera: Camera
    scorer: Scorer
    sampler: Sampler
    random: np.random.Generator
    habits: Habits
    shape: Shape
    background: Background | None = None
    palette: Palette | None = None
    colours: Array = field(default_factory=NO_COLOURS.copy)

    def window(self, picture: Picture, body: Array, sighting: Sighting | None) -> Window:
        mask = sighting.mask if sighting else None
        return Window.cut(picture, self.camera, self.shape.joints_m(body), self.shape.height_m, self.background, mask)

    def evidence(self, window: Window) -> Evidence:
        assert self.palette is not None, "the first fit learns the palette"
        return gather(window, self.palette, self.colours)

    def posterior(self, window: Window, evidence: Evidence, *pulls: Array) -> Posterior:
        """Valid until the scorer looks at another window."""
        self.scorer.look(window.camera, evidence.maps, self.shape)
        return Posterior(self.scorer, Potentials.of(self.shape, *pulls), self.habits)

    def anneal(self, start: Array, posterior: Posterior, schedule: Schedule) -> Array:
        return anneal(start, posterior, self.shape, self.sampler, schedule, self.random)

    def lift(
        self, points_px: Array, spread: Array | float, depths_m: Array | None, depth_spread: Array | float
    ) -> Lift:
        return Lift(self.camera, self.habits.residuals, points_px, spread, depths_m, depth_spread)

    def lifted_afresh(self, points_px: Array, sighting: Sighting | None) -> tuple[Array, Shape]:
        depths_m = np.append(np.nan, sighting.xyz_m[1:, 2]) if sighting else None
        return self.lift(points_px, 0.012, depths_m, 0.04).afresh(self.shape.height_m)

    def pulls(
        self, points_px: Array, body: Array, spread: Array | float, depth_spread: Array | float, ceiling: float
    ) -> Array:
        """Anchors at pixels, at the body's own depths. Spreads are in body heights."""
        points_m = self.camera.unproject(points_px, self.shape.joints_m(body)[:, 2])
        return anchors(points_m, spread * self.shape.height_m, depth_spread * self.shape.height_m, ceiling)

    def keypoint_pulls(self, sighting: Sighting, body: Array) -> Array:
        points_m = self.camera.unproject(sighting.xy_px, body[2, TORSO] + sighting.xyz_m[:, 2])
        across_m = self.shape.height_m * _KEYPOINT_SPREAD / np.sqrt(0.1 + sighting.confidence)
        return anchors(points_m, across_m, _KEYPOINT_DEPTH_SPREAD * self.shape.height_m, _KEYPOINT_CEILING)

    def judged(self, body: Array, window: Window, evidence: Evidence) -> Fit:
        covered = silhouette_of(body, self.shape, window.camera) & window.inside
        overlap, edge_px = agreement(evidence.odds > 0, evidence.edges, covered)
        edge_px *= self.camera.focal_px / window.camera.focal_px
        trust = float(window.scene_trust[covered].mean()) if covered.any() else 0.0
        return Fit(body, self.shape.joints_m(body), window, evidence, overlap, edge_px, trust)


def depths_behind_pelvis_m(joints_m: Array) -> Array:
    """[joint] as `Lift` takes them: the pelvis's own entry is its distance."""
    return np.append(joints_m[PELVIS, 2], joints_m[1:, 2] - joints_m[PELVIS, 2])
