"""PyTorch in eager mode, with fused Adam and denormals flushed."""

import torch
from torch import nn

MODULES = dict(
    sigmoid=nn.Sigmoid, tanh=nn.Tanh, relu=nn.ReLU, linear=nn.Identity, softmax=lambda: nn.Softmax(1),
    leaky_relu=nn.LeakyReLU, elu=nn.ELU, gelu=nn.GELU, silu=nn.SiLU, softplus=nn.Softplus,
)


def use_threads(count):
    torch.set_num_threads(count)
    torch.set_flush_denormal(True)


def build(case, weights):
    layers = []
    for weight, bias in zip(weights[::2], weights[1::2]):
        layer = nn.Linear(*weight.shape)
        layer.weight.data, layer.bias.data = torch.tensor(weight.T.copy()), torch.tensor(bias)
        layers += [layer, MODULES[case.activation]()]
    return nn.Sequential(*layers[:-1])


def predictor(case, weights, x):
    model, x = build(case, weights), torch.from_numpy(x)
    if case.output == "softmax":
        model.append(nn.Softmax(1))
    return torch.inference_mode()(lambda: model(x).numpy())


def trainer(case, weights, x, y):
    """Gives a function that starts afresh, and gives an epoch function and a way to the weights."""
    x, y = torch.from_numpy(x), torch.from_numpy(y)
    loss_of = nn.functional.cross_entropy if case.output == "softmax" else nn.functional.mse_loss

    def start():
        model = build(case, weights)
        adam = torch.optim.Adam(model.parameters(), fused=True)

        def epoch(order):
            for rows in torch.from_numpy(order).split(case.batch):
                adam.zero_grad()
                loss_of(model(x[rows]), y[rows]).backward()
                adam.step()

        return epoch, lambda: [p.detach().numpy().T for p in model.parameters()]

    return start
