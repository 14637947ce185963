"""`profile`: samples on the CPU and waits off it, against workloads whose answer is known."""

import json
import os
import re
import signal
import time
from collections import Counter

import pytest

from harness import BUILD, dotnet, wait_until

pytestmark = pytest.mark.alone

HZ = 997


class Profile:
    """Folded stacks, root first, without the process."""

    def __init__(self, weights):
        self.weights = weights
        self.total = sum(weights.values())

    @classmethod
    def of(cls, tracer):
        weights = Counter()
        for line in tracer.lines:
            frames, weight = line.rsplit(" ", 1)
            weights[tuple(frames.split(";")[1:])] += int(weight)
        return cls(weights)

    def where(self, condition):
        return Profile({stack: count for stack, count in self.weights.items() if condition(stack)})

    def under(self, method):
        return self.where(lambda stack: any(method in frame for frame in stack))

    def share(self, condition):
        assert self.total, "no samples"
        return self.where(condition).total / self.total

    def assert_nearly_all(self, condition):
        others = Counter(self.where(lambda stack: not condition(stack)).weights)
        assert self.share(condition) >= 0.99, "\n".join(
            f"{weight} {';'.join(stack)}" for stack, weight in others.most_common(5))


def own_methods(stack):
    """The workload's methods below the command that runs them."""
    names = [re.fullmatch(r"Stacks\.Program\.(\w+)\([^()]*\)", frame) for frame in stack]
    return [name[1] for name in names if name and name[1] not in ("Main", "Timed")]


def is_whole(stack):
    return stack[0] != "[truncated]"


def is_named(stack):
    return not any(frame.startswith("[unknown") for frame in stack)


@pytest.fixture
def profile(trace):
    def run(app, *commands, options=()):
        tracer = trace("profile", "-p", app.pid, "-F", HZ, "--format", "folded", *options)
        for command in commands:
            app.ask(command)
        return Profile.of(tracer.stop())
    return run


def test_a_known_split_is_found_and_sleepers_use_no_cpu(workload, profile):
    app = workload("stacks", 8)
    app.ask("sleepers", 100)
    found = profile(app, "split 4000")
    found.assert_nearly_all(lambda stack: is_whole(stack) and is_named(stack))
    # The JIT, and reading the CPU clock of a hundred threads, truly take some time beside it.
    # Once optimised, Split ends by a tail call to Ten, and has left the stack by then.
    split = found.where(lambda stack: {"Split", "Ten"} & set(own_methods(stack)))
    assert found.under(".Burn(").total == split.under(".Burn(").total
    for method, share in ("Seventy", 0.7), ("Twenty", 0.2), ("Ten", 0.1):
        assert found.under(f".{method}(").total / split.total == pytest.approx(share, abs=0.03)
    assert found.under("SleepForever").total == 0


def test_callers_that_frame_pointers_hide(workload, profile, version):
    # .NET 6 has on-stack replacement only on request.
    app = workload("stacks", version,
                   env={"DOTNET_TC_OnStackReplacement": 1, "DOTNET_TC_QuickJitForLoops": 1})
    found = profile(app, "leaf 300", "osr 60", "funclets 200", "clock 150", "callback 150",
                    "throw 300", "fault 300")
    found.assert_nearly_all(is_whole)
    found.assert_nearly_all(is_named)

    chain = ["Outer", "Framed", "Middle", "Leaf"]
    found.under(".Framed(").assert_nearly_all(
        lambda s: own_methods(s) in (chain[:2], chain[:3], chain))
    found.under(".Leaf(").assert_nearly_all(
        lambda s: own_methods(s) in (chain, ["CallLongLoop", "LongLoop", "Leaf"]))
    found.under(".LongLoop(").assert_nearly_all(
        lambda s: own_methods(s)[:2] == ["CallLongLoop", "LongLoop"]
        and own_methods(s).count("LongLoop") == 1)
    found.under(".Burn(").assert_nearly_all(lambda s: own_methods(s)[-2:] == ["Funclets", "Burn"])
    found.under("clock_gettime").assert_nearly_all(lambda s: "Stacks.Program.Main()" in s)
    # Before .NET 11 the code of a P/Invoke is a stub with no name of its own.
    callback = ["SortNatively", *["qsort"] * (version >= 11), "Compare"]
    found.under(".Compare(").assert_nearly_all(lambda s: own_methods(s) == callback)
    found.under(".Length(").assert_nearly_all(lambda s: own_methods(s) == ["CatchFault", "Length"])


