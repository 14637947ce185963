"""Runs and processes that come and go by the hundred, and at the worst moments."""

import contextlib
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import VERSIONS, Tracer, Workload, unique_name, wait_until
from harness.process import descendants, status
from harness.runtime_state import Runtime
from oracles import EXCEPTION, assert_restored, each_attach_path, wait_until_seen

pytestmark = pytest.mark.alone

CYCLES = PROCESSES = 500
EXCEPTION_AND_JIT_KEYWORDS = 0x8010
SAME_ADDRESSES = ["setarch", "--addr-no-randomize"]


def in_parallel(function, numbers, workers):
    """Stops at the first failure."""
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(function, numbers))
    finally:
        pool.shutdown(cancel_futures=True)


def descriptors(pid):
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return targets


def has_guardian(pid):
    """A guardian keeps the command line of its run."""
    for other in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{other}/cmdline").read_bytes().endswith(f"\0-p\0{pid}\0".encode()):
                return True
    return False


@pytest.fixture
def namespace(spawn):
    """A wrapper that runs a command in a PID namespace of the test's own."""
    holder = spawn("unshare", "--pid", "--fork", "--mount-proc", "--kill-child",
                   "sh", "-c", "echo mounted; exec sleep infinity")
    holder.expect(lambda: holder.lines)
    return ["nsenter", "--target", descendants(holder.pid)[0], "--pid", "--mount"]


def stop_politely(tracer, _):
    tracer.wait_until_tracing()
    tracer.stop()


def kill_while_attaching(tracer, delay):
    tracer.expect(lambda: any(name.endswith("/mem") for name in descriptors(tracer.pid)))
    time.sleep(delay)
    tracer.signal(signal.SIGKILL)


def kill_while_tracing(tracer, _):
    tracer.wait_until_tracing()
    tracer.signal(signal.SIGKILL)


def kill_while_detaching(tracer, delay):
    tracer.wait_until_tracing()
    tracer.signal(signal.SIGINT)
    time.sleep(delay)
    tracer.signal(signal.SIGKILL)


def test_500_runs_leave_a_loaded_service_as_it_was(watched, spawn, cgroup):
    def served():
        return service.ask("requests")["result"]

    def cycle(number):
        dice = random.Random(number)
        (command,) = dice.choices(("gc", "exceptions", "jit", "locks", "alloc"), (6, 6, 6, 1, 3))
        attach = ["--perf-uprobes"] if dice.random() < 0.05 else []
        end = dice.choice((stop_politely, stop_politely, kill_while_attaching, kill_while_tracing,
                           kill_while_detaching))
        tracer = Tracer(command, *attach, "-p", service.pid)
        with contextlib.closing(tracer):
            end(tracer, dice.random() ** 2 / 20)
            assert tracer.wait() in (0, -signal.SIGKILL), tracer.describe()

    service, runtime, original = watched(8, "web", env={"DOTNET_GCgen0size": "400000"},
                                         wrapper=cgroup(cpus=0.3).wrapper)
    url = service.ask("start")["result"]
    loads = [spawn("wrk", "-t1", "-c2", "-d1h", "--timeout=60s", f"{url}/{path}")
             for path in ("orders", "fail")]
    wait_until(lambda: served() > 100, "the load to begin")
    before = service.counters()

    for first in range(0, CYCLES, 100):
        so_far = served()
        in_parallel(cycle, range(first, first + 100), workers=4)
        wait_until(lambda: not has_guardian(service.pid), "every guardian to end")
        assert_restored(runtime, original)
        assert served() > so_far

    assert service.counters()["collections"] > before["collections"]
    for load in loads:
        load.signal(signal.SIGINT)
        assert load.wait() == 0 and "requests in" in load.stdout
        assert "errors" not in load.stdout and "Non-2xx" not in load.stdout
    assert service.exit() == 0


def test_500_short_lives_under_all(namespace, workload, watched, app_command, scratch, serve):
    def live(number):
        app = Workload([*namespace, *commands[number % len(commands)]], "", folder)
        with contextlib.closing(app):
            app.write("throw 3\ncompile 3\ncollect\nthrow 3")
            app.child.stdin.close()
            assert app.wait() == 0 and len(app.lines) == 5, app.describe()

    def at_rest():
        server.expect(lambda: 'app="brief"' not in server.page(), "the series to leave")
        return server.metric("clrbpf_heap_bytes")

    def open_files():
        return [len(descriptors(pid)) for pid in (server.pid, guardian)]

    folder = scratch()
    commands = [app_command("basic", version, name="brief") for version in VERSIONS]
    residents = [watched(version, wrapper=namespace) for version in VERSIONS]
    server = serve("--all", "--without", "cpu", "--linger", 1, "--max-memory", "64K",
                   wrapper=namespace, env={"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"})
    server.wait_until_tracing()
    (guardian,) = descendants(server.pid)
    for _, runtime, _ in residents:
        assert not EXCEPTION_AND_JIT_KEYWORDS & ~runtime.provider().keywords

    first = workload(name="brief", wrapper=namespace)
    wait_until(lambda: first.ask("throw") and server.metric("dotnet_exceptions_total", app="brief"))
    first.exit()
    in_parallel(live, range(100), workers=3)
    heap, files = at_rest(), open_files()
    in_parallel(live, range(100, PROCESSES), workers=3)
    # Some may end before clrbpf has looked at them.
    server.wait_for_metric("dotnet_process_exits_total", PROCESSES / 2, app="brief")
    assert at_rest() - heap < 100 << 10
    server.expect(lambda: all(map(int.__le__, open_files(), files)), "descriptors to be closed")

    for app, _, _ in residents:
        app.ask("throw", 7)
        server.wait_for_metric("dotnet_exceptions_total", 7, app=app.name)
    server.stop()
    for _, runtime, original in residents:
        assert runtime.state() == original


