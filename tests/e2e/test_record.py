"""`record`, and what the views make of its file."""

import contextlib
import os
import re
import shutil
import signal
import sqlite3
import subprocess

import pytest

from harness import CLRBPF, REPOSITORY, dotnet

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
KEPT = REPOSITORY / "tests/recordings"
SAMPLE = KEPT / "version-1.clrbpf"
VIEWS = [
    ["gc", "--json", "--stacks"],
    ["jit", "--json"],
    ["exceptions", "--json"],
    ["exceptions", "--json", "--type", "Timeout*", "--no-messages"],
    ["locks", "--json"],
    ["alloc", "--format", "folded"],
    ["profile", "--format", "folded"],
    ["triage", "--json"],
]


def query(path, sql):
    database = sqlite3.connect(f"file:{path}?immutable=1", uri=True)
    try:
        return database.execute(sql).fetchall()
    finally:
        database.close()


def has_counters(path):
    with contextlib.suppress(sqlite3.DatabaseError):  # the file is growing
        return query(path, "SELECT 1 FROM counters WHERE rss_bytes > 0")


@pytest.mark.sanitize
def test_replay_prints_what_was_printed_live(workload, trace, clrbpf, scratch):
    app, folder = workload("recorded"), scratch()
    runs = [trace(*view, "-p", app.pid, "--record", folder / str(i), wait=False)
            for i, view in enumerate(VIEWS)]
    for run in runs:
        run.wait_until_tracing()
    for _ in range(2):  # allocation is seen from the first GC on
        app.ask("work")
    app.send("crash")

    for i, (view, live) in enumerate(zip(VIEWS, runs)):
        live.finish(expect=None)
        assert live.returncode in (0, 3) and app.name in live.stdout, live.describe()
        assert clrbpf(*view, "-i", folder / str(i), expect=live.returncode).lines == live.lines


def test_record_holds_the_process_own_counts(workload, trace, clrbpf, scratch):
    app, path = workload("recorded"), scratch() / "incident.clrbpf"
    recorder = trace("record", "-p", app.pid, "-o", path, "--with", "alloc,off-cpu",
                     env={"SUDO_UID": NOBODY, "SUDO_GID": NOBODY})
    before, after = app.counters(), app.ask("work")
    recorder.expect(lambda: has_counters(path), "a second's counters")
    app.send("crash")
    recorder.finish()

    info = path.stat()
    assert (info.st_mode & 0o777, info.st_uid, info.st_gid) == (0o600, NOBODY, NOBODY)
    assert os.listdir(path.parent) == [path.name]
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    assert query(path, "SELECT hostname FROM host") == [(os.uname().nodename,)]
    assert query(path, "SELECT signal FROM exit") == [(signal.SIGABRT,)]
    for view in ("jit", "alloc", "pause", "sample WHERE on_cpu", "sample WHERE NOT on_cpu"):
        assert query(path, f"SELECT count(*) > 0 FROM {view}") == [(1,)], view

    def summary(view, *options):
        return clrbpf(view, "--json", "-i", path, *options).summary(app.pid)

    assert summary("gc")["gc_count"] == after["collections"][0] - before["collections"][0]
    assert summary("locks")["lock_count"] >= 3
    assert summary("exceptions")["exception_count"] == 7
    assert summary("exceptions", "--type", "TimeoutException")["exception_count"] == 3

    shared = path.with_name("shared.clrbpf")
    clrbpf("record", "-i", path, "-o", shared, "--no-messages")
    assert b"password" in path.read_bytes() and b"password" not in shared.read_bytes()
    assert clrbpf("gc", "-i", shared).lines == clrbpf("gc", "-i", path).lines


