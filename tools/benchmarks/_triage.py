"""Running `triage`, for the cases that judge it."""

import os
import shlex
from typing import Any

from harness import Tracer
from harness.tracer import Event

from .framework import Bench

# Such as `--ignore cpu_starved`, on a host that is not quiet.
OPTIONS = shlex.split(os.environ.get("CLRBPF_TRIAGE_OPTIONS", ""))
NOTHING_FOUND, FOUND = 0, 3


def start(bench: Bench, *arguments: Any) -> Tracer:
    return bench.trace("triage", "--json", *OPTIONS, *arguments)


def replay(bench: Bench, *arguments: Any) -> Tracer:
    return finish(bench.own(Tracer("triage", "--json", *OPTIONS, "-i", *arguments)))


def finish(tracer: Tracer) -> Tracer:
    assert tracer.wait() in (NOTHING_FOUND, FOUND), tracer.describe()
    return tracer


def describe(finding: Event) -> str:
    blamed = f" [{finding['method']}]" if finding.get("method") else ""
    return f"{finding['severity']} {finding['kind']}: {finding['summary']}{blamed}"
