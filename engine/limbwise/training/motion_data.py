"""Motion capture to learn from: an .npz of [frame, joint, 3] clips in millimetres with Y up, and their `names`."""

import csv
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.errors import LimbwiseError

FILE_NAME = "motion.npz"
_BALANCE = 0.6  # A subject's share of the samples grows as its frames to the power of 1 minus this.


@dataclass(frozen=True)
class MotionData:
    xyz_m: Array  # [frame, joint, 3]
    subjects: Array  # [frame] names

    @classmethod
    def load(cls, folder: Path) -> "MotionData":
        """A `clips.csv` beside the file, with the columns `clip` and `subject`, says which clips share a person."""
        path = folder / FILE_NAME
        try:
            with np.load(path, allow_pickle=False) as archive:
                clips = dict(archive)
            columns = [[sk.joint_index(str(name)) for name in clips["names"]].index(j) for j in range(len(sk.JOINTS))]
            tracks = {name: clip[:, columns][..., [0, 1, 2]] / 1000 for name, clip in clips.items() if name != "names"}
            xyz_m = np.concatenate(list(tracks.values()))
            subject_of = _subjects(folder / "clips.csv")
        except (
            OSError,
            ValueError,
            KeyError,
            IndexError,
            TypeError,
            EOFError,
            zlib.error,
            zipfile.BadZipFile,
        ) as error:
            detail = (
                f"{path} cannot be used ({error}). It must hold arrays [frame, joint, 3], and `names` "
                f"with all of: {', '.join(sk.JOINTS)}."
            )
            raise LimbwiseError("invalid_training_data", detail) from None
        subjects = np.repeat([subject_of.get(name, name) for name in tracks], [len(track) for track in tracks.values()])
        whole = np.isfinite(xyz_m).all((1, 2))
        thigh_m = np.linalg.norm(xyz_m[whole, sk.LEFT_HIP] - xyz_m[whole, sk.LEFT_KNEE], axis=1)
        if not whole.any() or not 0.1 < np.median(thigh_m) < 1:
            raise LimbwiseError("invalid_training_data", f"{path} must hold whole poses in millimetres.")
        if (xyz_m[whole, sk.NECK] - xyz_m[whole, sk.PELVIS]).mean(0).argmax() != 1:
            raise LimbwiseError("invalid_training_data", f"{path} must have Y up, but its trunks do not rise along Y.")
        return cls(xyz_m[whole], subjects[whole])

    @classmethod
    def joined(cls, parts: list["MotionData"]) -> "MotionData":
        return cls(np.concatenate([part.xyz_m for part in parts]), np.concatenate([part.subjects for part in parts]))

    def only(self, chosen: Array) -> "MotionData":
        return MotionData(self.xyz_m[chosen], self.subjects[chosen])

    def sample(self, count: int, random: np.random.Generator) -> Array:
        """[count, joint, 3] with the pelvis over the origin, balanced over subjects, and half of them mirrored."""
        _, subject, frames = np.unique(self.subjects, return_inverse=True, return_counts=True)
        chances = frames[subject] ** -_BALANCE
        poses_m = self.xyz_m[random.choice(len(chances), count, p=chances / chances.sum())]
        poses_m[::2] = poses_m[::2, sk.MIRRORED] * (-1, 1, 1)
        return poses_m - poses_m[:, :1] * (1, 0, 1)


def _subjects(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["clip"]: row["subject"] for row in csv.DictReader(file)}
