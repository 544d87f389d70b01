"""The ONNX models in DATA/onnx, beside ONNX Runtime, on one thread."""

import json
import os
import pathlib
import sys
import tempfile
import time

import numpy as np
import onnx

from harness import HERE, PROGRAM, PYTHON, duration, heading, numbers_from, numbers_in, row, starter, take_turns
from timing import TURNS

sys.path.append(str(HERE.parent / "fixtures"))
from onnx_graphs import inputs_for  # noqa: E402

COMMANDS = [PROGRAM, HERE / "time_import.lua"], [*PYTHON, HERE / "peer_import.py"]


def first_answer(command, *arguments):
    """The seconds of a fresh process's first answer, and of that whole process."""
    start = time.perf_counter()
    (first,) = numbers_from([*command, "first", *arguments], 1)
    return first, time.perf_counter() - start


def compare(path, folder):
    model = onnx.load(path)
    inputs, weights = inputs_for(model), {weight.name for weight in model.graph.initializer}
    names = [port.name for port in model.graph.input if port.name not in weights]
    np.concatenate([x.ravel() for x in inputs], dtype=np.float32).tofile(folder / "row")
    np.savez(folder / "inputs.npz", *inputs)
    shapes = json.dumps({name: x.shape for name, x in zip(names, inputs)})
    own, peer = map(numbers_in, take_turns(*(starter([*command, "run", path, folder, shapes], 1) for command in COMMANDS)))
    np.testing.assert_allclose(own[1:], peer[1:], 1e-4, 1e-4, err_msg=path.name)
    firsts = np.min([[first_answer(command, path, folder, shapes) for command in COMMANDS] for _ in range(TURNS)], 0)
    row(path.stem, *(f"{duration(a)} against {duration(b)}: {b / a:.2f}" for a, b in [(own[0], peer[0]), *firsts.T]))


def run(wanted):
    paths = [path for path in sorted(pathlib.Path(os.environ["DATA"] or "/none").glob("onnx/*.onnx")) if wanted(f"Imported {path.stem}")]
    if paths:
        heading("Imported models against ONNX Runtime, 1 thread", "model", "one run", "import to first answer", "the same as a whole process")
    for path in paths:
        with tempfile.TemporaryDirectory() as folder:
            compare(path, pathlib.Path(folder))
