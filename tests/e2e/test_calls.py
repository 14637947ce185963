"""`clrbpf calls`, against the workload's own count."""

import signal
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from harness import csharp, wait_until

pytestmark = pytest.mark.alone

# So that bursts are counted whatever a breakpoint costs on this machine.
ANY_COST = ("--max-cost", 1000)
CLOCK_SLACK = 0.0002
NEVER_PROMOTED = {"DOTNET_TC_CallCountThreshold": "ffff"}


@pytest.fixture
def watch(workload, trace):
    """Starts the workload, calls the method once so that it is compiled, and watches it."""
    def start(method, command, version=8, *options):
        app = workload("calls", version)
        app.ask("run", command, 1)
        return app, trace("calls", method, "-p", app.pid, "--json", *(options or ANY_COST))
    return start


def run(app, command, count):
    return app.ask("run", command, count)["result"]


def total(tracer, expect=0):
    (calls,) = (tracer.stop() if expect == 0 else tracer.finish(expect)).events("calls")
    return calls


def callers(calls):
    return {caller["stack"][0]: caller["count"] for caller in calls["callers"]}


@pytest.mark.sanitize
def test_counts_and_callers_are_exact(version, watch):
    app, tracer = watch("Till.Plain", "plain", version)
    assert run(app, "plain", 4000) == 4000
    calls = total(tracer)
    assert calls["method"] == "Shop.Till.Plain(Int32)"
    assert calls["count"] == calls["timed"] == 4000
    assert callers(calls) == {"Shop.Lanes.Normal(Int32)": 3000, "Shop.Lanes.Express(Int32)": 1000}
    assert not tracer.events("lost")
    assert run(app, "plain", 10) == 10


def test_durations_and_the_text_report(workload, trace):
    app = workload("calls", 10)
    run(app, "slow", 1)
    text = trace("calls", "Slow", "-p", app.pid, "--stacks")
    run(app, "slow", 3)
    assert "3 calls" in text.stop().stdout and "Calls.Main()" in text.stdout
    assert "inlined" in text.stderr

    tracer = trace("calls", "Slow", "-p", app.pid, "--json")
    run(app, "slow", 20)
    calls = total(tracer)
    assert calls["timed"] == 20
    assert 1950 <= calls["p50_us"] < calls["p99_us"] and calls["p99_us"] >= 39000


def test_a_tail_call_is_timed_to_its_return(watch):
    app, tracer = watch("Till.Tail", "tail")
    run(app, "tail", 40)
    calls = total(tracer)
    assert calls["count"] == 40 and calls["timed"] and calls["p50_us"] >= 4900


def test_recursion(watch):
    app, tracer = watch("Fibonacci", "fibonacci", 9)
    count = run(app, "fibonacci", 5)
    calls = total(tracer)
    assert calls["count"] == calls["timed"] == count == 5 * 177
    assert callers(calls)["Shop.Till.Fibonacci(Int32)"] == count - 5


@pytest.mark.parametrize("version", [8, 10, 11])
def test_exits_by_exception(version, watch):
    app, tracer = watch("Risky", "risky", version)
    assert run(app, "risky", 100) == 300
    calls = total(tracer)
    assert (calls["count"], calls["timed"], calls["threw"]) == (300, 300, 150)


def test_threads_that_start_later(watch):
    app, tracer = watch("Till.Plain", "threads")
    run(app, "threads", 200)
    assert total(tracer)["count"] == 200


def gaps(tracer):
    """From and to, in seconds since 1970."""
    spans = []
    for gap in tracer.events("lost", what="calls"):
        began = datetime.fromisoformat(gap["time"].replace("Z", "+00:00")).timestamp()
        spans.append((began, began + gap["duration_ms"] / 1000))
    return spans


@pytest.mark.parametrize("version", [6, 10])
def test_through_tiering_only_calls_in_a_reported_gap_are_missed(version, watch):
    app, tracer = watch("Till.Tiered", "tiered", version)
    made = []

    def call():
        began = time.time()
        run(app, "tiered", 1)
        made.append((began - CLOCK_SLACK, time.time() + CLOCK_SLACK))
        return True

    wait_until(lambda: all(call() for _ in range(10)) and gaps(tracer), "the next tier")
    time_of_move = gaps(tracer)[0][1]
    wait_until(lambda: call() and sum(began > time_of_move for began, _ in made) >= 20)
    calls = total(tracer)
    certain = [(began, ended) for began, ended in made
               if all(ended < start or end < began for start, end in gaps(tracer))]
    assert 20 <= len(certain) <= calls["count"] <= len(made)
    assert calls["gaps"] == len(gaps(tracer))


