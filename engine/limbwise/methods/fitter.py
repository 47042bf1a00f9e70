"""Fitting the part-based body to single frames: the first, which also teaches it the person, and those that follow."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.body.lift import lift
from limbwise.body.parts import KINDS, TORSO, Shape, shifted
from limbwise.body.skeleton import HIPS, JOINTS, PELVIS
from limbwise.evidence.appearance import NO_COLOURS, PartColours, learn_palette
from limbwise.evidence.background import Background
from limbwise.evidence.colours import Palette
from limbwise.evidence.cost_maps import Evidence, agreement, gather
from limbwise.evidence.detector import Sighting
from limbwise.evidence.window import Window
from limbwise.media.picture import Picture
from limbwise.samplers.amdmc import ALL_PARTS, Posterior, Sampler
from limbwise.samplers.potentials import Potentials, anchors
from limbwise.samplers.schedule import Schedule
from limbwise.samplers.search import best, final, recover_limbs, slide
from limbwise.scoring.outlines import silhouette_of
from limbwise.scoring.scorer import Scorer
import os
T=lambda k,v: float(os.environ.get(k,v))

# How fast each joint tends to stray from its expected place, in body heights a second.
_AGILITY = np.array([0.25, 0.25, 0.3, 0.3, 0.3, 0.6, 0.6, 1.0, 1.0, 0.25, 0.25, 0.5, 0.5, 0.7, 0.7, 0.8, 0.8])
_MOMENTUM = 0.6
_FIRST_ROUNDS = 4
_GIRTH_SPREAD = 0.12


@dataclass(frozen=True)
class Fit:
    body: Array  # [7, part]
    joints_m: Array  # [joint, 3]
    overlap: float
    edge_distance_px: float  # in the frame's pixels
    scene_trust: float  # how much of the scene around the body the background model knows


@dataclass
class Fitter:
    """The camera's frame is the world."""

    camera: Camera
    scorer: Scorer
    sampler: Sampler
    random: np.random.Generator
    shape: Shape
    background: Background | None = None
    palette: Palette | None = None
    colours: Array | None = None

    def first(self, picture: Picture, body: Array, clicks_px: Array | None, sighting: Sighting | None, schedule: Schedule) -> Fit:
        """Fit, learn the person's colours and size from the fit, and fit again.

        How exact the clicks are is unknown, so each round trusts them as far as the last fit agreed with them.
        """
        height_m, clicked = self.shape.height_m, self.shape
        self.shape = Shape(height_m)
        click_error_heights = 0.07
        for round_ in range(_FIRST_ROUNDS):
            window = self._window(picture, body, sighting)
            self.palette = learn_palette(window, silhouette_of(body, self.shape, window.camera), self.palette)
            evidence = gather(window, self.palette, NO_COLOURS)
            if round_:
                self.colours = PartColours.learn(window, evidence.maps.clusters, body, self.shape).costs()
                evidence = replace(evidence, maps=evidence.maps._replace(colours=self.colours))
            pulls = [self._sighted(sighting, body)] if sighting else []
            if clicks_px is not None:
                points_m = self.camera.unproject(clicks_px, self.shape.joints_m(body)[:, 2])
                pulls.append(anchors(points_m, click_error_heights * height_m, 1e3, 12))
            body = self._anneal(body, self._posterior(window, evidence, pulls), schedule, tries=3)
            if round_:
                self._fit_girths(body, window, evidence)
            if clicks_px is not None:
                joints_m = self.shape.joints_m(body)
                misses_m = np.linalg.norm(self.camera.unproject(clicks_px, joints_m[:, 2]) - joints_m, axis=1)
                click_error_heights = max(0.008, T('CE',0.8) * float(np.nanmedian(misses_m)) / height_m)
            exactness = min(1, (0.018 / click_error_heights) ** 2) if clicks_px is not None else 0.5
            self.shape = replace(self.shape, lengths=1 + exactness * (clicked.lengths - 1))
        self.colours = PartColours.learn(window, evidence.maps.clusters, body, self.shape).costs()
        return self._judged(body, window, evidence)

    def follow(
        self, picture: Picture, last: Fit, velocity_m_s: Array, elapsed_s: float, sighting: Sighting | None, schedule: Schedule
    ) -> Fit:
        """Fit a frame, starting from the one `elapsed_s` before, in which the joints moved at [joint, 3]."""
        assert self.palette is not None and self.colours is not None
        expected_m = last.joints_m + _MOMENTUM * velocity_m_s * elapsed_s
        body = shifted(last.body, expected_m[PELVIS] - last.joints_m[PELVIS])
        window = self._window(picture, body, sighting)
        evidence = gather(window, self.palette, self.colours)
        stray_m = self.shape.height_m * (0.01 + T('AG',1)*_AGILITY * abs(elapsed_s))
        pulls = [anchors(expected_m, stray_m, T('AL',1)*stray_m, T('TC',4))]
        if sighting:
            pulls.append(self._sighted(sighting, body))
        body = self._anneal(body, self._posterior(window, evidence, pulls), schedule, tries=1)
        return self._judged(body, window, evidence)

    def lifted(self, points_px: Array, sighting: Sighting | None) -> tuple[Array, Shape]:
        depths_m = sighting.xyz_m[:, 2] if sighting else None
        return lift(points_px, self.camera, self.shape.height_m, depths_m)

    def _window(self, picture: Picture, body: Array, sighting: Sighting | None) -> Window:
        mask = sighting.mask if sighting else None
        return Window.cut(picture, self.camera, self.shape.joints_m(body), self.shape.height_m, self.background, mask)

    def _posterior(self, window: Window, evidence: Evidence, pulls: list[Array]) -> Posterior:
        self.scorer.look(window.camera, evidence.maps, self.shape)
        return Posterior(self.scorer, Potentials.of(self.shape, *pulls))

    def _sighted(self, sighting: Sighting, body: Array) -> Array:
        points_m = self.camera.unproject(sighting.xy_px, body[2, TORSO] + sighting.xyz_m[:, 2])
        across_m = self.shape.height_m * np.where(np.isin(range(len(JOINTS)), [PELVIS, *HIPS]), 0.012, 0.007)
        return anchors(points_m, across_m / np.sqrt(0.1 + sighting.confidence), 0.08 * self.shape.height_m, 25)

    def _anneal(self, body: Array, posterior: Posterior, schedule: Schedule, tries: int) -> Array:
        height_m = self.shape.height_m
        start = body = slide(body, posterior, height_m, 0.03)
        for _ in range(tries):
            fitted = final(self.sampler(start, posterior, schedule, self.random, ALL_PARTS))
            fitted = slide(fitted, posterior, height_m, 0.008)
            body = best(posterior, body, recover_limbs(fitted, posterior, self.shape, self.sampler, schedule, self.random))
        return body

    def _fit_girths(self, body: Array, window: Window, evidence: Evidence) -> None:
        def energy(girths: Array) -> float:
            self.scorer.look(window.camera, evidence.maps._replace(colours=NO_COLOURS), replace(self.shape, girths=girths))
            return float(self.scorer.score_bodies(body[None])[0] + (((girths - 1) / _GIRTH_SPREAD) ** 2).sum() / 2)

        for kind in np.eye(len(KINDS)):
            girths = min((self.shape.girths + step * kind for step in (-0.12, -0.06, 0, 0.06, 0.12)), key=energy)
            self.shape = replace(self.shape, girths=girths)

    def _judged(self, body: Array, window: Window, evidence: Evidence) -> Fit:
        covered = silhouette_of(body, self.shape, window.camera) & window.inside
        overlap, edge_px = agreement(evidence, covered)
        self.debug = evidence, covered, window
        trust = float(window.scene_trust[covered].mean()) if covered.any() else 0.0
        return Fit(body, self.shape.joints_m(body), overlap, edge_px * self.camera.focal_px / window.camera.focal_px, trust)
