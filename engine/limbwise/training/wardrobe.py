"""Random skin, clothes and rooms for rendered people."""

from dataclasses import dataclass

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.parts import KINDS, PART_KINDS

_SKIN_TONES = np.array([(0.96, 0.8, 0.7), (0.85, 0.64, 0.5), (0.62, 0.43, 0.31), (0.33, 0.22, 0.17)])


@dataclass(frozen=True)
class Outfit:
    skin: Array  # RGB, 0 to 1
    top: Array
    bottom: Array
    shoes: Array
    hair: Array
    sleeve: float  # share of the arm that is clothed
    trouser_leg: float

    @classmethod
    def random(cls, random: np.random.Generator) -> "Outfit":
        tone = random.uniform(0, len(_SKIN_TONES) - 1)
        skin = np.array([np.interp(tone, range(len(_SKIN_TONES)), channel) for channel in _SKIN_TONES.T])
        top, bottom = (random.uniform(0.15, 1, 3) * random.uniform(0.1, brightest) for brightest in (1.1, 0.6))
        shoes = random.choice([0.12, 0.5, 0.9]) + random.uniform(-0.08, 0.08, 3)
        hair = random.uniform(0.05, 0.4) * np.array([1, 0.75, 0.5])
        return cls(
            skin, top, bottom, shoes, hair, random.choice([0, 0.3, 0.35, 0.95]), random.choice([0.12, 0.4, 0.97, 0.97])
        )

    def on_mesh(
        self, vertices_m: Array, parts: Array, joints_m: Array, eye_m: Array, random: np.random.Generator
    ) -> tuple[Array, Array]:
        """The colour and added thickness of each vertex of a standing body. `parts` [vertex] index `PARTS`."""
        kind = np.array(KINDS)[PART_KINDS[parts]]
        folded_m = np.column_stack([np.abs(vertices_m[:, 0]), vertices_m[:, 1:]])  # onto the left side

        def share(start: int, end: int) -> Array:
            return np.linalg.norm(folded_m - joints_m[start], axis=1) / np.linalg.norm(joints_m[end] - joints_m[start])

        def near_eye(offset_m: tuple[float, ...], radii_m: tuple[float, ...]) -> Array:
            return (((folded_m - eye_m - offset_m) / radii_m) ** 2).sum(1) < 1

        is_arm, is_head = np.isin(kind, ("upper_arm", "forearm")), kind == "head"
        below_hem = ~is_arm & (vertices_m[:, 1] < joints_m[sk.PELVIS, 1] + random.uniform(0.01, 0.13))
        trousers = below_hem & ((kind == "torso") | (share(sk.LEFT_HIP, sk.LEFT_ANKLE) < self.trouser_leg + 0.1))
        shirt = ~below_hem & ~is_head & (~is_arm | (share(sk.LEFT_SHOULDER, sk.LEFT_WRIST) < self.sleeve))
        above_m, ahead_m = (vertices_m - eye_m)[:, 1:].T
        hair = is_head & (above_m > np.interp(ahead_m, (-0.13, -0.07, 0), (-random.uniform(0.04, 0.1), 0.02, 0.06)))
        colours, thickness_m = np.tile(self.skin, (len(kind), 1)), np.zeros(len(kind))
        for where, colour, most_m in (
            (shirt, self.top, 0.012), (trousers, self.bottom, 0.014), (kind == "foot", self.shoes, 0.014),
            (hair, self.hair, 0.022), (near_eye((0.003, 0.02, 0.015), (0.026, 0.005, 0.03)), self.hair, 0),
            (near_eye((0, 0, 0.012), (0.014, 0.006, 0.02)), 0.8, 0),
            (near_eye((0, 0, 0.012), (0.007, 0.007, 0.02)), 0.08, 0),
            (near_eye((-eye_m[0], -0.068, 0.03), (0.024, 0.008, 0.03)), self.skin * (0.85, 0.6, 0.6), 0),
        ):  # fmt: skip
            colours[where], thickness_m[where] = colour, most_m * random.uniform(0.3, 1)
        folds = np.sin(vertices_m @ random.normal(0, 30, (3, 6)) + random.uniform(0, 7, 6)).mean(1)
        return colours * (1 + 0.2 * folds * (shirt | trousers))[:, None], thickness_m


def room(size: tuple[int, int], random: np.random.Generator) -> Array:
    """A cluttered backdrop, as RGB."""
    width, height = size
    pixels = (
        cv2.resize(random.uniform(70, 210, (3, 3, 1)) + random.normal(0, 18, (3, 3, 3)), size)
        .clip(0, 255)
        .astype(np.uint8)
    )
    for _ in range(25):
        corner = random.uniform(0, (width, 0.7 * height))
        opposite = corner + random.exponential(max(size) / 12, 2)
        colour = random.uniform(30, 230) + random.normal(0, 30, 3)
        cv2.rectangle(
            pixels,
            corner.astype(int).tolist(),
            opposite.astype(int).tolist(),
            colour.tolist(),
            int(random.choice([-1, 1])),
        )
    return cv2.GaussianBlur(pixels, (0, 0), 0.8)
