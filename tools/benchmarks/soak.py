"""
`serve` runs throughout, while `heap`, `awaits`, `triage` and `events --eventpipe` are started and
killed at random, against services that collect, unload assemblies, crash and restart. After each
minute those four rest, and every service must be as it was: untouched, or as `serve` alone has it.
$CLRBPF_SOAK_MINUTES (30) and $CLRBPF_SOAK_SEED change the length and the dice.
"""

import contextlib
import itertools
import os
import random
import re
import signal
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Dict, List, Sequence, Set

from harness import CLRBPF, Tracer, unique_name, wait_until
from harness.process import descendants, status
from harness.serving import Serve

from . import _soaked, _triage
from ._costs import children_cpu_seconds
from ._soaked import Findings, Kind, Service
from .framework import Bench

MINUTES = int(os.environ.get("CLRBPF_SOAK_MINUTES", 30))
SEED = int(os.environ.get("CLRBPF_SOAK_SEED", 1))
ROUND_SECONDS, STEP_SECONDS, READING_SECONDS = 60, 0.5, 5
# `serve` would hide a switch that it needs too, so it has only some of the services.
KINDS = (Kind(8, served=True, mean_life=None),
         Kind(6, served=True, mean_life=60),
         Kind(10, served=True, mean_life=60, server_gc=True),
         Kind(10, served=False, mean_life=None, without_lttng=True),
         Kind(7, served=False, mean_life=120),
         Kind(11, served=False, mean_life=120))
# For each command: the event that shows it at work, its longest life, and its options.
COMMANDS = {
    "heap": ("heap", 3, ("", "-d 1", "--type String")),
    "awaits": ("awaits", 3, ("", "-d 10")),
    "triage": ("verdict", 14, ("", "-d 3")),
    "events": ("runtime", 6, ("--eventpipe --providers Soak",
                              "--eventpipe --providers Soak --clrevents gc+loader+threading")),
}
LONGEST_REST_SECONDS = 12
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
# What a run may fail with if it is cut short, or if its only service ends.
NOTHING_SEEN = re.compile(r"no heap was read|no \.NET process (matches|was observed)")
GROWTH_LIMIT = 1.05
EXITS = "dotnet_process_exits_total"
HEAP, HEAP_AT_REST = "`serve`'s heap, MB", "the same at rest, less the flight recorder"

FAILED = "clrbpf ends as it should, and leaves no process"
PROMISES = (_soaked.EXITED, _soaked.WRONG, _soaked.STOPPED, _soaked.COLLECTED, _soaked.SESSION,
            _soaked.SWITCH, FAILED)

Readings = Dict[str, List[float]]


def runs_on(family: str) -> Set[int]:
    """Guardians and workers keep the command line of their run."""
    pids = set()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            words = Path(f"/proc/{pid}/cmdline").read_bytes()
            if words.startswith(bytes(CLRBPF)) and family.encode() in words:
                pids.add(int(pid))
    return pids


