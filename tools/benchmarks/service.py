"""
What `record`, `serve` and `profile` cost an ASP.NET Core service under wrk, against EventPipe with
the same events and samples. Since noise can hide a percent, the parts are also added up: clrbpf's
CPU, its BPF programs, and entering them. clrbpf's CPU is given for the first seconds, in which it
still meets new code and looks for ports and neighbours, and for when it has settled.
"""

import contextlib
import functools
import statistics
import subprocess
from typing import Callable, ContextManager, Dict, Iterator, List, Optional, Tuple

from harness import Workload
from harness.serving import Serve

from ._costs import bpf_statistics, cpu_seconds, event_pipe, probe_seconds, runtime_provider
from .framework import Bench, spread

COMMANDS = ("record", "record --with pauses", "serve", "serve --with pauses", "profile")
GOAL_PERCENT = 0.7
SECONDS = 3
WARM_UP_SECONDS = 2
SETTLING_SECONDS, SETTLED_SECONDS = 15, 15
# GC, JIT, contention and exceptions, and the sampler.
SAME_EVENTS = event_pipe(runtime_provider(0xC011, 4), "Microsoft-DotNETCore-SampleProfiler:0:5")

Tracing = Callable[[], ContextManager[int]]  # gives the tracer's pid


class Service:
    def __init__(self, app: Workload):
        self.app = app
        self.url = app.ask("start")["result"] + "/orders"

    def load(self, seconds: int) -> Tuple[float, int]:
        """Its CPU seconds, and its requests."""
        cpu, requests = cpu_seconds(self.app.pid), self.app.ask("requests")["result"]
        subprocess.run(["wrk", "-t1", "-c16", f"-d{seconds}s", self.url], check=True,
                       capture_output=True)
        return cpu_seconds(self.app.pid) - cpu, self.app.ask("requests")["result"] - requests

    def microseconds(self, tracing: Optional[Tracing] = None,
                     shares: Optional[List[float]] = None) -> float:
        with tracing() if tracing else contextlib.nullcontext(0) as pid:
            self.load(WARM_UP_SECONDS)  # the first stacks load tables and names
            start = cpu_seconds(pid) if pid else 0
            cpu, requests = self.load(SECONDS)
            spent = cpu_seconds(pid) - start if pid else 0
        if shares is not None:
            shares.append(spent / cpu * 100)
        return (cpu + spent) / requests * 1e6

    def settled_share(self, tracing: Tracing) -> float:
        with tracing() as pid:
            self.load(SETTLING_SECONDS)
            start = cpu_seconds(pid)
            cpu, _ = self.load(SETTLED_SECONDS)
            return (cpu_seconds(pid) - start) / cpu * 100

    def probe_share(self, tracing: Tracing) -> float:
        with tracing() as pid, bpf_statistics():
            start = probe_seconds(pid)
            cpu, _ = self.load(SECONDS)
            return (probe_seconds(pid) - start) / cpu * 100


def run(bench: Bench) -> None:
    service = Service(bench.workload("web"))
    piped = Service(bench.workload("web", env=SAME_EVENTS))

    @contextlib.contextmanager
    def tracing(name: str, *options: str) -> Iterator[int]:
        selector, folder = ("-p", service.app.pid), bench.scratch()
        if name == "serve":
            with contextlib.closing(Serve(folder, *options, *selector)) as server:
                yield server.pid
        else:
            tracer = bench.trace(name, *options, *selector, "-o", folder / "out.txt")
            yield tracer.pid
            tracer.stop()

    tracers: Dict[str, Tracing] = {f"`{command}`": functools.partial(tracing, *command.split())
                                   for command in COMMANDS}
    own: Dict[str, List[float]] = {name: [] for name in tracers}
    bench.compare("CPU µs a request", {
        "no tracer": service.microseconds,
        **{name: functools.partial(service.microseconds, tracer, own[name])
           for name, tracer in tracers.items()},
        "EventPipe": piped.microseconds})

    # Apart from the rest, since timing the programs slows them.
    probes = {name: [service.probe_share(tracer) for _ in range(min(bench.rounds, 3))]
              for name, tracer in tracers.items()}
    settled = {name: [service.settled_share(tracer) for _ in range(min(bench.rounds, 3))]
               for name, tracer in tracers.items() if "--with" not in name}
    print("\n| % of the service's CPU | clrbpf at first | settled | probes |\n|" + " --- |" * 4)
    for name in tracers:
        later = spread(settled[name]) if name in settled else ""
        print(f"| {name} | {spread(own[name])} | {later} | {spread(probes[name])} |")
    for name in settled:
        for when, shares in ("at first", own[name]), ("once settled", settled[name]):
            total = statistics.median(shares) + statistics.median(probes[name])
            bench.goal(f"{name} adds under {GOAL_PERCENT}% to a busy service {when}: {total:.2f}%",
                       total < GOAL_PERCENT)
