"""Times a function as timing.lua does, in the turns that harness.py deals out."""

import math
import time

TURNS, TURN, SAMPLE = 12, 0.05, 0.01  # the last two in seconds


def wait_for_turn():
    print("turn", flush=True)
    return input() != "enough"


def samples(prepare):
    """Yields the seconds of one call after another."""
    repeats = 1
    while True:
        run, start = prepare(), time.perf_counter()
        for _ in range(repeats):
            run()
        elapsed = time.perf_counter() - start
        yield elapsed / repeats
        repeats *= 2 if elapsed < SAMPLE else 1


def best_time(*prepares):
    """Each of `prepares` gives a function that does the work in its own way."""
    for prepare in prepares:
        prepare()()  # the first call may compile, and does not count
    ways, best = [samples(prepare) for prepare in prepares], math.inf
    for turn in range(TURNS):
        if not wait_for_turn() and turn:
            break
        for way in ways:
            end = time.perf_counter() + TURN
            while time.perf_counter() < end:
                best = min(best, next(way))
    return best
