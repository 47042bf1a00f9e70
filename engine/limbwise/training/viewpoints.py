"""Where people put their cameras."""

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array


def random_views(count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Rotations [count, 3, 3] from a Y-up world to cameras aimed at the pelvis, and their distances in body heights."""
    heading = random.uniform(0, 2 * np.pi, count)
    downward = np.radians(
        np.where(random.random(count) < 0.75, random.normal(5, 7, count), random.normal(16, 16, count))
    )
    roll = np.radians(random.normal(0, 2.5, count))
    rotations = Rotation.from_euler("yxz", np.column_stack([heading, np.pi + downward, roll])).as_matrix()
    return rotations, np.exp(random.uniform(np.log(1.2), np.log(4.5), count))
