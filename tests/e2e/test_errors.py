"""What cannot be done gets a cause and a remedy, and never silence."""

import re
import shutil
import subprocess

import pytest

from harness import CLRBPF

COMMANDS = ("ps", "gc", "jit", "exceptions", "doctor", "restore")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
OWN_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
NO_BPF_CAPABILITIES = ["setpriv", "--bounding-set=-sys_admin,-bpf,-perfmon"]


def with_mount(script):
    """A wrapper that gives clrbpf alone another view of the kernel's files."""
    return ["unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', "sh"]


NO_BTF = with_mount("mount -t tmpfs tmpfs /sys/kernel/btf")
LOCKED_DOWN = with_mount("mount -t tmpfs tmpfs /sys/kernel && mkdir /sys/kernel/security && "
                         "echo 'none integrity [confidentiality]' > /sys/kernel/security/lockdown")


def assert_explains(text, cause, remedy):
    assert re.search(f"{cause}.*{remedy}", text, re.I | re.S), text
    assert "libbpf:" not in text and "clrbpf: tracing" not in text


def test_not_root(spawn, scratch):
    copy = shutil.copy(CLRBPF, scratch())
    run = spawn(*NOBODY, copy, "gc")
    assert run.wait() == 1
    assert_explains(run.stderr, "root", "sudo")


def test_root_in_a_container_without_privileges(clrbpf):
    run = clrbpf("gc", "-d", 1, wrapper=NO_BPF_CAPABILITIES, expect=1)
    assert_explains(run.stderr, "", "privileged")


def test_no_btf(clrbpf):
    assert_explains(clrbpf("gc", "-d", 1, wrapper=NO_BTF, expect=1).stderr, "BTF", "kernel")
    assert_explains(clrbpf("doctor", wrapper=NO_BTF, expect=1).stdout, "BTF", "kernel")


def test_a_locked_down_kernel(clrbpf):
    assert_explains(clrbpf("doctor", wrapper=LOCKED_DOWN, expect=1).stdout, "lock", "integrity")


def test_a_container_without_the_hosts_pid_namespace(workload, clrbpf):
    app = workload()
    for arguments, status in ((["gc", "-p", app.pid], 1), (["gc", "-d", "100ms"], 0), (["ps"], 0)):
        run = clrbpf(*arguments, wrapper=OWN_PID_NAMESPACE, expect=status)
        assert re.search("PID namespace.*(--pid=host|hostPID)", run.stderr, re.S), run.stderr


@pytest.mark.sanitize
def test_a_pid_that_is_not_dotnet(spawn, clrbpf):
    sleeper = spawn("sleep", 600)
    run = clrbpf("gc", "-p", sleeper.pid, expect=1)
    assert_explains(run.stderr, rf"{sleeper.pid}.*not.*\.NET", "clrbpf ps")


def test_a_pid_that_does_not_exist(clrbpf):
    assert_explains(clrbpf("gc", "-p", 4194303, expect=1).stderr, "4194303", "clrbpf ps")


def test_a_command_that_does_not_exist(clrbpf):
    run = clrbpf("gc", "--", "/no/such/program", expect=None)
    assert run.returncode in (1, 127) and "/no/such/program" in run.stderr


def test_a_runtime_of_unknown_layout_gets_a_reason(spawn, scratch, clrbpf, trace):
    program = scratch() / "strange"
    subprocess.run(["gcc", "-xc", "-", "-rdynamic", "-o", program], check=True, text=True, input="""
        #include <pthread.h>
        #include <unistd.h>
        int coreclr_initialize;
        void *idle(void *unused) { write(1, "up\\n", 3); pause(); return unused; }
        int main(void) { pthread_t thread; pthread_create(&thread, 0, idle, 0); pause(); }""")
    app = spawn(program)
    app.expect(lambda: app.lines)
    (line,) = clrbpf("ps", "--json").events("process", pid=app.pid)
    assert line["traceable"] is False and "tracepoints" in line["reason"]
    assert f"no: {line['reason']}" in clrbpf("ps", "-p", app.pid).stdout
    tracer = trace("gc", "--name", "strange").stop()
    assert "tracepoints" in tracer.stdout + tracer.stderr


@pytest.mark.parametrize("arguments", ["gc --gen 3", "gc --min-pause soon", "jit -d never",
                                       "exceptions -p x", "gc --no-such-option", "gcc"])
def test_bad_usage_names_the_bad_word(clrbpf, arguments):
    assert arguments.split()[-1] in clrbpf(*arguments.split(), expect=2).stderr


@pytest.mark.parametrize("arguments, option", [
    ("triage 20260131T093000Z-pause-Shop.clrbpf", "-i"), ("replay incident.clrbpf", "-i"),
    ("record incident.clrbpf", "-o"), ("snapshot incident.clrbpf", "-o"), ("stack 4242", "-p")])
def test_a_bare_argument_is_told_its_option(clrbpf, arguments, option):
    assert f" {option} " in clrbpf(*arguments.split(), expect=2).stderr


@pytest.mark.sanitize
def test_doctor_is_content_here(clrbpf):
    assert "BTF" in clrbpf("doctor").stdout


def test_help_has_examples_for_each_command(clrbpf):
    assert re.fullmatch(r"clrbpf \d+\.\d+\.\d+\n", clrbpf("--version").stdout)
    overview = clrbpf("--help").stdout
    for command in COMMANDS:
        assert re.search(rf"^ +{command} ", overview, re.M)
        assert re.search(rf"Examples.*clrbpf {command}", clrbpf(command, "--help").stdout, re.S)
