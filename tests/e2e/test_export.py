"""`clrbpf export`: other tools accept each format, and find in it what the recording holds."""

import collections
import csv
import io
import json
import os
import re
import shutil
import stat
import subprocess

import jsonschema
import pytest

from harness import CLRBPF, REPOSITORY
from harness.incident import HOSTILE

pytestmark = pytest.mark.sanitize


@pytest.fixture
def export(clrbpf, incident):
    return lambda *arguments, **options: clrbpf("export", incident.path, *arguments, **options)


def folded(output):
    lines = (line.rsplit(" ", 1) for line in output.splitlines())
    return [(stack.split(";"), int(weight)) for stack, weight in lines]


def pprof(path, *arguments):
    run = subprocess.run(["go", "tool", "pprof", "-nodefraction=0", *arguments, path], text=True,
                         capture_output=True, check=True,
                         env={**os.environ, "HOME": path.parent, "GOTOOLCHAIN": "local"})
    return run.stdout


def test_folded_starts_with_the_process_and_counts_every_sample(export, incident):
    run = export("--format", "folded")
    stacks = folded(run.stdout)
    assert sum(weight for _, weight in stacks) == incident.totals["samples"]
    assert len({frames[0] for frames, _ in stacks}) == 3
    assert {frames[1] for frames, _ in stacks} == {"System.Web.Pipeline.Stage0.Invoke(HttpContext)"}
    assert "\x1b" not in run.stdout
    assert "Lost: sample (7)" in run.stderr


def test_range_and_selector_narrow_it(export):
    stacks = folded(export("--format=folded", "--name", "checkout", "--from", "6s",
                           "--to", "8s").stdout)
    assert {(frames[0], frames[17]) for frames, _ in stacks} == {("checkout (100)", "Shop.Late()")}
    assert sum(weight for _, weight in stacks) == 2 * 136


def test_text_gives_self_and_total_and_owns_up_to_sampling(export):
    assert re.search(r"0s +0\.0% +680ms +50\.0% +Shop\.Early\(\)", export("--format=text").stdout)
    throws = export("--format=text", "--profile=exceptions").stdout
    assert "Sampled: this holds 2,000 of 20,000 throws." in throws
    assert re.search(r"340 +50\.0% +Shop\.LateException", throws)


def test_go_tool_pprof_reads_it(export, tmp_path):
    path = tmp_path / "cpu.pb.gz"
    export("-o", path)
    top = pprof(path, "-top", "-cum", "-unit=ms")
    assert "Type: cpu" in top and "4000ms total" in top and "Lost: sample (7)" in top
    assert re.search(r" 680ms +17\.00% +Shop\.Early\(\)", top)
    assert "Shop.Orders.Step1.Run(List<Int32>)" in top
    assert "accounting for 1320," in pprof(path, "-top", "-sample_index=samples",
                                           "-tagfocus=process=search")


@pytest.mark.parametrize("arguments, total", [
    (["--profile=cpu"], 4_000_000_000), (["--profile=exceptions"], 2000), (["--name=nobody"], 0)])
def test_speedscope_schema_accepts_it(export, tmp_path, arguments, total):
    schema = REPOSITORY / "node_modules/speedscope/dist/release/file-format-schema.json"
    export("-o", tmp_path / "a.speedscope.json", "--to=10s", *arguments)
    file = json.loads((tmp_path / "a.speedscope.json").read_text())
    assert sum(sum(profile["weights"]) for profile in file["profiles"]) == total
    for profile in file["profiles"]:
        assert len(profile["samples"]) == len(profile["weights"])
        assert "Stage0" in file["shared"]["frames"][profile["samples"][0][0]]["name"]
        assert max(map(max, profile["samples"])) < len(file["shared"]["frames"])
        del profile["samples"][50:]  # the validator is slow, and they are all alike
    jsonschema.validate(file, json.loads(schema.read_text()))