class Soak:
    def __init__(self, bench: Bench):
        self.family = unique_name("soak")
        self.findings = Findings()
        self.services = [
            bench.enter_context(contextlib.closing(Service(
                kind, f"{self.family}-{'served' if kind.served else 'other'}-{kind.version}",
                bench.scratch(), self.findings))) for kind in KINDS]
        self.untouched = [service.state() for service in self.services]
        self.server = bench.own(Serve(bench.scratch(), "--name", f"{self.family}-served-*",
                                      "--with", "awaits", "--heap-every", "1m"))
        self.server.wait_until_tracing()
        self.guardian = next(pid for pid in descendants(self.server.pid)
                             if status(pid).get("Name") == "clr-guardian")
        self.served = [service.state() for service in self.services]
        for kind, before, after in zip(KINDS, self.untouched, self.served):
            assert (before != after) == kind.served, f"{kind} went from {before} to {after}"
        self.readings: Readings = {HEAP: [], HEAP_AT_REST: []}

    def visit(self, command: str, dice: random.Random, seconds: float) -> None:
        sign, _, options = COMMANDS[command]
        only = dice.choice([None, dice.choice(self.services)])
        selector = only.name if only else f"{self.family}-*"
        end, chosen = dice.choice(SIGNALS), dice.choice(options).split()
        with contextlib.closing(Tracer(command, "--json", *chosen, "--name", selector)) as run:
            deadline = time.monotonic() + seconds
            while run.returncode is None and (left := deadline - time.monotonic()) > 0:
                time.sleep(min(left, STEP_SECONDS))
                if command == "events" and left > STEP_SECONDS:
                    self.raise_events()
            interrupted = run.returncode is None
            run.signal(end)
            run.wait()
        allowed = [0, -end]  # a signal can come before its handler
        if command == "triage":
            allowed.append(_triage.FOUND)
        if (interrupted or only and only.kind.mean_life) and NOTHING_SEEN.search(run.stderr):
            allowed.append(1)
        self.findings.check(FAILED, run.returncode in allowed, f"{end.name}\n{run.describe()}")
        if run.lines and not run.lines[-1].endswith("\n"):
            run.lines.pop()
        self.findings.count((command, end.name if interrupted else "by itself"))
        self.findings.count((command, "answered"), bool(run.events(sign)))
        if command == "events":
            self.check_sessions(run, end)

    def raise_events(self) -> None:
        for service in self.services:
            service.raise_event()

    def check_sessions(self, run: Tracer, end: signal.Signals) -> None:
        """Only one that was killed before the runtime's answer may last until its next event."""
        for service in self.services:
            if end == signal.SIGKILL and not run.events("runtime", name="Raised",
                                                        pid=service.app.pid):
                time.sleep(STEP_SECONDS / len(self.services))  # for the session to have begun
                service.raise_event()
            service.check_no_session(f"{end.name}\n{run.describe()}")

    def keep_visiting(self, command: str, dice: random.Random) -> None:
        """Most lives are short, since attaching is when a kill can do most harm."""
        left = float(ROUND_SECONDS)
        while (rest := dice.uniform(0, LONGEST_REST_SECONDS)) < left:
            life = min(COMMANDS[command][1] * dice.random() ** 2, left - rest)
            time.sleep(rest)
            self.visit(command, dice, life)
            left -= rest + life

    def keep_reading(self) -> None:
        for _ in range(ROUND_SECONDS // READING_SECONDS):
            time.sleep(READING_SECONDS)
            assert self.server.returncode is None, self.server.describe()
            now = {HEAP: (self.server.metric("clrbpf_heap_bytes") or 0) / 1e6}
            for name, pid in ("`serve`", self.server.pid), ("the guardian", self.guardian):
                now[f"{name}'s resident memory, MB"] = int(status(pid)["VmRSS"][:-3]) * 1024 / 1e6
                now[f"{name}'s descriptors"] = len(os.listdir(f"/proc/{pid}/fd"))
            for name, value in now.items():
                self.readings.setdefault(name, []).append(value)

    def one_round(self, number: int) -> None:
        def dice(purpose: object) -> random.Random:
            return random.Random(f"{SEED} {number} {purpose}")

        with ThreadPoolExecutor(len(KINDS) + len(COMMANDS) + 1) as pool:
            jobs = [pool.submit(self.keep_reading),
                    *(pool.submit(self.keep_visiting, name, dice(name)) for name in COMMANDS),
                    *(pool.submit(service.live, dice(index), int(ROUND_SECONDS / STEP_SECONDS),
                                  STEP_SECONDS) for index, service in enumerate(self.services))]
        for job in jobs:
            job.result()
        self.audit(self.served)

    def read_at_rest(self) -> None:
        """
        The heap swings by several MB with the dice: the flight recorder holds the last minutes,
        and each life of a service brings other assemblies into its stacks. This has neither.
        """
        mortal = [each for each in self.services if each.kind.served and each.kind.mean_life]
        exits = self.server.metric(EXITS) or 0
        with contextlib.ExitStack() as ended:
            for service in mortal:
                ended.enter_context(service.ended("exit"))
            self.server.wait_for_metric(EXITS, exits + len(mortal))
            page = self.server.page()
        heap, recorder = (float(re.findall(rf"^clrbpf_{name}_bytes (.*)", page, re.M)[0])
                          for name in ("heap", "flight_recorder"))
        self.readings[HEAP_AT_REST].append((heap - recorder) / 1e6)

    def audit(self, expected: Sequence[_soaked.Switches]) -> None:
        def strays() -> Set[int]:
            return runs_on(self.family) - {self.server.pid, *descendants(self.server.pid)}

        with contextlib.suppress(TimeoutError):
            wait_until(lambda: not strays(), timeout=_soaked.PATIENCE_SECONDS)
        self.findings.check(FAILED, not (left := strays()), f"still there: {left}")
        for service, state in zip(self.services, expected):
            service.check_state(state)

    def finish(self) -> None:
        exits = self.server.metric(EXITS)
        self.server.signal(signal.SIGTERM)
        self.findings.check(FAILED, self.server.wait() == 0, self.server.describe())
        self.findings.count("exits seen", int(exits or 0))
        self.audit(self.untouched)
        for service in self.services:
            service.work("last")
            service.restart("exit")


def print_what_was_done(bench: Bench, soak: Soak) -> None:
    counts = soak.findings.counts
    columns = [*(end.name for end in SIGNALS), "by itself", "answered"]
    print(f"\n| runs | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}")
    for command in COMMANDS:
        print(f"| `{command}` | {' | '.join(str(counts[command, c]) for c in columns)} |")
    print(f"\nThe services gave {counts['answers']:,} answers, collected {counts['collections']:,} "
          f"times and unloaded {counts['unloaded']:,} assemblies. They ended by "
          f"{', '.join(f'{ending} {counts[ending]}' for ending in _soaked.ENDINGS)}. Their "
          f"switches were compared {counts['audits']} times, and their worst stall was "
          f"{max(service.worst_stall_ms for service in soak.services):.0f} ms.")
    needed = [*((command, column) for command in COMMANDS for column in columns
                if column != "by itself"), *_soaked.ENDINGS, "unloaded", "exits seen"]
    missing = [str(what) for what in needed if not counts[what]]
    bench.goal(f"all that it is about happened{', but not ' if missing else ''}"
               f"{', '.join(missing)}", not missing)


def judge_memory(bench: Bench, readings: Readings) -> None:
    """In the first third, the flight recorder and the series of ended processes fill up."""
    print("\n| median of each sixth of the time | 1 | 2 | 3 | 4 | 5 | 6 |\n|" + " --- |" * 7)
    growing = []
    for name, values in readings.items():
        size = len(values) // 6
        sixths = [statistics.median(values[n * size:(n + 1) * size]) for n in range(6)]
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in sixths)} |")
        if name != HEAP and not 0 < sixths[5] <= GROWTH_LIMIT * sixths[2]:
            growing.append(name)
    bench.goal(f"clrbpf levels off, within {GROWTH_LIMIT - 1:.0%} from the third sixth to the last"
               f"{'; not ' if growing else ''}{'; '.join(growing)}", not growing)


def run(bench: Bench) -> None:
    soak = Soak(bench)
    began, cpu = time.monotonic(), children_cpu_seconds() + time.process_time()
    rounds = itertools.count()
    for sixth in range(1, 7):
        while time.monotonic() < began + MINUTES * 60 * sixth / 6:
            soak.one_round(next(rounds))
        soak.read_at_rest()
    soak.finish()
    seconds = time.monotonic() - began
    cores = (children_cpu_seconds() + time.process_time() - cpu) / seconds

    print(f"\nSeed {SEED}, {seconds / 60:.1f} minutes, {cores:.2f} of a core for all of it.")
    print_what_was_done(bench, soak)
    judge_memory(bench, soak.readings)
    for promise in PROMISES:
        faults = soak.findings.faults[promise]
        bench.goal(f"{promise}{f': {faults} faults' if faults else ''}", not faults)
