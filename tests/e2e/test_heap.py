"""`heap` finds exactly what is alive, and who holds it, by reading alone."""

import contextlib
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness import BUILD, VERSIONS, wait_until
from harness.process import descendants, status
from oracles import nodes_under

BACKGROUND = 1  # the Type of a GCStart event
SERVER = {"DOTNET_gcServer": 1}
# Each with the first version that has it.
COLLECTORS = {
    "workstation": (6, {}),
    "server": (6, {**SERVER, "DOTNET_GCDynamicAdaptationMode": 0}),
    "datas": (8, {**SERVER, "DOTNET_GCDynamicAdaptationMode": 1}),
    "libclrgc": (7, {"DOTNET_GCName": "libclrgc.so"}),
}
EVERY_COLLECTOR = [pytest.param(version, env, id=f"net{version}-{name}")
                   for version in VERSIONS
                   for name, (since, env) in COLLECTORS.items() if version >= since]
KNOWN = {"Leaf": 10_000, "Link": 200_000, "Ring": 5, "Left": 1000, "Right": 1000, "Cell": 100,
         "InLargeArray": 20_000, "InPinnedArray": 3, "Key": 50, "Attached": 50, "Handled": 7,
         "PerThread": 11, "OnStack": 13, "InGeneric": 9, "InStruct": 1, "Shared": 2,
         "Dropped": 0, "Weakly": 0}


def counts(run, field="count"):
    """Leaves out the dead objects that a stale word on a stack holds: docs/memory.md."""
    found = Counter({line["type"]: line[field] for line in run.events("heap_type")})
    for node in nodes_under(run, "stack of thread") if field == "count" else ():
        if node["type"] != "Heaps.OnStack":
            found[node["type"]] -= node["count"]
    return {name: found[f"Heaps.{name}"] for name in KNOWN}


def holders(run):
    return [line["text"] for line in run.events("heap_holder")]


@contextlib.contextmanager
def between_looks(run):
    run.wait_for_stderr("looking again")
    run.signal(signal.SIGSTOP)
    yield
    run.signal(signal.SIGCONT)


@pytest.fixture
def built(workload):
    def start(version=10, **options):
        app = workload("heaps", version, **options)
        app.ask("build")
        return app
    return start


@pytest.fixture
def look(clrbpf):
    return lambda app, *options: clrbpf("heap", "--json", "--nodes", "-p", app.pid, *options)


@pytest.mark.parametrize("version, env", EVERY_COLLECTOR)
def test_counts_are_exact_at_rest_and_under_collections(built, look, version, env):
    app = built(version, env=env)
    before = app.counters()
    run = look(app)

    assert app.counters()["collections"] == before["collections"]
    assert counts(run) == KNOWN
    assert counts(run, "all_count") == {**KNOWN, "Key": 51, "Attached": 51, "Dropped": 500,
                                        "Weakly": 1}
    heap, = run.events("heap")
    assert heap["covered_bytes"] == heap["total_bytes"] and heap["warnings"] == []
    assert run.events("heap_type", type="Heaps.Link")[0]["bytes"] == 200_000 * 24

    app.ask("churn")
    app.ask("collect")
    while app.counters()["collections"][2] < before["collections"][2] + 3:
        assert counts(look(app)) == KNOWN


def test_every_kind_of_root_is_named(built, look, version):
    app = built(version)
    texts = holders(look(app, "--top", 1000))

    assert texts[0] == "static Known.Chain -> 200,000 x Link"
    assert {"static Known.Leaves -> List<Leaf> -> 10,000 x Leaf.Secret -> 10,000 x String",
            "static Known.Large -> InLargeArray[] -> 20,000 x InLargeArray",
            "2 x Shared.Body -> 2 x Byte[] (shared)",
            "static Known.Ring -> 5 x Ring"} <= set(texts)

    def holder_of(name):
        return holders(look(app, "--type", name))
    assert holder_of("Attached") == [
        "static Known.Keys -> Key[] -> 50 x Key.{dependent handle} -> 50 x Attached"]
    assert holder_of("Handled") == ["strong handle -> Handled[] -> 7 x Handled"]
    assert holder_of("OnStack")[0].endswith(" (holder) -> OnStack[] -> 13 x OnStack")
    assert holder_of("PerThread")[0].startswith("thread statics" if version > 8 else "strong")
    assert holder_of("InGeneric") == ["static Shelf<String>.Items -> InGeneric[] -> 5 x InGeneric",
                                      "static Shelf<Int32>.Items -> InGeneric[] -> 4 x InGeneric"]
    assert holder_of("heaps.instruct") == ["static Known.Wrapper -> Wrapper.Inner -> InStruct"]


