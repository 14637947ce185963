"""`clrbpf gc`, against the runtime's own counters, GCMemoryInfo and an in-process listener."""

import os
import re

import pytest

from harness import wait_until
from oracles import assert_collections

SMALL_BUDGET = {"DOTNET_GCgen0size": "400000"}
MODES = {
    "workstation": SMALL_BUDGET,
    "server": {**SMALL_BUDGET, "DOTNET_gcServer": 1, "DOTNET_GCHeapCount": 2},
}
SURVIVAL_KEYWORD = 0x400000
GENERATIONS = ("gen0", "gen1", "gen2", "loh", "poh")
REASONS = {0: "alloc_small", 1: "induced", 2: "low_memory", 4: "alloc_large",
           5: "out_of_space_small", 6: "out_of_space_large", 7: "induced_not_forced",
           10: "induced_compacting"}

each_mode = pytest.mark.parametrize("mode", MODES)


@pytest.fixture
def app(workload, version, mode):
    started = workload("collector", version, env=MODES[mode])
    assert started.ready["server_gc"] == (mode == "server")
    started.ask("induce", 2)  # waits for any background collection that building the heap began
    return started


def heard(app, name):
    """The listener's events of one kind, by the number of their collection."""
    return {event["Count"]: event for event in app.ask("events")["result"] if event["name"] == name}


def kind_of(start):
    if start["Type"] == 2:
        return "foreground"
    return "background" if "paused_twice" in start else "blocking"


def wait_for_listener(app, index):
    wait_until(lambda: index in heard(app, "GCHeapStats"), "the listener to catch up")
    return heard(app, "GCStart")


def collect_in_every_way(app):
    for command in ("small 60", "induce 1", "background", "large 40", "induce 2 compacting",
                    "small 20", "background", "induce 0"):
        app.ask(command)
    return app.ask("induce", 2)


@each_mode
def test_counts_and_total_pause_equal_the_runtimes(app, trace, version, mode):
    tracer = trace("gc", "--json", "-p", app.pid)
    before = app.counters()
    after = collect_in_every_way(app)
    tracer.stop()

    assert_collections(tracer, app.pid, before, after)
    lines = tracer.events("gc")
    assert sorted(line["index"] for line in lines) == list(
        range(before["collections"][0] + 1, after["collections"][0] + 1))
    assert not tracer.events("lost")
    total = tracer.summary(app.pid)["gc_pause_ms"]
    assert sum(line["pause_ms"] for line in lines) == pytest.approx(total, rel=0.01)
    if (version, mode) == (7, "server"):
        # This runtime's own total falls short of its background collections' pauses.
        assert total > 0.9 * (after["pause_ms"] - before["pause_ms"])
        tracer, before = trace("gc", "--json", "-p", app.pid), after
        after = [app.ask("induce", "2 compacting") for _ in range(6)][-1]
        total = tracer.stop().summary(app.pid)["gc_pause_ms"]
    if version >= 7:
        assert total == pytest.approx(after["pause_ms"] - before["pause_ms"], rel=0.1)


def test_a_server_gc_that_is_short_of_cpu_has_the_runtimes_total(workload, trace, version):
    app = workload("collector", version, args=[0], env=MODES["server"])
    for thread in os.listdir(f"/proc/{app.pid}/task"):
        os.sched_setaffinity(int(thread), {max(os.sched_getaffinity(0))})
    tracer = trace("gc", "--json", "-p", app.pid)
    app.ask("induce", 0)  # the first after attaching lacks its opening events
    infos = [app.ask("induce", 0)["result"] for _ in range(20)]
    pauses = {line["index"]: line["pause_ms"] for line in tracer.stop().events("gc")}
    assert [pauses[info["index"]] for info in infos] == pytest.approx(
        [info["pauses_ms"][0] for info in infos], abs=0.005)


