"""The same grid, folds, epochs and batches with GridSearchCV. Prints its seconds and the best accuracy."""

import sys
import time
import warnings

import numpy as np
from sklearn import model_selection, neural_network, pipeline, preprocessing

warnings.simplefilter("ignore")
table = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
network = neural_network.MLPClassifier(max_iter=100, n_iter_no_change=100, batch_size=32, random_state=0)
grid = dict(
    net__hidden_layer_sizes=[(8,), (16,), (32,), (64,)],
    net__activation=["relu", "tanh", "logistic"],
    net__learning_rate_init=[1e-3, 3e-3, 1e-2, 3e-2],
)
model = pipeline.Pipeline([("scale", preprocessing.StandardScaler()), ("net", network)])
start = time.perf_counter()
search = model_selection.GridSearchCV(model, grid, cv=3, n_jobs=2, refit=False).fit(table[:, :-1], table[:, -1])
print(time.perf_counter() - start, search.best_score_)
