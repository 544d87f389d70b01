"""What nnlua's threads cost on a busy machine, and whether a long run keeps its pace."""

import time

from harness import HERE, PROGRAM, duration, heading, numbers_from, row, start


def two_at_once(job, *setting):
    began = time.perf_counter()
    for process in [start(["env", *setting, PROGRAM, HERE / "long_training.lua", *job], 2) for _ in range(2)]:
        process.communicate()
    return time.perf_counter() - began


def run(wanted):
    if wanted("two trainings at once"):
        heading("Two trainings at once, on 2 cores", "work", "default threads", "1 thread each", "ratio")
        for job in (200, 32, 100, 300, 100), (40, 128, 784, 256, 128), (4, 256, 1024, 1024, 1024):
            times = [sorted(two_at_once(job, *setting) for _ in range(3))[1] for setting in ([], ["NNLUA_THREADS=1"])]
            name = f"{'-'.join(map(str, job[2:]))}-10, batch {job[1]}"
            row(name, *map(duration, times), f"{times[0] / times[1]:.2f}")
    if wanted("a long run"):
        heading("A long run", "work", "epochs 2 to 6", "epochs 196 to 200")
        times = numbers_from([PROGRAM, HERE / "long_training.lua", 200, 32, 100, 300, 100], 1)
        row("100-300-100-10, batch 32, quickest epoch", duration(min(times[1:6])), duration(min(times[-5:])))
