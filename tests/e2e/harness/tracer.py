"""A run of clrbpf."""

import json
import os
import signal
from pathlib import Path
from typing import Any, Dict, Iterable, List, Mapping, Optional, Sequence

from devkit import REPOSITORY, dotnet

from .process import TIMEOUT, Process, descendants, status

CLRBPF = Path(os.environ.get("CLRBPF") or REPOSITORY / "build/clrbpf").resolve()
BUILD = CLRBPF.parent

Event = Dict[str, Any]


def select_events(lines: Iterable[Event], event: Optional[str], fields: Event) -> List[Event]:
    wanted = {"event": event, **fields} if event else fields
    return [line for line in lines if all(line.get(key) == value for key, value in wanted.items())]


class Tracer(Process):
    def __init__(self, *arguments: Any, wrapper: Sequence[Any] = (),
                 env: Optional[Mapping[str, Any]] = None, cwd: Optional[Path] = None):
        # .NET's settings are for what `-- COMMAND` starts.
        super().__init__([*wrapper, CLRBPF, *arguments], {**dotnet.ENVIRONMENT, **(env or {})}, cwd)
        self._wrapped = bool(wrapper)
        self._parsed: List[Event] = []

    def wait_for_stderr(self, text: str) -> None:
        self.expect(lambda: text in self.stderr, f"{text!r} on stderr")

    def wait_until_tracing(self) -> None:
        self.wait_for_stderr("clrbpf: tracing")
        if self._wrapped:
            family = [self.child.pid, *descendants(self.child.pid)]
            self.pid = next((p for p in family if status(p).get("Name") == CLRBPF.name), self.pid)

    def events(self, event: Optional[str] = None, **fields: Any) -> List[Event]:
        """The JSON lines so far, of one kind and with these values: events("gc", pid=app.pid)."""
        self._parsed += [json.loads(line) for line in self.lines[len(self._parsed):]]
        return select_events(self._parsed, event, fields)

    def wait_for(self, event: str, count: int = 1, timeout: float = TIMEOUT,
                 **fields: Any) -> List[Event]:
        """Waits for at least `count` such events, and returns all so far."""
        self.expect(lambda: len(self.events(event, **fields)) >= count,
                    f"{count} {event} event(s) with {fields}", timeout)
        return self.events(event, **fields)

    def summary(self, pid: int) -> Event:
        summaries = self.events("summary", pid=pid)
        assert len(summaries) == 1, f"{len(summaries)} summaries for {pid}:\n{self.describe()}"
        return summaries[0]

    def finish(self, expect: Optional[int] = 0, timeout: float = TIMEOUT) -> "Tracer":
        """Waits for the run to end by itself, with the status `expect` unless that is None."""
        code = self.wait(timeout)
        assert expect is None or code == expect, f"expected status {expect}:\n{self.describe()}"
        return self

    def stop(self, expect: Optional[int] = 0) -> "Tracer":
        """Ctrl-C."""
        self.signal(signal.SIGINT)
        return self.finish(expect)

    def close(self) -> None:
        """Lets clrbpf restore its targets before anything is killed."""
        self.signal(signal.SIGTERM)
        try:
            self.wait(10)
        finally:
            super().close()
