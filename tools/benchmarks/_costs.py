"""Measuring CPU time, and the baseline that clrbpf is compared with."""

import contextlib
import ctypes
import os
import resource
import time
from pathlib import Path
from typing import Dict, Iterator

# A uprobe's breakpoint or a sample's interrupt, which the kernel's own figure leaves out.
ENTRY_SECONDS = 2e-6
SYS_BPF, BPF_ENABLE_STATS = 321, 32
TRAPPING_PROGRAM_TYPES = ("2", "7")  # kprobe, which uprobes are, and perf_event


def cpu_seconds(pid: int) -> float:
    clock = ~pid << 3 | 2  # what clock_getcpuclockid(3) gives
    return time.clock_gettime(clock)


def children_cpu_seconds() -> float:
    """Of those that have ended and been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def reaped_cpu_seconds(pid: int) -> float:
    """The same, of another process's children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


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
    """What the BPF programs of a clrbpf have taken while statistics were kept."""
    programs = {}
    for file in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            info = dict(line.split(":\t", 1) for line in file.read_text().splitlines()
                        if ":\t" in line)
            if "run_time_ns" in info:
                traps = int(info["run_cnt"]) * (info["prog_type"] in TRAPPING_PROGRAM_TYPES)
                programs[info["prog_id"]] = int(info["run_time_ns"]) / 1e9 + traps * ENTRY_SECONDS
    return sum(programs.values())


def event_pipe(*providers: str) -> Dict[str, str]:
    """The environment for a session that streams its events, and their stacks, to nowhere."""
    return {
        "DOTNET_EnableEventPipe": "1",
        "DOTNET_EventPipeOutputPath": os.devnull,
        "DOTNET_EventPipeOutputStreaming": "1",
        "DOTNET_EventPipeConfig": ",".join(providers),
    }


def runtime_provider(keywords: int, level: int) -> str:
    return f"Microsoft-Windows-DotNETRuntime:{keywords:#x}:{level}"
