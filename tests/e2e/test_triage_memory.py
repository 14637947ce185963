"""Memory that grows and things that pile up are the first finding, and name what is guilty."""

from itertools import zip_longest

import pytest

FOUND = 3
# The default follows the size of the CPU's cache, and with it how often a workload collects.
OFTEN = {"DOTNET_GCgen0size": "400000"}
NEVER = {"DOTNET_GCgen0size": "20000000", "DOTNET_GCgen0MaxBudget": "20000000"}
# These are about the host, which other tests share.
IGNORED = "cpu_starved,slow_suspension,gc_pressure"


@pytest.fixture
def piling(undisturbed, workload):
    def start(version, cases, wrappers=None):
        apps = {name: workload("piling", version, env=env, wait=False,
                               wrapper=(wrappers or {}).get(name, undisturbed.wrapper))
                for name, (_, env) in cases.items()}
        for app in apps.values():
            app.wait_until_ready()
        for name, (case, _) in cases.items():
            apps[name].ask("begin", case)
        return apps
    return start


@pytest.fixture
def findings(undisturbed, clrbpf, tmp_path):
    """The findings of each app, which a replay must repeat."""
    def run(apps, seconds):
        path, pids = tmp_path / "run.clrbpf", ",".join(str(app.pid) for app in apps.values())
        common = ("triage", "--json", "--ignore", IGNORED)
        live = clrbpf(*common, "-p", pids, "-d", seconds, "-o", path, expect=FOUND,
                      wrapper=undisturbed.wrapper)
        replay = clrbpf(*common, "-i", path, expect=FOUND)
        for replayed, seen in zip_longest(replay.events("finding"), live.events("finding")):
            assert replayed == seen  # one by one, so that a failure shows which field differs
        assert "Innocent" not in "".join(found["summary"] for found in live.events("finding"))
        return {name: live.events("finding", pid=app.pid) for name, app in apps.items()}
    return run


def only(found, kind, *words):
    assert [finding["kind"] for finding in found] == [kind], found
    assert all(word in found[0]["summary"] for word in words), found
    return found[0]


@pytest.mark.parametrize("version", [8, 10], ids="net{}".format)
def test_memory_side_by_side(piling, findings, version):
    apps = piling(version, {
        "collected": ("list", OFTEN), "uncollected": ("list", NEVER),
        "garbage": ("garbage", NEVER), "turnover": ("turnover", OFTEN),
        "finalizer": ("finalizer", OFTEN), "pins": ("pins", NEVER),
        "full": ("full", {"DOTNET_GCHeapHardLimit": "10000000", **OFTEN}),
    })
    found = findings(apps, 8)
    for name in ("collected", "uncollected"):
        leak = only(found[name], "memory_pressure", "held by static Program.Replies")
        assert leak["evidence"]["part"] == "the GC heap" and leak["method"] is None
    assert found["garbage"] == found["turnover"] == []
    only(found["finalizer"], "finalizer_blocked", "stuck", "AwaitDrain(", "Session.Finalize()")
    only(found["pins"], "memory_pressure", "fragmented by pinning", "System.Int64[]")
    full = only(found["full"], "memory_pressure", "hard limit", "held by static Program.Replies")
    assert full["evidence"]["heap_limit_bytes"] == apps["full"].ask("heap-limit")["result"]


def test_piles_side_by_side(piling, findings, cgroup):
    group = cgroup()
    group.limit_tasks(30)
    names = ("assemblies", "sockets", "files", "watchers", "threads", "thread-limit", "timers")
    apps = piling(10, {name: (name, OFTEN) for name in names},
                  wrappers={"thread-limit": group.wrapper})
    found = findings(apps, 8)
    only(found["assemblies"], "resource_leak", "assemblies pile up", "Program.EmitRule(")
    sockets = only(found["sockets"], "resource_leak", "sockets pile up", "Program.Connect(")
    assert sockets["evidence"]["limit"] == 2000 and sockets["evidence"]["time_left_ms"] > 0
    assert found["files"] == []
    only(found["watchers"], "resource_leak", "inotify instances pile up", "Program.Watch(")
    only(found["threads"], "resource_leak", "threads pile up", "Program.StartListener(")
    threads = only(found["thread-limit"], "resource_leak", "no more threads", "StartListener(")
    assert threads["evidence"]["limit"] == 30
    only(found["timers"], "resource_leak", "timers pile up", "Job.Refresh")


def test_the_counters_of_limits_are_the_runtimes_own(workload, trace, version):
    app = workload("piling", version,
                   env={"DOTNET_GCHeapHardLimit": "1F000000", "DOTNET_gcServer": version % 2})
    limit = app.ask("heap-limit")["result"]
    assemblies = app.ask("assemblies")["result"]
    tracer = trace("counters", "--json", "-p", app.pid).stop()
    counters = tracer.events("counters")[-1]
    assert (counters["heap_limit_bytes"], counters["assemblies"]) == (limit, assemblies)
