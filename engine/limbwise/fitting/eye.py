"""One camera's part in a fit: what has been learned through it, and what it shows at one moment."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.body.parts import Shape
from limbwise.evidence.appearance import NO_COLOURS, PartColours, learn_palette
from limbwise.evidence.background import Background
from limbwise.evidence.colours import Palette
from limbwise.evidence.cost_maps import Evidence, agreement, gather
from limbwise.evidence.detector import Sighting
from limbwise.evidence.window import Window
from limbwise.media.picture import Picture
from limbwise.scoring.outlines import silhouette_of


@dataclass(eq=False)
class Eye:
    """Each camera renders colours in its own way, so each learns its own."""

    camera: Camera
    background: Background | None = None
    palette: Palette | None = None
    colours: Array = field(default_factory=NO_COLOURS.copy)


class Glimpse(NamedTuple):
    eye: Eye
    picture: Picture
    sighting: Sighting | None = None

    def around(self, body: Array, shape: Shape, learning: bool = False) -> "Cutout":
        """With `learning`, or in an eye's first glimpse, the body says which colours are the person's."""
        eye, mask = self.eye, self.sighting.mask if self.sighting else None
        window = Window.cut(self.picture, eye.camera, shape.joints_m(body), shape.height_m, eye.background, mask)
        if learning or eye.palette is None:
            eye.palette = learn_palette(window, silhouette_of(body, shape, window.camera), eye.palette)
        return Cutout(eye, window, gather(window, eye.palette, eye.colours))


class Cutout(NamedTuple):
    eye: Eye
    window: Window
    evidence: Evidence

    def with_colours_of(self, body: Array, shape: Shape) -> "Cutout":
        """Teach the eye each part's colours."""
        self.eye.colours = PartColours.learn(self.window, self.evidence.maps.clusters, body, shape).costs()
        return self._replace(
            evidence=replace(self.evidence, maps=self.evidence.maps._replace(colours=self.eye.colours))
        )

    def scores(self, body: Array, shape: Shape) -> tuple[float, float, float]:
        """Overlap, edge distance in the frame's pixels, and how much of the scene behind the body is known."""
        window, evidence = self.window, self.evidence
        covered = silhouette_of(body, shape, window.camera) & window.inside
        overlap, edge_px = agreement(evidence.odds > 0, evidence.edges, covered)
        trust = float(window.scene_trust[covered].mean()) if covered.any() else 0.0
        return overlap, edge_px * self.eye.camera.focal_px / window.camera.focal_px, trust
