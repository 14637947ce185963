"""Two processes that are not .NET pass a byte back and forth on one CPU, with and without `top`."""

import functools
import os
import statistics
import subprocess
import time

from harness import CLRBPF

from .framework import Bench

ROUND_TRIPS = 30_000
ROUNDS_FACTOR = 8  # many short runs, since the difference is smaller than the drift


def microseconds_a_round_trip() -> float:
    there, back = os.pipe(), os.pipe()
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    child = os.fork()
    if child == 0:
        for _ in range(ROUND_TRIPS):
            os.write(back[1], os.read(there[0], 1))
        os._exit(0)
    began = time.perf_counter()
    for _ in range(ROUND_TRIPS):
        os.write(there[1], b"x")
        os.read(back[0], 1)
    elapsed = time.perf_counter() - began
    os.waitpid(child, 0)
    os.sched_setaffinity(0, allowed)
    for fd in there + back:
        os.close(fd)
    return elapsed / ROUND_TRIPS * 1e6


def beside(bench: Bench, *command: object) -> float:
    tracer = bench.trace(*command)
    result = microseconds_a_round_trip()
    tracer.stop()
    return result


def beside_top(pid: int) -> float:
    """On a terminal, where it also has its panes' programs loaded."""
    ours, its = os.openpty()
    with subprocess.Popen([str(CLRBPF), "top", "-p", str(pid)], stdin=its, stdout=its, stderr=its,
                          env={**os.environ, "TERM": "xterm"}) as top:
        os.close(its)
        screen = b""
        while b"Quit" not in screen:
            screen += os.read(ours, 4096)
        result = microseconds_a_round_trip()
        top.terminate()
    os.close(ours)
    return result


def run(bench: Bench) -> None:
    bench.rounds *= ROUNDS_FACTOR
    app = bench.workload("basic", 10)
    samples = bench.compare("µs a round trip", {
        "no tracer": microseconds_a_round_trip,
        "`top`": functools.partial(beside_top, app.pid),
        "`gc --explain`": functools.partial(beside, bench, "gc", "--explain", "-p", app.pid)})
    ratio = statistics.median(b / a for a, b in zip(samples["no tracer"], samples["`top`"]))
    bench.goal("`top` slows them by under 1%", ratio < 1.01)
