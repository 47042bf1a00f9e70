"""Both papers' experiments: `python benchmarks/papers.py MOTION_FOLDER SCRATCH_FOLDER`. Needs the `lifelike` extra."""

import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

import first_paper
import second_paper

FIGURES = Path(__file__).parents[1] / "docs" / "figures"

if __name__ == "__main__":
    motion_folder, scratch = map(Path, sys.argv[1:])
    with threadpool_limits(1):
        first_paper.run(FIGURES / "first-paper.png")
        second_paper.run(motion_folder, scratch, FIGURES / "second-paper.png")
