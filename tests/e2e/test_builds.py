"""Other builds and layouts than Microsoft's glibc runtime under `dotnet`."""

import os
import sys
from pathlib import Path

import pytest

from devkit import csharp, dotnet, musl
from harness import Workload
from harness.runtime_state import Runtime
from oracles import check_gc, check_heap, check_throws

each_musl_build = pytest.mark.parametrize("version", musl.RUNTIMES)


@each_musl_build
def test_counts_on_musl_are_exact_and_all_is_undone(workload, trace, version):
    app = workload("basic", version, musl=True)
    assert "/libc.so.6" not in Path(f"/proc/{app.pid}/maps").read_text()
    runtime = Runtime(app.pid)
    original = runtime.state()
    collections, throws = (trace(command, "--json", "-p", app.pid)
                           for command in ("gc", "exceptions"))
    during = runtime.state()
    assert during.patched and during.semaphores and during.provider.enabled
    check_gc(collections, app)
    check_throws(throws, app)
    assert all("ThrowAndCatch" in event["site"] for event in throws.events("exception"))
    assert runtime.state() == original


@each_musl_build
def test_stacks_on_musl_are_whole_and_named(workload, clrbpf, version):
    app = workload("stacks", version, musl=True)
    sleepers = app.ask("sleepers", 3)["result"]
    threads = clrbpf("stack", "--json", "-p", app.pid).events("thread")
    for thread in threads:
        assert not any(frame.startswith(("[unknown", "[truncated")) for frame in thread["stack"])
    assert sorted(thread["tid"] for thread in threads
                  if "Stacks.Program.SleepForever()" in thread["stack"]) == sorted(sleepers)


@each_musl_build
def test_the_heap_and_awaits_on_musl(workload, clrbpf, version):
    heaps, parked = (workload(source, version, musl=True) for source in ("heaps", "parked"))
    check_heap(clrbpf, heaps)

    parked.ask("park", "Semaphore", 7)
    (chain,) = clrbpf("awaits", "--json", "-p", parked.pid).events("await")
    assert (chain["count"], chain["waits_for"]) == (7, "the semaphore Shapes.Gate")


@pytest.mark.parametrize("version", [8, 10])
def test_a_chiseled_image(image, container, trace, clrbpf, version):
    app, heaps = (container(image(source, version, chiseled=True)) for source in ("basic", "heaps"))
    root = Path(f"/proc/{app.pid}/root")
    assert not any((root / name).exists() for name in ("bin", "usr/bin", "tmp"))
    assert os.statvfs(root).f_flag & os.ST_RDONLY
    (line,) = clrbpf("ps", "--json", "-p", app.pid).events("process")
    assert (line["process"], line["uid"], line["runtime"], line["traceable"]) == (
        app.name, 1654, app.ready["runtime"], True)

    runtime = Runtime(app.pid)
    original = runtime.state()
    collections = trace("gc", "--json", "-p", app.pid)
    throws = trace("exceptions", "--json", "--stacks", "-p", app.pid)
    assert runtime.state() != original
    check_gc(collections, app)
    check_throws(throws, app)
    for event in throws.events("exception"):
        assert event["stack"][0] == "Basic.Program.ThrowAndCatch(Int32)"
        assert not any(frame.startswith(("[unknown", "[truncated")) for frame in event["stack"])
    assert runtime.state() == original
    check_heap(clrbpf, heaps)


@pytest.mark.parametrize("version", [6, 7, 10])
def test_a_runtime_in_a_native_host(own, scratch, trace, version):
    folder, name = scratch(), "hosted"
    assembly = csharp.build("hosted").install(folder, name)
    app = own(Workload([sys.executable, Path(__file__).with_name("stand_in") / "host.py",
                        dotnet.runtime(version), assembly], name, folder))
    app.wait_until_ready()
    tracer = trace("gc", "--json", "-p", app.pid)
    check_gc(tracer, app)
    assert not tracer.events("lost")
    assert not app.ask("listened")["result"]


def test_a_composite_image_has_names(workload, trace):
    app = workload("basic", 10, name="basic", ready_to_run="composite",
                   env={"DOTNET_TieredCompilation": 0})
    assert "basic.r2r.dll" in Path(f"/proc/{app.pid}/maps").read_text()
    methods, throws = (trace(command, "--json", "--stacks", "-p", app.pid)
                       for command in ("jit", "exceptions"))
    check_throws(throws, app)
    assert not [line for line in methods.stop().events("jit") if "Basic." in line["method"]]
    for event in throws.events("exception"):
        assert event["stack"][0] == "Basic.Program.ThrowAndCatch(Int32)"
        assert "Basic.Program.Main()" in event["stack"]
