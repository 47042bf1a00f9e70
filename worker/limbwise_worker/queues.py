"""Which queue a job joins, and which processes serve it."""

from collections.abc import Collection

CPU, PHOTO, GPU, GPU_PHOTO, EXPORT = QUEUES = ("cpu", "photo", "gpu", "gpu-photo", "export")

SERVED_WITH = {CPU: (PHOTO, EXPORT), GPU: (GPU_PHOTO,)}
"""A worker that is asked for one of these queues serves the others too."""


def queue_of(renderer: str | None, photo: bool) -> str:
    return {False: (CPU, PHOTO), True: (GPU, GPU_PHOTO)}[renderer == "egl"][photo]


def with_related_queues(queues: Collection[str]) -> list[str]:
    return sorted({served for queue in queues for served in (queue, *SERVED_WITH.get(queue, ()))})


def queues_by_process(queues: Collection[str], processes: int) -> list[list[str]]:
    """The queues of each process: the main ones, which take photos too, and one each for photos and for exports."""
    videos, photos, exports = (
        [queue for queue in kind if queue in queues] for kind in ((CPU, GPU), (PHOTO, GPU_PHOTO), (EXPORT,))
    )
    main, *others = filter(None, [videos and videos + photos, photos, exports])
    return [main] * processes + others
