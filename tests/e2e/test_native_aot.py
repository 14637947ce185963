"""A NativeAOT app has C# names and crashes, and says so of all that it does not show."""

import os
import re
import shutil
import signal

import pytest

from devkit import native_aot

each_version = pytest.mark.parametrize("version", native_aot.VERSIONS)
FOUND = 3
BARE = "without stack-trace data"
THROWN = "System.InvalidOperationException: order 7 is void"
SHAPES = {
    "generic": ["Ahead.Shelf<T>.Label.Print(T, List<T[]>, Int32[,]&)",
                "Ahead.Program.Pick<T1, T2>(Dictionary<T1, T2>, Byte*)", "Ahead.Program.Generic()"],
    "catch": ["Ahead.Program.Catch()"],
    "reflected": ["Ahead.Point.Move(Double)", "Ahead.Reflected.Call(String)",
                  "Ahead.Program.Reflect()"],
}


@pytest.fixture
def start(workload):
    return lambda version=10, kind=True: workload("ahead", version, native_aot=kind)


@pytest.fixture
def park(clrbpf):
    """The frames of the thread that parks, by its own StackTrace and by clrbpf."""
    def park_thread(app, shape, *options):
        before = set(os.listdir(f"/proc/{app.pid}/task"))
        own = re.findall(r"at (.*?\))", app.ask("park", shape)["result"])
        threads = clrbpf("stack", "--json", "-p", app.pid, *options).events("thread")
        (parked,) = (line for line in threads if str(line["tid"]) not in before)
        return own, threads, parked["stack"]
    return park_thread


def skeleton(name):
    """What is left of either spelling without type arguments and parameters."""
    name = re.sub(r"<>c__DisplayClass\w+\.<(\w+)>b__\w+|(\w+)\{lambda#\d+\}", r"\1\2", name)
    return re.sub(r"`\d+|<[\w, ]+>|\[[\w,]+\]", "", name.split("(")[0]).replace("+", ".")


@each_version
@pytest.mark.sanitize
def test_stacks_equal_its_own(start, park, version):
    app = start(version)
    for shape, callers in SHAPES.items():
        own, threads, stack = park(app, shape)
        stack = stack[stack.index("Ahead.Program.Park()"):]
        assert stack[1:len(callers) + 1] == callers
        methods = [name for name in stack if name.endswith(")")]
        # Under a catch block, .NET 8 lists the dispatcher that called it as well.
        assert [*map(skeleton, methods)] == [skeleton(name) for name in own
                                             if not name.startswith("System.Runtime.EH.")]
    for thread in threads:
        assert not any(frame.startswith(("[unknown", "[truncated")) for frame in thread["stack"])


@each_version
def test_a_profile_counts_them_as_managed(start, clrbpf, version):
    app = start(version)
    app.ask("spin")
    app.ask("park", "async")
    text = clrbpf("profile", "-p", app.pid, "-d", "500ms").stdout
    assert re.search(r"NEAREST APP METHOD\n.*Ahead\.Program\.Spin\(\)", text)
    text = clrbpf("stack", "-p", app.pid).stdout
    assert re.search(r"Park\(\)\n.*WorkAsync\.Local\(.*\n.*Program\.WorkAsync\(\.\.\.\)", text)
    assert "ExecutionContext.Run" not in text.split("WorkAsync(...)")[1].split("\n\n")[0]


def test_without_its_data_symbols_give_the_names(start, park, scratch):
    app, symbols = start(kind=BARE), scratch()
    _, _, stack = park(app, "catch")
    assert any(name.startswith(f"[unknown managed {app.name}+0x") for name in stack)
    assert "Ahead.Program.Park()" not in stack

    shutil.copy(native_aot.publish("ahead", 10, False).with_suffix(".dbg"), symbols)
    _, _, stack = park(app, "generic", "--symbols", symbols)
    assert stack[stack.index("Ahead.Program.Park(?)") + 1] == (
        "Ahead.Shelf_1.Label<Int64>.Print(?)")
    assert not any(name.startswith("[unknown") for name in stack)


@pytest.fixture
def crash(start, trace):
    def end_by(how, version=10, *options):
        app = start(version)
        tracer = trace("triage", "--json", "-p", app.pid, "-d", "1m", *options)
        app.send(how)
        assert app.wait() in (-signal.SIGABRT, -signal.SIGSEGV)
        (finding,) = tracer.finish(FOUND).events("finding", kind="crash")
        return finding
    return end_by


@each_version
@pytest.mark.sanitize
@pytest.mark.parametrize("how", ["throw", "await"])
def test_an_unhandled_exception(crash, version, how):
    finding = crash(how, version)
    assert f"unhandled {THROWN}; thrown in Ahead.Program.Fail(String)" in finding["summary"]
    assert finding["stack"][0] == "Ahead.Program.Fail(String)"
    assert ("Workload.Run()" if how == "throw" else
            "Ahead.Program.WorkAsync(...)") in finding["stack"]


@each_version
def test_a_fail_fast(crash, version):
    assert crash("fail-fast", version)["summary"].endswith(
        'FailFast, called by Ahead.Program.GiveUp(): the ledger is "torn"')


def test_a_stack_overflow(crash):
    assert "recursing in Ahead.Program.Recurse(Int32)" in crash("overflow")["summary"]


def test_no_messages_leaves_the_report_unread(crash):
    finding = crash("throw", 10, "--no-messages")
    assert "of an unknown type; thrown in Ahead.Program.Fail(String)" in finding["summary"]
    assert "order 7" not in str(finding)


def test_a_command_that_dies_at_once(app_command, trace):
    tracer = trace("triage", "--json", "--", *app_command("ahead", 10, native_aot=True))
    tracer.write("throw")
    (finding,) = tracer.finish(None).events("finding", kind="crash")
    assert f"{THROWN}; thrown in Ahead.Program.Fail(String)" in finding["summary"]


def test_what_is_not_seen_is_said_and_is_not_zero(start, clrbpf):
    app = start(8)
    app.ask("park", "async")
    for words in ("ps", "heap", "awaits", "requests", "calls Ahead.* -d 100ms", "triage -d 1s",
                  *(f"{name} -d 100ms" for name in ("gc", "jit", "exceptions", "locks", "alloc"))):
        run = clrbpf(*words.split(), "-p", app.pid, expect=None)
        said = " ".join((run.stdout + run.stderr).split())
        assert "in a NativeAOT app only stacks and crashes are seen" in said, words
        assert "never called" not in said
    summary = clrbpf("counters", "--json", "-p", app.pid, "-d", "100ms").summary(app.pid)
    assert {summary[name] for name in ("gc_count", "gc_pause_ms", "exception_count", "lock_count",
                                       "allocated_bytes", "peak_heap_bytes",
                                       "peak_pool_workers")} == {None}
    assert "no lines" in clrbpf("stack", "--lines", "-p", app.pid).stderr
