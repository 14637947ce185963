"""
A machine's speed can drift by more than a tracer adds. So an untraced process, the control, runs
the same loop on the same CPU at the same time, and each cost is a percentage of the control's.
"""

import concurrent.futures
import functools
import os
import statistics
import time
from typing import Callable, Dict, Mapping, Optional

from harness import Process, Workload

from ._costs import cpu_seconds, event_pipe
from .framework import Bench


def start_on_last_cpu(bench: Bench, version: int,
                      env: Optional[Mapping[str, str]] = None) -> Workload:
    """It is moved only once it runs, since a runtime that starts on one CPU behaves otherwise."""
    app = bench.workload("loops", version, env=env)
    for thread in os.listdir(f"/proc/{app.pid}/task"):
        os.sched_setaffinity(int(thread), {max(os.sched_getaffinity(0))})
    return app


class Race:
    def __init__(self, bench: Bench, version: int, provider: str,
                 batch: Callable[[Workload], int], seconds: float):
        """`batch` runs the loop for a moment, and says how many turns that was."""
        self.bench, self.batch, self.seconds = bench, batch, seconds
        self.control = start_on_last_cpu(bench, version)
        self.app = start_on_last_cpu(bench, version)
        self.piped = start_on_last_cpu(bench, version, event_pipe(provider))

    def seconds_a_turn(self, app: Workload, *tracers: Process) -> float:
        pids = [process.pid for process in (app, *tracers)]
        end, before, turns = time.monotonic() + self.seconds, sum(map(cpu_seconds, pids)), 0
        while time.monotonic() < end:
            turns += self.batch(app)
        return (sum(map(cpu_seconds, pids)) - before) / turns

    def percent(self, app: Workload, *tracers: Process) -> float:
        with concurrent.futures.ThreadPoolExecutor() as pool:
            control = pool.submit(self.seconds_a_turn, self.control)
            return self.seconds_a_turn(app, *tracers) / control.result() * 100

    def shares(self, what: str, variants: Mapping[str, Callable[[], float]]) -> Dict[str, float]:
        """What each variant adds to `app`, as a share of what EventPipe adds."""
        samples = self.bench.compare(f"% of the control's CPU time for {what}", {
            "no tracer": functools.partial(self.percent, self.app),
            "EventPipe": functools.partial(self.percent, self.piped),
            **{f"`{name}`": variant for name, variant in variants.items()}})
        base, theirs, *ours = (statistics.median(runs) for runs in samples.values())
        return {name: (cost - base) / (theirs - 100) for name, cost in zip(variants, ours)}
