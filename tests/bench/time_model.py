"""Times one Python peer: time_model.py PEER THREADS FOLDER CASE. Prints as time_model.lua does."""

import importlib
import json
import pathlib
import sys
import types

import numpy as np

from timing import best_time


class Parameters:
    """nnlua's first weights, which a model takes one by one."""

    def __init__(self, path):
        self.rest = np.fromfile(path, np.float32)

    def take(self, *shape):
        taken, self.rest = np.split(self.rest, [np.prod(shape)])
        return taken.reshape(shape)


peer = importlib.import_module("models_" + sys.argv[1])
peer.use_threads(int(sys.argv[2]))
folder, case = pathlib.Path(sys.argv[3]), types.SimpleNamespace(**json.loads(sys.argv[4]))
x, y, random = np.load(folder / "x.npy"), np.load(folder / "y.npy"), np.random.default_rng(2)
checked, starts = peer.contestants(case, Parameters(folder / "parameters"), x, y)


def preparer(start):
    def prepare():
        run, _ = start()
        return lambda: run(random.permutation(len(x)) if case.batch else None)

    return prepare


print(best_time(*map(preparer, starts)), *map(float, np.ravel(checked)))
