"""Debian's Linux 6.1 under QEMU: an older verifier, perf-event uprobes, and cgroup v2 alone."""

import contextlib
import json

import pytest

from devkit import kernel
from harness.guest import GuestTracer, GuestWorkload, X86Guest, shell_settings
from harness.tracer import select_events
from oracles import assert_collections

CGROUPS = "/sys/fs/cgroup"
FOUND = 3
# These spare the emulator work, and the guest memory.
SETTINGS = {"DOTNET_EnableWriteXorExecute": 0, "DOTNET_TieredCompilation": 0,
            "DOTNET_GCHeapHardLimit": "10000000", "DOTNET_EnableDiagnostics": 0}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    with contextlib.closing(X86Guest(kernel.OLD.image(), folder, "guest", 10)) as booted:
        booted.answer()
        assert booted.run("uname -r").startswith("6.1.")
        yield booted


@pytest.fixture(scope="module")
def app(guest):
    return GuestWorkload(guest, guest.app, SETTINGS)


@pytest.fixture
def trace(guest, app, request):
    request.node.processes = [guest]
    return lambda *arguments: GuestTracer(guest, *arguments, "-p", app.pid)


@pytest.fixture
def spinning(app):
    app.ask("spin")
    yield
    app.ask("rest")


def test_doctor(guest):
    assert "BTF" in guest.run("clrbpf doctor")


def test_gc_with_its_explanations(app, trace):
    tracer = trace("gc", "--json", "--explain")
    before = app.counters()
    app.ask("collect", 2, 0)
    after = app.ask("collect", 3, 2)
    assert_collections(tracer.stop(), app.pid, before, after)
    pauses = tracer.events("pause")
    assert len(pauses) == 5 and all(pause["work_ms"] > 0 for pause in pauses)


def test_exceptions(app, trace):
    tracer = trace("exceptions", "--json")
    app.ask("throw", 7)
    assert tracer.stop().summary(app.pid)["exceptions_by_type"] == {"Guest.OrderException": 7}
    assert {line["site"] for line in tracer.events("exception")} == {"Guest.Program.Reserve()"}


def test_locks(app, trace):
    tracer = trace("locks", "--json")
    before, after = app.counters(), app.ask("contend")
    waits = after["lock_count"] - before["lock_count"]
    assert tracer.stop().summary(app.pid)["lock_count"] == waits > 0


def test_alloc(app, trace):
    tracer = trace("alloc")
    app.ask("collect")
    app.ask("allocate", 5)
    assert "Byte[]" in tracer.stop().stdout


def test_unmanaged(app, trace):
    tracer = trace("alloc", "--unmanaged", "--json")
    app.ask("leak", 24)
    kept = [line["kept_bytes"] for line in tracer.stop().events("unmanaged")
            if "Guest.Program.Leak(Int32)" in (line["stack"] or [])]
    assert sum(kept) == pytest.approx(24 << 20, rel=0.2)
    first, *_, last = tracer.events("memory")
    assert last["native_bytes"] - first["native_bytes"] == pytest.approx(24 << 20, rel=0.2)


def test_events(app, trace):
    tracer = trace("events", "--json", "--event", "GCEnd")
    count = app.ask("collect")["collections"][0]
    assert [event["fields"]["Count"] for event in tracer.stop().events("runtime")] == [count]


def test_calls(app, trace):
    app.ask("throw", 1)
    tracer = trace("calls", "Program.Reserve", "--json")
    app.ask("throw", 13)
    (calls,) = tracer.stop().events("calls")
    assert (calls["method"], calls["count"]) == ("Guest.Program.Reserve()", 13)


def test_sockets_without_their_tracepoints(guest, app, trace):
    tracer = trace("record", "--with", "peers,routes", "--without",
                   "jit,exceptions,locks,cpu,pauses", "-o", "/tmp/sockets.clrbpf")
    app.ask("ask-itself", 5)
    app.ask("ask-itself", 3, "/tmp/stock.sock")
    tracer.stop()
    lines = guest.run("clrbpf peers --json -i /tmp/sockets.clrbpf 2>/dev/null").splitlines()
    peers = select_events(map(json.loads, lines), "peer", {"protocol": "http/1"})
    assert {peer["address"]: peer["answers"] for peer in peers} == {
        "127.0.0.1": 5, "/tmp/stock.sock": 3}
    assert all(peer["p50_ms"] >= 19 for peer in peers)
    lines = guest.run("clrbpf requests --json -i /tmp/sockets.clrbpf 2>/dev/null").splitlines()
    routes = select_events(map(json.loads, lines), "route", {})
    assert sorted((route["count"], route["errors"]) for route in routes) == [(3, 3), (5, 5)]
    assert all(route["p50_ms"] >= 19 for route in routes)


def test_a_command(guest):
    command = " ".join(map(str, guest.app))
    output = guest.run(f"echo throw 3 | {shell_settings(SETTINGS)} clrbpf exceptions -- {command}")
    assert "3 throws" in output


def test_stack(guest, app):
    text = guest.run(f"clrbpf stack --all -p {app.pid}")
    assert "Guest.Program.Main()" in text and "futex_wait [kernel]" in text


def test_profile(spinning, trace):
    folded = trace("profile", "--wall", "--format", "folded", "-d", 2).finish().stdout
    assert "Guest.Program.Rank()" in folded and "Guest.Program.Main()" in folded


def test_triage_finds_a_parents_quota(guest, app, spinning, trace):
    guest.run(f"cd {CGROUPS} && mkdir -p pod/app && echo +cpu >cgroup.subtree_control && "
              "echo +cpu >pod/cgroup.subtree_control && echo 25000 100000 >pod/cpu.max && "
              f"echo {app.pid} >pod/app/cgroup.procs")
    findings = trace("triage", "--json", "-d", 4).finish(FOUND).events("finding", pid=app.pid)
    assert findings[0]["kind"] == "cpu_throttled", findings
    assert findings[0]["evidence"]["cpu_limit_percent"] == 25
    assert "Guest.Program.Rank(" in findings[0]["summary"]