LEAKS = {
    "cache": "static Program.Cache -> ConcurrentDictionary<Int32, Leaf> -> 3,000 x Leaf.Secret",
    "subscribe": "static Program.Catalog -> Publisher.Changed -> "
                 "3,000 x EventHandler (Subscriber.OnChanged) -> 3,000 x Subscriber.state",
    "schedule": "x TimerQueueTimer (Job.Tick)",
    "strand": "finalizer queue -> 3,000 x Mortal.pixels -> 3,000 x Byte[]",
}


def test_growth_is_blamed_on_its_holder(built, trace, version):
    apps = {leak: built(version) for leak in LEAKS}
    runs = {}
    for leak, app in apps.items():
        runs[leak] = trace("heap", "--json", "-d", 2, "-p", app.pid)
        with between_looks(runs[leak]):
            app.ask(leak, 3000)

    for leak, run in runs.items():
        first = run.finish().events("heap_holder")[0]
        assert LEAKS[leak] in first["text"]
        assert first["growth_bytes"] > 3000 * 2000


def test_timers_are_one_holder_whichever_cpu_made_them(built, trace):
    app, cpus = built(), os.sched_getaffinity(0)
    run = trace("heap", "--json", "-d", 1, "-p", app.pid)
    with between_looks(run):
        for cpu in min(cpus), max(cpus):
            os.sched_setaffinity(app.pid, {cpu})
            app.ask("schedule", 1500)

    first = run.finish().events("heap_holder")[0]
    assert first["growth_bytes"] > 3000 * 2000
    assert first["text"].startswith("timer queue -> 3,000 x TimerQueueTimer (Job.Tick)")


def test_what_only_changed_its_dominator_has_not_grown(built, trace):
    app = built()
    for _ in "shared", "held alone again":
        run = trace("heap", "--json", "-d", 1, "-p", app.pid)
        with between_looks(run):
            app.ask("share")
            app.ask("subscribe", 100)

        first, *others = run.finish().events("heap_holder")
        assert "Publisher.Changed" in first["text"]
        assert sum(line["growth_bytes"] for line in others) < 50_000


def test_pins_and_assemblies(workload, look, version):
    app = workload("heaps", version)
    assemblies = look(app).events("heap")[0]["assemblies"]
    app.ask("pin", 200)
    app.ask("load", 12)
    run = look(app)

    pins = run.events("heap_pin", type="System.Int16[]")
    assert sum(line["count"] for line in pins) == 200
    assert sum(line["free_bytes"] for line in pins) > 190 * 10_000
    assert run.events("heap")[0]["assemblies"] >= assemblies + 12
    assert run.events("heap_assembly", name="heaps")[0]["count"] == 13


def test_a_process_in_a_container(image, container, look):
    app = container(image("heaps"))
    app.ask("build")

    assert counts(look(app)) == KNOWN
    tid = int(holders(look(app, "--type", "OnStack"))[0].split()[3])
    assert Path(f"/proc/{app.pid}/task/{tid}/comm").read_text() == "holder\n"


def test_nothing_is_written_and_no_value_is_kept(watched, clrbpf, tmp_path):
    app, runtime, untouched = watched(10, "heaps")
    app.ask("build")
    path = tmp_path / "heap.clrbpf"
    run = clrbpf("heap", "--json", "--nodes", "-p", app.pid, "--record", path)

    assert runtime.state() == untouched
    assert counts(clrbpf("heap", "--json", "--nodes", "-i", path)) == KNOWN
    for content in (run.stdout.encode(), path.read_bytes()):
        assert b"hunter2" not in content and "hunter2".encode("utf-16-le") not in content


@pytest.mark.sanitize
def test_past_its_memory_limit_it_gives_a_census(built, look):
    app = built()
    app.ask("bulk", 1000)
    app.ask("collect")
    run = look(app, "--max-memory", "20M")

    heap, = run.events("heap")
    assert heap["count"] is None and "limit on memory" in heap["warnings"][0]
    assert run.events("heap_type", type="Heaps.Item")[0]["all_count"] == 1_000_000
    assert not run.events("heap_holder")


def test_the_limit_of_its_own_cgroup_is_respected(built, cgroup, clrbpf):
    app = built()
    app.ask("bulk", 3000)
    app.ask("collect")
    run = clrbpf("heap", "--json", "-p", app.pid, wrapper=cgroup(memory=100 << 20).wrapper)

    assert "limit on memory" in run.events("heap")[0]["warnings"][0]
    assert run.events("heap_type", type="Heaps.Item")[0]["all_count"] == 3_000_000


