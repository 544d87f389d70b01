"""Searches: evaluations beside the NEAT paper's and pycma's, and the cost of a generation."""

from harness import HERE, PROGRAM, PYTHON, duration, heading, numbers_from, row, starter, take_turns

COMMANDS = [PROGRAM, HERE / "time_agents.lua"], [*PYTHON, HERE / "peer_agents.py"]
PAPER = {"xor": ("XOR by NEAT", 4755), "neat": ("two poles by NEAT", 3600), "cma": ("two poles by CMA-ES", 3600)}


def summary(mean, solved, seeds):
    return f"{mean:,.0f} ({solved:.0f} of {seeds:.0f} seeds)"


def run(wanted):
    if wanted("Searches evaluations"):
        heading("Evaluations that a search needs", "task", "nnlua", "the NEAT paper, or pycma", "ratio")
        for work, (name, paper) in PAPER.items():
            own = numbers_from([*COMMANDS[0], work], 1)
            row(name, summary(*own), f"{paper:,}", f"{paper / own[0]:.2f}")
        for size in 5, 10, 20:
            for name in "sphere", "ellipsoid", "rosenbrock":
                own, peer = (numbers_from([*command, "minimise", name, size], 1) for command in COMMANDS)
                row(f"{name} of {size}", summary(*own), summary(*peer), f"{peer[0] / own[0]:.2f}")
    if wanted("Searches generation"):
        heading("A generation of CMA-ES, with its networks", "parameters", "nnlua", "pycma", "ratio")
        for size in 3, 10, 30, 100, 400:
            own, peer = map(float, take_turns(*(starter([*command, "generation", size], 1) for command in COMMANDS)))
            row(size, duration(own), duration(peer), f"{peer / own:.2f}")
