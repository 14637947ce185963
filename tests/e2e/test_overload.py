"""More than clrbpf can print or afford: the target carries on, and totals stay exact."""

import json
import os
import select
import signal

import pytest

from harness import wait_until
from harness.process import status
from harness.tracer import select_events
from oracles import assert_restored

pytestmark = pytest.mark.alone

STORM = "Thrower.StormException"
LATER = "System.InvalidOperationException"
MILLION = 1_000_000


@pytest.fixture
def blocked(trace, scratch, cleanup):
    """Starts `exceptions` and has `command` fill its stdout. Gives it, and that FIFO."""
    def start(app, command):
        def is_stuck():
            app.ask(command)
            is_full = not select.select([], [spare_end], [], 0)[1]
            with open(f"/proc/{tracer.pid}/syscall") as call:
                return is_full and call.read().startswith("1 0x1 ")  # write(1, ...)

        path = scratch() / "stdout"
        os.mkfifo(path)
        tracer = trace("exceptions", "--json", "-p", app.pid, wait=False,
                       wrapper=["sh", "-c", 'exec "$@" >"$0"', path])
        cleanup.enter_context(path.open("rb"))
        tracer.wait_until_tracing()
        with path.open("wb") as spare_end:
            wait_until(is_stuck, "clrbpf to block")
        return tracer, path
    return start


def kibibytes(pid, field):
    return int(status(pid)[field].split()[0])


def test_a_million_exceptions_with_stdout_blocked(workload, blocked, spawn):
    app = workload("thrower", 10)
    tracer, path = blocked(app, "storm 1 100")
    before = kibibytes(tracer.pid, "RssAnon")
    app.ask("storm", 2, MILLION // 2, timeout=300)

    # It has caught up when it prints something that came later.
    reader = spawn("cat", path)
    wait_until(lambda: app.ask("message", "21") and LATER in reader.stdout, "clrbpf to catch up")
    assert kibibytes(tracer.pid, "RssAnon") - before < 8 << 10, "eight bytes a throw"
    thrown = app.ask("thrown")["result"]
    tracer.stop()
    reader.wait()

    lines = list(map(json.loads, reader.lines))
    (summary,) = select_events(lines, "summary", {})
    assert summary["exceptions_by_type"] == thrown and thrown[STORM] > MILLION
    shown = len(select_events(lines, "exception", {}))
    losses = select_events(lines, "lost", {"what": "exceptions"})
    assert 0 < sum(loss["count"] for loss in losses) == sum(thrown.values()) - shown


def test_a_second_ctrl_c_ends_a_blocked_run_and_restores_its_target(watched, blocked):
    app, runtime, original = watched()
    tracer, _ = blocked(app, "throw 100")
    wait_until(lambda: tracer.signal(signal.SIGINT) or tracer.returncode is not None)
    assert_restored(runtime, original)


def test_past_its_budget_clrbpf_backs_off_and_says_so(workload, trace):
    def storm_until(words):
        wait_until(lambda: app.ask("storm", 1, 50) and any(
            words in loss["reason"] for loss in tracer.events("lost", what="detail")), words)

    app = workload("thrower", 10)
    tracer = trace("exceptions", "--json", "--budget", 0.01, "-p", app.pid)
    storm_until("fewer stacks")
    storm_until("counts only")
    app.ask("storm", 1, 500)
    thrown = app.ask("thrown")["result"]
    assert tracer.stop().summary(app.pid)["exceptions_by_type"] == thrown

    fewer, counts_only = tracer.events("lost", what="detail")
    assert "--budget" in fewer["reason"]
    lines = tracer.events("exception")
    between = [line for line in lines if fewer["time"] < line["time"] < counts_only["time"]]
    assert all(line["stack"] for line in lines[:50])
    assert sum(1 for line in between if line["stack"]) < len(between) / 2
    assert len([line for line in lines if line["time"] > counts_only["time"]]) < 100
    losses = tracer.events("lost", what="exceptions")
    assert sum(loss["count"] for loss in losses) == thrown[STORM] - len(lines)
