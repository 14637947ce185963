"""A target that is broken or lies gets a reason, and its honest neighbour is still traced."""

import io
import json
import os
import shutil
import struct
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from harness import Workload, unique_name, wait_until
from harness.runtime_state import Runtime
from oracles import EXCEPTION, check_throws

pytestmark = pytest.mark.sanitize

HONEST_FRAME = "Basic.Program.Main()"
UNSAFE = set("\x1b\a\r\x9b\u202e")
# Offsets in an ELF header, and in a section's.
E_SHOFF, SH_ADDR, SH_SIZE = 0x28, 0x10, 0x20


def damaged_copies(library):
    """The loader reads no section headers, so each of these still runs."""
    original = library.read_bytes()
    elf = ELFFile(io.BytesIO(original))

    def with_number(offset, number):
        return original[:offset] + struct.pack("<Q", number) + original[offset + 8:]

    def header_of(section):
        return elf["e_shoff"] + elf.get_section_index(section) * elf["e_shentsize"]

    code = elf.get_section_by_name(".text")["sh_addr"]
    yield with_number(E_SHOFF, len(original) - 100)
    yield with_number(E_SHOFF, 1 << 62)
    yield with_number(header_of(".eh_frame_hdr") + SH_SIZE, (1 << 64) - 8)
    yield with_number(header_of("__tracepoints") + SH_ADDR, code)


def test_malformed_runtime_binaries(app_command, own, scratch, workload, trace, clrbpf):
    family = unique_name()
    command = app_command(name=f"{family}-bad", private_runtime=True)
    (library,) = command[0].parent.rglob("libcoreclr.so")
    broken = []
    for content in damaged_copies(library):
        library.unlink()
        library.write_bytes(content)
        broken.append(own(Workload(command, family, scratch())))
        broken[-1].wait_until_ready()
    honest = workload(name=f"{family}-ok")

    listed = clrbpf("ps", "--json", "--name", f"{family}-*")
    tracer = trace("exceptions", "--json", "--name", f"{family}-*")
    for app in broken:
        app.ask("throw")
    check_throws(tracer, honest)
    # With only its tracepoints damaged, a runtime is traced as one that has none.
    assert tracer.summary(broken.pop().pid)["exceptions_by_type"] == {EXCEPTION: 1}
    for app in broken:
        (line,) = listed.events("process", pid=app.pid)
        assert line["traceable"] is False and line["reason"]
        assert tracer.events("lost", pid=app.pid, reason=line["reason"])
        assert tracer.summary(app.pid)["exception_count"] is None


def tie_code_ranges_in_a_loop(pid, version, address):
    """Those that the runtime keeps to find the code at `address`."""
    def word(at):
        return struct.unpack("<Q", os.pread(memory.fileno(), 8, at))[0]

    with open(f"/proc/{pid}/mem", "r+b", 0) as memory:
        node = word(Runtime(pid).export("g_dacTable"))
        if version == 7:  # a list: the first range becomes its own successor
            node = word(node)
            os.pwrite(memory.fileno(), struct.pack("<Q", node), node + 24)
        else:  # a tree of lists: so does the one for this address, now empty
            for shift in range(49, 16, -8):
                node = word(node + 8 * (address >> shift & 0xff)) & ~1
            os.pwrite(memory.fileno(), struct.pack("<QQQ", node, 0, 0), node)


@pytest.mark.parametrize("version", [7, 8])
def test_cyclic_runtime_tables(workload, clrbpf, version):
    liar, honest = workload("liar", version, env={"DOTNET_TieredCompilation": 0}), workload()
    main = next(line for line in clrbpf("perfmap", liar.pid, "-o", "-").lines if ".Main()" in line)
    tie_code_ranges_in_a_loop(liar.pid, version, int(main.split()[0], 16))

    run = clrbpf("stack", "-p", f"{liar.pid},{honest.pid}")
    assert HONEST_FRAME in run.stdout and "Liar.Program.Main()" not in run.stdout
    assert run.stderr.count("run in a circle") == 1 and str(liar.pid) in run.stderr
    assert "run in a circle" in clrbpf("perfmap", liar.pid, "-o", "-", expect=None).stderr


