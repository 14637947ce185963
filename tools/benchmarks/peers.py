"""
Microsoft's tools, each beside the clrbpf command for the same question, on an ASP.NET Core service
and on Garnet under full load. Time, CPU and memory are of all the steps to an answer. The target's
figures are its client's while the tool is attached, and throughput is against the second before.
"""

import contextlib
import os
import select
import shlex
import signal
import socket
import statistics
import tempfile
import time
from pathlib import Path
from typing import Dict, List, Mapping, NamedTuple, Sequence, Tuple, Union

from harness import CLRBPF, Process, dotnet
from harness.process import TIMEOUT, status
from harness.serving import LOOPBACK

from . import _garnet
from ._client import Client, Exchange
from ._costs import children_cpu_seconds, reaped_cpu_seconds
from .framework import Bench, spread

WARM_UP_SECONDS, SETTLE_SECONDS, QUIET_SECONDS = 5, 0.25, 1
READING_SECONDS = 0.02
CONNECTIONS = 16
# `collect-linux` looks for a diagnostics socket only there, and names no method without one.
SOCKETS = Path("/tmp")
HASHES, PIPELINE = 50_000, 50
TENFOLD = 10


class Way(NamedTuple):
    """To an answer. Only its first step touches the target."""

    steps: Sequence[str]
    sign: str  # in the last step's output: a key of Target.signs, or the text itself
    name: str


class Target(NamedTuple):
    name: str
    pid: int
    client: Client
    signs: Mapping[str, str]


class Figures(NamedTuple):
    seconds: float
    throughput: float
    p99_ms: float
    stall_ms: float
    cpu_seconds: float
    megabytes: float


HEADINGS = ("time to an answer, s", "throughput, %", "p99, ms", "worst stall, ms", "its CPU, s",
            "its memory, MB")


def profile(seconds: int, *options: str) -> Way:
    return Way([f"clrbpf profile -p PID -d {seconds} {' '.join(options)}"], "method",
               f"`{' '.join(('profile', *options))}`")


def trace(seconds: int, verb: str = "collect", samples: str = "dotnet-sampled-thread-time") -> Way:
    """Samples alone: by default it would also pay for events that were not asked about."""
    return Way([f"dotnet-trace {verb} -p PID --profile {samples} --duration 00:00:00:{seconds:02} "
                "-o out.nettrace", "dotnet-trace report out.nettrace topN -n 50 --inclusive"],
               "method", f"`dotnet-trace {verb}`")


LINUX = ("collect-linux", "cpu-sampling")
FIRST_PROFILE, STACKS = "CPU profile of 1 s", "Stacks"
# clrbpf's way comes first. `-F 1000` is dotnet-trace's rate.
QUESTIONS: Dict[str, List[Way]] = {
    "Nothing, for 2 s": [Way(["sleep 2"], "", "no tool")],
    FIRST_PROFILE: [profile(1), trace(1), trace(1, *LINUX)],
    "CPU profile of 3 s": [profile(3), profile(3, "-F 1000"), trace(3), trace(3, *LINUX)],
    "Counters for 2 s": [
        Way(["clrbpf counters -p PID -d 2"], "in all:", "`counters`"),
        Way(["dotnet-counters collect -p PID --duration 00:00:00:02 --format csv -o out.csv",
             "cat out.csv"], "dotnet.gc.collections", "`dotnet-counters`")],
    STACKS: [Way(["clrbpf stack --all -p PID"], "main", "`stack`"),
             Way(["dotnet-stack report -p PID"], "main", "`dotnet-stack`")],
    "Live objects by type": [
        Way(["clrbpf heap --top 10000 -p PID"], "type", "`heap`"),
        Way(["dotnet-gcdump report -p PID"], "type", "`dotnet-gcdump`"),
        Way(["dotnet-dump collect -p PID --type Heap -o OUT/core",
             "dotnet-dump analyze core -c 'dumpheap -stat -live' -c exit"], "type",
            "`dotnet-dump`")],
}
TENFOLD_SOONER = {FIRST_PROFILE: "the time to a CPU profile, its second of sampling included",
                  STACKS: "the time to a stack dump"}

Results = Dict[Tuple[str, str], List[Union[Figures, str]]]  # or why there was no answer


