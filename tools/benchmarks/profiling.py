"""What `profile` costs its target and a neighbour, and its own memory while lambdas come and go."""

import functools
from typing import Optional, Sequence

from harness import Workload
from harness.process import status

from .framework import Bench

MODES: Sequence[Sequence[str]] = ([], ["-F", "997"], ["--off-cpu"])
ROUND_TRIPS = 50_000
CHURN_MS = 8000


def timed(bench: Bench, app: Workload, command: str, traced: Optional[Workload],
          options: Sequence[str]) -> float:
    tracer = bench.trace("profile", "-p", traced.pid, *options) if traced else None
    milliseconds = float(app.ask(command)["result"])
    if tracer:
        tracer.stop()
    return milliseconds


def run(bench: Bench) -> None:
    app, neighbour = bench.workload("stacks"), bench.workload("stacks")
    for what, command in (("ms to compute", "burn 300"),
                          (f"ms for {ROUND_TRIPS:,} round trips", f"ping-pong {ROUND_TRIPS}")):
        measure = functools.partial(timed, bench, app, command)
        bench.compare(what, {
            "untraced": functools.partial(measure, None, []),
            **{f"`{' '.join(['profile', *mode])}`": functools.partial(measure, app, mode)
               for mode in MODES},
            "`profile --wall` of a neighbour": functools.partial(measure, neighbour, ["--wall"])})

    tracer = bench.trace("profile", "-p", app.pid)
    resident = []
    for _ in range(3):
        count = app.ask("compile", CHURN_MS, timeout=600)["jit_count"]
        resident.append(int(status(tracer.pid)["RssAnon"].split()[0]) / 1024)
        print(f"\nAfter {count:,} lambdas: {resident[-1]:.1f} MiB", flush=True)
    bench.goal("memory levels off while lambdas are compiled and freed",
               resident[-1] < 1.25 * resident[-2])
