"""The heavy landmark network, pruned and in 8-bit integers, which makes it four times as fast.

The mask's decoder and the last layers stay in floating point. Each layer's statistics were measured on lifelike renders
by `training/detector_noise.py`.
"""

from collections.abc import Mapping

import numpy as np

from limbwise.arrays import Array
from limbwise.detection.graph import Graph, Op
from limbwise.detection.pruning import LayerStatistics, prune

_INTEGER_OPERATORS = 232  # up to the layer that gives the heat maps
_MASK_DECODER = range(129, 157)  # In integers, it loses a quarter of the person.
_MASK_FEATURES = (3, 136)  # the operators whose outputs are all that the mask alone needs
_MASK_OUTPUT = 2
_SAME_SCALE = (Op.PAD, Op.MAX_POOL_2D, Op.RESIZE_BILINEAR)  # These only move values about.
_OUTPUT_AXES = {Op.CONV_2D: 0, Op.DEPTHWISE_CONV_2D: 3}


def measured_layers(graph: Graph) -> list[int]:
    """The tensors whose statistics are needed."""
    return [graph.input, *(int(each.outputs[0]) for each in graph.operators if len(graph.shape(each.outputs[0])) == 4)]


def quantised(content: bytes, statistics: Mapping[int, LayerStatistics]) -> tuple[bytes, bytes]:
    """Two networks. The first gives all but the mask, and then the features from which the second gives that."""
    graph = Graph(content)
    statistics, feature_layers = prune(graph, statistics), [graph.operators[index] for index in _MASK_FEATURES]
    grids = {number: _grid(each.low, each.high) for number, each in statistics.items()}
    twins: dict[int, int] = {}
    floats, operators = {graph.input}, []
    for index, operator in enumerate(graph.operators):
        kind, source, target = graph.kind(operator), operator.inputs[0], operator.outputs[0]
        if index >= _INTEGER_OPERATORS or index in _MASK_DECODER:
            for number in sorted(twins.keys() - floats & set(operator.inputs)):
                operators.append(graph.conversion(Op.DEQUANTIZE, twins[number], number))
                floats.add(number)
            floats.add(target)
        else:
            for number in sorted(floats - twins.keys() & set(operator.inputs)):
                twins[number] = graph.integer_twin(number, *grids[number])
                operators.append(graph.conversion(Op.QUANTIZE, number, twins[number]))
            if kind in _OUTPUT_AXES:
                _, weight, bias = operator.inputs
                _round_weights(graph, weight, bias, _OUTPUT_AXES[kind], grids[source][0], statistics[source].means)
            grids[target] = grids[source if kind in _SAME_SCALE else target]
            twins[target] = graph.integer_twin(target, *grids[target])
            operator.inputs, operator.outputs = [twins.get(each, each) for each in operator.inputs], [twins[target]]
        operators.append(operator)
    graph.operators = operators
    outputs, features = list(graph.outputs), [each.outputs[0] for each in feature_layers]
    mask = outputs.pop(_MASK_OUTPUT)
    return graph.to_bytes([graph.input], outputs + features), graph.to_bytes(features, [mask])


def _grid(low: float, high: float) -> tuple[float, int]:
    """The scale and the zero of 256 steps that include 0."""
    low, high = min(float(low), 0), max(float(high), 1e-3)
    return (high - low) / 255, round(-128 - 255 * low / (high - low))


def _round_weights(graph: Graph, weight: int, bias: int, axis: int, input_scale: float, input_means: Array) -> None:
    weights, biases = graph.weights[weight], graph.weights[bias]
    others = tuple(each for each in range(4) if each != axis)
    # A dead channel's tiny weights must not make its bias overflow.
    scales = np.maximum(np.abs(weights).max(others) / 127, np.abs(biases) / input_scale / 2**30 + 1e-9)
    steps = np.expand_dims(scales, others)
    rounded = np.round(weights / steps)
    # Rounding shifts each channel's mean, which the bias takes back.
    biases = biases - ((rounded * steps - weights) * input_means).sum(others)
    graph.store(weight, rounded.astype(np.int8), scales, axis)
    graph.store(bias, np.round(biases / (scales * input_scale)).astype(np.int32), scales * input_scale)
