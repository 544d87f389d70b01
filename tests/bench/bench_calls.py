"""Every other call, beside NumPy and scikit-learn, on one thread."""

import tempfile

import numpy as np

from harness import HERE, PROGRAM, PYTHON, ROUNDS, duration, heading, output_of, row

SIZES = (23, 7, 11), (3001, 97, 301), (30011, 97, 3001)  # rows, columns and hidden units
COMMANDS = [PROGRAM, HERE / "time_calls.lua"], [*PYTHON, HERE / "peer_calls.py"]


def times_from(command):
    lines = (line.split("\t") for line in output_of(command, 1).splitlines())
    return {name: float(seconds) for name, seconds in lines}


def measure(size):
    with tempfile.TemporaryDirectory() as folder:
        np.save(folder + "/x.npy", np.random.default_rng(1).random(size[:2], np.float32))
        np.save(folder + "/y.npy", np.arange(size[0]) % 3)
        turns = [[times_from([*command, *size, folder]) for command in COMMANDS] for _ in range(ROUNDS)]
    own, peer = ({name: min(times[name] for times in side) for name in side[0]} for side in zip(*turns))
    return {
        name: duration(seconds) + (f" ({peer[name] / seconds:.2f})" if name in peer else "")
        for name, seconds in own.items()
    }


def run(wanted):
    if not wanted("other calls"):
        return
    columns = [measure(size) for size in SIZES]
    heading("Other calls", "call", *(f"{rows:,} x {width}, {hidden:,} hidden" for rows, width, hidden in SIZES))
    for name in columns[0]:
        row(name, *(column[name] for column in columns))
