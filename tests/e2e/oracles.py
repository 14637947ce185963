"""Comparisons of what clrbpf printed with what a workload says of itself."""

from collections import Counter

import contextlib
from pathlib import Path
import pytest

from harness import wait_until

EXCEPTION = "Basic.OrderException"

each_attach_path = pytest.mark.parametrize("attach", [[], ["--perf-uprobes"]],
                                           ids=["multi", "perf"])


def collections_between(before, after):
    """By generation. GC.CollectionCount counts one under each generation that it covers."""
    covering = [new - old for old, new in zip(before["collections"], after["collections"])] + [0]
    return [covering[generation] - covering[generation + 1] for generation in range(3)]


def assert_collections(tracer, pid, before, after):
    """The lines and the summary of a finished `gc --json` hold exactly these collections."""
    expected = collections_between(before, after)
    assert sum(expected) > 0
    lines = tracer.events("gc", pid=pid)
    generations = Counter(line["generation"] for line in lines)
    summary = tracer.summary(pid)
    assert [generations[generation] for generation in range(3)] == expected
    assert [summary[f"gen{generation}_count"] for generation in range(3)] == expected
    assert summary["gc_count"] == len(lines) == sum(expected)


def check_gc(tracer, *apps, pids=None):
    """Makes each `basic` workload collect a different number of times, and ends the run."""
    counters = []
    for extra, app in enumerate(apps):
        before = app.counters()
        app.ask("collect", 2 + extra, 0)
        counters.append((before, app.ask("collect", 3, 2)))
    tracer.stop()
    for pid, (before, after) in zip(pids or [app.pid for app in apps], counters):
        assert_collections(tracer, pid, before, after)


def check_throws(tracer, app, count=7):
    """Makes a `basic` workload throw, and ends the run, which must have seen no earlier throw."""
    app.ask("throw", count)
    assert tracer.stop().summary(app.pid)["exceptions_by_type"] == {EXCEPTION: count}


def assert_restored(runtime, original):
    """For where the clean-up is not the work of a process that the test can wait for."""
    try:
        wait_until(lambda: runtime.state() == original, timeout=30)
    except TimeoutError:
        assert runtime.state() == original


def wait_until_seen(tracer, app, command, event, **fields):
    """Repeats a command until its event shows, for a process that clrbpf finds by itself."""
    def seen():
        app.ask(command)
        return tracer.events(event, pid=app.pid, **fields)
    return wait_until(seen, f"a {event} event from {app.pid}")


def nodes_under(run, *roots):
    """The nodes of `heap --json --nodes` that only roots with such names hold."""
    found = {}
    for node in run.events("heap_node"):
        start = node["via"] or ("" if node["parent"] else node["label"])
        if node["parent"] in found or start.startswith(roots):
            found[node["node"]] = node
    return list(found.values())


def check_heap(clrbpf, app):
    """Has heaps.cs build its objects, and counts some."""
    app.ask("build")
    types = clrbpf("heap", "--json", "-p", app.pid).events("heap_type")
    counts = {line["type"]: line["count"] for line in types}
    assert [counts[f"Heaps.{name}"] for name in ("Leaf", "Link", "PerThread", "OnStack")] == [
        10_000, 200_000, 11, 13]


def hooks_of(tracer):
    """How many tracepoints it has attached."""
    count = 0
    for file in Path(f"/proc/{tracer.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += "raw_tracepoint" in file.read_text()
    return count
