"""A child process whose output is collected as it comes, and which leaves nothing behind."""

import contextlib
import os
import select
import signal
import subprocess
import threading
import time
from pathlib import Path
from typing import IO, Any, Callable, Dict, List, Mapping, Optional, Sequence, TypeVar

# Only a failing test waits this long, so it is sized for a very busy machine.
TIMEOUT = float(os.environ.get("CLRBPF_TEST_TIMEOUT", 60))

T = TypeVar("T")


def wait_until(condition: Callable[[], Optional[T]], what: str = "a condition",
               timeout: float = TIMEOUT) -> T:
    """Polls `condition` until it gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    pause = 0.001
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return value


def status(pid: int) -> Dict[str, str]:
    """The fields of /proc/PID/status; none if the process is gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text(errors="replace").split("\n")
    except OSError:
        return {}
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def is_running(pid: int) -> bool:
    return status(pid).get("State", "Z")[0] not in "ZX"


def descendants(pid: int) -> List[int]:
    """Parents come before their children."""
    children: Dict[int, List[int]] = {}
    for other in map(int, filter(str.isdigit, os.listdir("/proc"))):
        children.setdefault(int(status(other).get("PPid", 0)), []).append(other)
    family = [pid]
    for member in family:
        family += children.get(member, [])
    return family[1:]


def kill_and_wait(pids: Sequence[int]) -> None:
    handles = []
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            handles.append(os.pidfd_open(pid))
            signal.pidfd_send_signal(handles[-1], signal.SIGKILL)
    for handle in handles:
        select.select([handle], [], [], TIMEOUT)
        os.close(handle)


class Process:
    def __init__(self, command: Sequence[Any], env: Optional[Mapping[str, Any]] = None,
                 cwd: Optional[Path] = None):
        self.command = [str(word) for word in command]
        self.lines: List[str] = []
        self.error_lines: List[str] = []
        environment = {**os.environ, **{key: str(value) for key, value in (env or {}).items()}}
        self.child = subprocess.Popen(self.command, env=environment, cwd=cwd, stdin=subprocess.PIPE,
                                      stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                      start_new_session=True)
        self.pid = self.child.pid
        self._readers = [
            threading.Thread(target=self._collect, args=pair, daemon=True)
            for pair in ((self.child.stdout, self.lines), (self.child.stderr, self.error_lines))]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _collect(stream: IO[bytes], lines: List[str]) -> None:
        with stream:
            for line in stream:
                lines.append(line.decode(errors="surrogateescape"))

    @property
    def stdout(self) -> str:
        return "".join(self.lines)

    @property
    def stderr(self) -> str:
        return "".join(self.error_lines)

    @property
    def returncode(self) -> Optional[int]:
        return self.child.poll()

    def describe(self) -> str:
        return (f"$ {' '.join(self.command)}\npid {self.pid}, status {self.returncode}\n"
                f"stdout ends:\n{self.stdout[-2000:]}\nstderr ends:\n{self.stderr[-4000:]}")

    def write(self, line: str) -> None:
        assert self.child.stdin
        self.child.stdin.write(f"{line}\n".encode())
        self.child.stdin.flush()

    def expect(self, condition: Callable[[], Optional[T]], what: str = "a condition",
               timeout: float = TIMEOUT) -> T:
        """Like wait_until, but fails at once if the process ends first."""
        def check() -> Optional[T]:
            if self.returncode is None:
                return condition()
            self.wait()
            value = condition()
            assert value, f"ended before {what}:\n{self.describe()}"
            return value

        return wait_until(check, what, timeout)

    def wait(self, timeout: float = TIMEOUT) -> int:
        """Waits for the exit and the last output, and returns the status."""
        code = self.child.wait(timeout)
        for reader in self._readers:
            reader.join(5)  # a grandchild may keep the pipe open
        return code

    def signal(self, number: int) -> None:
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def close(self) -> None:
        """Kills the process and everything below it."""
        if self.returncode is None:
            kill_and_wait([*reversed(descendants(self.child.pid)), self.child.pid])
        self.wait()
        with contextlib.suppress(BrokenPipeError):
            assert self.child.stdin
            self.child.stdin.close()