def test_killed_record_keeps_what_it_saw(workload, trace, clrbpf, scratch):
    app, path = workload("basic"), scratch() / "killed.clrbpf"
    recorder = trace("record", "-p", app.pid, "-o", path)
    app.ask("collect", 3)
    recorder.expect(lambda: len(clrbpf("gc", "--json", "-i", path, expect=None).events("gc")) == 3,
                    "a checkpoint with the collections")
    recorder.signal(signal.SIGKILL)
    recorder.wait()

    replay = clrbpf("gc", "--json", "-i", shutil.copy(path, scratch()))
    assert len(replay.events("gc", pid=app.pid)) == 3
    assert replay.events("lost", what="recording")


def test_stdout_carries_only_the_recording(app_command):
    recording = subprocess.run([CLRBPF, "record", "-o", "-", "--", *app_command("basic")],
                               input=b"collect 2\nexit 5\n", capture_output=True, timeout=60,
                               env={**os.environ, **dotnet.ENVIRONMENT})
    assert recording.returncode == 5 and b'"result"' in recording.stderr

    replay = subprocess.run([CLRBPF, "gc", "--json", "-i", "-"], input=recording.stdout,
                            capture_output=True, check=True)
    assert replay.stdout.count(b'"reason":"induced"') == 2


def test_max_size_ends_the_run(workload, trace, clrbpf, scratch):
    app, path = workload("basic"), scratch() / "small.clrbpf"
    recorder = trace("record", "-p", app.pid, "-o", path, "--max-size", "256K")
    recorder.expect(lambda: app.ask("compile", 500) and "--max-size" in recorder.stderr)
    recorder.finish()

    assert 200 << 10 < path.stat().st_size <= 256 << 10
    assert "size limit" in clrbpf("jit", "-i", path).stdout


def test_nothing_is_replaced_by_accident(clrbpf, scratch):
    folder = scratch()
    precious, planted = folder / "precious", folder / "planted"
    precious.write_text("kept")
    planted.symlink_to(scratch())
    os.lchown(planted, NOBODY, NOBODY)

    assert "--force" in clrbpf("record", "-i", SAMPLE, "-o", precious, expect=1).stderr
    assert "exists" in clrbpf("gc", "--record", precious, expect=2).stderr
    clrbpf("record", "-p", os.getpid(), "-o", precious, "--force", expect=1)  # not .NET
    assert precious.read_text() == "kept"

    assert "link" in clrbpf("record", "-i", SAMPLE, "-o", planted / "new", expect=1).stderr
    assert not os.listdir(planted)

    clrbpf("record", "-i", SAMPLE, "-o", precious, "--force")
    assert query(precious, "PRAGMA user_version") == [(1,)]


def test_replay_needs_no_root_and_writes_nothing(spawn, clrbpf, scratch):
    folder = scratch()
    for file in (CLRBPF, SAMPLE):
        os.chmod(shutil.copy(file, folder), 0o755)
    read_only = ["unshare", "--mount", "sh", "-c", 'mount -o bind,ro "$0" "$0" && exec "$@"',
                 folder]

    replay = spawn(*read_only, *AS_NOBODY, folder / CLRBPF.name, "gc", "-i", folder / SAMPLE.name)
    assert replay.wait() == 0 and replay.lines == clrbpf("gc", "-i", SAMPLE).lines


def test_range_narrows_lines_and_totals(clrbpf):
    gcs = clrbpf("gc", "--json", "-i", SAMPLE).events("gc")
    part = clrbpf("gc", "--json", "-i", SAMPLE, "--from", gcs[1]["time"], "--to", gcs[4]["time"])
    # Times are printed to the microsecond, which puts each just before its event.
    assert part.events("gc") == gcs[1:4]
    assert part.summary(gcs[0]["pid"])["gc_count"] == 3

    assert "leave nothing" in clrbpf("gc", "-i", SAMPLE, "--from", "1h", expect=1).stderr
    assert "-i FILE" in clrbpf("gc", "--from", "1s", expect=2).stderr


def test_what_was_not_recorded_is_never_zero(clrbpf, scratch):
    path = scratch() / "partial.clrbpf"
    clrbpf("record", "-i", SAMPLE, "-o", path, "--without", "jit,cpu")

    for view, subject in (("jit", "jit"), ("profile", "cpu")):
        refused = clrbpf(view, "-i", path, expect=1)
        assert f"recorded without {subject}" in refused.stderr and not refused.stdout
    assert clrbpf("top", "--json", "-i", path).events("lost", what="jit")


