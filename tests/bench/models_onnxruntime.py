"""The networks of stacks.py for ONNX Runtime, with the channels first as it prefers."""

import copy
import types

import numpy as np
from onnx import helper

import stacks
from peer_onnxruntime import OPERATORS, bound, use_threads  # noqa: F401


class Graph:
    """A value is its name, and the shape of one example with the channels last."""

    def __init__(self, take, case):
        self.take, self.case, self.nodes, self.weights, self.states = take, case, [], [], []

    def constant(self, array):
        self.weights.append(array.copy())
        return f"w{len(self.weights) - 1}"

    def node(self, operator, inputs, activation="linear", **attributes):
        name = f"x{len(self.nodes) + 1}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name if activation == "linear" else self.node(OPERATORS[activation], [name])

    def dense(self, x, units, activation):
        if len(x[1]) == 2 and self.case.tokens:
            sums = self.node("MatMul", [x[0], self.constant(self.take(x[1][1], units))])
            return self.node("Add", [sums, self.constant(self.take(units))], activation), (x[1][0], units)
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

    def embedding(self, x, width):
        return self.node("Gather", [self.constant(self.take(self.case.tokens, width)), x[0]]), (*x[1], width)

    def positions(self, x):
        return self.node("Add", [x[0], self.constant(self.take(self.case.shape[0], x[1][1])[: x[1][0]])]), x[1]

    def last(self, x):
        return self.node("Gather", [x[0], self.constant(np.array(-1))], axis=1), x[1][1:]

    def carry(self, before, after):
        """Makes the last node's second result a state, and gives the name by which it comes in."""
        name = f"state{len(self.states)}"
        self.nodes[-1].output.append(name + "_next")
        self.states.append((name, name + "_next", np.zeros(before, np.float32), np.zeros(after, np.float32)))
        return name

    def recur(self, x, units, operator, order, **attributes):
        (steps, inputs), gates = x[1], len(order)
        weights, biases = (self.take(rows, gates, units)[:, order].reshape(rows, -1) for rows in (inputs + units, 2))
        constants = map(self.constant, (weights[:inputs].T[None], weights[inputs:].T[None], biases.reshape(1, -1)))
        name = self.node(operator, [self.node("Transpose", [x[0]], perm=[1, 0, 2]), *constants], hidden_size=units, **attributes)
        if self.case.streams:
            self.nodes[-1].input.extend(["", self.carry((1, 1, units), (1, 1, units))])
        return self.node("Transpose", [self.node("Squeeze", [name, self.constant(np.array([1]))])], perm=[1, 0, 2]), (steps, units)

    def gru(self, x, units):
        return self.recur(x, units, "GRU", [1, 0, 2], linear_before_reset=1)

    def lstm(self, x, units):
        return self.recur(x, units, "LSTM", [0, 3, 1, 2])

    def layer_norm(self, x):
        return self.node("LayerNormalization", [x[0], *(self.constant(self.take(x[1][1])) for _ in range(2))]), x[1]

    def transformer(self, x, heads):
        """With the runtime's own fused attention. A streamed step is timed halfway through."""
        width, half = x[1][1], self.case.shape[0] // 2
        inputs = [self.layer_norm(x)[0], self.constant(self.take(width, 3 * width)), self.constant(self.take(3 * width))]
        mixed = self.node("Attention", inputs, domain="com.microsoft", num_heads=heads, unidirectional=1)
        if self.case.streams:
            self.nodes[-1].input.extend(["", self.carry(*((2, 1, heads, steps, width // heads) for steps in (half, half + 1)))])
        x = self.node("Add", [x[0], self.dense((mixed, x[1]), width, "linear")[0]]), x[1]
        return self.node("Add", [x[0], self.dense(self.dense(self.layer_norm(x), 4 * width, "gelu"), width, "linear")[0]]), x[1]


def build(case, parameters, x):
    graph = Graph(parameters.take, case)
    sums, shape = stacks.apply(graph, case.layers, ("x0", x.shape[1:]))
    x = x.astype(np.int64) - 1 if case.tokens else np.moveaxis(x, -1, 1) if case.layers[0][0] == "conv" else x
    output, out = graph.node("Identity" if case.targets == "numbers" else "Softmax", [sums]), np.empty((len(x), *shape), np.float32)
    return bound(graph.nodes, graph.weights, np.ascontiguousarray(x), output, out, graph.states)


def contestants(case, parameters, x, _):
    x, whole = x.reshape(-1, *case.shape), types.SimpleNamespace(**vars(case) | {"streams": False})
    run = build(whole, copy.copy(parameters), x)
    checked = run()[0].copy()
    if not case.streams:
        return checked, [lambda: (lambda _: run(), None)]
    step = build(case, parameters, x[:, :1])  # for the time alone: its states are not passed on
    return checked.reshape(-1, checked.shape[-1])[-1], [lambda: (lambda _: [step() for _ in range(case.shape[0])], None)]
