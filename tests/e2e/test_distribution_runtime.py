"""
Ubuntu, Red Hat and Alpine build .NET against lttng-ust 2.13, whose sections differ from those in
Microsoft's builds, and whose library zeroes each semaphore as the runtime loads.
"""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import wait_until

STAND_IN = Path(__file__).with_name("stand_in")
ALL_OFF = ["0", "0", "0"]
BUILDS = {
    "clang": ["clang"],
    "gcc": ["gcc"],
    "with_usdt_notes": ["clang", "-DLTTNG_UST_HAVE_SDT_INTEGRATION"],
    "hidden_tracepoints": ["clang", "-DLTTNG_UST_TRACEPOINT_HIDDEN_DEFINITION"],
}


@pytest.fixture(params=BUILDS)
def library(request, scratch):
    path = scratch() / "libstandin.so"
    subprocess.run([*BUILDS[request.param], "-O2", "-shared", "-fPIC", "-s", "-Wl,--build-id",
                    f"-Wl,--version-script={STAND_IN}/exports.map", STAND_IN / "runtime.c",
                    "-o", path], check=True)
    sections = subprocess.check_output(["readelf", "--wide", "--sections", path], text=True)
    assert "lttng_ust_tracepoints" in sections
    assert (".note.stapsdt" in sections) == ("notes" in request.param)
    return path


@pytest.fixture
def start(library, spawn):
    def start_app(*wrapper):
        app = spawn(*wrapper, sys.executable, STAND_IN / "app.py", library)
        app.expect(lambda: app.lines, "the library to load")
        assert "liblttng-ust-tracepoint" in Path(f"/proc/{app.pid}/maps").read_text()
        return app
    return start_app


def tell(app, request):
    """The answer is the state of its switches."""
    answered = len(app.lines)
    app.write(request)
    app.expect(lambda: len(app.lines) > answered, "an answer")
    return app.lines[-1].split()


@pytest.mark.sanitize
def test_both_switches_work_and_are_undone(start, trace):
    app = start()
    collections, throws = (trace(command, "--json", "-p", app.pid)
                           for command in ("gc", "exceptions"))
    for request in ("collect 1", "collect 2", "throw 7"):
        tell(app, request)
    assert [(line["index"], line["generation"], line["reason"], line["gen2_bytes"])
            for line in collections.stop().events("gc")] == [(1, 2, "induced", 4096),
                                                             (2, 2, "induced", 8192)]
    assert [(line["type"], line["message"]) for line in throws.stop().events("exception")] == [
        ("Shop.Late", "order 7")]
    assert tell(app, "throw 0") == ALL_OFF


def test_a_late_start_is_traced_although_lttng_zeroes_the_semaphore(start, trace, cgroup):
    group = cgroup()
    tracer = trace("gc", "--json", "--cgroup", group.path)
    app = start(*group.wrapper)
    wait_until(lambda: tell(app, f"collect {len(app.lines)}") and tracer.events("gc", generation=2))
    tracer.stop()
    assert tell(app, "throw 0") == ALL_OFF
