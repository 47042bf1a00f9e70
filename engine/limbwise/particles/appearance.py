"""One view's appearance model, its observation at one moment, and the patch of it around the body."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import map_coordinates

from limbwise.arrays import Array
from limbwise.body.frames import trunk_axes
from limbwise.body.parts import Shape
from limbwise.body.skeleton import JOINTS
from limbwise.geometry.camera import Camera
from limbwise.media.picture import Picture, transform
from limbwise.particles.cost_maps import Evidence, gather
from limbwise.particles.facing import Head, HeadColours
from limbwise.particles.lift import ImagePoints
from limbwise.particles.part_colours import NO_COLOURS, PartColours, learn_palette
from limbwise.silhouettes.background import Background
from limbwise.silhouettes.colours import Palette, density_table
from limbwise.silhouettes.outlines import silhouette_of
from limbwise.silhouettes.overlap import agreement, distance_to_px, touched_regions
from limbwise.silhouettes.window import Window
from limbwise.tracking.person import TrackedPose

_CLEAR_PX, _LEAST_BYSTANDER, _BYSTANDER_MEMORY = 5, 0.1, 0.9


@dataclass(eq=False)
class AppearanceModel:
    """Each camera renders colours in its own way, so each learns its own."""

    camera: Camera
    background: Background | None = None
    palette: Palette | None = None
    colours: Array = field(default_factory=NO_COLOURS.copy)
    head_colours: HeadColours | None = None
    bystanders: Array | float = 0  # [bin]: the density of their colours, times their size over the person's

    @property
    def own_colours(self) -> Array | None:
        """[bin]: the chance that something of this colour, which is not the scene, is the person."""
        if not (palette := self.palette):
            return None
        return palette.familiar * palette.person / (palette.person + self.bystanders)


class Observation(NamedTuple):
    appearance: AppearanceModel
    picture: Picture
    tracked: TrackedPose | None = None

    @property
    def points(self) -> ImagePoints:
        """The keypoints; NaN without any."""
        points_px = self.tracked.xy_px[: len(JOINTS)] if self.tracked else np.full((len(JOINTS), 2), np.nan)
        return ImagePoints(self.appearance.camera, points_px)

    def observed(self, joints_m: Array) -> Array:
        """[joint]: false where the keypoints say that it is hidden or outside the picture, or an occluder hides it."""
        if self.tracked:
            return self.tracked.observed[: len(JOINTS)]
        if not (background := self.appearance.background) or not (occluders := background.occluders):
            return np.ones(len(JOINTS), bool)
        column, row = transform(occluders.stored_from_shown, self.appearance.camera.project(joints_m)).T
        return map_coordinates(occluders.pixels, [row, column], order=0) < 0.5

    def around(self, body: Array, shape: Shape, learning: bool = False) -> "Patch":
        """With `learning`, or in a view's first observation, the body says which colours are the person's."""
        appearance, mask = self.appearance, self.tracked.mask if self.tracked else None
        window = Window.cut(
            self.picture, appearance.camera, shape.joints_m(body), shape.height_m, appearance.background, mask
        )
        if learning or appearance.palette is None:
            appearance.palette = learn_palette(window, silhouette_of(body, shape, window.camera), appearance.palette)
        own = None if learning or mask else appearance.own_colours
        return Patch(appearance, window, gather(window, appearance.palette, appearance.colours, own))


class Patch(NamedTuple):
    appearance: AppearanceModel
    window: Window
    evidence: Evidence

    def with_colours_of(self, body: Array, shape: Shape) -> "Patch":
        """Teach the appearance model each part's colours."""
        self.appearance.colours = PartColours.learn(self.window, self.evidence.maps.clusters, body, shape).costs()
        head = Head.seen(self.window, self.evidence.odds, body, shape)
        self.appearance.head_colours = HeadColours.learn(head, trunk_axes(shape.joints_m(body))[:, 2])
        return self._replace(
            evidence=replace(self.evidence, maps=self.evidence.maps._replace(colours=self.appearance.colours))
        )

    def shown(self, body: Array, shape: Shape) -> float:
        """The share of a body that is within the frame and clear of occluders."""
        covered = silhouette_of(body, shape, self.window.camera)
        return float((self.window.inside & covered).sum() / max(covered.sum(), 1))

    def learn_bystanders(self, body: Array, shape: Shape) -> None:
        """Whoever stands clear of the body in a known scene is somebody else, and may pass close by later."""
        window, covered = self.window, silhouette_of(body, shape, self.window.camera)
        moving = (window.person_odds(self.appearance.palette) > 1) & (window.scene_trust > 0.5)
        apart = moving & ~touched_regions(moving, distance_to_px(covered) < _CLEAR_PX)
        if (size := apart.sum() / max(covered.sum(), 1)) > _LEAST_BYSTANDER:
            seen = np.float32(size) * density_table(window.bins[apart], unseen_share=0)
            self.appearance.bystanders = np.maximum(_BYSTANDER_MEMORY * self.appearance.bystanders, seen)

    def facing_costs(self, body: Array, shape: Shape, joints_m: Array) -> Array:
        """[body]: how little the head, where `body` has it, looks the way that each of [body, joint, 3] faces."""
        if self.appearance.head_colours is None:
            return np.zeros(len(joints_m))
        head = Head.seen(self.window, self.evidence.odds, body, shape)
        return self.appearance.head_colours.costs(head, trunk_axes(joints_m)[..., 2])

    def scores(self, body: Array, shape: Shape) -> tuple[float, float, float]:
        """Overlap, edge distance in the frame's pixels, and how much of the scene behind the body is known."""
        window, evidence = self.window, self.evidence
        covered = silhouette_of(body, shape, window.camera) & window.inside
        overlap, edge_px = agreement(evidence.odds > 0, evidence.edges, covered)
        trust = float(window.scene_trust[covered].mean()) if covered.any() else 0.0
        return overlap, edge_px * self.appearance.camera.focal_px / window.camera.focal_px, trust
