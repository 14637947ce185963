"""`requests -d`, against the load generator's counts and the routes that ASP.NET Core chose."""

import collections
import http.client
import random
import socket
import sqlite3
import statistics
from urllib.parse import urlsplit

import pytest

from harness import dotnet
from harness.orders import port_of
from harness.process import TIMEOUT

SECRET = "s3cr3t"
FIRST_SEGMENTS = ["items", "ITEMS", "shop", "v1.2", "v1.x", "files", "app", "eu", "flag", "code"]
SEGMENTS = ["new", "7", "-7", "0", "2147483648", "CD2C1638-1638-72D5-1638-DEADBEEF1638", "parts",
            "abc", "ab", "info", "a.txt", "a.", ".a", "items", "True", "a12", "%61bc", "a%2Fb", "",
            ".", ".."]


class Service:
    def __init__(self, app):
        self.app, self.socket_path = app, app.folder / "http.sock"
        urls = app.ask("start", self.socket_path)["result"]
        self.plain, self.tls, self.http2 = urls["plain"], urls["tls"], urls["http2"]

    def connect(self):
        url = urlsplit(self.plain)
        return socket.create_connection((url.hostname, url.port), TIMEOUT)


@pytest.fixture
def service(workload):
    return lambda version=10: Service(workload("routes", version))


@pytest.fixture
def requests(trace):
    return lambda app, *options: trace("requests", "-d", "1h", "--json", "-p", app.pid, *options)


def by_route(tracer):
    return {(line["method"], line["route"]): (line["count"], line["errors"], line["client_errors"])
            for line in tracer.events("route")}


def read_response(connected):
    response = http.client.HTTPResponse(connected)
    response.begin()
    response.read()
    return response.status


@pytest.mark.parametrize("version", dotnet.ASPNETCORE, ids="net{}".format)
def test_every_path_counts_under_the_route_that_the_app_chose(service, requests, load, version):
    shop, chance = service(version), random.Random(13)
    paths = ["/" + "/".join([chance.choice(FIRST_SEGMENTS),
                             *chance.choices(SEGMENTS, k=chance.randrange(4))]) for _ in range(600)]
    paths += ["/", "/items/new", "/items/7/parts", "/items/7/parts/a", "/v1.2/info", "/flag/true",
              "/code/a1", "/eu/items", "/wait/0", "/items/" + SEGMENTS[5]]
    tracer = requests(shop.app)  # before the first request, which is when routes are built
    answers = load(shop.plain, *(f"GET {path}?a=/b" for path in paths), "POST /items",
                   "GET /status/503", "PUT /status/500", "GET /status/418", "DELETE /items/7",
                   count=1230).finish().answers

    expected = collections.defaultdict(lambda: [0, 0, 0])
    for key, count in shop.app.ask("truth")["result"].items():
        method, route, status = key.split()
        row = expected[(None, None) if route == "-" else (method, route)]
        for column, counts in enumerate((True, status >= "500", "400" <= status < "500")):
            row[column] += count * counts
    found = by_route(tracer.stop())
    assert found == {key: tuple(row) for key, row in expected.items()} and len(found) > 20
    assert sum(count for count, _, _ in found.values()) == len(answers) == 1230


def test_routes_that_are_half_built_are_not_taken_for_all(service, requests, load):
    shop = service()
    shop.app.ask("dawdle", shop.plain, 2500)
    tracer = requests(shop.app)
    load(shop.plain, "GET /status/200", count=1).finish()
    assert by_route(tracer.stop()) == {("GET", "/status/{code:int}"): (1, 0, 0)}


def test_latency_is_what_the_client_waits(service, requests, load):
    shop = service()
    load(shop.plain, "GET /wait/1", count=4).finish()
    tracer = requests(shop.app)
    answers = load(shop.plain, *["GET /wait/100"] * 10, "GET /wait/400", connections=2,
                   count=11).finish().answers
    (route,) = tracer.stop().events("route")
    waited = [answer.seconds * 1000 for answer in answers]
    assert 100 * 0.95 <= route["p50_ms"] <= statistics.median(waited) * 1.02
    assert 400 * 0.95 <= route["p99_ms"] <= route["max_ms"] <= max(waited) + 0.01


def test_awkward_requests(service, requests):
    shop = service()
    tracer = requests(shop.app)
    body = b"GET /items/new HTTP/1.1\r\n\r\n"
    with shop.connect() as connected:
        connected.sendall(b"POST /items HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n"
                          b"Content-Length: %d\r\n\r\n" % len(body))
        assert connected.recv(100).startswith(b"HTTP/1.1 100")
        connected.sendall(body)
        assert read_response(connected) == 200
        connected.sendall(b"GET /files/%s HTTP/1.1\r\nHost: a\r\n\r\n" % (b"a/" * 200))
        assert read_response(connected) == 200
        connected.sendall(b"BREW /status/204 HTTP/1.1\r\nHost: a\r\n\r\n")
        assert read_response(connected) == 204
    with socket.socket(socket.AF_UNIX) as connected:
        connected.connect(str(shop.socket_path))
        for _ in range(50):
            connected.sendall(b"GET /items/7 HTTP/1.1\r\nHost: a\r\n\r\n")
            assert read_response(connected) == 200
    with shop.connect() as connected:
        connected.sendall(b"GET /hang HTTP/1.1\r\nHost: a\r\n\r\n")
        shop.app.expect(lambda: shop.app.ask("hanging")["result"])
        connected.shutdown(socket.SHUT_WR)
        with pytest.raises(ConnectionError):
            read_response(connected)

    assert by_route(tracer.stop()) == {
        ("POST", "/items"): (1, 0, 0), (None, None): (1, 0, 0), ("GET", "/hang"): (0, 0, 0),
        ("OTHER", "/status/{code:int}"): (1, 0, 0), ("GET", "/items/{id:int}"): (50, 0, 0)}
    assert [line["route"] for line in tracer.events("route", aborted=1)] == ["/hang"]


