"""However a run ends, and whoever else is tracing, the target is left as it was."""

import os
import signal
import socket
import struct
from pathlib import Path

import pytest

from harness import wait_until
from harness.process import is_running
from harness.runtime_state import Runtime
from oracles import assert_restored, check_gc, check_throws, each_attach_path, wait_until_seen

EXCEPTION_KEYWORD, JIT_KEYWORD = 0x8000, 0x10
KEYWORDS = (1 << 48) - 1  # the bits above hold clrbpf's note of what to undo
LOADER_ONLY = {"DOTNET_LTTngConfig": "Microsoft-Windows-DotNETRuntime:8:4"}
OWN_RUN_FOLDER = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /run && exec "$@"', "sh"]

# .NET 6 and 7 have one switch more than the later ones.
old_and_new = pytest.mark.parametrize("version", [6, 10])


def exercise(app):
    for command in ("collect", "throw", "compile"):
        app.ask(command)


def test_each_command_changes_the_least_it_can_and_undoes_it(watched, trace, version):
    app, runtime, original = watched(version)
    assert (original.patched, original.semaphores, original.provider.enabled) == ([], {}, 0)
    during = {}
    for command in ("gc", "exceptions", "jit"):
        tracer = trace(command, "-p", app.pid)
        exercise(app)
        during[command] = runtime.state()
        # A probe in clrbpf's own mapping of the file would corrupt what it reads.
        assert "libcoreclr" not in Path(f"/proc/{tracer.pid}/maps").read_text()
        tracer.stop()
        # This includes the [uprobes] mapping, which one single-stepped probe leaves for good.
        assert runtime.state() == original

    assert all(0 < len(state.patched) < 20 for state in during.values())
    if version >= 8:
        assert during["gc"].provider == original.provider
        assert during["gc"].event_log == original.event_log
    # From level 4, the runtime would format a method's name for every catch and finally.
    level, enabled, keywords = during["exceptions"].provider
    assert (level, enabled, keywords & KEYWORDS) == (2, 1, EXCEPTION_KEYWORD)
    assert during["jit"].provider.keywords & KEYWORDS == JIT_KEYWORD


@each_attach_path
def test_a_process_that_is_not_selected_is_not_touched(watched, workload, trace, attach):
    (_, runtime, original), selected = watched(), workload()
    trace("gc", *attach, "-p", selected.pid)
    later = workload()
    assert Runtime(selected.pid).patched()
    assert runtime.state() == original
    assert not Runtime(later.pid).patched() and not Runtime(later.pid).semaphores()


@old_and_new
@each_attach_path
def test_kill_9_leaves_nothing_behind(watched, trace, version, attach):
    app, runtime, original = watched(version)
    tracers = [trace(command, *attach, "-p", app.pid) for command in ("gc", "exceptions")]
    exercise(app)
    during = runtime.state()
    assert during.patched and during.provider.enabled
    assert during.semaphores or during.event_log != original.event_log
    for tracer in tracers:
        os.killpg(tracer.pid, signal.SIGKILL)  # as a shell's `kill -9 %1` does
    assert_restored(runtime, original)
    exercise(app)


@each_attach_path
def test_kill_9_while_detaching_leaves_nothing_behind(watched, trace, attach):
    app, runtime, original = watched()
    tracer = trace("gc", *attach, "-p", app.pid)
    attached = runtime.patched()
    tracer.signal(signal.SIGINT)
    while runtime.patched() == attached and tracer.returncode is None:
        pass
    tracer.signal(signal.SIGKILL)
    assert_restored(runtime, original)


@old_and_new
@pytest.mark.parametrize("repair", ["restore", "next_run"])
def test_leftovers_of_a_killed_cgroup_are_repaired(watched, trace, clrbpf, cgroup, version, repair):
    app, runtime, original = watched(version)
    group = cgroup()
    for command in ("gc", "exceptions"):
        trace(command, "-p", app.pid, wrapper=group.wrapper)
    members = group.pids()
    for number in (signal.SIGSTOP, signal.SIGKILL):  # so that no guardian outlives its run
        for pid in members:
            os.kill(pid, number)
    wait_until(lambda: not any(map(is_running, members)))
    assert runtime.provider().enabled

    if repair == "restore":
        assert str(app.pid) in clrbpf("restore", "-p", app.pid).stdout
    else:
        check_throws(trace("exceptions", "--json", "-p", app.pid), app)
    assert_restored(runtime, original)


