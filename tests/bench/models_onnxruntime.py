"""The networks of stacks.py for ONNX Runtime, with the channels first as it prefers."""

import math

import numpy as np
from onnx import helper

import stacks
from peer_onnxruntime import OPERATORS, bound, use_threads  # noqa: F401


class Graph:
    """A value is its name, and the shape of one example with the channels last."""

    def __init__(self, take):
        self.take, self.nodes, self.weights = take, [], []

    def constant(self, array):
        self.weights.append(np.ascontiguousarray(array))
        return f"w{len(self.weights) - 1}"

    def node(self, operator, inputs, activation="linear", **attributes):
        name = f"x{len(self.nodes) + 1}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name if activation == "linear" else self.node(OPERATORS[activation], [name])

    def dense(self, x, units, activation):
        weights = np.moveaxis(self.take(*x[1], units), -2, 0).reshape(-1, units)
        return self.node("Gemm", [x[0], self.constant(weights), self.constant(self.take(units))], activation), (units,)

    def conv(self, x, channels, size, activation, stride, padding, groups, bias):
        *lengths, inputs = x[1]
        axes, zeros = len(lengths), size // 2 * (padding == "same")
        numbers = [np.moveaxis(self.take(*[size] * axes, inputs // groups, channels), (-1, -2), (0, 1))]
        numbers += [self.take(channels)] if bias else []
        name = self.node("Conv", [x[0], *map(self.constant, numbers)], activation, strides=[stride] * axes, pads=[zeros] * 2 * axes, group=groups)
        return name, (*((length + 2 * zeros - size) // stride + 1 for length in lengths), channels)

    def batch_norm(self, x, activation):
        return self.node("BatchNormalization", [x[0], *(self.constant(self.take(x[1][-1])) for _ in range(4))], activation), x[1]

    def residual(self, x, inner, stride):
        y = stacks.apply(self, inner, x)
        x = x if x[1] == y[1] else self.conv(x, y[1][-1], 1, "linear", stride, "same", 1, True)
        return self.node("Add", [y[0], x[0]], "relu"), y[1]

    def max_pool(self, x, size):
        *lengths, channels = x[1]
        window = [size] * len(lengths)
        return self.node("MaxPool", [x[0]], kernel_shape=window, strides=window), (*(length // size for length in lengths), channels)

    def mean_pool(self, x):
        return self.node("Flatten", [self.node("GlobalAveragePool", [x[0]])]), x[1][-1:]

    def flatten(self, x):
        """It keeps the shape, by which the next layer orders its weights."""
        return self.node("Flatten", [x[0]]), x[1]


def contestants(case, parameters, x, _):
    graph = Graph(parameters.take)
    sums, shape = stacks.apply(graph, case.layers, ("x0", tuple(case.shape)))
    x = np.ascontiguousarray(np.moveaxis(x.reshape(-1, *case.shape), -1, 1))
    run = bound(graph.nodes, graph.weights, x, graph.node("Softmax", [sums]), np.empty((len(x), math.prod(shape)), x.dtype))
    return run()[0].copy(), [lambda: (lambda _: run(), None)]
