"""Continuous profiles: pulled by `go tool pprof`, and pushed to a stand-in for Pyroscope."""

import os
import re
import socket
import struct
import time

import pytest

from harness import wait_until
from harness.serving import LOOPBACK, Pyroscope, get

HOT = "Served.Program.Burn(Int32)"


@pytest.fixture
def pprof(spawn, tmp_path):
    def top(source):
        run = spawn("go", "tool", "pprof", "-top", "-symbolize=none", source,
                    env={"PPROF_TMPDIR": tmp_path, "no_proxy": LOOPBACK})
        assert run.wait() == 0, run.describe()
        return run.stdout
    return top


@pytest.fixture
def busy(workload):
    app = workload("served")
    app.ask("simmer")
    return app


def test_go_tool_pprof_pulls_a_profile(busy, serve, pprof):
    server = serve("-p", busy.pid, "-F", 99)
    url = f"http://{LOOPBACK}:{server.port}/debug/pprof/profile"

    table = pprof(f"{url}?seconds=2&app={busy.name}")
    assert "Type: cpu" in table and re.search(r"flat%.*\n(.*)", table)[1].endswith(HOT)
    assert HOT not in pprof(f"{url}?seconds=1&app=another")
    for query in ("seconds=0", "seconds=601", "seconds=soon", "pid=x", "aap=shop"):
        assert get(server.port, f"/debug/pprof/profile?{query}")[0] == 400


def pushing(serve, app, host, port, *arguments, **options):
    return serve("-p", app.pid, "-F", 99, "--push", f"http://{host}:{port}", "--push-interval", 1,
                 *arguments, **options)


@pytest.mark.sanitize
def test_profiles_are_pushed_and_none_is_lost_to_an_outage(busy, serve, pyroscope, pprof, tmp_path):
    server = pushing(serve, busy, "localhost", pyroscope.port, "--push-header", "X-Scope-OrgID: a")
    server.wait_for_stderr("cannot push")
    outage_end = time.time()
    pyroscope.open()
    wait_until(lambda: pyroscope.profiles, "the first profile")
    assert pyroscope.profiles[0].start < outage_end

    for trouble in (503, Pyroscope.HANG_UP):
        failures = server.metric("clrbpf_push_failures_total")
        pyroscope.answer = trouble
        server.wait_for_metric("clrbpf_push_failures_total", failures + 1)
        pyroscope.answer, count = 200, len(pyroscope.profiles)
        wait_until(lambda: len(pyroscope.profiles) > count, "the next profile")
    server.stop()

    profiles = pyroscope.profiles
    assert not pyroscope.mistakes and "answers again" in server.stderr
    assert not re.search("never reached|dropping|refused a", server.stderr)
    assert [p.start for p in profiles] == sorted(p.start for p in profiles)
    assert len({p.pprof for p in profiles}) == len(profiles)
    assert {(p.app, p.labels["pid"], p.labels["host"], p.tenant) for p in profiles} == {
        (busy.name, str(busy.pid), os.uname().nodename, "a")}
    (tmp_path / "pushed").write_bytes(profiles[0].pprof)
    assert HOT in pprof(tmp_path / "pushed")


@pytest.mark.sanitize
def test_a_refusal_is_not_retried_and_silence_costs_only_the_oldest(busy, serve, pyroscope):
    pyroscope.answer = 401
    pyroscope.open()
    server = pushing(serve, busy, LOOPBACK, pyroscope.port, "--push-buffer", "1K")
    server.wait_for_stderr("HTTP 401")
    assert server.metric("clrbpf_push_failures_total") == 0

    pyroscope.answer = Pyroscope.STAY_SILENT
    server.wait_for_metric("clrbpf_push_profiles_total", 1, result="dropped")
    assert server.metric("clrbpf_push_buffer_bytes") <= 1024
    server.stop()


def answer_dns(dns, known):
    """One question. A known name has one address, loopback."""
    query, asker = dns.recvfrom(512)
    assert b"\x09pyroscope\x04test" in query
    answers = known and query.endswith(b"\0\1\0\1")
    record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(LOOPBACK)
    header = struct.pack(">5H", 0x8180 if known else 0x8183, 1, answers, 0, 0)
    dns.sendto(query[:2] + header + query[12:] + record * answers, asker)


@pytest.mark.sanitize
def test_looking_up_the_server_holds_nothing_up(busy, serve, pyroscope, cleanup, tmp_path):
    dns = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    dns.bind((LOOPBACK, 0))
    dns.settimeout(60)
    config = tmp_path / "resolv.conf"
    config.write_text(f"nameserver {LOOPBACK}:{dns.getsockname()[1]}\noptions timeout:200\n")
    with_own_dns = ["unshare", "--mount", "sh", "-c",
                    'mount --bind "$0" /etc/resolv.conf && exec "$@"', config]
    pyroscope.open()
    server = pushing(serve, busy, "pyroscope.test", pyroscope.port, wrapper=with_own_dns)

    dns.recv(512, socket.MSG_PEEK)
    busy.ask("throw", 10)
    server.wait_for_metric("dotnet_exceptions_total", 10)

    for known in (False, False, True, True):  # each look-up asks for IPv4 and for IPv6
        answer_dns(dns, known)
    wait_until(lambda: pyroscope.profiles, "a profile")
    assert "neither /etc/hosts nor DNS" in server.stop().stderr
