"""
Whether `triage` is silent on healthy programs under load, each on its own and new in every round:
Garnet, YARP, and the order service from its first second.
"""

import signal
import socket
import threading
from typing import Callable, Dict, List

from harness import Process
from harness.tracer import Event

from . import _garnet, _triage
from .framework import Bench

KEYS = 100_000
PIPELINE = 100


def watch(bench: Bench, pid: int) -> List[Event]:
    return _triage.finish(_triage.start(bench, "-p", pid)).events("finding")


def watch_under_wrk(bench: Bench, pid: int, url: str) -> List[Event]:
    wrk = bench.own(Process(["wrk", "-t1", "-c16", "-d1h", url]))
    findings = watch(bench, pid)
    wrk.signal(signal.SIGINT)
    wrk.wait()
    assert "requests in" in wrk.stdout and "Non-2xx" not in wrk.stdout, wrk.describe()
    return findings


def set_and_get(port: int, stop: threading.Event) -> None:
    with socket.create_connection(("127.0.0.1", port)) as client, client.makefile("rb") as replies:
        first = 0
        while not stop.is_set():
            keys = [b"$8\r\n%08d\r\n" % key for key in range(first, first + PIPELINE)]
            client.sendall(b"".join(b"*3\r\n$3\r\nSET\r\n%b$1\r\nv\r\n*2\r\n$3\r\nGET\r\n%b"
                                    % (key, key) for key in keys))
            expected = b"+OK\r\n$1\r\nv\r\n" * PIPELINE
            assert replies.read(len(expected)) == expected
            first = (first + PIPELINE) % KEYS


def garnet(bench: Bench) -> List[Event]:
    server, port = _garnet.start(bench)
    stop = threading.Event()
    client = threading.Thread(target=set_and_get, args=(port, stop))
    client.start()
    bench.callback(client.join)
    bench.callback(stop.set)
    findings = watch(bench, server.pid)
    assert client.is_alive(), "the load ended early"
    return findings


def yarp(bench: Bench) -> List[Event]:
    server, proxy = bench.workload("routes", 10), bench.workload("clients", 10)
    urls = server.ask("start", server.folder / "http.sock")["result"]
    url = proxy.ask("proxy", urls["plain"])["result"]
    return watch_under_wrk(bench, proxy.pid, f"{url}/items/7")


def orders(bench: Bench) -> List[Event]:
    pricing_url = bench.workload("orders").ask("pricing")["result"]
    service = bench.workload("orders")
    url = service.ask("start", pricing_url)["result"]
    return watch_under_wrk(bench, service.pid, f"{url}/orders")


PROGRAMS: Dict[str, Callable[[Bench], List[Event]]] = {
    "Garnet": garnet, "YARP": yarp, "the order service": orders}


def run(bench: Bench) -> None:
    for name, program in PROGRAMS.items():
        alarms = 0
        for turn in range(bench.rounds):
            with Bench(1) as one_round:
                findings = program(one_round)
            alarms += bool(findings)
            for finding in findings:
                print(f"\n- {name}, round {turn + 1}: {_triage.describe(finding)}", flush=True)
        bench.goal(f"{name} gets no finding: {alarms} of {bench.rounds} runs had one", not alarms)
