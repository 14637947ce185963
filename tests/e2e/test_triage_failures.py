"""Triage of exceptions, JIT storms and crashes: live, and again from the recording."""

import json
import re
import signal
from pathlib import Path

import pytest

FOUND = 3
DEATHS = {
    "overflow": ("ResolveAlias", "died of a stack overflow, recursing in"),
    "native-fault": ("MeasureLabel", "SIGSEGV at address 0x10000000, in native code"),
    "wild-pointer": ("ReadHeader", "AccessViolationException"),
    "async-void": ("FetchAsync", "unhandled System.TimeoutException: no reply"),
    "fail-fast": ("CheckInvariants", ": the books do not balance"),
}


def first_findings(clrbpf, tracer, path):
    """By pid, after checking that the recording gives the same."""
    def gist(run):
        return [(f["pid"], f["kind"], f["method"], f["summary"]) for f in run.events("finding")]
    assert gist(clrbpf("triage", "--json", "-i", path, expect=FOUND)) == gist(tracer)
    return {finding["pid"]: finding for finding in reversed(tracer.events("finding"))}


def pids(apps):
    return ",".join(str(app.pid) for app in apps.values())


@pytest.mark.parametrize("version", [8, 10], ids="net{}".format)
def test_how_it_died(workload, trace, clrbpf, tmp_path, version):
    apps = {death: workload("failures", version) for death in DEATHS}
    path = tmp_path / "deaths.clrbpf"
    tracer = trace("triage", "--json", "-p", pids(apps), "-d", 60, "-o", path)
    for death, app in apps.items():
        app.send(death)
    found = first_findings(clrbpf, tracer.finish(FOUND), path)
    for death, (method, words) in DEATHS.items():
        finding = found[apps[death].pid]
        assert finding["kind"] == "crash" and words in finding["summary"], finding
        assert finding["method"].startswith(f"Failures.Program.{method}("), finding
        assert "Innocent" not in json.dumps(finding) and "last_exception" not in finding["evidence"]
    assert "libc.so" in found[apps["native-fault"].pid]["summary"]
    private = clrbpf("triage", "--json", "-i", path, "--no-messages", expect=FOUND).stdout
    assert "FailFast" in private and "the books" not in private


def test_a_message_of_fail_fast_is_not_read_unless_wanted(workload, trace):
    app = workload("failures")
    tracer = trace("triage", "--json", "-p", app.pid, "-d", 60, "--no-messages")
    app.send("fail-fast")
    text = tracer.finish(FOUND).stdout
    assert "FailFast" in text and "the books" not in text


@pytest.mark.parametrize("version", [8, 10], ids="net{}".format)
def test_a_caught_exception_is_not_blamed_when_no_frame_has_a_name(workload, trace, version):
    app = workload("failures", version)
    tracer = trace("exceptions", "--json", "-p", app.pid)
    tracer.signal(signal.SIGSTOP)
    app.send("fail-fast")
    app.wait()
    tracer.signal(signal.SIGCONT)
    end, = tracer.finish().events("exit")
    assert tracer.events("exception") and end["failed_fast"] and end["unhandled"] is None


@pytest.mark.parametrize("version", [6, 10], ids="net{}".format)
def test_failures_side_by_side(workload, clrbpf, tmp_path, version):
    expected = {
        "rethrow 5": ("exception_storm", "FetchAsync"),
        "corrupt": ("grave_exception", "LookUpPrice"),
        "bad-type": ("grave_exception", "ReadSettings"),
        "full-disk": ("grave_exception", "AppendJournal"),
        "regex": ("jit_storm", "MatchRoute"),
        "reload": ("jit_storm", "RunPlugIn"),
    }
    apps = {command: workload("failures", version) for command in [*expected, "rethrow 60"]}
    for command, app in apps.items():
        app.ask(*command.split())
    path = tmp_path / "failures.clrbpf"
    options = ["--threshold", "exceptions=20", "--ignore", "cpu_starved,memory_pressure"]
    tracer = clrbpf("triage", "--json", "-p", pids(apps), "-d", 4, "-o", path, *options,
                    expect=FOUND)
    found = first_findings(lambda *arguments, expect: clrbpf(*arguments, *options, expect=expect),
                           tracer, path)
    for command, (kind, method) in expected.items():
        finding = found[apps[command].pid]
        assert finding["kind"] == kind and f".{method}(" in finding["method"], finding
        assert "Innocent" not in json.dumps(finding["suspects"])
    assert 70 < found[apps["rethrow 5"].pid]["evidence"]["rethrown_percent"] < 80
    assert apps["rethrow 60"].pid not in found, "at most 17 failures a second, in 67 throws"


def test_a_hot_spot_has_its_lines(orders, undisturbed, trace):
    """Its garbage causes gen2 GCs, which cost far less than the query and the serializing."""
    shop = orders(10, wrapper=undisturbed.wrapper)
    shop.begin("hotlinq")
    shop.load(connections=16).wait_for(500)
    tracer = trace("triage", "--json", "-p", shop.service.pid, "-d", 4, wrapper=undisturbed.wrapper)
    finding = tracer.finish(FOUND).events("finding")[0]
    assert finding["kind"] == "cpu_hotspot", tracer.stdout
    source = (Path(__file__).parents[1] / "workloads/orders.cs").read_text().splitlines()
    named = [source[int(line) - 1] for line in re.findall(r"orders.cs:(\d+)", finding["summary"])]
    assert any("JsonSerializer.Serialize(related)" in line for line in named), finding


def test_threads_take_turns_when_their_stacks_cost_too_much(workload, clrbpf, tmp_path):
    app, path = workload("failures"), tmp_path / "pollers.clrbpf"
    app.ask("pollers", 200)
    verdict, = clrbpf("triage", "--json", "-p", app.pid, "-d", 3, "--budget", 1, "-o", path,
                      "--ignore", "cpu_starved").events()
    assert any(sentence.startswith("Sampled") and "thread stacks" in sentence
               for sentence in verdict["unobserved"]), verdict
