"""`export --format nettrace`: Microsoft's readers find in it what the recording holds."""

import re
import subprocess
from collections import Counter

import pytest

from harness import dotnet

GC_TYPES = {"blocking": "NonConcurrentGC", "background": "BackgroundGC",
            "foreground": "ForegroundGC"}


@pytest.fixture
def exported(workload, trace, clrbpf, scratch):
    """Records a workload's commands. Gives the events of a replay, and the exported file."""
    def run(source, *commands):
        app, folder = workload(source, 10), scratch()
        recording, path = folder / "run.clrbpf", folder / "run.nettrace"
        tracer = trace("record", "-p", app.pid, "-o", recording)
        for command in commands:
            app.ask(command)
        tracer.stop()
        clrbpf("export", recording, "-o", path)
        return lambda *command: clrbpf(*command, "-i", recording), path
    return run


@pytest.fixture
def read(workload):
    return lambda path: workload("read_nettrace", 10, args=[path]).ask("read")["result"]


def test_collections_are_the_same(exported, read):
    replay, path = exported("collector", "induce 0", "small 50", "induce 2", "background",
                            "induce 1")
    ours, found = replay("gc", "--json").events("gc"), read(path)
    assert {"blocking", "background"} <= {gc["kind"] for gc in ours} and not found["lost"]
    assert (sorted((gc["index"], gc["generation"], gc["type"], gc["heap_after_bytes"])
                   for gc in found["gcs"])
            == sorted((gc["index"], gc["generation"], GC_TYPES[gc["kind"]], gc["heap_after_bytes"])
                      for gc in ours))
    assert found["pause_ms"] == pytest.approx(sum(gc["pause_ms"] for gc in ours), rel=0.01)


def test_stacks_throws_and_methods_are_the_same(exported, read):
    replay, path = exported("stacks", "split 700", "throw 1")
    found = read(path)

    def managed(stack):
        return tuple(frame for frame in stack if frame.startswith("Stacks."))

    folded = (line.rsplit(" ", 1)
              for line in replay("profile", "--format", "folded", "--plumbing").lines)
    ours = Counter()
    for frames, count in folded:
        ours[managed(reversed(frames.split(";")))] += int(count)
    assert Counter(map(managed, found["samples"])) == ours and len(ours) > 2

    throws = replay("exceptions", "--json", "--stacks").events("exception")
    assert throws and ([(e["type"], e["message"], managed(e["stack"])) for e in found["exceptions"]]
                       == [(e["type"], e["message"], managed(e["stack"] or [])) for e in throws])
    methods = [m for m in replay("jit", "--json").events("jit") if m["il_bytes"]]
    theirs = [(m["method"].removeprefix("dynamic."), m["native_bytes"]) for m in found["methods"]]
    assert methods and sorted(theirs) == sorted((m["method"], m["native_bytes"]) for m in methods)

    report = subprocess.check_output(
        [*dotnet.tool("dotnet-trace"), "report", path, "topN", "-n", "50", "--inclusive"],
        text=True, env={**dotnet.ENVIRONMENT, "HOME": path.parent})
    shares = {name: float(re.search(rf"Program\.{name}\(.*? ([\d.]+)%", report)[1])
              for name in ("Split", "Seventy")}
    counts = {name: sum(n for stack, n in ours.items() if any(f".{name}(" in f for f in stack))
              for name in shares}
    assert shares["Seventy"] / shares["Split"] == pytest.approx(
        counts["Seventy"] / counts["Split"], abs=0.05)


@pytest.mark.sanitize
def test_it_holds_one_process_and_a_refusal_costs_no_file(clrbpf, incident, scratch):
    path = scratch() / "incident.nettrace"
    clrbpf("export", incident.path, "-o", path, "--name", "checkout")
    before = path.read_bytes()
    assert before.startswith(b"Nettrace")
    assert "choose it with -p" in clrbpf("export", incident.path, "-o", path, expect=1).stderr
    assert path.read_bytes() == before
