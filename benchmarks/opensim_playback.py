"""How far OpenSim's joints lie from ours when it plays `angles.mot`.

python benchmarks/opensim_playback.py Rajagopal2016.osim RESULT.json...
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from limbwise import Result

PLAYER = Path(__file__).absolute().parents[1] / "tests/engine/readers/opensim_playback.py"
JOINTS = ("hip", "knee", "ankle", "toe", "shoulder", "elbow", "wrist")


def main(model: Path, results: list[Path], folder: Path) -> None:
    for number, path in enumerate(results):
        result = Result.from_json(path.read_bytes())
        for suffix in ("mot", "trc"):
            result.save(folder / f"{number}.{suffix}")
    subprocess.run(
        [sys.executable, "-P", PLAYER, model.absolute(), "."], cwd=folder, check=True, stdout=subprocess.DEVNULL
    )
    print("Mean distances in mm, and the largest change of a coordinate between two samples.")
    print(f"{'':26}", *(f"{name:>8}" for name in ("all", *JOINTS, "95%")), "    step")
    for number, path in enumerate(results):
        played = json.loads((folder / f"{number}.played.json").read_text())
        distances_mm = 1e3 * np.array(
            [[played["apart_m"][f"{side}_{joint}"] for side in ("left", "right")] for joint in JOINTS]
        )
        figures = np.nanmean(distances_mm), *np.nanmean(distances_mm, (1, 2)), np.nanpercentile(distances_mm, 95)
        steps = {
            name: np.fmax.reduce(np.abs(np.diff(track)), initial=0) for name, track in played["coordinates"].items()
        }
        fastest = max(steps, key=steps.__getitem__)
        print(
            f"{path.stem:26}",
            *(f"{figure:8.1f}" for figure in figures),
            f"{np.degrees(steps[fastest]):7.0f}° {fastest}",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]], Path(scratch))
