"""
What the commands that watch a whole host add to each throw in a lasting storm of shallow throws,
with their own time included, against EventPipe.
"""

import functools
import signal

from harness import Process, Workload
from harness.serving import Serve

from ._costs import runtime_provider
from ._race import Race
from .framework import Bench

COMMANDS = ("top", "record", "serve", "triage")
WARM_UP_MS = 2500  # a storm is sampled from its second whole second on
SECONDS = 5
BATCH_MS = 100
ALLOWED = 0.25  # of what EventPipe adds


def start_tracer(bench: Bench, command: str, app: Workload) -> Process:
    folder = bench.scratch()
    if command == "serve":
        server = bench.own(Serve(folder, "-p", app.pid))
        server.wait_for_stderr("clrbpf: serving")
        return server
    options = {"record": ["-o", folder / "storm.clrbpf"], "triage": ["-d", 60]}
    return bench.trace(command, "-p", app.pid, *options.get(command, []))


def throw(app: Workload) -> int:
    throws: int = app.ask("storm", BATCH_MS)["result"]
    return throws


def traced(bench: Bench, race: Race, command: str) -> float:
    tracer = start_tracer(bench, command, race.app)
    race.app.ask("storm", WARM_UP_MS)
    percent = race.percent(race.app, tracer)
    tracer.signal(signal.SIGTERM)
    tracer.wait()
    return percent


def run(bench: Bench) -> None:
    for version in (8, 10):
        race = Race(bench, version, runtime_provider(0x8000, 2), throw, SECONDS)
        shares = race.shares(f"a throw in a storm, .NET {version}", {
            command: functools.partial(traced, bench, race, command) for command in COMMANDS})
        for command, share in shares.items():
            bench.goal(f"{command} on .NET {version} adds at most {ALLOWED} of what EventPipe "
                       f"adds: {share:.2f}", share <= ALLOWED)
