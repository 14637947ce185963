"""Each kind of trouble, on real runtimes, must be the first finding and name what is guilty."""

import os
import re
import signal
import threading
import urllib.request
from pathlib import Path

import pytest

from harness import dotnet, unique_name, wait_until
from harness.process import status

FOUND = 3
MIB = 1 << 20
LAST_CPU = ["taskset", "-c", max(os.sched_getaffinity(0))]
# The default follows the size of the CPU's cache, and with it how often a workload collects.
SMALL_GEN0 = {"DOTNET_GCgen0size": "400000"}
CRASHES = [("crash", "LoadSettings", "unhandled Troubles.StockException: no warehouse is set"),
           ("crash-async", "LoadSettings", "unhandled Troubles.StockException"),
           ("fail-fast", "FailFast", "aborted")]

both_versions = pytest.mark.parametrize("version", [8, 10, 11], ids="net{}".format)


@pytest.fixture
def troubled(undisturbed, workload):
    def start(version, *command, wrapper=()):
        app = workload("troubles", version, env=SMALL_GEN0,
                       wrapper=[*undisturbed.wrapper, *wrapper])
        app.result = app.ask(*command)["result"]
        return app
    return start


@pytest.fixture
def triage(clrbpf):
    def run(*apps, seconds=3, expect=FOUND):
        pids = ",".join(str(app.pid) for app in apps)
        return clrbpf("triage", "--json", "-p", pids, "-d", seconds, expect=expect)
    return run


def first_finding(tracer, app, kind, method=None):
    findings = tracer.events("finding", pid=app.pid)
    assert findings and findings[0]["kind"] == kind, tracer.stdout
    finding = findings[0]
    if method:
        assert f"Troubles.Program.{method}(" in finding["summary"], finding
    assert finding["advice"] and finding["evidence"]
    return finding


@both_versions
@pytest.mark.parametrize("command, kind, method", [
    ("allocate", "gc_pressure", "BuildOrders"),
    ("resist", "slow_suspension", "Checksum"),
    ("throw", "exception_storm", "Reserve"),
    ("compile", "jit_storm", "BuildFilter"),
    ("spin", "cpu_hotspot", "Rank"),
])
def test_busy_trouble(troubled, triage, version, command, kind, method):
    app = troubled(version, command)
    tracer = triage(app)
    finding = first_finding(tracer, app, kind, method)
    assert any(f".{method}(" in frame for frame in finding["stack"])
    # The CPU that a cause burns is its evidence, not a finding of its own.
    assert not [f for f in tracer.events("finding")[1:] if f["kind"] == "cpu_hotspot"]
    if kind == "gc_pressure":
        assert finding["suspects"][0]["name"] == "Troubles.Order"
    if kind == "slow_suspension":
        assert finding["evidence"]["late_tid"] == app.result
    if kind == "exception_storm":
        assert finding["evidence"]["type"] == "Troubles.StockException"
        assert finding["evidence"]["cpu_percent"] > 0


@both_versions
def test_quiet_troubles_side_by_side(troubled, triage, version):
    """These need little CPU, so one window serves them all. Each began before clrbpf did."""
    expected = {
        "induce": ("induced_gc", "TrimMemory"),
        "churn": ("loh_churn", "RenderImage"),
        "leak-natively": ("memory_pressure", "DecodeFrame"),
        "contend": ("lock_contention", "UpdateLedger"),
        "contend-slim": ("lock_contention", "UpdatePrices"),
        "deadlock": ("stalled", "Debit"),
        "hang": ("stalled", "AwaitReply"),
        "block-pool": ("threadpool_starvation", "FetchPrice"),
    }
    apps = {command: troubled(version, command) for command in expected}
    resting, stopped = troubled(version, "rest"), troubled(version, "rest")
    stopped.signal(signal.SIGSTOP)
    tracer = triage(resting, stopped, *apps.values(), seconds=6)
    found = {command: first_finding(tracer, app, *expected[command])
             for command, app in apps.items()}

    assert found["churn"]["evidence"]["type"] == "System.Byte[]"
    assert found["leak-natively"]["evidence"]["part"] == "native memory"
    assert found["contend"]["evidence"]["owner_tid"] in apps["contend"].result
    assert "Credit(" in found["deadlock"]["summary"]
    assert "Task.Wait" in found["block-pool"]["evidence"]["blocking_call"]
    assert not tracer.events("finding", pid=resting.pid)
    assert "SIGSTOP" in first_finding(tracer, stopped, "stalled")["summary"]
    severities = [finding["severity"] for finding in tracer.events("finding")]
    assert severities == sorted(severities), "critical comes before warning"


@both_versions
def test_a_parents_quota(troubled, triage, cgroup, version):
    parent = unique_name("pod")
    cgroup(parent, cpus=0.25)
    app = troubled(version, "allocate", wrapper=cgroup(f"{parent}/app").wrapper)
    finding = first_finding(triage(app), app, "cpu_throttled", "BuildOrders")
    assert finding["evidence"]["cpu_limit_percent"] == 25
    assert "gc_pressure" in [symptom["kind"] for symptom in finding["symptoms"]]


