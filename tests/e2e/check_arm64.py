"""
The arm64 build under QEMU, on Debian's arm64 kernels with Microsoft's arm64 runtimes.
tools/check-arm64 runs this. Tests marked `long` need its --long.
"""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest

from devkit import kernel
from harness import VERSIONS, wait_until
from harness.guest import Arm64Guest, GuestTracer, GuestWorkload
from harness.guest_runtime import GuestRuntime
from harness.tracer import select_events
from harness.workload import HIDDEN_SECTION
from oracles import assert_collections

SOURCES = ("guest", "stacks", "heaps", "parked", "holders", "names")
# These spare the emulator work, and the guest memory.
SETTINGS = {"DOTNET_EnableWriteXorExecute": 0, "DOTNET_TieredCompilation": 0,
            "DOTNET_GCHeapHardLimit": "10000000", "DOTNET_EnableDiagnostics": 0}
# Emulated, clrbpf takes more of the one core than it allows itself.
UNHURRIED = ("--budget", 100)
HOLES = ("[unknown", "[truncated")
PROGRAM = "Stacks.Program."
long = pytest.mark.long


def system(name, version, linux=kernel.ARM64, cpus=1, marks=(long,)):
    return pytest.param((version, linux, cpus), id=name,
                        marks=[pytest.mark.xdist_group(name), *marks])


SYSTEMS = [system("net8", 8, marks=()), system("net10", 10, marks=()),
           *(system(f"net{version}", version) for version in (6, 7, 9, 11)),
           system("large_pages", 10, kernel.ARM64_16K)]


@pytest.fixture(scope="module", params=SYSTEMS)
def booted(tmp_path_factory, request):
    version, linux, cpus = request.param
    folder = tmp_path_factory.mktemp("guest")
    (folder / "root").mkdir()
    subprocess.run(["aarch64-linux-gnu-gcc", "-shared", "-fPIC", "-mbranch-protection=standard",
                    Path(__file__).with_name("stand_in") / "signed_read.c",
                    "-o", folder / "root/signed.so"], check=True)
    with contextlib.closing(Arm64Guest(linux.image(), folder, SOURCES, version, cpus)) as it:
        it.answer()
        assert it.run("uname -m").strip() == "aarch64"
        yield it


@pytest.fixture
def guest(booted, request):
    request.node.processes = [booted]
    return booted


@pytest.fixture
def start(guest, cleanup):
    def start_workload(source, **env):
        app = GuestWorkload(guest, [f"/app/{source}"], {**SETTINGS, **env})
        cleanup.callback(guest.run, f"kill -9 {app.pid}; wait {app.pid}; true")
        return app
    return start_workload


@pytest.fixture
def trace(guest):
    return lambda app, *arguments: GuestTracer(guest, *arguments, *UNHURRIED, "-p", app.pid)


@pytest.fixture
def look(guest):
    """The lines of one kind from a command that ends by itself."""
    def run(app, command, event):
        output = guest.run(f"clrbpf {command} --json -p {app.pid} 2>/tmp/stderr || "
                           "! cat /tmp/stderr")
        return select_events(map(json.loads, output.splitlines()), event, {})
    return run


def methods_of(stack):
    """The workload's own, from the leaf up."""
    return [frame.removeprefix(PROGRAM).split("(")[0] for frame in stack
            if frame.startswith(PROGRAM)]


def is_whole(stack):
    return not any(frame.startswith(HOLES) for frame in stack)


