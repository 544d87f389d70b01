"""examples/convolution.lua in PyTorch, with channels last and fused Adam."""

import math

import torch
from torch import nn

import cases
from peer_pytorch import use_threads


def read(part):
    x, y = map(torch.from_numpy, cases.fashion(part))
    return x.reshape(-1, 28, 28, 1).movedim(-1, 1), y


def stage(inputs, outputs):
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True), nn.MaxPool2d(2)


use_threads(2)
model = nn.Sequential(*stage(1, 32), *stage(32, 64), nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10))
model, (x, y) = model.to(memory_format=torch.channels_last), read("train")
adam = torch.optim.Adam(model.parameters(), 0.002, fused=True)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, 5 * math.ceil(len(x) / 128))
for _ in range(5):
    for rows in torch.randperm(len(x)).split(128):
        adam.zero_grad()
        nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
        adam.step()
        schedule.step()
x, y = read("t10k")
with torch.inference_mode():
    guesses = torch.cat([model.eval()(part).argmax(1) for part in x.split(128)])
print(f"accuracy {100 * (guesses == y).float().mean():.2f}%")
