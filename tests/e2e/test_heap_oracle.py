"""`heap` agrees with dotnet-dump, also on programs from elsewhere."""

import re
import socket
import subprocess
from collections import Counter

import pytest

from harness import dotnet
from harness.databases import reserve_port
from oracles import nodes_under

# The dump and the look are seconds apart, in which an idle worker of the pool could retire.
STEADY = {**dotnet.ENVIRONMENT, "DOTNET_ThreadPool_ThreadsToKeepAlive": -1}
SMALLEST_OBJECT = 24


class Dump:
    def __init__(self, pid, folder, kind):
        self.path, self.env = folder / "core", {**dotnet.ENVIRONMENT, "TMPDIR": folder,
                                                "HOME": folder}
        self.run("collect", "-p", str(pid), "--type", kind, "-o", self.path)

    def run(self, *arguments):
        return subprocess.run([*dotnet.tool("dotnet-dump"), *arguments], env=self.env, check=True,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout

    def ask(self, *commands):
        return self.run("analyze", self.path,
                        *(word for command in (*commands, "exit") for word in ("-c", command)))


def plain(name):
    """Without type arguments, which the tools spell differently. A made-up name gets a mark."""
    name = re.sub(r"(^|[+.< ])<[^<>]*>", r"\1{", name)
    for _ in range(name.count("<")):
        name = re.sub(r"<[^<>]*>", "", name)
    return name.replace("+", ".")


def check_counts(run, statistics):
    theirs, ours = Counter(), Counter()
    for count, name in re.findall(r"^ *[0-9a-f]{12,} +([\d,]+) +[\d,]+ (.+)", statistics, re.M):
        theirs[plain(name)] += int(count.replace(",", ""))
    for line in run.events("heap_type"):
        ours[plain(line["type"])] += line["count"]
    written = [name for name in theirs if "{" not in name]
    # SOS misses thread statics from .NET 9, and knows which words of a stack are stale.
    leeway = sum(node["retained_bytes"] for node in
                 nodes_under(run, "thread statics", "stack of thread")
                 if node["via"] or not node["parent"])

    assert len(written) > 50 and [name for name in written if ours[name] < theirs[name]] == []
    assert sum(ours[name] == theirs[name] for name in written) > 0.9 * len(written)
    assert 0 <= ours.total() - theirs.total() <= leeway / SMALLEST_OBJECT
    return ours


def check_path(holder, path):
    """What holds an object alone is on every path to it, in that order."""
    steps = iter(re.findall(r"-> [0-9a-f]+ +(.*)", path))
    for step in holder["text"].removesuffix(" (shared)").split(" -> ")[1:]:
        name = re.match(r"(?:[\d,]+ x )?(\w+)", step)[1]
        assert any(name in theirs for theirs in steps), f"{holder['text']} against {path}"


@pytest.fixture
def compare(clrbpf):
    def run(pid, folder, type_name, count, dump_kind="Heap"):
        dump = Dump(pid, folder, dump_kind)
        look = clrbpf("heap", "--json", "--nodes", "-p", pid)
        holder = clrbpf("heap", "--json", "--type", type_name, "-p", pid).events("heap_holder")[0]
        statistics = dump.ask("dumpheap -stat -live")
        table = re.search(rf"^ *(\w+) .* {re.escape(type_name)}$", statistics, re.M)[1]
        address = re.findall(r"^ *([0-9a-f]{12,})$", dump.ask(f"dumpheap -mt {table} -short"),
                             re.M)[count // 2]

        assert check_counts(look, statistics)[plain(type_name)] == holder["count"] == count
        check_path(holder, dump.ask(f"gcroot {address}").split("\n\n")[1])
    return run


def test_known_objects(workload, compare, version):
    app = workload("heaps", version)
    app.ask("build")
    compare(app.pid, app.folder, "Heaps.Leaf", 10_000)


def test_powershell(spawn, scratch, compare):
    script = ("$jar = @{}; 1..5000 | % { $jar[$_] = [pscustomobject]@{ C = [Net.Cookie]::new() } };"
              "'ready'; [Console]::In.ReadLine()")
    home = scratch()
    shell = spawn(dotnet.program("pwsh", "powershell=7.5.4"), "-NoProfile", "-Command", script,
                  env={**STEADY, "HOME": home, "TMPDIR": home,
                       "POWERSHELL_TELEMETRY_OPTOUT": 1, "POWERSHELL_UPDATECHECK": "Off"})
    shell.expect(lambda: "ready" in shell.stdout, "PowerShell")
    compare(shell.pid, home, "System.Net.Cookie", 5000, "Full")  # SOS crashes on less


def command(*words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words)


def test_garnet_with_a_million_keys(spawn, scratch, cleanup, compare):
    home, port = scratch(), cleanup.enter_context(reserve_port()).getsockname()[1]
    garnet = spawn(*dotnet.tool("garnet-server"), "--bind", "127.0.0.1", "--port", port,
                   "--memory", "512m", "--index", "32m",
                   env={**STEADY, "HOME": home, "TMPDIR": home})
    garnet.expect(lambda: "Ready" in garnet.stdout, "Garnet")
    with socket.create_connection(("127.0.0.1", port)) as client, client.makefile("rb") as replies:
        for batch in range(1000):  # strings lie in its log, and only hashes are objects
            keys = [b"key:%d" % (batch * 1000 + i) for i in range(1000)]
            client.sendall(command(b"MSET", *(word for key in keys[50:] for word in (key, b"v")))
                           + b"".join(command(b"HSET", key, b"f", b"v") for key in keys[:50]))
            assert {replies.readline() for _ in range(51)} == {b"+OK\r\n", b":1\r\n"}
        client.sendall(command(b"DBSIZE"))
        assert replies.readline() == b":1000000\r\n"
        compare(garnet.pid, home, "Garnet.server.HashObject", 50_000)
