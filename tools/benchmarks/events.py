"""
CPU time for one throw and for one empty gen0 GC in a tight loop, with the tracer's own included,
against EventPipe with the same events. Goals go by each variant's lowest run: a busy host only
ever adds time, and can add more than a tracer does.
"""

import functools
import time
from typing import NamedTuple, Sequence

from harness import Workload

from ._costs import cpu_seconds, event_pipe, runtime_provider
from .framework import Bench

ROUNDS_FACTOR = 3
DRAIN_SECONDS = 0.15  # both tracers empty their buffers every 100 ms


class Loop(NamedTuple):
    what: str
    command: str
    times: int
    depth: int
    views: Sequence[str]  # the goal is for the first
    provider: str
    allowed: float  # of what EventPipe adds


# A type that is never thrown shows the floor: the trap, and the runtime's preparing of the event.
THROWS = (["exceptions --stacks", "exceptions --type None"], runtime_provider(0x8000, 2), 0.7)
LOOPS = (
    Loop("a throw, 8 frames deep", "throw", 100_000, 0, *THROWS),
    Loop("a throw, 38 frames deep", "throw", 100_000, 30, *THROWS),
    Loop("a GC", "collect", 5_000, 0, ["gc", "gc --explain"], runtime_provider(0x1, 4), 1),
)


def microseconds(bench: Bench, loop: Loop, app: Workload, view: str = "") -> float:
    tracer = bench.trace(*view.split(), "-p", app.pid) if view else None
    pids = [app.pid, tracer.pid] if tracer else [app.pid]

    def cpu_after(times: int) -> float:
        app.ask(loop.command, times, loop.depth)
        time.sleep(DRAIN_SECONDS)
        return sum(map(cpu_seconds, pids))

    before = cpu_after(100)  # the first stacks load the libraries' tables
    spent = cpu_after(loop.times) - before
    if tracer:
        tracer.stop()
    return spent / loop.times * 1e6


def run(bench: Bench) -> None:
    bench.rounds *= ROUNDS_FACTOR
    for loop in LOOPS:
        for version in (8, 10):
            app = bench.workload("loops", version)
            piped = bench.workload("loops", version, env=event_pipe(loop.provider))
            measure = functools.partial(microseconds, bench, loop)
            samples = bench.compare(f"µs for {loop.what}, .NET {version}", {
                "no tracer": functools.partial(measure, app),
                "EventPipe": functools.partial(measure, piped),
                **{f"`{view}`": functools.partial(measure, app, view) for view in loop.views}})
            base, theirs, ours, *_ = (min(runs) for runs in samples.values())
            share = (ours - base) / (theirs - base)
            bench.goal(f"{loop.what} on .NET {version} adds at most {loop.allowed} of what "
                       f"EventPipe adds: {share:.2f}", share <= loop.allowed)
