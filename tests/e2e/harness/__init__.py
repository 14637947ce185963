"""Support for the end-to-end tests and the benchmarks: see docs/internals/development.md."""

from devkit import REPOSITORY, csharp, dotnet

from .process import Process, wait_until
from .tracer import BUILD, CLRBPF, Tracer
from .workload import Workload, unique_name

VERSIONS = tuple(dotnet.RUNTIMES)

__all__ = ["BUILD", "CLRBPF", "REPOSITORY", "VERSIONS", "Process", "Tracer", "Workload", "csharp",
           "dotnet", "unique_name", "wait_until"]
