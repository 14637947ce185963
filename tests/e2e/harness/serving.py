"""A run of `clrbpf serve`, and the servers around it. All of them listen on loopback only."""

import gzip
import http.client
import json
import re
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional, Tuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from devkit import debian

from .process import TIMEOUT, Process
from .tracer import Tracer

LOOPBACK = "127.0.0.1"


def get(port: int, path: str, method: str = "GET") -> Tuple[int, bytes]:
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=TIMEOUT)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def announced_port(process: Process, before: str) -> int:
    pattern = re.compile(rf"{before}{LOOPBACK}:([1-9]\d*)")
    return int(process.expect(lambda: pattern.search(process.stderr), "a port")[1])


class Serve(Tracer):
    def __init__(self, folder: Path, *arguments: Any, **options: Any):
        super().__init__("serve", "--listen", f"{LOOPBACK}:0", "--dir", folder, *arguments,
                         **options)
        self.folder = folder

    @property
    def port(self) -> int:
        return announced_port(self, "serving http://")

    def page(self) -> str:
        status, body = get(self.port, "/metrics")
        assert status == 200
        return body.decode()

    def metric(self, name: str, **labels: Any) -> Optional[float]:
        """The sum of the series that have these labels, or None if there are none."""
        values = [float(line.rpartition(" ")[2]) for line in self.page().splitlines()
                  if re.match(rf"{name}[{{ ]", line)
                  and all(re.search(rf'[{{,]{key}="{re.escape(str(value))}"', line)
                          for key, value in labels.items())]
        return sum(values) if values else None

    def wait_for_metric(self, name: str, least: float, **labels: Any) -> None:
        def reached() -> bool:
            value = self.metric(name, **labels)
            return value is not None and value >= least

        self.expect(reached, f"{name} {labels} to reach {least}")

    def wait_for_recording(self, count: int = 1) -> Path:
        def saved() -> List[str]:
            return re.findall(r"clrbpf: saved (.*)\n", self.stderr)[count - 1:]

        return Path(self.expect(saved, "a recording")[0])


def prometheus_tool(name: str) -> Path:
    # They are one package until Debian 13.
    return Path(shutil.which(name) or debian.unpacked("prometheus", "promtool") / name)


class Prometheus(Process):
    def __init__(self, folder: Path, rules: Path, *ports: int):
        config, targets = folder / "prometheus.json", [f"{LOOPBACK}:{port}" for port in ports]
        config.write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(rules)],
            "scrape_configs": [{"job_name": "clrbpf",
                                "static_configs": [{"targets": targets}]}]}))
        super().__init__([prometheus_tool("prometheus"), f"--config.file={config}",
                          f"--storage.tsdb.path={folder}/data",
                          f"--web.listen-address={LOOPBACK}:0"])

    def api(self, path: str, **parameters: str) -> Any:
        self.expect(lambda: "ready to receive" in self.stderr, "Prometheus to start")
        status, body = get(announced_port(self, "address="),
                           f"/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, body
        return json.loads(body)["data"]

    def query(self, expression: str) -> List[float]:
        return [float(row["value"][1]) for row in self.api("query", query=expression)["result"]]


class Ingested(NamedTuple):
    app: str
    labels: Dict[str, str]
    start: int
    end: int
    tenant: Optional[str]
    pprof: bytes


class Pyroscope(ThreadingHTTPServer):
    """Stands in for POST /ingest, as Pyroscope's "Server HTTP API" page describes it."""

    PARAMETERS = {"name", "from", "until", "format", "sampleRate", "spyName", "units",
                  "aggregationType"}
    HANG_UP, STAY_SILENT = -1, -2

    def __init__(self) -> None:
        """Its port refuses connections until open()."""
        super().__init__((LOOPBACK, 0), _Ingest, bind_and_activate=False)
        self.socket.bind((LOOPBACK, 0))
        self.port: int = self.socket.getsockname()[1]
        self.answer = 200
        self.attempts = 0
        self.profiles: List[Ingested] = []
        self.mistakes: List[str] = []
        self.closing = threading.Event()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True)

    def open(self) -> None:
        self.server_activate()
        self._thread.start()

    def close(self) -> None:
        self.closing.set()
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()

    def ingest(self, target: str, tenant: Optional[str], body: bytes) -> None:
        url = urlsplit(target)
        query = dict(parse_qsl(url.query, strict_parsing=True))
        name = re.fullmatch(r"([\w.-]+)\{(.*)\}", query["name"])
        assert url.path == "/ingest" and set(query) <= self.PARAMETERS and name
        assert query["format"] == "pprof" and gzip.decompress(body)
        assert int(query["from"]) < int(query["until"])
        labels = dict(pair.split("=") for pair in name[2].split(","))
        self.profiles.append(
            Ingested(name[1], labels, int(query["from"]), int(query["until"]), tenant, body))


class _Ingest(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Pyroscope

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = self.server.answer
        self.server.attempts += 1
        if answer == Pyroscope.STAY_SILENT:
            self.server.closing.wait()
        if answer < 0:
            self.close_connection = True
            return
        if answer == 200:
            try:
                self.server.ingest(self.path, self.headers["X-Scope-OrgID"], body)
            except (AssertionError, KeyError, OSError, ValueError) as mistake:
                self.server.mistakes.append(f"{self.path}: {mistake!r}")
                answer = 400
        self.send_response(answer)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def connect(port: int) -> socket.socket:
    """With so small a buffer that a reply that is not read cannot be sent."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.settimeout(TIMEOUT)
    client.connect((LOOPBACK, port))
    return client
