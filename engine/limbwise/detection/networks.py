"""Running BlazePose's networks, from any thread."""

import contextlib
import os
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from platformdirs import user_cache_path

from limbwise.arrays import Array
from limbwise.detection import weights

STATISTICS = Path(__file__).with_name("layers.npz")
_RECIPE = (STATISTICS.name, "graph.py", "pruning.py", "quantisation.py")
_CRC_OF_WHOLE = 0x2144DF1C  # of any bytes followed by their own CRC-32, which LiteRT then ignores


class Network(Enum):
    PEOPLE, LANDMARKS, MASK = auto(), auto(), auto()


class _Interpreter:
    def __init__(self, network: Network) -> None:
        self._interpreter = Interpreter(model_content=_content(network), num_threads=1)
        with _silenced():
            self._interpreter.allocate_tensors()
        self._inputs = [each["index"] for each in self._interpreter.get_input_details()]
        self._outputs = [each["index"] for each in self._interpreter.get_output_details()]

    def __call__(self, *inputs: Array) -> list[Array]:
        for index, values in zip(self._inputs, inputs, strict=True):
            self._interpreter.set_tensor(index, values[None])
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


_idle: dict[Network, list[_Interpreter]] = defaultdict(list)
_lock = threading.Lock()


def run_network(network: Network, *inputs: Array) -> list[Array]:
    """An interpreter serves one thread at a time, and is then kept."""
    with _lock:
        interpreter = _idle[network].pop() if _idle[network] else _Interpreter(network)
    outputs = interpreter(*inputs)
    _idle[network].append(interpreter)
    return outputs


def release_networks() -> None:
    """Frees their memory. The next run loads them anew, which takes about as long as one detection."""
    with _lock:
        _idle.clear()
        _content.cache_clear()


@cache
def _content(network: Network) -> bytes:
    """The heavy network's two parts are converted once, and kept on disk."""
    if network is Network.PEOPLE:
        return weights.weights(weights.DETECTOR)
    with contextlib.suppress(OSError):
        stored = _cache_path(network).read_bytes()  # A crash or a full disk may have cut it short.
        if zlib.crc32(stored) == _CRC_OF_WHOLE:
            return stored
    from limbwise.detection.pruning import LayerStatistics
    from limbwise.detection.quantisation import quantised

    with np.load(STATISTICS, allow_pickle=False) as layers:
        statistics = {int(number): LayerStatistics.unpacked(layers[number]) for number in layers}
    landmarks, mask = quantised(weights.weights(weights.HEAVY), statistics)
    parts = {Network.LANDMARKS: landmarks, Network.MASK: mask}
    with contextlib.suppress(OSError):  # Without a cache, each process converts it anew.
        for part, content in parts.items():
            (path := _cache_path(part)).parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(content + zlib.crc32(content).to_bytes(4, "little"))
            draft.replace(path)
    return parts[network]


def _cache_path(network: Network) -> Path:
    recipe = b"".join(STATISTICS.with_name(name).read_bytes() for name in _RECIPE)
    return user_cache_path("limbwise") / "networks" / f"{zlib.crc32(recipe):08x}.{network.name.lower()}.checked"