def test_stubs_and_faults_keep_their_callers(workload, profile, version):
    app = workload("stacks", version)
    # The code around the loop truly calls stubs too, and a few of its samples must stay under 1%.
    calls = profile(app, "dispatch 1500").where(lambda s: "[stub]" in s)
    calls.assert_nearly_all(lambda s: own_methods(s) == ["CallManyReceivers"])
    faults = profile(app, "fault 500").under("[signal]")
    faults.assert_nearly_all(lambda s: is_whole(s) and own_methods(s) == ["CatchFault", "Length"])


def test_a_throw_starts_at_the_method_that_threw(workload, trace, version):
    app = workload("stacks", version)
    tracer = trace("exceptions", "--json", "-p", app.pid)
    for command, kind, methods in [("throw", "InvalidOperation", ["CatchThrown", "Throw"]),
                                   ("fault", "NullReference", ["CatchFault", "Length"])]:
        app.ask(command, 1)
        stack = tracer.wait_for("exception", type=f"System.{kind}Exception")[0]["stack"][::-1]
        assert is_whole(stack) and own_methods(stack[-2:]) == methods, stack


def test_without_writes_methods_still_have_names(workload, profile):
    found = profile(workload("stacks", 9), "split 300", "collect 200", options=["--no-write"])
    assert found.share(is_named) > 0.95
    assert found.under(".Seventy(").total and found.under("[GC]").total


def test_tiers_and_native_frames_on_request(workload, profile):
    def runtime_runs(stack):
        return any(a.startswith("libcoreclr.so+0x") and b.startswith("libcoreclr.so+0x")
                   for a, b in zip(stack, stack[1:]))

    app = workload("stacks", 8)
    apart = profile(app, "osr 60", options=["--tiers", "--native"])
    assert apart.under("LongLoop(Int32) [tier1_osr]").total
    assert apart.share(runtime_runs) > 0.9
    assert profile(app, "throw 100").share(runtime_runs) == 0


@pytest.mark.parametrize("layout", [{}, {"single_file": True}, {"env": {"DOTNET_gcServer": 1}}],
                         ids=["workstation", "single-file", "server"])
def test_time_in_the_gc_and_the_jit_is_marked(workload, profile, layout):
    found = profile(workload("stacks", 8, **layout), "split 200", "collect 400", "compile 300")
    assert found.under("[GC]").total > 0.25 * found.total
    assert found.under("[JIT]").under("CompileLambda").total
    assert found.under(".Burn(").share(lambda s: "[GC]" in s or "[JIT]" in s) == 0


@pytest.mark.parametrize("version", [8, 10, 11])
def test_a_freed_lambda_is_named_by_the_time_of_its_sample(workload, profile, version):
    def called_as_planned(stack):
        caller, number = re.search(r"Caller(\d)\(.*;[^;]*Lambda(\d+)", ";".join(stack)).groups()
        return int(number) % 3 == int(caller)

    found = profile(workload("stacks", version), "lambdas 1500").under(".Caller")
    found.assert_nearly_all(is_named)
    in_lambda = found.where(lambda stack: any(re.search(r"Lambda\d", frame) for frame in stack))
    assert len(in_lambda.weights) > 100
    assert in_lambda.share(called_as_planned) == 1


def test_a_process_that_exits_keeps_its_names(workload, trace):
    app = workload("stacks", 8)
    tracer = trace("profile", "-p", app.pid, "-F", HZ, "--format", "folded")
    app.send("split 500")
    app.exit()
    found = Profile.of(tracer.finish()).where(lambda stack: "[JIT]" not in stack)
    assert found.share(lambda s: own_methods(s)[-1:] == ["Burn"] and is_whole(s)) > 0.9


