"""The weights of the whole-clip fit.

A `correlation_s` says how long an error lasts, so that more keyframes do not pass for more evidence. A `robust_scale`
is the residual, in sigmas, at which its weight has halved. A weight of 0 leaves its cost out.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class FitSettings:
    keypoint_correlation_s: float = 0.08
    keypoint_robust_scale: float = 3.5

    # The network reads the same keypoints as the fit does, and its errors last.
    depth_weight: float = 2.0
    angle_weight: float = 3.0
    lift_correlation_s: float = 0.3
    lift_robust_scale: float = 2.5

    pose_prior_weight: float = 0.6
    pose_prior_correlation_s: float = 0.1
    pose_prior_blur: float = 0.05  # on the bones' directions
    limit_weight: float = 60
    fastest_swing_rad_s: float = 14  # A sprinter's knee passes it, and the keypoints then outweigh it.
    fastest_twist_rad_s: float = 7
    speed_limit_sigma_rad: float = 0.08

    acceleration_m_s2: float = 2.5  # of the pelvis in a brisk walk
    acceleration_correlation_s: float = 0.05
    acceleration_robust_scale: float = 2  # Impacts and throws are rare but real.

    contact_weight: float = 1.0
    sliding_m_s: float = 0.55  # A part that the fit has going faster is not planted, however still its keypoint is.
    slip_m_s: float = 0.08
    firm_slip_m_s: float = 0.035  # in the last round
    hold_slip_m_s: float = 0.005  # of a hand that holds on
    slip_robust_scale: float = 5
    floor_sigma_heights: float = 0.008
    floor_correlation_s: float = 0.2
    sinking_weight: float = 0.3
    firm_sinking_weight: float = 10

    size_weight: float = 0.5  # for each second: the network's errors on one person do not average out
    viewpoint_weight: float = 4  # for each second: left to the body alone, the focal length comes out short
