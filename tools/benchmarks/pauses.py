"""What splitting pauses costs: a neighbour that switches all the time, and the GC itself."""

import functools
import time
from typing import Callable, Dict, Sequence

from harness import Workload

from .framework import Bench

ROUND_TRIPS = 50_000
COLLECTIONS = 5_000


def variants(bench: Bench, traced: Workload,
             work: Callable[[], object]) -> Dict[str, Callable[[], float]]:
    def timed(command: Sequence[str]) -> float:
        tracer = bench.trace(*command, "--summary", "-p", traced.pid) if command else None
        began = time.monotonic()
        work()
        milliseconds = (time.monotonic() - began) * 1000
        if tracer:
            tracer.stop()
        return milliseconds

    return {"untraced": functools.partial(timed, []),
            "`gc`": functools.partial(timed, ["gc"]),
            "`gc --explain`": functools.partial(timed, ["gc", "--explain"])}


def run(bench: Bench) -> None:
    app, neighbour = bench.workload("basic"), bench.workload("stacks")
    bench.compare(f"ms for a neighbour's {ROUND_TRIPS:,} round trips, outside any pause",
                  variants(bench, app, lambda: neighbour.ask("ping-pong", ROUND_TRIPS)))
    bench.compare(f"ms for {COLLECTIONS:,} empty gen0 GCs",
                  variants(bench, app, lambda: app.ask("collect", COLLECTIONS, 0)))
