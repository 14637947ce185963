"""
How long `awaits` takes, from its start to its exit, for 30,000 parked chains. With a
TaskCompletionSource among them it also walks the whole heap, to see who can complete that.
"""

import functools
import statistics
import time
from typing import Sequence

from harness import Tracer, Workload

from .framework import Bench

CHAINS = 30000
MIXES = {"delays and semaphores": ("Nested", "Generic", "FieldSemaphore"),
         "with TaskCompletionSources": ("Nested", "FieldSemaphore", "Promise")}


def park(bench: Bench, shapes: Sequence[str]) -> Workload:
    app = bench.workload("parked", 10)
    for shape in shapes:
        app.ask("park", shape, CHAINS // len(shapes))
    return app


def look(app: Workload) -> float:
    began = time.perf_counter()
    tracer = Tracer("awaits", "--json", "-p", app.pid).finish()
    seconds = time.perf_counter() - began
    assert tracer.events("awaits", count=CHAINS, incomplete=None)
    return seconds


def run(bench: Bench) -> None:
    samples = bench.compare("seconds", {name: functools.partial(look, park(bench, shapes))
                                        for name, shapes in MIXES.items()}, ratios=False)
    bench.goal("`awaits` takes under 1 s for 30,000 chains",
               all(statistics.median(seconds) < 1 for seconds in samples.values()))