@pytest.mark.parametrize("version", dotnet.ASPNETCORE)
def test_a_web_service_under_load(workload, spawn, trace, version):
    def serve(count):
        goal = app.ask("requests")["result"] + count
        wait_until(lambda: app.ask("requests")["result"] >= goal, "requests to be served")

    app = workload("web", version)
    url = app.ask("start")["result"]
    for path in "orders", "fail", "block":
        spawn("wrk", "-t1", "-c4", "-d300s", f"{url}/{path}")
    serve(3000)
    # First, so that its samples fall in BPF programs that were loaded after it started.
    on_cpu = trace("profile", "-p", app.pid, "-F", HZ, "--format", "folded")
    throws = trace("exceptions", "-p", app.pid, "--json")
    off_cpu = trace("profile", "-p", app.pid, "--off-cpu", "--idle", "--format", "folded")
    start = cpu_seconds(app.pid)
    wait_until(lambda: cpu_seconds(app.pid) > start + 3, "the service to use CPU")

    running, blocked = Profile.of(on_cpu.stop()), Profile.of(off_cpu.stop())
    thrown = Profile(Counter(tuple(reversed(event["stack"]))
                             for event in throws.stop().events("exception") if event["stack"]))
    for found in running, running.under(".Charge("), blocked, blocked.under(".Block("), thrown:
        found.assert_nearly_all(is_whole)
        found.assert_nearly_all(is_named)
    assert running.under("Web.Program.Orders(").total
    assert thrown.where(lambda stack: stack[-1].startswith("Web.Program.Charge(")).total


def cpu_seconds(pid):
    with open(f"/proc/{pid}/stat") as stat:
        fields = stat.read().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def milliseconds(found):
    return found.total / 1000


def test_waits_are_timed_from_the_first_moment_to_the_last(workload, trace):
    app = workload("stacks", 8)
    app.ask("sleepers", 100)
    app.ask("pool")
    app.ask("block-pool")
    before = time.monotonic()
    tracer = trace("profile", "--off-cpu", "-p", app.pid, "--format", "folded")
    napped = app.ask("nap", 30, 40)["result"]
    found = Profile.of(tracer.stop())
    elapsed = (time.monotonic() - before) * 1000

    found.assert_nearly_all(is_whole)
    assert milliseconds(found.under(".Nap(")) == pytest.approx(napped, rel=0.05)
    assert napped * 0.95 < milliseconds(found.under("SleepForever")) / 100 < elapsed
    assert napped * 0.95 < milliseconds(found.under("BlockWorker")) < elapsed
    assert found.under("GateThreadStart").under("Wait").total == 0
    assert "waiting for work" in tracer.stderr


@pytest.mark.parametrize("version", [6, 10])
@pytest.mark.parametrize("wrapper", [[], ["chrt", "--fifo", 1]], ids=["fair", "a-cpu-each"])
def test_wall_time_adds_up_however_often_a_thread_switches(workload, trace, version, wrapper):
    app = workload("stacks", version, wrapper=wrapper)
    tracer = trace("profile", "--wall", "-p", app.pid, "-F", HZ, "--format", "folded")
    passed = 0
    while passed < 1500:
        passed += app.ask("ping-pong", 20_000)["result"]
    napped = app.ask("nap", 1, 200)["result"]
    found = Profile.of(tracer.stop()).under("Program.Main()")
    assert milliseconds(found.under(".PingPong(")) == pytest.approx(passed, rel=0.1)
    assert milliseconds(found.under(".Nap(")) == pytest.approx(napped, rel=0.1)


def test_frequent_waits_leave_room_for_a_new_one_while_the_reader_lags(workload, trace):
    app = workload("stacks", 8)
    tracer = trace("profile", "--off-cpu", "-p", app.pid, "--format", "folded")
    app.ask("ping-pong", 1000)
    tracer.signal(signal.SIGSTOP)
    passed = 0
    while passed < 3000:
        passed += app.ask("ping-pong", 20_000)["result"]
    napped = app.ask("nap", 1, 200)["result"]
    tracer.signal(signal.SIGCONT)
    found = Profile.of(tracer.stop())
    assert milliseconds(found.under(".Nap(")) == pytest.approx(napped, rel=0.1)


