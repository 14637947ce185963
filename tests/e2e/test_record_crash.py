"""A copy of the one file opens, however its writer ended. The events are made up, and many."""

import random
import shutil
import signal
import sqlite3
import subprocess
import time

import pytest

from harness import BUILD, REPOSITORY

FLOOD = BUILD / "tests/record_flood"
SAMPLE = REPOSITORY / "tests/recordings/version-1.clrbpf"
KINDS = ("exception", "sample", "lock", "gc")
SECOND_NS = 10**9


def check_copy(path, flood, scratch):
    """Returns how many events the copy holds."""
    copy = shutil.copy(path, scratch())
    database = sqlite3.connect(copy)
    verdict = "\n".join(row[0] for row in database.execute("PRAGMA integrity_check(9999)"))
    assert [line for line in verdict.splitlines()
            if line not in ("ok", "*** in database main ***") and "never used" not in line] == []

    last_seq, = database.execute("SELECT max(last_seq) FROM checkpoints").fetchone()
    union = " UNION ALL ".join(f"SELECT seq, tid, stack FROM raw_{kind}" for kind in KINDS)
    count, highest = database.execute(
        f"SELECT count(DISTINCT tid), coalesce(max(tid), -1) FROM ({union}) e"
        " JOIN stacks ON stacks.id = e.stack WHERE seq <= ?", [last_seq]).fetchone()
    database.close()
    assert count == highest + 1, "events are missing in the middle"

    ticks = [tuple(map(int, line.split())) for line in flood.lines if line[0].isdigit()]
    assert count >= max((sent for sent, at in ticks if at < ticks[-1][1] - SECOND_NS), default=0)
    return count, copy


def test_kill_at_any_instant(spawn, scratch, clrbpf):
    chance = random.Random(1)
    for _ in range(8):
        path = scratch() / "flood.clrbpf"
        flood = spawn(FLOOD, path, 60)
        flood.expect(lambda: flood.lines, "the first checkpoint")
        # The file grows only in a commit, so this aims the kill at one.
        for _ in range(chance.randint(1, 2)):
            time.sleep(0.05)
            size = path.stat().st_size
            while path.stat().st_size == size:
                assert flood.returncode is None
        time.sleep(chance.uniform(0, 0.01))
        flood.signal(signal.SIGKILL)
        flood.wait()

        assert [file.name for file in path.parent.iterdir()] == [path.name]
        count, copy = check_copy(path, flood, scratch)
        replay = clrbpf("exceptions", "--json", "-i", copy, "--type", "None")
        assert "unfinished" in replay.events("lost", what="recording")[0]["reason"]


@pytest.fixture
def disk(scratch, cleanup):
    folder = scratch()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=5m", "tmpfs", folder], check=True)
    cleanup.callback(subprocess.run, ["umount", "--lazy", folder])
    return folder


def test_full_disk(spawn, scratch, disk, clrbpf):
    flood = spawn(FLOOD, disk / "flood.clrbpf", 60, 30_000)
    assert flood.wait() == 1
    assert "No space left on device" in flood.stderr and "--max-size" in flood.stderr

    count, copy = check_copy(disk / "flood.clrbpf", flood, scratch)
    assert count > 10_000
    assert len(clrbpf("gc", "--json", "-i", copy).events("gc")) == count // 8


def test_a_full_disk_costs_no_earlier_file(spawn, scratch, disk, clrbpf):
    earlier = disk / "earlier.html"
    earlier.write_text("kept")
    flood = spawn(FLOOD, earlier, 60, 30_000)
    assert flood.wait() == 1
    part, = disk.glob("earlier.html.*.part")
    assert f"'{part}' holds only the first" in flood.stderr
    assert check_copy(part, flood, scratch)[0] > 10_000

    for command in (["report", SAMPLE], ["export", SAMPLE], ["export", SAMPLE, "--format=csv"],
                    ["profile", "-i", SAMPLE], ["alloc", "-i", SAMPLE],
                    ["record", "-i", SAMPLE, "--force"], ["triage", "-i", SAMPLE, "--force"]):
        assert "is as it was" in clrbpf(*command, "-o", earlier, expect=1).stderr
        assert earlier.read_text() == "kept" and set(disk.iterdir()) == {earlier, part}
