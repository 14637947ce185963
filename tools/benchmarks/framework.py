"""Paired, alternating runs, so that a machine's drift falls on every variant alike."""

import contextlib
import os
import platform
import re
import statistics
import tempfile
from pathlib import Path
from typing import Any, Callable, Dict, List, Mapping, Optional, Sequence, TypeVar, Union

from harness import Process, Tracer, Workload, dotnet, unique_name
from harness.workload import install

P = TypeVar("P", bound=Process)
Samples = Dict[str, List[float]]


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return (f"{os.cpu_count()} CPUs ({model[1] if model else platform.machine()}), "
            f"Linux {platform.release()}, load {os.getloadavg()[0]:.2f}")


def spread(values: Sequence[float]) -> str:
    """The median, then the lowest and the highest."""
    median = statistics.median(values)
    decimals = 0 if median >= 100 else 1 if median >= 10 else 2 if median >= 0.1 else 4
    return f"{median:,.{decimals}f} ({min(values):,.{decimals}f} to {max(values):,.{decimals}f})"


class Bench(contextlib.ExitStack):
    """Ends what a case started when the case is over."""

    def __init__(self, rounds: int):
        super().__init__()
        self.rounds = rounds
        self.missed: List[str] = []

    def scratch(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="clrbpf-")))

    def own(self, process: P) -> P:
        self.callback(process.close)
        return process

    def workload(self, source: Union[str, Path] = "basic", version: dotnet.Version = 8, *,
                 args: Sequence[Any] = (), env: Optional[Mapping[str, Any]] = None,
                 wrapper: Sequence[Any] = ()) -> Workload:
        name, folder = unique_name(Path(source).stem), self.scratch()
        command = install(folder, source, version, name)
        app = self.own(Workload([*wrapper, *command, *args], name, folder, env))
        app.wait_until_ready()
        return app

    def trace(self, *arguments: Any) -> Tracer:
        tracer = self.own(Tracer(*arguments))
        tracer.wait_until_tracing()
        return tracer

    def compare(self, what: str, variants: Mapping[str, Callable[[], float]],
                ratios: bool = True) -> Samples:
        """
        Runs each variant once to warm up, then once a round, in an order that rotates. Prints a
        table; its ratios are to the first variant's run of the same round.
        """
        names = list(variants)
        samples: Samples = {name: [] for name in names}
        for variant in variants.values():
            variant()
        for turn in range(self.rounds):
            for name in names[turn % len(names):] + names[:turn % len(names)]:
                samples[name].append(variants[name]())

        rows = [["", f"{what}: median (range) of {self.rounds}", "ratio"], ["---"] * 3]
        for name, values in samples.items():
            paired = [value / base for value, base in zip(values, samples[names[0]]) if base]
            ratio = spread(paired) if paired and name != names[0] else ""
            rows.append([name, spread(values), ratio])
        print()
        for row in rows:
            print("|", " | ".join(row if ratios else row[:2]), "|", flush=True)
        return samples

    def goal(self, description: str, met: bool) -> None:
        """A missed goal makes tools/bench exit with 1."""
        print(f"\nGoal {'met' if met else 'MISSED'}: {description}", flush=True)
        if not met:
            self.missed.append(description)
