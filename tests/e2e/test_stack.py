"""`stack`: every thread, without stopping any."""

import os
import re
from pathlib import Path

import pytest

from harness import dotnet, wait_until
from harness.process import status


def wait_until_asleep(*tids):
    """Past the spinning with which a managed wait begins."""
    def is_asleep(tid):
        return "futex" in Path(f"/proc/{tid}/wchan").read_text() and status(tid)["State"][0] == "S"

    wait_until(lambda: all(map(is_asleep, tids)), "threads to block")


def threads_of(tracer):
    return {thread["tid"]: thread for thread in tracer.events("thread")}


def is_whole(thread):
    return thread["stack"][-1] != "[truncated]"


@pytest.mark.sanitize
def test_every_thread_has_a_whole_named_stack(workload, clrbpf, version):
    app = workload("stacks", version)
    app.ask("pool")
    sleepers = app.ask("sleepers", 3)["result"]
    deep = app.ask("deep", 700)["result"]
    spinner = app.ask("spin")["result"]
    wait_until_asleep(deep, *sleepers)
    before = set(map(int, os.listdir(f"/proc/{app.pid}/task")))
    threads = threads_of(clrbpf("stack", "--json", "-p", app.pid))
    after = set(map(int, os.listdir(f"/proc/{app.pid}/task")))

    assert before & after <= set(threads)
    for thread in threads.values():
        assert is_whole(thread), thread
        assert not any(frame.startswith("[unknown") for frame in thread["stack"]), thread
    for tid in sleepers:
        assert (threads[tid]["name"], threads[tid]["state"]) == ("sleeper", "sleeping")
        assert "Stacks.Program.SleepForever()" in threads[tid]["stack"]
    assert threads[deep]["stack"].count("Stacks.Program.Descend(Int32)") == 700
    assert "Stacks.Program.SpinForever()" in threads[spinner]["stack"]
    assert threads[spinner]["state"] == "running"

    assert not any(threads[tid]["idle"] for tid in [app.pid, deep, spinner, *sleepers])
    others = [thread for thread in threads.values()
              if thread["tid"] not in [app.pid, deep, *sleepers] and thread["state"] == "sleeping"
              and "[JIT]" not in thread["stack"]]
    assert others and [thread for thread in others if not thread["idle"]] == []


@pytest.mark.parametrize("version", dotnet.ASPNETCORE, ids="net{}".format)
def test_the_threads_of_a_web_host_are_idle(workload, clrbpf, version):
    app = workload("storefront", version)
    app.ask("port")

    def busy():
        threads = clrbpf("stack", "--json", "-p", app.pid).events("thread")
        return [thread["stack"] for thread in threads if not thread["idle"]]

    (reader,) = wait_until(lambda: len(stacks := busy()) == 1 and stacks, "start-up to end")
    assert "Workload.Run()" in reader


def test_a_stack_past_a_limit_is_marked_as_cut(workload, clrbpf):
    app = workload("stacks", 8)
    tids = app.ask("deep", 2000)["result"], app.ask("wide")["result"]
    wait_until_asleep(*tids)
    threads = threads_of(clrbpf("stack", "--json", "-p", app.pid))
    for tid, method in zip(tids, ["Descend(Int32)", "HoldLargeFrame()"]):
        assert threads[tid]["stack"][-2:] == [f"Stacks.Program.{method}", "[truncated]"]


# On 11 a sleep is managed code, which the JIT optimizes while these threads start.
@pytest.mark.parametrize("runtime", [8, 11])
def test_text_groups_threads_and_disturbs_none(workload, clrbpf, runtime):
    def switches():
        return [status(tid)["voluntary_ctxt_switches"] for tid in sleepers[:20]]

    app = workload("stacks", runtime)
    sleepers = app.ask("sleepers", 1500)["result"]
    wait_until_asleep(*sleepers)
    before = switches()
    text = clrbpf("stack", "-p", app.pid).stdout
    assert switches() == before
    assert re.search(r'\n  1500 threads, sleeping: \d+ "sleeper".* and 1494 more\n', text), text
    assert text.count("Stacks.Program.SleepForever()") == 1


def test_text_leads_with_the_apps_frames(workload, clrbpf, version):
    app = workload("stacks", version)
    app.ask("pool")
    wait_until(lambda: "pipe_read" in Path(f"/proc/{app.pid}/wchan").read_text(), "Main to read")
    text = clrbpf("stack", "-p", app.pid).stdout
    assert (f'  1 thread, sleeping: {app.pid} "dotnet"\n    System.Console.ReadLine()\n'
            "    Workload.Run()\n    Stacks.Program.Main()\n\n") in text
    assert re.search(r"\n  \d+ threads, sleeping, idle: .*\n\n", text) and "[kernel]" not in text

    whole = clrbpf("stack", "--all", "-p", app.pid).stdout
    assert "[kernel]\n" in whole and "System.IO.StreamReader.ReadLine()" in whole
    assert "WorkerThreadStart(" in whole
    assert "pipe_read [kernel]\n" in whole and "[unknown kernel]" not in whole


def test_repeating_sees_a_thread_move(workload, trace):
    app = workload("stacks", 8)
    sleeper = app.ask("sleepers", 1)["result"][0]
    wait_until_asleep(sleeper)
    tracer = trace("stack", "--json", "-p", app.pid, "-d", "2m")
    tracer.wait_for("thread", tid=app.pid)
    app.send("nap 1 100000")
    tracer.expect(lambda: any(".Nap(" in frame for frame in threads_of(tracer)[app.pid]["stack"]))
    first, *later = tracer.wait_for("thread", count=2, tid=sleeper)
    assert all(thread["stack"] == first["stack"] for thread in later)


def test_a_recording_gives_its_last_snapshot(workload, trace, clrbpf, tmp_path):
    app = workload("stacks", 8)
    live = trace("stack", "--json", "-p", app.pid, "-d", "2m", "--record", tmp_path / "run.db")
    live.wait_for("thread", count=2, tid=app.pid)
    last = live.stop().events("thread", tid=app.pid)[-1]
    assert clrbpf("stack", "--json", "-i", tmp_path / "run.db").events("thread", tid=app.pid) == [
        last]


@pytest.mark.parametrize("single_file", [False, True], ids=["shared", "single-file"])
def test_in_a_container_with_diagnostics_off(image, container, clrbpf, single_file):
    app = container(image("stacks", single_file=single_file), env={"DOTNET_EnableDiagnostics": 0})
    threads = threads_of(clrbpf("stack", "--json", "-p", app.pid))
    assert "Stacks.Program.Main()" in threads[app.pid]["stack"]
    assert all(map(is_whole, threads.values()))
