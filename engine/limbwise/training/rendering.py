"""Examples from motion data: varied bodies in varied clothes, drawn as silhouettes from many viewpoints."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body.frames import part_axes
from limbwise.body.model import SIZES
from limbwise.body.parts import CAPSULE_PARTS, KINDS, PART_KINDS, PART_ORIGINS, Shape
from limbwise.body.skeleton import JOINTS
from limbwise.geometry.rotations import unit
from limbwise.silhouettes.drawing import paint_capsules
from limbwise.silhouettes.features import describe
from limbwise.silhouettes.figure import feature_values
from limbwise.training.augmentation import varied_motion
from limbwise.training.examples import Examples, packed_features
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.viewpoints import random_views

_CANVAS_PX, _PERSON_PX = 160, 96
_LENGTH_SIGMA, _GIRTH_SIGMA = 0.04, 0.1
_CLOTH, _SKIN = 1, 2
_CAPSULE_KINDS = np.array(KINDS)[PART_KINDS[CAPSULE_PARTS]]
_BARE_CHANCE = {
    "head": 0.9,
    "upper_arm": 0.25,
    "forearm": 0.65,
    "thigh": 0.15,
    "shin": 0.4,
    "torso": 0.04,
    "foot": 0.04,
}
_CHUNK = 1000


def render_examples(
    library: MotionLibrary, count: int, random: np.random.Generator, tick: Callable[[int], None]
) -> Examples:
    chunks = np.array_split(np.arange(count), count // _CHUNK + 1)
    joints = np.concatenate([_varied_joints(library, len(rows), random) for rows in chunks])
    rotations, distances = random_views(count, random)
    joints = (joints - joints[:, :1]) @ rotations.transpose(0, 2, 1)
    joints[..., 2] += distances[:, None]
    # As in a job, the camera aims at the middle of the figure.
    middle = unit((joints.min(1) + joints.max(1)) / 2)
    aim = Rotation.from_rotvec(np.cross(middle, (0, 0, 1))).as_matrix()
    joints, up = joints @ aim.transpose(0, 2, 1), (aim @ rotations[:, :, 1:2])[..., 0]

    capsules, focal_px = Shape(1).capsules_m, _PERSON_PX * distances
    features, lens = [], np.empty((count, 3))
    bare_chance = np.array([_BARE_CHANCE[kind] for kind in _CAPSULE_KINDS])
    for example in range(count):
        if example % _CHUNK == 0:
            tick(example)
            frames = part_axes(joints[example : example + _CHUNK])[:, CAPSULE_PARTS]
        ends = joints[example, PART_ORIGINS[CAPSULE_PARTS], None] + capsules[..., :3] @ frames[
            example % _CHUNK
        ].transpose(0, 2, 1)
        radii = (
            capsules[..., 3] * random.normal(1, _GIRTH_SIGMA) * random.normal(1, _GIRTH_SIGMA / 2, (len(capsules), 2))
        )
        bare = random.random(len(KINDS))[PART_KINDS[CAPSULE_PARTS]] < bare_chance
        canvas = _paint(ends, radii, bare, focal_px[example])
        shape = describe(canvas > 0, canvas == _SKIN)
        # Where a person stands in the frame says nothing when the camera may be anywhere.
        features.append(packed_features(feature_values(shape, random.normal((0, 0, 0.45), 0.25))).astype(np.float32))
        lens[example] = np.append(focal_px[example], shape.centre_px - (_CANVAS_PX - 1) / 2) / shape.length_px
    return Examples(np.array(features), joints, lens, up)


def _varied_joints(library: MotionLibrary, count: int, random: np.random.Generator) -> Array:
    """[example, joint, 3] in body heights, each with proportions of its own."""
    pose = varied_motion(library, count, np.zeros(1), random)
    return pose.markers_m(random.normal(1, _LENGTH_SIGMA, (count, len(SIZES))))[:, : len(JOINTS)]


def _paint(ends: Array, radii: Array, bare: Array, focal_px: float) -> Array:
    colours = np.where(bare, _SKIN, _CLOTH).repeat(2).reshape(-1, 2)
    colours[_CAPSULE_KINDS == "head", 1], colours[_CAPSULE_KINDS == "forearm", 1] = _CLOTH, _SKIN  # hair, and a hand
    return paint_capsules(ends, radii, focal_px, _CANVAS_PX, colours)
