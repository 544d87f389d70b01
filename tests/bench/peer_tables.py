"""The peers' side of time_tables.lua, with the same arguments and output."""

import sys
import time
import warnings

import pandas

if sys.argv[1] == "load":
    start = time.perf_counter()
    print(len(pandas.read_csv(sys.argv[2])), time.perf_counter() - start)
    sys.exit()

from sklearn import compose, model_selection, neural_network, pipeline, preprocessing

warnings.simplefilter("ignore")
table = pandas.read_csv(sys.argv[1]).to_numpy()
if sys.argv[2] == "classify":
    model, folds = neural_network.MLPClassifier((32, 16), random_state=0), model_selection.StratifiedKFold
else:  # with its target scaled too, without which it does not converge
    regressor = neural_network.MLPRegressor(hidden_layer_sizes=(32, 16), random_state=0)
    model = compose.TransformedTargetRegressor(regressor, transformer=preprocessing.StandardScaler())
    folds = model_selection.KFold
start = time.perf_counter()
model = pipeline.make_pipeline(preprocessing.StandardScaler(), model)
splits = [folds(5, shuffle=True, random_state=seed) for seed in range(3)]
scores = [model_selection.cross_val_score(model, table[:, :-1], table[:, -1], cv=split).mean() for split in splits]
print(sum(scores) / 3, (time.perf_counter() - start) / 3)
