"""alloc --unmanaged blames what makes native memory grow, and nothing else."""

import collections
import pathlib
import re

import pytest

FOUND = 3
MIB = 1 << 20
PARTS = ["gc_heap", "native", "code", "stack", "file", "tmpfs"]


def growth_by_method(tracer):
    growth = collections.Counter()
    for line in tracer.events("unmanaged"):
        own = [frame for frame in line["stack"] or []
               if frame.startswith("Unmanaged.Program.") and ".Touch(" not in frame]
        method = own[0].split(".")[2].split("(")[0] if own else None
        growth[method] += line["kept_bytes"] - line["released_bytes"]
    return growth


def is_churned(stack):
    """Below Churn, the runtime truly keeps what it took to compile the code there."""
    return "Program.Churn(" in stack and "[runtime: " not in stack


def change_by_part(tracer):
    first, *_, last = tracer.events("memory")
    assert sum(last[f"{part}_bytes"] for part in PARTS) == last["rss_bytes"]
    return {part: last[f"{part}_bytes"] - first[f"{part}_bytes"] for part in PARTS}


@pytest.fixture
def watch(trace):
    return lambda app: trace("alloc", "--unmanaged", "--json", "-p", app.pid)


def test_leaks_are_weighed_and_all_else_is_left_out(workload, watch, version):
    app = workload("unmanaged", version)
    tracer = watch(app)
    for command in ("malloc 48", "read 32", "huge 24", "objects 64", "zeroes 64", "shared 20",
                    "file 28", "stacks 16", "churn 32 4"):
        app.ask(*command.split())
    growth = growth_by_method(tracer.stop())

    leaks = {"LeakSmallBlocks": 48, "LeakThroughRead": 32, "LeakHugePages": 24}
    for method, size in leaks.items():
        assert growth[method] == pytest.approx(size * MIB, rel=0.15), growth
    assert all(size < 6 * MIB for method, size in growth.items() if method not in leaks), growth
    summary = tracer.summary(app.pid)
    assert summary["growth_bytes"] == sum(growth.values())
    assert summary["churn_bytes"] == pytest.approx(128 * MIB, rel=0.2)

    change = {part: size / MIB for part, size in change_by_part(tracer).items()}
    assert 28 <= change.pop("file") < 40, "it loads some assemblies too"
    assert change == pytest.approx(
        {"gc_heap": 64, "native": 104, "code": 0, "stack": 16, "tmpfs": 20}, abs=4)


@pytest.mark.parametrize("env", [{"DOTNET_gcServer": 1}, {"DOTNET_GCName": "libclrgc.so"}],
                         ids=["server", "segments"])
def test_no_kind_of_gc_heap_is_native(workload, watch, env):
    app = workload("unmanaged", 8, env=env)
    tracer = watch(app)
    app.ask("objects", 300)
    assert tracer.stop().summary(app.pid)["growth_bytes"] < 15 * MIB
    assert change_by_part(tracer)["gc_heap"] == pytest.approx(300 * MIB, rel=0.05)


@pytest.mark.parametrize("w_xor_x", [0, 1])
def test_jit_code_is_neither_native_nor_tmpfs(workload, watch, w_xor_x):
    app = workload("unmanaged", 10, env={"DOTNET_EnableWriteXorExecute": w_xor_x})
    tracer = watch(app)
    app.ask("compile", 200)
    change = change_by_part(tracer.stop())
    assert change["code"] > 3 * MIB and abs(change["tmpfs"]) < MIB, change


def test_the_counters_tell_jit_code_from_tmpfs(workload, clrbpf):
    app = workload("unmanaged", 10)
    app.ask("compile", 200)
    app.ask("shared", 20)
    last = clrbpf("counters", "--json", "-p", app.pid, "-d", "200ms").events("counters")[-1]
    assert last["shared_code_bytes"] > 3 * MIB
    assert last["shmem_bytes"] - last["shared_code_bytes"] == pytest.approx(20 * MIB, abs=MIB)


