"""A C# program from tests/workloads, running on a real runtime."""

import json
import secrets
import shutil
from functools import partial
from pathlib import Path
from typing import Any, Dict, List, Mapping, Optional, Sequence, Union

from devkit import cache, csharp, dotnet
from devkit import musl as musl_platform
from devkit.native_aot import publish

from .process import TIMEOUT, Process, descendants, status

Answer = Dict[str, Any]
HIDDEN_SECTION = b"__hidden_away"


def unique_name(prefix: str = "app") -> str:
    """Short enough to be a process's whole `comm`."""
    return f"{prefix[:8]}-{secrets.token_hex(3)}"


def _hide_tracepoints(root: Path, copy: Path) -> None:
    """Renames their section in a copy of the runtime, as a stand-in for a build that has none."""
    shutil.copytree(root, copy, ignore=shutil.ignore_patterns(".*"))
    for library in copy.glob("shared/*/*/libcoreclr.so"):
        hidden = library.read_bytes().replace(b"__tracepoints\0", HIDDEN_SECTION + b"\0")
        library.write_bytes(hidden)


def install(folder: Path, source: Union[str, Path], version: dotnet.Version, name: str, *,
            single_file: bool = False, self_contained: bool = False,
            private_runtime: bool = False, trimmed: bool = False,
            ready_to_run: Union[bool, str] = False, without_lttng: bool = False,
            musl: bool = False, native_aot: Union[bool, str] = False) -> List[Path]:
    """
    Lays an app out in `folder`, and returns the command that starts it.

    `private_runtime` copies the runtime there, to delete it or to run as another user. `trimmed`
    removes EventSource. `ready_to_run` works for any version but 7, and `musl` for 8 and 10.
    `native_aot` works for 8 to 10, and can also be "without stack-trace data".
    """
    if single_file:
        assert dotnet.major(version) == dotnet.SDK_RUNTIME, "a bundle has the SDK's runtime"
        folder.mkdir(parents=True, exist_ok=True)
        return [Path(shutil.copy(csharp.single_file(source), folder / name))]
    if native_aot:
        app = publish(source, dotnet.major(version), native_aot != "without stack-trace data")
        folder.mkdir(parents=True, exist_ok=True)
        return [Path(shutil.copy(app, folder / name))]
    if trimmed:
        host = csharp.trimmed(source, version)
        shutil.copytree(host.parent, folder, dirs_exist_ok=True)
        return [(folder / host.name).rename(folder / name)]
    assembly = (csharp.ready_to_run(source, version, ready_to_run == "composite") if ready_to_run
                else csharp.build(source))
    if musl:
        return [Path("env"), Path(f"LD_LIBRARY_PATH={folder / musl_platform.LIBRARY_FOLDER}"),
                assembly.install_self_contained(folder, name, version, musl_platform)]
    if self_contained:
        return [assembly.install_self_contained(folder, name, version)]
    root = dotnet.runtime(version, assembly.aspnetcore)
    if without_lttng:
        root = cache.entry(f"{root.name}-without-lttng", partial(_hide_tracepoints, root))
    if private_runtime:
        root = Path(shutil.copytree(root, folder / "dotnet"))
    return [root / "dotnet", assembly.install(folder, name)]


def _own_pid(pid: int) -> int:
    return int(status(pid).get("NSpid", "0").split()[-1])


class Workload(Process):
    """`pid` is the .NET process as this one sees it, whatever wraps it."""

    def __init__(self, command: Sequence[Any], name: str, folder: Path,
                 env: Optional[Mapping[str, Any]] = None):
        # The runtime leaves its sockets and pipes in TMPDIR when it is killed.
        super().__init__(command, {**dotnet.ENVIRONMENT, "TMPDIR": folder, **(env or {})})
        self.name = name
        self.folder = folder
        self.ready: Answer = {}
        self._lines_read = 0

    def wait_until_ready(self) -> None:
        self.ready = self.receive()
        if self.ready["pid"] != self.child.pid:
            self.pid = next(pid for pid in reversed(descendants(self.child.pid))
                            if _own_pid(pid) == self.ready["pid"])

    def send(self, *words: Any) -> None:
        self.write(" ".join(map(str, words)))

    def receive(self, timeout: float = TIMEOUT) -> Answer:
        """The next answer. Other output is passed over."""
        while True:
            self.expect(lambda: len(self.lines) > self._lines_read, "an answer", timeout)
            line = self.lines[self._lines_read]
            self._lines_read += 1
            if line.startswith('{"result":'):
                answer: Answer = json.loads(line)
                assert not answer["error"], answer["error"]
                return answer

    def ask(self, *words: Any, timeout: float = TIMEOUT) -> Answer:
        self.send(*words)
        return self.receive(timeout)

    def counters(self) -> Answer:
        return self.ask("counters")

    def exit(self, code: int = 0) -> int:
        self.send("exit", code)
        return self.wait()
