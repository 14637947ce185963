"""`counters` gives the process's own figures, by reading alone."""

import os
import re

import pytest

from harness import Workload, unique_name

SERVER = {"DOTNET_gcServer": 1}
SEGMENTS = {"DOTNET_GCName": "libclrgc.so"}
# Tier 1 allocates on the GC heap of .NET 6 and 7, and a starved pool's gate thread keeps calling
# for it. Such a process would never be at rest.
NO_TIERS = {"DOTNET_TieredCompilation": 0}
FROM_THE_RUNTIME = ("heap_bytes", "pool_queue", "timers", "finalizer_queue")


def next_whole_line(tracer, app):
    """The first line whose reading began after this call."""
    seen = len(tracer.events("counters", pid=app.pid))
    return tracer.wait_for("counters", seen + 2, pid=app.pid)[seen + 1]


def total(tracer, app, field):
    return sum(line[field] for line in tracer.events("counters", pid=app.pid))


def is_near(heap_bytes, own):
    return heap_bytes == pytest.approx(own, rel=0.05, abs=1 << 20)


def check_levels(line, app, answer):
    assert line["pool_queue"] == answer["result"]["pool_queue"]
    assert line["timers"] == answer["result"]["timers"]
    assert is_near(line["heap_bytes"], answer["heap_bytes"])
    assert line["open_files"] == len(os.listdir(f"/proc/{app.pid}/fd"))


def starved(app):
    for command in ("keep 20", "collect 2", "timers 77", "open 9", "starve 1000 40"):
        app.ask(*command.split())
    answer = app.ask("state")
    assert (answer["result"]["pool_queue"], answer["result"]["timers"]) == (1040, 77)
    return answer


@pytest.mark.parametrize("env", [{}, SERVER], ids=["workstation", "server"])
def test_figures_equal_the_processes_own(workload, trace, version, env):
    idle, busy = (workload("state", version, env={**env, **NO_TIERS}) for _ in range(2))
    idle_state, busy_state = idle.ask("state"), starved(busy)
    tracer = trace("counters", "--json", "-p", f"{idle.pid},{busy.pid}")

    for app, state in ((idle, idle_state), (busy, busy_state)):
        first = tracer.wait_for("counters", pid=app.pid)[0]
        check_levels(first, app, state)
        assert first["pool_completed"] == first["allocated_bytes"] == 0
        assert first["exception_count"] == first["lock_count"] == 0

    for command in ("release", "throw 25", "contend 7", "keep 1", "open 3", "block-finalizer"):
        busy.ask(*command.split())
    stranded = next_whole_line(tracer, busy)["finalizer_queue"]
    busy.ask("strand", 300)
    after = busy.ask("state")
    line = next_whole_line(tracer, busy)
    check_levels(line, busy, after)
    assert line["finalizer_queue"] == stranded + 300
    assert total(tracer, busy, "pool_completed") == after["result"]["pool_completed"] > 1040
    assert total(tracer, busy, "exception_count") == 25
    assert total(tracer, busy, "lock_count") == after["lock_count"] - busy_state["lock_count"]
    assert not tracer.events("lost", what="runtime counters")


def test_a_first_request_is_counted_after_a_rest(workload, trace):
    app = workload("in_flight", 10)
    tracer = trace("counters", "--json", "-p", app.pid)
    assert next_whole_line(tracer, app)["requests_in_flight"] is None
    app.ask("serve", "http1")
    app.ask("send", 1, "GET", "/orders/42")
    tracer.wait_for("counters", pid=app.pid, requests_in_flight=1)


def test_allocation_is_known_before_any_collection(watched, trace, version):
    app, runtime, untouched = watched(version, "state", env={"DOTNET_GCgen0size": "4000000"})
    before = app.ask("state")
    tracer = trace("counters", "--json", "-p", app.pid)
    app.ask("keep", 1)
    after = app.ask("state")
    next_whole_line(tracer, app)

    assert after["collections"] == before["collections"]
    allocated = after["result"]["allocated_bytes"] - before["result"]["allocated_bytes"]
    assert total(tracer, app, "allocated_bytes") == pytest.approx(allocated, rel=0.02)
    now = runtime.state()
    assert (now.provider, now.event_log) == (untouched.provider, untouched.event_log)