def test_a_small_leak_beside_constant_churn(workload, watch):
    app = workload("unmanaged", 10)
    app.ask("churn-forever", 16)
    tracer = watch(app)
    tracer.wait_for("unmanaged")
    app.ask("malloc", 24)
    growth = growth_by_method(tracer.stop())
    assert growth.most_common(1)[0][0] == "LeakSmallBlocks", growth
    churned = [line for line in tracer.events("unmanaged") if is_churned(str(line["stack"]))]
    assert churned
    assert sum(line["kept_bytes"] - line["released_bytes"] for line in churned) == 0


def test_what_is_given_back_later_is_taken_off_again(workload, watch):
    app = workload("unmanaged", 10)
    tracer = watch(app)
    app.ask("borrow", 40)
    tracer.expect(lambda: growth_by_method(tracer)["Borrow"] > 35 * MIB, "the memory to be kept")
    app.ask("return", 40)
    # Below Touch, the runtime truly keeps what it took to compile that loop.
    touched = [line for line in tracer.stop().events("unmanaged")
               if line["stack"] and ".Touch(" in line["stack"][0]]
    assert sum(line["released_bytes"] for line in touched) == sum(
        line["kept_bytes"] for line in touched) > 34 * MIB


@pytest.mark.sanitize
def test_the_text_and_its_replay(workload, trace, clrbpf, tmp_path):
    app, path, page = workload("unmanaged", 10), tmp_path / "run.clrbpf", tmp_path / "flame.html"
    tracer = trace("alloc", "--unmanaged", "-p", app.pid, "--record", path)
    app.ask("malloc", 32)
    app.ask("churn", 64)
    text = tracer.stop().stdout

    assert re.search(r"NEAREST APP METHOD\n.*Program\.LeakSmallBlocks\(", text), text
    assert "touched and given back" in text
    assert re.search(r"\+3\d\.\dMiB  native\n", text), text
    assert clrbpf("alloc", "--unmanaged", "-i", path).stdout == text
    clrbpf("alloc", "--unmanaged", "-i", path, "-o", page)
    assert "LeakSmallBlocks" in pathlib.Path(page).read_text()
    folded = clrbpf("export", path, "--profile", "unmanaged", "--format", "folded").stdout
    assert "LeakSmallBlocks" in folded
    assert not any(map(is_churned, folded.splitlines())), folded
    assert "Churn" not in text or "Churn" in folded, text


def test_a_process_that_ends_keeps_its_growth(app_command, trace):
    tracer = trace("alloc", "--unmanaged", "--json", "--", *app_command("unmanaged", 10))
    tracer.write("malloc 32")
    tracer.expect(lambda: growth_by_method(tracer)["LeakSmallBlocks"] > 28 * MIB, "the leak")
    tracer.write("read 8")
    tracer.write("exit 0")
    assert growth_by_method(tracer.finish())["LeakSmallBlocks"] > 28 * MIB
    assert "ended before" in tracer.events("lost", what="unmanaged")[0]["reason"]


def test_triage_names_the_leak_and_keeps_its_stacks(workload, clrbpf, version, tmp_path):
    app, path = workload("unmanaged", version), tmp_path / "run.clrbpf"
    app.ask("churn-forever", 4)
    app.ask("leak-forever")
    live = clrbpf("triage", "--json", "-p", app.pid, "-d", 6, "-o", path, expect=FOUND)
    for tracer in (live, clrbpf("triage", "--json", "-i", path, expect=FOUND)):
        finding, = tracer.events("finding", kind="memory_pressure")
        assert finding["method"] == "Unmanaged.Program.LeakSmallBlocks(Int64)", finding


def test_it_has_no_use_for_a_heap(clrbpf):
    assert "--heap" in clrbpf("alloc", "--unmanaged", "--heap", "large", expect=2).stderr
