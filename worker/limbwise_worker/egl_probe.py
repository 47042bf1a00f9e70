"""Asking for the EGL device without loading GL into this process."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor


def egl_device_name() -> str:
    """Raises `LimbwiseError` where this machine cannot render."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_ask).result()


def _ask() -> str:
    from limbwise.scoring.gl import device_name

    return device_name()
