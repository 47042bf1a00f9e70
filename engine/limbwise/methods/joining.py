"""One person's motions in several shots as one, on one floor."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.pose import Pose
from limbwise.body.skeleton import PELVIS
from limbwise.geometry.camera_path import CameraPath
from limbwise.geometry.rotations import level_axes
from limbwise.motion import Motion
from limbwise.result import Notice


def placements(leads: list[Motion]) -> list[tuple[Array, Array]]:
    """For each shot, given someone in it: the rotation and the shift into the frame of the first shot's first camera.

    Nothing tells how the shots lie to each other. So each begins at one place on one floor, seen from one side.
    """
    frames = []
    for lead in leads:
        assert lead.up is not None and lead.floor_m is not None
        start_m = lead.xyz_m[np.isfinite(lead.xyz_m[:, PELVIS, 0]).argmax(), PELVIS]
        frames.append(
            (level_axes(lead.paths[0].rotations[0], lead.up), start_m + (lead.floor_m - start_m @ lead.up) * lead.up)
        )
    (first_axes, first_m), camera = frames[0], leads[0].paths[0].camera(leads[0].cameras.cameras[0], 0)
    turns = [camera.rotation @ first_axes.T @ axes for axes, _ in frames]
    return [
        (turn, camera.from_world(first_m) - turn @ origin_m) for turn, (_, origin_m) in zip(turns, frames, strict=True)
    ]


def joined_path(leads: list[Motion], rows: list[Array], total: int) -> tuple[float, CameraPath]:
    """The first focal length, and the camera in every frame. Through a shot with nobody in it, it is held."""
    path = CameraPath.joined(
        [replace(lead.paths[0], zooms=lead.paths[0].zooms * lead.cameras.cameras[0].focal_px) for lead in leads]
    )
    path = path.only((np.searchsorted(np.concatenate(rows), np.arange(total), "right") - 1).clip(0))
    return float(path.zooms[0]), replace(path, zooms=path.zooms / path.zooms[0])


def joined(parts: list[Motion], rows: list[Array], total: int) -> Motion:
    """The parts are in one world already, and `rows` are their frames. The first gives what they share."""

    def spread(values: list[Array], nothing: float = np.nan) -> Array:
        whole = np.full((total, *values[0].shape[1:]), nothing, values[0].dtype)
        whole[np.concatenate(rows)] = np.concatenate(values)
        return whole

    first, frames = parts[0], dict[tuple[str, str], list[int]]()
    for part, own in zip(parts, rows, strict=True):
        for notice in part.notices:
            frames.setdefault((notice.code, notice.message), []).extend(own[list(notice.frames)].tolist())
    return replace(
        first,
        xyz_m=spread([part.xyz_m for part in parts]),
        radius90_m=spread([part.radius90_m for part in parts]),
        observed=spread([part.observed for part in parts], False),
        fit=spread([part.fit for part in parts]),
        pose=Pose.from_rows(spread([part.pose.rows for part in parts if part.pose])),
        angles90_deg={name: spread([part.angles90_deg[name] for part in parts]) for name in first.angles90_deg},
        contact={name: spread([part.contact[name] for part in parts], False) for name in first.contact},
        notices=[Notice(*kind, tuple(own)) for kind, own in frames.items()],
    )
