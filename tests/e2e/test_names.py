"""Managed names against the runtime's own perf map and jitdump, and `clrbpf perfmap`."""

import json
import os
import re
import struct
import subprocess
import time
from collections import namedtuple
from pathlib import Path

import pytest

from harness import BUILD, dotnet

Listed = namedtuple("Listed", "start size text")
Code = namedtuple("Code", "kind start size tier module name")

SHAPES = {
    "Shop.Orders.Price(Int32)",
    "Shop.Orders.Price(String, Int64&, Int32[,], Byte[][], UIntPtr)",
    "Shop.Orders.PriceAsync(Int32)",
    "Shop.Orders.PriceAsync(...)",
    "Shop.Orders.PriceAsync{lambda#1}(...)",
    "Shop.Orders.Lines(...)",
    "Shop.Orders.Discount{lambda#2}(Int32)",
    "Shop.Orders.Discount.Round(Int32, {closure}&)",
    "Shop.Orders.Raw(Void*, delegate*, Guid&)",
    "Shop.Shelf<Int32>.Put(Int32, List<Int32>)",
    "Shop.Shelf<__Canon>.Put(__Canon, List<__Canon>)",
    "Shop.Shelf<Int32>.Label<Double>.Print(Int32, Double)",
    "Shop.Shelf<KeyValuePair<Int32, __Canon>>.Map<T>(Func<KeyValuePair<Int32, __Canon>, T>)",
    "System.Console.WriteLine(Object)",
    "lambda_method1(...)",
}


class Oracle:
    """The runtime's own files, in a folder that is moved away so that clrbpf cannot read them."""

    def __init__(self, parent):
        self.folder = parent / "maps"
        self.folder.mkdir()
        # Unless stubs are left out, .NET 10 gives up on its jitdump at the first block of them.
        self.env = {"DOTNET_PerfMapEnabled": 1, "DOTNET_PerfMapJitDumpPath": self.folder,
                    "DOTNET_PerfMapStubGranularity": 4}

    def hide(self):
        self.folder = self.folder.rename(self.folder.with_name("hidden"))

    def methods(self):
        listed = {}
        dump, at = next(self.folder.glob("jit-*.dump")).read_bytes(), 40
        while at + 56 < len(dump) and b"\0" in dump[at + 56:at + 8192]:
            length, start, size = struct.unpack_from("<4xI24xQQ", dump, at)
            listed[start] = Listed(start, size, dump[at + 56:dump.index(0, at + 56)].decode())
            at += length
        for line in next(self.folder.glob("perf-*.map")).read_text().split("\n")[:-1]:
            start, size, text = line.split(" ", 2)
            listed[int(start, 16)] = Listed(int(start, 16), int(size, 16), text)
        return [method for method in listed.values() if not method.text.startswith("stub")]

    def address_of(self, text):
        return next(method.start for method in self.methods() if text in method.text)


class Names:
    """tests/drivers/ask_names.c, attached to a process."""

    def __init__(self, process):
        self.process = process
        self.ask(["spell"])

    def ask(self, requests):
        before = len(self.process.lines)
        self.process.write("\n".join(requests))
        self.process.expect(lambda: len(self.process.lines) == before + len(requests), "answers")
        return [line[:-1] for line in self.process.lines[before:]]

    def find_all(self, addresses, ns=""):
        answers = (line.split("\t") for line in self.ask([f"find {a:x}{ns}" for a in addresses]))
        return [Code(kind, int(start, 16), int(size, 16), *rest)
                for kind, start, size, *rest in answers]

    def find(self, address, ns=None):
        return self.find_all([address], f" {ns}" if ns else "")[0]


@pytest.fixture
def oracle(scratch):
    return Oracle(scratch())


@pytest.fixture
def names(spawn):
    return lambda app: Names(spawn(BUILD / "tests/ask_names", app.pid))


@pytest.fixture
def usual_map(cleanup):
    def path_for(app):
        path = Path(f"/tmp/perf-{app.pid}.map")
        cleanup.callback(path.unlink, missing_ok=True)
        return path
    return path_for


