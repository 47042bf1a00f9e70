"""Bounds on what one job may ask of the engine."""

from pydantic import PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class Limits(BaseSettings):
    """Each is read from the variable `LIMBWISE_<NAME>`."""

    # Compose passes on an unset variable as an empty one.
    model_config = SettingsConfigDict(env_prefix="LIMBWISE_", env_ignore_empty=True)

    max_frame_side_px: PositiveInt = 8192
    max_photo_megapixels: PositiveFloat = 200
    max_frames: PositiveInt = 216_000
    max_cameras: PositiveInt = 16
    max_people: PositiveInt = 8
    max_json_bytes: PositiveInt = 1 << 20
    max_reference_bytes: PositiveInt = 256 << 20
    max_keypoints_bytes: PositiveInt = 256 << 20
    max_keypoint_entries: PositiveInt = 500_000
    max_model_bytes: PositiveInt = 64 << 20
