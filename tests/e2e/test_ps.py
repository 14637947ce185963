"""What `ps` says about each process, in text and in JSON."""

import os
import secrets
import uuid

import pytest

from harness import unique_name
from harness.process import status

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture
def listed(clrbpf):
    """The JSON line and the row of the table, by heading, of the one process that is selected."""
    def run(*selector, **options):
        (line,) = clrbpf("ps", "--json", *selector, **options).events("process")
        headings, row = clrbpf("ps", *selector, **options).lines
        return line, dict(zip(headings.split(), row.split()))
    return run


@pytest.mark.sanitize
def test_a_service(workload, cgroup, listed):
    unit = unique_name("shop") + ".service"
    app = workload(private_runtime=True, wrapper=cgroup(f"system.slice/{unit}").wrapper + NOBODY,
                   env={"DOTNET_gcServer": 1, "DOTNET_PROCESSOR_COUNT": 2})
    line, row = listed("--unit", unit)

    resident = int(status(app.pid)["VmRSS"].split()[0]) * 1024
    assert line["rss_bytes"] == pytest.approx(resident, rel=0.25)
    assert row.pop("MEMORY")[-1] in "MB"
    assert row == {"PID": str(app.pid), "NAME": app.name, "USER": "nobody", "CONTAINER": "-",
                   "NAMESPACE/POD": "-", "UNIT": unit, "RUNTIME": app.ready["runtime"],
                   "GC": "server", "PORTS": "-", "TRACEABLE": "yes"}
    assert line.items() >= {
        "pid": app.pid, "ns_pid": app.pid, "process": app.name, "user": "nobody", "unit": unit,
        "container": None, "pod": None, "namespace": None, "runtime": app.ready["runtime"],
        "gc_mode": "server", "traceable": True, "reason": None}.items()


@pytest.mark.sanitize
def test_a_container_in_a_pod(image, container, cgroup, scratch, listed, clrbpf):
    identity, pod, logs = secrets.token_hex(32), unique_name("orders"), scratch()
    group = cgroup(f"kubepods/burstable/pod{uuid.uuid4()}/{identity}")
    app = container(image(), wrapper=group.wrapper)
    line, row = listed("--container", identity[:12])
    assert (line["pid"], line["ns_pid"], line["pod"]) == (app.pid, 1, None)
    assert row["CONTAINER"] == line["container"] == identity[:12]
    for selector in (["--container", identity[:12]], ["--pod", pod]):
        assert f"cannot name the pod of {app.name}" in clrbpf("ps", *selector).stderr

    (logs / "containers").mkdir()
    (logs / f"containers/{pod}_shop_api-{identity}.log").symlink_to("/var/log/pods/0.log")
    line, row = listed("--pod", f"shop/{pod}", wrapper=[
        "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /var/log && exec "$@"', logs])
    assert (line["container"], line["namespace"], line["pod"]) == ("api", "shop", pod)
    assert (row["NAME"], row["CONTAINER"], row["NAMESPACE/POD"]) == (app.name, "api", f"shop/{pod}")


def test_ports_tell_two_of_one_name_apart(workload, clrbpf, trace):
    name = unique_name("twin")
    here, apart = workload("listener", name=name), workload("listener", name=name,
                                                            wrapper=["unshare", "--net"])
    ports = {here.pid: ",".join(map(str, sorted(here.ask("listen")["result"] for _ in range(2)))),
             apart.pid: str(apart.ask("listen_anywhere")["result"])}

    lines = clrbpf("ps", "--json", "--name", name).events("process")
    assert {line["pid"]: line["ports"] for line in lines} == ports
    for command in ["ps"], ["top", "-n", 1]:
        rows = {row[0]: row for row in map(str.split, clrbpf(*command, "-n", name).lines) if row}
        assert all(text in rows[str(pid)] for pid, text in ports.items())

    top = trace("top", "--json", "--name", name)
    late = workload("listener", name=name)
    top.wait_for("top", pid=late.pid, ports=None)
    port = late.ask("listen")["result"]
    top.wait_for("top", pid=late.pid, ports=str(port))
    top.stop()


def test_a_name_cannot_drive_the_terminal(workload, clrbpf):
    name = f"café\x1b[2J{os.getpid()}"
    app = workload(name=name)
    assert clrbpf("ps", "--json", "-p", app.pid).events("process")[0]["process"] == name
    text = clrbpf("ps", "-p", app.pid).stdout
    assert "café" in text and "\x1b" not in text


def test_no_match_is_said(clrbpf):
    run = clrbpf("ps", "--name", unique_name())
    assert not run.stdout and "no matching" in run.stderr
