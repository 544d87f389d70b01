"""Running contestants on a set number of cores, and printing tables."""

import os
import pathlib
import subprocess
import sys

HERE = pathlib.Path(__file__).parent
PROGRAM, BUILD = os.environ["NNLUA_PROGRAM"], pathlib.Path(os.environ["NNLUA_BUILD"])
PYTHON = [sys.executable, "-B"]
ROUNDS = 3  # turns that each contestant takes


def start(command, threads, **options):
    """Every contestant sees only `threads` cores, and none of the settings that steer libraries."""
    cores = sorted(os.sched_getaffinity(0))[:threads]
    steering = ("OPENBLAS_", "OMP_", "MKL_", "NNLUA_THREADS")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    command = ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, **options)


def output_of(command, threads):
    process = start(command, threads)
    text = process.communicate()[0]
    if process.returncode:
        sys.exit(f"{command} failed")
    return text


def numbers_from(command, threads):
    return [float(word) for word in output_of(command, threads).split()]


def process_cost(command, threads):
    """Wall seconds, peak megabytes and the output of a whole process."""
    *lines, last = output_of(["/usr/bin/time", "-o", "/dev/stdout", "-f", "%e %M", *command], threads).splitlines()
    seconds, kilobytes = map(float, last.split())
    return seconds, kilobytes / 1024, "\n".join(lines)


def duration(seconds):
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9):
        if seconds >= 0.9995 * size:
            break
    return f"{seconds / size:.3g} {unit}"


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
