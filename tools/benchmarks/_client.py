"""Load that can be measured between any two moments, in HTTP or RESP, as wrk's cannot."""

import itertools
import multiprocessing
import os
import select
import socket
import time
from array import array
from multiprocessing.connection import Connection
from typing import Dict, NamedTuple, Sequence

from harness.process import TIMEOUT
from harness.serving import LOOPBACK


class Exchange(NamedTuple):
    requests: Sequence[bytes]  # sent in turn
    start: bytes  # of a right answer
    end: bytes


class Window(NamedTuple):
    per_second: float
    p99_ms: float
    worst_ms: float


def summarize(latencies: Sequence[float], seconds: float, oldest: float) -> Window:
    """`oldest` is the age of the oldest request that is still unanswered."""
    ordered = sorted([*latencies, oldest])
    return Window(len(latencies) / seconds, ordered[len(ordered) * 99 // 100] * 1e3,
                  ordered[-1] * 1e3)


class Client:
    """A process in which each connection sends a request when it has its last answer."""

    def __init__(self, port: int, exchange: Exchange, connections: int):
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(
            target=self._run, args=(theirs, port, exchange, connections), daemon=True)
        self._process.start()
        theirs.close()

    @staticmethod
    def _run(pipe: Connection, port: int, exchange: Exchange, connections: int) -> None:
        # So that a request is late because of the server, and not of a client without a CPU.
        os.nice(-10)
        poller, requests = select.epoll(), itertools.cycle(exchange.requests)
        sockets: Dict[int, socket.socket] = {}
        sent: Dict[int, float] = {}
        received: Dict[int, bytes] = {}

        def send(fd: int) -> None:
            sent[fd], received[fd] = time.perf_counter(), b""
            sockets[fd].sendall(next(requests))

        poller.register(pipe, select.EPOLLIN)
        for _ in range(connections):
            connected = socket.create_connection((LOOPBACK, port))
            sockets[connected.fileno()] = connected
            poller.register(connected, select.EPOLLIN)
            send(connected.fileno())
        began, latencies = time.perf_counter(), array("d")
        while True:
            for fd, _ in poller.poll():
                if fd in sockets:
                    data = sockets[fd].recv(1 << 16)
                    assert data, "the server hung up"
                    received[fd] += data
                    if received[fd].endswith(exchange.end):
                        assert received[fd].startswith(exchange.start), received[fd][:200]
                        latencies.append(time.perf_counter() - sent[fd])
                        send(fd)
                    continue
                now = time.perf_counter()
                if pipe.recv():
                    pipe.send(summarize(latencies, now - began, now - min(sent.values())))
                # The time that this took is not the server's.
                began, latencies = time.perf_counter(), array("d")
                sent.update({fd: at + began - now for fd, at in sent.items()})

    def begin(self) -> None:
        self._pipe.send(False)

    def window(self) -> Window:
        """Since it last began, or was last asked."""
        self._pipe.send(True)
        assert self._pipe.poll(TIMEOUT), "the client is stuck"
        window: Window = self._pipe.recv()
        return window

    def close(self) -> None:
        self._process.kill()
        self._process.join()
