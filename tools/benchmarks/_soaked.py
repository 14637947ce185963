"""A service of the soak, and all that it can tell of harm done to it."""

import collections
import contextlib
import os
import random
import signal
import subprocess
import threading
import time
import zlib
from pathlib import Path
from typing import Any, Counter, Deque, Dict, Iterator, List, NamedTuple, Optional, Tuple

from harness import Workload, wait_until
from harness.runtime_state import Runtime, State, event_log_addresses
from harness.workload import install

EXITED = "no service exits or crashes, except as it is told to"
WRONG = "every answer is right"
STOPPED = "no service is stopped"
COLLECTED = "no collection is induced"
SESSION = "no EventPipe session is left"
SWITCH = "no switch or breakpoint is left"

KEPT_NOTES = 500  # as in soaked.cs
# A service's own collections stall it too, and longest when others have the CPUs.
STALL_LIMIT_MS = 1000
PATIENCE_SECONDS = 20
# What is sent, and the status that must follow.
ENDINGS = {"exit": 0, "throw": -signal.SIGABRT, "fail": -signal.SIGABRT,
           "SIGTERM": -signal.SIGTERM, "SIGKILL": -signal.SIGKILL}
FIXED_BUDGET = {"DOTNET_GCgen0size": "1000000", "DOTNET_GCDynamicAdaptationMode": 0}
NO_ANSWER = (AssertionError, OSError, subprocess.TimeoutExpired)

Switches = Tuple[State, List[Any]]  # the list is of EventPipe's


class Kind(NamedTuple):
    version: int
    served: bool
    mean_life: Optional[float]  # seconds
    server_gc: bool = False
    without_lttng: bool = False


class Findings:
    """What was done and what went wrong, from every thread."""

    def __init__(self) -> None:
        self.began = time.monotonic()
        self.counts: Counter[Any] = collections.Counter()
        self.faults: Counter[str] = collections.Counter()
        self._lock = threading.Lock()

    def count(self, what: Any, number: int = 1) -> None:
        with self._lock:
            self.counts[what] += number

    def check(self, promise: str, kept: bool, details: str) -> None:
        if not kept:
            with self._lock:
                self.faults[promise] += 1
                print(f"\n- At {time.monotonic() - self.began:.0f} s, against '{promise}': "
                      f"{details}", flush=True)


class Service:
    """One process after another, under one name. Any thread may call it."""

    def __init__(self, kind: Kind, name: str, folder: Path, findings: Findings):
        self.kind, self.name, self.findings = kind, name, findings
        self.worst_stall_ms = 0.0
        self._folder = folder
        self._command = ["prlimit", "--core=0", *install(folder, "soaked", kind.version, name,
                                                         without_lttng=kind.without_lttng)]
        self._lock = threading.RLock()
        self._start()

    def _start(self) -> None:
        self._notes: Deque[str] = collections.deque(maxlen=KEPT_NOTES)
        self._seen = {"foreign_collections": 0, "unloaded": 0}
        self._runtime: Optional[Runtime] = None
        self.app = Workload(self._command, self.name, self._folder,
                            {**FIXED_BUDGET, "DOTNET_gcServer": int(self.kind.server_gc)})
        self.app.wait_until_ready()

    def close(self) -> None:
        self.app.close()

    def _check(self, promise: str, kept: bool, details: str) -> None:
        self.findings.check(promise, kept, f"{self.name} ({self.app.pid}): {details}")

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """A process that fails is replaced, so that the soak goes on."""
        with self._lock:
            try:
                yield
            except NO_ANSWER as error:
                self._check(STOPPED if self.app.returncode is None else EXITED, False,
                            f"{error!r:.200}\n{self.app.describe()}")
                self.app.close()
                self._start()

    def work(self, note: str) -> None:
        with self._turn():
            self._notes.append(note)
            answer = self.app.ask("note", note)["result"]
            expected = zlib.adler32("".join(self._notes).encode())
            self._check(WRONG, answer == expected, f"{answer} in place of {expected}")
            self.findings.count("answers")

            health = self.app.ask("health")["result"]
            new = {key: health[key] - count for key, count in self._seen.items()}
            self._seen = {key: health[key] for key in self._seen}
            self.findings.count("unloaded", new["unloaded"])
            self._check(COLLECTED, not new["foreign_collections"], str(new))
            self.worst_stall_ms = max(self.worst_stall_ms, health["stall_ms"])
            self._check(STOPPED, health["stall_ms"] < STALL_LIMIT_MS, f"{health['stall_ms']} ms")
            # The kernel keeps a stop for the parent to see, however short it was.
            stop = os.waitid(os.P_PID, self.app.pid, os.WSTOPPED | os.WCONTINUED | os.WNOHANG)
            self._check(STOPPED, not stop, str(stop))

    def restart(self, ending: str) -> None:
        with self.ended(ending):
            pass

    @contextlib.contextmanager
    def ended(self, ending: str) -> Iterator[None]:
        """It starts again afterwards. Other threads wait, or they would take it for a crash."""
        with self._lock:
            self._end(ending)
            try:
                yield
            finally:
                self.app.close()
                self._start()

    def _end(self, ending: str) -> None:
        with self._turn():
            self.findings.count("collections", self.app.counters()["collections"][0])
            if ending.startswith("SIG"):
                self.app.signal(signal.Signals[ending])
            else:
                self.app.send(ending)
            status = self.app.wait()
            # Before .NET 10 the runtime handles SIGTERM, and exits as a shell would report it.
            allowed = (ENDINGS[ending], *([128 + signal.SIGTERM] if ending == "SIGTERM" else []))
            self._check(EXITED, status in allowed, f"after {ending}:\n{self.app.describe()}")
            self.findings.count(ending)

    def live(self, dice: random.Random, steps: int, step_seconds: float) -> None:
        began = time.monotonic()
        for step in range(steps):
            time.sleep(max(0, began + (step + dice.random()) * step_seconds - time.monotonic()))
            self.work(f"{dice.getrandbits(64):x}")
            if self.kind.mean_life and dice.random() < step_seconds / self.kind.mean_life:
                self.restart(dice.choice(list(ENDINGS)))

    def raise_event(self) -> None:
        with self._turn():
            self.app.ask("raise")

    def _is_listened_to(self) -> bool:
        with self._turn():
            return bool(self.app.ask("listened")["result"])
        return False

    def check_no_session(self, after: str) -> None:
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: not self._is_listened_to(), timeout=PATIENCE_SECONDS)
        self._check(SESSION, not self._is_listened_to(), f"after {after}")

    def state(self) -> Switches:
        """The same for every process of this service."""
        self._runtime = self._runtime or Runtime(self.app.pid,
                                                 event_log_addresses(self.kind.version))
        switches: Dict[int, Any] = self._runtime.event_pipe()
        return self._runtime.state(), sorted(switches.values(), key=str)

    def check_state(self, expected: Switches) -> None:
        with self._turn():
            try:
                wait_until(lambda: self.state() == expected, timeout=PATIENCE_SECONDS)
            except TimeoutError:
                self._check(SWITCH, False, f"{self.state()} in place of {expected}")
            self.findings.count("audits")
