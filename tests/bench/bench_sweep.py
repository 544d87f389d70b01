"""Sweeps, beside scikit-learn's GridSearchCV."""

import tempfile

import numpy as np
from sklearn import datasets

from bench_tables import write_table
from harness import HERE, PROGRAM, PYTHON, duration, heading, numbers_from, row


def run(wanted):
    if not wanted("sweeps"):
        return
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        write_table(file.name, np.column_stack(datasets.load_breast_cancer(return_X_y=True)))
        one, two, score, empty = numbers_from([PROGRAM, HERE / "time_sweep.lua", file.name], 2)
        peer, peer_score = numbers_from([*PYTHON, HERE / "peer_sweep.py", file.name], 2)
    heading("Sweeps: 48 classifiers of the breast cancer table, 3 folds each", "work", "time", "against", "ratio")
    row("2 workers", duration(two), f"1 worker, {duration(one)}", f"{one / two:.2f}")
    row(f"2 workers (best accuracy {score:.3f})", duration(two), f"GridSearchCV, 2 jobs ({peer_score:.3f}), {duration(peer)}", f"{peer / two:.0f}")
    row("an empty trial, 1 worker", duration(empty), "", "")
