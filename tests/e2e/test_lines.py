"""Source lines, against those that the runtime's own StackTrace gives for the same frames."""

import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness import csharp, wait_until
from test_export import pprof
from test_triage import FOUND

SOURCE = csharp.WORKLOADS / "lines.cs"
SCENES = ("branches", "short-loop", "async", "lambda", "generic")
PARK = "Lines.Program.Park()"
# .NET 6 has on-stack replacement only on request.
WITH_OSR = {"DOTNET_TC_OnStackReplacement": 1, "DOTNET_TC_QuickJitForLoops": 1}
# So that the framework stays precompiled, and the app unoptimized.
NEVER_PROMOTED = {**WITH_OSR, "DOTNET_TC_CallCountThreshold": "ffff"}


def line_of(text, source=SOURCE):
    """The number of the one line that has `text`."""
    [number] = [n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number


def parked(tracer, tid):
    """The names and locations below Park() on that thread, or on the only one that is there."""
    [thread] = [thread for thread in tracer.events("thread")
                if thread["tid"] == tid or (tid is None and PARK in thread["stack"])]
    frames = list(zip(thread["stack"], thread["stack_lines"]))
    return frames[[name.startswith(PARK) for name, _ in frames].index(True) + 1:]


def branches_in(tracer, truth):
    return dict(parked(tracer, truth["tid"]))["Lines.Program.Branches(Int32)"]


def compare(tracer, truth):
    """Returns the names of the frames that were compared, which are all down to the app's last."""
    count = 1 + max(at for at, frame in enumerate(truth["frames"]) if frame["own"])
    seen = parked(tracer, truth["tid"])[:count]
    assert [(at["file"], at["line"] or 0, at["il_offset"]) for _, at in seen] == \
        [(at["file"], at["line"], at["il_offset"]) for at in truth["frames"][:count]], seen
    assert seen[0][1]["line"] and seen[0][1]["file"].endswith("/lines.cs")
    return [name for name, _ in seen]


def compare_scenes(app, clrbpf, scenes=SCENES):
    truths = {scene: app.ask("park", scene)["result"] for scene in scenes}
    tracer = clrbpf("stack", "--json", "--lines", "--tiers", "-p", app.pid)
    return {scene: compare(tracer, truth) for scene, truth in truths.items()}


@pytest.mark.sanitize
def test_tier0_osr_and_the_precompiled_framework(workload, clrbpf, version):
    # The record of a method that may yet be replaced has more in it. That is short-loop.
    scenes = (*SCENES, "long-loop")
    names = compare_scenes(workload("lines", version, env=NEVER_PROMOTED), clrbpf, scenes)
    assert names["short-loop"][0] == "Lines.Program.Loop(Int32)"
    assert names["long-loop"][0] == "Lines.Program.Loop(Int32) [tier1_osr]"
    assert names["async"][0] == "Lines.Program.AfterAwait(...)"
    assert names["lambda"][0].startswith("Lines.Program.InLambda{lambda#1}")
    assert names["lambda"][1].startswith("System.Collections.Generic.List<Int32>.FindIndex(")
    assert names["lambda"][1].endswith("[ready_to_run]")


def test_optimized(workload, clrbpf, version):
    names = compare_scenes(workload("lines", version, env={"DOTNET_TieredCompilation": 0}), clrbpf)
    assert names["branches"][0] == "Lines.Program.Branches(Int32)", "Inlined() has no frame"


def test_tier1_with_a_tree_of_inlined_methods(workload, clrbpf, version):
    app = workload("lines", version, env={"DOTNET_RichDebugInfo": 1, "DOTNET_TieredPGO": 0,
                                          "DOTNET_TC_BackgroundWorkerTimeoutMs": 0,
                                          "DOTNET_TC_CallCountingDelayMs": 0})
    assert app.ask("warm", 1)["result"] == "Inlined", "it starts at tier 0"
    wait_until(lambda: app.ask("warm", 40)["result"] == "Branches", "tier 1")
    truth = app.ask("park", "branches")["result"]
    names = compare(clrbpf("stack", "--json", "--lines", "-p", app.pid), truth)
    assert names[0] == "Lines.Program.Branches(Int32)", "Inlined() has no frame"


@pytest.mark.parametrize("major", [8, 10, 11])  # one for each encoding of the map to IL
def test_precompiled_app(workload, clrbpf, major):
    names = compare_scenes(workload("lines", major, ready_to_run=True, env=NEVER_PROMOTED), clrbpf)
    assert all(frames[0].endswith("[ready_to_run]") for frames in names.values()), names


@pytest.mark.parametrize("major", [6, 10])
def test_assembly_loaded_from_bytes(workload, clrbpf, major):
    app = workload("lines", major)
    truth = app.ask("park-in-copy")["result"]
    location = branches_in(clrbpf("stack", "--json", "--lines", "-p", app.pid), truth)
    assert location["line"] == line_of("result -= Inlined")


def test_nothing_is_read_unless_it_is_wanted(workload, clrbpf):
    app = workload("lines", 10)
    truth = app.ask("park", "branches")["result"]
    [thread] = clrbpf("stack", "--json", "-p", app.pid).events("thread", tid=truth["tid"])
    assert PARK in thread["stack"] and "stack_lines" not in thread
    text = clrbpf("stack", "--lines", "-p", app.pid).stdout
    assert f"Lines.Program.Branches(Int32) lines.cs:{line_of('result -= Inlined')}\n" in text


@pytest.fixture
def builds(scratch):
    """Two builds with a PDB of their own, each as its source and that file."""
    def build(comment):
        source = scratch() / "lines.cs"
        source.write_text(f"{SOURCE.read_text()}// build: -debug:portable\n// {comment}\n")
        return source, csharp.build(source).path.with_suffix(".pdb")
    return build("Monday's"), build("Tuesday's")


@pytest.mark.sanitize
def test_pdb_in_a_file(workload, clrbpf, builds, scratch):
    (source, pdb), (_, other_pdb) = builds
    app, symbols, line = workload(source, 8), scratch(), line_of("result -= Inlined")
    truth = app.ask("park", "branches")["result"]

    def look(*options):
        tracer = clrbpf("stack", "--json", "--lines", "-p", app.pid, *options)
        return branches_in(tracer, truth), tracer.stderr

    location, messages = look()
    assert location["line"] is None and location["calls"] == "Program.Other, Program.Inlined"
    assert "pdb" not in messages

    shutil.copy(other_pdb, app.folder)
    location, messages = look()
    assert location["line"] is None
    assert messages.count(f"{app.folder}/lines.pdb is from another build") == 1

    shutil.copy(pdb, symbols)
    location, messages = look("--symbols", symbols)
    assert location["line"] == line and "pdb" not in messages

    (app.folder / "lines.pdb").write_bytes(pdb.read_bytes()[:1000])
    location, messages = look()
    assert location["line"] is None and "lines.pdb is not used: it is damaged" in messages

    shutil.copy(pdb, app.folder)
    assert look()[0]["line"] == line


def test_pdb_in_a_container(image, container, clrbpf, builds):
    (source, pdb), _ = builds
    app = container(image(source, 10))
    [assembly] = {line.split()[-1] for line in open(f"/proc/{app.pid}/maps")
                  if line.endswith(f"/{app.name}.dll\n")}
    shutil.copy(pdb, f"/proc/{app.pid}/root{assembly.rpartition('/')[0]}")
    truth = app.ask("park", "branches")["result"]
    compare(clrbpf("stack", "--json", "--lines", "-p", app.pid), {**truth, "tid": None})


@pytest.mark.sanitize
def test_symbols_on_replay(workload, clrbpf, builds, scratch):
    (source, pdb), (_, other_pdb) = builds
    app, recording = workload(source, 10), scratch() / "parked.clrbpf"
    truth = app.ask("park", "branches")["result"]
    live = clrbpf("stack", "--json", "--lines", "-p", app.pid, "--record", recording)
    app.exit()

    def replay(*options):
        return clrbpf("stack", "--json", "--lines", "-i", recording, *options)

    assert parked(replay(), truth["tid"]) == parked(live, truth["tid"])
    assert branches_in(live, truth)["line"] is None
    assert branches_in(replay("--symbols", pdb.parent), truth)["line"] == \
        line_of("result -= Inlined")
    refused = replay("--symbols", other_pdb.parent)
    assert branches_in(refused, truth)["line"] is None
    assert refused.stderr.count("lines.pdb is from another build") == 1

    with closing(sqlite3.connect(recording)) as database:
        [(pdb_id,)] = database.execute("SELECT DISTINCT pdb_id FROM locations"
                                       " WHERE pdb = 'lines.pdb'")
        assert ("Program.Other, Program.Inlined",) in database.execute(
            "SELECT calls FROM stack_frames WHERE name = 'Lines.Program.Branches(Int32)'")
    store = scratch()
    (store / f"lines.pdb/{pdb_id[:32]}FFFFFFFF").mkdir(parents=True)
    shutil.copy(pdb, store / f"lines.pdb/{pdb_id[:32]}FFFFFFFF")
    assert branches_in(replay("--symbols", store), truth)["line"] == line_of("result -= Inlined")


@pytest.mark.parametrize("options", [{}, {"env": {"DOTNET_TieredCompilation": 0}},
                                     {"ready_to_run": True}], ids=["tier0", "optimized", "r2r"])
def test_throw_in_a_catch_block(workload, trace, options):
    app = workload("lines", 10, **options)
    tracer = trace("exceptions", "--json", "-p", app.pid, "--type", "InvalidOperationException")
    truth = app.ask("fail", "in-catch", 1)["result"]
    tracer.wait_for("exception")
    [thrown] = tracer.events("exception")
    assert [frame["method"] for frame in truth[:2]] == ["Check", "InCatch"]
    assert [at["line"] for at in thrown["stack_lines"][:2]] == [at["line"] for at in truth[:2]]


def test_throws_are_counted_by_line(workload, trace, clrbpf, scratch, version):
    app, recording = workload("lines", version), scratch() / "throws.clrbpf"
    tracer = trace("exceptions", "--summary", "-p", app.pid, "--record", recording)
    counts = {"first": 7, "second": 3, "first-null": 5, "second-null": 2}
    lines = {kind: app.ask("fail", kind, count)["result"][0]["line"]
             for kind, count in counts.items()}
    assert len(set(lines.values())) == len(counts)
    text = tracer.stop().stdout
    for kind, count in counts.items():
        assert re.search(rf" {count} +{count} +at lines.cs:{lines[kind]}\n", text), text

    sites = clrbpf("exceptions", "--json", "-i", recording).summary(app.pid)["exceptions_by_site"]
    assert {at["location"]["line"]: at["count"] for site in sites for at in site["lines"]} == \
        {lines[kind]: count for kind, count in counts.items()}


@pytest.mark.parametrize("major", [6, 11])
def test_awaits(workload, clrbpf, major):
    app = workload("lines", major)
    app.ask("await")
    assert re.search(rf"Inner \(await \d\) lines.cs:{line_of('Inner waits here')}\n"
                     rf".*Outer \(await 2\) lines.cs:{line_of('Outer waits here')}\n",
                     clrbpf("awaits", "-p", app.pid).stdout)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) / os.sysconf("SC_CLK_TCK")


