"""The one exception for everything that a user can mend."""

from typing import Literal

Code = Literal[
    "invalid_options",
    "invalid_initial_pose",
    "invalid_reference",
    "invalid_background",
    "invalid_keypoints",
    "invalid_calibration",
    "calibration_mismatch",
    "invalid_export",
    "invalid_model",
    "invalid_training_data",
    "unreadable_media",
    "limit_exceeded",
    "no_person",
    "person_not_fitted",
    "weights_unavailable",
    "renderer_unavailable",
]


class LimbwiseError(Exception):
    """`code` is stable for programs; `detail` names the cause and the remedy for people."""

    def __init__(self, code: Code, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail
