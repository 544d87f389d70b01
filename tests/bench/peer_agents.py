"""pycma's side of time_agents.lua, with the same arguments and output."""

import sys

import cma
import numpy as np

from timing import best_time

size = int(sys.argv[-1])
FUNCTIONS = {"sphere": cma.ff.sphere, "ellipsoid": cma.ff.elli, "rosenbrock": cma.ff.rosen}


def search_from(start, seed):
    return cma.CMAEvolutionStrategy(np.full(size, start), 0.5, {"seed": seed, "verbose": -9})


def evaluations(name, seed):
    search, count = search_from(0.0 if name == "rosenbrock" else 1.0, seed), 0
    while count < 1000 * size**2 and not search.stop():
        points = search.ask()
        values = [FUNCTIONS[name](point) for point in points]
        for value in values:
            count += 1
            if value < 1e-8:
                return count
        search.tell(points, values)


def generation(search):
    points = search.ask()
    search.tell(points, [point[0] for point in points])


def twenty_generations():
    search = search_from(0.0, 1)
    return lambda: [generation(search) for _ in range(20)]


if sys.argv[1] == "minimise":
    counts = [count for seed in range(1, 21) if (count := evaluations(sys.argv[2], seed))]
    print(np.mean(counts), len(counts), 20)
else:
    print(best_time(twenty_generations) / 20)
