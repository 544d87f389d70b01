"""nn.learn beside boosted trees, on the CSV files in the folder DATA, whose last column is the target."""

import os
import pathlib
import statistics
import tempfile

import pandas
from sklearn import model_selection

from harness import HERE, PROGRAM, PYTHON, duration, heading, numbers_from, row

COMMANDS = {
    "nnlua": [PROGRAM, HERE / "time_learn.lua"],
    "CatBoost": [*PYTHON, HERE / "peer_learn.py", "catboost"],
    "LightGBM": [*PYTHON, HERE / "peer_learn.py", "lightgbm"],
}


def write_folds(path, folder):
    """Gives the task and the files of five folds, or of the first two for a large table."""
    table = pandas.read_csv(path)
    table = table[table.iloc[:, -1].notna()]
    task = "regress" if pandas.api.types.is_numeric_dtype(table.iloc[:, -1]) else "classify"
    splitter = model_selection.KFold if task == "regress" else model_selection.StratifiedKFold
    arguments = [task]
    for fold, parts in enumerate(splitter(5, shuffle=True, random_state=0).split(table, table.iloc[:, -1])):
        for name, rows in zip(("train", "test"), parts if fold < 2 or len(table) < 2000 else ()):
            arguments.append(folder / f"{name}{fold}.csv")
            table.iloc[rows].to_csv(arguments[-1], index=False)
    return arguments


def run(wanted):
    if not (os.environ.get("DATA") and wanted("nn.learn")):
        return
    heading("nn.learn", "table", *(f"{name}{what}" for name in COMMANDS for what in (": error", ": time")))
    results = []
    for path in sorted(pathlib.Path(os.environ["DATA"]).rglob("*.csv*")):
        with tempfile.TemporaryDirectory() as folder:
            arguments = write_folds(path, pathlib.Path(folder))
            results.append([numbers_from([*command, *arguments], 2) for command in COMMANDS.values()])
        row(path.name.split(".")[0], *(text for error, seconds in results[-1] for text in (f"{error:.4f}", duration(seconds))))
    totals = [(statistics.geometric_mean(error for error, _ in column), sum(seconds for _, seconds in column)) for column in zip(*results)]
    row("over CatBoost's", *(f"{total[i] / totals[1][i]:.3f}" for total in totals for i in (0, 1)))
