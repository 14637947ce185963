"""
What default `serve`, scraped every 15 s, costs an ASP.NET Core service under wrk. Since noise can
hide a percent, the parts are also added up: clrbpf's CPU, its BPF programs, and entering them.
"""

import contextlib
import ctypes
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator, List, Tuple

from harness import Workload
from harness.serving import Serve

from .framework import Bench, spread

SECONDS = 15
# A uprobe's breakpoint or a sample's interrupt, which the kernel's own figure leaves out.
ENTRY_SECONDS = 2e-6
SYS_BPF, BPF_ENABLE_STATS = 321, 32
TRAPPING_PROGRAM_TYPES = ("2", "7")  # kprobe, which uprobes are, and perf_event


def cpu_seconds(pid: int) -> float:
    clock = ~pid << 3 | 2  # what clock_getcpuclockid(3) gives
    return time.clock_gettime(clock)


@contextlib.contextmanager
def bpf_statistics() -> Iterator[None]:
    """The kernel keeps them for as long as a descriptor is open."""
    fd = ctypes.CDLL(None).syscall(SYS_BPF, BPF_ENABLE_STATS, bytes(4), 4)
    assert fd >= 0, "the kernel would not time BPF programs"
    try:
        yield
    finally:
        os.close(fd)


def probe_seconds(pid: int) -> float:
    programs = {}
    for file in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            info = dict(line.split(":\t", 1) for line in file.read_text().splitlines()
                        if ":\t" in line)
            if "run_time_ns" in info:
                traps = int(info["run_cnt"]) * (info["prog_type"] in TRAPPING_PROGRAM_TYPES)
                programs[info["prog_id"]] = int(info["run_time_ns"]) / 1e9 + traps * ENTRY_SECONDS
    return sum(programs.values())


def load(app: Workload, url: str) -> Tuple[float, int]:
    """The service's CPU seconds, and its requests."""
    cpu, requests = cpu_seconds(app.pid), app.ask("requests")["result"]
    subprocess.run(["wrk", "-t1", "-c16", f"-d{SECONDS}s", url], check=True, capture_output=True)
    return cpu_seconds(app.pid) - cpu, app.ask("requests")["result"] - requests


def run(bench: Bench) -> None:
    app = bench.workload("web")
    url = app.ask("start")["result"] + "/orders"
    own: List[float] = []
    probes: List[float] = []

    def untraced() -> float:
        cpu, requests = load(app, url)
        return cpu / requests * 1e6

    def served() -> float:
        with contextlib.closing(Serve(bench.scratch(), "-p", app.pid)) as server:
            server.page()
            start = cpu_seconds(server.pid)
            cpu, requests = load(app, url)
            server.page()
            spent = cpu_seconds(server.pid) - start
        own.append(spent / cpu * 100)
        return (cpu + spent) / requests * 1e6

    bench.compare("CPU µs a request", {"no tracer": untraced, "`serve`": served})

    # Apart from the rest, since timing the programs slows them.
    with contextlib.closing(Serve(bench.scratch(), "-p", app.pid)) as server, bpf_statistics():
        server.page()
        for _ in range(min(bench.rounds, 3)):
            start = probe_seconds(server.pid)
            cpu, _ = load(app, url)
            probes.append((probe_seconds(server.pid) - start) / cpu * 100)

    print(f"\nAs a percentage of the service's CPU: clrbpf {spread(own)}, probes {spread(probes)}")
    bench.goal("`serve` adds under 1% to a busy service",
               statistics.median(own) + statistics.median(probes) < 1)
