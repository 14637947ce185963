"""`top` over 10 and 100 idle processes: time to start, CPU, memory and time to exit."""

import statistics
import subprocess
import time
from typing import Dict, List

from harness import CLRBPF, VERSIONS
from harness.process import status

from ._costs import cpu_seconds
from .framework import Bench, spread

IDLE_SECONDS = 10  # as long as between two full looks at a process
GOALS = {"ms to tracing": 1000, "% of a core": 1, "MB resident": 100, "ms to exit": 500}


def measure(apps: int) -> Dict[str, float]:
    began = time.perf_counter()
    with subprocess.Popen([str(CLRBPF), "top", "--batch", "--name", "basic-*"], text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as tracer:
        assert tracer.stderr
        line = next(line for line in tracer.stderr if line.startswith("clrbpf: tracing"))
        starting = time.perf_counter() - began
        assert f" {apps} " in line, line
        time.sleep(1.5)
        cpu = cpu_seconds(tracer.pid)
        time.sleep(IDLE_SECONDS)
        cpu = cpu_seconds(tracer.pid) - cpu
        resident = int(status(tracer.pid)["VmHWM"].split()[0]) * 1024
        began = time.perf_counter()
        tracer.terminate()
        tracer.wait()
        leaving = time.perf_counter() - began
    figures = starting * 1e3, cpu / IDLE_SECONDS * 100, resident / 1e6, leaving * 1e3
    return dict(zip(GOALS, figures))


def run(bench: Bench) -> None:
    results: Dict[int, List[Dict[str, float]]] = {}
    started = 0
    for apps in (10, 100):
        for number in range(started, apps):
            bench.workload("basic", VERSIONS[number % len(VERSIONS)])
        started = apps
        results[apps] = [measure(apps) for _ in range(bench.rounds)]

    print(f"\n| median (range) of {bench.rounds} | 10 processes | 100 processes |")
    print("| --- | --- | --- |")
    for what in GOALS:
        few_text, many_text = (spread([run[what] for run in runs]) for runs in results.values())
        print(f"| {what} | {few_text} | {many_text} |")
    for what, limit in GOALS.items():
        few, many = (statistics.median(run[what] for run in runs) for runs in results.values())
        bench.goal(f"{what}: under {limit} for 100, and at most ten times that for 10",
                   many < limit and many <= 10 * few)