@pytest.mark.parametrize("version", [8, 9, 10, 11])
def test_a_pause_for_a_sessions_heap_walk_is_counted_apart(workload, trace, tmp_path, version):
    app = workload("collector", version, env={
        **SMALL_BUDGET, "DOTNET_EnableEventPipe": 1, "DOTNET_EventPipeOutputPath": tmp_path / "out",
        "DOTNET_EventPipeConfig": f"Microsoft-Windows-DotNETRuntime:{SURVIVAL_KEYWORD | 1:#x}:4"})
    app.ask("background")  # the runtime may give the first one up, and block instead
    app.ask("induce", 2)
    tracer = trace("gc", "--json", "-p", app.pid)
    app.ask("induce", 2)
    infos = [app.ask("background")["result"] for _ in range(5)]
    app.ask("induce", 2)
    summary = tracer.stop().summary(app.pid)

    lines = [tracer.events("gc", index=info["index"])[0] for info in infos]
    assert [line["kind"] for line in lines] == ["background"] * 5
    excess = sorted(line["second_pause_ms"] - info["pauses_ms"][1]
                    for line, info in zip(lines, infos))
    assert abs(excess[2]) < summary["gc_other_pause_ms"] / 5 / 2
    assert sum(line["pause_ms"] for line in tracer.events("gc")) == pytest.approx(
        summary["gc_pause_ms"], rel=0.001)


@each_mode
def test_fields_equal_gc_memory_info(app, trace, mode):
    tracer = trace("gc", "--json", "-p", app.pid)
    app.ask("induce", 0)  # the first after attaching lacks its opening events
    app.ask("pin", 25)
    app.ask("large", 2)
    infos = [app.ask("induce", how)["result"] for how in ("0", "1", "2", "2 compacting")]
    tracer.stop()

    for info in infos:
        (line,) = tracer.events("gc", index=info["index"])
        same = ("generation", "compacting", "pinned_objects")
        assert {key: line[key] for key in same} == {key: info[key] for key in same}
        # The runtime's events and its GCMemoryInfo differ by a few of its own objects.
        assert line["promoted_bytes"] == pytest.approx(info["promoted_bytes"], abs=100_000)
        assert line["kind"] == "blocking"
        assert line["heaps"] == (2 if mode == "server" else 1)
        assert [line[f"{name}_bytes"] for name in GENERATIONS] == info["after"]
        assert [line[f"{name}_fragmentation_bytes"] for name in GENERATIONS] == info["free"]
        assert line["heap_before_bytes"] == sum(info["before"])
        assert line["heap_after_bytes"] == sum(info["after"])
        assert 0 < line["suspend_ms"] < line["pause_ms"]
    assert line["reason"] == "induced_compacting"


@each_mode
def test_every_collection_equals_an_event_listeners_account(app, trace):
    app.ask("listen")
    tracer = trace("gc", "--json", "-p", app.pid)
    first = app.ask("induce", 2)["result"]["index"] + 1
    collect_in_every_way(app)
    wait_until(lambda: app.ask("background") and any(
        kind_of(start) == "foreground" and index >= first
        for index, start in heard(app, "GCStart").items()), "a young GC inside a background one")
    last = app.ask("induce", 2)["result"]["index"]
    lines = {line["index"]: line for line in tracer.stop().events("gc")}
    starts, stats = wait_for_listener(app, last), heard(app, "GCHeapStats")

    for index in range(first, last + 1):
        line, start = lines[index], starts[index]
        assert (index, line["generation"], line["kind"], line["reason"]) == (
            index, start["Depth"], kind_of(start), REASONS[start["Reason"]])
        assert [line[f"{name}_bytes"] for name in GENERATIONS] == [
            stats[index][f"GenerationSize{i}"] for i in range(5)]
        assert line["promoted_bytes"] == sum(
            stats[index][f"TotalPromotedSize{i}"] for i in range(5))
    for line in tracer.events("gc", kind="background"):
        assert 0 < line["second_pause_ms"] < line["pause_ms"]
        assert line["second_pause_time"] > line["time"]
        assert line["heap_before_bytes"] > 0 and line["compacting"] is False


