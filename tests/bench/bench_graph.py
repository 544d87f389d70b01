"""Graphs, beside plain Lua."""

from harness import HERE, PROGRAM, duration, heading, numbers_from, row


def run(wanted):
    if not wanted("graphs"):
        return
    *pairs, large, small = numbers_from([PROGRAM, HERE / "time_graph.lua"], 1)
    heading("Graphs", "work", "time", "against", "ratio")
    for name, own, plain in zip(("in 3 levels", "wired at random"), pairs[::2], pairs[1::2]):
        row(f"forward, 1 row, 300 connections {name}", duration(own), f"plain Lua, {duration(plain)}", f"{plain / own:.1f}")
    row("build and run, 100,000 connections", duration(large), f"10,000, {duration(small)}", f"{large / small:.1f}")
