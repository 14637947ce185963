"""Processes are found by what they are, wherever and whenever they run."""

import json
import secrets
import shutil
import signal
import uuid
from pathlib import Path

import pytest

from harness import VERSIONS, dotnet, unique_name
from harness.workload import install
from oracles import (EXCEPTION, assert_collections, check_gc, check_throws, each_attach_path,
                     wait_until_seen)

OWN_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


@pytest.fixture
def check_both(trace):
    """Checks both kinds of switch: semaphores, and the provider context."""
    def check(app):
        check_gc(trace("gc", "--json", "-p", app.pid), app)
        check_throws(trace("exceptions", "--json", "-p", app.pid), app)
    return check


@pytest.mark.sanitize
@pytest.mark.alone
def test_all_sees_every_runtime_at_once(workload, trace, clrbpf):
    apps = [workload("basic", version) for version in VERSIONS]
    listed = clrbpf("ps", "--json")
    for app in apps:
        (line,) = listed.events("process", pid=app.pid)
        assert (line["process"], line["runtime"]) == (app.name, app.ready["runtime"])
        assert line["traceable"] and line["gc_mode"] == "workstation"
    check_gc(trace("gc", "--json", "--all"), *apps)


@each_attach_path
def test_containers_of_one_image_are_counted_once_each(image, container, trace, attach):
    shop = image()
    first, second = container(shop), container(shop)
    assert first.ready["pid"] == second.ready["pid"] == 1
    check_gc(trace("gc", "--json", *attach, "--name", shop.name), first, second)

    tracer = trace("exceptions", "--json", *attach, "--name", shop.name)
    second.ask("throw", 3)
    check_throws(tracer, first)
    assert tracer.summary(second.pid)["exception_count"] == 3


def test_a_pod_is_followed_across_a_restart(image, container, cgroup, trace, scratch):
    shop, logs, pod_uid = image(), scratch(), uuid.uuid4()
    (logs / "containers").mkdir()

    def start_in(pod, uid):
        identity = secrets.token_hex(32)
        app = container(shop, wrapper=cgroup(f"kubepods/burstable/pod{uid}/{identity}").wrapper)
        # As the kubelet does, once the container runs.
        (logs / f"containers/{pod}_shop_api-{identity}.log").symlink_to("/var/log/pods/0.log")
        return app

    pod = unique_name("orders")
    first, bystander = start_in(pod, pod_uid), start_in(unique_name("billing"), uuid.uuid4())
    with_those_logs = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /var/log && exec "$@"',
                       logs]
    tracer = trace("exceptions", "--json", "--pod", f"shop/{pod[:-1]}*", wrapper=with_those_logs)
    first.ask("throw", 4)
    bystander.ask("throw", 4)
    first.exit()
    second = start_in(pod, pod_uid)
    wait_until_seen(tracer, second, "throw", "exception")
    tracer.stop()

    assert {line["pid"] for line in tracer.events("summary")} == {first.pid, second.pid}
    assert tracer.summary(first.pid)["exception_count"] == 4


@pytest.mark.parametrize("version", [6, 8, 10, 11])
def test_diagnostics_switched_off(workload, check_both, version):
    app = workload("basic", version, env={"DOTNET_EnableDiagnostics": 0})
    assert not list(app.folder.glob("dotnet-diagnostic-*"))
    check_both(app)


def test_a_single_file_app(workload, check_both):
    check_both(workload(single_file=True))


@pytest.mark.parametrize("version", [6, 10])
def test_a_self_contained_app(workload, clrbpf, check_both, version):
    app = workload("basic", version, self_contained=True)
    assert f"{app.folder}/libcoreclr.so" in Path(f"/proc/{app.pid}/maps").read_text()
    (line,) = clrbpf("ps", "--json", "--name", app.name).events("process")
    assert (line["pid"], line["runtime"]) == (app.pid, app.ready["runtime"])
    check_both(app)


def test_another_users_app_two_pid_namespaces_down(workload, check_both):
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    check_both(workload(private_runtime=True, wrapper=OWN_PID_NAMESPACE * 2 + nobody))


@pytest.mark.parametrize("replaced", [False, True], ids=["deleted", "replaced"])
def test_a_runtime_that_is_gone_from_the_disk(workload, check_both, replaced):
    app = workload(private_runtime=True)
    (library,) = app.folder.glob("**/libcoreclr.so")
    library.unlink()
    if replaced:
        shutil.copy(dotnet.framework(10) / "libcoreclr.so", library)
    check_both(app)