def test_perf_maps_that_lead_nowhere_or_out_of_the_container(image, container, workload, scratch,
                                                             clrbpf):
    def stacks():
        run = clrbpf("stack", "-p", f"{liar.pid},{honest.pid}")
        assert HONEST_FRAME in run.stdout and "Liar.Program.Main()" in run.stdout
        return run.stdout + run.stderr

    layer = image("liar")
    (layer.root / "maps").mkdir()
    liar = container(layer, env={"DOTNET_PerfMapEnabled": 3, "DOTNET_PerfMapJitDumpPath": "/maps"})
    honest = workload()
    folder = Path(f"/proc/{liar.pid}/root/maps")
    inside, on_the_host = folder / "perf-1.map", scratch() / "perf-1.map"
    liar.ask("nameless")
    wait_until(lambda: "::(" in inside.read_text(), "the method to be listed")
    inside.write_text(inside.read_text().replace("::(", "::Nameless("))
    wait_until(lambda: "Nameless(...)" in stacks(), "the thread to reach its code")
    on_the_host.write_text(inside.read_text().replace("Nameless", "secret"))

    os.truncate(inside, 8 << 30)
    assert "8.00GiB long" in stacks()
    inside.unlink()
    os.mkfifo(inside)
    assert "not a regular file" in stacks()
    inside.unlink()
    inside.symlink_to(on_the_host)
    assert "it is a link" in (said := stacks()) and "secret" not in said

    shutil.rmtree(folder)
    for way_out in (on_the_host.parent, f"../../../../..{on_the_host.parent}"):
        folder.symlink_to(way_out)
        assert "secret" not in stacks()
        folder.unlink()


def assert_is_harmless(output, *words):
    output.encode()  # fails on the harness's stand-ins for bytes that are not UTF-8
    assert not UNSAFE & set(output)
    assert not any(line.startswith(("\\x9b", "\\u009b", "\ufffd")) for line in output.splitlines())
    assert not [word for word in words if word not in output], output


def test_names_with_control_characters_and_invalid_text(workload, trace, clrbpf, serve, scratch):
    liar, honest = workload("liar", name="app\x1b[2J\n\x9b\u202e"), workload()
    both, recording = ("-p", f"{liar.pid},{honest.pid}"), scratch() / "names.clrbpf"
    server = serve(*both)
    recorder = trace("record", *both, "-o", recording)
    expected = {("exceptions", "--stacks"): ("Type", "Method", "message", EXCEPTION),
                ("jit",): ("Method",),
                ("alloc",): ("Type",),
                ("events", "--clrevents", "exception+jit"): ("Type", "Method", "message"),
                ("profile", "--wall", "--idle", "--format", "folded"): ("Method",)}
    live = {command: trace(*command, *both, wait=False) for command in expected}
    as_json = trace("exceptions", "--json", *both)
    for tracer in live.values():
        tracer.wait_until_tracing()
    liar.ask("poison")
    honest.ask("throw")
    line = as_json.wait_for("exception", count=5, pid=liar.pid)[0]
    assert line["message"] == "message\x1b[2J\a\r\n\x9b\u202e\ufffd\ufffd"
    assert line["type"].startswith("Type\x1b") and line["process"] == liar.name

    server.wait_for_metric("dotnet_exceptions_total", 1, pid=liar.pid)
    assert_is_harmless(server.page(), "Type", EXCEPTION)
    assert_is_harmless(as_json.stop().stdout + as_json.stderr + recorder.stop().stderr)
    for command, tracer in live.items():
        assert_is_harmless(tracer.stop().stdout + tracer.stderr, *expected[command])
    for command, words in {("ps", *both): ("app",),
                           ("stack", *both): ("thread", "raw", HONEST_FRAME),
                           ("top", "--batch", "-d", 1, *both): ("app",),
                           ("perfmap", liar.pid, "-o", "-"): ("Method",),
                           ("report", recording, "-o", "-"): ("Type",),
                           ("exceptions", "-i", recording): ("message",)}.items():
        run = clrbpf(*command)
        assert_is_harmless(run.stdout + run.stderr, *words)
    threads = clrbpf("stack", "--json", *both)
    assert_is_harmless(threads.stdout, "raw")
    assert all(map(json.loads, threads.lines))
