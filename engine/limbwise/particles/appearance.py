"""One view's appearance model, its observation at one moment, and the patch of it around the body."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import Shape
from limbwise.body.skeleton import JOINTS
from limbwise.geometry.camera import Camera
from limbwise.media.picture import Picture
from limbwise.particles.cost_maps import Evidence, gather
from limbwise.particles.lift import ImagePoints
from limbwise.particles.part_colours import NO_COLOURS, PartColours, learn_palette
from limbwise.silhouettes.background import Background
from limbwise.silhouettes.colours import Palette
from limbwise.silhouettes.outlines import silhouette_of
from limbwise.silhouettes.overlap import agreement
from limbwise.silhouettes.window import Window
from limbwise.tracking.person import TrackedPose


@dataclass(eq=False)
class AppearanceModel:
    """Each camera renders colours in its own way, so each learns its own."""

    camera: Camera
    background: Background | None = None
    palette: Palette | None = None
    colours: Array = field(default_factory=NO_COLOURS.copy)


class Observation(NamedTuple):
    appearance: AppearanceModel
    picture: Picture
    tracked: TrackedPose | None = None

    @property
    def points(self) -> ImagePoints:
        """The keypoints; NaN without any."""
        points_px = self.tracked.xy_px[: len(JOINTS)] if self.tracked else np.full((len(JOINTS), 2), np.nan)
        return ImagePoints(self.appearance.camera, points_px)

    @property
    def observed(self) -> Array:
        """[joint]: false where the keypoints say that it is hidden or outside the picture."""
        return self.tracked.observed[: len(JOINTS)] if self.tracked else np.ones(len(JOINTS), bool)

    def around(self, body: Array, shape: Shape, learning: bool = False) -> "Patch":
        """With `learning`, or in a view's first observation, the body says which colours are the person's."""
        appearance, mask = self.appearance, self.tracked.mask if self.tracked else None
        window = Window.cut(
            self.picture, appearance.camera, shape.joints_m(body), shape.height_m, appearance.background, mask
        )
        if learning or appearance.palette is None:
            appearance.palette = learn_palette(window, silhouette_of(body, shape, window.camera), appearance.palette)
        return Patch(appearance, window, gather(window, appearance.palette, appearance.colours))


class Patch(NamedTuple):
    appearance: AppearanceModel
    window: Window
    evidence: Evidence

    def with_colours_of(self, body: Array, shape: Shape) -> "Patch":
        """Teach the appearance model each part's colours."""
        self.appearance.colours = PartColours.learn(self.window, self.evidence.maps.clusters, body, shape).costs()
        return self._replace(
            evidence=replace(self.evidence, maps=self.evidence.maps._replace(colours=self.appearance.colours))
        )

    def scores(self, body: Array, shape: Shape) -> tuple[float, float, float]:
        """Overlap, edge distance in the frame's pixels, and how much of the scene behind the body is known."""
        window, evidence = self.window, self.evidence
        covered = silhouette_of(body, shape, window.camera) & window.inside
        overlap, edge_px = agreement(evidence.odds > 0, evidence.edges, covered)
        trust = float(window.scene_trust[covered].mean()) if covered.any() else 0.0
        return overlap, edge_px * self.appearance.camera.focal_px / window.camera.focal_px, trust
