"""
Whether the first finding of `triage` names the cause of 20 incidents, and whether it is silent on
10 healthy programs that look like incidents: live and from the recording, on .NET 8 and 10. The
cases are in tests/workloads/scorecard.cs, and run ten at a time. The answers are model-labelled.
"""

import collections
import enum
import re
import time
from dataclasses import dataclass, field
from typing import Dict, Iterator, List, Mapping, NamedTuple, Sequence

from harness import Workload
from harness.tracer import Event

from . import _triage
from .framework import Bench

VERSIONS = (8, 10)
SOURCES = ("live", "recorded")
RUNS = 3
SETTLE_SECONDS = 10  # start-up is no incident
CRASH_AFTER_SECONDS = 4
PEER = r":PORT\b"


class Grade(enum.Enum):
    RIGHT = "right"
    SYMPTOM = "symptom without blame"
    WRONG = "wrong blame"
    MISSED = "missed"
    FALSE_ALARM = "false alarm"


@dataclass(frozen=True)
class Case:
    """The patterns are looked for in the first finding's summary, method and stack."""

    name: str
    category: str
    culprit: str = ""  # none if it is healthy
    says: str = ""  # needed as well
    involved: str = ""  # not the cause, but no wrong lead either
    env: Mapping[str, str] = field(default_factory=dict)


CASES = (
    Case("linked-tokens", "memory", r"LinkedTokens\.Stopping", involved="HandleMessage"),
    Case("root-scope", "memory", r"RootScope\.Container|_disposables", involved="RootScope",
         env={"DOTNET_gcServer": "1"}),
    Case("native-encoder", "memory", "CompressPayload"),
    Case("script-assemblies", "memory", "EvaluateScript"),
    Case("child-stderr", "waiting", "RunConverter"),
    Case("dead-consumer", "waiting", "EnqueueAuditAsync|AuditTrail", involved="PlaceOrderAsync"),
    Case("exit-flush", "waiting", "FlushLogs"),
    Case("unread-responses", "peers", f"CheckManifestAsync|{PEER}"),
    Case("refusing-broker", "peers", PEER, involved="JoinCluster"),
    Case("deaf-peer", "peers", f"WriteFrame|{PEER}", involved="Publish"),
    Case("stalled-body", "peers", f"DownloadFeedAsync|{PEER}"),
    Case("open-files", "pile-ups", r"SniffArchive|OpenFiles\.Archives"),
    Case("sender-threads", "pile-ups", "ResumeSession|SendQueued"),
    Case("timeout-timers", "pile-ups", "ReadWithTimeoutAsync"),
    Case("outbox-backlog", "pile-ups", "Undelivered|DeliverAsync", involved="AcceptMessages"),
    Case("idle-spinner", "spinning", "TakeNextEvent"),
    Case("corrupt-dictionary", "failures", "FindTenant"),
    Case("compiled-filters", "failures", r"CompiledFilters\.Matches"),
    Case("logger-recursion", "crashes", "WriteEntry|ReportSinkFailure", says="(?i)stack ?overflow"),
    Case("freed-constant", "crashes", "DescribeLibrary|gnu_get_libc_version"),
    Case("full-cache", "healthy"),
    Case("uncollected", "healthy",
         env={"DOTNET_GCgen0size": "0x20000000", "DOTNET_gcServer": "1",
              "DOTNET_GCDynamicAdaptationMode": "0"}),
    Case("batches", "healthy"),
    Case("idle-consumers", "healthy"),
    Case("long-polls", "healthy"),
    Case("subscriber", "healthy"),
    Case("many-files", "healthy"),
    Case("many-timers", "healthy"),
    Case("throttled-import", "healthy"),
    Case("deep-cancellations", "healthy"),
)


class Result(NamedTuple):
    case: Case
    version: int
    source: str
    grade: Grade
    findings: List[Event]


def grade(case: Case, findings: Sequence[Event], peer_port: int) -> Grade:
    if not case.culprit:
        return Grade.FALSE_ALARM if findings else Grade.RIGHT
    if not findings:
        return Grade.MISSED
    first = findings[0]
    text = "\n".join([first["summary"], first.get("method") or "", *(first.get("stack") or [])])
    if "Innocent" in text:
        return Grade.WRONG
    if re.search(case.culprit.replace("PORT", str(peer_port)), text):
        return Grade.RIGHT if re.search(case.says, text) else Grade.SYMPTOM
    if case.involved and re.search(case.involved, text):
        return Grade.SYMPTOM
    return Grade.WRONG if first.get("method") or "Scorecard." in text else Grade.SYMPTOM


def check_truth(case: Case, app: Workload) -> None:
    """A case that did not do its part says nothing about `triage`."""
    if case.category == "crashes":
        assert app.wait() < 0, app.describe()
    else:
        assert app.ask("truth")["result"]["count"] > 0, app.describe()


def score(cases: Sequence[Case], version: int) -> Iterator[Result]:
    with Bench(1) as bench:
        apps = [bench.workload("scorecard", version, args=[case.name], env=case.env)
                for case in cases]
        ports = [app.ask("truth")["result"]["peer"] for app in apps]
        time.sleep(SETTLE_SECONDS)
        recording = bench.scratch() / "triage.clrbpf"
        live = _triage.start(bench, "-p", ",".join(str(app.pid) for app in apps), "-o", recording)
        time.sleep(CRASH_AFTER_SECONDS)
        for case, app in zip(cases, apps):
            if case.category == "crashes":
                app.send("crash")
        _triage.finish(live)
        for case, app in zip(cases, apps):
            check_truth(case, app)
            app.close()
        for source, tracer in zip(SOURCES, (live, _triage.replay(bench, recording))):
            for case, app, port in zip(cases, apps, ports):
                findings = tracer.events("finding", pid=app.pid)
                yield Result(case, version, source, grade(case, findings, port), findings)


def print_counts(heading: str, groups: Mapping[str, Sequence[Result]]) -> None:
    print(f"\n| {heading} |", *(f"{each.value} |" for each in Grade))
    print("| --- " * (len(Grade) + 1) + "|")
    for name, results in groups.items():
        counts = collections.Counter(result.grade for result in results)
        print(f"| {name} |", *(f"{counts[each]} |" for each in Grade))


def run(bench: Bench) -> None:
    results = [result for version in VERSIONS for first in range(RUNS)
               for result in score(CASES[first::RUNS], version)]
    results.sort(key=lambda result: CASES.index(result.case))

    by_category: Dict[str, List[Result]] = collections.defaultdict(list)
    by_run: Dict[str, List[Result]] = collections.defaultdict(list)
    print()
    for result in results:
        where = f".NET {result.version}, {result.source}"
        by_category[result.case.category].append(result)
        by_run[f"{'incidents' if result.case.culprit else 'healthy'}, {where}"].append(result)
        print(f"- {result.case.name}, {where}: {result.grade.value}")
        for finding in result.findings:
            print(f"  - {_triage.describe(finding)}")
    print_counts("four times each", by_category)
    print_counts("once each", by_run)
    right = sum(result.grade is Grade.RIGHT for result in results)
    bench.goal(f"every answer is right: {right} of {len(results)}", right == len(results))
