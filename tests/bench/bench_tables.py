"""Tables, beside scikit-learn and pandas."""

import pathlib
import tempfile

import numpy as np
from sklearn import datasets

from harness import HERE, PROGRAM, PYTHON, duration, heading, numbers_from, process_cost, row

COMMANDS = [PROGRAM, HERE / "time_tables.lua"], [*PYTHON, HERE / "peer_tables.py"]


def write_table(path, numbers, digits="%.10g"):
    names = ",".join(f"c{i}" for i in range(numbers.shape[1]))
    np.savetxt(path, numbers, digits, ",", header=names, comments="")


def scores(path):
    heading("Five folds, 32-16 hidden", "table", "score", "scikit-learn's", "time", "scikit-learn's", "ratio")
    for name in "iris", "wine", "breast_cancer", "digits", "diabetes":
        write_table(path, np.column_stack(getattr(datasets, "load_" + name)(return_X_y=True)))
        task = "regress" if name == "diabetes" else "classify"
        (own, own_time), (peer, peer_time) = (numbers_from([*command, path, task], 2) for command in COMMANDS)
        row(name, f"{own:.3f}", f"{peer:.3f}", duration(own_time), duration(peer_time), f"{peer_time / own_time:.0f}")


def loading(path):
    heading("Loading a CSV file of 20 columns", "file", "time", "pandas", "ratio", "process memory", "pandas")
    for rows, digits in (52_000, "%.6f"), (520_000, "%.6f"), (250_000, "%.17g"), (1_800_000, "%.0f"):
        write_table(path, np.random.default_rng(1).standard_normal((rows, 20)) * (10 if digits == "%.0f" else 1), digits)
        runs = list(zip(*([process_cost([*command, "load", path], 2) for command in COMMANDS] for _ in range(5))))
        own, peer = (min(float(text.split()[1]) for *_, text in costs) for costs in runs)
        name = f"{path.stat().st_size / 1e6:.0f} MB, {rows:,} rows of `{digits}`"
        row(name, duration(own), duration(peer), f"{peer / own:.2f}", *(f"{costs[0][1]:.0f} MB" for costs in runs))


def run(wanted):
    with tempfile.TemporaryDirectory() as folder:
        for name, part in ("five folds", scores), ("loading CSV", loading):
            if wanted(name):
                part(pathlib.Path(folder) / "table.csv")
