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


class Builder:
    """Each method adds modules, and runs an example through them to learn the next shape."""

    def __init__(self, take):
        self.take, self.modules = take, []

    def add(self, x, module, activation="linear", **numbers):
        for name, array in numbers.items():
            getattr(module, name).data = torch.tensor(np.ascontiguousarray(array))
        self.modules += [module.eval(), nn.ReLU(inplace=True) if activation == "relu" else MODULES[activation]()]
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


def contestants(case, parameters, x, y, improve=lambda model: model):
    x, y = torch.from_numpy(x).reshape(-1, *case.shape).movedim(-1, 1), torch.from_numpy(y)
    builder = Builder(parameters.take)
    stacks.apply(builder, case.layers, x[:1])
    model = nn.Sequential(*(module for module in builder.modules if not isinstance(module, nn.Identity))).eval()
    if x.ndim == 4:
        model = model.to(memory_format=torch.channels_last)
    if not case.batch:
        run = torch.inference_mode()(lambda _: model(x).softmax(-1))
        return run(None)[0], [lambda: (run, None)]
    checked = nn.functional.cross_entropy(model(x[: case.batch]), y[: case.batch]).item()
    adam, model = torch.optim.Adam(model.parameters(), fused=True), improve(model.train())

    def epoch(order):
        for rows in torch.from_numpy(order).split(case.batch):
            adam.zero_grad()
            nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
            adam.step()

    return checked, [lambda: (epoch, None)]