@pytest.mark.parametrize("version, command", [(8, "allocate"), (10, "allocate"), (10, "spin")])
def test_a_neighbour(troubled, triage, hog, undisturbed, version, command):
    app = troubled(version, command, wrapper=LAST_CPU)
    neighbour = hog(*undisturbed.wrapper, *LAST_CPU)
    *own, finding = triage(app, seconds=4).events("finding")
    # What it does wrong itself comes first.
    assert [f["kind"] for f in own] == {"allocate": ["gc_pressure"], "spin": []}[command]
    assert finding["kind"] == "cpu_starved"
    assert f"sha256sum (pid {neighbour.pid})" in finding["summary"]


def until_the_end(trace, app, *command):
    tracer = trace("triage", "--json", "-p", app.pid, "-d", 60)
    app.send(*command)
    return tracer.finish(FOUND)


@both_versions
@pytest.mark.parametrize("what, words", [
    ("heap", "OutOfMemoryException was thrown in Troubles.Program.CacheOrders("),
    ("native", "killed by the kernel for want of memory"),
])
def test_a_memory_limit(workload, trace, cgroup, version, what, words):
    app = workload("troubles", version, wrapper=cgroup(memory=200 * MIB).wrapper)
    tracer = until_the_end(trace, app, "fill", what)
    finding = first_finding(tracer, app, "memory_pressure")
    assert words in finding["summary"]
    assert finding["evidence"]["part"] == {"heap": "the GC heap", "native": "native memory"}[what]
    assert finding["evidence"]["limit_bytes"] == 200 * MIB
    assert len(tracer.events("finding", kind="crash")) == 0


def test_tmpfs_near_the_limit(workload, triage, cgroup, spawn, cleanup):
    group, path = cgroup(memory=200 * MIB), f"/dev/shm/{unique_name()}"
    app = workload("troubles", wrapper=group.wrapper)
    cleanup.callback(os.unlink, path)
    assert spawn(*group.wrapper, "fallocate", "-l", 178 * MIB, path).wait() == 0
    evidence = first_finding(triage(app, seconds=1), app, "memory_pressure")["evidence"]
    assert evidence["part"] == "tmpfs" and evidence["tmpfs_bytes"] >= 178 * MIB


@both_versions
def test_crashes_of_pid_1(image, container, trace, version):
    """The kernel spares PID 1 its own SIGABRT, so each of these ends in SIGSEGV."""
    troubles = image("troubles", version)
    for command, method, words in CRASHES:
        app = container(troubles)
        finding = first_finding(until_the_end(trace, app, command), app, "crash", method)
        assert words in finding["summary"]


@both_versions
@pytest.mark.parametrize("command, method, words", CRASHES)
def test_a_crash_that_is_over_before_it_is_read(image, container, trace, version, command, method,
                                                words):
    app = container(image("troubles", version))
    tracer = trace("triage", "--json", "-p", app.pid, "-d", 60)
    tracer.signal(signal.SIGSTOP)
    app.send(command)
    app.wait()
    tracer.signal(signal.SIGCONT)
    assert words in first_finding(tracer.finish(FOUND), app, "crash", method)["summary"]


def test_a_frame_whose_code_is_gone_skips_no_caller(workload, trace):
    """Optimized, CheckStock has no frame pointer, and once compiled it is in no file."""
    app = workload("troubles", 10, env={"DOTNET_TieredCompilation": 0})
    tracer = trace("triage", "--json", "-p", app.pid, "-d", 60)
    tracer.signal(signal.SIGSTOP)
    app.send("fail-deep")
    app.wait()
    tracer.signal(signal.SIGCONT)
    stack = first_finding(tracer.finish(FOUND), app, "crash", "FailFast")["stack"]
    own = [frame for frame in stack if frame.startswith("Troubles.")]
    assert own[:3] == [f"Troubles.Program.{name}()" for name in ("FailFast", "CheckStock", "Sell")]


@both_versions
def test_a_command_that_is_gone_before_it_is_read(app_command, trace, version):
    tracer = trace("triage", "--json", "--", *app_command("troubles", version), "crash-on-a-line")
    tracer.wait_for("waiting")
    pid = int(Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text().split()[0])
    tracer.signal(signal.SIGSTOP)
    tracer.write("go")
    wait_until(lambda: status(pid)["State"][0] == "Z", "the command to end")
    tracer.signal(signal.SIGCONT)
    finding, = tracer.finish(FOUND).events("finding", kind="crash")
    assert finding["method"] == "Troubles.Program.LoadSettings()"
    assert "unhandled Troubles.StockException: no warehouse is set" in finding["summary"]


@both_versions
def test_an_exit_after_a_caught_exception(workload, trace, version):
    app = workload("troubles", version)
    finding = first_finding(until_the_end(trace, app, "give-up"), app, "crash", "LoadSettings")
    assert "status 7 after catching Troubles.StockException" in finding["summary"]


