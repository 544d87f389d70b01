"""The side of NumPy and scikit-learn in time_calls.lua, with the same arguments and output."""

import copy
import os
import pathlib
import pickle
import sys
import warnings

import numpy as np
from scipy import special
from sklearn import metrics, model_selection, neural_network, pipeline, preprocessing

from timing import best_time

warnings.simplefilter("ignore")
rows, columns, hidden = map(int, sys.argv[1:4])
path, random = sys.argv[4] + "/peer", np.random.default_rng(1)
shapes = (rows, columns), (rows, columns), (1, columns), (columns, columns)
a, b, row, square = (random.random(shape, np.float32) for shape in shapes)
lists, x, y = a.tolist(), np.load(sys.argv[4] + "/x.npy"), np.load(sys.argv[4] + "/y.npy")
column, places = a[:, :1].copy(), list(range(rows - 2, -1, -2))
mlp = neural_network.MLPClassifier((hidden,), solver="lbfgs", max_iter=1)  # which leaves no optimizer state
model = pipeline.make_pipeline(preprocessing.StandardScaler(), mlp).fit(x, y)
arrays = *mlp.coefs_, *mlp.intercepts_, model[0].mean_, model[0].scale_, mlp.classes_


def save(write, suffix):
    with open(path + suffix, "wb") as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())


def mutate():
    for weights in mlp.coefs_ + mlp.intercepts_:
        weights += 1e-4 * random.standard_normal(weights.shape, np.float32)


CALLS = {
    "from a table": lambda: np.array(lists, np.float32),
    "to a table": a.tolist,
    "randn": lambda: random.standard_normal(a.shape, np.float32),
    "a + b": lambda: a + b,
    "a * row": lambda: a * row,
    "a ^ 1.5": lambda: a**1.5,
    "exp": lambda: np.exp(a),
    "log": lambda: np.log(a),
    "sum": a.sum,
    "argmax": a.argmax,
    "sum of each column": lambda: a.sum(0),
    "max of each column": lambda: a.max(0),
    "argmax of each row": lambda: a.argmax(1),
    "a * column": lambda: a * column,
    "clamp": lambda: a.clip(0.25, 0.5),
    "sin": lambda: np.sin(a),
    "rows by a list": lambda: a[places],
    "columns": lambda: a[:, 1:5].copy(),
    "concat": lambda: np.concatenate((a, b), 1),
    "transpose": lambda: a.T.copy(),
    "matmul": lambda: a @ square,
    "tanh": lambda: np.tanh(a),
    "softmax": lambda: special.softmax(a, axis=1),
    "mse": lambda: np.square(a - b).mean(),
    "binary cross-entropy": lambda: -(b * np.log(a) + (1 - b) * np.log1p(-a)).mean(),
    "evaluate": lambda: metrics.confusion_matrix(y, model.predict(x)),
    "predict": lambda: model.predict(x).tolist(),
    "split": lambda: model_selection.train_test_split(x, y, train_size=0.8, stratify=y),
    "save": lambda: save(lambda file: np.savez(file, *arrays), ".npz"),
    "load": lambda: dict(np.load(path + ".npz")),
    "save, against pickle": lambda: save(lambda file: pickle.dump(model, file), ".pickle"),
    "load, against pickle": lambda: pickle.loads(pathlib.Path(path + ".pickle").read_bytes()),
    "clone": lambda: copy.deepcopy(model),
    "mutate": mutate,
}

for name, call in CALLS.items():
    print(name, best_time(lambda: call), sep="\t")
