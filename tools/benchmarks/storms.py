"""
CPU time for one throw in a lasting storm of shallow throws, under the commands that watch a whole
host, with their own time included, against EventPipe. Goals go by each variant's lowest run.
"""

import functools
import signal
from typing import Optional

from harness import Process, Workload
from harness.serving import Serve

from ._costs import cpu_seconds, event_pipe, runtime_provider
from .framework import Bench

COMMANDS = ("top", "record", "serve", "triage")
WARM_UP_MS, STORM_MS = 2500, 2000  # a storm is sampled from its second whole second on
ALLOWED = 0.25  # of what EventPipe adds


def start(bench: Bench, command: str, app: Workload) -> Process:
    folder = bench.scratch()
    if command == "serve":
        server = bench.own(Serve(folder, "-p", app.pid))
        server.wait_for_stderr("clrbpf: serving")
        return server
    options = {"record": ["-o", folder / "storm.clrbpf"], "triage": ["-d", 60]}
    return bench.trace(command, "-p", app.pid, *options.get(command, []))


def microseconds(bench: Bench, app: Workload, command: Optional[str] = None) -> float:
    tracer = start(bench, command, app) if command else None
    pids = [app.pid, tracer.pid] if tracer else [app.pid]
    if tracer:
        app.ask("storm", WARM_UP_MS)
    before = sum(map(cpu_seconds, pids))
    throws: int = app.ask("storm", STORM_MS)["result"]
    spent = sum(map(cpu_seconds, pids)) - before
    if tracer:
        tracer.signal(signal.SIGTERM)
        tracer.wait()
    return spent / throws * 1e6


def run(bench: Bench) -> None:
    for version in (8, 10):
        app = bench.workload("loops", version)
        piped = bench.workload("loops", version, env=event_pipe(runtime_provider(0x8000, 2)))
        measure = functools.partial(microseconds, bench)
        samples = bench.compare(f"µs for a throw in a storm, .NET {version}", {
            "no tracer": functools.partial(measure, app),
            "EventPipe": functools.partial(measure, piped),
            **{f"`{command}`": functools.partial(measure, app, command) for command in COMMANDS}})
        base, theirs, *ours = (min(runs) for runs in samples.values())
        for command, cost in zip(COMMANDS, ours):
            share = (cost - base) / (theirs - base)
            bench.goal(f"{command} on .NET {version} adds at most {ALLOWED} of what EventPipe "
                       f"adds: {share:.2f}", share <= ALLOWED)
