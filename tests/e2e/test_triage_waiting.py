"""Each way of waiting too long must be the first finding, live and from its recording."""

import contextlib
import itertools
import os
import signal
import socket
import time
from pathlib import Path

import pytest

from harness import unique_name, wait_until
from harness.process import descendants
from oracles import hooks_of

FOUND = 3
RUNTIMES = [6, 8, 10, 11]
# What the first finding must be, and what its summary must hold.
TROUBLES = {
    "console-pipe": ("stalled", "standard output or error", "Program.Log()"),
    "child-pipe": ("stalled", "child process", "RunExport()"),
    "cctor": ("stalled", "static constructor", "Plugins.LoadAll()"),
    "exit-handler": ("stalled", "cannot exit", "FlushOnExit()"),
    "lost-permit": ("stalled", "semaphore", "ReadCache()"),
    "lost-mutex": ("stalled", "mutex", "UpdateFile()"),
    "full-queue": ("stalled", "BlockingCollection", "QueueBatch()"),
    "held-lock": ("stalled", "Program.Ledger", "AwaitFlush()"),
    "spin-lock": ("spinning", "SpinLock", "HoldSpinLock()"),
    "lost-permit-async": ("stuck_awaits", "the semaphore Program.Gate", "ReserveAsync"),
    "child-async": ("stuck_awaits", "child process", "ExportAsync"),
    "abandoned": ("stuck_awaits", "nobody can complete", "ConfirmAsync"),
    "full-channel": ("stuck_awaits", "room in a channel", "PublishAsync"),
    "piling-up": ("stuck_awaits", "Program.Unanswered", "AskAsync"),
    "narrow-pool": ("stuck_awaits", "pool is exhausted", "FetchAsync"),
    "slow-peer": ("slow_peer", "takes 1.", "FetchAsync"),
    "silent-peer": ("slow_peer", "has not answered", "FetchAsync"),
    "blocked-on-peer": ("slow_peer", "has not answered", "Query("),
    "refused": ("slow_peer", "refuses connections"),
    "churn": ("connection_churn", "a new connection"),
}
HEALTHY = ["consumers", "throttled", "long-poll"]
INCIDENTS = {
    "slowdep": ("slow_peer", "takes 1.5", "GetPriceAsync"),
    "timeouts": ("slow_peer", "given up", "pricing"),
    "sockets": ("connection_churn", "a new connection", "pricing"),
    "semaphore": ("stuck_awaits", "OrderService.Reservations", "ReserveStockAsync"),
    "tcs": ("stuck_awaits", "GET orders", "WaitForFraudCheckAsync"),
    "syncasync": ("threadpool_starvation", "Tasks.Task", "OrderService."),
}


def own_findings(tracer, app):
    """A dozen processes that start at once can well wait for a CPU."""
    return [f for f in tracer.events("finding", pid=app.pid) if f["kind"] != "cpu_starved"]


def judge_twice(clrbpf, path, apps, seconds):
    pids = ",".join(str(app.pid) for app in apps)
    live = clrbpf("triage", "--json", "-p", pids, "-d", seconds, "-o", path, expect=FOUND)
    return live, clrbpf("triage", "--json", "-i", path, expect=FOUND)


def misjudged(tracer, apps, expected):
    wrong = {}
    for case, app in apps.items():
        found = [(f["kind"], f["summary"]) for f in own_findings(tracer, app)]
        kind, *words = expected.get(case, [None])
        if kind != (found[0][0] if found else None) or any(w not in found[0][1] for w in words):
            wrong[case] = found
    return wrong


@pytest.fixture
def closed_port():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        yield unlistening.getsockname()[1]


def start_all(workload, versions):
    """`versions` has the runtime for each case."""
    apps = {case: workload("waiting", version, wait=False) for case, version in versions.items()}
    for app in apps.values():
        app.wait_until_ready()
    return apps


def test_threads_that_wait_on_every_runtime(workload, clrbpf, tmp_path):
    """Each runtime has other frames for these. Each began before clrbpf did."""
    cases = [case for case in TROUBLES if TROUBLES[case][0] in ("stalled", "spinning")]
    runs = [start_all(workload, dict.fromkeys([*cases, "stages"], version)) for version in RUNTIMES]
    for apps in runs:
        for case, app in apps.items():
            app.ask(case)
    everything = [app for apps in runs for app in apps.values()]
    for tracer in judge_twice(clrbpf, tmp_path / "threads.clrbpf", everything, 5):
        assert [misjudged(tracer, apps, TROUBLES) for apps in runs] == [{}] * len(RUNTIMES)


def test_calls_that_wait(workload, clrbpf, closed_port, tmp_path):
    """The runtimes take turns, since each case costs looks at a heap."""
    cases = [case for case in TROUBLES if TROUBLES[case][0] not in ("stalled", "spinning")]
    apps = start_all(workload, dict(zip(cases + HEALTHY, itertools.cycle(RUNTIMES))))
    port = workload("waiting").ask("serve")["result"]
    for case, app in apps.items():
        app.ask(case, closed_port if case == "refused" else port)
    for tracer in judge_twice(clrbpf, tmp_path / "calls.clrbpf", apps.values(), 10):
        assert misjudged(tracer, apps, TROUBLES) == {}


def test_incidents_of_a_service(orders, clrbpf, tmp_path):
    shops = {case: orders(version) for case, version in zip(INCIDENTS, itertools.cycle([8, 10]))}
    for incident, shop in shops.items():
        shop.begin(incident)
        shop.load(connections={"sockets": 1, "syncasync": 16}.get(incident, 8))
    apps = {incident: shop.service for incident, shop in shops.items()}
    for tracer in judge_twice(clrbpf, tmp_path / "orders.clrbpf", apps.values(), 9):
        assert misjudged(tracer, apps, INCIDENTS) == {}
        assert not tracer.events("finding", kind="exception_storm")


def test_one_frame_of_top_shows_a_pool_at_a_standstill(workload, clrbpf):
    app = workload("troubles")
    app.ask("block-pool")
    wait_until(lambda: app.counters()["pool_threads"] > os.cpu_count(), "the pool to grow")
    row, = clrbpf("top", "--json", "-n", 1, "-p", app.pid).events("top")
    assert "pool" in row["trouble"].split(",")


def readers_of_requests(tracer):
    found = set()
    for pid in descendants(tracer.pid):
        with contextlib.suppress(OSError):
            if b"requests" in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                found.add(pid)
    return found


def test_a_slow_look_is_not_the_last(orders, trace):
    """As on a saturated host, it ends only after the next one has come due."""
    shop = orders(10)
    shop.begin("semaphore")
    shop.load(connections=8)
    tracer = trace("triage", "-p", shop.service.pid, "-d", 30)
    slow = None
    while not slow and tracer.returncode is None:
        for pid in readers_of_requests(tracer):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
                slow = pid
    assert slow, "no look was taken"
    time.sleep(4)
    with contextlib.suppress(ProcessLookupError):
        os.kill(slow, signal.SIGCONT)
    while not readers_of_requests(tracer) - {slow}:
        assert tracer.returncode is None, "no look followed"


def test_the_hooks_on_sockets_leave_with_the_last_process(workload, trace):
    name = unique_name()
    tracer = trace("triage", "--name", name, "-d", 120)
    unhooked = hooks_of(tracer)
    app = workload("basic", name=name)
    wait_until(lambda: hooks_of(tracer) > unhooked, "the hooks")
    app.exit(0)
    wait_until(lambda: hooks_of(tracer) == unhooked, "the hooks to leave")
    assert tracer.returncode is None