def assert_agreement(names, methods, at_least):
    """Each method's first and last byte have its name, which is the runtime's, respelled."""
    expected = names.ask([f"spell {method.text}" for method in methods])
    first = names.find_all(method.start for method in methods)
    last = names.find_all(method.start + method.size - 1 for method in methods)
    wrong = []
    for method, name, code, end in zip(methods, expected, first, last):
        # The speller is on both sides, so check plain names without it too.
        plain = re.search(r"\] ([\w.]+)::(\w+)\(", method.text)
        if not (name and code.name == end.name == name and code.start == method.start
                and (not plain or plain[1] == "dynamicClass"
                     or re.match(re.escape(f"{plain[1]}.{plain[2]}") + "[(<]", code.name))):
            wrong.append((method.text, name, code, end))
    print(f"{len(methods) - len(wrong)} of {len(methods)} agree")
    assert len(methods) >= at_least
    assert len(wrong) <= len(methods) / 1000, wrong[:10]
    return first


def names_in(text):
    return {line.split(" ", 2)[2] for line in text.splitlines()}


@pytest.mark.sanitize
def test_names_agree_with_the_runtimes_own(version, workload, oracle, names):
    app = workload("names", version, env=oracle.env)
    oracle.hide()
    found = assert_agreement(names(app), oracle.methods(), 2000)
    assert SHAPES <= {code.name for code in found}
    assert sum(code.kind == "ready_to_run" and "<" in code.name for code in found) > 300
    # This type is defined by an assembly that was loaded from bytes and can be unloaded.
    assert any(code.name == "System.Collections.Generic.List<Token>..cctor()" for code in found)
    assert ([code.name for code in found if code.tier == "tier1_osr" and code.module == "names"]
            == ["Shop.Orders.Total()"] * (version > 6))
    assert {code.module for code in found if code.name.startswith("Shop.")} == {"names"}


@pytest.mark.parametrize("version", [6, 10])
def test_events_spell_methods_as_the_tables_do(version, app_command, trace, clrbpf):
    # Without precompiled code, every method that runs comes as an event.
    tracer = trace("jit", "--json", "--", *app_command("names", version),
                   env={"DOTNET_ReadyToRun": 0})
    tracer.expect(lambda: "Workload.Answer(" in tracer.stdout, "the workload")
    events = [json.loads(line) for line in tracer.lines[:] if line.startswith('{"event":"jit"')]
    compiled = {event["method"] for event in events if not event["dynamic"]}
    listed = names_in(clrbpf("perfmap", events[0]["pid"], "-o", "-").stdout)
    tracer.write("exit 0")
    assert len(compiled) > 2000
    assert len(compiled - listed) <= len(compiled) / 1000, sorted(compiled - listed)[:10]


def test_names_agree_in_powershell(spawn, scratch, oracle, names):
    script = ("Get-ChildItem / | Sort-Object Name | ConvertTo-Json -Depth 1 -WarningAction Ignore"
              " | Out-Null; Get-Date | Format-List | Out-Null; 'ready'; [Console]::In.ReadLine()")
    home = scratch()
    shell = spawn(dotnet.program("pwsh", "powershell=7.5.4"), "-NoProfile", "-Command", script,
                  env={**dotnet.ENVIRONMENT, **oracle.env, "HOME": home, "TMPDIR": home,
                       "POWERSHELL_TELEMETRY_OPTOUT": 1, "POWERSHELL_UPDATECHECK": "Off"})
    shell.expect(lambda: "ready" in shell.stdout, "PowerShell")
    oracle.hide()
    assert_agreement(names(shell), oracle.methods(), 8000)


