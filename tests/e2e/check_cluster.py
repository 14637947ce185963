"""
The image and the DaemonSet on a real Kubernetes node, beside a .NET pod. It takes minutes, so only
tools/check-cluster runs it.
"""

import json
import os
import re
import signal
import sqlite3

import pytest
import yaml

from devkit import dotnet
from harness import REPOSITORY, wait_until
from harness.cgroup import CONTAINER_CONTROLLERS, Cgroup
from harness.cluster import NODE, PAUSE_IMAGE, Cluster
from harness.images import Images, debian_root
from harness.process import descendants, status
from harness.runtime_state import Runtime
from harness.workload import unique_name

MANIFEST = (REPOSITORY / "packaging/kubernetes/daemonset.yaml").read_text()
IMAGE = list(yaml.safe_load_all(MANIFEST))[1]["spec"]["template"]["spec"]["containers"][0]["image"]
APP_IMAGE = "localhost/shop:1"


@pytest.fixture
def cluster(own, scratch, cleanup, app):
    images = Images(scratch())
    if "CLRBPF_TEST_IMAGE" in os.environ:
        images.from_archive(IMAGE, os.environ["CLRBPF_TEST_IMAGE"])
    else:
        images.from_dockerfile(IMAGE)
    images.from_folders(PAUSE_IMAGE, images.busybox_root, command="sleep 86400")
    images.from_folders(APP_IMAGE, debian_root(), app.root)

    folder, group = scratch(), Cgroup(unique_name("clrbpf"), CONTAINER_CONTROLLERS)
    cleanup.callback(group.close)
    started = Cluster(own, folder, group)
    for number, name in enumerate((IMAGE, PAUSE_IMAGE, APP_IMAGE)):
        started.load(images.save(name, started.folder / f"{number}.tar"))
    return started


@pytest.fixture
def app(image):
    return image("served", name="Shop")


def app_pod(app):
    """Takes its commands from a FIFO."""
    return json.dumps({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "orders-1", "namespace": "shop"},
        "spec": {"automountServiceAccountToken": False, "containers": [{
            "name": "api", "image": APP_IMAGE,
            "command": ["sh", "-c", 'mkfifo /tmp/in && exec "$@" <>/tmp/in', "sh",
                        *map(str, app.entry_point)],
            "env": [{"name": key, "value": value} for key, value in dotnet.ENVIRONMENT.items()],
            "securityContext": {"runAsUser": 65534, "capabilities": {"drop": ["ALL"]},
                                "seccompProfile": {"type": "RuntimeDefault"}},
            "resources": {"limits": {"memory": "512Mi", "cpu": "1"}}}]}})


def start_prometheus(cluster):
    """With the job in the manual. Debian's Prometheus cannot discover pods."""
    manual = (REPOSITORY / "docs/install.md").read_text()
    config = yaml.safe_load(re.search("```yaml(.*?)```", manual, re.S)[1])
    config["global"] = {"scrape_interval": "1s"}
    config["scrape_configs"][0]["kubernetes_sd_configs"][0]["kubeconfig_file"] = str(cluster.config)
    cluster.start(dotnet.program("prometheus", "prometheus=2.34"), "--storage.tsdb.path=/run/tsdb",
                  "--config.file", cluster.write("prometheus.json", config),
                  "--web.listen-address=127.0.0.1:9090")

    def query(expression):
        answer = cluster.attempt("curl", "-f", "--data-urlencode", f"query={expression}",
                                 "http://127.0.0.1:9090/api/v1/query").stdout
        return answer and json.loads(answer)["data"]["result"]
    return query


def test_the_daemon_set_beside_a_pod(cluster, app, clrbpf, scratch):
    def find(name):
        return next(pid for pid in descendants(cluster.pid) if status(pid).get("Name") == name)

    def shows(series):
        page = f"http://{pod['status']['podIP']}:9464/metrics"
        wait_until(lambda: re.search(series, cluster.run("curl", "-sS", page).decode()), series)

    def recording(*command):
        path = scratch() / "taken.clrbpf"
        path.write_bytes(cluster.run("kubectl", "exec", *command, "-o", "-"))
        with sqlite3.connect(path) as database:
            return path, database.execute("SELECT hostname FROM host").fetchone()[0]

    def ask(command):
        cluster.kubectl("exec", "-n", "shop", "orders-1", "--", "sh", "-c",
                        f"echo {command} >/tmp/in")

    cluster.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", "-", stdin=MANIFEST)
    pod = cluster.ready_pod("clrbpf")
    query = start_prometheus(cluster)
    inside = ["-n", "clrbpf", pod["metadata"]["name"], "--"]
    assert cluster.kubectl("exec", *inside, "wget", "-qO-", "http://[::1]:9464/healthz") == "ok\n"

    cluster.kubectl("create", "namespace", "shop")
    cluster.kubectl("wait", "--for=create", "-n", "shop", "serviceaccount/default")
    cluster.kubectl("apply", "-f", "-", stdin=app_pod(app))
    cluster.ready_pod("shop")
    labels = r'{app="Shop",container="api",namespace="shop",pod="orders-1",pid="\d+"'
    shows(f"dotnet_cgroup_memory_limit_bytes{labels}}} {512 << 20}\n")
    ask("throw 250")
    shows(f'dotnet_exceptions_total{labels},error_type="Served.LateException"}} 250\n')
    wait_until(lambda: query(f'sum(dotnet_exceptions_total{{instance="{NODE}",pod="orders-1",'
                             'namespace="shop"}) == 250'), "a scrape")

    path, host = recording(*inside, "clrbpf", "snapshot")
    assert host == NODE
    assert "Served.Program.ThrowAndCatch(" in clrbpf("exceptions", "--json", "-i", path).stdout
    assert "System.String" in cluster.kubectl("exec", *inside, "clrbpf", "heap", "--pod", "shop/*")
    assert "FAIL" not in cluster.kubectl("exec", *inside, "clrbpf", "doctor")
    assert "cannot" not in cluster.kubectl("logs", *inside[:3])

    # The guardian dies with the container.
    runtime = Runtime(find("dotnet"))
    assert runtime.patched() or runtime.semaphores()
    os.kill(find("clr-guardian"), signal.SIGKILL)
    os.kill(find("clrbpf"), signal.SIGKILL)
    pod = cluster.ready_pod("clrbpf", restarts=1)
    assert "switches restored" in cluster.kubectl("logs", *inside[:3])
    ask("throw 7")
    shows(f'dotnet_exceptions_total{labels},error_type="Served.LateException"}} 7\n')

    cluster.kubectl("patch", "daemonset", "-n", "clrbpf", "clrbpf", "-p", json.dumps(
        {"spec": {"template": {"spec": {"nodeSelector": {"no": "node"}}}}}))
    cluster.kubectl("wait", "--for=delete", "-n", "clrbpf", f"pod/{inside[2]}")
    assert not runtime.patched() and not runtime.semaphores()
    assert cluster.run("sh", "-c", "ls /var/lib/clrbpf/*.day.clrbpf")

    cluster.kubectl("debug", f"node/{NODE}", "--profile=sysadmin", f"--image={IMAGE}", "--",
                    "sleep", 3600)
    path, host = recording(cluster.ready_pod("default")["metadata"]["name"], "--", "clrbpf",
                           "record", "-d", "1")
    assert host == "machine-1"
    assert [(line["pod"], line["user"]) for line in clrbpf("ps", "--json", "-i", path).events(
        "process")][-1:] == [("orders-1", "nobody")]
