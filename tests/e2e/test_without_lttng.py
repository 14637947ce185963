"""A runtime with no tracepoints is traced at EventPipe's writers, beside its real sessions."""

import signal
import subprocess

import pytest

from harness import dotnet, wait_until
from harness.process import descendants
from harness.runtime_state import Runtime
from oracles import (EXCEPTION, assert_collections, check_gc, check_heap, check_throws,
                     wait_until_seen)

GAP = "an EventPipe session that began or ended turned the events off"
each_version = pytest.mark.parametrize("version", [8, 9, 10, 11])


@pytest.fixture
def start(workload):
    def start_app(version=10, source="basic", **options):
        app = workload(source, version, without_lttng=True, **options)
        return app, Runtime(app.pid)
    return start_app


@each_version
@pytest.mark.sanitize
def test_counts_and_names_are_exact_and_all_is_undone(start, trace, version):
    app, runtime = start(version)
    original = runtime.state()
    assert not runtime.event_pipe()
    collections, throws, methods = (trace(command, "--json", "-p", app.pid)
                                    for command in ("gc", "exceptions", "jit"))
    assert len(runtime.event_pipe()) == 2, "the context and the mask of GCStart"
    assert not runtime.semaphores() and runtime.provider() == original.provider

    app.ask("compile", 5)
    assert len(methods.stop().events("jit", dynamic=True)) >= 5
    check_gc(collections, app)
    check_throws(throws, app)
    assert all("ThrowAndCatch" in event["site"] for event in throws.events("exception"))
    assert not [lost for run in (collections, throws, methods) for lost in run.events("lost")]
    assert runtime.state() == original and not runtime.event_pipe()


def test_allocation_under_the_server_gc(start, trace):
    app, runtime = start(env={"DOTNET_gcServer": 1})
    tracer = trace("alloc", "--json", "-p", app.pid)
    before = app.ask("collect")
    allocated = app.ask("allocate", 200)["allocated_bytes"] - before["allocated_bytes"]
    assert tracer.stop().summary(app.pid)["allocated_bytes"] == pytest.approx(allocated, rel=0.02)
    assert not runtime.event_pipe()


def test_a_command_is_seen_from_its_start(app_command, trace):
    tracer = trace("exceptions", "--json", "--", *app_command("basic", 10, without_lttng=True))
    for request in "throw 3", "exit 0":
        tracer.write(request)
    assert len(tracer.finish().events("exception", type=EXCEPTION)) == 3
    assert not tracer.events("lost")


def test_what_a_kill_leaves_is_restored(start, trace, clrbpf):
    app, runtime = start()
    tracer = trace("record", "-p", app.pid, "-o", app.folder / "killed.clrbpf")
    assert runtime.event_pipe()
    tracer.signal(signal.SIGSTOP)  # or it would restore them in its guardian's place
    for pid in [*descendants(tracer.pid), tracer.pid]:
        subprocess.run(["kill", "-9", str(pid)], check=True)
    tracer.wait()
    wait_until(lambda: not runtime.patched(), "the kernel to remove the probes")
    assert runtime.event_pipe()
    clrbpf("restore", "-p", app.pid)
    assert not runtime.event_pipe()


@each_version
def test_the_heap_is_exact(start, clrbpf, version):
    app, runtime = start(version, "heaps")
    original = runtime.state()
    check_heap(clrbpf, app)
    assert runtime.state() == original and not runtime.event_pipe()


def test_no_write_says_what_it_cannot_see(start, clrbpf):
    app, runtime = start()
    tracer = clrbpf("gc", "--json", "--no-write", "-p", app.pid, "-d", "100ms")
    assert "--no-write" in tracer.events("lost", what="gc")[0]["reason"]
    assert not runtime.event_pipe()


@each_version
def test_dotnet_trace_loses_nothing_and_its_gaps_are_reported(start, trace, spawn, version):
    app, runtime = start(version)
    path = app.folder / "session.nettrace"
    collections, methods = (trace(command, "--json", "-p", app.pid) for command in ("gc", "jit"))
    session = spawn(*dotnet.tool("dotnet-trace"), "collect", "-p", app.pid, "-o", path,
                    "--providers", "Microsoft-Windows-DotNETRuntime:0x8000:2",
                    env={**dotnet.ENVIRONMENT, "TMPDIR": app.folder, "HOME": app.folder})
    for tracer in collections, methods:
        tracer.wait_for("lost", reason=GAP)
    wait_until_seen(methods, app, "compile", "jit", dynamic=True)

    app.ask("throw", 10)
    methods.stop()  # which must put back the session's switches, not those that it first found
    app.ask("throw", 10)
    check_throws(trace("exceptions", "--json", "-p", app.pid), app, 10)
    app.ask("throw", 10)
    session.signal(signal.SIGINT)
    session.wait()
    assert path.read_bytes().count(f"{EXCEPTION}\0order ".encode("utf-16le")) == 40

    collections.wait_for("lost", count=2, reason=GAP)
    wait_until(runtime.event_pipe, "the mask to be set again")
    before = app.counters()
    after = app.ask("collect", 3)
    assert_collections(collections.stop(), app.pid, before, after)
    assert not runtime.event_pipe()
