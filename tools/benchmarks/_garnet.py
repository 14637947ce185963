"""Garnet, as a real server that was not written for these benchmarks."""

from typing import Any, Tuple

from harness import Process, dotnet
from harness.databases import reserve_port

from .framework import Bench


def start(bench: Bench, **env: Any) -> Tuple[Process, int]:
    """The server and its port."""
    home, port = bench.scratch(), bench.enter_context(reserve_port()).getsockname()[1]
    server = bench.own(Process([*dotnet.tool("garnet-server"), "--bind", "127.0.0.1", "--port",
                                port, "--memory", "512m", "--index", "32m"],
                               {**dotnet.ENVIRONMENT, "HOME": home, "TMPDIR": home, **env}))
    server.expect(lambda: "Ready" in server.stdout, "Garnet")
    return server, port
