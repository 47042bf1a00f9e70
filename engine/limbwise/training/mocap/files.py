"""Finding and reading the motion capture in a folder and in its zip files."""

import csv
import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import numpy as np

from limbwise.body import skeleton as sk
from limbwise.errors import LimbwiseError
from limbwise.inputs.c3d import read_c3d_points
from limbwise.limits import Limits
from limbwise.training.mocap.amc import read_amc
from limbwise.training.mocap.bvh import read_bvh
from limbwise.training.mocap.skin_markers import marker_take
from limbwise.training.mocap.take import RATE_HZ, Take

JOINTS_FILE = "motion.npz"
_SUFFIXES = (".bvh", ".amc", ".c3d", ".npz")
_DAMAGE = (OSError, ValueError, KeyError, IndexError, TypeError, EOFError, zlib.error, zipfile.BadZipFile)
_RATES_HZ = (1, 10_000)
_PART = re.compile(r"_p\d+$")  # A take that was cut around its glitches has a clip for each part.

File = Path | zipfile.Path


def motion_files(folder: Path) -> list[File]:
    files: list[File] = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    for archive in [path for path in files if path.suffix.lower() == ".zip" and zipfile.is_zipfile(str(path))]:
        root = zipfile.Path(str(archive))
        files += [root / name for name in sorted(root.root.namelist())]
    return list(filter(_is_motion, files))


def _is_motion(file: File) -> bool:
    """An .npz with no `names`, such as a model, is something else. Hidden files are those that macOS adds."""
    if file.suffix.lower() not in _SUFFIXES or file.name.startswith("."):
        return False
    if file.suffix.lower() != ".npz" or file.name == JOINTS_FILE:
        return True
    try:
        with file.open("rb") as content, zipfile.ZipFile(content) as archive:
            return "names.npy" in archive.namelist()
    except _DAMAGE:
        return True  # Reading it then tells the user what is wrong.


def read_takes(files: list[File], amc_hz: float) -> dict[str, list[Take]]:
    """Each subject's takes, at `RATE_HZ` and with Y up. Of two takes with one name, one with rotations is kept."""
    groups: dict[tuple[str, str], dict[tuple[str, str], Take]] = defaultdict(dict)
    for file in files:
        try:
            takes = list(_read(file, amc_hz))
            given = np.any([np.isfinite(take.joints).any((0, 2)) for *_, take in takes], 0)
            if takes and not given.all():
                raise ValueError(f"it never gives {', '.join(np.array(sk.JOINTS)[~given])}")
            for name, subject, take in takes:
                if not _RATES_HZ[0] <= take.rate_hz <= _RATES_HZ[1]:
                    raise ValueError(
                        f"it has {take.rate_hz:g} frames a second; from {_RATES_HZ[0]} to {_RATES_HZ[1]} work"
                    )
                groups[str(file.parent), file.suffix.lower()][name, subject] = take
        except _DAMAGE as error:
            raise LimbwiseError("invalid_training_data", f"{file} cannot be used: {error}.") from None
    whole = {name.lower() for group in groups.values() for (name, _), take in group.items() if take.rotations}
    subjects = defaultdict(list)
    for group in groups.values():
        # Files that lie together share their axes, and most of their trunks are upright.
        trunk = np.sum([take.trunk for take in group.values()], 0)
        up = np.sign(trunk) * (np.abs(trunk) == np.abs(trunk).max())
        for (name, subject), take in group.items():
            source = _PART.sub("", name).lower()
            if take.rotations or not whole & {source, source.partition("_")[2]}:
                subjects[subject].append(take.standardised(up))
    return subjects


def _read(file: File, amc_hz: float) -> Iterator[tuple[str, str, Take]]:
    """Names, subjects and takes."""
    suffix, subject = file.suffix.lower(), _subject(file, file.stem)
    if suffix == ".bvh":
        yield file.stem, subject, read_bvh(file.read_text(encoding="utf-8-sig"))
    elif suffix == ".amc":
        skeletons = [each for each in _folder(file).iterdir() if each.suffix.lower() == ".asf"]
        own = [each for each in skeletons if each.stem in (file.stem, file.stem.split("_")[0]) or len(skeletons) == 1]
        if not own:
            raise ValueError(f"its skeleton {file.stem.split('_')[0]}.asf is not beside it")
        skeleton, motion = (each.read_text(encoding="utf-8-sig") for each in (own[0], file))
        yield file.stem, subject, read_amc(skeleton, motion, amc_hz)
    elif suffix == ".c3d":
        labels, points, unit, rate_hz, _ = read_c3d_points(
            file.read_bytes(), Limits().max_frames, lambda labels: {label: place for place, label in enumerate(labels)}
        )
        yield file.stem, subject, marker_take(labels, points, unit, rate_hz)
    else:
        yield from _arrays(file)


def _arrays(file: File) -> Iterator[tuple[str, str, Take]]:
    """An .npz of joints or of skin markers."""
    if not zipfile.is_zipfile(content := io.BytesIO(file.read_bytes())):
        raise ValueError("it is not an .npz file")
    content.seek(0)
    with np.load(content, allow_pickle=False) as archive:
        clips = dict(archive)
    labels, listed = [str(label) for label in clips.pop("names", ())], _listed_subjects(_folder(file) / "clips.csv")
    joints = [sk.joint_index(label) for label in labels]
    if file.name == JOINTS_FILE and not set(joints) >= set(range(len(sk.JOINTS))):
        raise ValueError(f"it must hold arrays [frame, joint, 3], and `names` with all of: {', '.join(sk.JOINTS)}")
    for name, clip in clips.items():
        if clip.ndim != 3 or clip.shape[1] < len(labels) or clip.shape[2] < 3:
            raise ValueError(f"its array {name[:80]} must have the shape [frame, {len(labels)}, 3]")
        if not len(clip):
            continue
        points_mm = clip[..., :3].astype(float)
        if file.name == JOINTS_FILE:
            take = Take(points_mm[:, [joints.index(joint) for joint in range(len(sk.JOINTS))]], RATE_HZ)
        else:
            take = marker_take(labels, points_mm, "mm", RATE_HZ)
        yield name, listed.get(name) or _subject(file, name), take


def _folder(file: File) -> File:
    return cast(File, file.parent)


def _subject(file: File, name: str) -> str:
    """`s03` in `m01_s03_e02`, or else the first word, as in `02_01` or `Male1_Walk`. Folders keep people apart."""
    numbered = re.search(r"(?:^|_)(s(?:ubject)?\d+)", name, re.I)
    return f"{file.parent}/{numbered[1] if numbered else name.split('_')[0]}"


def _listed_subjects(table: File) -> dict[str, str]:
    if not table.exists():
        return {}
    return {row["clip"]: row["subject"] for row in csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines())}
