"""clrbpf requests and profile --requests, against the app's own counts."""

import collections
import time

import pytest

from devkit import dotnet
from harness import wait_until
from harness.orders import port_of

SECRET = "s3cret"
PROTOCOLS = {"http1": "HTTP/1.1", "tls": "HTTP/1.1", "http2": "HTTP/2"}
# Each protocol is tried where Kestrel has state machines, and where it is runtime-async.
SERVERS = [(8, "http1"), (8, "http2"), (9, "tls"), (10, "http2"), (11, "http1"), (11, "tls"),
           (11, "http2")]
assert {version for version, _ in SERVERS} == set(dotnet.ASPNETCORE)


def serve(workload, version, protocol, **options):
    app = workload("in_flight", version, **options)
    app.url = app.ask("serve", protocol)["result"]
    return app


def await_in_flight(app, count):
    wait_until(lambda: app.ask("truth")["result"]["in_flight"] == count, f"{count} in flight")


def look_until(clrbpf, app, expected, *options):
    """A request is in flight a moment before it is parked."""
    runs = []

    def holds():
        runs.append(clrbpf("requests", "--json", "-p", app.pid, *options))
        return expected == collections.Counter(
            (request["method"], request["route"], request["waits_for"], request["client_gone"])
            for request in runs[-1].events("request"))
    wait_until(holds, expected)
    return runs[-1]


@pytest.mark.parametrize("version, protocol", SERVERS, ids=[f"net{v}-{p}" for v, p in SERVERS])
def test_what_is_in_flight(workload, clrbpf, version, protocol):
    app = serve(workload, version, protocol)
    began = time.monotonic()
    app.ask("send", 5, "GET", f"/orders/42?token={SECRET}")
    app.ask("send", 1, "DELETE", "/orders/7")
    app.ask("send", 2, "POST", "/fan")
    app.ask("send", 1, "GET", "/sleep")
    app.ask("send", 3, "GET", "/legacy")
    await_in_flight(app, 12)
    arrived = time.monotonic()
    expected = {
        ("GET", "/orders/{id}", "the semaphore Handlers.Gate", False): 5,
        ("DELETE", "/orders/{id}", "the semaphore Handlers.Gate", False): 1,
        ("POST", "/fan", "the semaphore Handlers.Never", False): 2,
        ("GET", "/sleep", "a call that blocks its thread", False): 1,
        ("GET", "/legacy", "the semaphore Handlers.Never", False): 3,
    }
    look_until(clrbpf, app, expected)

    # Once the tasks are old, and have been moved, one look must do.
    app.ask("collect")
    app.ask("collect")
    least_ms = (time.monotonic() - arrived) * 1000
    run = clrbpf("requests", "--json", "-p", app.pid, "--paths")
    requests = run.events("request")
    assert expected == collections.Counter(
        (r["method"], r["route"], r["waits_for"], r["client_gone"]) for r in requests)
    assert [(summary["count"], summary["torn"]) for summary in run.events("requests")] == [(12, 0)]
    assert {request["protocol"] for request in requests} == {PROTOCOLS[protocol]}
    assert all(least_ms <= r["age_ms"] <= (time.monotonic() - began) * 1000 for r in requests)
    assert len(run.events("request", path="/orders/42")) == 5 and SECRET not in run.stdout
    assert run.events("request", method="DELETE")[0]["stack"][0] == (
        "InFlight.Handlers.Order (await 1)")
    blocked = run.events("request", route="/legacy")
    assert len({request["tid"] for request in blocked} - {None}) == 3
    assert all("InFlight.Handlers.Legacy()" in request["stack"] for request in blocked)
    assert "InFlight.Handlers.Sleep()" in run.events("request", route="/sleep")[0]["stack"]

    app.ask("cancel")
    app.ask("release")
    await_in_flight(app, 6)
    run = look_until(clrbpf, app, {(*key[:3], True): count for key, count in expected.items()
                                   if key[1] != "/orders/{id}"})
    assert {request["path"] for request in run.events("request")} == {None}


