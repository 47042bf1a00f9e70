"""A TensorFlow Lite network as objects that can be edited."""

import copy

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from limbwise.arrays import Array

Op = schema.BuiltinOperator
_TYPES = {"float32": schema.TensorType.FLOAT32, "int32": schema.TensorType.INT32, "int8": schema.TensorType.INT8}


class Graph:
    """Tensors are known by their numbers. Weights that the file keeps in half precision become plain constants."""

    def __init__(self, content: bytes) -> None:
        self._model = schema.ModelT.InitFromPackedBuf(content, 0)
        self._graph = self._model.subgraphs[0]
        self.input = int(self._graph.inputs[0])
        self.weights: dict[int, Array] = {}
        self.operators = [each for each in self._graph.operators if self.kind(each) != Op.DEQUANTIZE]
        for operator in self._graph.operators:
            operator.inputs = list(operator.inputs)
            if self.kind(operator) == Op.DEQUANTIZE:
                half, whole = self._graph.tensors[operator.inputs[0]], operator.outputs[0]
                buffer, half.buffer = self._model.buffers[half.buffer], 0
                self.weights[whole] = np.frombuffer(buffer.data, np.float16).astype(np.float32).reshape(half.shape)
                self._graph.tensors[whole].buffer = len(self._model.buffers)
                self._model.buffers.append(schema.BufferT())
                self.store(whole, self.weights[whole])
                buffer.data = None

    def kind(self, operator: schema.OperatorT) -> int:
        code = self._model.operatorCodes[operator.opcodeIndex]
        return max(code.builtinCode, code.deprecatedBuiltinCode)

    def store(self, number: int, values: Array, scales: Array | None = None, axis: int = 0) -> None:
        """Set a constant. Integers stand for themselves times `scales`, which run along an axis."""
        tensor = self._graph.tensors[number]
        tensor.type, self._model.buffers[tensor.buffer].data = _TYPES[values.dtype.name], values.ravel().view(np.uint8)
        tensor.quantization = None if scales is None else _quantisation(scales, np.zeros(len(scales)), axis)

    def integer_twin(self, number: int, scale: float, zero: int) -> int:
        """A new tensor of the same shape, whose 8-bit values stand for (value - zero) * scale."""
        twin = copy.copy(self._graph.tensors[number])
        twin.type, twin.quantization = schema.TensorType.INT8, _quantisation(np.array([scale]), np.array([zero]), 0)
        self._graph.tensors.append(twin)
        return len(self._graph.tensors) - 1

    def conversion(self, kind: int, source: int, target: int) -> schema.OperatorT:
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode, code.deprecatedBuiltinCode, code.version = kind, kind, 2
        operator.opcodeIndex, operator.inputs, operator.outputs = len(self._model.operatorCodes), [source], [target]
        self._model.operatorCodes.append(code)
        return operator

    def drop_output(self, place: int) -> None:
        """And all operators that only it needs."""
        self._graph.outputs, self._model.signatureDefs = np.delete(self._graph.outputs, place), None
        needed, kept = set(self._graph.outputs), []
        for operator in reversed(self.operators):
            if needed.intersection(operator.outputs):
                needed.update(operator.inputs)
                kept.append(operator)
        self.operators = kept[::-1]

    def to_bytes(self) -> bytes:
        self._graph.operators, builder = self.operators, flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def _quantisation(scales: Array, zeros: Array, axis: int) -> schema.QuantizationParametersT:
    parameters = schema.QuantizationParametersT()
    parameters.scale, parameters.zeroPoint = scales.astype(np.float32), zeros.astype(np.int64)
    parameters.quantizedDimension = axis
    return parameters
