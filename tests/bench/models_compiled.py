"""PyTorch under torch.compile."""

import functools

import torch

import models_pytorch
from peer_pytorch import use_threads  # noqa: F401

contestants = functools.partial(models_pytorch.contestants, improve=torch.compile)
