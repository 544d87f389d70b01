"""The networks of stacks.py in PyTorch, with channels last, fused Adam and denormals flushed."""

import numpy as np
import torch
from torch import nn

import stacks
from peer_pytorch import MODULES, use_threads  # noqa: F401


class Residual(nn.Module):
    def __init__(self, inner, shortcut):
        super().__init__()
        self.inner, self.shortcut = inner, shortcut

    def forward(self, x):
        return (self.inner(x) + self.shortcut(x)).relu_()


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


class Recurrent(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x):
        return self.inner(x)[0]


class Positions(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Parameter()

    def forward(self, x):
        return x + self.table


class Transformer(nn.Module):
    def __init__(self, attention, dense):
        super().__init__()
        self.attention, self.dense = nn.Sequential(*attention), nn.Sequential(*dense)

    def forward(self, x):
        x = x + self.attention(x)
        return x + self.dense(x)


class Builder:
    """Each method adds modules, and runs an example through them to learn the next shape."""

    def __init__(self, take, tokens=0):
        self.take, self.tokens, self.modules = take, tokens, []

    def add(self, x, module, activation="linear", **numbers):
        for name, array in numbers.items():
            module.state_dict(keep_vars=True)[name].data = torch.tensor(np.ascontiguousarray(array))
        self.modules += [module.eval()] + [nn.ReLU(True) if activation == "relu" else MODULES[activation]()] * (activation != "linear")
        return module(x)

    def dense(self, x, units, activation):
        inputs = x.shape[-1]
        return self.add(x, nn.Linear(inputs, units), activation, weight=self.take(inputs, units).T, bias=self.take(units))

    def conv(self, x, channels, size, activation, stride, padding, groups, bias):
        axes = x.ndim - 2
        module = (nn.Conv1d, nn.Conv2d)[axes - 1](x.shape[1], channels, size, stride, size // 2 * (padding == "same"), groups=groups, bias=bias)
        weight = np.moveaxis(self.take(*[size] * axes, x.shape[1] // groups, channels), (-1, -2), (0, 1))
        return self.add(x, module, activation, weight=weight, **({"bias": self.take(channels)} if bias else {}))

    def batch_norm(self, x, activation):
        numbers = {name: self.take(x.shape[1]) for name in ("weight", "bias", "running_mean", "running_var")}
        return self.add(x, nn.BatchNorm2d(x.shape[1]), activation, **numbers)

    def residual(self, x, inner, stride):
        main, side = Builder(self.take), Builder(self.take)
        y = stacks.apply(main, inner, x)
        if y.shape != x.shape:
            side.conv(x, y.shape[1], 1, "linear", stride, "same", 1, True)
        return self.add(x, Residual(nn.Sequential(*main.modules), nn.Sequential(*side.modules)))

    def max_pool(self, x, size):
        return self.add(x, (nn.MaxPool1d, nn.MaxPool2d)[x.ndim - 3](size))

    def mean_pool(self, x):
        return self.add(x, Apply(lambda x: x.mean(tuple(range(2, x.ndim)))))

    def flatten(self, x):
        return self.add(x, Apply(lambda x: x.movedim(1, -1).flatten(1)))

    def embedding(self, x, width):
        return self.add(x, nn.Embedding(self.tokens, width), weight=self.take(self.tokens, width))

    def positions(self, x):
        return self.add(x, Positions(), table=self.take(*x.shape[1:]))

    def last(self, x):
        return self.add(x, Apply(lambda x: x[:, -1]))

    def recur(self, x, units, gates, kind):
        inputs = x.shape[-1]
        weights, biases = self.take(inputs + units, gates * units), self.take(2, gates * units)
        numbers = dict(weight_ih=weights[:inputs].T, weight_hh=weights[inputs:].T, bias_ih=biases[0], bias_hh=biases[1])
        return self.add(x, Recurrent(kind(inputs, units, batch_first=True)), **{f"inner.{name}_l0": array for name, array in numbers.items()})

    def gru(self, x, units):
        return self.recur(x, units, 3, nn.GRU)

    def lstm(self, x, units):
        return self.recur(x, units, 4, nn.LSTM)

    def layer_norm(self, x):
        return self.add(x, nn.LayerNorm(x.shape[-1]), weight=self.take(x.shape[-1]), bias=self.take(x.shape[-1]))

    def attend(self, x, heads):
        def mix(x):
            parts = x.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
            return nn.functional.scaled_dot_product_attention(*parts, is_causal=True).transpose(1, 2).flatten(2)

        return self.add(x, Apply(mix))

    def transformer(self, x, heads):
        width, first, second = x.shape[-1], Builder(self.take), Builder(self.take)
        stacks.apply(first, [["layer_norm"], *stacks.dense(3 * width), ["attend", heads], *stacks.dense(width)], x)
        stacks.apply(second, [["layer_norm"], ["dense", 4 * width, "gelu"], *stacks.dense(width)], x)
        return self.add(x, Transformer(first.modules, second.modules))


def loss_of(sums, y):
    return nn.functional.mse_loss(sums, y) if y.is_floating_point() else nn.functional.cross_entropy(sums.flatten(0, -2), y.flatten())


def contestants(case, parameters, x, y, improve=lambda model: model):
    x, y = torch.from_numpy(x).reshape(-1, *case.shape), torch.from_numpy(y)
    x = x.long() - 1 if case.tokens else x.movedim(-1, 1) if case.layers[0][0] == "conv" else x
    builder = Builder(parameters.take, case.tokens)
    stacks.apply(builder, case.layers, x[:1])
    model = nn.Sequential(*builder.modules).eval()
    if x.ndim == 4:
        model = model.to(memory_format=torch.channels_last)
    if not case.batch:
        run = torch.inference_mode()(lambda _: model(x) if case.targets == "numbers" else model(x).softmax(-1))
        return run(None)[0], [lambda: (run, None)]
    checked = loss_of(model(x[: case.batch]), y[: case.batch]).item()
    adam, model = torch.optim.Adam(model.parameters(), fused=True), improve(model.train())

    def epoch(order):
        for rows in torch.from_numpy(order).split(case.batch):
            adam.zero_grad()
            loss_of(model(x[rows]), y[rows]).backward()
            adam.step()

    return checked, [lambda: (epoch, None)]
