"""What the runtime's own frames are called, though it has no symbols."""

import re
import subprocess

import pytest

from harness import dotnet
from harness.real_programs import compiler, powershell, says_nothing
from test_profile import Profile

HZ = 1999


def called_by(method, stack):
    return next(stack[at + 1:] for at, frame in enumerate(stack) if method in frame)


def test_each_kind_of_work_has_its_name(workload, trace, version):
    cases = {  # how many to do between looks at the clock, and the frame that must lead the rest
        "NewObject": (5000, r"\[runtime: allocation]"),
        "NewArray": (5000, r"\[runtime: allocation]"),
        "Throw": (10, r"\[runtime: exceptions]"),
        "Reflect": (10, r"\[runtime: RuntimeAssembly.GetType]|AssemblyNative_GetType(Core)?"),
        "LoadType": (10, r"\[runtime: type loading]"),
    }
    if version <= 10:  # from 11 on, neither of these is the runtime's native code
        cases["Lock"] = (5000, r"\[runtime: Monitor\.\w*(Enter|Exit)\w*]")
        cases["Copy"] = (5000, r"\[runtime: write barrier]")
    app = workload("runtime_work", version, env={"DOTNET_TieredCompilation": 0})
    for case in cases:
        app.ask("repeat", case, 1, 1)
    tracer = trace("profile", "-p", app.pid, "-F", HZ, "--format", "folded")
    for case, (batch, _) in cases.items():
        app.ask("repeat", case, 80, batch)
    found = Profile.of(tracer.stop())

    for case, (_, name) in cases.items():
        method = f"Program.{case}("
        own = found.under(method)

        def share(condition):
            return own.share(lambda stack: any(map(condition, called_by(method, stack))))

        assert share(re.compile(name).fullmatch) > 0.1, (case, own.weights)
        assert share(lambda frame: frame.startswith("libcoreclr.so+")) < 0.1, (case, own.weights)
    for case in ("NewObject", "NewArray", "Lock", "Copy"):
        wrong = found.under(f"Program.{case}(").where(lambda stack: re.search(
            r"runtime: (exceptions|type loading|casting|generic|counting)", ";".join(stack)))
        assert not wrong.weights


@pytest.mark.parametrize("command", [powershell, compiler])
def test_few_samples_of_a_real_program_end_in_a_frame_that_says_nothing(trace, tmp_path, command):
    tracer = trace("profile", "-F", 997, "--format", "folded", "--", *command(tmp_path))
    found = Profile.of(tracer.finish())
    silent = found.where(lambda stack: says_nothing(stack[-1]))
    assert found.total > 300 and silent.total < found.total * 0.05, silent.weights
    for work in ("type loading", "preparing a method", "binding precompiled code"):
        assert found.under(f"[runtime: {work}]").total


@pytest.mark.parametrize("place", ["libcoreclr.so.dbg", ".build-id/{0:.2}/{1}.debug"])
def test_a_symbol_file_of_the_same_build_gives_real_names(workload, clrbpf, tmp_path, place):
    def stack_with(build_id):
        """That of the main thread, with a file that has a symbol for each page of the runtime."""
        source = "".join(f".type Page{n}, @function\n.set Page{n}, {n} << 12\n.size Page{n}, 4096\n"
                         for n in range(1, 2048))
        subprocess.run(["cc", "-shared", "-nostdlib", f"-Wl,--build-id=0x{build_id}",
                        "-xassembler", "-", "-o", path], input=source, text=True, check=True)
        threads = clrbpf("stack", "-p", app.pid, "--json", "--symbols", tmp_path)
        return threads.events("thread", tid=app.pid)[0]["stack"]

    app = workload("runtime_work", 10)
    notes = subprocess.check_output(["readelf", "-n", dotnet.framework(10) / "libcoreclr.so"])
    own_id = re.search(r"Build ID: (\w+)", notes.decode())[1]
    path = tmp_path / place.format(own_id, own_id[2:])
    path.parent.mkdir(parents=True, exist_ok=True)
    assert any(frame.startswith("Page") for frame in stack_with(own_id))
    assert not any(frame.startswith("Page") for frame in stack_with("ab" * 20))
