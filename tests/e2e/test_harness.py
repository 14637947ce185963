"""The other tests are only as good as these promises."""

import signal
from pathlib import Path

from harness import dotnet


def test_a_workload_runs_on_the_version_asked_for(workload, version):
    app = workload("basic", version)
    assert app.ready["runtime"] == dotnet.RUNTIMES[version]
    assert app.ask("collect", 3)["collections"][2] == app.ready["collections"][2] + 3


def test_a_single_file_app_maps_no_runtime_library(workload):
    app = workload(single_file=True)
    assert "libcoreclr.so" not in Path(f"/proc/{app.pid}/maps").read_text()


def test_a_container_has_its_own_pids_root_and_cgroup(image, container, cgroup):
    group = cgroup(cpus=1, memory=512 << 20)
    app = container(image(), wrapper=group.wrapper)
    assert app.ready["pid"] == 1
    assert Path(f"/proc/{app.pid}/root/app/{app.name}.dll").exists()
    assert group.path in Path(f"/proc/{app.pid}/cgroup").read_text()


def test_an_incident_of_orders_shows_in_its_answers(orders):
    shop = orders()
    assert shop.load(count=20).finish().statuses() == {("GET /orders", 200): 20}
    shop.begin("timeouts")
    shop.pricing.signal(signal.SIGSTOP)
    assert shop.load(count=8).finish().statuses() == {("GET /orders", 504): 8}
    shop.begin("tcs")
    shop.load(connections=3)
    shop.service.expect(lambda: shop.truth()["in_flight"] == 3)


def test_real_clients_reach_their_servers(workload, postgres, redis, load):
    app = workload("clients", 10)
    app.ask("postgres", postgres.port, 2)
    app.ask("redis", redis.port)
    app.ask("grpc", app.ask("serve-grpc")["result"])
    for command in ("query", "get", "call"):
        app.ask(command, 3, 1)
        assert len(app.ask("join")["result"]["milliseconds"]) == 3
    proxy = app.ask("proxy", app.ask("serve-http")["result"])["result"]
    assert load(proxy, "GET /wait/1", count=3).finish().statuses() == {("GET /wait/1", 200): 3}
