"""From starting clrbpf to `clrbpf: tracing`, with five different runtimes running."""

import functools
import statistics
import subprocess
import time

from harness import CLRBPF, VERSIONS

from .framework import Bench

COMMANDS = ("gc", "jit", "exceptions", "gc --perf-uprobes")
GOAL_MS = 300


def milliseconds_to_tracing(command: str, apps: int) -> float:
    # Reads the pipe itself: a Tracer polls, which would add to the time.
    began = time.perf_counter()
    with subprocess.Popen([str(CLRBPF), *command.split(), "--all", "--json"], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tracer:
        assert tracer.stderr
        tracing = any(line.startswith("clrbpf: tracing") for line in tracer.stderr)
        elapsed = time.perf_counter() - began
        tracer.terminate()
        output, _ = tracer.communicate()
    assert tracing and output.count('"summary"') >= apps, f"{command} did not trace every app"
    return elapsed * 1000


def run(bench: Bench) -> None:
    apps = [bench.workload("basic", version) for version in VERSIONS]
    samples = bench.compare("ms", {
        f"`{command}`": functools.partial(milliseconds_to_tracing, command, len(apps))
        for command in COMMANDS}, ratios=False)
    bench.goal(f"`gc --all` is tracing within {GOAL_MS} ms",
               statistics.median(samples["`gc`"]) < GOAL_MS)
