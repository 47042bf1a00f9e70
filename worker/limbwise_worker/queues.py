"""Which queue a job joins, and which processes serve it."""

from collections.abc import Collection
from typing import NamedTuple

CPU, PHOTO, GPU, GPU_PHOTO, EXPORT = QUEUES = ("cpu", "photo", "gpu", "gpu-photo", "export")

SERVED_WITH = {CPU: (PHOTO, EXPORT), GPU: (GPU_PHOTO,)}
"""A worker that is asked for one of these queues serves the others too."""


class Lane(NamedTuple):
    """A pool of processes and the queues that it takes from."""

    processes: int
    queues: list[str]


def queue_of(renderer: str | None, photo: bool) -> str:
    return {False: (CPU, PHOTO), True: (GPU, GPU_PHOTO)}[renderer == "egl"][photo]


def with_companions(queues: Collection[str]) -> list[str]:
    return sorted({served for queue in queues for served in (queue, *SERVED_WITH.get(queue, ()))})


def lanes(queues: Collection[str], processes: int) -> list[Lane]:
    """The main pool, which takes photos too, and one process each that keeps photos and exports from waiting for it."""
    videos, photos, exports = (
        [queue for queue in kind if queue in queues] for kind in ((CPU, GPU), (PHOTO, GPU_PHOTO), (EXPORT,))
    )
    main, *others = filter(None, [videos and videos + photos, photos, exports])
    return [Lane(processes, main), *(Lane(1, other) for other in others)]
