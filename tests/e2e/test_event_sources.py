"""`events --eventpipe`: managed EventSources, through the one use of the diagnostics socket."""

import signal
import socket
import time
from datetime import datetime

import pytest

from harness import dotnet, wait_until
from oracles import wait_until_seen

SHOP = "Shop-Orders,Shop-Described::5"
WHAT = "EventPipe events"
ORDERED = {"name": "näme \U0001F600 \x1b[0m", "count": -7, "least": -2 ** 63, "most": 2 ** 64 - 1,
           "share": 0.1, "weight": 2.5, "paid": True, "id": "00112233-4455-6677-8899-aabbccddeeff",
           "aisle": 200, "floor": -300}
BASKET = {"Owner": "ann", "Full": True, "Size": {"Width": 4, "Height": 5}}


def is_enabled(app):
    return app.ask("enabled")["result"]


@pytest.fixture
def listen(trace):
    def start(app, *options, providers=SHOP):
        tracer = trace("events", "--json", "--eventpipe", "--providers", providers, "-p", app.pid,
                       *options)
        wait_until(lambda: is_enabled(app), "the session to begin")
        return tracer
    return start


def named(events):
    return [(e["name"], e["fields"]) for e in events if e["name"] != "EventSourceMessage"]


@pytest.mark.sanitize
def test_fields_times_and_the_end_of_the_session(workload, listen, clrbpf, version):
    app = workload("sources", version)
    recording = app.folder / "sources.clrbpf"
    tracer = listen(app, "--record", recording)
    before = time.time()
    tid = app.ask("raise")["tid"]
    after = time.time()
    events = tracer.stop().events("runtime")

    assert named(events) == [("Ordered", ORDERED), ("Closed", {}), ("Basket", BASKET),
                             ("Picked", {"items": [1, 2, 3], "by": "ann"}), ("Undescribed", None)]
    for event in events:
        when = datetime.fromisoformat(event["time"].replace("Z", "+00:00")).timestamp()
        assert before - 0.005 < when < after + 0.005 and event["tid"] == tid
    assert tracer.summary(app.pid)["events_by_name"]["Shop-Orders/Ordered"] == 1
    assert not is_enabled(app)
    replayed = clrbpf("events", "--json", "-i", recording, "--providers", "shop-orders")
    assert replayed.events("runtime") == [e for e in events if e["provider"] == "Shop-Orders"]
    hidden = clrbpf("events", "--json", "-i", recording, "--no-messages")
    assert "ann" not in hidden.stdout and "näme" not in hidden.stdout
    assert "\x1b" not in clrbpf("events", "-i", recording).stdout


def test_it_equals_dotnet_trace_in_the_same_run(workload, trace, spawn):
    app = workload("sources", 10)
    path = app.folder / "theirs.nettrace"
    session = spawn(*dotnet.tool("dotnet-trace"), "collect", "-p", app.pid, "-o", path,
                    "--providers", "Shop-Orders::5",
                    env={**dotnet.ENVIRONMENT, "TMPDIR": app.folder, "HOME": app.folder})
    wait_until(lambda: is_enabled(app), "dotnet-trace's session")
    tracer = trace("events", "--json", "--eventpipe", "--providers", "Shop-Orders::5",
                   "-p", app.pid)
    wait_until_seen(tracer, app, "flood 1", "runtime", name="Noted")
    app.ask("raise")
    ours = tracer.stop().events("runtime")
    assert is_enabled(app), "the other session must go on"
    session.signal(signal.SIGINT)
    session.wait()

    theirs = workload("read_nettrace", 10, args=[path]).ask("sources")["result"]
    ours, theirs = ([(e["name"], e["tid"], e["fields"]) for e in events
                     if e["provider"] == "Shop-Orders" and e["name"] != "Noted"]
                    for events in (ours, theirs))
    assert ours == theirs and len(ours) == 3


def test_the_thread_pool_and_metrics(workload, listen):
    app = workload("sources", 10)
    tracer = listen(app, "--clrevents", "threading", providers=(
        'Shop-Orders,System.Diagnostics.Metrics:0x2:4:SessionId=s;Metrics="Shop,Other";'
        "RefreshInterval=0.1;MaxTimeSeries=9;MaxHistograms=9"))
    app.ask("pool")
    tracer.wait_for("runtime", name="ThreadPoolWorkerThreadStart")
    wait_until_seen(tracer, app, "sell", "runtime", name="CounterRateValuePublished")
    events = dict(named(reversed(tracer.stop().events("runtime"))))
    assert events["ThreadPoolWorkerThreadStart"]["ActiveWorkerThreadCount"] == 1
    assert events["CounterRateValuePublished"]["instrumentName"] == "sales"


def test_a_container_and_no_messages(image, container, listen):
    app = container(image("sources", 10))
    tracer = listen(app, "--no-messages")
    app.ask("raise")
    (event,) = tracer.stop().events("runtime", name="Ordered")
    assert event["fields"] == {**ORDERED, "name": None} and event["tid"] == app.pid


def test_no_session_is_left_after_a_kill(workload, listen):
    app = workload("sources", 8)
    listen(app).signal(signal.SIGKILL)
    wait_until(lambda: not is_enabled(app), "the session to end")


def test_what_the_buffer_drops_is_counted(workload, listen):
    app = workload("sources", 10)
    tracer = listen(app, "--no-messages")
    tracer.signal(signal.SIGSTOP)
    app.ask("flood", 10_000)
    tracer.signal(signal.SIGCONT)
    tracer.wait_for("runtime", count=1000)
    dropped = sum(lost["count"] or 0 for lost in tracer.stop().events("lost", what=WHAT))
    assert dropped and dropped + len(tracer.events("runtime", name="Noted")) == 10_000


def test_a_runtime_that_is_starting_is_left_alone(workload, clrbpf):
    app = workload("sources", 10, env={"DOTNET_DefaultDiagnosticPortSuspend": 1}, wait=False)
    app.expect(lambda: list(app.folder.glob("dotnet-diagnostic-*")), "the runtime to load")
    run = clrbpf("events", "--json", "--eventpipe", "--providers", SHOP, "-p", app.pid, "-d", "1.5")
    assert "had not run" in run.events("lost", what=WHAT)[0]["reason"]


def test_another_programs_socket_is_told_nothing(workload, trace):
    app = workload("sources", 10)
    (path,) = app.folder.glob("dotnet-diagnostic-*")
    path.unlink()
    with socket.socket(socket.AF_UNIX) as impostor:
        impostor.bind(str(path))
        impostor.listen()
        tracer = trace("events", "--json", "--eventpipe", "--providers", SHOP, "-p", app.pid)
        tracer.wait_for("lost", what=WHAT)
        assert impostor.accept()[0].recv(100) == b""


@pytest.mark.parametrize("arguments, cause", [
    (["--providers", "System.Net.Http"], "add --eventpipe"),
    (["--eventpipe", "--clrevents", "gc"], "is for an EventSource"),
    (["--eventpipe", "--providers", "Microsoft-DotNETCore-SampleProfiler"], "stop or slow"),
    (["--eventpipe", "--providers", "Shop", "--no-write"], "--no-write"),
])
def test_refusals(clrbpf, arguments, cause):
    assert cause in clrbpf("events", *arguments, expect=2).stderr