@pytest.mark.parametrize("contents, message", [
    (lambda: SAMPLE.read_bytes()[:-5000], "is truncated"),
    (lambda: b"TIME PID PROCESS\n", "not a clrbpf recording"),
    (lambda: SAMPLE.read_bytes()[:63] + b"\x63" + SAMPLE.read_bytes()[64:], "newer clrbpf"),
], ids=["truncated", "foreign", "newer"])
def test_bad_file_gets_a_clear_message(clrbpf, scratch, contents, message):
    path = scratch() / "bad.clrbpf"
    path.write_bytes(contents())
    refused = clrbpf("gc", "-i", path, expect=1)
    assert message in refused.stderr and not refused.stdout


@pytest.mark.parametrize("table", ["strings", "frames", "stacks", "raw_jit"])
def test_damage_fails_every_view_and_the_rest_is_shown(clrbpf, scratch, table):
    folder = scratch()
    path, page, copy = folder / "damaged.clrbpf", folder / "page.html", folder / "copy.clrbpf"
    (number,), = query(SAMPLE, f"SELECT rootpage FROM sqlite_schema WHERE name = '{table}'")
    sound = SAMPLE.read_bytes()
    path.write_bytes(sound[:(number - 1) * 4096] + bytes(4096) + sound[number * 4096:])

    for view in ["gc"], ["triage"], ["profile"], ["ps"], ["top", "-n", 1]:
        run = clrbpf(*view, "-i", path, expect=1)
        assert f"is damaged: a part of its table '{table}'" in run.stderr and "shop" in run.stdout
    clrbpf("record", "-i", path, "-o", copy, expect=1)
    assert query(copy, "SELECT pause_ms FROM gc") == query(SAMPLE, "SELECT pause_ms FROM gc")

    clrbpf("report", path, "-o", page, expect=1)
    assert page.stat().st_size > 10_000
    page.write_text("an earlier result")
    for command in ["report", path], ["export", path], ["profile", "-i", path]:
        assert "left as it was" in clrbpf(*command, "-o", page, expect=1).stderr
    assert page.read_text() == "an earlier result" and len(os.listdir(folder)) == 3


def test_a_recording_of_every_version_opens_whole(clrbpf, scratch):
    folder = scratch()
    clrbpf("record", "-i", SAMPLE, "-o", folder / "current")
    (current,), = query(folder / "current", "PRAGMA user_version")

    for version in range(1, current + 1):
        kept, copy = KEPT / f"version-{version}.clrbpf", folder / str(version)
        assert query(kept, "PRAGMA user_version") == [(version,)]
        assert clrbpf("record", "-i", kept, "-o", copy).stderr.count("\n") == 1
        # Every view and column that it was written with, and every value in them, must survive.
        for view, in query(kept, "SELECT name FROM sqlite_schema WHERE type = 'view'"):
            names = [row[1] for row in query(kept, f"PRAGMA table_info({view})")]
            columns = ", ".join(f'v."{name}"' for name in names)
            sql = f"SELECT {columns} FROM {view} v"
            assert query(copy, sql) == query(kept, sql), view
        for view in VIEWS + [["ps"], ["top", "--batch"], ["stack"]]:
            replay = clrbpf(*view, "-i", kept, expect=None)
            assert replay.returncode in (0, 3) and "shop" in replay.stdout, replay.describe()


def test_queries_in_the_manual_give_answers(clrbpf, scratch):
    path = scratch() / "current.clrbpf"
    clrbpf("record", "-i", SAMPLE, "-o", path)
    manual = (REPOSITORY / "docs/recordings.md").read_text()
    examples = re.findall(r"```sql\n(.*?)```", manual, re.S)

    assert len(examples) >= 5
    for sql in examples:
        assert subprocess.check_output(["sqlite3", "-bail", path, sql]).strip(), sql
