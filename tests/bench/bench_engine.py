"""Training and the forward pass, beside the peers."""

import dataclasses
import functools
import json
import pathlib
import re
import subprocess
import tempfile
import timeit

import numpy as np

import cases
from harness import BUILD, HERE, PROGRAM, PYTHON, duration, heading, numbers_from, numbers_in, output_of, process_cost, row, start, starter, take_turns

PEERS = {"PyTorch": "pytorch", "JAX": "jax", "ONNX Runtime": "onnxruntime", "FANN": None}


@functools.cache
def worker(module, threads):
    return start([*PYTHON, HERE / "time_peer.py", module, threads], threads)


def can_do(peer, case):
    if peer != "FANN":
        return not case.sgd and (peer != "ONNX Runtime" or case.work == "forward")
    is_plain = case.activation in ("sigmoid", "tanh") and case.output == "linear" and case.dtype == "float32"
    return is_plain and (case.batch != 1 or case.sgd)


def start_peer(peer, case, threads, folder):
    if peer == "FANN":
        return start([BUILD / "time_fann", folder, case.work, case.activation, case.rows, *case.widths], threads)
    process = worker(PEERS[peer], threads)
    print(json.dumps(dataclasses.asdict(case)), file=process.stdin, flush=True)
    return process


def own_command(case, folder):
    facts = dict(dataclasses.asdict(case), output=case.output, fashion=str(cases.FASHION), checked_steps=cases.CHECKED_STEPS)
    return [PROGRAM, HERE / "time_nnlua.lua", folder, json.dumps(facts)]


def check_same_work(peer, case, threads, folder, outputs, own_outputs):
    tolerance = 1e-9 if case.batch and peer != "FANN" else 1e-5
    if peer == "FANN" and case.batch:  # it has no Adam, so only the networks can be compared
        _, *own_outputs = numbers_from(own_command(dataclasses.replace(case, work="forward", batch=0), folder), threads)
    np.testing.assert_allclose(outputs, own_outputs, tolerance, tolerance, err_msg=f"{peer}: {case.name}")


def compare(case, threads, folder, peak):
    peers = [peer for peer in PEERS if can_do(peer, case)]
    starters = [functools.partial(start_peer, peer, case, threads, folder) for peer in peers]
    (own, *own_outputs), *results = map(numbers_in, take_turns(starter(own_command(case, folder), threads), *starters))
    times = {}
    for peer, (seconds, *outputs) in zip(peers, results):
        check_same_work(peer, case, threads, folder, outputs, own_outputs)
        times[peer] = seconds
    ratio = min(times.values()) / own
    lane_share = 0.5 if case.dtype == "float64" else 1
    share = case.flops * case.units / own / (peak * 1e9 * threads * lane_share)
    cells = [duration(times[peer] / case.units) if peer in times else "" for peer in PEERS]
    verdict = f"{ratio:.2f}" + (" **below floor**" if ratio < case.floor else "")
    aims = f"{case.floor:g}" + (f", {case.goal:g}" if case.goal else "")
    row(case.name, threads, duration(own / case.units), *cells, verdict, aims, f"{share:.0%}")


def whole_process():
    heading("The Fashion-MNIST example as a whole process, 2 threads", "program", "time", "peak memory", "accuracy")
    commands = {"nnlua": [PROGRAM, "examples/fashion_mnist.lua"]}
    commands |= {peer: [*PYTHON, HERE / "fashion_process.py", PEERS[peer], 2] for peer in ("PyTorch", "JAX")}
    costs = {name: min(process_cost(command, 2) for _ in range(2)) for name, command in commands.items()}
    for name, (seconds, megabytes, text) in costs.items():
        row(name, duration(seconds), f"{megabytes:.0f} MB", re.search(r"accuracy (\S+%)", text)[1])
    own = costs.pop("nnlua")
    row("best peer over nnlua", *(f"{min(cost[i] for cost in costs.values()) / own[i]:.2f}" for i in (0, 1)), "")


def start_up():
    xor = """nn.network{2, 8, 1, activation = "tanh", output = "sigmoid"}
        :fit({{0, 0}, {0, 1}, {1, 0}, {1, 1}}, {0, 1, 1, 0}, {epochs = 500, optimizer = nn.adam{lr = 0.05}})"""
    commands = [PROGRAM, "-e", xor], ["lua5.4", "-e", ""]
    own, bare = (min(timeit.repeat(lambda: subprocess.run(command, check=True), number=1, repeat=200)) for command in commands)
    heading("Start-up", "work", "time", "`lua5.4 -e ''`", "times as long")
    row("a whole process that trains XOR for 500 epochs", duration(own), duration(bare), f"{own / bare:.1f}")


def run(wanted):
    peak = float(output_of([BUILD / "peak"], 1))
    print(f"Multiply-add peak: {peak} GFLOP/s a core in float32.")
    for title, group in ("Targets", cases.TARGETS), ("Other shapes", cases.OTHERS):
        chosen = [case for case in group if wanted(f"{title} {case.name}")]
        if chosen:
            heading(title, "work", "threads", "nnlua", *PEERS, "ratio", "floor, goal", "of peak")
        for case in chosen:
            with tempfile.TemporaryDirectory() as folder:
                cases.write_files(case, pathlib.Path(folder))
                for threads in case.threads:
                    compare(case, threads, folder, peak)
    if wanted("Targets whole process"):
        whole_process()
    if wanted("start-up"):
        start_up()
