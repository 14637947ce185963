"""What doctor says has been tested is what the tests run."""

import re

from devkit import musl, native_aot
from harness import VERSIONS

REAL, STAND_IN = "has been tested for real", "has been tested only on a stand-in"
WRITERS = "EventPipe's writers in place of LTTng"


def test_each_process_has_its_kind_and_how_far_that_is_tested(workload, clrbpf):
    kinds = [
        *((workload("basic", version), f".NET {version}, x86-64, glibc, LTTng", REAL)
          for version in VERSIONS),
        *((workload("basic", version, musl=True),
           f".NET {version}, x86-64, musl, LTTng{' 2.13' * (version >= 10)}", REAL)
          for version in musl.RUNTIMES),
        *((workload("ahead", version, native_aot=True), f"NativeAOT {version}, x86-64, glibc", REAL)
          for version in native_aot.VERSIONS),
        (workload("basic", 10, without_lttng=True), f".NET 10, x86-64, glibc, {WRITERS}", STAND_IN)]
    text = clrbpf("doctor", "-p", ",".join(str(app.pid) for app, _, _ in kinds)).stdout
    said = {int(pid): rest for pid, *rest in re.findall(
        r" process .*? \((\d+)\).*\n(\w+) +its kind +(.*): this kind (.*)\.", text)}
    assert said == {app.pid: ["ok" if trial == REAL else "note", kind, trial]
                    for app, kind, trial in kinds}
