"""How far each ordinary form moves a clip's joints: `python benchmarks/forms.py VIDEO HEIGHT_M [FORM...]`.

The clip must be upright, with square pixels, in 8-bit BT.601. Needs the `ffmpeg` command.
"""

import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from limbwise import estimate
from recordings import FORMS, drift_pct


def main(video: Path, height_m: float, names: list[str], folder: Path) -> None:
    clean = estimate(video, height_m=height_m)
    print("| Form | In the picture, % of height | In space, from the pelvis |\n|---|---|---|")
    for name in names or FORMS:
        FORMS[name](video, folder / name)
        picture_pct, space_pct = drift_pct(estimate(folder / name, height_m=height_m), clean)
        print(f"| {name} | {picture_pct:.2f} | {space_pct:.2f} |", flush=True)
        (folder / name).unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), float(sys.argv[2]), sys.argv[3:], Path(scratch))
