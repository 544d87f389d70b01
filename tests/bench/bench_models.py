"""Networks that are more than a dense chain, beside the peers."""

import dataclasses
import json
import math
import os
import pathlib
import re
import tempfile

import numpy as np

import cases
import stacks
from harness import HERE, PROGRAM, PYTHON, duration, heading, numbers_in, process_cost, row, starter, take_turns


@dataclasses.dataclass
class Case:
    title: str
    model: str
    shape: tuple
    targets: object  # a number of classes, "numbers", or "inputs"
    rows: int
    batch: int  # 0 for a forward pass
    threads: int
    floor: float
    goal: float = 0
    peers: tuple = ("jax",)  # or one of our own models
    layers: list = ()  # of the model "stack"
    streams: bool = False  # then the time is that of one step

    @property
    def tokens(self):
        return self.targets if self.layers and len(self.shape) == 1 else 0

    @property
    def steps(self):
        """That have a target."""
        return self.shape[0] if self.tokens and ["last"] not in self.layers else 1


def stack_case(title, stack, *rest, **more):
    shape, layers = stack
    return Case(title, "stack", shape, layers[-1][1] if layers[-1][1] > 1 else "numbers", *rest, layers=layers, **more)


def train(title, stack, batch, floor=1, goal=0, peers=("pytorch", "jax"), threads=2):
    return stack_case(f"train {title}; batch {batch}", stack, 8 * batch, batch, threads, floor, goal, peers)


def forward(title, stack, rows, floor=1, goal=0):
    return stack_case(f"forward {title}; {rows} row{'s' * (rows > 1)}", stack, rows, 0, min(rows, 2), floor, goal, ("onnxruntime", "pytorch", "jax"))


def stream(title, stack):
    return stack_case(f"one streamed step of {title}", stack, 1, 0, 1, 2, 5, ("onnxruntime",), streams=True)


CASES = [
    *[Case(f"train 64-128-128-1 and its loss as functions, batch {batch}", "dense_by_hand", (64,), "numbers", 6400, batch, 1, 1 / 1.1, peers=("dense",)) for batch in (8, 64)],
    Case("train 32-64, four gated residual blocks, 10; batch 32", "gated", (32,), 10, 6400, 32, 1, 1.5, 3),
    Case("train a variational autoencoder 196-128-8-128-196; batch 64", "autoencoder", (196,), "inputs", 6400, 64, 1, 1.5, 3),
]
ALL_TRAINERS = ("pytorch", "compiled", "jax")
IMAGES = [
    train("LeNet", stacks.LENET, 64, 2.5, 5, ALL_TRAINERS),
    train("28x28x1, 32, pool, 64, pool, 128, 10", stacks.TWO_CONVOLUTIONS, 128, 2, 4, ALL_TRAINERS),
    train("ResNet-8", stacks.RESNET_8, 32, 1.6, 2.5, ALL_TRAINERS),
    forward("LeNet", stacks.LENET, 1, 1.3, 2),
    forward("28x28x1, 32, pool, 64, pool, 128, 10", stacks.TWO_CONVOLUTIONS, 256, 1.2, 2),
    forward("ResNet-8", stacks.RESNET_8, 1, 1.05, 1.6),
    forward("48x10x1, four depthwise pairs of 64", stacks.KEYWORDS, 1, 1.05, 1.6),
]
for title, stack, batch in (
    ("27x31x3, odd channels", stacks.ODD, 24),
    ("48x48x3, kernels of 11 and 7", stacks.LARGE_KERNELS, 16),
    ("a signal of 1000x2", stacks.SIGNAL, 32),
    ("an 8x8x12 board, two blocks of 64", stacks.BOARD, 64),
    ("224x224x3", stacks.PHOTO, 8),
    ("16x16x32, groups", stacks.GROUPED, 32),
):
    IMAGES += [train(title, stack, batch), forward(title, stack, 1), forward(title, stack, batch)]
