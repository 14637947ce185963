import json

import pytest


def test_monitor_waits_agree_with_the_runtime(workload, trace, version):
    app = workload("waits", version)
    app.ask("contend", 1, 1)
    tracer = trace("locks", "--json", "-p", app.pid)
    before = app.counters()
    after = app.ask("contend", 5, 20)
    tracer.stop()

    summary = tracer.summary(app.pid)
    assert summary["lock_count"] == after["lock_count"] - before["lock_count"] >= 5
    waits = [w for w in tracer.events("lock") if "Waits.Program.EnterGate()" in w["stack"]]
    assert len(waits) == 5
    assert all(w["wait_ms"] >= 19 and w["tid"] == app.pid for w in waits)
    # The runtime names the owner from .NET 8 on.
    owner = None if after["runtime"][0] in "67" else after["result"]["owner"]
    assert {w["owner_tid"] for w in waits} == {owner}
    assert summary["monitor_waits"][0]["waiter"] == "Waits.Program.EnterGate()"
    assert summary["monitor_waits"][0]["count"] == 5
    assert summary["open_monitor_waits"] == []


@pytest.mark.parametrize("precompiled", [1, 0])
def test_managed_locks_are_told_from_other_waits_with_no_write(workload, trace, precompiled):
    app = workload("waits", 11, env={"DOTNET_ReadyToRun": precompiled})
    tracer = trace("locks", "--json", "--no-write", "--monitor-only", "-p", app.pid)
    before = app.counters()
    for _ in range(2):
        app.ask("others")
        after = app.ask("contend", 1, 5)
    summary = tracer.stop().summary(app.pid)

    waits = tracer.events("lock")
    assert summary["lock_count"] == after["lock_count"] - before["lock_count"] == len(waits) == 2
    assert all("Waits.Program.EnterGate()" in wait["stack"] for wait in waits)
    assert not tracer.events("lost")


@pytest.mark.parametrize("runtime", [10, 11])
def test_a_wait_counts_once_however_often_it_wakes(workload, trace, runtime):
    app = workload("waits", runtime)
    app.ask("crowd", 2, 5)
    tracer = trace("locks", "--json", "--monitor-only", "-p", app.pid)
    before = app.counters()
    after = app.ask("crowd", 6, 100)
    summary = tracer.stop().summary(app.pid)
    assert summary["lock_count"] == after["lock_count"] - before["lock_count"] > 0
    assert summary["lock_wait_ms"] > 500, "each thread but one waits for another's 100 rounds"


def test_the_count_of_a_command_outlives_it(app_command, scratch, trace):
    answers = scratch() / "answers"
    tracer = trace("locks", "--json", "--", "sh", "-c", f'exec "$@" > {answers}', "sh",
                   *app_command("waits", 11))
    tracer.write("contend 3 100")
    tracer.write("exit 0")
    (summary,) = tracer.finish().events("summary")
    last = json.loads(answers.read_text().splitlines()[-1])
    assert summary["lock_count"] == last["lock_count"] >= 3


@pytest.mark.sanitize
@pytest.mark.parametrize("runtime", [8, 11])
def test_the_owner_in_a_container_has_the_hosts_tid(image, container, trace, runtime):
    app = container(image("waits", runtime))
    tracer = trace("locks", "--json", "--monitor-only", "-p", app.pid)
    app.ask("contend", 2, 5)
    tracer.stop()

    waits = [w for w in tracer.events("lock") if "Waits.Program.EnterGate()" in w["stack"]]
    (owner,) = {w["owner_tid"] for w in waits}
    with open(f"/proc/{app.pid}/task/{owner}/comm") as name:
        assert name.read() == "holder\n"


@pytest.mark.parametrize("runtime", [8, 10, 11])
def test_unreported_waits_come_from_blocked_stacks(workload, trace, runtime):
    app = workload("waits", runtime)
    tracer = trace("locks", "--json", "-p", app.pid)
    app.ask("semaphore", 400)
    app.ask("task", 200)
    # Each method's longest wait: Task.Delay can also block for a moment, as it starts the timers.
    waits = {w["waiter"]: w for w in reversed(tracer.stop().summary(app.pid)["other_waits"])}

    semaphore = waits["Waits.Program.WaitForSemaphore(Int32)"]
    assert "SemaphoreSlim.Wait" in semaphore["call"] and semaphore["wait_ms"] >= 300
    task = waits["Waits.Program.WaitForTask(Int32)"]
    assert "Task.Wait" in task["call"] and task["wait_ms"] >= 100


@pytest.mark.parametrize("runtime", [9, 10])
def test_waits_for_the_lock_type_count_and_are_said_to_be_untimed(workload, trace, runtime):
    app = workload("lock_type", runtime)
    app.ask("wait", 5)
    tracers = [trace(*command, "--json", "-p", app.pid) for command in
               (["locks"], ["counters"], ["counters", "--with", "locks"])]
    before = app.counters()
    after = [app.ask("wait", 20) for _ in range(3)][-1]
    locks, *others = [tracer.stop().summary(app.pid) for tracer in tracers]
    assert after["lock_count"] - before["lock_count"] == 3
    assert [summary["lock_count"] for summary in (locks, *others)] == [3, 3, 3]
    assert (locks["lock_untimed_count"], locks["lock_wait_ms"]) == (3, 0)


def test_a_wait_for_the_lock_type_is_ranked_in_text(workload, trace):
    app = workload("lock_type", 10)
    tracer = trace("locks", "-p", app.pid)
    app.ask("wait", 300)
    assert "LockType.Program.WaitForGate(Int32) in System.Threading.Lock." in tracer.stop().stdout
    assert "0s in all; 1 for a System.Threading.Lock, and not in that time\n" in tracer.stdout


def test_a_wait_for_the_lock_type_is_ranked_once_where_it_is_reported(workload, trace):
    app = workload("lock_type", 11)
    tracer = trace("locks", "--json", "-p", app.pid)
    app.ask("wait", 300)
    summary = tracer.stop().summary(app.pid)
    (wait,) = summary["monitor_waits"]
    assert wait["waiter"] == "LockType.Program.WaitForGate(Int32)" and wait["wait_ms"] >= 290
    assert (summary["lock_count"], summary["other_waits"]) == (1, [])


@pytest.mark.sanitize
@pytest.mark.parametrize("runtime", [8, 10, 11])
def test_a_deadlock_from_before_the_run_is_not_silence(workload, clrbpf, runtime):
    app = workload("troubles", runtime)
    app.ask("deadlock")
    app.expect(lambda: app.counters()["lock_count"] >= 2, "both threads to wait")
    summary = clrbpf("locks", "--json", "-p", app.pid, "-d", "1s").summary(app.pid)
    assert summary["lock_count"] == 0
    waiters = sorted(wait["waiter"] for wait in summary["open_monitor_waits"])
    assert len(waiters) == 2 and "Credit" in waiters[0] and "Debit" in waiters[1]
