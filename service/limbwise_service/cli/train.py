"""`limbwise train`: a model from labelled clips or motion data."""

from pathlib import Path
from typing import Annotated

import typer

from limbwise_service.cli.display import progress_bar
from limbwise_service.cli.output import check_output


def train(
    folders: Annotated[
        list[Path], typer.Argument(metavar="FOLDER...", help="Searched for truth.json, motion.npz, BVH, AMC and C3D.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .npz file to write.")] = Path("model.npz"),
    renders: Annotated[int, typer.Option(min=100, max=500_000, help="Views to render from motion data.")] = 150_000,
    temporal_steps: Annotated[
        int, typer.Option(min=0, help="Steps in which auto's network also learns from the motion. Needs PyTorch.")
    ] = 0,
    amc_hz: Annotated[
        float, typer.Option(min=1, max=10_000, help="The frame rate of AMC files, which state none.")
    ] = 120,
    seed: Annotated[int, typer.Option(min=0, help="The same input and seed give the same model.")] = 0,
    credits: Annotated[str, typer.Option(help="Where the data came from; kept in the model.")] = "",
) -> None:
    """Learn a model for the `model` field of a job."""
    check_output(output, ".npz")
    from limbwise.training import train as training

    with progress_bar() as show:
        model = training.train(
            folders,
            renders=renders,
            temporal_steps=temporal_steps,
            amc_hz=amc_hz,
            seed=seed,
            credits=credits,
            progress=show,
        )
    model.save(output)
    print(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB).")