def web(bench: Bench) -> Target:
    app = bench.workload("web", dotnet.TOOL_RUNTIME, env={"TMPDIR": SOCKETS})
    port = int(app.ask("start")["result"].rpartition(":")[2])
    exchange = Exchange([b"GET /orders HTTP/1.1\r\nHost: shop\r\n\r\n"], b"HTTP/1.1 200",
                        b"\r\n0\r\n\r\n")
    client = bench.enter_context(contextlib.closing(Client(port, exchange, CONNECTIONS)))
    return Target("ASP.NET Core", app.pid, client,
                  {"method": "Orders", "main": "Program.Main", "type": "RouteEndpoint"})


def garnet(bench: Bench) -> Target:
    """Its strings lie in a log of its own. Hashes are objects."""
    def resp(*words: bytes) -> bytes:
        return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words)

    server, port = _garnet.start(bench, TMPDIR=SOCKETS)
    batches = [[b"key:%d" % key for key in range(first, first + PIPELINE)]
               for first in range(0, HASHES, PIPELINE)]
    with socket.create_connection((LOOPBACK, port)) as filler, filler.makefile("rb") as replies:
        for keys in batches:
            filler.sendall(b"".join(resp(b"HSET", key, b"f", b"v") for key in keys))
            assert replies.read(4 * PIPELINE) == b":1\r\n" * PIPELINE
    requests = [b"".join(resp(b"HGET", key, b"f") + resp(b"SET", b"last:" + key, b"v")
                         for key in keys) + resp(b"PING") for keys in batches]
    exchange = Exchange(requests, b"$1\r\nv\r\n+OK\r\n" * PIPELINE, b"+PONG\r\n")
    client = bench.enter_context(contextlib.closing(Client(port, exchange, CONNECTIONS)))
    return Target("Garnet", server.pid, client,
                  {"method": "RespServerSession", "main": "Program.Main", "type": "HashObject"})


def remove_sockets(pid: int) -> None:
    """A runtime that is killed leaves them."""
    for prefix in "dotnet-diagnostic", "clr-debug-pipe":
        for path in SOCKETS.glob(f"{prefix}-{pid}-*"):
            path.unlink()


def children(pid: int) -> List[int]:
    """Cheap enough to ask often, unlike a scan of /proc."""
    found: List[int] = []
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            found += map(int, (task / "children").read_text().split())
    return found


def peak_megabytes(tool: Process, target: Target) -> float:
    """Waits for its end. A dump is written by a child of the target, which counts as the tool."""
    peak_kb, deadline, ended = 0, time.monotonic() + 2 * TIMEOUT, os.pidfd_open(tool.pid)
    while not select.select([ended], [], [], READING_SECONDS)[0]:
        family = [tool.pid, *children(tool.pid), *children(target.pid)]
        peak_kb = max(peak_kb, sum(int(status(pid).get("VmHWM", "0").split()[0]) for pid in family))
        if time.monotonic() > deadline:
            tool.signal(signal.SIGKILL)
    os.close(ended)
    return peak_kb * 1024 / 1e6


def command(step: str, target: Target, out: Path) -> List[Union[str, Path]]:
    program, *words = shlex.split(step.replace("PID", str(target.pid)).replace("OUT", str(out)))
    if program in dotnet.TOOLS:
        return [*dotnet.tool(program), *words]
    return [CLRBPF if program == "clrbpf" else program, *words]


def measure(way: Way, target: Target) -> Union[Figures, str]:
    def cpu() -> float:
        return children_cpu_seconds() + reaped_cpu_seconds(target.pid)

    time.sleep(SETTLE_SECONDS)
    target.client.begin()
    time.sleep(QUIET_SECONDS)
    quiet, cpu_before = target.client.window(), cpu()
    seconds, megabytes, attached = 0.0, 0.0, None
    with tempfile.TemporaryDirectory(prefix="clrbpf-") as out:
        environment = {**dotnet.ENVIRONMENT, "HOME": out, "TMPDIR": SOCKETS}
        for step in way.steps:
            words, began = command(step, target, Path(out)), time.monotonic()
            with contextlib.closing(Process(words, environment, Path(out))) as tool:
                megabytes = max(megabytes, peak_megabytes(tool, target))
                seconds += time.monotonic() - began
                attached = attached or target.client.window()
                if tool.wait():
                    said = (tool.stderr.strip() or tool.stdout.strip()).splitlines()
                    return f"status {tool.returncode}: {' '.join(said[-2:])[:300]}"
    sign = target.signs.get(way.sign, way.sign)
    if sign not in tool.stdout:
        return f"its output lacks {sign}"
    assert attached
    return Figures(seconds, attached.per_second / quiet.per_second * 100, attached.p99_ms,
                   attached.worst_ms, cpu() - cpu_before, megabytes)


