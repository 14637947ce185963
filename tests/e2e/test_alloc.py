import pytest

MEGABYTE = 1 << 20


def test_bytes_agree_with_the_runtime(workload, trace, version):
    app = workload("waits", version)
    tracer = trace("alloc", "--json", "-p", app.pid)
    before = app.ask("collect")
    after = app.ask("allocate", 400)
    summary = tracer.stop().summary(app.pid)

    allocated = after["allocated_bytes"] - before["allocated_bytes"]
    assert summary["allocated_bytes"] == pytest.approx(allocated, rel=0.1)
    assert summary["small_bytes"] == pytest.approx(300 * MEGABYTE, rel=0.1)
    assert summary["large_bytes"] == pytest.approx(100 * MEGABYTE, rel=0.1)
    assert tracer.events("lost", what="alloc"), "the wait for the first GC is a gap"

    for heap, kind, method in [
        ("small", "Waits.Receipt", "Waits.Program.AllocateSmall(Int32)"),
        ("large", "System.Byte[]", "Waits.Program.AllocateLarge(Int32)"),
    ]:
        samples = tracer.events("alloc", heap=heap, type=kind)
        assert sum(s["bytes"] for s in samples) > 0.9 * summary[f"{heap}_bytes"]
        assert all(s["stack"][0] == method for s in samples if s["stack"])
        assert any(s["stack"] for s in samples)


@pytest.mark.parametrize("runtime", [10, 11])
def test_randomized_samples_are_not_skewed_by_a_rhythm(watched, trace, runtime):
    app, state, untouched = watched(runtime, "waits")
    tracer = trace("alloc", "--json", "--randomized", "-p", app.pid)
    app.ask("rhythm", 20_000)
    app.ask("allocate", 1000)
    summary = tracer.stop().summary(app.pid)

    arrays = sum(sample["bytes"] for sample in tracer.events("alloc", type="System.Int64[]"))
    assert arrays == pytest.approx(20_000 * 40_000, rel=0.2)
    assert summary["small_bytes"] == pytest.approx(20_000 * 100_032 + 750 * MEGABYTE, rel=0.05)
    assert summary["large_bytes"] == pytest.approx(250 * MEGABYTE, rel=0.08)
    assert "skew" not in tracer.stderr and state.state() == untouched


@pytest.mark.sanitize
@pytest.mark.parametrize("server", [0, 1], ids=["workstation", "server"])
def test_a_rhythm_does_not_skew_the_shares_of_types(workload, trace, clrbpf, tmp_path, version,
                                                    server):
    app = workload("waits", version, env={"DOTNET_gcServer": server})
    tracer = trace("alloc", "--json", "-p", app.pid, "--record", tmp_path / "run.db")
    app.ask("collect")
    app.ask("rhythm", 1500)
    total = tracer.stop().summary(app.pid)["small_bytes"]
    assert total == pytest.approx(1500 * 100_032, rel=0.05)

    replay = clrbpf("alloc", "-i", tmp_path / "run.db", "--format", "folded")
    for kind, share in ("Waits.Receipt", 0.6), ("System.Int64[]", 0.4):
        seen = sum(sample["bytes"] for sample in tracer.events("alloc", type=kind))
        assert seen / total == pytest.approx(share, abs=0.05)
        assert seen == sum(int(line.split()[-1]) for line in replay.lines if f";{kind} " in line)
    assert "one type's stacks" in replay.stderr


def test_evenly_spaced_samples_come_with_a_warning(workload, trace):
    app = workload("waits", 8)
    tracer = trace("alloc", "--json", "--randomized", "-p", app.pid)
    app.ask("collect")
    app.ask("rhythm", 100)
    assert "skew" in tracer.stop().stderr and tracer.events("alloc", randomized=False)


@pytest.mark.sanitize
def test_a_profile_keeps_the_heaps_apart(workload, trace):
    app = workload("waits", 10)
    tracer = trace("alloc", "--format", "folded", "-p", app.pid)
    app.ask("collect")
    app.ask("allocate", 20)
    folded = tracer.stop().stdout

    assert "Waits.Program.AllocateLarge(Int32);System.Byte[] (large heap) " in folded
    assert "Waits.Program.AllocateSmall(Int32);Waits.Receipt " in folded


def test_no_collection_means_nothing_was_seen_and_says_so(workload, trace):
    app = workload("waits", 8)
    tracer = trace("alloc", "-p", app.pid).stop()
    assert "only from its next GC" in tracer.stdout + tracer.stderr


def test_bytes_that_were_not_seen_are_null(workload, trace):
    app = workload("waits", 8)
    assert trace("alloc", "--json", "-p", app.pid).stop().summary(app.pid)["small_bytes"] is None
    tracer = trace("alloc", "--json", "--heap", "large", "-p", app.pid)
    app.ask("collect")
    app.ask("allocate", 20)
    summary = tracer.stop().summary(app.pid)
    assert summary["small_bytes"] is None and summary["large_bytes"] > 0