@contextlib.contextmanager
def maybe_suspended(tracer, suspended):
    """A clrbpf that hears of an end and of what follows only when both are long past."""
    if suspended:
        tracer.signal(signal.SIGSTOP)
        wait_until(lambda: status(tracer.child.pid)["State"][0] == "T")  # nsenter follows suit
    try:
        yield
    finally:
        os.killpg(tracer.child.pid, signal.SIGCONT)


late_or_not = pytest.mark.parametrize("suspended", [False, True], ids=["prompt", "late"])


@pytest.mark.sanitize
@late_or_not
def test_exec_into_another_runtime(workload, app_command, trace, suspended):
    app = workload("execer", 6)
    tracer = trace("exceptions", "--json", "--name", app.name)
    app.ask("throw")
    with maybe_suspended(tracer, suspended):
        app.ask("exec", *app_command("basic", 10, name=app.name))
    wait_until_seen(tracer, app, "throw", "exception", type=EXCEPTION)
    tracer.stop()

    assert [line["exec"] for line in tracer.events("exit", pid=app.pid)] == [True]
    old, new = (line["exceptions_by_type"] for line in tracer.events("summary", pid=app.pid))
    assert old == {"System.TimeoutException": 1} and list(new) == [EXCEPTION]
    after = Runtime(app.pid).state()
    assert (after.patched, after.provider.enabled) == ([], 0)


@pytest.mark.sanitize
def test_exec_into_a_native_program_ends_a_run_on_that_pid(workload, trace):
    app = workload("execer")
    tracer = trace("exceptions", "--json", "-p", app.pid)
    app.send("exec", "/bin/cat")
    assert tracer.finish().events("exit", pid=app.pid, exec=True)
    app.write("still here")
    app.expect(lambda: "still here\n" in app.lines)


@pytest.mark.sanitize
@late_or_not
def test_a_reused_pid_is_a_new_process(namespace, workload, spawn, trace, suspended):
    """At the same addresses, so a write that was meant for the first would land in the second."""
    def start_as(pid, name):
        next_pid = ["sh", "-c", f'echo {pid - 1} >/proc/sys/kernel/ns_last_pid; exec 3<&0; '
                                '"$@" <&3 & wait', "sh"]
        app = workload(name=name, wrapper=[*namespace, *SAME_ADDRESSES, *next_pid])
        assert app.ready["pid"] == pid
        return app

    pid, name = 1000, unique_name()
    first = start_as(pid, name)
    everything, by_name, by_pid = tracers = [
        trace("exceptions", "--json", *selector, wrapper=namespace)
        for selector in (["--all"], ["--name", name], ["-p", pid])]
    first.ask("throw", 3)
    with contextlib.ExitStack() as stack:
        for tracer in tracers:
            stack.enter_context(maybe_suspended(tracer, suspended))
        first.exit()
        second = start_as(pid, "successor")
    runtime = Runtime(second.pid)
    by_pid.finish()
    everything.wait_for("lost", process="successor", what="start-up")
    second.ask("throw", 5)
    by_name.stop()
    assert runtime.provider().enabled
    everything.stop()

    for tracer in (by_name, by_pid):
        assert tracer.summary(pid)["exception_count"] == 3
    old, new = everything.events("summary", pid=pid)
    assert (old["process"], old["exception_count"], new["process"]) == (name, 3, "successor")
    assert new["exception_count"] == 5
    assert (runtime.patched(), runtime.provider().enabled) == ([], 0)


@pytest.mark.sanitize
@each_attach_path
def test_an_exit_in_the_middle_of_an_attach(watched, workload, trace, attach):
    survivor, runtime, original = watched()
    for step, version in enumerate(VERSIONS):
        victim = workload("basic", version)
        tracer = trace(("gc", "exceptions")[step % 2], "--json", *attach, "-p",
                       f"{survivor.pid},{victim.pid}", wait=False)
        tracer.expect(lambda: f"/proc/{victim.pid}/mem" in descriptors(tracer.pid))
        time.sleep(step * 0.003)
        victim.signal(signal.SIGKILL)
        tracer.wait_until_tracing()
        tracer.expect(lambda: f"/proc/{victim.pid}/mem" not in descriptors(tracer.pid))
        wait_until_seen(tracer, survivor, *(("collect", "gc"), ("throw", "exception"))[step % 2])
        tracer.stop()
        assert tracer.events("exit", pid=victim.pid) or f"pid {victim.pid} is not" in tracer.stdout
    assert runtime.state() == original


@each_attach_path
def test_kill_9_among_the_probes_of_one_attach(watched, trace, attach):
    """With a SIGKILL pending, the kernel can neither place a breakpoint nor take one back."""
    app, runtime, original = watched()
    tracer = trace("gc", *attach, "-p", app.pid)
    sites = runtime.patched()
    tracer.stop()
    for _ in range(5):
        tracer = trace("gc", *attach, "-p", app.pid, wait=False)
        while tracer.returncode is None and b"\xcc" not in (runtime.read(at, 1) for at in sites):
            pass
        tracer.signal(signal.SIGKILL)
        assert_restored(runtime, original)