@both_versions
def test_a_crash_at_start_up(app_command, clrbpf, version):
    tracer = clrbpf("triage", "--json", "--", *app_command("troubles", version), "crash",
                    expect=FOUND)
    finding, = tracer.events("finding", kind="crash")
    assert finding["method"] == "Troubles.Program.LoadSettings()"
    assert "no warehouse is set" in finding["summary"]


@both_versions
def test_a_crash_loop_is_one_finding(undisturbed, workload, trace, version):
    """Nothing holds these processes, so clrbpf may be too late for some of them."""
    name = unique_name()
    tracer = trace("triage", "--json", "--name", name, "-d", 60, wrapper=undisturbed.wrapper)
    for _ in range(5):
        workload("troubles", version, name=name, args=["crash"], wait=False).wait()
    finding, = [f for f in tracer.stop(FOUND).events("finding") if "no warehouse" in f["summary"]]
    assert finding["method"] == "Troubles.Program.LoadSettings()"
    assert finding["evidence"]["crashes"] >= 2


def test_a_killer_is_named_and_an_orderly_stop_is_no_crash(workload, trace):
    killed, stopped = workload("troubles"), workload("troubles")
    tracer = trace("triage", "--json", "-p", f"{killed.pid},{stopped.pid}", "-d", 60)
    killed.signal(signal.SIGKILL)
    stopped.signal(signal.SIGTERM)
    evidence = first_finding(tracer.finish(FOUND), killed, "crash")["evidence"]
    assert (evidence["signal"], evidence["sender"]) == ("SIGKILL", os.getpid())
    assert not tracer.events("finding", pid=stopped.pid)
    assert "was asked to stop" in tracer.events("verdict")[0]["notes"][0]


def browse(port, done, served):
    while not done.wait(0.005):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://127.0.0.1:{port}/products/{len(served) % 50}") as response:
            served.append(response.status)


@pytest.mark.parametrize("version", dotnet.ASPNETCORE, ids="net{}".format)
def test_healthy_services(undisturbed, workload, trace, clrbpf, cleanup, version):
    """One is idle, one is under load from before, and one starts while it is watched."""
    name = unique_name("shop")

    def start():
        app = workload("storefront", version, name=name, wrapper=undisturbed.wrapper)
        return app.ask("port")["result"]

    start()
    port = start()
    done, served = threading.Event(), []
    for _ in range(2):
        client = threading.Thread(target=browse, args=(port, done, served))
        client.start()
        cleanup.callback(client.join)
    cleanup.callback(done.set)

    tracer = trace("triage", "--json", "--name", name, "-d", 6)
    start()
    verdict, = tracer.finish(0).events("verdict")
    assert (verdict["result"], verdict["processes"]) == ("nothing_found", 3)
    kinds = re.findall(r"^  (\w+): ", clrbpf("triage", "--help").stdout, re.MULTILINE)
    assert verdict["checked"] == kinds and len(kinds) >= 15
    assert not any("was not checked" in sentence for sentence in verdict["unobserved"])
    assert len(served) > 100 and set(served) == {200}


def test_what_no_write_hides_is_not_called_checked(troubled, clrbpf):
    app = troubled(8, "counters")
    verdict, = clrbpf("triage", "--json", "--no-write", "-p", app.pid, "-d", "200ms").events()
    assert "stalled" in verdict["checked"] and "exception_storm" not in verdict["checked"]
    assert any("--no-write" in sentence for sentence in verdict["unobserved"])


def test_no_process_is_not_healthy(clrbpf):
    tracer = clrbpf("triage", "--name", unique_name(), "-d", "200ms", expect=1)
    assert "Nothing found" not in tracer.stdout
    assert "no .NET process" in tracer.stderr


@pytest.mark.sanitize
def test_until_keeps_the_moments_around_a_trigger(troubled, trace, clrbpf, tmp_path):
    app, path = troubled(10, "counters"), tmp_path / "incident.clrbpf"
    tracer = trace("triage", "-p", app.pid, "--until", "oom|finding", "--after", "0.5", "-o", path)
    app.ask("induce")
    text = tracer.finish(FOUND).stdout
    assert "induced_gc" in text.splitlines()[0] and "'finding' was met by" in text
    blamed = next(line for line in text.splitlines() if "stack" in line)
    assert ".TrimMemory() troubles.cs:" in blamed

    first_finding(clrbpf("triage", "--json", "-i", path, expect=FOUND), app, "induced_gc")
    relaxed = clrbpf("triage", "--json", "-i", path, "--threshold", "induced-gcs=999", expect=None)
    assert relaxed.events("verdict") and not relaxed.events("finding", kind="induced_gc")
    assert "TrimMemory" in clrbpf("report", path, "-o", "-").stdout
    assert "--force" in clrbpf("triage", "-p", app.pid, "-o", path, expect=1).stderr


@pytest.mark.parametrize("option, value, hint", [
    ("--until", "pause", "quoted"),
    ("--until", "finding:slow", "no such kind"),
    ("--threshold", "pause=5", "with its unit"),
])
def test_mistakes(clrbpf, option, value, hint):
    assert hint in clrbpf("triage", option, value, expect=2).stderr
