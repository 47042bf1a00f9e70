"""What an operator can set."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt

from limbwise.inputs.options import Renderer
from limbwise.limits import Limits


class Settings(Limits):
    """The engine's limits and the service's own settings. Each is read from the variable `LIMBWISE_<NAME>`."""

    data_dir: Path = Path("limbwise-data")
    # Each of these three lives in `data_dir` unless it is set.
    broker_url: str = ""
    database_url: str = ""
    storage_url: str = ""

    renderer: Renderer = "cpu"
    max_upload_bytes: PositiveInt = 4 << 30
    max_waiting_jobs: PositiveInt = 1000
    max_run_s: PositiveFloat = 86_400
    lease_s: float = Field(default=30, ge=1)

    def private_folder(self, name: str) -> Path:
        """A folder in `data_dir` that only its owner can enter, even where `data_dir` was there before and is open."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = self.data_dir.resolve() / name
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def variables(self) -> dict[str, str]:
        """The environment that gives another process these settings."""
        return {f"LIMBWISE_{name.upper()}": str(value) for name, value in self}
