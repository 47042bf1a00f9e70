"""The files that 2D pose tools write, as the images of each camera. Faults are `ValueError`s that give the cause."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

import numpy as np
from msgspec import Raw, Struct

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.inputs.keypoint_sets import KEYPOINT_SETS, SETS_BY_COUNT, keypoint_set
from limbwise.inputs.large_json import decode, standard_json
from limbwise.limits import Limits

_MOST_LIST_BYTES = 1 << 16  # 136 points, indented, take a fifth of this.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)
_ABSENT = Raw(b"null")


@dataclass(slots=True)
class Image:
    """One frame of one camera, as a file describes it."""

    file_name: str = ""
    id: int | None = None
    people: list[Array] = field(default_factory=list)  # each [point, 3]: x, y, and a score or NaN
    size: tuple[float, float] | None = None
    time_s: float | None = None  # Limbwise's exports alone have these two, which mean what they do in a result.
    time_offset_s: float = 0


@dataclass
class Camera:
    names: tuple[str, ...] = ()  # of its people's points
    images: list[Image] = field(default_factory=list)


class _Person(Struct, gc=False):
    image_id: int | str | None = None
    keypoints: Raw = _ABSENT
    keypoint_scores: Raw = _ABSENT  # MMPose
    pose_keypoints_2d: Raw = _ABSENT  # OpenPose
    pose_keypoints: Raw = _ABSENT  # OpenPose before 1.3
    foot_kpts: Raw = _ABSENT  # COCO-WholeBody keeps its other 116 points in these four.
    face_kpts: Raw = _ABSENT
    lefthand_kpts: Raw = _ABSENT
    righthand_kpts: Raw = _ABSENT
    frame_id: int | None = None  # With these two it is no person, but one of MMPose's frames.
    instances: "list[_Person] | None" = None


class _CocoImage(Struct, gc=False):
    id: int | str
    file_name: str = ""
    width: float = 0
    height: float = 0
    view: str | None = None
    time_s: float | None = None
    time_offset_s: float = 0


class _Category(Struct, gc=False):
    keypoints: Raw = _ABSENT


class _Document(Struct):
    people: list[_Person] | None = None  # OpenPose
    time_s: float | None = None
    time_offset_s: float = 0
    annotations: list[_Person] | None = None  # COCO
    images: list[_CocoImage] = []
    categories: list[_Category] = []
    instance_info: list[_Person] | None = None  # MMPose's demo scripts


def read_cameras(content: bytes, limits: Limits) -> dict[str, Camera]:
    """By the name of the folder or view. A file of one camera may give it none."""
    reader = _Reader(limits)
    if not content.startswith(b"PK"):
        reader.read(content)
        return reader.cameras
    for path, member in _zipped_json(content, limits):
        try:
            reader.read(member, path.parent.as_posix(), path.name)
        except ValueError as error:
            raise ValueError(f"in {path.name[:80]}, {error}") from None
    if not reader.cameras:
        raise ValueError("the zip holds no .json file")
    return reader.cameras


def _zipped_json(content: bytes, limits: Limits) -> Iterator[tuple[PureWindowsPath, bytes]]:
    _check_count(content.count(b"PK\1\2") // 2, limits)  # the directory's records; macOS adds one for each file
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [member for member in archive.infolist() if _is_json(member.filename)]
            if sum(member.file_size for member in members) > limits.max_keypoints_bytes:
                detail = (
                    f"keypoints unpacks to more than the limit of {limits.max_keypoints_bytes:,} bytes "
                    "(LIMBWISE_MAX_KEYPOINTS_BYTES)."
                )
                raise LimbwiseError("limit_exceeded", detail)
            for member in members:
                # Only Deflate stops at the size that is asked for, whatever the header claims.
                if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ValueError("the zip has a password, or another compression than Deflate; pack it again")
                with archive.open(member) as file:
                    yield PureWindowsPath(member.filename), file.read(member.file_size)
    except _ZIP_ERRORS:
        raise ValueError("the zip is damaged or cut off") from None


def _is_json(path: str) -> bool:
    """macOS keeps each file's attributes in a twin, `__MACOSX/._NAME`."""
    return path.lower().endswith(".json") and "__MACOSX" not in path and not PureWindowsPath(path).name.startswith(".")


def _check_count(count: int, limits: Limits) -> None:
    if count > limits.max_keypoint_entries:
        detail = (
            f"keypoints has more than the limit of {limits.max_keypoint_entries:,} entries "
            "(LIMBWISE_MAX_KEYPOINT_ENTRIES)."
        )
        raise LimbwiseError("limit_exceeded", detail)