def test_a_method_that_has_tiered_already(workload, trace):
    app = workload("calls", 10)
    jit = trace("jit", "-p", app.pid, "--json")
    wait_until(lambda: run(app, "tiered", 50) and run(app, "long", 40) and all(
        jit.events("jit", method=f"Shop.Till.{name}(Int32)", tier="tier1")
        for name in ("Tiered", "Long")), "tier 1")
    jit.stop()
    for name in ("Tiered", "Long"):
        tracer = trace("calls", f"Till.{name}", "-p", app.pid, "--json", *ANY_COST)
        run(app, name.lower(), 500)
        assert total(tracer)["count"] == 500


def test_on_stack_replacement_is_not_a_call(watch):
    app, tracer = watch("Till.Long", "long")
    run(app, "long", 10)
    calls = total(tracer)
    assert calls["count"] == calls["timed"] == 10


def test_precompiled_code_that_has_never_run(workload, trace):
    app = workload("calls")
    tracer = trace("calls", "System.IO.Path::GetRandomFileName", "-p", app.pid, "--json")
    run(app, "library", 20)
    assert total(tracer)["count"] == 20


def test_a_method_that_is_compiled_later(workload, trace):
    app = workload("calls")
    tracer = trace("calls", "Till.Plain", "-p", app.pid, "--json", *ANY_COST)
    assert "waiting" in tracer.stderr
    run(app, "plain", 1)
    tracer.wait_for("lost", what="calls")
    run(app, "plain", 100)
    assert total(tracer)["count"] in (100, 101)


def test_no_write_counts_and_says_that_tiering_is_not_followed(watch):
    app, tracer = watch("Till.Plain", "plain", 8, "--no-write")
    run(app, "plain", 100)
    assert total(tracer)["count"] == 100
    assert "compiled again" in tracer.events("lost", what="calls")[0]["reason"]


def test_an_async_method_is_counted_even_if_inlined(workload, trace, version):
    app = workload("calls", version, env={"DOTNET_TieredCompilation": 0})
    run(app, "inlined", 1)
    tracer = trace("calls", "Till.Inlined", "-p", app.pid, "--json", *ANY_COST)
    assert run(app, "inlined", 200) == 250
    calls = total(tracer)
    assert (calls["method"], calls["count"], calls["gaps"]) == ("Shop.Till.Inlined(Int32)", 250, 0)
    assert callers(calls) == {"Shop.Lanes.Inlining(Int32)": 200, "Shop.Lanes.Calling(Int32)": 50}
    assert calls["timed"] + untimed(tracer) == 250 and calls["timed"] > 0


def untimed(tracer):
    return sum(lost["count"] for lost in tracer.events("lost", what="call durations"))