@pytest.mark.parametrize("version", [9, 10, 11])
def test_a_server_gc_that_adapts_its_heap_count(workload, trace, version):
    app = workload("collector", version, env={**SMALL_BUDGET, "DOTNET_gcServer": 1})
    app.ask("listen")
    before = app.ask("induce", 2)
    tracer = trace("gc", "--json", "-p", app.pid)
    wait_until(lambda: app.ask("churn") and len({gc["heaps"] for gc in tracer.events("gc")}) > 1,
               "the number of heaps to change")
    app.ask("small", 20)
    after = app.ask("induce", 2)
    assert_collections(tracer.stop(), app.pid, before, after)
    starts = wait_for_listener(app, after["result"]["index"])
    assert all(line["kind"] == kind_of(starts[line["index"]]) for line in tracer.events("gc"))
    summary = tracer.summary(app.pid)
    assert summary["gc_other_pause_ms"] > 0
    assert sum(line["pause_ms"] for line in tracer.events("gc")) == pytest.approx(
        summary["gc_pause_ms"], rel=0.001)


def test_a_no_gc_region_is_not_taken_for_a_background_collection(workload, trace):
    app = workload("collector", args=[0])
    tracer = trace("gc", "--json", "-p", app.pid)
    infos = [app.ask(step)["result"] for step in ("induce 0", "region", "induce 0", "induce 1")]
    assert [(line["index"], line["kind"]) for line in tracer.stop().events("gc")] == [
        (info["index"], "blocking") for info in infos if info]
    assert not tracer.events("lost")


def test_the_first_collection_after_attaching_is_shown(workload, trace, version):
    app = workload("collector", version, args=[0])
    tracer = trace("gc", "--json", "-p", app.pid)
    info = app.ask("induce", 1)["result"]
    (line,) = tracer.stop().events("gc")
    assert (line["index"], line["generation"], line["reason"]) == (info["index"], 1, "induced")
    assert (line["process"], line["heap_after_bytes"]) == (app.name, sum(info["after"]))


def test_allocation_between_collections_equals_the_runtimes(workload, trace, version):
    app = workload("basic", version, env=SMALL_BUDGET)
    tracer = trace("gc", "--json", "-p", app.pid)
    before = app.ask("collect", 2, 0)
    app.ask("allocate", 100)
    after = app.ask("collect", 1, 0)
    lines = tracer.stop().events("gc")[2:]
    assert sum(line["allocated_bytes"] for line in lines) == pytest.approx(
        after["allocated_bytes"] - before["allocated_bytes"], rel=0.05)
    assert all(line["allocation_rate"] > 0 for line in lines if line["reason"] == "alloc_small")


@pytest.mark.sanitize
def test_filters_hide_lines_and_leave_totals_exact(workload, trace):
    app = workload()
    everything, old, slow = (trace("gc", "--json", "-p", app.pid, *options)
                             for options in ([], ["--gen", 2], ["--min-pause", "5m"]))
    app.ask("collect", 4, 0)
    app.ask("collect", 3, 2)
    for tracer in (everything, old, slow):
        assert tracer.stop().summary(app.pid)["gc_count"] == 7
    assert len(everything.events("gc")) == 7
    assert [line["generation"] for line in old.events("gc")] == [2, 2, 2]
    assert not slow.events("gc")


def test_min_pause_keeps_exactly_the_longer_pauses(workload, trace):
    app = workload("collector", args=[1_000_000])
    app.ask("induce", 2)
    tracer = trace("gc", "--json", "-p", app.pid, "--min-pause", "2ms")
    long = app.ask("induce", "2 compacting")["result"]
    for _ in range(10):
        app.ask("induce", 0)
    lines = tracer.stop().events("gc")
    assert long["index"] in [line["index"] for line in lines]
    assert all(line["pause_ms"] >= 2 for line in lines)


@pytest.mark.sanitize
def test_text_has_a_line_for_each_collection_and_a_summary(workload, trace):
    app = workload()
    tracer = trace("gc", "-p", app.pid)
    app.ask("collect", 3)
    tracer.expect(lambda: tracer.stdout.count("induced") >= 3, "lines to come through the pipe")
    text = tracer.stop().stdout
    assert len(re.findall(rf"^\d\d:\d\d:\d\d.*\b{app.pid}\b.*induced", text, re.M)) == 3
    assert "p99" in text and "%" in text
    assert "\x1b" not in text
