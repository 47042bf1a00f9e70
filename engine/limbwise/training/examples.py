"""What the networks learn from: features beside the true joints, with the keypoints that a detector would give."""

from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.frames import part_axes
from limbwise.body.model import NEAREST_JOINTS
from limbwise.body.occlusion import hidden_by_body
from limbwise.body.parts import JOINT_PARTS
from limbwise.body.skeleton import JOINTS, RESULT_JOINTS
from limbwise.detection.noise_model import blazepose_noise
from limbwise.priors.networks import FEATURES, JOINT_COUNT, NETWORKS, second_stage_inputs

_DROPPED_IF_HIDDEN, _FACTOR_IF_HIDDEN = 0.5, 1.8
_MAY_DROP = np.array([name.endswith(("elbow", "wrist", "knee", "ankle")) for name in JOINTS])  # never the trunk
_UNFAMILIAR = 1.3  # Real people surprise the network more than rendered ones do.
_ERRORS_TAIL = 6  # degrees of freedom of Student's t


@dataclass(frozen=True)
class Examples:
    """Joints are in body heights, in the frame of a camera aimed at the person. NaN marks what is unknown."""

    features: Array  # [example, feature]
    joints: Array  # [example, joint, 3]
    lens: Array  # [example, 3]: focal length, and the silhouette's centre, in silhouette lengths
    up: Array  # [example, 3]

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__annotations__))

    def only(self, rows: Array | slice) -> "Examples":
        return Examples(*(array[rows] for array in vars(self).values()))

    def plane(self, joints: Array) -> Array:
        return (joints[..., :2] / joints[..., 2:] * self.lens[:, None, :1] - self.lens[:, None, 1:])[:, :JOINT_COUNT]

    def values(self, random: np.random.Generator) -> dict[str, Array]:
        """Every observation, by the names of the networks' blocks."""
        ends = np.cumsum(list(FEATURES.values()))[:-1]
        values = dict(zip(FEATURES, np.split(self.features, ends, axis=1), strict=True))
        noise, count = blazepose_noise(), len(JOINTS)
        with np.errstate(invalid="ignore"):
            # Where a limb's orientation is unknown, so is its keypoint's offset; none is then assumed.
            offsets = np.nan_to_num((part_axes(self.joints)[:, JOINT_PARTS] @ noise.offsets[:count, :, None])[..., 0])
            hidden = hidden_by_body(self.joints, np.zeros(3), 1)
        sigmas = _UNFAMILIAR * noise.sigmas[:count] * np.where(hidden, _FACTOR_IF_HIDDEN, 1)
        keypoints = self.joints + offsets + sigmas[..., None] * random.standard_t(_ERRORS_TAIL, self.joints.shape)
        dropped = hidden & _MAY_DROP & (random.random(hidden.shape) < _DROPPED_IF_HIDDEN)
        keypoints[dropped] = np.nan
        # A hand, a heel and the nose lie about as deep as the joints that carry them.
        true = np.nan_to_num(self.joints[..., 2] - self.joints[:, :1, 2])[:, NEAREST_JOINTS[: len(RESULT_JOINTS)]]
        depths = true @ noise.depth_response
        depths += _UNFAMILIAR * random.multivariate_normal(
            np.zeros(len(RESULT_JOINTS)), noise.depth_covariance, len(depths)
        )
        return values | {"keypoints": self.plane(keypoints), "depths": depths[:, :JOINT_COUNT]}

    def table(self, network: str, values: dict[str, Array]) -> Array:
        """[example, dimension] for one of `NETWORKS`."""
        plane, space = self.plane(self.joints), (self.joints - self.joints[:, :1])[:, :JOINT_COUNT]
        placement = np.column_stack([plane[:, 0], np.log(self.lens[:, 0] / self.joints[:, 0, 2])])
        truth = {"joints": plane if network == "plane" else space, "placement": placement}
        return NETWORKS[network].pack(values | truth | second_stage_inputs(plane, values["centre"]), (len(plane),))


def packed_features(values: dict[str, Array]) -> Array:
    return np.concatenate([values[name].ravel() for name in FEATURES])
