"""Times one Python peer: time_peer.py PEER THREADS. Each line in is a case; each line out its result."""

import dataclasses
import importlib
import json
import sys

import numpy as np

import cases
from timing import best_time


def unpacking(case, x):
    """Where nnlua starts from tables of rows, the peers start from lists of rows."""
    if case.form != "table" or case.rows == 1:
        return 0
    rows = x.tolist()
    return best_time(lambda: lambda: np.array(rows, x.dtype))


def outputs_after_training(peer, case, weights, x, y):
    """In float64: in float32, Adam magnifies a ReLU sum that two libraries round to different sides of zero."""
    case, rows = dataclasses.replace(case, dtype="float64"), min(case.rows, case.batch * cases.CHECKED_STEPS)
    x, y = x[:rows].astype(float), y[:rows].astype(float if y.ndim > 1 else int)
    epoch, trained = peer.trainer(case, [array.astype(float) for array in weights], x, y)()
    epoch(np.arange(rows))
    return np.asarray(peer.predictor(case, [array.copy() for array in trained()], x[:1])())[0]


def measure(peer, case):
    x, y, weights = cases.arrays_for(case)
    if case.work == "forward":
        run = peer.predictor(case, weights, x)
        return best_time(lambda: run) + unpacking(case, x), np.asarray(run())[0]

    start, random = peer.trainer(case, weights, x, y), np.random.default_rng(2)
    # Several epochs to a call would be JAX's best on a data set of one batch.
    epochs = 1000 if case.rows == case.batch else 1

    def prepare():
        epoch, _ = start()
        return lambda: epoch(random.permutation(case.rows * epochs) % case.rows)

    seconds = best_time(prepare) / epochs + unpacking(case, x)
    return seconds, outputs_after_training(peer, case, weights, x, y)


def main():
    peer = importlib.import_module("peer_" + sys.argv[1])
    peer.use_threads(int(sys.argv[2]))
    for line in sys.stdin:
        seconds, outputs = measure(peer, cases.Case(**json.loads(line)))
        print(seconds, *map(float, outputs), "\ndone", flush=True)


main()