@pytest.mark.sanitize
def test_a_late_start_is_found_and_its_gap_reported(workload, trace, version):
    name = unique_name()
    collections, throws = (trace(command, "--json", "--name", name, wait=False)
                           for command in ("gc", "exceptions"))
    for tracer in (collections, throws):
        tracer.wait_until_tracing()
        assert "waiting" in tracer.stderr
    app = workload("basic", version, name=name)
    wait_until_seen(collections, app, "collect", "gc")
    wait_until_seen(throws, app, "throw", "exception")

    before = app.counters()["collections"][0]
    app.ask("collect", 5)
    app.ask("throw", 9)
    assert len([line for line in collections.stop().events("gc") if line["index"] > before]) == 5
    assert [line["message"] for line in throws.stop().events("exception")[-9:]] == [
        f"order {number} is late" for number in range(9)]
    assert collections.events("lost", pid=app.pid) and throws.events("lost", pid=app.pid)


def run_command(trace, subject, command, *requests):
    """Returns the finished run, and the workload's last answer. They share standard output."""
    tracer = trace(subject, "--json", "--", *command, wait=False)
    for request in (*requests, "counters", "exit 7"):
        tracer.write(request)
    answers = [line for line in tracer.finish(expect=7).lines if line.startswith('{"result"')]
    return tracer, json.loads(answers[-1])


@pytest.mark.sanitize
def test_a_command_is_traced_from_its_start_and_its_status_passed_on(app_command, trace, version):
    command = app_command("basic", version)
    tracer, last = run_command(trace, "gc", command, "collect 2 0", "collect 3")
    assert_collections(tracer, last["pid"], {"collections": [0, 0, 0]}, last)

    tracer, last = run_command(trace, "jit", ["env", "DOTNET_TieredCompilation=0", *command])
    methods = [line["method"] for line in tracer.events("jit", pid=last["pid"])]
    assert "Basic.Program.Main()" in methods
    assert len(methods) >= last["jit_count"]


def test_a_commands_children_are_traced_and_others_are_not(app_command, workload, trace):
    bystander = workload()
    tracer = trace("exceptions", "--json", "--", "sh", "-c", '"$@"; exit 3', "sh", *app_command())
    (ready,) = tracer.expect(lambda: tracer.events(server_gc=False), "the workload's first line")
    bystander.ask("throw", 2)
    tracer.expect(lambda: tracer.write("throw") or tracer.events("exception"), "a throw")
    tracer.write("exit")
    (summary,) = tracer.finish(expect=3).events("summary")
    assert summary["pid"] == ready["pid"] and EXCEPTION in summary["exceptions_by_type"]


@each_attach_path
def test_clrbpf_inside_a_pid_namespace_uses_its_pids(workload, trace, attach):
    inside, outside = workload(wrapper=OWN_PID_NAMESPACE), workload()
    beside_it = ["nsenter", "--target", inside.pid, "--pid", "--mount"]
    collections = trace("gc", "--json", *attach, "--all", wrapper=beside_it)
    outside.ask("collect")
    check_gc(collections, inside, pids=[1])
    assert {line["pid"] for line in collections.events("gc")} == {1}

    throws = trace("exceptions", "--json", *attach, "-p", 1, wrapper=beside_it)
    answer = inside.ask("throw")
    assert throws.wait_for("exception", pid=1)[0]["tid"] == answer["tid"]


def test_perf_event_uprobes_see_what_uprobe_multi_sees(workload, trace, version):
    app = workload("basic", version, env={"DOTNET_gcServer": 1})
    check_gc(trace("gc", "--json", "--perf-uprobes", "-p", app.pid), app)


@pytest.mark.parametrize("ending", ["duration", "sigterm", "target_exit"])
def test_every_ending_gives_a_summary_and_status_0(workload, trace, ending):
    app = workload()
    tracer = trace("gc", "--json", "-p", app.pid, "-d", "200ms" if ending == "duration" else "1h")
    if ending == "sigterm":
        tracer.signal(signal.SIGTERM)
    elif ending == "target_exit":
        app.exit()
    assert tracer.finish().summary(app.pid)["gc_count"] == 0


@pytest.mark.parametrize("single_file", [False, True])
def test_an_app_that_cannot_name_its_threads(workload, check_both, single_file):
    """It has a PID namespace of its own, and the host's /proc."""
    wrapper = ["unshare", "--pid", "--fork", "--kill-child"]
    check_both(workload("basic", 8, wrapper=wrapper, single_file=single_file))


def test_a_single_file_command_survives_its_switches(scratch, trace):
    """Its assemblies are mapped, as part of the bundle, before the runtime is ready for them."""
    tracer = trace("jit", "--json", "--", *install(scratch(), "basic", 8, "one", single_file=True))
    tracer.write("exit 7")
    assert tracer.finish(expect=7).events("jit")


def test_a_runtime_that_patches_its_own_code_as_it_starts(workload, trace):
    """Without W^X it does, which changes its ranges in /proc/PID/map_files."""
    name = unique_name()
    tracer = trace("gc", "--json", "--name", name)
    apps = [workload("basic", 8, name=name, env={"DOTNET_EnableWriteXorExecute": 0})
            for _ in range(5)]
    for app in apps:
        wait_until_seen(tracer, app, "collect", "gc")
    assert not [e for e in tracer.stop().events("lost") if e["what"] != "start-up"]