def test_tls_and_http2_count_by_port(service, requests, trace, load):
    shop = service()
    tracer, text = requests(shop.app), trace("requests", "-d", "1h", "-p", shop.app.pid)
    calls = trace("peers", "--json", "--no-methods", "-p", shop.app.pid)
    load(shop.tls, "GET /wait/50", count=24).finish()
    shop.app.ask("http2", f"{shop.http2}/wait/1", 60)
    (tls,) = tracer.stop().events("route", port=port_of(shop.tls))
    assert (tls["by"], tls["protocol"], tls["count"], tls["errors"]) == ("port", "tls", 24, None)
    assert tls["p50_ms"] >= 45
    (http2,) = tracer.events("route", port=port_of(shop.http2))
    assert (http2["by"], http2["count"], http2["p50_ms"]) == ("port", 60, None)

    for count in (1, 1, 60):  # between calls, its frames for upkeep travel alone
        shop.app.ask("http2", f"{shop.tls}/wait/1", count)
    lines = text.stop().stdout
    assert "by port: TLS hides paths" in lines and "by port: HTTP/2 inside TLS" in lines
    (itself,) = calls.stop().events("peer", port=port_of(shop.tls))
    assert (itself["protocol"], itself["multiplexed"], itself["p50_ms"]) == ("tls", True, None)


@pytest.mark.parametrize("version", dotnet.ASPNETCORE, ids="net{}".format)
def test_inside_tls_on_request(service, requests, load, version):
    shop = service(version)
    tracer = requests(shop.app, "--tls")
    load(shop.tls, "GET /items/7?key=1", "GET /status/500", "GET /wait/20", count=30).finish()
    assert by_route(tracer.stop()) == {("GET", "/items/{id:int}"): (10, 0, 0),
                                       ("GET", "/status/{code:int}"): (10, 10, 0),
                                       ("GET", "/wait/{ms}"): (10, 0, 0)}
    assert tracer.events("route", route="/wait/{ms}")[0]["p50_ms"] >= 15


def test_paths_show_only_with_their_flag(service, requests, trace, serve, clrbpf, load, scratch,
                                         browser):
    shop, recording = service(), scratch() / "routes.clrbpf"
    with_paths = requests(shop.app, "--paths")
    recorder = trace("record", "--with", "routes,peers", "-p", shop.app.pid, "-o", recording)
    server = serve("--with", "routes,peers", "-p", shop.app.pid)
    load(shop.plain, f"GET /items/{SECRET}?key={SECRET}", f"GET /no/such/{SECRET}?key=query",
         "GET /status/500", count=30).finish()
    shop.app.ask("http2", f"{shop.http2}/wait/1", 1)

    assert by_route(with_paths.stop())["GET", f"/no/such/{SECRET}"] == (10, 0, 10)
    assert "query" not in with_paths.stdout

    server.expect(lambda: server.metric("dotnet_http_requests_total") == 31)
    assert server.metric("dotnet_http_server_errors_total", http_route="/status/{code:int}") == 10
    assert server.metric("dotnet_http_request_duration_seconds_count",
                         http_route="/items/{name}", http_request_method="GET") == 10
    server.expect(lambda: server.metric("dotnet_peer_connects_total",
                                        peer=urlsplit(shop.http2).netloc) == 1)
    assert SECRET not in server.page()

    recorder.stop()
    assert SECRET.encode() not in recording.read_bytes()
    replayed = by_route(clrbpf("requests", "--json", "-i", recording))
    assert replayed["GET", "/items/{name}"] == (10, 0, 0)
    with sqlite3.connect(recording) as database:
        assert database.execute("SELECT sum(request_count), sum(request_errors) FROM counters"
                                ).fetchone() == (31, 10)
    page = recording.with_suffix(".html")
    clrbpf("report", recording, "-o", page)
    browser.open(page)
    routes = {row["Route, or else port"]: (row["Requests"], row["5xx"])
              for row in browser.rows("#routes")}
    assert routes["GET /status/{code:int}"] == ("10", "10") and len(routes) == 4
    (peer,) = browser.rows("#peers")
    assert urlsplit(shop.http2).netloc in peer["Peer"] and peer["Connects"] == "1"


def test_yarp(workload, requests, load):
    server, proxy = workload("clients", 10, wait=False), workload("clients", 10)
    server.wait_until_ready()
    url = proxy.ask("proxy", server.ask("serve-http")["result"])["result"]
    tracer = requests(proxy)
    load(url, "GET /wait/1", "GET /nothing", count=40).finish()
    assert by_route(tracer.stop()) == {("GET", "/{**rest}"): (40, 0, 20)}


def test_the_timeouts_of_a_service(orders, trace):
    shop = orders()
    shop.begin("timeouts")
    tracer = trace("requests", "-d", "1h", "-p", shop.service.pid)
    timeouts = shop.load(count=20).finish().statuses()["GET /orders", 504]
    (row,) = [line.split() for line in tracer.stop().lines if line.endswith("GET orders\n")]
    assert (row[0], row[2]) == ("20", str(timeouts)) and timeouts