SEQUENCES = [
    train("48x8, GRU 32, last, 1", stacks.GRU, 32, 2, 4, threads=1),
    train("50 tokens, 64, two LSTM 128, 65", stacks.LSTM, 50, 1.7, 2.4),
    train("64 tokens, four transformers of 128", stacks.GPT, 12, 2.5, 3.5, ALL_TRAINERS),
    forward("that GRU", stacks.GRU, 1, 2, 3),
    forward("that transformer", stacks.GPT, 1, 1.2, 1.6),
    stream("that GRU", stacks.GRU),
    stream("that transformer", stacks.GPT),
]
for title, stack, batch in (
    ("20x1, GRU 4", stacks.TINY_STATE, 1),
    ("1000x3, LSTM 24", stacks.LONG_SIGNAL, 8),
    ("1000 tokens, a transformer of 32", stacks.LONG_TEXT, 2),
    ("20 tokens of 10,000, GRU 50", stacks.MANY_TOKENS, 16),
):
    SEQUENCES += [train(title, stack, batch, threads=min(batch, 2)), forward(title, stack, 1)]
NAMES = {"jax": "JAX", "pytorch": "PyTorch", "compiled": "torch.compile", "onnxruntime": "ONNX Runtime", "dense": "built in"}


def write_examples(case, folder):
    random = np.random.default_rng(1)
    x = random.standard_normal((case.rows, math.prod(case.shape)), np.float32)
    classes = case.targets if isinstance(case.targets, int) else 0
    scores = x @ cases.first_weights((x.shape[1], classes or 1), random)[0]
    y = scores.argmax(1) if classes else x if case.targets == "inputs" else scores
    if case.tokens:
        x = random.integers(1, case.tokens + 1, x.shape).astype(np.float32)
        y = random.integers(0, case.tokens, x.shape) if case.steps > 1 else y
    for name, array in ("x", x), ("y", y):
        np.save(folder / name, array)
        cases.write_idx(folder / name, array.reshape(case.rows, -1) + (array.dtype.kind == "i"))


def command_for(who, case, folder):
    facts = dataclasses.asdict(case) | {"tokens": case.tokens}
    if (HERE / f"models_{who}.py").exists():
        return [*PYTHON, HERE / "time_model.py", who, case.threads, folder, json.dumps(facts)]
    return [PROGRAM, HERE / "time_model.lua", folder, json.dumps(facts | {"model": who})]


def compare(case, folder):
    write_examples(case, folder)
    starters = [starter(command_for(who, case, folder), case.threads) for who in (case.model, *case.peers)]
    (own, *own_outputs), *results = map(numbers_in, take_turns(*starters))
    times = {}
    for peer, (seconds, *outputs) in zip(case.peers, results):
        np.testing.assert_allclose(outputs, own_outputs, 1e-4, 1e-6, err_msg=f"{peer}: {case.title}")
        times[peer] = seconds
    steps, ratio = case.rows / case.batch if case.batch else case.shape[0] if case.streams else 1, min(times.values()) / own
    others = ", ".join(f"{NAMES[peer]} {duration(seconds / steps)}" for peer, seconds in times.items())
    verdict = f"{ratio:.2f}" + (" **below floor**" if ratio < case.floor else "")
    row(case.title, case.threads, duration(own / steps), others, verdict, f"{case.floor:.3g}" + f", {case.goal:g}" * (case.goal > 0))


def whole_process():
    heading("The convolution example as a whole process, 2 threads", "program", "time", "peak memory", "accuracy")
    costs = {
        "nnlua": process_cost([PROGRAM, "examples/convolution.lua"], 2),
        "PyTorch": process_cost([*PYTHON, HERE / "convolution_process.py"], 2),
    }
    for name, (seconds, megabytes, text) in costs.items():
        row(name, duration(seconds), f"{megabytes:.0f} MB", re.search(r"accuracy (\S+%)", text)[1])


def language_model(path):
    heading("nanoGPT's run as a whole process, 2 threads", "program", "time", "peak memory", "loss")
    for name, command in ("nnlua", [PROGRAM, HERE / "language_model.lua"]), ("PyTorch", [*PYTHON, HERE / "language_model.py"]):
        seconds, megabytes, text = process_cost([*command, path], 2)
        row(name, duration(seconds), f"{megabytes:.0f} MB", f"{float(text):.3f}")


def run(wanted):
    for title, listed in ("Models", CASES), ("Images", IMAGES), ("Sequences", SEQUENCES):
        chosen = [case for case in listed if wanted(f"{title} {case.title}")]
        if chosen:
            heading(title, "work", "threads", "nnlua", "others", "ratio", "floor, goal")
        for case in chosen:
            with tempfile.TemporaryDirectory() as folder:
                compare(case, pathlib.Path(folder))
    if wanted("The convolution example"):
        whole_process()
    text = pathlib.Path(os.environ["DATA"] or "/none") / "shakespeare.txt.gz"
    if wanted("nanoGPT") and text.exists():
        language_model(text)
