"""A load generator that knows every answer it got, as wrk does not."""

import collections
import contextlib
import http.client
import itertools
import socket
import ssl
import threading
import time
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple
from urllib.parse import urlsplit

from .process import TIMEOUT, wait_until


class Answer(NamedTuple):
    request: str
    status: int
    seconds: float  # until its headers


class Load:
    """Each connection sends the next of `requests` ("GET /a") when it has its last answer."""

    def __init__(self, url: str, *requests: str, connections: int = 4, count: Optional[int] = None):
        self.answers: List[Answer] = []
        self.errors: List[Exception] = []
        self._requests: Iterator[str] = itertools.islice(itertools.cycle(requests), count)
        self._sockets: List[socket.socket] = []
        self._threads = [threading.Thread(target=self._run, args=(self._connect(url),), daemon=True)
                         for _ in range(connections)]
        for thread in self._threads:
            thread.start()

    def _connect(self, url: str) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(urlsplit(url).netloc)
        if url.startswith("https:"):
            # The workloads sign their own certificates.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            connection = http.client.HTTPSConnection(urlsplit(url).netloc, context=context)
        connection.connect()
        self._sockets.append(connection.sock)
        return connection

    def _run(self, connection: http.client.HTTPConnection) -> None:
        with contextlib.closing(connection):
            try:
                while request := next(self._requests, None):
                    method, path = request.split()
                    began = time.perf_counter()
                    connection.request(method, path)
                    response = connection.getresponse()
                    seconds = time.perf_counter() - began
                    response.read()
                    self.answers.append(Answer(request, response.status, seconds))
            except (OSError, http.client.HTTPException) as error:
                self.errors.append(error)

    def statuses(self) -> Dict[Tuple[str, int], int]:
        return collections.Counter(answer[:2] for answer in list(self.answers))

    def wait_for(self, count: int) -> None:
        wait_until(lambda: len(self.answers) >= count or bool(self.errors), f"{count} answers")
        assert not self.errors

    def finish(self) -> "Load":
        """Waits for the answers to all `count` requests."""
        self._join()
        assert not self.errors
        return self

    def stop(self) -> "Load":
        """Sends no more, and waits for the answers that are due."""
        self._requests = iter(())
        return self.finish()

    def abort(self) -> None:
        """Hangs up."""
        self._requests = iter(())
        for connected in self._sockets:
            with contextlib.suppress(OSError):
                connected.shutdown(socket.SHUT_RDWR)
        self._join()

    def _join(self) -> None:
        for thread in self._threads:
            thread.join(TIMEOUT)
            assert not thread.is_alive(), "a request is still unanswered"
