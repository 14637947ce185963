"""
CPU time for one throw and for one empty gen0 GC in a tight loop, with the tracer's own included,
against EventPipe with the same events.
"""

import functools
import statistics
from typing import NamedTuple, Sequence

from harness import Workload

from ._costs import cpu_seconds, event_pipe, runtime_provider
from .framework import Bench


class Loop(NamedTuple):
    what: str
    command: str
    times: int
    depth: int
    view: Sequence[str]
    provider: str
    allowed: float  # of what EventPipe adds


THROWS = (("exceptions", "--stacks"), runtime_provider(0x8000, 2), 0.5)
LOOPS = (
    Loop("a throw, 8 frames deep", "throw", 200_000, 0, *THROWS),
    Loop("a throw, 38 frames deep", "throw", 100_000, 30, *THROWS),
    Loop("a GC", "collect", 20_000, 0, ("gc",), runtime_provider(0x1, 4), 1),
)


def microseconds(bench: Bench, app: Workload, loop: Loop, traced: bool) -> float:
    tracer = bench.trace(*loop.view, "-p", app.pid) if traced else None
    pids = [app.pid, tracer.pid] if tracer else [app.pid]
    app.ask(loop.command, 100, loop.depth)  # the first stacks load the libraries' tables
    before = sum(map(cpu_seconds, pids))
    app.ask(loop.command, loop.times, loop.depth)
    spent = sum(map(cpu_seconds, pids)) - before
    if tracer:
        tracer.stop()
    return spent / loop.times * 1e6


def run(bench: Bench) -> None:
    for loop in LOOPS:
        for version in (8, 10):
            app = bench.workload("loops", version)
            piped = bench.workload("loops", version, env=event_pipe(loop.provider))
            measure = functools.partial(microseconds, bench)
            samples = bench.compare(f"µs for {loop.what}, .NET {version}", {
                "no tracer": functools.partial(measure, app, loop, False),
                "clrbpf": functools.partial(measure, app, loop, True),
                "EventPipe": functools.partial(measure, piped, loop, False)})
            base, ours, theirs = (statistics.median(runs) for runs in samples.values())
            share = (ours - base) / (theirs - base)
            bench.goal(f"{loop.what} on .NET {version} adds at most {loop.allowed} of what "
                       f"EventPipe adds: {share:.2f}", share <= loop.allowed)