def test_a_single_file_app_is_named_alive_and_after_it_has_gone(workload, oracle, names, clrbpf):
    app = workload("names", env=oracle.env, single_file=True)
    oracle.hide()
    methods, later = oracle.methods(), names(app)
    assert SHAPES <= {code.name for code in assert_agreement(names(app), methods, 2000)}
    listed = {line.split()[0] for line in clrbpf("perfmap", app.pid, "-o", "-").lines}
    assert {f"{method.start:x}" for method in methods} <= listed
    later.ask(["note"])
    app.exit()
    assert_agreement(later, [method for method in methods if "[PreJIT]" in method.text], 1500)


def test_precompiled_code_is_named_after_its_container_has_gone(image, container, clrbpf, names):
    app = container(image("names", 10))
    lines = [line.split(" ", 2) for line in clrbpf("perfmap", app.pid, "-o", "-").lines[1:]]
    addresses = [int(start, 16) for start, _, _ in lines[::50]]
    alive, later = names(app).find_all(addresses), names(app)
    later.ask(["note"])
    app.exit()
    precompiled = [code for code in alive if code.kind == "ready_to_run"]
    assert len(precompiled) > 500
    assert later.find_all(code.start for code in precompiled) == precompiled


def test_a_process_that_exits_keeps_its_names(workload, oracle, names):
    app = workload("names", env=oracle.env)
    oracle.hide()
    asked = names(app)
    addresses = [oracle.address_of("Orders::Price(int32)"), oracle.address_of("lambda_method1(")]
    alive = asked.find_all(addresses)
    app.exit()
    assert [code.name for code in alive] == ["Shop.Orders.Price(Int32)", "lambda_method1(...)"]
    assert asked.find_all(addresses) == alive


@pytest.mark.parametrize("version", [6, 8, 10, 11])
def test_freed_code_does_not_lend_its_name_to_the_next(version, workload, oracle, names):
    app = workload("names", version, env=oracle.env)
    oracle.hide()
    asked, owners = names(app), {}
    for name in (f"Round{number}" for number in range(50)):
        app.ask("free")
        app.ask("emit", name)
        address = oracle.address_of(f"::{name}(")
        # A sample from between two readings could be either method's.
        assert asked.find(address).name in (f"{name}(...)", "")
        assert asked.find(address).name == f"{name}(...)"
        if address in owners:
            earlier, when = owners[address]
            assert asked.find(address, when).name == f"{earlier}(...)"
            return
        owners[address] = name, time.monotonic_ns()
        asked.find(address)
    pytest.fail("the runtime never used an address twice")


@pytest.mark.sanitize
def test_methods_of_an_assembly_builder_as_it_grows(version, workload, oracle, names):
    app = workload("names", version, env=oracle.env)
    oracle.hide()
    asked = names(app)
    for name in "Early", "Late":
        app.ask("build", name)
        for owner in f"Made.{name}A", f"Made.{name}B":
            for method in "First", "Second":
                found = asked.find(oracle.address_of(f"{owner}::{method}("))
                assert (found.module, found.name) == ("Rules", f"{owner}.{method}(Int32)")


@pytest.mark.parametrize("kept", ["perf-*.map", "jit-*.dump"])
def test_the_runtimes_own_files_name_what_was_never_seen_alive(kept, workload, oracle, names):
    app = workload("names", env=oracle.env)
    app.ask("emit", "Late")
    unwanted = next(path for path in oracle.folder.glob("*")
                    if path.match("*.dump" if kept.endswith("map") else "perf-*.map"))
    asked, address = names(app), oracle.address_of("::Late(")
    unwanted.unlink()
    app.exit()
    assert asked.find(address).name == "Late(...)"
    assert asked.find(address).tier == "full_opts"


def plant_fifo(path):
    os.mkfifo(path)
    return "not a regular file"


def plant_link(path):
    path.with_name("secret").write_text("1000 10 secret\n")
    path.symlink_to("../tmp/secret")
    return "it is a link"


def plant_gigabytes(path):
    path.write_text("1000 10 huge\n")
    os.truncate(path, 8 << 30)
    return "8.00GiB long"


def plant_strangers(path):
    path.write_text("1000 10 planted\n")
    os.chown(path, 1234, 1234)
    return "another user"


