"""
Making and drawing a report of a million events, and of ten million. Of each ten, four are CPU
samples (half of them with a stack not seen before), two are throws (most with a message of their
own), two are a collection and its pause, one is a new method and one a lock wait.
"""

import contextlib
import statistics
import subprocess
import time
from pathlib import Path
from typing import Tuple

from harness import BUILD, CLRBPF
from harness.browser import Browser
from harness.incident import Incident
from harness.process import status

from .framework import Bench

SECONDS_PER_MILLION = 1000
# Linear growth is 10; the rest allows for noise, since the larger report is made only once.
GROWTH_LIMIT = 12


def make_report(recording: Path) -> Tuple[float, float]:
    """Seconds, and peak memory in MB."""
    began = time.perf_counter()
    child = subprocess.Popen([CLRBPF, "report", recording], cwd=recording.parent,
                             stderr=subprocess.DEVNULL)
    peak_kb = 0
    # Not ru_maxrss, which a child inherits from this process.
    while child.poll() is None:
        peak_kb = max(peak_kb, int(status(child.pid).get("VmHWM", "0").split()[0]))
        time.sleep(0.01)
    assert child.returncode == 0, "clrbpf report failed"
    return time.perf_counter() - began, peak_kb * 1024 / 1e6


def run(bench: Bench) -> None:
    subprocess.run(["cmake", "--build", BUILD, "--target", "make_incident"], check=True,
                   stdout=subprocess.DEVNULL)
    folder = bench.scratch()
    million = Incident(folder / "million.clrbpf", SECONDS_PER_MILLION).path
    browser = bench.enter_context(contextlib.closing(Browser()))

    def draw(recording: Path = million) -> float:
        browser.driver.get("about:blank")
        began = time.perf_counter()
        browser.open(recording.with_suffix(".html"))
        elapsed = time.perf_counter() - began
        assert browser.rows("#gc") and not browser.complaints(), "the page did not draw"
        return elapsed

    samples = bench.compare("seconds for a million events",
                            {"making": lambda: make_report(million)[0], "drawing": draw},
                            ratios=False)
    making, drawing = (statistics.median(samples[name]) for name in ("making", "drawing"))
    memory = make_report(million)[1]
    larger = Incident(folder / "larger.clrbpf", 10 * SECONDS_PER_MILLION).path
    larger_making, larger_memory = make_report(larger)
    size, larger_size = (path.with_suffix(".html").stat().st_size / 1e6
                         for path in (million, larger))

    print("\n| events | making | memory | page | drawing |\n| --- | --- | --- | --- | --- |")
    print(f"| 1 million | {making:.1f} s | {memory:.0f} MB | {size:.1f} MB | {drawing:.2f} s |")
    print(f"| 10 million | {larger_making:.1f} s | {larger_memory:.0f} MB | {larger_size:.1f} MB "
          f"| {draw(larger):.2f} s |")
    bench.goal("a million events take under 5 s to make", making < 5)
    bench.goal("their page is under 20 MB", size < 20)
    bench.goal("it draws in under 2 s", drawing < 2)
    bench.goal(f"ten times the events take under {GROWTH_LIMIT} times the time and the memory",
               max(larger_making / making, larger_memory / memory) < GROWTH_LIMIT)