@pytest.fixture
def thrashing(built):
    app = built()
    app.ask("bulk", 3000)
    app.send("thrash")
    app.expect(lambda: "thrashing" in app.stdout, "the collections to start")
    return app


def test_a_walk_that_collections_starve_says_so(thrashing, clrbpf):
    app = thrashing
    run = clrbpf("heap", "--json", "--timeout", "1s", "-p", app.pid, expect=None)

    if run.returncode:
        assert "collecting the whole time" in run.events("lost")[0]["reason"]
    else:
        heap, = run.events("heap")
        assert heap["count"] is None and "collect" in heap["warnings"][0]


def test_the_reader_has_no_privileges_and_ctrl_c_ends_it(thrashing, trace):
    app = thrashing
    run = trace("heap", "-p", app.pid)
    run.wait_for_stderr(f"({app.pid}): ")  # progress

    reader, = (pid for pid in descendants(run.pid)
               if b"--worker" in Path(f"/proc/{pid}/cmdline").read_bytes())
    seen = status(reader)
    assert (seen["Uid"].split(), int(seen["CapEff"], 16)) == (["65534"] * 4, 0)
    assert seen["Seccomp"] == "2"
    assert sorted(os.readlink(fd) for fd in Path(f"/proc/{reader}/fd").iterdir()
                  if int(fd.name) > 2) == [f"/proc/{app.pid}/mem", f"/proc/{app.pid}/pagemap"]
    run.signal(signal.SIGINT)
    assert "no heap was read" in run.finish(1).stderr
    assert not Path(f"/proc/{reader}").exists()


@pytest.mark.sanitize
@pytest.mark.parametrize("version, env", [(6, SERVER), (11, {})], ids=["net6-server", "net11"])
def test_a_damaged_heap_harms_no_reader(workload, spawn, version, env):
    app = workload("heaps", version, env=env)
    for command in ("subscribe", "schedule", "cache", "pin", "strand"):
        app.ask(command, 20)
    fuzzer = spawn(BUILD / "tests/damage_heap", app.pid, 100)

    assert fuzzer.wait(300) == 0
    whole, census, refused = map(int, fuzzer.stdout.split())
    assert whole > 20 and census + refused > 0


def test_endless_stacks_are_read_only_until_the_deadline(workload, spawn):
    driver = spawn(BUILD / "tests/invent_threads", workload("basic", 11).pid)

    assert driver.wait() == 0
    assert driver.stdout == "the time was up\n"


def test_a_collection_does_not_pass_for_an_unknown_layout(workload, spawn, version):
    driver = spawn(BUILD / "tests/move_empty_string", workload("basic", version).pid)

    assert driver.wait() == 0
    at_rest, in_a_collection = driver.stdout.split()
    assert at_rest == "refused"
    assert in_a_collection == ("opened" if version < 8 else "refused")


def test_old_objects_are_seen_to_move_when_a_background_gc_blocks(workload, spawn, cgroup, version):
    def old_moves():
        driver = spawn(BUILD / "tests/count_old_moves", app.pid)
        assert driver.wait() == 0
        return int(driver.stdout)

    # With so large a budget no collection comes by itself, to start the background GC's thread.
    group = cgroup()
    app = workload("collector", version, args=[0], wrapper=group.wrapper,
                   env={"DOTNET_GCgen0size": "8000000", "DOTNET_TieredCompilation": 0})
    for command in ("listen", "churn", "induce 2", "induce 2", "thin"):
        app.ask(command)
    before = old_moves()
    group.limit_tasks(1)
    collection = app.ask("try-background")["result"]
    start, = wait_until(lambda: [
        event for event in app.ask("events")["result"]
        if event["name"] == "GCStart" and event["Count"] == collection["index"]])

    assert start["Type"] == BACKGROUND and collection["compacting"]
    assert old_moves() > before


@pytest.mark.parametrize("incident, holder", [
    ("cacheleak", "static OrderService.Audit -> "),
    ("eventleak", "CatalogEvents.Changed -> "),
    ("timerleak", "x TimerQueueTimer (OrderService.ScheduleRefresh{lambda#1})"),
    ("finalizer", "finalizer queue -> ")])
def test_the_leaks_of_a_web_service(orders, trace, incident, holder):
    shop = orders()
    shop.load(connections=32, count=1100).finish()  # fills its cache, which is healthy
    shop.begin(incident)
    run = trace("heap", "--json", "-d", 2, "-p", shop.service.pid)
    with between_looks(run):
        load = shop.load(connections=32)
        load.wait_for(1000)
        shop.service.ask("collect")

    assert holder in holders(run.finish())[0]
