"""What an operator can set."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic_settings import NoDecode

from limbwise.inputs.options import Renderer
from limbwise.limits import Limits


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _origin(text: str) -> str:
    if not re.fullmatch(r"[a-z][\w+.-]*://[^/*]+", origin := text.lower().removesuffix("/")):
        raise ValueError("list whole origins, such as https://app.example, with no path or wildcard")
    return origin


class Settings(Limits):
    """The engine's limits and the service's own settings. Each is read from the variable `LIMBWISE_<NAME>`."""

    data_dir: Path = Path("limbwise-data")
    # Each of these three lives in `data_dir` unless it is set.
    broker_url: str = ""
    database_url: str = ""
    storage_url: str = ""

    api_keys: Annotated[list[str], NoDecode, BeforeValidator(_split)] = Field(default=[], exclude=True, repr=False)
    api_keys_file: Path | None = Field(default=None, exclude=True)
    cors_origins: Annotated[list[Annotated[str, AfterValidator(_origin)]], NoDecode, BeforeValidator(_split)] = Field(
        default=[], exclude=True
    )
    retention_s: PositiveFloat | None = None

    renderer: Renderer = "cpu"
    egl_device: NonNegativeInt | None = None
    warm_up: bool = True
    lease_s: float = Field(default=30, ge=1)

    max_upload_bytes: PositiveInt = 4 << 30
    max_waiting_jobs: PositiveInt = 1000
    max_run_s: PositiveFloat = 86_400
    max_check_s: PositiveFloat = 300
    max_stall_s: PositiveFloat = 120
    min_free_bytes: NonNegativeInt = 64 << 20

    def private_folder(self, name: str) -> Path:
        """A folder in `data_dir` that only its owner can enter, even where `data_dir` was there before and is open."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = self.data_dir.resolve() / name
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def variables(self) -> dict[str, str]:
        """What gives another process these settings, but for those of access. Its libraries get no thread pools."""
        own = {f"LIMBWISE_{name.upper()}": str(value) for name, value in self.model_dump(exclude_none=True).items()}
        device = {} if self.egl_device is None else {"EGL_DEVICE_ID": str(self.egl_device)}  # pyrender's name for it
        threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
        return own | device | threads | {"LIMBWISE_API_KEYS": ""}
