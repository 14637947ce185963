"""How many samples of PowerShell and of the C# compiler end in a frame that says nothing."""

import functools
import statistics
from typing import Callable

from harness.real_programs import Command, compiler, powershell, says_nothing

from .framework import Bench


def percent(bench: Bench, command: Command, condition: Callable[[str], bool]) -> float:
    tracer = bench.trace("profile", "-F", 997, "--format", "folded", "--", *command).finish()
    rows = [line.rsplit(";", 1)[1].rsplit(" ", 1) for line in tracer.lines]
    return (100 * sum(int(count) for leaf, count in rows if condition(leaf))
            / sum(int(count) for _, count in rows))


def run(bench: Bench) -> None:
    for program in (powershell, compiler):
        measure = functools.partial(percent, bench, program(bench.scratch()))
        samples = bench.compare(f"% of the samples of {program.__name__}", {
            "in `[stub]`": functools.partial(measure, lambda leaf: leaf == "[stub]"),
            "in an offset or `[unknown]`": functools.partial(measure, says_nothing)})
        bench.goal(f"under 5% of the samples of {program.__name__} say nothing",
                   statistics.median(samples["in an offset or `[unknown]`"]) < 5)
