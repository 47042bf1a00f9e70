"""The file that a command is to write."""

import os
from pathlib import Path

import typer


def check_output(output: Path, suffix: str) -> None:
    """Before the work, which may take hours."""
    if output.suffix.lower() != suffix:
        raise typer.BadParameter(f"its name must end in {suffix}.", param_hint="--output")
    if output.is_dir() or not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise typer.BadParameter(f"{output} cannot be written. Check its folder.", param_hint="--output")