def test_counts_are_exact_and_all_is_undone(guest, start, trace):
    # Without W^X, .NET 8 rewrites its own write barrier in place.
    app = start("guest", DOTNET_EnableWriteXorExecute=1)
    runtime = GuestRuntime(guest, app.pid)
    original = runtime.state()
    assert not (original.patched or original.semaphores or original.provider.enabled)

    tracer = trace(app, "gc", "--json")
    before = app.counters()
    app.ask("collect", 2, 0)
    after = app.ask("collect", 3, 2)
    during = runtime.state()
    assert during.patched and during.semaphores
    assert_collections(tracer.stop(), app.pid, before, after)
    assert {line["reason"] for line in tracer.events("gc")} == {"induced"}

    tracer = trace(app, "exceptions", "--json", "--stacks")
    app.ask("throw", 7)
    assert runtime.state().provider.enabled
    assert tracer.stop().summary(app.pid)["exceptions_by_type"] == {"Guest.OrderException": 7}
    throws = tracer.events("exception")
    assert len(throws) == 7
    for throw in throws:
        assert throw["site"] == "Guest.Program.Reserve()"
        assert is_whole(throw["stack"]) and "Guest.Program.Main()" in throw["stack"]
    assert runtime.state() == original


def test_stacks_are_whole_and_named(start, look):
    app = start("stacks", LD_PRELOAD="/signed.so")
    sleepers = app.ask("sleepers", 2)["result"]
    deep = app.ask("deep", 40)["result"]
    stacks = {line["tid"]: line["stack"] for line in look(app, "stack", "thread")}

    assert all(map(is_whole, stacks.values())), stacks
    assert [methods_of(stacks[tid]) for tid in sleepers] == [["SleepForever"]] * 2
    assert methods_of(stacks[deep]).count("Descend") == 40
    assert all("__arm64_sys_futex" in stacks[tid] for tid in sleepers), stacks
    main = stacks[app.pid]
    signed = main.index("signed_inner")
    assert main[signed - 1:signed + 3] == ["syscall", "signed_inner", "read", "SystemNative_Read"]
    assert "System.Console.ReadLine()" in main and methods_of(main) == ["Main"]


def test_the_heap(start, look):
    app = start("heaps")
    app.ask("build")
    counts = {line["type"]: line["count"] for line in look(app, "heap", "heap_type")}
    assert [counts[f"Heaps.{name}"] for name in ("Leaf", "Link", "PerThread", "OnStack")] == [
        10_000, 200_000, 11, 13]


def test_awaits(start, look):
    app = start("parked")
    app.ask("park", "Semaphore", 7)
    app.ask("park", "Nested", 3)
    assert {(chain["count"], chain["waits_for"], chain["stack"][-1])
            for chain in look(app, "awaits", "await")} == {
        (7, "the semaphore Shapes.Gate", "Parked.Shapes.Semaphore (await 1)"),
        (3, "a delay", "Parked.Shapes.Nested (await 1)")}


def test_what_arm64_lacks_is_said(guest):
    for command in "calls Program.Reserve", "alloc --unmanaged":
        assert "arm64" in guest.run(f"clrbpf {command} -n guest", expect=1)


@long
def test_no_sample_skips_a_frame(start, trace):
    """In prologues and epilogues, on-stack replacements, funclets, faults and callbacks."""
    callers = {"Leaf": ("Middle", "LongLoop"), "Middle": ("Framed",), "Framed": ("Outer",),
               "LongLoop": ("CallLongLoop",), "Burn": ("Funclets",), "Length": ("CatchFault",),
               "Compare": ("SortNatively", "qsort")}  # .NET 11 names the P/Invoke
    app = start("stacks", DOTNET_TieredCompilation=1)
    tracer = trace(app, "profile", "--format", "folded", "-F", 49)
    for command in "leaf", "funclets", "fault", "callback":
        app.ask(command, 3000)
    app.ask("osr", 50)
    seen = set()
    for line in tracer.stop().stdout.splitlines():
        stack = line.rpartition(" ")[0].split(";")[::-1]
        methods = methods_of(stack)
        assert not methods or (is_whole(stack) and methods[-1] == "Main"), stack
        for method, caller in zip(methods, methods[1:]):
            assert caller in callers.get(method, [caller]), stack
            seen.add(method)
    assert seen >= set(callers)


@long
def test_lock_owners(start, look):
    app = start("holders")
    tids = app.ask("cycle", -1, "m0", "a0")["result"]
    wait_until(lambda: len(look(app, "stack", "blocked")) == 2, "both to wait")
    assert {(line["tid"], line["owner_tid"], line["lock_name"])
            for line in look(app, "stack", "blocked")} == {
        (tids[0], tids[1], None), (tids[1], tids[0], "Vault.m0")}


