"""
What `peers` and `requests -d` add to a request. Noise hides a microsecond in a service, so there
the parts are added up: the BPF programs and clrbpf's own CPU. A bare exchange shows it whole.
"""

import contextlib
import functools
import os
import re
import statistics
import subprocess
from typing import Dict, Iterator, List, Sequence, Tuple

from harness import Workload
from harness.load import Load

from ._costs import bpf_statistics, cpu_seconds, probe_seconds
from .framework import Bench, spread

EXCHANGES = 40_000
SECONDS = 2  # of warming up, and then of measuring
GOAL_MICROSECONDS = 3
REQUESTS = ("requests", "-d", "1h")
PEERS = ("peers",)


@contextlib.contextmanager
def tracing(bench: Bench, command: Sequence[str], pid: int) -> Iterator[int]:
    tracer = bench.trace(*command, "-p", pid)
    yield tracer.pid
    tracer.stop()


def load(url: str) -> int:
    output = subprocess.run(["wrk", "-t1", "-c16", f"-d{SECONDS}s", url], check=True,
                            capture_output=True, text=True).stdout
    return int(re.findall(r"(\d+) requests in", output)[0])


def added(bench: Bench, command: Sequence[str], app: Workload, url: str) -> Tuple[float, float]:
    """Microseconds a request: in the BPF programs, for the whole host, and in clrbpf."""
    with tracing(bench, command, app.pid) as pid, bpf_statistics():
        load(url)  # the first seconds read templates, and name peers and methods
        probes, own = probe_seconds(pid), cpu_seconds(pid)
        requests = load(url)
        return ((probe_seconds(pid) - probes) / requests * 1e6,
                (cpu_seconds(pid) - own) / requests * 1e6)


def in_a_service(bench: Bench) -> None:
    server, proxy = bench.workload("routes", 10), bench.workload("clients", 10)
    urls = server.ask("start", server.folder / "http.sock")["result"]
    proxy_url = proxy.ask("proxy", urls["plain"])["result"]
    load(f"{proxy_url}/items/7")
    cases = {"`requests -d`": (REQUESTS, server, urls["plain"]),
             "`peers`, on a proxy": (PEERS, proxy, proxy_url),
             "`requests -d --tls`": ((*REQUESTS, "--tls"), server, urls["tls"])}
    totals: Dict[str, List[float]] = {}
    print("\n| µs a request | probes | clrbpf | together |\n| --- | --- | --- | --- |")
    for name, (command, app, url) in cases.items():
        runs = [added(bench, command, app, f"{url}/items/7") for _ in range(min(bench.rounds, 3))]
        totals[name] = [sum(parts) for parts in runs]
        print(f"| {name} |", *(f"{spread(part)} |" for part in (*zip(*runs), totals[name])))
    for name in list(cases)[:2]:
        total = statistics.median(totals[name])
        bench.goal(f"{name} adds under {GOAL_MICROSECONDS} µs a request: {total:.2f}",
                   total < GOAL_MICROSECONDS)


def in_a_bare_exchange(bench: Bench) -> None:
    app = bench.workload("caller", 10, wrapper=("taskset", "-c", min(os.sched_getaffinity(0))))
    other = bench.workload("basic", 10)
    number = app.ask("connect", "127.0.0.1", app.ask("echo")["result"])["result"]

    def microseconds(command: Sequence[str] = (), pid: int = app.pid) -> float:
        with tracing(bench, command, pid) if command else contextlib.nullcontext():
            return float(statistics.median(app.ask("call", number, EXCHANGES)["result"]) * 1000)

    bench.compare("µs an exchange", {
        "no tracer": microseconds,
        "`peers`": functools.partial(microseconds, PEERS),
        "`peers`, of another process": functools.partial(microseconds, PEERS, other.pid),
        "`top`, of another process": functools.partial(microseconds, ("top", "-b"), other.pid)})


def against_the_client(bench: Bench) -> None:
    app = bench.workload("routes", 10)
    url = app.ask("start", app.folder / "http.sock")["result"]["plain"]
    Load(url, "GET /wait/1", "GET /items/7", count=200).finish()
    tracer = bench.trace(*REQUESTS, "--json", "-p", app.pid)
    routes = {"GET /wait/20": "/wait/{ms}", "GET /items/7": "/items/{id:int}"}
    answers = Load(url, *routes, connections=1, count=202).finish().answers
    tracer.stop()
    for request, route in routes.items():
        waited = statistics.median(a.seconds * 1000 for a in answers if a.request == request)
        seen = tracer.events("route", route=route)[0]["p50_ms"]
        bench.goal(f"the median of {route} is within 5% or 1 ms of the client's: {seen:.2f} and "
                   f"{waited:.2f} ms", abs(seen - waited) <= max(waited * 0.05, 1))


def run(bench: Bench) -> None:
    in_a_service(bench)
    in_a_bare_exchange(bench)
    against_the_client(bench)
