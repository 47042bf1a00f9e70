"""A TensorFlow Lite network as objects that can be edited."""

import copy
from collections.abc import Sequence
from typing import TypeAlias

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from limbwise.arrays import Array

Op = schema.BuiltinOperator
Operator: TypeAlias = schema.OperatorT
_TYPES = {"float32": schema.TensorType.FLOAT32, "int32": schema.TensorType.INT32, "int8": schema.TensorType.INT8}


class Graph:
    """Tensors are known by their numbers. Weights that the file keeps in half precision become plain constants."""

    def __init__(self, content: bytes) -> None:
        self._model = schema.ModelT.InitFromPackedBuf(content, 0)
        self._graph = self._model.subgraphs[0]
        self.input, self.outputs = int(self._graph.inputs[0]), [int(each) for each in self._graph.outputs]
        self.weights: dict[int, Array] = {}
        self.operators = [each for each in self._graph.operators if self.kind(each) != Op.DEQUANTIZE]
        for operator in self._graph.operators:
            operator.inputs = list(operator.inputs)
            if self.kind(operator) == Op.DEQUANTIZE:
                half, whole = self._graph.tensors[operator.inputs[0]], operator.outputs[0]
                buffer, half.buffer = self._model.buffers[half.buffer], 0
                self._graph.tensors[whole].buffer = len(self._model.buffers)
                self._model.buffers.append(schema.BufferT())
                self.store(whole, np.frombuffer(buffer.data, np.float16).astype(np.float32).reshape(half.shape))
                buffer.data = None

    def kind(self, operator: Operator) -> int:
        code = self._model.operatorCodes[operator.opcodeIndex]
        return max(code.builtinCode, code.deprecatedBuiltinCode)

    def shape(self, number: int) -> tuple[int, ...]:
        return tuple(self._graph.tensors[number].shape)

    def reshape(self, number: int, shape: tuple[int, ...]) -> None:
        self._graph.tensors[number].shape = np.array(shape, np.int32)

    def store(self, number: int, values: Array, scales: Array | None = None, axis: int = 0) -> None:
        """Set a constant. Integers stand for themselves times `scales`, which run along an axis."""
        tensor, self.weights[number] = self._graph.tensors[number], values
        self.reshape(number, values.shape)
        tensor.type, self._model.buffers[tensor.buffer].data = _TYPES[values.dtype.name], values.ravel().view(np.uint8)
        tensor.quantization = None if scales is None else _quantisation(scales, np.zeros(len(scales)), axis)

    def integer_twin(self, number: int, scale: float, zero: int) -> int:
        """A new tensor of the same shape, whose 8-bit values stand for (value - zero) * scale."""
        twin = copy.copy(self._graph.tensors[number])
        twin.type, twin.quantization = schema.TensorType.INT8, _quantisation(np.array([scale]), np.array([zero]), 0)
        self._graph.tensors.append(twin)
        return len(self._graph.tensors) - 1

    def conversion(self, kind: int, source: int, target: int) -> Operator:
        code, operator = schema.OperatorCodeT(), Operator()
        code.builtinCode, code.deprecatedBuiltinCode, code.version = kind, kind, 2
        operator.opcodeIndex, operator.inputs, operator.outputs = len(self._model.operatorCodes), [source], [target]
        self._model.operatorCodes.append(code)
        return operator

    def to_bytes(self, inputs: Sequence[int], outputs: Sequence[int]) -> bytes:
        """The part of the network that leads from some tensors to others."""
        model, graph = copy.copy(self._model), copy.copy(self._graph)
        needed, graph.operators = set(outputs), []
        for operator in reversed(self.operators):
            if operator.outputs[0] in needed and operator.outputs[0] not in inputs:
                needed.update(operator.inputs)
                graph.operators.insert(0, operator)
        buffers = {graph.tensors[number].buffer for number in needed}
        model.buffers = [each if number in buffers else schema.BufferT() for number, each in enumerate(model.buffers)]
        graph.inputs, graph.outputs, model.subgraphs, model.signatureDefs = list(inputs), list(outputs), [graph], None
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def _quantisation(scales: Array, zeros: Array, axis: int) -> schema.QuantizationParametersT:
    parameters = schema.QuantizationParametersT()
    parameters.scale, parameters.zeroPoint = scales.astype(np.float32), zeros.astype(np.int64)
    parameters.quantizedDimension = axis
    return parameters
