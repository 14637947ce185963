"""`clrbpf exceptions`, against the process's own count of first-chance exceptions."""

from collections import Counter

import pytest

STORM = "Thrower.StormException"
# From this version on the runtime raises no event for a bare `throw;`, not even to EventPipe.
SILENT_RETHROW = 9


def throw_message(app, message):
    return app.ask("message", message.encode().hex())


@pytest.mark.sanitize
def test_every_kind_of_throw_is_counted_exactly(workload, trace, version):
    app = workload("thrower", version)
    tracer = trace("exceptions", "--json", "-p", app.pid)
    for _ in range(5):
        app.ask("variety")
    thrown = app.ask("thrown")["result"]
    summary = tracer.stop().summary(app.pid)

    assert len(thrown) == 7
    if version >= SILENT_RETHROW:
        thrown["System.TimeoutException"] -= 5
    assert summary["exceptions_by_type"] == thrown
    assert summary["exception_count"] == sum(thrown.values())
    assert Counter(line["type"] for line in tracer.events("exception")) == thrown
    awaited = tracer.events("exception", type="System.NotSupportedException")
    assert [line["rethrow"] for line in awaited] == [False, True] * 5


def test_a_line_has_the_type_message_and_thread_and_marks_a_rethrow(workload, trace, version):
    app = workload("thrower", version)
    tracer = trace("exceptions", "--json", "-p", app.pid)
    message = 'café "№ 7"\n\U0001f4a5'
    throw_message(app, message)
    app.ask("rethrow")
    lines = tracer.stop().events("exception", tid=app.pid)
    assert [(line["type"], line["message"], line["rethrow"]) for line in lines] == [
        ("System.InvalidOperationException", message, False),
        ("System.TimeoutException", "twice", False),
        ("System.TimeoutException", "twice", True)][:2 if version >= SILENT_RETHROW else 3]


@pytest.mark.parametrize("version", [8, 10, 11])
def test_a_storm_is_thinned_while_totals_and_a_quiet_neighbour_stay_exact(workload, trace, version):
    stormy, quiet = workload("thrower", version), workload("thrower", version)
    tracer = trace("exceptions", "--json", "-p", f"{stormy.pid},{quiet.pid}")
    stormy.send("storm", 2, 20_000)
    quiet.ask("storm", 1, 900)
    stormy.receive()
    tracer.stop()

    assert tracer.summary(stormy.pid)["exceptions_by_type"] == {STORM: 40_000}
    shown = len(tracer.events("exception", pid=stormy.pid))
    assert 1000 <= shown < 40_000
    thinned = tracer.events("lost", pid=stormy.pid, what="exceptions")
    assert sum(lost["count"] for lost in thinned) == 40_000 - shown
    assert len(tracer.events("exception", pid=quiet.pid)) == 900
    assert not tracer.events("lost", pid=quiet.pid, what="exceptions")


def test_the_lines_of_a_lasting_storm_are_spread_over_each_second(workload, trace):
    app = workload("troubles", 10)
    app.ask("throw")
    tracer = trace("exceptions", "--json", "-p", app.pid, "-d", 3).finish()

    times = [event["time"] for event in tracer.events("exception")]
    hundredths = {time[:len("2000-01-01T00:00:00.00")] for time in times}
    assert len(times) < 4100 and len(hundredths) > 50


@pytest.mark.sanitize
def test_a_method_at_a_freed_ones_address_gets_its_own_throws(workload, trace, clrbpf, tmp_path,
                                                              version):
    app = workload("thrower", version, env={"DOTNET_TieredCompilation": 0})
    tracer = trace("exceptions", "-p", app.pid, "--record", tmp_path / "run.db")
    for first in range(0, 20, 5):
        app.ask("rules", first, 5)
        tracer.expect(lambda: tracer.stdout.count("System.FormatException") == 2 * (first + 5))
        app.ask("free")
    tracer.stop()

    replay = clrbpf("exceptions", "--json", "-i", tmp_path / "run.db")
    sites = {row["site"]: row["count"] for row in replay.summary(app.pid)["exceptions_by_site"]}
    assert sites == {f"Rule{i}(...)": 2 for i in range(20)}
    assert Counter(line["site"] for line in replay.events("exception")) == sites


def test_the_only_throw_of_a_method_at_a_freed_address_is_its_own(workload, trace, version):
    app = workload("thrower", version, env={"DOTNET_TieredCompilation": 0})
    tracer = trace("exceptions", "--json", "-p", app.pid)
    for number in range(10):
        app.ask("rule", number)
        tracer.wait_for("exception", number + 1)
        app.ask("free")

    rows = tracer.stop().summary(app.pid)["exceptions_by_site"]
    sites = {row["site"]: row["count"] for row in rows}
    assert sites == {f"Rule{i}(...)": 1 for i in range(10)}
    assert Counter(line["site"] for line in tracer.events("exception")) == sites


def test_throws_past_the_limit_on_new_paths_are_reported(workload, trace):
    app = workload("thrower")
    tracer = trace("exceptions", "--json", "-p", app.pid)
    app.ask("rules", 0, 5000)
    summary = tracer.stop().summary(app.pid)

    sites = {row["site"]: row["count"] for row in summary["exceptions_by_site"]}
    assert summary["exceptions_by_type"] == {"System.FormatException": 10_000}
    losses = tracer.events("lost", what="exceptions sites")
    assert sum(lost["count"] for lost in losses) == sites[None]


def test_type_finds_a_rare_exception_in_a_storm_of_others(workload, trace):
    app = workload("thrower")
    tracer = trace("exceptions", "--json", "-p", app.pid, "--type", "*.Timeout*")
    app.ask("storm", 1, 5000)
    app.ask("rethrow")
    assert tracer.stop().summary(app.pid)["exceptions_by_type"] == {"System.TimeoutException": 2}
    assert [line["type"] for line in tracer.events("exception")] == ["System.TimeoutException"] * 2


@pytest.mark.parametrize("output", [["--json"], []], ids=["json", "text"])
def test_no_messages_leaves_secrets_out(workload, trace, output):
    app = workload("thrower")
    tracer = trace("exceptions", *output, "--no-messages", "-p", app.pid)
    throw_message(app, "password=hunter2")
    tracer.stop()
    assert "InvalidOperationException" in tracer.stdout
    assert "hunter2" not in tracer.stdout + tracer.stderr


@pytest.mark.sanitize
def test_a_message_cannot_act_on_the_terminal_or_fill_it(workload, trace):
    app = workload("thrower")
    tracer = trace("exceptions", "-p", app.pid)
    throw_message(app, "before\x1b[2J\r\x9b\u202e\nafter")
    throw_message(app, "long" * 25_000)
    text = tracer.stop().stdout
    assert not set(text) & set("\x1b\r\x9b\u202e")
    assert any("before" in line and "after" in line for line in tracer.lines)
    assert 10 < text.count("long") < 2500
