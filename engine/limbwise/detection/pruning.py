"""Structured pruning of the heavy landmark network, in which about half of the wide layers' channels never change.

Such a channel adds only a constant to the layers that read it, so it goes into their biases.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.detection.graph import Graph, Op, Operator

_LOST_VARIANCE = 1e-5  # as a share of what the channels give their readers; rounding to 8 bits loses far more
_CHANNEL_MULTIPLE = 16  # Vector instructions work on this many at once.


class LayerStatistics(NamedTuple):
    """Of one tensor, over many pictures."""

    low: float
    high: float
    means: Array  # [channel]
    deviations: Array  # [channel]

    @classmethod
    def unpacked(cls, values: Array) -> "LayerStatistics":
        return cls(float(values[0]), float(values[1]), *np.split(values[2:].astype(np.float32), 2))

    def packed(self) -> Array:
        return np.r_[self.low, self.high, self.means, self.deviations].astype(np.float16)


def prune(graph: Graph, statistics: Mapping[int, LayerStatistics]) -> dict[int, LayerStatistics]:
    """Edits the graph, and gives the statistics of what is left."""
    left = dict(statistics)
    for writer in (each for each in graph.operators if graph.kind(each) == Op.CONV_2D):
        between, readers = _channel_group(graph, writer)
        if not between or not readers or any(each.inputs[0] not in left for each in readers):
            continue
        kept = _live_channels(graph, readers, left)
        for reader in readers:
            source, weight, bias = reader.inputs
            constant = np.delete(graph.weights[weight][:, 0, 0] * left[source].means, kept, 1).sum(1)
            graph.store(bias, graph.weights[bias] + constant)
            graph.store(weight, graph.weights[weight][..., kept])
        for operator in (writer, *between):
            if graph.kind(operator) != Op.PAD:
                _, weight, bias = operator.inputs
                graph.store(weight, graph.weights[weight].take(kept, 0 if operator is writer else 3))
                graph.store(bias, graph.weights[bias][kept])
            target = operator.outputs[0]
            graph.reshape(target, (*graph.shape(target)[:3], len(kept)))
            left[target] = left[target]._replace(
                means=left[target].means[kept], deviations=left[target].deviations[kept]
            )
    return left


def _channel_group(graph: Graph, writer: Operator) -> tuple[list[Operator], list[Operator]]:
    """The operators that keep a convolution's channels apart, and the 1 x 1 convolutions that then mix them.

    Both are empty where anything else reads those channels.
    """
    tensors, between, readers = {writer.outputs[0]}, [], []
    for operator in graph.operators:
        if tensors.isdisjoint(operator.inputs):
            continue
        kind, source, target = graph.kind(operator), operator.inputs[0], operator.outputs[0]
        if kind == Op.CONV_2D and graph.shape(operator.inputs[1])[1:3] == (1, 1):
            readers.append(operator)
        elif kind in (Op.DEPTHWISE_CONV_2D, Op.PAD) and graph.shape(source)[3] == graph.shape(target)[3]:
            between.append(operator)
            tensors.add(target)
        else:
            return [], []
    return between, readers


def _live_channels(graph: Graph, readers: list[Operator], statistics: Mapping[int, LayerStatistics]) -> Array:
    variances = [
        statistics[each.inputs[0]].deviations ** 2 * (graph.weights[each.inputs[1]] ** 2).sum((0, 1, 2))
        for each in readers
    ]
    shares = np.sum([each / each.sum() for each in variances], 0)
    order = np.argsort(shares, kind="stable")
    live = int((shares[order].cumsum() > _LOST_VARIANCE).sum())
    return np.sort(order[::-1][: -(-live // _CHANNEL_MULTIPLE) * _CHANNEL_MULTIPLE])
