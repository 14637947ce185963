"""
What `profile --requests` costs a saturated ASP.NET Core service. It has no probes, so its cost is
the CPU that clrbpf and its worker take from the same host, and whatever their reads slow down.
"""

import contextlib
import statistics
from typing import List

from harness.process import descendants

from ._costs import cpu_seconds
from .framework import Bench, spread
from .service import SECONDS, WARM_UP_SECONDS, Service


def run(bench: Bench) -> None:
    service = Service(bench.workload("web"))
    shares: List[float] = []

    def sampled() -> float:
        with contextlib.closing(bench.trace("profile", "--requests", "-p", service.app.pid)) as run:
            service.load(WARM_UP_SECONDS)
            family = [run.pid, *descendants(run.pid)]
            start = sum(map(cpu_seconds, family))
            cpu, requests = service.load(SECONDS)
            spent = sum(map(cpu_seconds, family)) - start
            assert "GET /orders" in run.stop().stdout
        shares.append(spent / cpu * 100)
        return (cpu + spent) / requests * 1e6

    bench.compare("CPU µs a request", {"no tracer": service.microseconds,
                                       "`profile --requests`": sampled})
    print(f"\nclrbpf and its worker, in % of the service's CPU: {spread(shares)}")
    bench.goal("`profile --requests` adds under 1% to a busy service",
               statistics.median(shares) < 1)
