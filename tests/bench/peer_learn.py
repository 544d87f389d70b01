"""The peers' side of time_learn.lua, with its arguments after the library's name, and its output."""

import importlib
import sys
import time

import numpy as np
import pandas
from sklearn import metrics

library, task, *paths = sys.argv[1:]
module = importlib.import_module(library)


def fitted(x, y, words):
    kind = "Classifier" if task == "classify" else "Regressor"
    if library == "lightgbm":
        return getattr(module, "LGBM" + kind)(verbose=-1).fit(x, y)
    return getattr(module, "CatBoost" + kind)(verbose=0, allow_writing_files=False).fit(x, y, cat_features=words)


def score(train_path, test_path):
    train = pandas.read_csv(train_path)
    both = pandas.concat([train, pandas.read_csv(test_path)], ignore_index=True)
    x, y, rows = both.iloc[:, :-1].copy(), both.iloc[:, -1], len(train)
    words = [name for name in x if not pandas.api.types.is_numeric_dtype(x[name])]
    x[words] = x[words].fillna("").astype(str).astype("category")
    start = time.perf_counter()
    model = fitted(x[:rows], y[:rows], words)
    seconds = time.perf_counter() - start
    if task == "classify":
        return metrics.log_loss(y[rows:], model.predict_proba(x[rows:]), labels=model.classes_), seconds
    return metrics.root_mean_squared_error(y[rows:], model.predict(x[rows:])) / np.std(y[rows:]), seconds


print(*np.mean([score(*pair) for pair in zip(paths[::2], paths[1::2])], 0))
