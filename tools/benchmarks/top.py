"""The CPU time that `top` itself takes while it watches idle processes."""

import statistics
import time
from pathlib import Path

from .framework import Bench

APPS = 100
SECONDS = 10
GOAL_PERCENT = 1.0


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def run(bench: Bench) -> None:
    pids = [bench.workload("basic", 8).pid for _ in range(APPS)]
    tracer = bench.trace("top", "--batch", "-p", ",".join(map(str, pids)))

    def percent_of_a_core() -> float:
        before, began = cpu_seconds(tracer.pid), time.monotonic()
        time.sleep(SECONDS)
        return 100 * (cpu_seconds(tracer.pid) - before) / (time.monotonic() - began)

    samples = bench.compare("% of a core", {f"{APPS} processes": percent_of_a_core}, ratios=False)
    bench.goal(f"watching {APPS} idle processes takes under {GOAL_PERCENT:g}% of a core",
               statistics.median(samples[f"{APPS} processes"]) < GOAL_PERCENT)