def measure_all(target: Target, rounds: int) -> Results:
    time.sleep(WARM_UP_SECONDS)
    results: Results = {}
    for turn in range(rounds):
        for question, ways in QUESTIONS.items():
            for way in ways[turn % len(ways):] + ways[:turn % len(ways)]:
                results.setdefault((question, way.name), []).append(measure(way, target))
    return results


def print_table(target: Target, results: Results, rounds: int) -> Dict[Tuple[str, str], Figures]:
    """Gives the medians of the ways that answered."""
    print(f"\n| {target.name}: median (range) of {rounds} | | {' | '.join(HEADINGS)} |\n|"
          + " --- |" * (len(HEADINGS) + 2))
    medians, notes = {}, []
    for (question, name), runs in results.items():
        columns = list(zip(*(run for run in runs if isinstance(run, Figures))))
        if columns:
            medians[question, name] = Figures._make(statistics.median(c) for c in columns)
        cells = list(map(spread, columns)) or ["no answer", *[""] * (len(HEADINGS) - 1)]
        print(f"| {question} | {name} | {' | '.join(cells)} |")
        if reasons := [run for run in runs if isinstance(run, str)]:
            notes.append(f"- {question}: {name} gave no answer in {len(reasons)} of {rounds} runs; "
                         f"{reasons[0]}")
    if notes:
        print("", *notes, sep="\n")
    return medians


def judge(bench: Bench, target: Target, results: Results) -> None:
    medians = print_table(target, results, bench.rounds)
    print(f"\n| {target.name}: clrbpf's lead, times | over | "
          f"{' | '.join(heading.split(',')[0] for heading in HEADINGS)} |\n|"
          + " --- |" * (len(HEADINGS) + 2))
    losses: List[str] = []
    leads: Dict[Tuple[str, str], Figures] = {}
    for question, (first, *others) in QUESTIONS.items():
        if any(isinstance(run, str) for run in results[question, first.name]):
            losses.append(f"{first.name} did not always answer")
        for peer in (way for way in others if "dotnet-" in way.name):
            ours, theirs = medians.get((question, first.name)), medians.get((question, peer.name))
            if not ours or not theirs:
                continue
            lead = Figures(*(their / our for our, their in zip(ours, theirs)))._replace(
                throughput=ours.throughput / theirs.throughput)
            leads[question, peer.name] = lead
            cells = (f"{times:.2f}" if times > 1 else f"**{times:.2f}, a loss**" for times in lead)
            print(f"| {question} | {peer.name} | {' | '.join(cells)} |")
            losses += [f"{heading.split(',')[0]} against {peer.name} ({question})"
                       for heading, times in zip(HEADINGS, lead) if times <= 1]

    bench.goal(f"{target.name}: a lead in every row{'; but ' if losses else ''}"
               f"{', '.join(losses)}", not losses)
    for question, what in TENFOLD_SOONER.items():
        times = min((lead.seconds for key, lead in leads.items() if key[0] == question), default=0)
        bench.goal(f"{target.name}: tenfold in {what}: {times:.1f}", times >= TENFOLD)
    stalls = [lead.stall_ms for lead in leads.values()]
    bench.goal(f"{target.name}: tenfold in the worst stall, in every row: {spread(stalls)}",
               min(stalls) >= TENFOLD)


def run(bench: Bench) -> None:
    # So that no tool's first run is also its download, or its first read from disk.
    for name in dotnet.TOOLS:
        for file in dotnet.tool(name)[1].parent.glob("*.dll"):
            file.read_bytes()
    if " user_events_ioctl\n" not in Path("/proc/kallsyms").read_text():
        print("\nThis kernel lacks CONFIG_USER_EVENTS, so `dotnet-trace collect-linux` gets none "
              "of the runtime's events. Only its CPU samples are tried.")
    for start in web, garnet:
        with Bench(bench.rounds) as one_target:
            target = start(one_target)
            one_target.callback(remove_sockets, target.pid)
            results = measure_all(target, bench.rounds)
        judge(bench, target, results)
