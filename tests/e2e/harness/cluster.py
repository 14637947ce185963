"""A real Kubernetes cluster of one node, in namespaces from which no other host can be reached."""

import json
import os
import secrets
import subprocess
from pathlib import Path
from typing import Any, Callable, Optional

from devkit import cache, debian, dotnet

from .cgroup import Cgroup
from .process import TIMEOUT, Process, descendants, wait_until

NODE = "node-1"
PAUSE_IMAGE = "localhost/pause:1"
LOOPBACK = "127.0.0.1"
KUBERNETES = "1.34"

CONTAINERD = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
restrict_oom_score_adj = true  # lowering a score would need CAP_SYS_RESOURCE
disable_apparmor = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{{folder}}/cni" }}
"""
NETWORK = {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "loopback-cni"}]}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
    "address": LOOPBACK, "authorization": {"mode": "AlwaysAllow"},
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "protectKernelDefaults": True, "makeIPTablesUtilChains": False, "failSwapOn": False,
    "oomScoreAdj": 0, "maxOpenFiles": 4096, "enforceNodeAllocatable": [],
    "localStorageCapacityIsolation": False, "evictionHard": {"memory.available": "1Mi"},
}


def _search_path() -> str:
    folders = [debian.unpacked("containerd"),
               dotnet.program("kube-apiserver", f"kubernetes-server={KUBERNETES}").parent,
               dotnet.program("etcd", "etcd=3").parent,
               dotnet.program("kubectl", f"kubernetes-client={KUBERNETES}").parent]
    return os.pathsep.join([*map(str, folders), os.environ["PATH"]])


class Cluster:
    def __init__(self, own: Callable[[Process], Process], folder: Path, group: Cgroup):
        """`own` must end each process. `folder` has the same path on the node."""
        self._own, self._group, self.folder = own, group, folder / "shared"
        self.config = self.folder / "kubeconfig"
        self._environment = {"PATH": _search_path(), "KUBECONFIG": str(self.config)}
        for part in ("root", "shared/cni"):
            (folder / part).mkdir(parents=True)
        boot = own(Process([*group.wrapper, "unshare", "--pid", "--fork", "--mount", "--net",
                            "--uts", "--ipc", "--cgroup", Path(__file__).with_name("boot-node"),
                            folder / "root", self.folder]))
        boot.expect(lambda: "booted" in boot.stdout, "the node to boot")
        self.pid = descendants(boot.pid)[0]
        self._start_control_plane()
        self._start_node()

    def _on_node(self, *command: Any) -> Any:
        return [*self._group.wrapper, "nsenter", "--target", str(self.pid), "--all", "env", "-i",
                *(f"{key}={value}" for key, value in self._environment.items()),
                *map(str, command)]

    def start(self, *command: Any) -> Process:
        return self._own(Process(self._on_node(*command)))

    def attempt(self, *command: Any, stdin: str = "") -> "subprocess.CompletedProcess[bytes]":
        return subprocess.run(self._on_node(*command), input=stdin.encode(), capture_output=True,
                              timeout=TIMEOUT)

    def run(self, *command: Any, stdin: str = "") -> bytes:
        done = self.attempt(*command, stdin=stdin)
        assert done.returncode == 0, f"{command}: {done.stderr.decode()}"
        return done.stdout

    def kubectl(self, *arguments: Any, stdin: str = "") -> str:
        return self.run("kubectl", *arguments, stdin=stdin).decode()

    def write(self, name: str, content: Any) -> Path:
        path = self.folder / name
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def _start_control_plane(self) -> None:
        token, key = secrets.token_hex(16), self.folder / "accounts.key"
        cache.run("openssl", "genrsa", "-out", key, "2048")
        self.write(self.config.name, {
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {
                "server": f"https://{LOOPBACK}:6443",
                "certificate-authority": str(self.folder / "apiserver.crt")}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]})
        self.start("etcd", "--data-dir=/run/etcd")
        server = self.start(
            "kube-apiserver", f"--etcd-servers=http://{LOOPBACK}:2379", f"--cert-dir={self.folder}",
            f"--bind-address={LOOPBACK}", f"--advertise-address={LOOPBACK}",
            "--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.78.0.0/24",
            "--allow-privileged", "--authorization-mode=RBAC",
            "--token-auth-file", self.write("tokens", f"{token},admin,1,system:masters\n"),
            f"--service-account-issuer=https://{LOOPBACK}:6443",
            f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}")
        server.expect(lambda: not self.attempt("sh", "-c", "sleep 1; kubectl get --raw /readyz"
                                               ).returncode, "the API server")
        common = [f"--kubeconfig={self.config}", "--leader-elect=false", "--secure-port=0"]
        self.start("kube-controller-manager", *common,
                   f"--root-ca-file={self.folder}/apiserver.crt",
                   "--controllers=daemonset,serviceaccount,nodelifecycle,root-ca-cert-publisher")
        self.start("kube-scheduler", *common)

    def _start_node(self) -> None:
        self.write("cni/pods.conflist", NETWORK)
        runtime = self.start("containerd", "--config", self.write(
            "containerd.toml", CONTAINERD.replace("{folder}", str(self.folder))))
        runtime.expect(lambda: "successfully booted" in runtime.stderr, "containerd")
        kubelet = self.start("kubelet", f"--kubeconfig={self.config}", "--config",
                             self.write("kubelet.json", KUBELET), f"--hostname-override={NODE}")
        kubelet.expect(lambda: "Successfully registered node" in kubelet.stderr, "the kubelet")
        # A kubelet will not announce a loopback address, and `kubectl exec` needs one.
        self.kubectl("patch", "node", NODE, "--subresource=status", "-p", json.dumps(
            {"status": {"addresses": [{"type": "InternalIP", "address": LOOPBACK}]}}))

    def load(self, archive: Path) -> None:
        self.run("ctr", "--namespace=k8s.io", "images", "import", archive)

    def ready_pod(self, namespace: str, restarts: int = 0) -> Any:
        """Waits until the one pod of the namespace is ready."""
        def find() -> Optional[Any]:
            listed = self.run("sh", "-c", f"sleep 0.5; kubectl get pods -o json -n {namespace}")
            return next((pod for pod in json.loads(listed)["items"]
                         for state in pod["status"].get("containerStatuses", [])
                         if state["ready"] and state["restartCount"] == restarts), None)

        try:
            return wait_until(find, f"a ready pod in {namespace}")
        except TimeoutError as error:
            raise TimeoutError(self.kubectl("describe", "pods", "-n", namespace)) from error
