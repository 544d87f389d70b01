"""Running contestants on a set number of cores, and printing tables."""

import functools
import itertools
import os
import pathlib
import signal
import subprocess
import sys
import time

HERE = pathlib.Path(__file__).parent
PROGRAM, BUILD = os.environ["NNLUA_PROGRAM"], pathlib.Path(os.environ["NNLUA_BUILD"])
PYTHON = [sys.executable, "-B"]


def start(command, threads):
    """Every contestant sees only `threads` cores, and none of the settings that steer libraries."""
    cores = sorted(os.sched_getaffinity(0))[:threads]
    steering = ("OPENBLAS_", "OMP_", "MKL_", "NNLUA_THREADS")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    command = ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def starter(command, threads):
    return functools.partial(start, command, threads)


def take_turns(*starters):
    """Gives what each contestant prints. The first is ours, and the others are peers.

    A shared machine has slow spells of seconds, so contestants take short turns, and a spell hits all alike.
    Each prints "turn" and waits for an answer. Meanwhile it is stopped, or its threads might spin. One that
    stays for more work prints "done".
    """
    texts, spans = ["" for _ in starters], [[] for _ in starters]

    def is_far_behind(place):
        return place > 0 and len(spans[place]) >= 3 and min(spans[place]) > 3 * min(itertools.chain(*spans[1:]))

    def play(place):
        process, began = starters[place](), None
        for line in process.stdout:
            if line == "done\n":
                return
            if line != "turn\n":
                texts[place] += line
                continue
            if began:
                spans[place].append(time.perf_counter() - began)
            process.send_signal(signal.SIGSTOP)
            try:
                yield
            finally:
                process.send_signal(signal.SIGCONT)
            began = time.perf_counter()
            print("enough" if is_far_behind(place) else "go", file=process.stdin, flush=True)
        if process.wait():
            sys.exit(f"{process.args} failed")

    for _ in itertools.zip_longest(*map(play, range(len(starters)))):
        pass
    return texts


def output_of(command, threads):
    return take_turns(starter(command, threads))[0]


def numbers_in(text):
    return [float(word) for word in text.split()]


def numbers_from(command, threads):
    return numbers_in(output_of(command, threads))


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
