"""Temporary cgroups, on hosts with version 1, version 2 or both."""

import contextlib
from pathlib import Path
from typing import Dict, List, Optional, Sequence

from .process import kill_and_wait, wait_until

CPU_PERIOD_US = 100_000
V1_CONTROLLERS = ("cpu", "cpuacct", "memory", "pids", "name=systemd")
CONTAINER_CONTROLLERS = (*V1_CONTROLLERS, "blkio", "cpuset", "devices", "freezer")
UNIFIED = ""


def _hierarchies(wanted: Sequence[str]) -> Dict[str, Path]:
    """
    Version 1 groups go below this process's own, so that its limits still hold. In version 2 a
    group with processes cannot hand controllers down, so they go below the root.
    """
    own = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        own.update({controller: path[1:] for controller in controllers.split(",")})
    mounts = {}
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, folder, kind, options = line.split()[:4]
        if kind == "cgroup2":
            mounts[UNIFIED] = Path(folder)
        elif kind == "cgroup":
            for controller in set(wanted) & set(options.split(",")):
                below = Path(folder, own[controller])
                mounts[controller] = below if below.is_dir() else Path(folder)
    return mounts


class Cgroup:
    """A group whose path ends in `path` in every hierarchy. Parents are made as needed."""

    def __init__(self, path: str, controllers: Sequence[str] = V1_CONTROLLERS):
        self.path = "/" + path.strip("/")
        self._mounts = _hierarchies(controllers)
        self._made: List[Path] = []
        self.folders = sorted({self.folder(controller) for controller in self._mounts})
        for folder in self.folders:
            for missing in [f for f in (*reversed(folder.parents), folder) if not f.exists()]:
                missing.mkdir()
                self._made.append(missing)
        if self.is_v1("cpuset"):  # which takes no process until it has CPUs and memory
            for file in (self.folder("cpuset") / f"cpuset.{part}" for part in ("cpus", "mems")):
                file.write_text((file.parents[1] / file.name).read_text())

    def folder(self, controller: str = UNIFIED) -> Path:
        """Where the files of "cpu" or "memory" are; by default, the version 2 folder."""
        mount = self._mounts.get(controller) or self._mounts.get(UNIFIED) or self._mounts["cpu"]
        return mount / self.path[1:]

    def is_v1(self, controller: str) -> bool:
        return controller in self._mounts

    @property
    def wrapper(self) -> List[str]:
        """Put before a command, runs it in this cgroup."""
        joins = "".join(f"echo $$ > '{folder}/cgroup.procs' && " for folder in self.folders)
        return ["sh", "-c", joins + 'exec "$@"', "sh"]

    def pids(self) -> List[int]:
        return [int(pid) for pid in (self.folder() / "cgroup.procs").read_text().split()]

    def _set(self, controller: str, v1: Dict[str, object], v2: Dict[str, object]) -> None:
        folder = self.folder(controller)
        if not self.is_v1(controller):
            for parent in reversed(folder.parents[:self.path.count("/")]):
                (parent / "cgroup.subtree_control").write_text(f"+{controller}")
        for name, value in (v1 if self.is_v1(controller) else v2).items():
            if "sw" not in name or (folder / name).exists():  # swap accounting is optional
                (folder / name).write_text(str(value))

    def limit(self, cpus: Optional[float] = None, memory: Optional[int] = None) -> None:
        """`memory` is in bytes, swap included."""
        if cpus:
            quota = int(cpus * CPU_PERIOD_US)
            self._set("cpu", {"cpu.cfs_period_us": CPU_PERIOD_US, "cpu.cfs_quota_us": quota},
                      {"cpu.max": f"{quota} {CPU_PERIOD_US}"})
        if memory:
            self._set("memory",
                      {"memory.limit_in_bytes": memory, "memory.memsw.limit_in_bytes": memory},
                      {"memory.max": memory, "memory.swap.max": 0})

    def limit_tasks(self, count: int) -> None:
        self._set("pids", {"pids.max": count}, {"pids.max": count})

    def favour(self) -> None:
        """Gives it the CPU ahead of its siblings."""
        self._set("cpu", {"cpu.shares": 102400}, {"cpu.weight": 10000})

    def close(self) -> None:
        def remove(folder: Path) -> bool:
            kill_and_wait([int(pid) for pid in (folder / "cgroup.procs").read_text().split()])
            with contextlib.suppress(OSError):
                folder.rmdir()
            return not folder.exists()

        while self._made:
            folder = self._made.pop()
            for below in sorted(folder.glob("**/"), reverse=True):  # systemd makes its own
                wait_until(lambda: remove(below), f"{below} to empty")
