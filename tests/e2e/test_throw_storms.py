"""What watches a whole host samples a storm of throws, and keeps its total exact."""

import sqlite3
from contextlib import closing

import pytest

from harness import wait_until

# A storm is then 2,000 throws a second, which any machine reaches.
SMALL_BUDGET = ("--budget", 3, "--without", "cpu")


def throws_in(path):
    """By type and by whether they are estimated."""
    with closing(sqlite3.connect(path)) as database:
        return {(kind, bool(estimated)): count for kind, estimated, count in database.execute(
            "SELECT type, estimated, sum(count) FROM throws GROUP BY 1, 2")}


def test_the_total_is_exact_and_the_shares_are_marked(workload, trace, clrbpf, tmp_path, version):
    app = workload("loops", version)
    path = tmp_path / "storm.clrbpf"
    recorder = trace("record", *SMALL_BUDGET, "-p", app.pid, "-o", path)
    thrown = app.ask("storm", 4000)["result"]
    recorder.stop()

    throws = throws_in(path)
    replay = clrbpf("exceptions", "--json", "-i", path)
    estimated = sum(count for (_, is_estimated), count in throws.items() if is_estimated)
    assert sum(throws.values()) == replay.summary(app.pid)["exception_count"] == thrown
    assert estimated == sum(lost["count"] for lost in replay.events("lost")
                            if "estimated" in lost["reason"])
    assert throws["System.FormatException", True] / estimated == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("version", [8, 10], ids="net{}".format)
def test_rethrows_are_not_taken_for_failures(workload, trace, clrbpf, tmp_path, version):
    """.NET 10 counts a bare `throw;`, but raises no event for it."""
    app = workload("loops", version)
    path, part = tmp_path / "storm.clrbpf", tmp_path / "part.clrbpf"
    recorder = trace("record", *SMALL_BUDGET, "-p", app.pid, "-o", path)
    failures = app.ask("storm-of-rethrows", 4000)["result"]
    recorder.stop()
    with closing(sqlite3.connect(path)) as database:
        (counted,), = database.execute("SELECT sum(count - rethrows) FROM throws")
    assert counted == pytest.approx(failures, rel=0.15)

    clrbpf("record", "-i", path, "--from", "0.5s", "-o", part)
    assert throws_in(part)["System.InvalidOperationException", True]


def test_the_probe_rests_in_a_storm_and_not_after_it(watched, serve):
    app, runtime, untouched = watched(10, "loops")
    server = serve(*SMALL_BUDGET, "-p", app.pid)
    armed = runtime.state()
    app.send("storm", 3000)
    wait_until(lambda: runtime.state() != armed, "the probe to rest")
    thrown = app.receive()["result"]
    wait_until(lambda: server.metric("dotnet_exceptions_total") == thrown, "the storm's total")
    assert runtime.state() == armed
    server.stop()
    assert runtime.state() == untouched


def test_it_can_be_asked_to_see_every_throw(workload, trace, tmp_path):
    app = workload("loops", 10)
    path = tmp_path / "storm.clrbpf"
    recorder = trace("record", *SMALL_BUDGET, "--with", "exceptions", "-p", app.pid, "-o", path)
    thrown = app.ask("storm", 2500)["result"]
    recorder.stop()
    assert throws_in(path) == {("System.FormatException", False): thrown / 4,
                               ("System.InvalidOperationException", False): thrown * 3 / 4}