def plant_stale(path):
    path.write_text("1000 10 stale\n")
    os.utime(path, (time.time() - 3600,) * 2)


def test_a_map_is_read_in_the_targets_own_root_unless_it_is_suspect(image, container, names,
                                                                    cleanup):
    app = container(image("names"))
    folder = os.open(f"/proc/{app.pid}/root/tmp", os.O_RDONLY)
    cleanup.callback(os.close, folder)
    path = Path(f"/proc/self/fd/{folder}/perf-1.map")
    plants = {plant: names(app) for plant in (plant_fifo, plant_link, plant_gigabytes,
                                              plant_strangers, plant_stale)}
    trusting = names(app)
    app.exit()  # from here on, only a map could name anything
    for plant, asked in plants.items():
        reason = plant(path)
        assert asked.find(0x1008).kind == "none"
        if reason:
            asked.process.expect(lambda: reason in asked.process.stderr, reason)
        path.unlink()

    path.write_text("1000 10 first\n2000 10 sec")
    assert trusting.find(0x1008).name == "first"
    with path.open("a") as growing:
        growing.write("ond\n")
    assert trusting.find(0x2008).name == "second"


def test_perfmap_writes_where_tools_look_and_refreshes_its_own(workload, clrbpf, usual_map):
    app = workload("names", 10, env={"DOTNET_EnableDiagnostics": 0})
    path = usual_map(app)
    path.write_text("someone else's")
    assert "--force" in clrbpf("perfmap", app.pid, expect=1).stderr
    clrbpf("perfmap", app.pid, "--force")
    assert SHAPES <= names_in(path.read_text())
    app.ask("emit", "Late")
    clrbpf("perfmap", "-p", app.pid)
    assert "Late(...)" in names_in(path.read_text())


def test_perfmap_leaves_the_runtimes_map_alone(workload, clrbpf, usual_map, scratch):
    app = workload("names", env={"DOTNET_PerfMapEnabled": 3})
    path, other = usual_map(app), scratch() / "other.map"
    Path(f"/tmp/perfinfo-{app.pid}.map").unlink(missing_ok=True)
    assert "-o" in clrbpf("perfmap", app.pid, "--force", expect=1).stderr
    assert "Shop.Orders::Price(int32)" in path.read_text()
    clrbpf("perfmap", app.pid, "-o", other)
    assert SHAPES <= names_in(other.read_text())


def test_perfmap_explains_bad_targets(clrbpf):
    assert "not running .NET" in clrbpf("perfmap", os.getpid(), expect=1).stderr
    assert "no process" in clrbpf("perfmap", 2**31 - 1, expect=1).stderr
    assert "PID" in clrbpf("perfmap", expect=2).stderr


def test_perf_names_a_containers_frames_from_the_map(image, container, clrbpf, usual_map, scratch):
    app, data = container(image("names")), scratch() / "perf.data"
    outside = usual_map(app)
    outside.unlink(missing_ok=True)

    def perf(*arguments):
        return subprocess.run(["perf", *map(str, arguments)], check=True, text=True,
                              capture_output=True, env={**os.environ, "HOME": data.parent}).stdout

    app.ask("spin")
    perf("record", "-N", "-B", "-e", "cpu-clock", "-p", app.pid, "-o", data, "sleep", 1)
    app.ask("emit", "Stop")
    clrbpf("perfmap", app.pid, "--perf-data", data)
    assert "Names.Spin()" in perf("script", "-i", data, "-F", "ip,sym")
    inside = Path(f"/proc/{app.pid}/root/tmp/perf-1.map")
    assert SHAPES <= names_in(inside.read_text()) and not outside.exists()
    assert "perf record" in clrbpf("perfmap", app.pid, "--perf-data", inside, expect=1).stderr

    # A link in place of its /tmp must not lead the map to a folder of the host's.
    inside.parent.rename(inside.parent.with_name("moved"))
    inside.parent.symlink_to(data.parent)
    clrbpf("perfmap", app.pid)
    assert outside.exists() and not (data.parent / "perf-1.map").exists()
