"""Pending calls and requests in flight in recordings, reports, `top` and `serve`."""

import sqlite3
import subprocess

import pytest

from harness import wait_until
from harness.serving import Serve, prometheus_tool

SECRET = "s3cret"
CAUSE = "the semaphore Handlers.Gate"


@pytest.fixture
def hung(workload, clrbpf):
    """A service with six requests parked on one semaphore."""
    app = workload("in_flight", 10)
    app.ask("serve", "http1")
    app.ask("send", 6, "GET", f"/orders/42?token={SECRET}")
    wait_until(lambda: len(clrbpf("requests", "--json", "-p", app.pid).events(
        "request", waits_for=CAUSE)) == 6, "the requests to be parked")
    return app


def rows(path, table):
    try:
        with sqlite3.connect(f"file:{path}?immutable=1", uri=True) as recording:
            return recording.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0]
    except sqlite3.DatabaseError:  # it is being written
        return 0


@pytest.mark.sanitize
def test_a_recording_and_its_report(hung, trace, clrbpf, browser, tmp_path):
    path, page = tmp_path / "hung.clrbpf", tmp_path / "hung.html"
    recorder = trace("record", "--with", "awaits,requests", "-p", hung.pid, "-o", path)
    wait_until(lambda: all(rows(path, table) for table in (
        "awaits", "requests", "request_sample", "counters")), "a look of each kind")
    recorder.stop()

    assert f"6 waiting for {CAUSE}, in GET /orders/{{id}}" in clrbpf("awaits", "-i", path).stdout
    assert len(clrbpf("requests", "--json", "-i", path).events("request", path=None)) == 6
    folded = clrbpf("export", path, "--format", "folded", "--profile", "requests").stdout
    assert ";GET /orders/{id};" in folded and f";[waiting for {CAUSE}] " in folded
    assert len(clrbpf("export", path, "--format", "csv", "--event", "request").lines) % 6 == 1
    assert SECRET.encode() not in path.read_bytes() and b"/orders/42" not in path.read_bytes()

    clrbpf("report", path, "-o", page)
    browser.open(page)
    for panel in ("awaits", "requests"):
        assert ["GET /orders/{id}", CAUSE, "InFlight.Handlers.Order (await 1)", "6"] in [
            [row[title] for title in ("Route", "Waiting for", "In", "Most at once")]
            for row in browser.rows(f"#{panel}")]


def test_metrics(hung, own, scratch):
    serve = own(Serve(scratch() / "recordings", "--with", "awaits,requests", "-p", hung.pid))
    serve.wait_for_metric("dotnet_http_requests_in_flight", 6)
    serve.wait_for_metric("dotnet_http_route_requests_in_flight", 6, http_route="/orders/{id}")
    serve.wait_for_metric("dotnet_async_calls_pending", 6, wait="semaphore")
    assert serve.metric("dotnet_http_requests_in_flight") == 6
    assert serve.metric("dotnet_async_calls_pending", wait="abandoned") == 0
    assert serve.metric("dotnet_async_method_calls_pending", method="InFlight.Handlers.Order") == 6
    assert serve.metric("dotnet_http_oldest_request_age_seconds") > 0
    subprocess.run([prometheus_tool("promtool"), "check", "metrics"], input=serve.page(), text=True,
                   check=True)

    hung.ask("release")
    wait_until(lambda: serve.metric("dotnet_http_requests_in_flight") == 0, "the requests to end")
