"""
What a tracer adds to one throw and to one empty gen0 GC in a tight loop, with its own CPU time
included, against EventPipe with the same events.
"""

import functools
from typing import NamedTuple, Sequence

from harness import Workload

from ._costs import runtime_provider
from ._race import Race
from .framework import Bench

SECONDS = 2.5


class Loop(NamedTuple):
    what: str
    command: str
    times: int  # in one batch
    depth: int
    views: Sequence[str]  # the goal is for the first
    provider: str
    allowed: float  # of what EventPipe adds

    def batch(self, app: Workload) -> int:
        app.ask(self.command, self.times, self.depth)
        return self.times


# A type that is never thrown shows the floor: the trap, and the runtime's preparing of the event.
THROWS = (["exceptions --stacks", "exceptions --type None"], runtime_provider(0x8000, 2), 0.7)
LOOPS = (
    Loop("a throw, 8 frames deep", "throw", 5_000, 0, *THROWS),
    Loop("a throw, 38 frames deep", "throw", 5_000, 30, *THROWS),
    Loop("a GC", "collect", 1_000, 0, ["gc", "gc --explain"], runtime_provider(0x1, 4), 1),
)


def traced(bench: Bench, race: Race, view: str) -> float:
    tracer = bench.trace(*view.split(), "-p", race.app.pid)
    for _ in range(10):  # the first stacks load the libraries' tables
        race.batch(race.app)
    percent = race.percent(race.app, tracer)
    tracer.stop()
    return percent


def run(bench: Bench) -> None:
    for loop in LOOPS:
        for version in (8, 10):
            race = Race(bench, version, loop.provider, loop.batch, SECONDS)
            share, *_ = race.shares(f"{loop.what}, .NET {version}", {
                view: functools.partial(traced, bench, race, view) for view in loop.views}).values()
            bench.goal(f"{loop.what} on .NET {version} adds at most {loop.allowed} of what "
                       f"EventPipe adds: {share:.2f}", share <= loop.allowed)
