"""What people who know Microsoft's tools type either works or says what to type."""

import re
import shlex

import pytest

from harness import REPOSITORY

SAMPLE = REPOSITORY / "tests/recordings/version-1.clrbpf"


@pytest.mark.parametrize("typed, advice", [
    ("trace collect -p 1", "clrbpf record"), ("dotnet-trace", "clrbpf record"),
    ("dump", "clrbpf heap"), ("gcdump", "clrbpf heap"), ("threads", "clrbpf stack"),
    ("stacks", "clrbpf stack"), ("dotnet-stack", "clrbpf stack"), ("DumpAsync", "clrbpf awaits"),
    ("counters monitor", "leave that word out"), ("stack report", "leave that word out"),
    ("report a topN", "--top"), ("profile -n 20", "--top"), ("profile --number 5", "--top N"),
    ("counters --refresh-interval 5", "--interval"), ("counters --format=csv", "--json"),
    ("counters -o a.csv", "clrbpf record"), ("record --profile gc-collect", "clrbpf gc"),
    ("record --providers a", "clrbpf events"), ("gc --diagnostic-port a", "-p"),
    ("record --resume-runtime:false", "Leave it out"), ("perfmap -n shop", "clrbpf ps"),
    ("profile -o a.svg", "FILE.html"), ("export a -o a.svg", "FILE.html"),
    ("heap -o a.gcdump", "--with heap"), ("profile --format NetTrace", "clrbpf record"),
    ("gc -d 1:30", "hh:mm:ss"), ("gc -i a --from 2026-02-30T00:00:00Z", "no such day"),
    ("heap --type A --type B", "A,B"), ("profile -o a.nettrace", "--format nettrace"),
])
def test_it_says_what_to_type(clrbpf, tmp_path, typed, advice):
    assert advice in clrbpf(*typed.split(), expect=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("option", ["-V", "-N", "-O"])
def test_a_capital_is_another_option(clrbpf, option):
    assert "has no option" not in clrbpf("gc", option, expect=2).stderr


def test_advice_names_only_commands_and_options_that_exist(clrbpf):
    source = re.sub(r'"\s+"', "", (REPOSITORY / "user/cmd/advice.c").read_text())
    lines = re.findall(r"'clrbpf ([^']+)'", source)
    assert len(lines) > 30
    for command, *words in map(shlex.split, set(lines)):
        usage = clrbpf(command, "--usage").stdout
        assert [word for word in words if word[0] == "-" and f"[{word}" not in usage] == []


@pytest.mark.parametrize("typed, same", [
    ("gc -n shop", "gc --name shop"), ("ps -n none", "ps --name none"),
    ("top -n none -n 1", "top --name none --iterations 1"),
    ("top --refresh-interval 2", "top --interval 2s"),
    ("gc --duration 00:00:00:01", "gc -d 1s"), ("jit --to +00:00:00.5", "jit --to 500ms"),
    ("export --format Chromium", "export --format perfetto"),
])
def test_it_works(clrbpf, typed, same):
    assert clrbpf(*typed.split(), "-i", SAMPLE).stdout == clrbpf(*same.split(), "-i", SAMPLE).stdout


def test_profile_shows_as_many_rows_as_asked(clrbpf):
    def rows(*options):
        tables = clrbpf("profile", "-i", SAMPLE, *options).stdout.split("\n\n")
        table = next(table for table in tables if "BY SELF" in table)
        return sum("%" in line for line in table.splitlines())
    assert (rows("--top", 1), rows("--top", 3)) == (1, 3)
    assert "more)" not in clrbpf("profile", "-i", SAMPLE, "--top", 5000).stdout


def test_a_nettrace_is_named(clrbpf, tmp_path):
    (tmp_path / "a.nettrace").write_bytes(b"Nettrace\x14\0\0\0!FastSerialization.1")
    assert "Microsoft's tools" in clrbpf("gc", "-i", tmp_path / "a.nettrace", expect=1).stderr
