"""Transformers assembled from their published weights, and run in onnxruntime.

This is the only module that imports onnxruntime.
"""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

# onnxruntime reads this once, as it is imported. `disable_telemetry_events()` comes too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_LEVELS = 64  # of a quantised weight; with more, AVX2 overflows its 16-bit sums of two products


def session(model: bytes) -> onnxruntime.InferenceSession:
    """Load an ONNX model. It uses one thread a call: a thread per input is the quicker split."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Graph:
    """An ONNX graph under construction. Each method adds nodes and returns its output's name.

    Args:
        weights: Arrays named as in the transformers library.
        quantised: Multiply in 8-bit integers, which is about twice as quick.
        epsilon: What layer normalisation adds to the variance.
    """

    def __init__(self, weights: Mapping[str, np.ndarray], quantised: bool, epsilon: float) -> None:
        self._weights, self._quantised, self._epsilon = weights, quantised, epsilon
        self._nodes: list = []
        self._constants: list = []
        self._inputs: list = []

    def input(self, name: str, dtype: type, *width: int) -> str:
        """Declare an input of the shape (1, tokens), or (1, tokens, width)."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, [1, "tokens", *width]))
        return name

    def node(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names, constants = [], self._constants
        for given in inputs:
            if isinstance(given, np.ndarray):
                constants.append(numpy_helper.from_array(given, f"constant {len(constants)}"))
            names.append(given if isinstance(given, str) else constants[-1].name)
        output = f"value {len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def linear(self, x: str, name: str, scale: np.ndarray | float = 1.0) -> str:
        matrix = self._weights[f"{name}.weight"].T * scale
        bias = self._weights[f"{name}.bias"] * scale
        if not self._quantised:
            return self.node("Add", self.node("MatMul", x, matrix), bias)
        step = np.abs(matrix).max(axis=0).clip(1e-30) / _LEVELS
        levels, zero = np.rint(matrix / step).astype(np.int8), np.zeros(len(step), np.int8)
        return self.node(
            "DynamicQuantizeMatMul", x, levels, step, zero, bias, domain="com.microsoft"
        )

    def norm(self, x: str, name: str) -> str:
        gain, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self.node("LayerNormalization", x, gain, bias, epsilon=self._epsilon)

    def attention(self, x: str, name: str, heads: int) -> str:
        parts = [self.linear(x, f"{name}.{part}") for part in ("query", "key", "value")]
        return self.node("MultiHeadAttention", *parts, domain="com.microsoft", num_heads=heads)

    def serialised(self, output: str, width: int) -> bytes:
        """Finish the graph with `output`, of the shape (1, tokens, width), as an ONNX file."""
        states = helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, "tokens", width])
        graph = helper.make_graph(self._nodes, "network", self._inputs, [states], self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