class _Reader:
    """Gathers the cameras of one file, or of all the files in a zip."""

    def __init__(self, limits: Limits) -> None:
        self.cameras: dict[str, Camera] = {}
        self._limits, self._objects, self._people = limits, 0, 0
        self._stated_names: list[str] = []
        self._columns: dict[str, tuple[int, list[int]]] = {}  # by camera: how many points it has, and the useful ones

    def read(self, content: bytes, folder: str = "", file_name: str = "") -> None:
        content = standard_json(content)
        if not content or content.isspace():
            raise ValueError("the file is empty")
        self._objects += content.count(b"{")
        _check_count(self._objects // 2, self._limits)  # before any is made; an entry is an image and a person
        document = decode(content, _Document | list[_Person])
        if isinstance(document, list):
            self._read_list(document, folder, file_name, first_frame_id=0)
        elif document.people is not None:
            image = Image(file_name, time_s=document.time_s, time_offset_s=document.time_offset_s)
            self._add(folder, image, document.people)
        elif document.annotations is not None:
            self._read_coco(document, folder)
        elif document.instance_info is not None:
            self._read_list(document.instance_info, folder, file_name, first_frame_id=1)
        else:
            raise ValueError("it has none of OpenPose's `people`, COCO's `annotations` or MMPose's `instance_info`")

    def _read_list(self, entries: list[_Person], folder: str, file_name: str, first_frame_id: int) -> None:
        """COCO's results, MMPose's frames, or MMPose's people in one photo."""
        self.cameras.setdefault(folder, Camera())
        by_image: dict[int | str | None, list[_Person]] = {}
        for entry in entries:
            if entry.frame_id is not None and entry.image_id is None:
                people = [entry] if entry.instances is None else entry.instances
                by_image.setdefault(entry.frame_id - first_frame_id, []).extend(people)
            else:
                by_image.setdefault(entry.image_id, []).append(entry)
        for key, people in by_image.items():
            self._add(folder, Image(id=key) if isinstance(key, int) else Image(key or file_name), people)

    def _read_coco(self, document: _Document, folder: str) -> None:
        named = (decode(_short(category.keypoints), list[str | int] | None) for category in document.categories)
        self._stated_names = list(map(str, next(filter(None, named), [])))
        if not document.images:
            return self._read_list(document.annotations or [], folder, "", first_frame_id=0)
        by_image: dict[str, list[_Person]] = {str(image.id): [] for image in document.images}
        for person in document.annotations or []:
            if str(person.image_id) not in by_image:
                raise ValueError(f"an annotation has the image_id {str(person.image_id)[:80]}, which no image has")
            by_image[str(person.image_id)].append(person)
        for stated in document.images:
            image = Image(stated.file_name, int(stated.id) if str(stated.id).isdecimal() else None)
            if stated.width > 0 and stated.height > 0:
                image.size = stated.width, stated.height
            if stated.view is not None:
                image.time_s, image.time_offset_s = stated.time_s, stated.time_offset_s
            self._add(folder if stated.view is None else stated.view, image, by_image[str(stated.id)])

    def _add(self, camera_name: str, image: Image, people: list[_Person]) -> None:
        camera = self.cameras.setdefault(camera_name, Camera())
        camera.images.append(image)
        self._people += len(people)
        _check_count(self._people, self._limits)
        for points in map(_points, people):
            if not len(points):  # a box with no keypoints
                continue
            if camera_name not in self._columns:
                names = keypoint_set(len(points), self._stated_names)
                camera.names = tuple(filter(None, names))
                self._columns[camera_name] = len(names), [column for column, name in enumerate(names) if name]
            count, columns = self._columns[camera_name]
            if len(points) != count:
                raise ValueError(f"one person has {count} points and another {len(points)}; send one network's output")
            image.people.append(points[columns])


def _points(person: _Person) -> Array:
    """[point, 3], from flat or nested lists of x, y and perhaps a score."""
    lists = person.keypoints, person.pose_keypoints_2d, person.pose_keypoints
    numbers = _numbers(next((raw for raw in lists if raw is not _ABSENT), _ABSENT))
    if not numbers.size:
        return np.empty((0, 3))
    if numbers.ndim == 1:  # No count of numbers fits one set with scores and another without.
        width = 2 if numbers.size / 2 in SETS_BY_COUNT else 3
        numbers = numbers.reshape(-1, width) if numbers.size % width == 0 else numbers[:, None]
    if len(numbers) not in SETS_BY_COUNT or numbers.shape[1] not in (2, 3):
        found = f"{len(numbers)} points" if numbers.shape[1] in (2, 3) else f"{numbers.size} numbers"
        known = ", ".join(f"{name} has {len(points)}" for name, points in KEYPOINT_SETS.items())
        raise ValueError(f"a person has {found}, which fits no keypoint set: {known}")
    points = np.full((len(numbers), 3), np.nan)
    points[:, : numbers.shape[1]] = numbers
    if (scores := _numbers(person.keypoint_scores)).size:
        if scores.shape != points.shape[:1]:
            raise ValueError(f"a person has {len(points)} keypoints and {scores.size} keypoint_scores")
        points[:, 2] = scores
    parts = {6: [person.foot_kpts], 68: [person.face_kpts], 21: [person.lefthand_kpts, person.righthand_kpts]}
    if len(points) == len(KEYPOINT_SETS["COCO-17"]) and person.foot_kpts is not _ABSENT:
        return np.vstack([points, *(_part(raw, count) for count, raws in parts.items() for raw in raws)])
    return points


def _part(raw: Raw, count: int) -> Array:
    numbers = _numbers(raw)
    if numbers.size not in (0, 3 * count):
        raise ValueError(f"a part of a COCO-WholeBody person has {numbers.size} numbers, not {3 * count}")
    return numbers.reshape(count, 3) if numbers.size else np.zeros((count, 3))


def _numbers(raw: Raw) -> Array:
    if raw is _ABSENT:
        return np.empty(0)
    try:
        return np.array(decode(_short(raw), list[float | list[float | None] | None] | None) or [], float)
    except ValueError:
        raise ValueError("a person's keypoints are not a list of x, y and score for each point of one set") from None


def _short(raw: Raw) -> Raw:
    if len(raw) > _MOST_LIST_BYTES:
        raise ValueError("a list of keypoints is longer than any keypoint set")
    return raw
