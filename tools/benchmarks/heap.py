"""
`heap` beside dotnet-gcdump and dotnet-dump on 5 million objects, and alone on 50 million. The peers
are timed only up to their lists of live types, which is less than a list of holders.
"""

import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Dict, List

from harness import Tracer, Workload, dotnet

from .framework import Bench, Samples, spread

MILLIONS = (5, 50)
QUIET_SECONDS = 1
NOISE_MS = 2


def start(bench: Bench, millions: int) -> Workload:
    app = bench.workload("heaps", 10)
    app.ask("bulk", millions * 1000, timeout=300)
    app.ask("collect", timeout=300)
    app.ask("stall")
    # So that it is late only when it is stopped, and not when a tool has both CPUs.
    for task in Path(f"/proc/{app.pid}/task").iterdir():
        if (task / "comm").read_text() == "ticker\n":
            os.sched_setscheduler(int(task.name), os.SCHED_FIFO, os.sched_param(1))
    return app


def look(app: Workload, bytes_per_object: List[float]) -> None:
    run = Tracer("heap", "--json", "-p", app.pid).finish(timeout=300)
    heap, = run.events("heap")
    assert "Program.Bulk" in run.events("heap_holder")[0]["root"] and not heap["incomplete"]
    bytes_per_object.append(heap["reader_bytes"] / heap["count"])


def use_tool(app: Workload, name: str, *arguments: Any) -> str:
    return subprocess.check_output(
        [*dotnet.tool(name), *map(str, arguments)], stdin=subprocess.DEVNULL, text=True,
        stderr=subprocess.DEVNULL,
        env={**dotnet.ENVIRONMENT, "TMPDIR": str(app.folder), "HOME": str(app.folder)})


def gcdump(app: Workload) -> None:
    """Only its file has the references that holders are found from."""
    path = app.folder / "heap.gcdump"
    use_tool(app, "dotnet-gcdump", "collect", "-p", app.pid, "-o", path)
    assert "Heaps.Item" in use_tool(app, "dotnet-gcdump", "report", path)
    path.unlink()


def dump(app: Workload) -> None:
    core = app.folder / "core"
    use_tool(app, "dotnet-dump", "collect", "-p", app.pid, "--type", "Heap", "-o", core)
    assert "Heaps.Item" in use_tool(app, "dotnet-dump", "analyze", core,
                                    "-c", "dumpheap -stat -live", "-c", "exit")
    core.unlink()


def timed(app: Workload, action: Callable[[], None], stalls: List[float]) -> Callable[[], float]:
    def run() -> float:
        app.ask("stall")
        began = time.monotonic()
        action()
        seconds = time.monotonic() - began
        stalls.append(app.ask("stall")["result"])
        return seconds
    return run


def ratio(samples: Samples, name: str, base: str) -> float:
    return statistics.median(a / b for a, b in zip(samples[name], samples[base]))


def run(bench: Bench) -> None:
    small, large = (start(bench, millions) for millions in MILLIONS)
    memory: Dict[Workload, List[float]] = {small: [], large: []}
    actions = {
        "`heap`": (small, lambda: look(small, memory[small])),
        "dotnet-gcdump": (small, lambda: gcdump(small)),
        "dotnet-dump": (small, lambda: dump(small)),
        "`heap`, 50 million": (large, lambda: look(large, memory[large])),
        "nothing": (small, lambda: time.sleep(QUIET_SECONDS)),
    }
    stalls: Samples = {name: [] for name in actions}
    seconds = bench.compare("seconds", {name: timed(app, action, stalls[name])
                                        for name, (app, action) in actions.items()})

    print("\n| | the target's worst stall, ms |\n| --- | --- |")
    for name, values in stalls.items():
        print(f"| {name} | {spread(values)} |")
    print(f"\nBytes an object: {spread(memory[small])}, and {spread(memory[large])} at 50 million")

    for peer in "dotnet-gcdump", "dotnet-dump":
        bench.goal(f"5 times as fast as {peer}", ratio(seconds, peer, "`heap`") >= 5)
    bench.goal("the target's worst stall is within noise",
               statistics.median(stalls["`heap`"]) <= max(stalls["nothing"]) + NOISE_MS)
    bench.goal("ten times the objects take at most 13 times as long",
               ratio(seconds, "`heap`, 50 million", "`heap`") <= 13)
    bench.goal("under 48 bytes an object at 50 million", max(memory[large]) < 48)