def test_perfetto_has_slices_on_threads_and_the_heap_as_counters(export, incident, tmp_path):
    export("-o", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    slices = collections.defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            slices[event["cat"]].append(event)
    assert {kind: len(found) for kind, found in slices.items()} == dict.fromkeys(
        ["gc", "jit", "lock"], 1000)
    assert round(sum(pause["dur"] for pause in slices["gc"]) * 1000) == incident.totals["pause_ns"]
    assert {(kind, each["tid"] - each["pid"]) for kind in slices for each in slices[kind]} == {
        ("gc", 1), ("lock", 1), ("jit", 2)}
    assert (slices["jit"][0]["name"], slices["jit"][0]["ts"]) == ("Shop.Generated.Lambda3()", 3000)
    heap = next(event for event in events if event["name"] == "GC heap bytes")
    assert heap["ph"] == "C" and heap["args"]["loh"] == 9 << 20
    names = {each["pid"]: each["args"]["name"] for each in events if each["name"] == "process_name"}
    assert names[100] == "checkout" and names[300].startswith(HOSTILE)


def test_csv_has_the_events_and_no_formula(export, incident):
    text = export("--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(rows) == incident.totals["events"]
    assert all(None not in row and None not in row.values() for row in rows)
    assert any(row["message"].startswith("'" + HOSTILE) for row in rows)
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_csv_of_one_kind_has_its_columns_and_no_messages_has_none(export, incident):
    rows = list(csv.DictReader(io.StringIO(export("--format=csv", "--event=gc").stdout)))
    assert "message" not in rows[0] and rows[0]["second_pause_ms"] == ""
    assert round(sum(float(row["pause_ms"]) for row in rows) * 1e6) == incident.totals["pause_ns"]
    assert "is late" in export("--format=csv", "--event=exceptions").stdout
    assert "is late" not in export("--format=csv", "--no-messages").stdout


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "add --format"),
    (["-o", "cpu.svg"], 2, "add --format"),
    (["--format", "svg"], 2, "expected perfetto, csv"),
    (["--format=csv", "--event=nothing"], 2, "expected any of host, process"),
    (["--format=csv", "--profile=cpu"], 2, "--event"),
    (["--format=text", "--profile=alloc"], 1, "recorded without alloc"),
    (["--format=text", "--from=1h"], 1, "leave nothing"),
    (["-o", "missing/cpu.txt"], 1, "folder does not exist"),
])
def test_mistakes_are_named(export, tmp_path, arguments, status, message):
    assert message in export(*arguments, expect=status, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [["export", "--format=csv"], ["report"]], ids=lambda c: c[0])
def test_no_recording_is_overwritten(clrbpf, incident, tmp_path, command):
    source, other = (shutil.copy(incident.path, tmp_path / name) for name in ("a", "b"))
    os.link(source, tmp_path / "hard")
    os.symlink(source, tmp_path / "soft")
    for name in ("a", "./hard", "soft"):
        run = clrbpf(*command, "a", "-o", name, "--force", expect=1, cwd=tmp_path)
        assert "it is the recording that is being read" in run.stderr
    with open(source, "ab") as appended:
        assert subprocess.call([CLRBPF, *command, source, "-o", "-"], stdout=appended) == 1
    assert "--force" in clrbpf(*command, source, "-o", other, expect=1).stderr
    assert source.read_bytes() == other.read_bytes() == incident.path.read_bytes()


@pytest.mark.parametrize("command", [["export", "--format=csv"], ["report"]], ids=lambda c: c[0])
def test_output_is_private_and_survives_a_bad_input(clrbpf, incident, tmp_path, command):
    out = tmp_path / "out"
    out.write_text("an earlier result")
    (tmp_path / "junk").write_text("not a recording")
    clrbpf(*command, tmp_path / "junk", "-o", out, expect=1)
    assert out.read_text() == "an earlier result"

    clrbpf(*command, incident.path, "-o", out, env={"SUDO_UID": 1234, "SUDO_GID": 5678})
    info = out.stat()
    assert (stat.S_IMODE(info.st_mode), info.st_uid, info.st_gid) == (0o600, 1234, 5678)
    with open("/dev/full", "wb") as full:
        run = subprocess.run([CLRBPF, *command, incident.path, "-o", "-"], stdout=full,
                             stderr=subprocess.PIPE, text=True)
    assert run.returncode == 1 and "is incomplete" in run.stderr
