"""What counts as a .NET process: the content of what it has loaded, whatever the names say."""

import shutil
import struct
import subprocess
import sys

import pytest

from harness import dotnet

EM_AARCH64 = 183

# Loads a library with the dynamic loader, or maps it as an emulator or a debugger would.
HOST = """
import ctypes, mmap, os, sys, threading
how, path = sys.argv[1:]
if how == "load":
    library = ctypes.CDLL(path, os.RTLD_LAZY)
elif how == "debug":
    whole = mmap.mmap(os.open(path, os.O_RDONLY), 0, access=mmap.ACCESS_COPY)
else:
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_size_t
    libc.mmap.argtypes = [ctypes.c_size_t] * 6
    size = os.path.getsize(path) // mmap.PAGESIZE * mmap.PAGESIZE
    start = libc.mmap(0, size, mmap.PROT_READ, mmap.MAP_PRIVATE, os.open(path, os.O_RDONLY), 0)
    libc.mprotect(ctypes.c_size_t(start + size - mmap.PAGESIZE), mmap.PAGESIZE,
                  mmap.PROT_READ | mmap.PROT_WRITE)
threading.Thread(target=sys.stdin.read).start()
print("ready", flush=True)
"""


@pytest.fixture
def host(spawn):
    def start(how, path):
        process = spawn(sys.executable, "-c", HOST, how, path)
        process.expect(lambda: process.lines, "the library to be mapped")
        return process.pid
    return start


@pytest.fixture
def listed(clrbpf):
    return lambda pid: clrbpf("ps", "--json", "-p", pid).events("process")[0]


@pytest.mark.parametrize("source, runtime", [
    ("void coreclr_initialize(void) {} void mono_jit_init_version(void) {}", "Mono"),
    ('__attribute__((section("__managedcode"))) void Main(void) {}', "NativeAOT"),
    ("int DotNetRuntimeDebugHeader = 1;", "NativeAOT"),
], ids=["mono", "aot-section", "aot-export"])
def test_other_runtimes_get_a_reason(scratch, host, listed, source, runtime):
    library = scratch() / "libcoreclr.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=source.encode(),
                   check=True)
    line = listed(host("load", library))
    assert line["runtime"] == runtime and line["traceable"] is False and runtime in line["reason"]


@pytest.mark.parametrize("machine, reason", [(None, "emulator"), (EM_AARCH64, "architecture")])
def test_emulated_runtime_gets_a_reason(scratch, host, listed, machine, reason):
    library = shutil.copy(dotnet.framework(8) / "libcoreclr.so", scratch() / "anything")
    if machine:
        with open(library, "r+b") as file:
            file.seek(18)
            file.write(struct.pack("<H", machine))
    line = listed(host("emulate", library))
    assert line["runtime"] == dotnet.framework(8).name
    assert line["traceable"] is False and reason in line["reason"]


@pytest.mark.parametrize("how, name", [
    ("load", "libmscordaccore.so"), ("load", "libclrjit.so"), ("debug", "libcoreclr.so"),
    ("emulate", "libcoreclrtraceptprovider.so")])
def test_tools_that_map_parts_of_a_runtime_do_not_count(host, clrbpf, how, name):
    pid = host(how, dotnet.framework(8) / name)
    assert "not a .NET process" in clrbpf("ps", "-p", pid, expect=1).stderr


def test_version_and_gc_mode_are_the_runtimes_own(workload, listed, version):
    # With one CPU the runtime ignores the setting.
    for cpus in (1, 2):
        app = workload("basic", version,
                       env={"DOTNET_gcServer": 1, "DOTNET_PROCESSOR_COUNT": cpus})
        line = listed(app.pid)
        assert line["runtime"] == app.ready["runtime"]
        assert line["gc_mode"] == ("server" if app.ready["server_gc"] else "workstation")
