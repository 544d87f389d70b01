"""Times a function as timing.lua does."""

import time

BUDGET, SAMPLE = 0.2, 0.01  # seconds


def best_time(prepare):
    """`prepare` gives the function to time. The first call, which may compile, does not count."""
    prepare()()
    repeats, times, end = 1, [], time.perf_counter() + BUDGET
    while len(times) < 3 or time.perf_counter() < end:
        run, start = prepare(), time.perf_counter()
        for _ in range(repeats):
            run()
        elapsed = time.perf_counter() - start
        times.append(elapsed / repeats)
        repeats *= 2 if elapsed < SAMPLE else 1
    return min(times)
