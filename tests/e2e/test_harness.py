"""The other tests are only as good as these promises."""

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
