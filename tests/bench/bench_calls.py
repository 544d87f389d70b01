"""Every other call, beside NumPy and scikit-learn, on one thread."""

import tempfile

import numpy as np

from harness import HERE, PROGRAM, PYTHON, duration, heading, row, starter, take_turns

SIZES = (23, 7, 11), (3001, 97, 301), (30011, 97, 3001)  # rows, columns and hidden units
COMMANDS = [PROGRAM, HERE / "time_calls.lua"], [*PYTHON, HERE / "peer_calls.py"]


def times_in(text):
    lines = (line.split("\t") for line in text.splitlines())
    return {name: float(seconds) for name, seconds in lines}


def measure(size):
    with tempfile.TemporaryDirectory() as folder:
        np.save(folder + "/x.npy", np.random.default_rng(1).random(size[:2], np.float32))
        np.save(folder + "/y.npy", np.arange(size[0]) % 3)
        own, peer = map(times_in, take_turns(*(starter([*command, *size, folder], 1) for command in COMMANDS)))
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
