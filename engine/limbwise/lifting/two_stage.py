"""From one frame's observations to joints, in two stages or in one."""

from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.lifting.gibbs import GibbsSampler, GibbsSchedule
from limbwise.priors.model import Model
from limbwise.priors.networks import DETECTED, FEATURES, JOINT_COUNT, NETWORKS, second_stage_inputs

_MASK_BLUR = 0.05  # A network's mask is rounder than the silhouettes that the model learned from.
_KEYPOINT_BLUR = 0.008


class Inferred(NamedTuple):
    space: Array  # [joint, 3] from the pelvis, in body heights
    plane: Array  # [joint, 2] from the silhouette's centre, in its lengths


class _Stage:
    """One network, less the blocks that are never observed."""

    def __init__(self, model: Model, name: str, unobserved: tuple[str, ...], blurs: dict[str, float]) -> None:
        self._layout = NETWORKS[name]
        blocks = {block: columns for block, columns in self._layout.slices.items() if block not in unobserved}
        self._columns = np.concatenate(list(blocks.values()))
        blur = np.concatenate([np.full(len(columns), blurs.get(block, 0)) for block, columns in blocks.items()])
        wanted = len(blocks["joints"]) + len(blocks.get("placement", ()))
        self._sampler = GibbsSampler(model.mixture(name, self._columns, blur), wanted)

    def estimate(self, values: dict[str, Array], schedule: GibbsSchedule, random: np.random.Generator) -> Array:
        return self._sampler.estimate(self._layout.pack(values)[self._columns], schedule, random)


def _unobserved(detector: bool, silhouette: bool) -> tuple[str, ...]:
    return (() if detector else DETECTED) + (() if silhouette else (*FEATURES, "extent"))


class TwoStage:
    def __init__(self, model: Model, detector: bool, silhouette: bool = True) -> None:
        unobserved, mask_blur = _unobserved(detector, silhouette), _MASK_BLUR * detector
        blur = _KEYPOINT_BLUR if detector else model.plane_error
        self._first = _Stage(model, "plane", unobserved, dict.fromkeys(FEATURES, mask_blur))
        self._second = _Stage(model, "space", unobserved, {"plane": blur, "extent": mask_blur})

    def infer(self, values: dict[str, Array], schedule: GibbsSchedule, random: np.random.Generator) -> Inferred:
        plane = self._first.estimate(values, schedule, random).reshape(JOINT_COUNT, 2)
        inputs = second_stage_inputs(plane, values.get("centre", np.full(1, np.nan)))
        if "keypoints" in values:  # What the first stage only guessed stays missing.
            inputs["plane"][np.isnan(values["keypoints"])] = np.nan
        space = self._second.estimate(values | inputs, schedule, random).reshape(JOINT_COUNT, 3)
        return Inferred(space - space[0], plane)


class OneStage:
    def __init__(self, model: Model, detector: bool, silhouette: bool = True) -> None:
        blurs = dict.fromkeys(FEATURES, _MASK_BLUR * detector)
        self._only = _Stage(model, "direct", _unobserved(detector, silhouette), blurs)

    def infer(self, values: dict[str, Array], schedule: GibbsSchedule, random: np.random.Generator) -> Inferred:
        inferred = self._only.estimate(values, schedule, random)
        space, pelvis, log_scale = inferred[:-3].reshape(JOINT_COUNT, 3), inferred[-3:-1], inferred[-1]
        return Inferred(space - space[0], pelvis + np.exp(log_scale) * (space - space[0])[:, :2])
