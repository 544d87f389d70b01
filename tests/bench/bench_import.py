"""The ONNX models in DATA/onnx, beside ONNX Runtime, on one thread."""

import json
import os
import pathlib
import sys
import tempfile
import time

import numpy as np
import onnx

from harness import HERE, PROGRAM, PYTHON, ROUNDS, duration, heading, numbers_from, row

sys.path.append(str(HERE.parent / "fixtures"))
from onnx_graphs import inputs_for  # noqa: E402

COMMANDS = [PROGRAM, HERE / "time_import.lua"], [*PYTHON, HERE / "peer_import.py"]


def measure(command, *arguments):
    """The seconds of a run, of a fresh process's first answer, and of that whole process; and the outputs."""
    start = time.perf_counter()
    (first,) = numbers_from([*command, "first", *arguments], 1)
    whole = time.perf_counter() - start
    run, *outputs = numbers_from([*command, "run", *arguments], 1)
    return (run, first, whole), outputs


def compare(path, folder):
    model = onnx.load(path)
    inputs, weights = inputs_for(model), {weight.name for weight in model.graph.initializer}
    names = [port.name for port in model.graph.input if port.name not in weights]
    np.concatenate([x.ravel() for x in inputs], dtype=np.float32).tofile(folder / "row")
    np.savez(folder / "inputs.npz", *inputs)
    shapes = json.dumps({name: x.shape for name, x in zip(names, inputs)})
    own, peer = zip(*([measure(command, path, folder, shapes) for command in COMMANDS] for _ in range(ROUNDS)))
    np.testing.assert_allclose(own[0][1], peer[0][1], 1e-4, 1e-4, err_msg=path.name)
    own, peer = (np.min([times for times, _ in side], 0) for side in (own, peer))
    row(path.stem, *(f"{duration(a)} against {duration(b)}: {b / a:.2f}" for a, b in zip(own, peer)))


def run(wanted):
    paths = [path for path in sorted(pathlib.Path(os.environ["DATA"] or "/none").glob("onnx/*.onnx")) if wanted(f"Imported {path.stem}")]
    if paths:
        heading("Imported models against ONNX Runtime, 1 thread", "model", "one run", "import to first answer", "the same as a whole process")
    for path in paths:
        with tempfile.TemporaryDirectory() as folder:
            compare(path, pathlib.Path(folder))