def test_restore_leaves_a_live_run_alone(watched, trace, clrbpf):
    app, runtime, _ = watched()
    tracer = trace("exceptions", "--json", "-p", app.pid)
    during = runtime.state()
    clrbpf("restore", "-p", app.pid)
    assert runtime.state() == during
    check_throws(tracer, app)


@old_and_new
@pytest.mark.parametrize("leaver", [0, 1], ids=["first_leaves", "second_leaves"])
@pytest.mark.parametrize("command, check", [("gc", check_gc), ("exceptions", check_throws)])
def test_two_runs_share_a_switch(watched, trace, version, leaver, command, check):
    app, runtime, original = watched(version)
    # They attach in different ways, and share no /run, as if one were in a container.
    tracers = [trace(command, "--json", "-p", app.pid),
               trace(command, "--json", "--perf-uprobes", "-p", app.pid, wrapper=OWN_RUN_FOLDER)]
    tracers.pop(leaver).stop()
    check(tracers[0], app)
    assert runtime.state() == original


def test_a_run_that_is_killed_takes_only_its_own_keywords_along(watched, trace):
    app, runtime, original = watched()
    throws = trace("exceptions", "--json", "-p", app.pid)
    alone = runtime.provider()
    methods = trace("jit", "--json", "-p", app.pid)
    app.ask("compile")
    methods.wait_for("jit", dynamic=True)
    methods.signal(signal.SIGKILL)
    wait_until(lambda: runtime.provider() == alone, "the JIT's keyword and level to go")
    check_throws(throws, app)
    assert_restored(runtime, original)


def test_runs_that_need_different_semaphores_agree_on_each_site(watched, trace):
    app, runtime, original = watched()
    allocations = trace("alloc", "-p", app.pid)
    check_gc(trace("gc", "--json", "-p", app.pid), app)
    app.ask("allocate", 20)
    assert "Byte[]" in allocations.stop().stdout
    assert runtime.state() == original


@old_and_new
def test_an_eventpipe_session_keeps_its_events(watched, trace, scratch, version):
    output = scratch() / "trace.nettrace"
    app, runtime, original = watched(version, env={
        "DOTNET_EnableEventPipe": 1, "DOTNET_EventPipeOutputPath": output,
        "DOTNET_EventPipeConfig": "Microsoft-Windows-DotNETRuntime:0x8001:4"})
    check_gc(trace("gc", "--json", "-p", app.pid), app)
    check_throws(trace("exceptions", "--json", "-p", app.pid), app, count=7)
    assert runtime.state() == original
    app.ask("throw", 3)
    app.exit()
    assert output.read_bytes().count(" is late".encode("utf-16le")) == 10


@pytest.mark.parametrize("version", [6, 8, 10, 11])
@pytest.mark.parametrize("config", [{}, LOADER_ONLY], ids=["everything", "loader_only"])
def test_the_settings_of_an_lttng_user_survive(watched, trace, version, config):
    app, runtime, original = watched(version, env={"DOTNET_EnableEventLog": 1, **config})
    assert original.provider.enabled and 1 in original.event_log
    check_gc(trace("gc", "--json", "-p", app.pid), app)
    tracer = trace("exceptions", "--json", "-p", app.pid)
    during = runtime.provider()
    assert during.level >= original.provider.level
    assert not original.provider.keywords & ~during.keywords & KEYWORDS
    check_throws(tracer, app)
    assert runtime.state() == original

    trace("jit", "-p", app.pid).signal(signal.SIGKILL)
    assert_restored(runtime, original)


def set_state(runtime, event, value):
    """What liblttng-ust does when it starts, and when a session enables or disables an event."""
    runtime.write(runtime.state_addresses[event], struct.pack("<i", value))


