"""Each way of installing gives a clrbpf that traces a real process, far from the checkout."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import tarfile
import uuid
from pathlib import Path

import pytest
import yaml

from harness import BUILD, CLRBPF, REPOSITORY, wait_until
from harness.process import descendants, is_running, status
from harness.runtime_state import Runtime

PACKAGING = REPOSITORY / "packaging"
BOOT_SYSTEMD = Path(__file__).parent / "harness/boot-systemd"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True,
                            **{"cwd": "/", "timeout": 600, **options})
    assert result.returncode == 0, f"{command}:\n{result.stdout[-3000:]}{result.stderr[-3000:]}"
    return result.stdout


def commands():
    return re.findall(r"^  (\w+)  ", run(CLRBPF, "--help"), re.M)


def long_options(command):
    usage = run(CLRBPF, command, "--usage")
    return set(re.findall(r"\[(--[a-z][\w-]*)", usage)) - {"--help", "--usage"}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def unpacked(packages):
    with tarfile.open(next(packages.glob("*.tar.gz"))) as tarball:
        tarball.extractall(packages / "unpacked")
    return next((packages / "unpacked").iterdir())


@pytest.fixture
def assert_traces(workload, spawn):
    def check(*command):
        app = workload("basic")
        tracer = spawn(*command, "exceptions", "--json", "-p", app.pid, cwd="/")
        tracer.expect(lambda: "clrbpf: tracing" in tracer.stderr, "tracing")
        app.ask("throw", 3)
        tracer.expect(lambda: len(tracer.lines) >= 3, "three throws")
        tracer.signal(signal.SIGINT)
        assert tracer.wait() == 0
        lines = [json.loads(line) for line in tracer.lines]
        assert lines[0]["stack"][0] == "Basic.Program.ThrowAndCatch(Int32)"
        assert lines[-1]["exception_count"] == 3
    return check


def test_the_packaged_binary_is_hardened(unpacked):
    subprocess.run([REPOSITORY / "tools/check-binary", unpacked / "bin/clrbpf"], check=True)


def test_static_binary_needs_only_proc_sys_and_dev(unpacked, scratch, assert_traces):
    root = scratch()
    shutil.copy(unpacked / "bin/clrbpf", root)
    enter = ('for f in proc sys dev; do mkdir "$0/$f" && mount --rbind /$f "$0/$f" || exit; done;'
             ' exec env -i "$(command -v chroot)" "$0" /clrbpf "$@"')
    assert_traces("unshare", "--mount", "sh", "-c", enter, root)
    assert sorted(os.listdir(root)) == ["clrbpf", "dev", "proc", "sys"]


def test_build_from_a_clone(scratch, assert_traces):
    folder = scratch()
    (folder / "gitconfig").write_text("[safe]\ndirectory = *\n")  # the checkout may not be root's
    run("git", "clone", "--depth=1", REPOSITORY.as_uri(), folder / "clone",
        env={**os.environ, "GIT_CONFIG_GLOBAL": str(folder / "gitconfig")})
    run("cmake", "-S", folder / "clone", "-B", folder / "build", "-G", "Ninja",
        "-DBUILD_TESTING=OFF", "-DCMAKE_BUILD_TYPE=None")
    run("cmake", "--build", folder / "build", "--target", "clrbpf")
    binary = shutil.move(folder / "build/clrbpf", scratch())
    shutil.rmtree(folder / "clone")
    shutil.rmtree(folder / "build")
    assert_traces(binary)


class Machine:
    """Namespaces in which systemd is PID 1, with the package installed."""

    def __init__(self, spawn, folder, group, deb):
        boot = spawn(*group.wrapper, "unshare", "--pid", "--fork", "--mount", "--net", "--uts",
                     "--ipc", "--cgroup", BOOT_SYSTEMD, folder)
        self.pid = boot.expect(lambda: self._find("systemd", boot.pid), "systemd")
        self.root = Path(f"/proc/{self.pid}/root")
        self.log = self.root / "run/log.txt"
        self.as_nobody = ["nsenter", "--target", self.pid, "--pid", "unshare", "--mount-proc",
                          *AS_NOBODY]
        boot.expect((self.root / "run/systemd/private").exists, "systemd's socket")
        shutil.copy(deb, self.root / "run/clrbpf.deb")
        self.run("dpkg", "--install", "/run/clrbpf.deb")

    @staticmethod
    def _find(name, ancestor):
        return next((pid for pid in descendants(ancestor) if status(pid).get("Name") == name), None)

    def find(self, name):
        return self._find(name, self.pid)

    def run(self, *command):
        return run("nsenter", "--target", self.pid, "--all", *command)

    def get(self, path, host="127.0.0.1"):
        return self.run("curl", "-sS", "--noproxy", "*", f"http://{host}:9464{path}")

    def set_network(self, setting, value):
        """From outside its mounts, where kernel settings are read-only."""
        run("nsenter", "--target", self.pid, "--net", "sh", "-c",
            f"echo {value} >/proc/sys/net/{setting}")

    def configure(self, options, *settings):
        (self.root / "etc/default/clrbpf").write_text(f"CLRBPF_OPTIONS={options}\n")
        (self.root / "etc/systemd/system/clrbpf.service.d/test.conf").write_text(
            "\n".join(["[Service]", *settings, ""]))
        self.run("systemctl", "daemon-reload")

    def start_service(self):
        self.run("systemctl", "stop", "clrbpf")
        self.log.write_text("")
        self.run("sh", "-c", "systemctl start clrbpf || { systemctl status clrbpf; exit 1; }")
        wait_until(lambda: "clrbpf: serving" in self.log.read_text() or not self.find("clrbpf"))
        assert self.find("clrbpf"), self.log.read_text()


@pytest.fixture
def machine(packages, spawn, scratch, cgroup):
    return Machine(spawn, scratch(), cgroup(), next(packages.glob("*.deb")))


def test_deb_and_its_service(machine, workload, clrbpf):
    assert not machine.find("clrbpf"), "installing must not start tracing"
    assert machine.run("sh", "-c", "systemd-analyze verify --man=no clrbpf.service 2>&1") == ""

    app = workload("recorded", private_runtime=True, wrapper=machine.as_nobody)
    runtime = Runtime(app.pid)

    def is_traced():
        return bool(runtime.patched() or runtime.semaphores())

    machine.start_service()
    assert is_traced()
    app.ask("work")
    thrown = re.compile(r'^dotnet_exceptions_total.*TimeoutException.* 3$', re.M)
    wait_until(lambda: thrown.search(machine.get("/metrics")))
    saved = machine.root / machine.run("clrbpf", "snapshot").strip().lstrip("/")
    assert "Recorded.Program.Fail(Int32)" in clrbpf("exceptions", "--json", "-i", saved).stdout
    machine.run("systemctl", "stop", "clrbpf")
    assert not is_traced()

    for victims, verdict in ((["clrbpf"], "Nothing to restore"),
                             (["clr-guardian", "clrbpf"], "switches restored")):
        machine.start_service()
        for pid in list(map(machine.find, victims)):
            os.kill(pid, signal.SIGKILL)
            wait_until(lambda: not is_running(pid))
        wait_until(lambda: verdict in machine.log.read_text(), verdict)
        machine.run("systemctl", "stop", "clrbpf")
        assert not is_traced()

    machine.start_service()
    machine.run("dpkg", "--purge", "clrbpf")
    assert not is_traced() and not (machine.root / "usr/bin/clrbpf").exists()


def test_the_unit_takes_nothing_from_serve(machine, orders, cgroup, clrbpf):
    identity = secrets.token_hex(32)
    logs = machine.root / "var/log/containers"
    logs.mkdir(exist_ok=True)
    (logs / f"orders-1_shop_api-{identity}.log").symlink_to("/var/log/pods/0.log")
    in_pod = cgroup(f"kubepods/pod{uuid.uuid4()}/{identity}").wrapper
    shop = orders(private_runtime=True, wrapper=in_pod + machine.as_nobody)
    # A system call that the unit refuses ends the service, where it would only have failed.
    machine.configure("--with all --heap-every 1s --trigger finding:crash",
                      "SystemCallErrorNumber=kill", "Restart=no")
    machine.start_service()
    server = machine.find("clrbpf")

    def confined_worker():
        children = Path(f"/proc/{server}/task/{server}/children").read_text().split()
        return [child for child in map(status, children) if not int(child.get("CapEff", "1"), 16)]

    assert set(wait_until(confined_worker, "a worker")[0]["Uid"].split()) == {"65534"}
    traffic = shop.load(connections=1)
    for series in ("dotnet_http_requests_total", "dotnet_peer_answer_duration_seconds_count",
                   "dotnet_gc_heap_bytes", "dotnet_process_open_files", "dotnet_timers"):
        shown = re.compile(rf'^{series}{{.*container="api",namespace="shop",pod="orders-1".* [1-9]',
                           re.M)
        wait_until(lambda: shown.search(machine.get("/metrics")), series)
    traffic.stop()
    for looked in ("clrbpf_heap_looks_total [1-9]", "dotnet_async_calls_pending{"):
        wait_until(lambda: re.search(f"^{looked}", machine.get("/metrics"), re.M), looked)
    saved = machine.root / machine.run("clrbpf", "snapshot").strip().lstrip("/")
    assert {line["user"] for line in clrbpf("ps", "--json", "-i", saved).events("process")} == {
        "nobody"}
    assert "System.String" in clrbpf("heap", "-i", saved).stdout
    assert "cannot" not in machine.log.read_text()
    assert machine.run("systemctl", "show", "-P", "OOMPolicy", "clrbpf") == "continue\n"


def test_a_stricter_unit_is_told_what_it_costs(machine):
    machine.configure("", "RestrictSUIDSGID=yes", "ProtectHostname=yes")
    machine.start_service()
    assert re.search("pods have no names.*RestrictSUIDSGID", machine.log.read_text())
    assert "cannot read the host's name" in machine.log.read_text()


def test_every_address_is_those_of_both_families(machine):
    machine.configure("--listen :9464")
    machine.set_network("ipv6/bindv6only", 1)
    machine.start_service()
    assert machine.get("/healthz") == machine.get("/healthz", "[::1]") == "ok\n"

    machine.set_network("ipv6/conf/all/disable_ipv6", 1)
    machine.start_service()
    assert machine.get("/healthz") == "ok\n"

    # socket() then fails as it does on a kernel without IPv6.
    machine.configure("--listen :9464", "RestrictAddressFamilies=~AF_INET6")
    machine.start_service()
    assert machine.get("/healthz") == "ok\n" and "//0.0.0.0:9464/" in machine.log.read_text()


def test_the_default_port_comes_with_a_warning(machine):
    assert re.search("9464 is free.*OpenTelemetry", machine.run("clrbpf", "doctor"))
    machine.start_service()
    pid = status(machine.find("clrbpf"))["NSpid"].split()[-1]
    assert f"9464 is taken by clrbpf ({pid})" in machine.run("clrbpf", "doctor")
    assert "OpenTelemetry" in machine.run("sh", "-c", "! clrbpf serve --no-recorder 2>&1")


@pytest.mark.parametrize("given, expected", [("", os.uname().nodename), ("n" * 253, "n" * 253)],
                         ids=["of pid 1", "given"])
def test_the_host_is_not_the_pod(clrbpf, scratch, given, expected):
    recording = scratch() / "pod.clrbpf"
    in_pod = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", '"$@"; exit', "sh",
              "unshare", "--uts", "sh", "-c", 'hostname clrbpf-x7k2p && exec "$@"', "sh"]
    clrbpf("record", "-d", "10ms", "-o", recording, wrapper=in_pod, env={"CLRBPF_HOST": given})
    assert run("sqlite3", recording, "SELECT hostname FROM host") == f"{expected}\n"


def test_notices_cover_what_was_linked(unpacked):
    notices = (unpacked / "share/doc/clrbpf/NOTICES.md").read_text()
    linked = set(re.findall(r"^/\S*/(lib[a-z0-9_+]+)[-.\d]*\.a\(",
                            (BUILD / "manual/clrbpf.map").read_text(), re.M))

    assert {"libc", "libbpf", "libsqlite3"} <= linked
    assert {name for name in linked if f"`{name}`" not in notices} == set()
    for heading in ("## glibc=", "## elfutils=", "## capstone=", "## LGPL-2.1", "uplot"):
        assert heading in notices


def test_man_page_has_every_option(unpacked):
    page = unpacked / "share/man/man8/clrbpf.8.gz"
    assert "ERROR" not in run("sh", "-c", f"mandoc -T lint '{page}'; true")
    text = re.sub(".\b", "", run("mandoc", "-T", "ascii", "-O", "width=500", page))
    sections = dict(re.findall(r"^   (\w+)\n(.*?)(?=^ {0,3}\w)", text, re.M | re.S))

    assert list(sections) == commands()
    for command, section in sections.items():
        assert long_options(command) <= set(re.findall(r"--[\w-]+", section))


def test_bash_completes(unpacked):
    def complete(*words):
        script = ('. "$0"; compopt() { echo "$2"; }; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
                  ' _clrbpf; echo "${COMPREPLY[@]}"')
        return run("bash", "-c", script, unpacked / "share/bash-completion/completions/clrbpf",
                   "clrbpf", *words).split()

    assert complete("exc") == ["exceptions"]
    assert complete("gc", "-i", "") == complete("gc", "--input", "=", "a") == ["default"]
    assert str(os.getpid()) in complete("gc", "-p", "")
    for command in commands():
        assert long_options(command) <= set(complete(command, "--"))


def test_zsh_completes(unpacked, scratch, cleanup):
    folder = scratch()
    (folder / ".zshrc").write_text(f"fpath+=({unpacked}/share/zsh/site-functions); PS1='ready> '\n"
                                   "autoload compinit; compinit -u -D\n")
    tmux = ["tmux", "-S", folder / "socket"]
    run(*tmux, "new-session", "-d", "-x", 200, f"env ZDOTDIR={folder} zsh -d")
    cleanup.callback(run, *tmux, "kill-server")

    wait_until(lambda: "ready>" in run(*tmux, "capture-pane", "-p"), "a prompt")
    run(*tmux, "send-keys", "clrbpf reco", "Tab", "--max-s", "Tab", "1G -o ", f"{folder}/.z", "Tab")
    completed = f"record --max-size=1G -o {folder}/.zshrc"
    wait_until(lambda: completed in run(*tmux, "capture-pane", "-p"))


def test_daemon_set_runs_its_own_command(unpacked, workload, spawn, scratch):
    _, daemon_set = yaml.safe_load_all((PACKAGING / "kubernetes/daemonset.yaml").read_text())
    pod = daemon_set["spec"]["template"]["spec"]
    container, = pod["containers"]
    assert pod["hostPID"] and pod["volumes"][0]["hostPath"]
    assert container["env"] == [{"name": "CLRBPF_HOST",
                                 "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}]
    assert container["volumeMounts"][0]["mountPath"] in run(CLRBPF, "snapshot", "--help")

    # In namespaces of its own, so that it takes no port of this machine and traces nothing.
    served = spawn("unshare", "--pid", "--fork", "--mount-proc", "--net", *container["command"],
                   *container["args"], "--dir", scratch() / "recordings",
                   env={"PATH": f"{unpacked}/bin:{os.environ['PATH']}"})
    served.expect(lambda: "clrbpf: tracing" in served.stderr, "tracing")
    assert f":{container['ports'][0]['containerPort']}" in served.stderr