def time_tasks(app, trace, path):
    """Calls that end at once, that wait, and whose tasks a collection moves, against their own."""
    app.ask("fetch", 2, 4, "still")
    tracer = trace("calls", "Till.Fetch", "-p", app.pid, "--json", "--record", path, *ANY_COST)
    truth = app.ask("fetch", 1, 100, "still")["result"]  # after which the breakpoints are settled
    for arguments in (2, 0, "still"), (4, 200, "still"), (4, 240, "moved"):
        truth += app.ask("fetch", *arguments)["result"]
    calls = total(tracer)
    assert (calls["count"], calls["timed"], calls["threw"]) == (11, 11, 6)
    assert list(callers(calls)) == ["Calls.Fetch(Int32, Int32, Boolean, Boolean)"]
    assert calls["guessed"] > 0 and not tracer.events("lost", what="call durations")
    with closing(sqlite3.connect(path)) as recording:
        seen = [ms * 1000 for (ms,) in recording.execute(
            "SELECT duration_ms FROM calls WHERE duration_ms NOT NULL ORDER BY 1")]
    # The method's own clock runs within what is timed, which includes its throw.
    excess = sorted(timed - own for timed, own in zip(seen, sorted(truth)))
    assert excess[0] >= 0 and excess[len(excess) // 2] < 0.05 * 200_000, (seen, truth)


@pytest.mark.sanitize
def test_an_async_method_is_timed_until_its_task_completes(workload, trace, tmp_path, version):
    env = {"DOTNET_TieredCompilation": 0} if version % 2 else NEVER_PROMOTED
    time_tasks(workload("calls", version, env=env), trace, tmp_path / "run.db")


def built_with(scratch, options):
    source = scratch() / "calls.cs"
    source.write_text(f"{(csharp.WORKLOADS / source.name).read_text()}// build: {options}\n")
    return source


def test_an_async_method_of_a_debug_build_is_timed(workload, trace, scratch, tmp_path):
    time_tasks(workload(built_with(scratch, "-optimize-"), 10), trace, tmp_path / "run.db")


def test_a_runtime_async_method_counts_once_and_is_not_timed(workload, trace, scratch):
    app = workload(built_with(scratch, "net11 runtime-async"), 11, env=NEVER_PROMOTED)
    app.ask("fetch", 2, 4, "still")
    tracer = trace("calls", "Till.Fetch", "-p", app.pid, "--json", *ANY_COST)
    app.ask("fetch", 4, 40, "still")
    calls = total(tracer)
    assert (calls["count"], calls["timed"]) == (4, 0)
    assert callers(calls) == {"Calls.Fetch(Int32, Int32, Boolean, Boolean)": 4}
    assert "runtime-async" in tracer.events("lost", what="call durations")[0]["reason"]


def test_what_cannot_be_timed_is_said(workload, trace):
    app = workload("calls", 10, env=NEVER_PROMOTED)
    app.ask("fetch", 1, 0, "still")
    run(app, "sequence", 1)
    tracer = trace("calls", "Till.Fetch", "-p", app.pid, "--json", *ANY_COST)
    app.ask("fetch", 3, 1000, "alike")
    assert (total(tracer)["timed"], untimed(tracer)) == (0, 3)

    tracer = trace("calls", "Till.Sequence", "-p", app.pid, "--json", *ANY_COST)
    run(app, "sequence", 5)
    calls = total(tracer)
    assert (calls["count"], calls["timed"]) == (5, 0)
    assert "iterator" in tracer.events("lost", what="call durations")[0]["reason"]


def test_an_ambiguous_name_lists_the_candidates(workload, trace, clrbpf):
    app = workload("calls")
    run(app, "price", 1)
    run(app, "later", 1)
    refusal = clrbpf("calls", "Price", "-p", app.pid, expect=1).stderr
    assert "Shop.Till.Price(Int32)" in refusal and "Shop.Till.Price(String)" in refusal

    chosen = trace("calls", "Price(string)", "-p", app.pid, "--json")
    kick_off = trace("calls", "Till.Later", "-p", app.pid, "--json")
    run(app, "price", 10)
    run(app, "later", 10)
    assert (total(chosen)["count"], total(kick_off)["count"]) == (20, 10)

    missing = clrbpf("calls", "Till.Pric", "-p", app.pid, "-d", "10ms", expect=1).stderr
    assert "similar" in missing and "No compiled method matched" in missing


@pytest.mark.parametrize("suspended", [False, True], ids=["running", "suspended"])
def test_it_stops_before_the_cost_limit(suspended, watch):
    app, tracer = watch("Till.Plain", "plain", 8, "--max-cost", "5%")
    if suspended:
        tracer.signal(signal.SIGSTOP)
    try:
        # With a breakpoint left on, this would take minutes.
        assert run(app, "plain", 10_000_000) == 10_000_000
    finally:
        tracer.signal(signal.SIGCONT)
    assert 0 < total(tracer, expect=1)["count"] < 1_000_000
    assert "--max-cost" in tracer.stderr


def test_a_killed_clrbpf_leaves_no_breakpoint(watch, trace):
    app, tracer = watch("Till.Plain", "plain")
    second = trace("calls", "Till.Plain", "-p", app.pid, *ANY_COST)
    third = trace("calls", "Till.Plain", "-p", app.pid, wait=False).finish(1)
    assert "no hardware breakpoint free" in third.stderr
    for holder in (tracer, second):
        holder.signal(signal.SIGKILL)
        holder.wait()
    again = trace("calls", "Till.Plain", "-p", app.pid, "--json")
    run(app, "plain", 10)
    assert total(again)["count"] == 10


def test_the_time_counts_from_when_the_breakpoints_were_set(watch, tmp_path):
    path = tmp_path / "calls.clrbpf"
    app, tracer = watch("Till.Plain", "plain", 8, "--record", path)
    began = datetime.fromisoformat(total(tracer)["time"].replace("Z", "+00:00")).timestamp()
    with closing(sqlite3.connect(path)) as recording:
        (set_at,) = recording.execute("SELECT min(time_ns) / 1e9 FROM calls").fetchone()
    assert began == pytest.approx(set_at, abs=CLOCK_SLACK)