@pytest.mark.sanitize
def test_profiles_findings_and_the_report(workload, trace, clrbpf, scratch, browser):
    app, folder, line = workload("lines", 10), scratch(), line_of("the hot line")
    recording, hot = folder / "spin.clrbpf", f"Lines.Program.Spin() lines.cs:{line}"
    app.ask("spin")
    recorder = trace("record", "-p", app.pid, "-o", recording)
    start = cpu_seconds(app.pid)
    wait_until(lambda: cpu_seconds(app.pid) > start + 1, "time on a CPU")
    app.ask("collect")
    recorder.stop()

    def export(*options):
        return clrbpf("export", recording, "--profile", "cpu", *options).stdout

    assert re.search(rf"{re.escape(hot)} \(\d+% of it\)\n",
                     clrbpf("profile", "-i", recording).stdout)
    stacks = [row.rpartition(" ")[0] for row in export("--format", "folded").splitlines()]
    assert len(stacks) == len(set(stacks)) and not any("lines.cs" in stack for stack in stacks)
    assert f";{hot};System." in export("--format", "folded", "--lines")

    export("-o", folder / "cpu.pprof")
    assert re.search(rf"Lines.Program.Spin\(\) \S*/lines.cs:{line}\b",
                     pprof(folder / "cpu.pprof", "-top", "-lines"))

    collects = f"Lines.Program.Collect() lines.cs:{line_of('GC.Collect()')}"
    assert collects in clrbpf("triage", "-i", recording, expect=FOUND).stdout
    [finding] = clrbpf("triage", "-i", recording, "--json", expect=FOUND).events(
        "finding", kind="induced_gc")
    assert (finding["method"], finding["location"]["line"]) == \
        ("Lines.Program.Collect()", line_of("GC.Collect()"))

    clrbpf("report", recording, "--lines", "-o", folder / "report.html")
    browser.open(folder / "report.html")
    assert hot in [row["Method"] for row in browser.rows("#flame")]
    assert collects in browser.run(
        "return [...document.querySelectorAll('.finding .stack li')].map((li) => li.textContent)")


def test_hot_lines_of_a_service_are_on_the_first_screen(orders, trace):
    shop, source = orders(10), csharp.WORKLOADS / "orders.cs"

    def first_screen(incident, count):
        shop.begin(incident)
        shop.load(connections=2, count=10).finish()
        tracer = trace("profile", "-F", 999, "-p", shop.service.pid)
        shop.load(connections=2, count=count).finish()
        shop.end(incident)
        tracer.stop()
        return re.findall(r"orders\.cs:(\d+)", "\n".join(tracer.stdout.splitlines()[:24]))

    # Once ValidateCustomer is inlined, its time is that of the line that calls it.
    assert int(first_screen("regex", 40)[0]) in (line_of("Email.IsMatch(", source),
                                                 line_of("ValidateCustomer(backtracks", source))
    assert int(first_screen("hotlinq", 100)[0]) in (line_of("Catalog.Where(", source),
                                                    line_of("Serialize(related)", source))
