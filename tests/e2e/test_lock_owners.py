"""Who holds each Monitor and Lock that threads wait for, and deadlocks."""

import json
import re
from pathlib import Path
from unittest.mock import ANY

import pytest

from harness import BUILD, wait_until

FOUND = 3  # the exit status of triage
TAKE = "Holders.Program.Take(String, Int32)"


def described(name):
    """The kind, type and static of one of the workload's locks."""
    return {"m": ("monitor", "System.Object", f"Vault.{name}"),
            "l": ("lock", "System.Threading.Lock", f"Vault.{name}"),
            "a": ("monitor", "Holders.Account", None)}[name[0]]


def lock_of(blocked):
    return blocked["lock_kind"], blocked["lock_type"], blocked["lock_name"]


def look_with(tracer, waiters):
    """The first look that has that many waiters, all of them in their last sleep, by tid."""
    def find():
        looks = {}
        for blocked in tracer.events("blocked"):
            looks.setdefault(blocked["time"], {})[blocked["tid"]] = blocked
        full = [look for look in looks.values() if len(look) == waiters]
        return full[1] if len(full) > 1 else None

    return tracer.expect(find, f"two looks with {waiters} waiters")


def settle(app, waiters):
    """Until the runtime has counted that many waits, and every thread but its own sleeps."""
    def is_asleep(task):
        return "futex" in (task / "wchan").read_text()

    app.expect(lambda: app.counters()["lock_count"] >= waiters, "threads to wait")
    tasks = [task for task in Path(f"/proc/{app.pid}/task").iterdir()
             if re.match("link|waiter", (task / "comm").read_text())]
    wait_until(lambda: all(map(is_asleep, tasks)), "threads to sleep")


def check_cycle(look, tids, locks):
    for i, tid in enumerate(tids):
        after = (i + 1) % len(tids)
        assert lock_of(look[tid]) == described(locks[after])
        assert (look[tid]["owner_tid"], look[tid]["owner_name"]) == (tids[after], f"link{after}")
        assert (look[tid]["deadlock"], look[tid]["abandoned"]) == (min(tids), False)


def test_owners_on_a_later_patch_of_net8(workload, trace):
    """Its table of globals has one more entry. The build for musl is such a patch."""
    app = workload("holders", 8, musl=True)
    locks = ["m0", "a0"]
    tids = app.ask("cycle", -1, *locks)["result"]
    settle(app, len(tids))
    check_cycle(look_with(trace("locks", "--json", "-p", app.pid), len(tids)), tids, locks)


@pytest.mark.sanitize
def test_owners_and_cycles_from_before_the_run(workload, trace, version):
    app = workload("holders", version)
    long = ["m0", "l0", "a0", "l1", "m1"] if version >= 9 else ["m0", "a0", "m1"]
    long_tids = app.ask("cycle", -1, *long)["result"]
    timed_tids = app.ask("cycle", 3_000_000, "a1", "m2")["result"]
    behind = app.ask("wait", "m0")["result"]
    app.ask("pulse", "m3")
    holder = app.ask("hold", "m3")["result"]
    queue = [app.ask("wait", "m3")["result"] for _ in range(3)]
    orphans = {}
    for lost in ["m4", "l2"] if version >= 9 else ["m4"]:
        app.ask("abandon", lost)
        orphans[app.ask("wait", lost)["result"]] = lost
    app.ask("compact")
    tracer = trace("stack", "--json", "-p", app.pid, "-d", "2m")
    look = look_with(tracer, len(long) + len(orphans) + 6)

    check_cycle(look, long_tids, long)
    check_cycle(look, timed_tids, ["a1", "m2"])
    assert {tid for tid in look if look[tid]["timeout_ms"] == 3_000_000} == set(timed_tids)
    assert (look[behind]["owner_tid"], look[behind]["deadlock"]) == (long_tids[0], None)
    assert look[behind]["lock_id"] == look[long_tids[-1]]["lock_id"]
    assert len({blocked["lock_id"] for blocked in look.values()}) == len(long) + len(orphans) + 3
    for tid in queue:
        assert lock_of(look[tid]) == described("m3") and TAKE in look[tid]["stack"]
        assert (look[tid]["owner_tid"], look[tid]["deadlock"]) == (holder, None)
        assert look[tid]["owner_method"] == "Holders.Program.KeepUntilReleased()"
    for tid, lost in orphans.items():
        assert lock_of(look[tid]) == described(lost)
        assert (look[tid]["owner_tid"], look[tid]["abandoned"]) == (None, True)
    assert not tracer.stop().events("lost", what="lock owners")


