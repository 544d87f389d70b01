"""Prints every benchmark; docs/performance.md has the method. An argument keeps the rows that match it."""

import re
import sys

import bench_agents
import bench_calls
import bench_engine
import bench_graph
import bench_import
import bench_learn
import bench_models
import bench_sweep
import bench_tables
import bench_threads

for part in bench_engine, bench_models, bench_import, bench_threads, bench_graph, bench_tables, bench_learn, bench_sweep, bench_agents, bench_calls:
    part.run(re.compile(sys.argv[1]).search)
