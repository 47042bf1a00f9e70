"""The heavy landmark network in 8-bit integers, which is over twice as fast.

The mask's decoder and the last layers stay in floating point. The range and the mean of each layer's
values were measured on lifelike renders by `training/calibrate.py`.
"""

from collections.abc import Mapping

import numpy as np

from limbwise.arrays import Array
from limbwise.detection.graph import Graph, Op

_INTEGER_OPERATORS = 232  # up to the layer that gives the heat maps
_MASK_DECODER = range(129, 157)  # In integers, it loses a quarter of the person.
MASK_OUTPUT = 2
_SAME_SCALE = (Op.PAD, Op.MAX_POOL_2D, Op.RESIZE_BILINEAR)  # These only move values about.
_OUTPUT_AXES = {Op.CONV_2D: 0, Op.DEPTHWISE_CONV_2D: 3}


def integer_layers(graph: Graph) -> list[int]:
    """The tensors whose statistics are needed."""
    return [graph.input, *(int(operator.outputs[0]) for operator in graph.operators[:_INTEGER_OPERATORS])]


def quantised(content: bytes, statistics: Mapping[int, Array], masked: bool = True) -> bytes:
    """`statistics` holds for each layer its lowest value, its highest, and then each channel's mean."""
    graph = Graph(content)
    grids = {number: _grid(*values[:2]) for number, values in statistics.items()}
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
                _round_weights(graph, weight, bias, _OUTPUT_AXES[kind], grids[source][0], statistics[source][2:])
            grids[target] = grids[source if kind in _SAME_SCALE else target]
            twins[target] = graph.integer_twin(target, *grids[target])
            operator.inputs, operator.outputs = [twins.get(each, each) for each in operator.inputs], [twins[target]]
        operators.append(operator)
    graph.operators = operators
    if not masked:
        graph.drop_output(MASK_OUTPUT)
    return graph.to_bytes()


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
