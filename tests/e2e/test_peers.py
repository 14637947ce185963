"""`peers`, against servers whose every step the test takes, and against real clients."""

import json
import os
import signal
import socket
import statistics
import struct
import subprocess
import sys
import time

import pytest

from harness import unique_name, wait_until
from harness.databases import reserve_port
from harness.orders import port_of
from harness.process import TIMEOUT, status

LOOPBACK = "127.0.0.1"
LINE = 64  # the size of a call of caller.cs


@pytest.fixture
def listen(cleanup):
    def start(address=(LOOPBACK, 0), family=socket.AF_INET, backlog=16):
        listener = cleanup.enter_context(socket.socket(family))
        listener.settimeout(TIMEOUT)
        listener.bind(address)
        listener.listen(backlog)
        return listener
    return start


@pytest.fixture
def connect(cleanup):
    """Has the app connect to a listener. Gives the number of its socket, and the other end."""
    def start(app, listener):
        address = listener.getsockname()
        if listener.family == socket.AF_UNIX:
            address = [os.fsdecode(address).replace("\0", "@")]
        number = app.ask("connect", *address[:2])["result"]
        served = cleanup.enter_context(listener.accept()[0])
        served.settimeout(TIMEOUT)
        return number, served
    return start


@pytest.fixture
def peers(trace):
    return lambda app, *options: trace("peers", "--json", "--no-methods", "-p", app.pid, *options)


def only_peer(tracer, **fields):
    (peer,) = tracer.stop().events("peer", **fields)
    return peer


def answer(served, seconds=0):
    """Returns how long the call was here, in milliseconds."""
    assert served.recv(LINE, socket.MSG_WAITALL)
    began = time.perf_counter()
    time.sleep(seconds)
    held = time.perf_counter() - began
    served.sendall(b"done\n")
    return held * 1000


def fields(event, *names):
    return {name: event[name] for name in names}


@pytest.mark.parametrize("kind", ["ipv4", "ipv6", "unix", "abstract"])
def test_answers_are_counted_and_timed(workload, peers, listen, connect, scratch, kind):
    name = unique_name()
    listener, address = {
        "ipv4": lambda: (listen(), LOOPBACK),
        "ipv6": lambda: (listen(("::1", 0), socket.AF_INET6), "::1"),
        "unix": lambda: (listen(path := str(scratch() / name), socket.AF_UNIX), path),
        "abstract": lambda: (listen(f"\0{name}", socket.AF_UNIX), f"@{name}"),
    }[kind]()
    app = workload("caller", 10)
    older, older_end = connect(app, listener)
    tracer = peers(app)
    newer, newer_end = connect(app, listener)
    held, waited = [], []
    for number, served, count, seconds in ((older, older_end, 8, 0.02), (newer, newer_end, 1, 0.2)):
        app.send("call", number, count)
        held += [answer(served, seconds) for _ in range(count)]
        waited += app.receive()["result"]

    peer = only_peer(tracer)
    port = listener.getsockname()[1] if "ip" in kind else None
    assert fields(peer, "address", "port", "peer_pid", "multiplexed") == {
        "address": address, "port": port, "peer_pid": os.getpid(), "multiplexed": False}
    assert fields(peer, "answers", "unanswered", "connects", "open", "sent_bytes") == {
        "answers": 9, "unanswered": 0, "connects": 1, "open": 2, "sent_bytes": 9 * LINE}
    assert statistics.median(held) * 0.97 <= peer["p50_ms"] <= statistics.median(waited) * 1.03
    assert max(held) * 0.97 <= peer["p99_ms"] <= max(waited) * 1.03
    assert sum(held) <= peer["total_ms"] <= sum(waited)


def test_a_peer_is_not_blamed_for_a_process_that_reads_late(workload, peers, listen, connect):
    app = workload("caller", 10)
    number, served = connect(app, listen())
    tracer = peers(app)
    began = time.perf_counter()
    app.send("call", number, 1)
    served.recv(1, socket.MSG_PEEK)
    app.signal(signal.SIGSTOP)
    wait_until(lambda: status(app.pid)["State"][0] == "T")
    answer(served)
    until_sent = (time.perf_counter() - began) * 1000
    time.sleep(0.5)
    app.signal(signal.SIGCONT)
    (until_read,) = app.receive()["result"]
    assert only_peer(tracer)["total_ms"] <= until_sent < until_read + until_sent - 499


