"""
Writing and replaying a recording, on one core. Every event has a stack of 30 frames, and half are
throws with a message of their own.
"""

import json
import statistics
import subprocess

from harness import BUILD, CLRBPF

from ._costs import children_cpu_seconds
from .framework import Bench

GOAL = 100_000
SECONDS = 3


def run(bench: Bench) -> None:
    subprocess.run(["cmake", "--build", BUILD, "--target", "record_flood"], check=True,
                   stdout=subprocess.DEVNULL)
    path = bench.scratch() / "flood.clrbpf"
    totals = {}

    def write() -> float:
        output = subprocess.check_output([BUILD / "tests/record_flood", path, str(SECONDS)])
        totals.update(json.loads(output.splitlines()[-1]))
        return float(totals["events"] / max(SECONDS, totals["cpu_ns"] / 1e9))

    def replay() -> float:
        before = children_cpu_seconds()
        subprocess.run([CLRBPF, "exceptions", "-i", path], check=True, stdout=subprocess.DEVNULL)
        return float(totals["events"] / 2 / (children_cpu_seconds() - before))

    samples = bench.compare("events a second", {"writing": write, "`exceptions -i`": replay},
                            ratios=False)
    print(f"\n{totals['bytes'] / totals['events']:.0f} bytes an event")
    bench.goal(f"recording keeps up with {GOAL:,} events a second",
               statistics.median(samples["writing"]) >= GOAL)