@pytest.mark.parametrize("short_us, long_us", [(1000, 30_000), (100, 5000)])
def test_waits_at_one_depth_get_their_own_shares(workload, trace, short_us, long_us):
    app = workload("stacks", 8)
    tracer = trace("profile", "--off-cpu", "-p", app.pid, "--format", "folded")
    cache, database = app.ask("two-waits", short_us, long_us, 6000)["result"]
    found = Profile.of(tracer.stop()).under(".TwoWaits(")
    assert found.under(".AskCache(").total / found.total == pytest.approx(
        cache / (cache + database), abs=0.05)
    assert milliseconds(found) == pytest.approx(cache + database, rel=0.05)
    assert "Guessed: " in tracer.stderr


def test_formats_and_replay(workload, trace, clrbpf, tmp_path):
    app = workload("stacks", 8)
    recorder = trace("record", "-p", app.pid, "-o", tmp_path / "run.db")
    app.ask("split", 700)
    recorder.stop()
    table = clrbpf("profile", "-i", tmp_path / "run.db").stdout
    assert re.search(r"BY SELF\n.*Stacks.Program.Burn\(Int32\)", table), table
    clrbpf("profile", "-i", tmp_path / "run.db", "-o", tmp_path / "cpu.html")
    assert "Stacks.Program.Seventy(Int32)" in (tmp_path / "cpu.html").read_text()
    refusal = clrbpf("profile", "-i", tmp_path / "run.db", "--format", "text", "--force",
                     "-o", tmp_path / "run.db", expect=1)
    assert "being read" in refusal.stderr


@pytest.mark.parametrize("arguments, message", [
    (["-F", "0"], "from 1 to 10000"),
    (["--wall", "--off-cpu"], "only one"),
    (["-o", "cpu.svg"], "--format"),
])
def test_mistakes_are_explained(clrbpf, arguments, message):
    assert message in clrbpf("profile", *arguments, expect=2).stderr


def test_a_command_is_profiled_from_its_start(app_command, trace):
    tracer = trace("profile", "--wall", "--format", "folded", "--", *app_command("stacks", 10))
    for line in "nap 1 300", "split 300", "exit 0":
        tracer.write(line)
    tracer.finish()
    tracer.lines[:] = [line for line in tracer.lines if not line.startswith("{")]
    found = Profile.of(tracer)
    assert milliseconds(found.under(".Nap(")) >= 295
    assert found.under(".Seventy(").total and found.under("[JIT]").total


def test_focus_turns_sampling_on_and_off(workload, spawn):
    cpu, off_cpu, threads = 1 << 5, 1 << 6, 1 << 7

    def focus(subjects):
        """Returns the events that came since the last change."""
        start = len(driver.lines)
        driver.write(subjects)
        driver.expect(lambda: '{"event":"focus"}\n' in driver.lines[start:], "a change of focus")
        end = driver.lines.index('{"event":"focus"}\n', start)
        events = [json.loads(line) for line in driver.lines[marks[-1]:end]]
        marks.append(end)
        return events

    def weight(events, method):
        return sum(event["weight_ms"] for event in events
                   if event["event"] == "sample" and any(method in f for f in event["stack"] or ()))

    app = workload("stacks", 8)
    app.ask("sleepers", 1)
    driver, marks = spawn(BUILD / "tests/focus", "-p", app.pid), [0]
    for _ in range(2):
        app.ask("split", 100)
        app.ask("nap", 1, 100)
        before = focus(cpu | off_cpu | threads)
        assert weight(before, ".Split(") == weight(before, ".Nap(") == 0
        assert any(event["event"] == "thread" and event["tid"] == app.pid for event in before)
        app.ask("split", 200)
        napped = app.ask("nap", 1, 300)["result"]
        during = focus(0)
        assert weight(during, ".Split(") > 100
        assert weight(during, "SleepForever") > napped
        assert weight(during, ".Nap(") == pytest.approx(napped, rel=0.1)
