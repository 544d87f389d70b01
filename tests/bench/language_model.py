"""language_model.lua in PyTorch, with fused AdamW."""

import gzip
import math
import sys

import torch
from torch import nn

from peer_pytorch import use_threads

use_threads(2)
_, codes = torch.tensor(list(gzip.open(sys.argv[1]).read())).unique(return_inverse=True)
rows, kinds = codes.unfold(0, 65, 64), int(codes.max()) + 1
train, test = rows.split(math.ceil(0.9 * len(rows)))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Sequential(nn.LayerNorm(128), nn.Linear(128, 384))
        self.out = nn.Linear(128, 128)
        self.dense = nn.Sequential(nn.LayerNorm(128), nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 128))

    def forward(self, x):
        parts = self.mix(x).view(len(x), 64, 3, 4, 32).permute(2, 0, 3, 1, 4)
        x = x + self.out(nn.functional.scaled_dot_product_attention(*parts, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.dense(x)


tokens, places = nn.Embedding(kinds, 128), nn.Embedding(64, 128)
body = nn.Sequential(*(Block() for _ in range(4)), nn.LayerNorm(128), nn.Linear(128, kinds))
parameters = [*tokens.parameters(), *places.parameters(), *body.parameters()]
for table in tokens, places:
    nn.init.normal_(table.weight, 0, 0.02)


def loss_of(batch):
    sums = body(tokens(batch[:, :-1]) + places.weight)
    return nn.functional.cross_entropy(sums.flatten(0, 1), batch[:, 1:].flatten())


def rate(step):
    return (step + 1) / 101 if step < 100 else 0.55 + 0.45 * math.cos(math.pi * (step - 100) / 1900)


adam = torch.optim.AdamW(parameters, 0.001, (0.9, 0.99), weight_decay=0.1, fused=True)
schedule = torch.optim.lr_scheduler.LambdaLR(adam, rate)
for _ in range(2000):
    adam.zero_grad()
    loss_of(train[torch.randint(len(train), (12,))]).backward()
    nn.utils.clip_grad_norm_(parameters, 1)
    adam.step()
    schedule.step()
with torch.inference_mode():
    print(float(sum(loss_of(part) * len(part) for part in test.split(64)) / len(test)))
