"""Fixtures for the end-to-end tests. Each undoes what it did, in reverse order."""

import contextlib
import fcntl
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, CLRBPF, VERSIONS, Process, Tracer, Workload, unique_name
from harness.browser import Browser
from harness.cgroup import Cgroup
from harness.container import ChiseledImage, Image
from harness.databases import Postgres, Redis
from harness.incident import Incident
from harness.load import Load
from harness.orders import Orders
from harness.runtime_state import Runtime, event_log_addresses
from harness.serving import Pyroscope, Serve
from harness.workload import install

pytest.register_assert_rewrite("oracles")

# They take the CPUs, or check that no other clrbpf has touched a process.
FIXTURES_THAT_NEED_THE_HOST = {"hog", "undisturbed", "watched"}


def pytest_addoption(parser):
    parser.addoption("--soak", type=float, default=0, metavar="SECONDS",
                     help="go on with the soak of serve for this long")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if FIXTURES_THAT_NEED_THE_HOST & set(item.fixturenames):
            item.add_marker("alone")


def pytest_configure():
    """Unlike pytest_sessionstart, this runs also when no argument leads pytest to this file."""
    # A shell starts a background job with SIGINT ignored, and .NET tools would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if os.geteuid() != 0:
        pytest.exit("The end-to-end tests load BPF programs, which needs root. Use tools/test.", 1)
    if not CLRBPF.exists():
        pytest.exit(f"{CLRBPF} does not exist. Build it, or set CLRBPF to the binary.", 1)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"What a test lacks is a failure, not a reason to skip: {report.longrepr}"
    if report.failed:
        for process in getattr(item, "processes", []):
            report.sections.append((f"process {process.pid}", process.describe()))