@long
def test_counters_that_are_read_without_probes(start, trace):
    app = start("guest")
    tracer = trace(app, "counters", "--json")
    tracer.wait_for_stdout('"counters"')
    before = app.counters()
    app.ask("throw", 5)
    app.ask("contend")
    after = app.ask("collect", 2)
    summary = tracer.stop().summary(app.pid)
    assert (summary["exception_count"], summary["gen2_count"], summary["lock_count"]) == (
        5, 2, after["lock_count"] - before["lock_count"])


@long
def test_locks_and_compiles(start, trace):
    app = start("guest")
    tracer = trace(app, "locks", "--json")
    before, after = app.counters(), app.ask("contend")
    waits = after["lock_count"] - before["lock_count"]
    assert tracer.stop().summary(app.pid)["lock_count"] == waits > 0

    tracer = trace(app, "jit", "--json")
    app.ask("throw", 1)
    assert "Guest.Program.Reserve()" in [line["method"] for line in tracer.stop().events("jit")]


@pytest.mark.parametrize("booted", [system(f"two_cpus{version}", version, cpus=2)
                                    for version in VERSIONS], indirect=True)
def test_the_server_gc(start, trace, look):
    app = start("heaps", DOTNET_gcServer=1, DOTNET_GCDynamicAdaptationMode=0)
    assert app.ask("build")["server_gc"]
    tracer = trace(app, "gc", "--json")
    before, after = app.counters(), app.ask("collect")
    assert_collections(tracer.stop(), app.pid, before, after)
    counts = {line["type"]: line["count"] for line in look(app, "heap", "heap_type")}
    assert (counts["Heaps.Leaf"], counts["Heaps.Link"]) == (10_000, 200_000)


@long
def test_sockets_are_seen_or_said_to_be_unseen(guest, start, trace):
    app = start("guest")
    tracer = trace(app, "peers", "--json")
    app.ask("ask-itself", 5)
    tracer.stop()
    if guest.run("uname -r").startswith("6.1."):
        assert [line["what"] for line in tracer.events("lost")] == ["peers"]
    else:
        assert sum(peer["answers"] for peer in tracer.events("peer", protocol="http/1")) == 5


@long
def test_emitted_methods_have_names(guest, start):
    app = start("names", DOTNET_EnableDiagnostics=1)
    app.ask("build", "Early")
    app.ask("emit", "Late")
    names = guest.run(f"clrbpf perfmap -o - -p {app.pid} | grep -E 'Made|Late'")
    assert "Made.EarlyB.Second(Int32)" in names and "Late(" in names


@long
@pytest.mark.parametrize("booted", SYSTEMS[:2], indirect=True)
def test_without_lttng(guest, start, trace, cleanup):
    library = "/app/libcoreclr.so"
    name_at = (guest.root / library[1:]).read_bytes().rindex(b"__tracepoints\0")
    guest.run(f"cp {library} /tmp/original; printf {HIDDEN_SECTION.decode()} | "
              f"dd of={library} bs=1 seek={name_at} conv=notrunc")
    cleanup.callback(guest.run, f"mv /tmp/original {library}")
    app = start("guest", DOTNET_EnableWriteXorExecute=1)
    assert "EventPipe's writers" in guest.run(f"clrbpf doctor -p {app.pid}")
    runtime = GuestRuntime(guest, app.pid)
    original = runtime.state(), runtime.contexts_that_are_on()

    tracer = trace(app, "gc", "--json")
    before, after = app.counters(), app.ask("collect", 3)
    assert_collections(tracer.stop(), app.pid, before, after)
    tracer = trace(app, "exceptions", "--json")
    app.ask("throw", 7)
    assert runtime.state().patched and runtime.contexts_that_are_on() != original[1]
    assert tracer.stop().summary(app.pid)["exceptions_by_type"] == {"Guest.OrderException": 7}
    assert (runtime.state(), runtime.contexts_that_are_on()) == original