def test_answers_that_come_before_the_send_returns_are_all_counted(workload, peers):
    """On one CPU, the server often runs inside the caller's system call."""
    app = workload("caller", 10, wrapper=("taskset", "-c", min(os.sched_getaffinity(0))))
    port = app.ask("echo")["result"]
    tracer = peers(app)
    waited = app.ask("call", app.ask("connect", LOOPBACK, port)["result"], 20_000)["result"]
    peer = only_peer(tracer)
    assert fields(peer, "answers", "overlapped", "waiting") == {
        "answers": 20_000, "overlapped": 0, "waiting": 0}
    assert 0 < peer["total_ms"] <= sum(waited) + 20  # the kernel has each send to a microsecond


def test_every_way_for_a_call_to_go_unanswered(workload, peers, listen, connect):
    app, listener = workload("caller", 10), listen()
    tracer = peers(app)
    ends = [connect(app, listener) for _ in range(7)]
    for number, served in ends[:6]:
        app.ask("send", number)
        served.recv(LINE, socket.MSG_WAITALL)
    time.sleep(0.05)  # a close that follows a send at once is a goodbye
    app.ask("close", 0)
    app.ask("abort", 1)
    ends[2][1].close()
    ends[3][1].setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    ends[3][1].close()
    ends[4][1].sendall(b"unread\n")

    peer = only_peer(tracer)
    assert fields(peer, "given_up", "dropped", "waiting", "unanswered", "answers") == {
        "given_up": 2, "dropped": 2, "waiting": 1, "unanswered": 5, "answers": 1}
    assert fields(peer, "connects", "resets", "open", "close_wait", "unread_bytes") == {
        "connects": 7, "resets": 1, "open": 4, "close_wait": 1, "unread_bytes": 7}
    assert peer["given_up_ms"] >= 100 and peer["oldest_wait_ms"] >= 50


def test_connects_that_fail_or_hang(workload, peers, listen, cleanup):
    app, full = workload("caller", 10), listen(backlog=0)
    closed = cleanup.enter_context(reserve_port()).getsockname()
    cleanup.enter_context(socket.create_connection(full.getsockname()))
    tracer = peers(app)
    assert [app.ask("connect", *closed)["result"] for _ in range(3)] == [-1] * 3
    app.ask("begin-connect", *full.getsockname())
    wait_until(lambda: " retrans:" in subprocess.run(
        ["ss", "-Hti", "state", "syn-sent", f"dport = {full.getsockname()[1]}"],
        capture_output=True, text=True, check=True).stdout, "a second SYN")

    (refused,) = tracer.stop().events("peer", port=closed[1])
    assert fields(refused, "failed_connects", "connects", "resets", "peer_pid") == {
        "failed_connects": 3, "connects": 0, "resets": 0, "peer_pid": None}
    (hung,) = tracer.events("peer", port=full.getsockname()[1])
    assert fields(hung, "connecting", "open") == {"connecting": 1, "open": 0}
    assert hung["retransmits"] >= 1 and hung["oldest_wait_ms"] >= 900


def test_a_call_from_before_the_run_is_seen_to_wait(workload, clrbpf, listen, connect):
    app, listener = workload("caller", 10), listen()
    (idle, idle_end), (stuck, _) = connect(app, listener), connect(app, listener)
    app.send("call", idle, 1)
    answer(idle_end, 0.02)
    app.receive()
    app.ask("send", stuck)
    time.sleep(0.5)
    text = clrbpf("peers", "-d", "100ms", "-p", app.pid).stdout
    assert "on 1 of 2 connections, after sends from before the run" in text


SERVER_IN_A_NAMESPACE = """
import socket, sys
print(flush=True)
sys.stdin.readline()
listener = socket.create_server(("", 4000))
print(flush=True)
served = listener.accept()[0]
while served.recv(64, socket.MSG_WAITALL):
    served.sendall(b"done\\n")
"""


