"""Every view adds the counters up in the same way, and `counters` keeps to the conventions."""

import pytest

from harness import REPOSITORY, unique_name
from harness.runtime_state import Runtime

GENERATIONS = ("gen0", "gen1", "gen2")
VERSION_1 = REPOSITORY / "tests/recordings/version-1.clrbpf"


@pytest.mark.parametrize("version, trimmed", [(8, False), (6, True)], ids=["net8", "net6-trimmed"])
def test_all_views_give_the_same_totals(workload, serve, clrbpf, browser, tmp_path, version,
                                        trimmed):
    app, path = workload("basic", version, trimmed=trimmed), tmp_path / "run.clrbpf"
    before = app.counters()
    server = serve("-p", app.pid, "--record", path)
    for command in ("collect 7 0", "collect 3 1", "throw 250", "collect 2 2"):
        after = app.ask(command)
    collections = after["collections"][0] - before["collections"][0]
    generations = [None] * 3 if trimmed else [7, 3, 2]
    assert collections == 12
    server.wait_for_metric("dotnet_gc_collections_total", collections)
    server.wait_for_metric("dotnet_exceptions_total", 250)

    assert server.metric("dotnet_gc_collections_total") == collections
    assert server.metric("dotnet_gc_collections_total", gc_heap_generation="unknown") == (
        collections if trimmed else None)
    assert server.metric("dotnet_exceptions_total") == 250
    paused_ms = pytest.approx(server.metric("dotnet_gc_pause_time_seconds_total") * 1000)
    server.stop()

    for command in ("gc", "counters"):
        summary = clrbpf(command, "--json", "-i", path).summary(app.pid)
        assert (summary["gc_count"], summary["gc_pause_ms"]) == (collections, paused_ms)
        assert [summary[f"{name}_count"] for name in GENERATIONS] == generations
    assert summary["exception_count"] == 250

    # One frame, whose rates cover the whole run, and have two decimals.
    [row] = clrbpf("top", "--json", "--interval", 60, "-i", path).events("top")
    seconds = summary["traced_ms"] / 1000
    for name, count in (("gc", collections), ("exception", 250), *zip(GENERATIONS, generations)):
        assert row[f"{name}_rate"] == (count and pytest.approx(count / seconds, abs=0.006))

    # With the parts of its pauses, a busy host would be named as their cause, in another finding.
    clrbpf("record", "-i", path, "--without", "pauses", "-o", tmp_path / "plain.clrbpf")
    triage = clrbpf("triage", "--json", "-i", tmp_path / "plain.clrbpf", "--threshold",
                    "paused=0,pause=1ns,exceptions=1,induced-gcs=99,suspend=1h,starved=1000000",
                    "--threshold", "start-up=0s", expect=3)
    assert triage.events("finding", kind="gc_pressure")[0]["evidence"]["gcs"] == collections
    assert triage.events("finding", kind="exception_storm")[0]["evidence"]["exceptions"] == 250

    clrbpf("report", path, "-o", tmp_path / "report.html")
    browser.open(tmp_path / "report.html")
    tiles = browser.tiles()
    assert (tiles["Collections"], tiles["Exceptions"]) == (str(collections), "250")
    row = browser.rows("#totals")[0]
    assert [row[f"Gen {n}"] for n in range(3)] == [str(count or "–") for count in generations]


def test_all_views_show_the_same_state_without_a_collection(workload, serve, clrbpf, browser,
                                                            tmp_path):
    app, path = workload("state", 8), tmp_path / "run.clrbpf"
    for command in ("timers 77", "starve 1000 40"):
        app.ask(*command.split())
    own = app.ask("state")
    heap = pytest.approx(own["heap_bytes"], abs=1 << 20)
    server = serve("-p", app.pid, "--record", path)
    server.wait_for_metric("dotnet_thread_pool_queue_length", 1)

    assert server.metric("dotnet_thread_pool_queue_length") == own["result"]["pool_queue"] == 1040
    assert server.metric("dotnet_timers") == 77
    assert server.metric("dotnet_gc_heap_bytes") == heap
    assert server.metric("dotnet_thread_pool_work_item_count_total") == 0
    server.stop()

    row = clrbpf("top", "--json", "-i", path).events("top")[0]
    assert (row["pool_queue"], row["timers"], row["heap_bytes"]) == (1040, 77, heap)
    assert row["gc_rate"] == row["allocation_rate"] == row["pool_completed_rate"] == 0

    clrbpf("report", path, "-o", tmp_path / "report.html")
    browser.open(tmp_path / "report.html")
    [row] = browser.rows("#totals > :last-child")
    assert (row["Peak pool queue"], row["Peak timers"], row["Work items"]) == ("1,040", "77", "0")


def test_counters_traces_more_only_when_asked(workload, trace):
    app = workload("basic", 8)
    runtime = Runtime(app.pid)
    switches = runtime.provider()

    plain = trace("counters", "--json", "-p", app.pid)
    app.ask("collect", 3)
    app.ask("compile", 5)
    plain.wait_for("counters", count=2)
    assert runtime.provider() == switches
    summary = plain.stop().summary(app.pid)
    assert (summary["gc_count"], summary["jit_count"], summary["lock_wait_ms"]) == (3, None, None)
    assert summary["peak_rss_bytes"] == max(line["rss_bytes"] for line in plain.events("counters"))

    asked = trace("counters", "--json", "--with", "exceptions,locks,jit", "-p", app.pid)
    assert runtime.provider() != switches
    app.ask("throw", 40)
    app.ask("compile", 5)
    summary = asked.stop().summary(app.pid)
    assert (summary["exception_count"], summary["lock_wait_ms"]) == (40, 0)
    assert summary["jit_count"] >= 5


def test_counters_replays_what_it_printed(workload, clrbpf, tmp_path):
    app, path = workload(), tmp_path / "run.clrbpf"
    live = clrbpf("counters", "-d", "1.5s", "-p", app.pid, "--record", path).stdout
    heading, line = (text.split() for text in live.splitlines()[:2])
    assert len(heading) == len(line) and dict(zip(heading, line))["PROCESS"] == app.name
    assert clrbpf("counters", "-i", path).stdout == live


def test_counters_that_a_recording_is_older_than_are_unknown(clrbpf):
    lines = clrbpf("counters", "--json", "-i", VERSION_1).events("counters")
    assert sum(line["gen2_count"] for line in lines) == 24
    assert {(line["heap_bytes"], line["pool_queue"]) for line in lines} == {(None, None)}
    # top then takes the heap from the collections.
    assert clrbpf("top", "--json", "-i", VERSION_1).events("top")[1]["heap_bytes"] > 0


def test_counters_refuses_bad_options(clrbpf):
    assert "expected exceptions, locks" in clrbpf("counters", "--with", "cpu", expect=2).stderr
    assert "--stacks" in clrbpf("counters", "--stacks", "--name", unique_name(), expect=2).stderr