def test_text_and_a_process_that_serves_nothing(workload, clrbpf):
    app, other = serve(workload, 10, "http1"), workload("basic", 10)
    app.ask("send", 3, "GET", "/orders/42")
    look_until(clrbpf, app, {("GET", "/orders/{id}", "the semaphore Handlers.Gate", False): 3})
    lines = clrbpf("requests", "-p", app.pid).stdout.splitlines()
    assert lines[0].endswith(": 3 requests in flight")
    assert lines[2].startswith("  3 GET /orders/{id}, for ") and "/orders/42" not in "".join(lines)
    assert lines[3] == "  waiting for the semaphore Handlers.Gate"
    assert lines[4].startswith("    InFlight.Handlers.Order (await 1) in_flight.cs:")
    assert clrbpf("requests", "-p", other.pid).stdout.endswith(": 0 requests in flight\n")
    assert "never hold paths" in clrbpf("requests", "--paths", "--record", "x", expect=2).stderr


@pytest.mark.parametrize("version", [8, 11], ids="net{}".format)
def test_a_proxy_waits_for_its_backend(workload, clrbpf, load, version):
    backend, proxy = workload("clients", version), workload("clients", version)
    backend_url = backend.ask("serve-http")["result"]
    load(proxy.ask("proxy", backend_url)["result"], "GET /wait/600000", connections=4)
    wait = f"data on a socket from 127.0.0.1:{port_of(backend_url)}"
    run = look_until(clrbpf, proxy, {("GET", "/{**rest}", wait, False): 4})
    assert {request["age_ms"] for request in run.events("request")} == {None}
    assert "Ages are unknown" in clrbpf("requests", "-p", proxy.pid).stdout


@pytest.mark.parametrize("version, protocol", [(8, "http2"), (10, "http1"), (11, "http2")],
                         ids=["net8-http2", "net10-http1", "net11-http2"])
def test_a_profile_splits_a_route_between_its_awaits(workload, trace, version, protocol):
    app = serve(workload, version, protocol)
    app.ask("repeat", 60, "GET", "/mix")
    wait_until(lambda: app.ask("truth")["result"]["second_ms"] > 10000, "the service to warm up")
    before = app.ask("truth")["result"]
    tracer = trace("profile", "--requests", "-F", 99, "--format", "folded", "-p", app.pid)

    def spent(name):
        return app.ask("truth")["result"][name] - before[name]
    wait_until(lambda: spent("first_ms") > 50000, "requests")
    app.ask("collect")
    wait_until(lambda: spent("first_ms") > 120000, "more requests")
    first_ms, second_ms = spent("first_ms"), spent("second_ms")

    weights = collections.Counter()
    for line in tracer.stop().lines:
        stack, weight = line.rsplit(" ", 1)
        frames = stack.split(";")
        if frames[-2].startswith("InFlight.Handlers.Mix (await"):
            assert frames[1] == "GET /mix"
            weights[frames[-2]] += int(weight)
    first, second = (weights[f"InFlight.Handlers.Mix (await {number})"] for number in (1, 2))
    assert first / (first + second) == pytest.approx(first_ms / (first_ms + second_ms), abs=0.05)


@pytest.mark.parametrize("version", [8, 11], ids="net{}".format)
def test_a_profile_finds_short_requests_on_old_connections(workload, trace, load, version):
    app = serve(workload, version, "http1", env={"DOTNET_GCgen0size": "400000"})
    sender = load(app.url, "GET /brief", connections=8)
    sender.wait_for(100)
    app.ask("collect")
    app.ask("collect")
    tracer = trace("profile", "--requests", "-F", 99, "--format", "folded", "-p", app.pid)
    sender.wait_for(len(sender.answers) + 2500)
    stacks = [line.rsplit(" ", 1) for line in tracer.stop().lines]
    parked = sum(int(weight) for stack, weight in stacks if "Handlers.Brief (await 1)" in stack)
    assert parked > sum(int(weight) for _, weight in stacks) / 2


@pytest.mark.parametrize("version", [8, 10], ids="net{}".format)
def test_a_profile_follows_a_request_into_its_mvc_action(orders, clrbpf, version):
    shop = orders(version)
    shop.begin("slowdep")
    shop.load(connections=8).wait_for(8)
    tracer = clrbpf("profile", "--requests", "-d", 2, "--format", "folded", "-p", shop.service.pid)
    stacks = [line.rsplit(" ", 1) for line in tracer.lines]
    pricing = sum(int(weight) for stack, weight in stacks if "GetPriceAsync" in stack)
    assert pricing > 0.8 * sum(int(weight) for _, weight in stacks)