def test_thread_statics_that_live_on_the_heap_and_locks_that_move(workload, trace):
    app = workload("holders", 11, args=["crowded"])
    tids = app.ask("cycle", -1, "m0", "l0", "a0")["result"]
    settle(app, 3)
    app.ask("churn")
    tracer = trace("stack", "--json", "-p", app.pid, "-d", "2m")
    check_cycle(look_with(tracer, 3), tids, ["m0", "l0", "a0"])


@pytest.mark.parametrize("runtime", [7, 10, 11])
def test_in_a_container_tids_are_the_hosts(image, container, trace, runtime):
    app = container(image("holders", runtime))
    locks = ["m0", "l0" if runtime >= 9 else "a0"]
    app.ask("cycle", -1, *locks)
    look = look_with(trace("locks", "--json", "-p", app.pid), 2)
    tids = sorted(look, key=lambda tid: Path(f"/proc/{app.pid}/task/{tid}/comm").read_text())
    check_cycle(look, tids, locks)


@pytest.mark.parametrize("runtime, second", [(8, "m1"), (10, "l0"), (11, "l0")])
def test_a_torn_reading_is_no_deadlock(workload, spawn, runtime, second):
    app = workload("holders", runtime)
    app.ask("juggle", "m0", second)
    reader = spawn(BUILD / "tests/read_wait_graph", app.pid, 20)
    assert reader.wait() == 0
    assert json.loads(reader.stdout) == {"torn_cycles": 20, "deadlocks": 0}


def test_text_shows_the_cycle_and_the_holder(workload, trace, clrbpf):
    app = workload("holders", 10)
    first, second = app.ask("cycle", -1, "m0", "l0")["result"]
    holder = app.ask("hold", "a0")["result"]
    waiter = app.ask("wait", "a0")["result"]
    settle(app, 3)
    links = {first: f'    {first} "link0" in {TAKE}\n      waits for Lock Vault.l0\n',
             second: f'    {second} "link1" in {TAKE}\n'
                     '      waits for Monitor Vault.m0 (System.Object)\n'}
    expected = ("  Deadlock of 2 threads. Each waits for a lock that the next one holds:\n"
                f"{links[min(links)]}{links[max(links)]}\n"
                "  1 thread waits for a Monitor (Holders.Account):\n"
                f'    held by {holder} "holder" in Holders.Program.KeepUntilReleased()\n'
                f'    wanted by {waiter} "waiter" in {TAKE}\n')

    tracer = trace("locks", "-p", app.pid)
    tracer.expect(lambda: f"{first} deadlock {second:7} {TAKE}, for Lock" in tracer.stdout)
    assert expected in clrbpf("stack", "-p", app.pid).stdout
    assert expected in tracer.stop().stdout and tracer.stdout.count(" deadlock ") == 2


def test_a_wait_that_has_ended_is_counted_but_not_current(workload, trace, clrbpf, tmp_path):
    app, path = workload("holders", 8), tmp_path / "run.db"
    app.ask("hold", "m0")
    app.ask("wait", "m0")
    waiting = trace("locks", "--json", "-p", app.pid, "--record", path)
    look_with(waiting, 1)
    counters = trace("counters", "--json", "--with", "locks", "-p", app.pid)
    counters.wait_for("counters", lock_waiters=1, deadlocked_threads=0)
    app.ask("release")
    counters.wait_for("counters", count=2, lock_waiters=0)
    summary = waiting.stop().summary(app.pid)

    assert {"lock": "Monitor Vault.m0 (System.Object)",
            "owner_method": "Holders.Program.KeepUntilReleased()",
            "waiters_seen": ANY} in summary["holders"]
    text = clrbpf("locks", "-i", path).stdout
    assert "Vault.m0" in text and "At the last look" not in text


@pytest.mark.parametrize("runtime", [6, 9, 11])
def test_a_plain_recording_has_a_deadlock_that_began_during_it(workload, trace, clrbpf, tmp_path,
                                                               runtime):
    app, path = workload("holders", runtime), tmp_path / "run.db"
    locks = ["l0", "l1"] if runtime >= 9 else ["m0", "m1"]
    live = trace("locks", "--json", "--monitor-only", "-p", app.pid, "--record", path)
    tids = app.ask("cycle", -1, *locks)["result"]
    check_cycle(look_with(live, 2), tids, locks)
    assert live.stop().summary(app.pid)["peak_deadlocked_threads"] == 2

    assert clrbpf("locks", "--json", "-i", path).events("blocked") == live.events("blocked")
    (finding,) = clrbpf("triage", "--json", "-i", path, expect=FOUND).events("finding")
    assert (finding["kind"], finding["severity"]) == ("stalled", "critical")
    assert finding["summary"].startswith("2 threads are in a deadlock")
    assert all(f"Vault.{lock}" in finding["summary"] for lock in locks)