def test_a_peer_in_another_network_namespace_is_named(workload, peers, spawn):
    """Two private namespaces, joined only to each other."""
    app = workload("caller", 10, wrapper=("unshare", "--net"))
    server = spawn("unshare", "--net", sys.executable, "-c", SERVER_IN_A_NAMESPACE)
    server.expect(lambda: server.lines)
    for pid, script in ((app.pid, f"link add name near type veth peer name far netns {server.pid}\n"
                                  "address add 192.0.2.1/24 dev near\nlink set near up"),
                        (server.pid, "address add 192.0.2.2/24 dev far\nlink set far up")):
        subprocess.run(["nsenter", "--net", f"--target={pid}", "ip", "-batch", "-"], input=script,
                       text=True, check=True)
    server.write("")
    server.expect(lambda: len(server.lines) == 2)
    tracer = peers(app)
    app.ask("call", app.ask("connect", "192.0.2.2", 4000)["result"], 5)
    assert fields(only_peer(tracer), "address", "answers", "peer_pid") == {
        "address": "192.0.2.2", "answers": 5, "peer_pid": server.pid}


def test_a_peer_that_pushes_is_not_timed(workload, peers, listen, connect):
    app = workload("caller", 10)
    number, served = connect(app, listen())
    tracer = peers(app)
    for pause in (0.15, 0, 0, 0):
        served.sendall(b"news\n")
        app.ask("read", number)
        time.sleep(pause)
        if not pause:
            app.ask("send", number)  # an acknowledgement, which is no call
    assert fields(only_peer(tracer), "multiplexed", "answers", "p50_ms", "unanswered") == {
        "multiplexed": True, "answers": None, "p50_ms": None, "unanswered": 0}


def test_the_incidents_of_a_service(orders, trace, clrbpf, scratch):
    shop = orders()
    pricing = f"{LOOPBACK}:{shop.pricing_port} {shop.pricing.name} ({shop.pricing.pid})"

    def watch(incident, count):
        recording = scratch() / "peers.clrbpf"
        shop.begin(incident)
        tracer = trace("peers", "-p", shop.service.pid, "--record", recording)
        load = shop.load(count=count).finish()
        text = tracer.stop().stdout
        shop.end(incident)
        assert pricing in text and len(text.splitlines()) < 24, text
        assert clrbpf("peers", "-i", recording).stdout == text
        (peer,) = map(json.loads, clrbpf("peers", "--json", "-i", recording).lines)
        return text, peer, sorted(answer.seconds * 1000 for answer in load.answers)

    text, peer, waited = watch("slowdep", 8)
    assert "slow: half of its answers take 1." in text
    assert fields(peer, "protocol", "answers") == {"protocol": "http/1", "answers": 8}
    assert 1500 * 0.97 <= peer["p50_ms"] <= waited[3] * 1.03

    text, peer, _ = watch("timeouts", 40)
    assert f"gave up on {peer['given_up']} calls before any answer" in text
    assert 0 < peer["given_up"] <= 40 - peer["answers"]  # one can time out before it is sent

    text, peer, _ = watch("sockets", 100)
    assert "a new connection for nearly every call: 100 for 100 answers" in text


def test_the_method_that_awaits_a_peer_is_named(orders, trace, scratch):
    shop, recording = orders(), scratch() / "peers.clrbpf"
    tracer = trace("peers", "-p", shop.service.pid, "--record", recording)

    def recorded(query):
        return subprocess.run(["sqlite3", "-readonly", recording, query], capture_output=True,
                              text=True).stdout

    tracer.expect(lambda: recorded("SELECT seq FROM awaits"), "a first look, which finds no call")
    shop.pricing.signal(signal.SIGSTOP)
    shop.load(connections=1)
    tracer.expect(lambda: recorded("SELECT seq FROM await WHERE peer_port"), "another look")
    assert "awaited in Shop.Orders.PricingClient.GetPriceAsync" in tracer.stop().stdout