@pytest.mark.parametrize("env", [SEGMENTS, {**SEGMENTS, **SERVER}], ids=["workstation", "server"])
def test_the_standalone_gc(workload, clrbpf, env):
    """Its GetTotalMemory counts young segments twice, so the truth is what the app keeps."""
    app = workload("state", 10, env=env)
    app.ask("keep", 40)
    app.ask("collect", 2)
    line = clrbpf("counters", "--json", "-d", "0.2", "-p", app.pid).events("counters")[0]
    assert is_near(line["heap_bytes"], 40 << 20)
    assert line["gc_committed_bytes"] >= line["heap_bytes"]


def test_a_process_is_counted_from_its_birth(app_command, trace):
    tracer = trace("counters", "--json", "--", *app_command("state", 11))
    tracer.write("starve 10 0\nrelease\nkeep 5")
    pid = tracer.wait_for("counters")[0]["pid"]

    def completed():
        return sum(line["pool_completed"] or 0 for line in tracer.events("counters", pid=pid))
    tracer.expect(lambda: completed() == 10 + len(os.sched_getaffinity(0)), "every work item")


def test_the_native_pool_has_no_count(workload, clrbpf):
    app = workload("state", 6, env={"DOTNET_ThreadPool_UsePortableThreadPool": 0})
    state = starved(app)
    tracer = clrbpf("counters", "--json", "-d", "0.2", "-p", app.pid)
    check_levels(tracer.events("counters")[0], app, state)
    assert tracer.events("counters")[0]["pool_completed"] is None
    assert "cannot read" in tracer.events("lost", what="runtime counters")[0]["reason"]


def shifted(library, type_name, field):
    """With one offset in the contract descriptor off by a word, or by half of a small one."""
    match = re.search(rb'"%b":\{[^}]*?"%b":(\d+)' % (type_name.encode(), field.encode()), library)
    offset = int(match[1])
    moved = b"%d" % (offset + 8 if offset >= 10 else offset ^ 1)
    return library[:match.start(1)] + moved + library[match.end(1):]


def damaged_layouts(library, version):
    if version >= 10:
        for field in ("MethodTable.BaseSize", "MethodTable.MTFlags2", "MethodTable.AuxiliaryData",
                      "MethodTable.Module", "EEClass.FieldDescList", "EEClass.MethodTable",
                      "Module.Base", "Module.TypeDefToMethodTableMap", "ModuleLookupMap.Count"):
            yield shifted(library, *field.split("."))
        yield library.replace(b'"baseline":"empty",', b'"baseline":"empty" ')
    other = {6: 7, 8: 7, 9: 8, 11: 12}[version]
    yield library.replace(b"@(#)Version %d." % version, b"@(#)Version %d." % other)


@pytest.mark.sanitize
@pytest.mark.parametrize("version", [6, 8, 9, 11], ids="net{}".format)
def test_a_damaged_layout_gives_no_number(app_command, own, scratch, trace, version):
    name = unique_name()
    command = app_command("state", version, name=name, private_runtime=True)
    (library,) = command[0].parent.rglob("libcoreclr.so")
    apps = []
    for content in damaged_layouts(library.read_bytes(), version):
        library.unlink()
        library.write_bytes(content)
        apps.append(own(Workload(command, name, scratch())))
        apps[-1].wait_until_ready()
        apps[-1].ask("timers", 5)

    tracer = trace("counters", "--json", "--name", name)
    for app in apps:
        lost = tracer.wait_for("lost", pid=app.pid, what="runtime counters")
        assert lost[0]["reason"].startswith("cannot read them: ")
    tracer.stop()
    for line in tracer.events("counters"):
        assert line["rss_bytes"] > 0
        assert [line[field] for field in (*FROM_THE_RUNTIME, "allocated_bytes")] == [None] * 5