@pytest.fixture(autouse=True)
def turn(request):
    """Tests can run side by side, but for those that need the host to themselves."""
    alone = request.node.get_closest_marker("alone")
    with open(BUILD / "turn.lock", "w") as host:
        with open(BUILD / "queue.lock", "w") as queue:  # so that none is passed over for ever
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(host, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


@pytest.fixture(params=VERSIONS, ids="net{}".format)
def version(request):
    """Runs the test once for each major version of .NET."""
    return request.param


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def scratch(cleanup):
    """Makes a folder that any user can reach, with a path short enough for a socket."""
    def make():
        folder = Path(tempfile.mkdtemp(prefix="clrbpf-"))
        cleanup.callback(shutil.rmtree, folder)
        folder.chmod(0o1777)
        return folder
    return make


@pytest.fixture
def own(request, cleanup):
    """Ends a Process with the test, and shows its output if the test fails."""
    request.node.processes = []

    def adopt(process):
        request.node.processes.append(process)
        cleanup.callback(process.close)
        return process
    return adopt


@pytest.fixture
def spawn(own):
    """Starts any other program."""
    return lambda *command, **options: own(Process(command, **options))


@pytest.fixture
def app_command(scratch):
    """The command that starts a workload, for `clrbpf ... -- COMMAND`."""
    def lay_out(source="basic", version=8, *, name=None, **layout):
        return install(scratch(), source, version, name or unique_name(), **layout)
    return lay_out


@pytest.fixture
def workload(own, scratch):
    """Starts tests/workloads/SOURCE.cs, and waits until it is ready."""
    def start(source="basic", version=8, *, args=(), env=None, wrapper=(), name=None, wait=True,
              **layout):
        name, folder = name or unique_name(Path(source).stem), scratch()
        command = install(folder, source, version, name, **layout)
        app = own(Workload([*wrapper, *command, *args], name, folder, env))
        if wait:
            app.wait_until_ready()
        return app
    return start


@pytest.fixture
def watched(workload):
    """Starts a workload; gives it, its runtime, and the state that this must return to."""
    def start(version=8, source="basic", **options):
        app = workload(source, version, **options)
        app.ask("collect")  # some settings are read on first use
        runtime = Runtime(app.pid, event_log_addresses(version))
        return app, runtime, runtime.state()
    return start


@pytest.fixture
def image(scratch):
    """Makes a container image of a workload."""
    def make(source="basic", version=8, *, name=None, single_file=False, chiseled=False):
        if chiseled:
            return ChiseledImage(scratch(), source, version, name or unique_name())
        return Image(scratch(), source, version, name or unique_name(), single_file)
    return make


@pytest.fixture
def container(own):
    """Starts an image's workload as PID 1 of a container, and waits until it is ready."""
    def start(image, *, args=(), env=None, wrapper=()):
        app = own(Workload([*wrapper, *image.command(), *args], image.name, image.folder, env))
        app.wait_until_ready()
        return app
    return start


@pytest.fixture
def cgroup(cleanup):
    """Makes a cgroup whose path ends in `path`, with limits if `cpus` or `memory` is given."""
    parent = unique_name("clrbpf")

    def make(path=None, **limits):
        group = Cgroup(f"{parent}/{path or unique_name('group')}")
        cleanup.callback(group.close)
        group.limit(**limits)
        return group
    return make


@pytest.fixture
def undisturbed(cleanup):
    """A cgroup whose processes hardly wait for a CPU, whatever else the host is doing."""
    group = Cgroup(unique_name("clrbpf"))
    cleanup.callback(group.close)
    group.favour()
    return group


@pytest.fixture
def hog(spawn):
    """Starts a process that wants all of a CPU, and waits until it is past its wrapper."""
    def start(*wrapper):
        process = spawn(*wrapper, "sha256sum", "/dev/zero")
        comm = Path(f"/proc/{process.pid}/comm")
        process.expect(lambda: comm.read_text() == "sha256sum\n", "the hog to start")
        return process
    return start


@pytest.fixture
def trace(own):
    """Starts clrbpf, and waits until it is tracing."""
    def start(*arguments, wait=True, **options):
        tracer = own(Tracer(*arguments, **options))
        if wait:
            tracer.wait_until_tracing()
        return tracer
    return start


@pytest.fixture
def clrbpf(own):
    """Runs clrbpf to its end, which must have the status `expect` unless that is None."""
    def run(*arguments, expect=0, timeout=120, **options):
        tracer = own(Tracer(*arguments, **options))
        tracer.child.stdin.close()
        return tracer.finish(expect, timeout)
    return run


@pytest.fixture(scope="module")
def chromium():
    with contextlib.closing(Browser()) as started:
        yield started


@pytest.fixture
def browser(chromium):
    """Fails the test if a page wrote to the console or asked the network for anything."""
    yield chromium
    assert chromium.complaints() == []


@pytest.fixture(scope="session")
def incident(tmp_path_factory):
    """Ten made-up seconds of three apps. Do not change its file."""
    return Incident(tmp_path_factory.mktemp("incident") / "incident.clrbpf", 10)


@pytest.fixture
def serve(own, scratch):
    """Starts `clrbpf serve` on a free port and in a folder of its own, and waits for it."""
    def start(*arguments, wait=True, **options):
        server = own(Serve(scratch() / "recordings", *arguments, **options))
        if wait:
            server.wait_for_stderr("clrbpf: serving")
        return server
    return start


@pytest.fixture
def pyroscope(cleanup):
    """A stand-in for Pyroscope, which is down until it is opened."""
    server = Pyroscope()
    cleanup.callback(server.close)
    return server


@pytest.fixture
def load(cleanup):
    """Starts sending requests to a URL on the loopback address."""
    def start(url, *requests, **options):
        started = Load(url, *requests, **options)
        cleanup.callback(started.abort)
        return started
    return start


@pytest.fixture
def orders(workload, load):
    """Starts the service of orders.cs and its downstream, and warms them up."""
    return lambda version=10, **options: Orders(workload, load, version, **options)


@pytest.fixture
def postgres(own, scratch):
    server = own(Postgres(scratch()))
    server.wait_until_ready()
    return server


@pytest.fixture
def redis(own, scratch):
    server = own(Redis(scratch()))
    server.wait_until_ready()
    return server