def test_a_tracepoint_that_lttng_had_enabled_stays_enabled(watched, trace):
    app, runtime, _ = watched()
    set_state(runtime, "GCStart", 1)
    original = runtime.state()
    check_gc(trace("gc", "--json", "-p", app.pid), app)
    assert runtime.state() == original


@each_attach_path
def test_a_semaphore_that_lttng_zeroes_is_raised_again(watched, trace, attach):
    app, runtime, original = watched()
    tracer = trace("gc", "--json", *attach, "-p", app.pid)
    for event in runtime.semaphores():
        set_state(runtime, event, 0)
    wait_until(runtime.semaphores, "clrbpf to notice")
    wait_until_seen(tracer, app, "collect", "gc", reason="induced")
    tracer.wait_for("lost", pid=app.pid)

    # Left at zero, it would make the kernel's decrement fail and the breakpoint stay.
    for event in runtime.semaphores():
        set_state(runtime, event, 0)
    tracer.stop()
    assert runtime.state() == original


def resume_startup(app):
    """Lets a workload go on that was started with DefaultDiagnosticPortSuspend."""
    (path,) = app.folder.glob("dotnet-diagnostic-*")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        connection.sendall(b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20, 4, 1, 0))
        connection.recv(64)


@pytest.mark.parametrize("version", [6, 7])
def test_attaching_during_startup_installs_no_event_listener(workload, trace, version):
    control = workload("event_source", version, env={"DOTNET_EnableEventLog": 1})
    assert control.ask("listened")["result"]

    app = workload("event_source", version, env={"DOTNET_DefaultDiagnosticPortSuspend": 1},
                   wait=False)
    app.expect(lambda: list(app.folder.glob("dotnet-diagnostic-*")), "the runtime to load")
    tracer = trace("gc", "--json", "-p", app.pid)
    resume_startup(app)
    app.wait_until_ready()
    wait_until_seen(tracer, app, "collect", "gc", reason="induced")
    assert not app.ask("listened")["result"]


def test_a_listener_can_gain_an_event_as_the_manual_says(workload, trace):
    def heard(app):
        return {event["name"].split("_")[0] for event in app.ask("received")["result"]}

    def listen(app):
        app.ask("level", 4)
        app.ask("listen", EXCEPTION_KEYWORD | JIT_KEYWORD, 0)
        app.ask("raise")  # which compiles, and then throws
        wait_until(lambda: "ExceptionThrown" in heard(app), "the listener to catch up")
        return heard(app)

    alone, traced = workload("raise_events"), workload("raise_events")
    trace("jit", "-p", traced.pid)
    assert "MethodLoadVerbose" in listen(traced) - listen(alone)


@pytest.mark.parametrize("version", [6, 7])
def test_a_command_gets_no_event_listener(app_command, trace, version):
    tracer = trace("gc", "--json", "--", *app_command("event_source", version))
    for request in ("collect", "listened", "exit"):
        tracer.write(request)
    assert tracer.finish().events(result=False)
    assert tracer.events("gc", reason="induced")


@old_and_new
def test_no_write_writes_nothing_and_says_what_is_missing(watched, trace, version):
    app, runtime, original = watched(version)
    collections, throws = (trace(command, "--json", "--no-write", "-p", app.pid)
                           for command in ("gc", "exceptions"))
    assert (runtime.provider(), runtime.event_log()) == (original.provider, original.event_log)
    app.ask("throw")
    assert "--no-write" in throws.wait_for("lost", pid=app.pid)[0]["reason"]
    # Not zero: nothing was seen, which is not to say that nothing was thrown.
    assert throws.stop().summary(app.pid)["exception_count"] is None
    if version >= 8:
        check_gc(collections, app)
    else:
        assert "--no-write" in collections.wait_for("lost", pid=app.pid)[0]["reason"]
        app.ask("collect")
        summary = collections.stop().summary(app.pid)
        assert summary["gc_count"] >= 1 and summary["gen2_count"] is None
