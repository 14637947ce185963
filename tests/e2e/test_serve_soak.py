"""`serve` while processes come and go. `tools/test -k soak --soak SECONDS` makes it long."""

import contextlib
import signal
import time

from harness import Workload, unique_name
from harness.workload import install

ENDINGS = (lambda app: app.send("exit", 0), lambda app: app.send("crash"),
           lambda app: app.signal(signal.SIGKILL), lambda app: app.signal(signal.SIGTERM))
WORK = ("throw 20", "collect 2 2", "contend 1", "burn 30")
WARM_UP_ROUNDS, LEAST_ROUNDS = 3, 5
# However long the run. With samples, a cache of kernel frames fills as well.
HEAP_NOISE, HEAP_NOISE_WITH_SAMPLES = 100 << 10, 1 << 20
# So small that all that is allowed to fill up has done so before the first reading.
LIMITS = ("--linger", 1, "--max-memory", "64K", "--max-disk", "1M", "--before", 3, "--after", 0,
          "--cooldown", 0)
# glibc counts what is in its thread cache as in use.
EXACT_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


def churn(commands, folder, servers):
    with contextlib.ExitStack() as stack:
        apps = [stack.enter_context(contextlib.closing(Workload(command, "", folder)))
                for command in commands]
        for app in apps:
            app.wait_until_ready()
            for server in servers:
                server.wait_for_metric("dotnet_process_info", 1, pid=app.pid)
        for app, end in zip(apps, 2 * ENDINGS):
            for command in WORK:
                app.ask(command)
            end(app)
            app.wait()


def at_rest(server):
    server.expect(lambda: 'app="' not in server.page(), "the series to leave")
    return [server.metric(f"clrbpf_{name}")
            for name in ("heap_bytes", "resident_memory_bytes", "open_fds")]


def test_soak_holds_memory_flat(serve, pyroscope, scratch, pytestconfig):
    family, folder = unique_name("soak"), scratch()
    commands = [install(folder / str(n), "served", (8, 10)[n // len(ENDINGS)], f"{family}-{n}")
                for n in range(2 * len(ENDINGS))]
    pyroscope.open()
    servers = [serve("--name", f"{family}-*", *LIMITS, *more, env=EXACT_HEAP) for more in (
        ("--without", "cpu"),
        ("-F", 499, "--push", f"127.0.0.1:{pyroscope.port}", "--push-interval", 1))]

    for _ in range(WARM_UP_ROUNDS):
        churn(commands, folder, servers)
    firsts = [at_rest(server) for server in servers]

    rounds, end = 0, time.monotonic() + pytestconfig.getoption("soak")
    while rounds < LEAST_ROUNDS or time.monotonic() < end:
        churn(commands, folder, servers)
        pyroscope.profiles.clear()
        rounds += 1

    for server, first, noise in zip(servers, firsts, (HEAP_NOISE, HEAP_NOISE_WITH_SAMPLES)):
        (heap, resident, fds), (last_heap, last_resident, _) = first, at_rest(server)
        print(f"{rounds * len(commands)} processes: heap {heap:,.0f} to {last_heap:,.0f} bytes, "
              f"resident {resident:,.0f} to {last_resident:,.0f}")
        assert last_heap - heap < noise
        assert last_resident < 1.5 * resident
        server.expect(lambda: server.metric("clrbpf_open_fds") <= fds, "descriptors to be closed")
        assert server.metric("clrbpf_recordings_total", result="saved") > rounds / 2
        assert sum(file.stat().st_size for file in server.stop().folder.iterdir()) <= 1 << 20
    assert pyroscope.attempts and not pyroscope.mistakes
