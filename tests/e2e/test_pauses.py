"""The parts of a pause, against the kernel's own accounts of the collecting thread."""

import os

import pytest

from harness import wait_until
from oracles import hooks_of

pytestmark = pytest.mark.alone

PARTS = ("suspend", "work", "cpu_wait", "throttled", "fault", "other")
LAST_CPU = ["taskset", "-c", max(os.sched_getaffinity(0))]
COLLECTIONS = 8

both_versions = pytest.mark.parametrize("version", [8, 10, 11], ids="net{}".format)


def explain(trace, app, collections=COLLECTIONS, thousands=1500):
    """The parts, summed, and what the collecting thread says that it ran and waited."""
    app.ask("collect", 1, thousands)
    tracer = trace("gc", "--explain", "--json", "-p", app.pid)
    own = app.ask("collect", collections, 0)["result"]
    pauses = tracer.stop().events("pause")

    assert [pause["gc_index"] for pause in pauses] == [gc["index"] for gc in tracer.events("gc")]
    assert len(pauses) == collections
    for pause, gc in zip(pauses, tracer.events("gc")):
        assert sum(pause[f"{part}_ms"] for part in PARTS) == pytest.approx(gc["pause_ms"], rel=0.05)
    sums = {part: sum(pause[f"{part}_ms"] for pause in pauses) for part in (*PARTS, "pause")}
    return sums, own, pauses


def agrees_with_the_kernel(parts, own):
    # The kernel also counts the moments between pauses, and leaves out what a hypervisor took.
    slack = 0.2 * parts["pause"]
    assert parts["work"] + parts["fault"] == pytest.approx(own["ran_ms"], abs=slack)
    assert parts["cpu_wait"] + parts["throttled"] == pytest.approx(own["waited_ms"], abs=slack)


@both_versions
def test_running_free(undisturbed, workload, trace, version):
    parts, own, _ = explain(trace, workload("troubles", version, wrapper=undisturbed.wrapper))
    agrees_with_the_kernel(parts, own)
    assert max(PARTS, key=parts.get) == "work" and parts["throttled"] == 0


@both_versions
@pytest.mark.parametrize("server", [0, 1], ids=["workstation", "server"])
def test_under_a_quota(undisturbed, workload, trace, version, server):
    app = workload("troubles", version, wrapper=undisturbed.wrapper,
                   env={"DOTNET_gcServer": server})
    app.ask("collect", 0, 1500)
    undisturbed.limit(cpus=0.25)
    parts, own, _ = explain(trace, app, thousands=0)
    assert max(PARTS, key=parts.get) == "throttled"
    if not server:
        agrees_with_the_kernel(parts, own)


@both_versions
def test_beside_a_hog(undisturbed, workload, trace, hog, version):
    same_cpu = [*undisturbed.wrapper, *LAST_CPU]
    app = workload("troubles", version, wrapper=same_cpu)
    neighbour = hog(*same_cpu)
    parts, own, pauses = explain(trace, app)
    agrees_with_the_kernel(parts, own)
    assert parts["cpu_wait"] > parts["pause"] / 3 and parts["throttled"] == 0
    blamed = [pause for pause in pauses if pause["neighbour_pid"] == neighbour.pid]
    assert len(blamed) > len(pauses) / 2 and blamed[0]["neighbour"] == "sha256sum"


@pytest.mark.sanitize
@pytest.mark.parametrize("server", [0, 1], ids=["workstation", "server"])
def test_both_pauses_of_a_background_gc(workload, trace, server):
    app = workload("troubles", 10, env={"DOTNET_gcServer": server})
    app.ask("collect", 1, 500)
    tracer = trace("gc", "--explain", "--json", "-p", app.pid)
    app.ask("collect", 1, 0)
    # The GC may decline, and does the first time on .NET 10.
    gc = tracer.expect(lambda: app.ask("collect-in-background")
                       and tracer.events("gc", kind="background"))[0]
    pauses = tracer.events("pause", gc_index=gc["index"])
    assert len(pauses) == 2 and pauses[1]["pause_ms"] == gc["second_pause_ms"]
    assert all(pause["work_ms"] > 0 for pause in pauses)


def test_the_text_names_the_late_thread(undisturbed, workload, trace):
    app = workload("troubles", 8, wrapper=undisturbed.wrapper, env={"DOTNET_GCgen0size": "400000"})
    tracer = trace("gc", "--explain", "-p", app.pid)
    tid = app.ask("resist")["result"]
    words = f"last to stop: thread {tid} in Troubles.Program.Checksum()"
    tracer.expect(lambda: words in tracer.stdout, "the late thread")
    assert "suspending threads" in tracer.stop().stdout


@both_versions
@pytest.mark.parametrize("obstacle", [None, "cpu_wait", "throttled"])
def test_a_recording_estimates_pauses_until_one_is_long(undisturbed, workload, trace, clrbpf, hog,
                                                        tmp_path, version, obstacle):
    wrapper = [*undisturbed.wrapper, *LAST_CPU]
    app = workload("troubles", version, wrapper=wrapper)
    app.ask("collect", 1, 8000)
    if obstacle == "cpu_wait":
        hog(*wrapper)
    elif obstacle == "throttled":
        undisturbed.limit(cpus=0.25)
    recorder = trace("record", "--without", "cpu", "-p", app.pid, "-o", tmp_path / "run")
    unhooked = hooks_of(recorder)
    own = app.ask("collect", 1, 0)["result"]
    wait_until(lambda: hooks_of(recorder) > unhooked, "the scheduler's probes")
    app.ask("collect", 2, 0)
    recorder.stop()

    first, *_, last = clrbpf("gc", "--explain", "--json", "-i", tmp_path / "run").events("pause")
    assert first["estimated"] and last["estimated"] is False
    parts = {part: first[f"{part}_ms"] or 0 for part in (*PARTS, "pause")}
    assert sum(parts[part] for part in PARTS) == pytest.approx(parts["pause"], rel=0.001)
    agrees_with_the_kernel(parts, own)
    assert parts[obstacle or "work"] > parts["pause"] / 3
    assert "estimated" in clrbpf("gc", "--explain", "-i", tmp_path / "run").stdout
