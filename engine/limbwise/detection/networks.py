"""Running BlazePose's networks, from any thread."""

import contextlib
import hashlib
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from platformdirs import user_cache_path

from limbwise.arrays import Array
from limbwise.detection import weights

STATISTICS = Path(__file__).with_name("layers.npz")
_DIGEST_BYTES = hashlib.sha256().digest_size


class _Network:
    def __init__(self, name: str, masked: bool) -> None:
        self._interpreter = Interpreter(model_content=_content(name, masked), num_threads=1)
        with _silenced():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def __call__(self, pixels: Array) -> list[Array]:
        self._interpreter.set_tensor(self._input, pixels[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, and has no setting against that."""
    kept = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


_idle: dict[tuple[str, bool], list[_Network]] = defaultdict(list)
_lock = threading.Lock()


def run_network(name: str, pixels: Array, masked: bool = True) -> list[Array]:
    """The outputs of one of the files in `weights`. Unless `masked`, less the mask, which takes 30% of the time.

    An interpreter serves one thread at a time, and is then kept.
    """
    with _lock:
        network = _idle[name, masked].pop() if _idle[name, masked] else _Network(name, masked)
    outputs = network(pixels)
    _idle[name, masked].append(network)
    return outputs


@cache
def _content(name: str, masked: bool = True) -> bytes:
    content = weights.weights(name) if masked else b""  # A job that wants no mask has already had one.
    if name != weights.HEAVY:
        return content
    recipe = STATISTICS.read_bytes() + STATISTICS.with_name("quantisation.py").read_bytes() + bytes([masked])
    path = user_cache_path("limbwise") / "networks" / f"{hashlib.sha256(recipe).hexdigest()[:16]}.checked"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()  # its SHA-256, then the network: a crash or a full disk may have cut it short
        if hashlib.sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return stored[_DIGEST_BYTES:]
    from limbwise.detection.quantisation import quantised

    with np.load(STATISTICS, allow_pickle=False) as layers:
        content = quantised(
            content or weights.weights(name), {int(number): layers[number] for number in layers}, masked
        )
    with contextlib.suppress(OSError):  # Without a cache, each process converts it anew.
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_suffix(f".{os.getpid()}")).write_bytes(hashlib.sha256(content).digest() + content)
        draft.replace(path)
    return content
