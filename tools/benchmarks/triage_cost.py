"""
What `triage` costs an ASP.NET Core service that wrk saturates, added up as in `service`, and how
long it takes from start to exit over 100 healthy processes.
"""

import statistics
import time
from typing import Tuple

from harness import VERSIONS

from . import _triage
from ._costs import bpf_statistics, children_cpu_seconds, cpu_seconds, probe_seconds
from .framework import Bench, spread
from .service import Service

WINDOW_SECONDS = 10
GOAL_PERCENT = 5
PROCESSES = 100
GOAL_SECONDS = 12


def shares(bench: Bench, service: Service) -> Tuple[float, float]:
    """Percent of the service's CPU in the window: clrbpf from there to its exit, and its probes."""
    seconds = WINDOW_SECONDS - 1  # the probes must be read before they are gone
    with bpf_statistics():
        tracer = _triage.start(bench, "-p", service.app.pid)
        starting, probes = cpu_seconds(tracer.pid), probe_seconds(tracer.pid)
        cpu, _ = service.load(seconds)
        probes = probe_seconds(tracer.pid) - probes
    assert probes > 0, "triage ended before its probes were read"
    service.load(2)
    others = children_cpu_seconds()
    _triage.finish(tracer)
    own = children_cpu_seconds() - others - starting
    return own / (cpu / seconds * WINDOW_SECONDS) * 100, probes / cpu * 100


def on_a_service(bench: Bench) -> None:
    service = Service(bench.workload("web"))
    service.load(WINDOW_SECONDS)  # until its methods are optimised
    runs = [shares(bench, service) for _ in range(bench.rounds)]
    totals = [sum(parts) for parts in runs]
    print("\n| % of the service's CPU | clrbpf | probes | together |\n| --- | --- | --- | --- |")
    print("| `triage` |", *(f"{spread(part)} |" for part in (*zip(*runs), totals)))
    total = statistics.median(totals)
    bench.goal(f"it adds under {GOAL_PERCENT}% to a saturated service: {total:.2f}%",
               total < GOAL_PERCENT)


def over_many_processes(bench: Bench) -> None:
    pids = [bench.workload("basic", VERSIONS[number % len(VERSIONS)]).pid
            for number in range(PROCESSES)]
    times, findings = [], []
    for _ in range(bench.rounds):
        began = time.perf_counter()
        tracer = _triage.finish(_triage.start(bench, "-p", ",".join(map(str, pids))))
        times.append(time.perf_counter() - began)
        assert tracer.events("verdict")[0]["processes"] == PROCESSES, tracer.describe()
        findings += tracer.events("finding")
    for finding in findings:
        print(f"- {_triage.describe(finding)}")
    bench.goal(f"over {PROCESSES} processes it ends within {GOAL_SECONDS} s: {spread(times)}",
               statistics.median(times) < GOAL_SECONDS)
    bench.goal(f"it finds nothing in them: {len(findings)} findings", not findings)


def run(bench: Bench) -> None:
    on_a_service(bench)
    over_many_processes(bench)
