"""`clrbpf jit`, against JitInfo."""

import pytest

from oracles import wait_until_seen


def test_counts_equal_jit_info(workload, trace, version):
    # Without tiering nothing is compiled in the background, so the counts can be exact.
    app = workload("basic", version, env={"DOTNET_TieredCompilation": 0})
    app.counters()
    before = app.counters()
    tracer = trace("jit", "--json", "-p", app.pid)
    thrown = app.ask("throw")
    app.ask("compile", 50)
    after = app.counters()
    lines = tracer.stop().events("jit", pid=app.pid)

    compiled = after["jit_count"] - before["jit_count"]
    assert len(lines) == tracer.summary(app.pid)["jit_count"] == compiled
    first = lines[:thrown["jit_count"] - before["jit_count"]]
    assert {line["tier"] for line in first} == {"full_opts"}
    il_bytes = thrown["jit_il_bytes"] - before["jit_il_bytes"]
    assert sum(line["il_bytes"] for line in first) == il_bytes
    generated = [line for line in lines if "Generated" in line["method"]]
    assert len(generated) == 50
    assert all(line["dynamic"] and line["il_bytes"] is None for line in generated)


@pytest.mark.sanitize
def test_each_method_has_its_name_tier_sizes_and_thread(workload, trace, version):
    app = workload("compiler", version)
    before = app.counters()
    tracer = trace("jit", "--json", "-p", app.pid)
    attached = app.counters()
    once, optimized = app.ask("once"), app.ask("optimized")
    (hot,) = wait_until_seen(tracer, app, "hot", "jit", method="Compiler.Program.Hot(Int32)",
                             tier="tier1")
    detaching = app.counters()
    count = tracer.stop().summary(app.pid)["jit_count"]

    at_once = "full_opts" if version >= 9 else "tier1"
    for answer, name, tier in ((once, "Once", "tier0"), (optimized, "Optimized", at_once)):
        (line,) = tracer.events("jit", method=f"Compiler.Program.{name}(Int32, String)")
        assert (line["tier"], line["il_bytes"], line["tid"]) == (tier, answer["result"], app.pid)
        assert not line["dynamic"] and not line["background"]
        assert line["native_bytes"] > 0 and line["duration_ms"] > 0
    assert hot["background"] and hot["tid"] != app.pid
    # One background compilation may have been under way at each end.
    assert (detaching["jit_count"] - attached["jit_count"] - 2 <= count
            <= app.counters()["jit_count"] - before["jit_count"] + 1)


def test_text_ends_with_the_tiers_and_the_slowest_methods(workload, trace):
    app = workload("compiler")
    tracer = trace("jit", "-p", app.pid)
    app.ask("once")
    text = tracer.stop().stdout
    assert "Compiler.Program.Once(Int32, String)" in text
    assert "tier0" in text and "slowest" in text.lower()
