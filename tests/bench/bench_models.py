"""Networks that are more than a dense chain, beside the peers."""

import dataclasses
import json
import math
import pathlib
import tempfile

import numpy as np

import cases
from harness import HERE, PROGRAM, PYTHON, duration, heading, numbers_from, row

ROUNDS = 3


@dataclasses.dataclass
class Case:
    title: str
    model: str
    inputs: int
    targets: object  # a number of classes, "numbers", or "inputs"
    rows: int
    batch: int  # 0 for a forward pass
    threads: int
    floor: float
    goal: float = 0
    peers: tuple = ("jax",)  # or one of our own models


CASES = [
    *[Case(f"train 64-128-128-1 and its loss as functions, batch {batch}", "dense_by_hand", 64, "numbers", 6400, batch, 1, 1 / 1.1, peers=("dense",)) for batch in (8, 64)],
    Case("train 32-64, four gated residual blocks, 10; batch 32", "gated", 32, 10, 6400, 32, 1, 1.5, 3),
    Case("train a variational autoencoder 196-128-8-128-196; batch 64", "autoencoder", 196, "inputs", 6400, 64, 1, 1.5, 3),
]
NAMES = {"jax": "JAX", "dense": "built in"}


def write_examples(case, folder):
    random = np.random.default_rng(1)
    x = random.standard_normal((case.rows, case.inputs), np.float32)
    classes = case.targets if isinstance(case.targets, int) else 0
    scores = x @ cases.first_weights((case.inputs, classes or 1), random)[0]
    y = scores.argmax(1) if classes else x if case.targets == "inputs" else scores
    for name, array in ("x", x), ("y", y):
        np.save(folder / name, array)
        cases.write_idx(folder / name, array[:, None] + 1 if array.ndim == 1 else array)


def time_once(who, case, folder):
    facts = dataclasses.asdict(case)
    if (HERE / f"models_{who}.py").exists():
        return numbers_from([*PYTHON, HERE / "time_model.py", who, case.threads, folder, json.dumps(facts)], case.threads)
    return numbers_from([PROGRAM, HERE / "time_model.lua", folder, json.dumps(facts | {"model": who})], case.threads)


def compare(case, folder):
    write_examples(case, folder)
    own, times = math.inf, {}
    for turn in range(ROUNDS):
        seconds, *own_results = time_once(case.model, case, folder)
        own = min(own, seconds)
        for peer in case.peers:
            if turn and times[peer] > 2 * min(times.values()):
                continue
            seconds, *results = time_once(peer, case, folder)
            np.testing.assert_allclose(results, own_results, 1e-4, 1e-6, err_msg=f"{peer}: {case.title}")
            times[peer] = min(times.get(peer, math.inf), seconds)
    steps, ratio = case.rows / case.batch if case.batch else 1, min(times.values()) / own
    others = ", ".join(f"{NAMES[peer]} {duration(seconds / steps)}" for peer, seconds in times.items())
    verdict = f"{ratio:.2f}" + (" **below floor**" if ratio < case.floor else "")
    row(case.title, case.threads, duration(own / steps), others, verdict, f"{case.floor:.3g}" + f", {case.goal:g}" * (case.goal > 0))


def run(wanted):
    chosen = [case for case in CASES if wanted(f"Models {case.title}")]
    if chosen:
        heading("Models", "work", "threads", "nnlua", "others", "ratio", "floor, goal")
    for case in chosen:
        with tempfile.TemporaryDirectory() as folder:
            compare(case, pathlib.Path(folder))