@pytest.mark.parametrize("over_unix", [False, True], ids=["tcp", "unix"])
def test_npgsql_with_a_slow_query(workload, peers, postgres, over_unix):
    """A connection that comes back from the pool has DISCARD ALL answered before its query."""
    app = workload("clients", 10)
    app.ask("postgres", postgres.port, 1, *[postgres.folder] * over_unix)
    app.ask("query", 1, 0)
    app.ask("join")
    tracer = peers(app)
    waited = []
    for _ in range(3):
        app.ask("query", 1, 300)
        waited += app.ask("join")["result"]["milliseconds"]
    peer = only_peer(tracer)
    assert fields(peer, "protocol", "answers", "unanswered", "peer_pid") == {
        "protocol": "postgres", "answers": 3, "unanswered": 0, "peer_pid": postgres.pid}
    assert 300 * 0.97 <= peer["p50_ms"] <= statistics.median(waited) * 1.03


def test_npgsql_with_an_exhausted_pool(workload, trace, postgres):
    app = workload("clients", 10)
    app.ask("postgres", postgres.port, 3)
    app.ask("query", 3, 200)
    app.ask("join")
    tracer = trace("peers", "-p", app.pid)
    app.ask("query", 20, 600_000)
    wait_until(lambda: postgres.running_queries() == 3, "three queries")
    time.sleep(0.6)  # long enough for a note
    text = tracer.stop().stdout
    assert f"{LOOPBACK}:{postgres.port} postgres ({postgres.pid})" in text
    assert "no answer for up to" in text and "on 3 of 3 connections" in text


def test_stackexchange_redis_with_a_paused_server(workload, peers, redis):
    app = workload("clients", 10)
    app.ask("redis", redis.port)
    during, after = peers(app), peers(app)
    redis.pause()
    for _ in range(5):
        app.ask("get", 1)
        time.sleep(0.1)
    peer = only_peer(during)
    assert fields(peer, "protocol", "peer_process") == {
        "protocol": "redis", "peer_process": "redis-server"}
    assert peer["waiting"] >= 1 and peer["oldest_wait_ms"] >= 300

    redis.resume()
    waited = app.ask("join")["result"]["milliseconds"]
    peer = only_peer(after)
    assert fields(peer, "multiplexed", "answers", "p50_ms") == {
        "multiplexed": True, "answers": None, "p50_ms": None}
    assert 300 <= peer["longest_wait_ms"] <= max(waited)


def test_grpc_gets_only_the_figures_that_are_true_of_it(workload, peers):
    server, app = workload("clients", 10, wait=False), workload("clients", 10)
    server.wait_until_ready()
    url = server.ask("serve-grpc")["result"]
    app.ask("grpc", url)
    app.ask("call", 1, 0)
    app.ask("join")
    tracer = peers(app)
    app.ask("call", 10, 300)
    waited = app.ask("join")["result"]["milliseconds"]
    peer = only_peer(tracer, port=port_of(url))
    assert fields(peer, "protocol", "multiplexed", "answers", "p50_ms", "waiting", "peer_pid") == {
        "protocol": "http/2", "multiplexed": True, "answers": None, "p50_ms": None, "waiting": 0,
        "peer_pid": server.pid}
    assert 0 < peer["longest_wait_ms"] <= max(waited)


def test_https_is_timed_past_its_handshake(workload, peers):
    app = workload("routes", 10)
    url = app.ask("start", app.folder / "http.sock")["result"]["tls"]
    tracer = peers(app)
    waited = app.ask("http1", f"{url}/wait/100", 5)["result"]
    peer = only_peer(tracer, port=port_of(url))
    assert fields(peer, "address", "protocol", "answers", "unanswered") == {
        "address": "::1", "protocol": "tls", "answers": 5, "unanswered": 0}
    assert peer["latencies"][0][0] >= 90e6 and peer["total_ms"] <= sum(waited)


def test_yarp(workload, peers, load):
    server, proxy = workload("clients", 10, wait=False), workload("clients", 10)
    server.wait_until_ready()
    backend = server.ask("serve-http")["result"]
    url = proxy.ask("proxy", backend)["result"]
    tracer = peers(proxy)
    answers = load(url, "GET /wait/50", count=41).finish().answers
    peer = only_peer(tracer)  # its own clients are no peers
    assert fields(peer, "port", "answers") == {"port": port_of(backend), "answers": 41}
    assert 45 <= peer["p50_ms"] <= statistics.median(a.seconds for a in answers) * 1030
