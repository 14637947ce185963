"""Another kernel under QEMU, with clrbpf and a workload in memory, and no network or disk."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any, Dict, List, Mapping, Sequence

from devkit import arm64, csharp, dotnet

from .process import TIMEOUT, Process
from .tracer import CLRBPF, Event, select_events
from .workload import install, unique_name

STATUS = "status of the guest: "
PATIENCE = 3 * TIMEOUT  # every instruction is emulated
KERNEL_OPTIONS = "quiet panic=-1 mitigations=off cryptomgr.notests init_on_alloc=0"


def _add_with_libraries(root: Path, programs: Sequence[Path]) -> None:
    listing = subprocess.run(["ldd", *map(str, programs)], capture_output=True, text=True).stdout
    for library in set(re.findall(r"(/\S+) \(0x", listing)):
        copy = root / library[1:]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def shell_settings(env: Mapping[str, Any]) -> str:
    """Put before a command that starts .NET."""
    return " ".join(f"{key}={value}" for key, value in {**dotnet.ENVIRONMENT, **env}.items())


class Guest(Process):
    """Boots with what is in `folder`/root. `machine` has a serial port for the device `shell`."""

    def __init__(self, folder: Path, busybox: Path, machine: Sequence[Any], kernel: Path,
                 ports: str):
        root, archive = folder / "root", folder / "initramfs"
        self.console = folder / "console"
        (root / "bin/sh").symlink_to("busybox")
        shutil.copy(busybox, root / "bin")
        shutil.copy(Path(__file__).with_name("guest-init"), root / "init")
        subprocess.run(["sh", "-c", 'find . | busybox cpio -o -H newc > "$0"', archive], cwd=root,
                       check=True, capture_output=True)
        super().__init__([*machine, "-accel", "tcg", "-nodefaults", "-nic", "none", "-no-reboot",
                          "-display", "none", "-serial", f"file:{self.console}",
                          "-chardev", "stdio,id=shell", "-kernel", kernel, "-initrd", archive,
                          "-append", f"{ports} {KERNEL_OPTIONS}"])
        self._lines_read = 0

    def describe(self) -> str:
        console = self.console.read_text(errors="replace") if self.console.exists() else ""
        return f"{super().describe()}\nconsole ends:\n{console[-4000:]}"

    def answer(self, expect: int = 0) -> str:
        """The output of the next command to end. The first answer means that it has booted."""
        self.expect(lambda: len(self.lines) > self._lines_read and STATUS in self.lines[-1],
                    "the guest's answer", PATIENCE)
        output, _, status = "".join(self.lines[self._lines_read:]).rpartition(STATUS)
        self._lines_read = len(self.lines)
        assert int(status) == expect, output
        return output

    def run(self, script: str, expect: int = 0) -> str:
        """One line of shell. Variables and descriptors stay for the next."""
        self.write(script)
        return self.answer(expect)

    def wait_for_line(self, path: str, text: str, pid: int, count: int = 1) -> None:
        """Until `count` lines of a file that `pid` writes have `text` in them."""
        enough = f"[ $(grep -cF {shlex.quote(text)} {path}) -ge {count} ]"
        self.run(f"until {enough} || ! kill -0 {pid}; do sleep 0.2; done; {enough} || "
                 f"! tail -n 40 {path}")


class X86Guest(Guest):
    """`app` is the command that starts the workload there."""

    def __init__(self, kernel: Path, folder: Path, source: str, version: dotnet.Version):
        root = folder / "root"
        app = install(root / "app", source, version, source, private_runtime=True)
        self.app = ["/" / path.relative_to(root) for path in app]
        busybox = Path(shutil.which("busybox") or "busybox")
        (root / "bin").mkdir()
        subprocess.run(["strip", "-o", root / "bin/clrbpf", CLRBPF], check=True)
        _add_with_libraries(root, [app[0], busybox, *root.glob("bin/*"),
                                   *root.rglob("libcoreclr.so")])
        super().__init__(folder, busybox, ["qemu-system-x86_64", "-cpu", "max", "-m", 1024,
                                           "-device", "isa-serial,chardev=shell,index=1"],
                         kernel, "console=ttyS0 port=ttyS1")


class Arm64Guest(Guest):
    """Each workload is /app/SOURCE there. Its processor authenticates pointers."""

    def __init__(self, kernel: Path, folder: Path, sources: Sequence[str], version: int,
                 cpus: int):
        self.root = root = folder / "root"
        system = arm64.guest_files()
        for source in sources:
            csharp.build(source).install_self_contained(root / "app", source, version, arm64)
        for libraries in "lib", "usr/lib":
            shutil.copytree(system / libraries, root / libraries, symlinks=True,
                            ignore=shutil.ignore_patterns("gconv"), dirs_exist_ok=True)
        (root / "bin").mkdir()
        shutil.copy(CLRBPF, root / "bin")
        # The architected way to sign pointers, and SVE, are very slow to emulate.
        machine = ["qemu-system-aarch64", "-machine", "virt", "-m", 3072, "-smp", cpus,
                   "-cpu", "max,pauth-impdef=on,sve=off", "-device", "pci-serial,chardev=shell"]
        super().__init__(folder, system / "bin/busybox", machine, kernel,
                         "console=ttyAMA0 port=ttyS0")


class GuestWorkload:
    def __init__(self, guest: Guest, command: Sequence[Any], env: Mapping[str, Any]):
        self._guest, self._answers = guest, 0
        name = unique_name()
        self._input, self._output = f"/tmp/{name}.in", f"/tmp/{name}.out"
        line = " ".join(map(str, [shell_settings(env), *command]))
        self.pid = int(guest.run(f"mkfifo {self._input}; : >{self._output}; "
                                 f"{line} <>{self._input} >{self._output} 2>&1 & echo $!"))
        self._receive()

    def _receive(self) -> Dict[str, Any]:
        self._answers += 1
        self._guest.wait_for_line(self._output, '{"result":', self.pid, self._answers)
        answer: Dict[str, Any] = json.loads(self._guest.run(f"tail -n 1 {self._output}"))
        assert not answer["error"], answer["error"]
        return answer

    def ask(self, *words: Any) -> Dict[str, Any]:
        self._guest.run(f"echo {' '.join(map(str, words))} >{self._input}")
        return self._receive()

    def counters(self) -> Dict[str, Any]:
        return self.ask("counters")


class GuestTracer:
    """A run of clrbpf, from the moment that it is tracing."""

    def __init__(self, guest: Guest, *arguments: Any):
        self._guest = guest
        self.stdout = ""
        command = shlex.join(["clrbpf", *map(str, arguments), "--verbose"])
        self.pid = int(guest.run(f": >/tmp/stderr; {command} >/tmp/stdout 2>/tmp/stderr & echo $!"))
        guest.wait_for_line("/tmp/stderr", "clrbpf: tracing", self.pid)

    def wait_for_stdout(self, text: str) -> None:
        self._guest.wait_for_line("/tmp/stdout", text, self.pid)

    def finish(self, expect: int = 0) -> "GuestTracer":
        status = int(self._guest.run(f"wait {self.pid}; echo $?"))
        self.stdout = self._guest.run("cat /tmp/stdout")
        assert status == expect, self.stdout + self._guest.run("cat /tmp/stderr")
        return self

    def stop(self) -> "GuestTracer":
        self._guest.run(f"kill {self.pid}")
        return self.finish()

    def events(self, event: str, **fields: Any) -> List[Event]:
        return select_events(map(json.loads, self.stdout.splitlines()), event, fields)

    def summary(self, pid: int) -> Event:
        (summary,) = self.events("summary", pid=pid)
        return summary
