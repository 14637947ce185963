"""The flight recorder, and `snapshot`."""

import contextlib
import shutil
import sqlite3
import stat

import pytest

from harness import CLRBPF, unique_name

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def rows(recording, sql):
    with contextlib.closing(sqlite3.connect(f"file:{recording}?mode=ro", uri=True)) as database:
        return database.execute(sql).fetchall()


def messages(recording):
    return [message for message, in rows(recording, "SELECT message FROM exception")]


def live_two_seconds(server, app):
    """Counters come once a second."""
    for count, message in enumerate(("first", "second", "third"), 1):
        app.ask("throw", 1, message)
        server.wait_for_metric("dotnet_exceptions_total", count, pid=app.pid)


@pytest.mark.sanitize
def test_a_pause_leaves_the_seconds_before_and_after_it(workload, serve, clrbpf):
    app = workload("served")
    app.ask("grow", 3_000_000)
    before = app.ask("collect", 1, 2)
    server = serve("-p", app.pid, "--trigger", "pause>5ms", "--after", 2)
    live_two_seconds(server, app)

    app.send("collect", 1, 2)
    app.send("throw", 1, "after")
    after = app.receive()
    recording = server.wait_for_recording()

    assert recording.name.endswith(f"Z-pause-{app.name}.clrbpf")
    assert stat.S_IMODE(recording.stat().st_mode) == 0o600
    assert messages(recording) == ["first", "second", "third", "after"]
    pause, = clrbpf("gc", "-i", recording, "--json").events("gc")
    assert pause["pause_ms"] > 0.9 * (after["pause_ms"] - before["pause_ms"])
    day = recording.with_suffix(".day.clrbpf")
    assert rows(day, "SELECT sum(gen2_count), sum(exception_count) FROM counters") == [(1, 4)]

    app.ask("collect", 1, 2)
    server.wait_for_metric("clrbpf_triggers_held_back_total", 1)
    assert server.stop().stderr.count("clrbpf: saved") == 1


def test_by_default_a_crash_leaves_the_seconds_before_it(workload, serve, clrbpf):
    app = workload("served", 10)
    server = serve("-p", app.pid)
    live_two_seconds(server, app)
    app.send("crash")
    recording = server.finish().wait_for_recording()

    assert recording.name.endswith(f"Z-crash-{app.name}.clrbpf")
    assert messages(recording) == ["first", "second", "third", "out of stock"]
    finding = clrbpf("triage", "-i", recording, "--json", expect=3).events("finding")[0]
    assert finding["kind"] == "crash" and "Served.Program.Crash()" in finding["stack"]


def test_a_finding_is_a_trigger(workload, serve):
    app = workload("served")
    server = serve("-p", app.pid, "--trigger", "finding:exception_storm", "--after", 0)
    app.ask("storm")
    recording = server.wait_for_recording()
    assert "Z-finding-" in recording.name and "storm" in messages(recording)


@pytest.mark.sanitize
def test_snapshot_is_for_root_alone(workload, serve, clrbpf, spawn, scratch):
    app = workload("served")
    server = serve("-p", app.pid)
    app.ask("throw", 1, "hunter2")

    folder = scratch()
    stranger = [*AS_NOBODY, shutil.copy(CLRBPF, folder), "snapshot", "--dir", server.folder]
    for socket_mode in (None, 0o666):
        if socket_mode:
            (server.folder / "serve.sock").chmod(socket_mode)
        run = spawn(*stranger)
        assert run.wait() == 1 and "only root" in run.stderr
    assert not list(server.folder.glob("*.clrbpf"))

    printed = clrbpf("snapshot", "--dir", server.folder).stdout
    assert printed == f"{server.wait_for_recording()}\n"
    clrbpf("snapshot", "--dir", server.folder, "-o", folder / "copy")
    assert messages(folder / "copy") == messages(printed.strip()) == ["hunter2"]
    assert "hunter2" not in server.page()

    server.stop()
    assert "no 'clrbpf serve'" in clrbpf("snapshot", "--dir", server.folder, expect=1).stderr


def test_a_failure_to_save_is_told_and_is_not_the_end(workload, serve, trace):
    app = workload("served")
    server = serve("-p", app.pid)
    (server.folder / ".draft").mkdir()
    snapshot = trace("snapshot", "--dir", server.folder, wait=False).finish(expect=1)
    assert "no snapshot: cannot write" in snapshot.stderr
    server.wait_for_metric("clrbpf_recordings_total", 1, result="failed")

    (server.folder / ".draft").rmdir()
    trace("snapshot", "--dir", server.folder, wait=False).finish()


def test_a_folder_that_others_can_write_to_is_refused(serve, scratch):
    run = serve("--name", unique_name(), "--dir", scratch(), wait=False).finish(expect=1)
    assert "others can write" in run.stderr
