"""The unit of a calibration's lengths, which no calibration file states."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit

_UNITS_M = {"metres": 1, "decimetres": 0.1, "centimetres": 0.01, "millimetres": 0.001, "inches": 0.0254}
HUMAN_M = (0.55, 2.5)
_NEAR_ORIGIN = 30  # A camera no more units than this from the origin is taken to be in metres.


def scaled(calibration: tuple[Camera, ...], unit_m: float) -> tuple[Camera, ...]:
    return tuple(replace(camera, translation_m=unit_m * camera.translation_m) for camera in calibration)


def unit_from_height(measured: float, given_m: float | None, assumed_m: float) -> float:
    """The unit, in metres, that brings a person who is `measured` units tall nearest to their height."""
    human = {name: measured * each for name, each in _UNITS_M.items() if HUMAN_M[0] < measured * each < HUMAN_M[1]}
    if given_m is None and len(human) > 1:
        readings = " or ".join(f"{height_m:.2f} m tall if it is in {name}" for name, height_m in human.items())
        detail = f"The calibration's unit is unclear: the person is {readings}. Give height_m, which tells the unit."
        raise LimbwiseError("calibration_mismatch", detail)
    return min(_UNITS_M.values(), key=lambda unit_m: abs(np.log(measured * unit_m / (given_m or assumed_m))))


def unit_from_floor(camera: Camera, up: Array, floor_m: float) -> float:
    """For a lone camera, which measures no person: the unit that puts the origin nearest to the floor, as seen from it.

    `up` and the floor's height along it are in the camera's frame.
    """
    distance = float(np.linalg.norm(camera.translation_m))
    if distance < _NEAR_ORIGIN:
        return 1
    dip = unit(camera.translation_m) @ up
    possible = [
        each for each in _UNITS_M.values() if each != _UNITS_M["decimetres"] and each * distance < 10 * _NEAR_ORIGIN
    ]
    return min(possible, key=lambda unit_m: abs(dip - floor_m / (unit_m * distance)), default=1)
