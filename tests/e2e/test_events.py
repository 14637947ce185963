import json
import re
import subprocess
from collections import Counter

import pytest

from harness import VERSIONS, dotnet

ALL_KEYWORDS = 0x4900001C81B
# Tiering goes on in the background, and must have begun and ended within one round.
QUICK_TIERING = {"DOTNET_TC_BackgroundWorkerTimeoutMs": 0, "DOTNET_TC_CallCountingDelayMs": 5}
# These come only as a runtime starts or shuts down.
AT_START_OR_END = {"RuntimeInformationStart", "AppDomainLoad", "AppDomainUnload",
                   "TieredCompilationSettings"}
FIRST_GC = "the first GC events"
MANAGED_WAITS = "contention and wait handle events"
# clrbpf holds its child whenever a thread takes a name. These do so at once, just before the
# runtime starts, so that one stop is asked for several times.
RENAMING_THREADS = """
#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>

static void *rename_often(void *unused)
{
    for (int i = 0; i < 50; i++)
        prctl(PR_SET_NAME, "renamer");
    return 0;
}

__attribute__((constructor)) static void start(void)
{
    pthread_t threads[8];

    dlopen(RUNTIME, RTLD_LAZY);
    for (int i = 0; i < 8; i++)
        pthread_create(&threads[i], 0, rename_often, 0);
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], 0);
}
"""


def without_version(name):
    return re.sub(r"_V\d$", "", name)


def offered(clrbpf, app):
    types = clrbpf("events", "--list", "--json", "-p", app.pid).events("event_type", available=True)
    return {t["name"]: t for t in types}


def between(events, first, last):
    marks = {e["fields"]["BytesAllocated"]: i for i, e in enumerate(events)
             if e["name"] == "IncreaseMemoryPressure"}
    return events[marks[first]:marks[last]]


@pytest.mark.parametrize("without_lttng", [False, True], ids=["lttng", "writers"])
@pytest.mark.parametrize("runtime", [8, 9, 10, 11])
def test_fields_equal_those_of_a_listener(workload, trace, clrbpf, runtime, without_lttng):
    app = workload("raise_events", runtime, env=QUICK_TIERING, without_lttng=without_lttng)
    types = offered(clrbpf, app)
    app.ask("listen", ALL_KEYWORDS & 0xFFFFFFFF, ALL_KEYWORDS >> 32)
    tracer = trace("events", "--json", "--event", "*", "-p", app.pid)
    app.ask("mark")
    first = app.ask("mark")["result"]
    app.ask("raise")
    last = app.ask("mark")["result"]
    app.ask("mark")
    tracer.stop()
    app.ask("mark")  # answered only if the listener still works
    heard = app.ask("received")["result"]

    gaps = [lost["what"] for lost in tracer.events("lost")]
    assert gaps == [FIRST_GC] + [MANAGED_WAITS] * (runtime >= 11)
    seen = tracer.events("runtime")
    # A listener calls every event by the name of its latest version, or by that without a number.
    for event in seen + heard:
        event["name"] = without_version(event["name"])
    layouts = {without_version(name): t for name, t in sorted(types.items())}
    del layouts["ThreadExited"]  # from the kernel

    def identity(event):
        fields = [f.split() for f in layouts[event["name"]]["fields"].split(", ") if f]
        values = [event["fields"].get(name) or 0 for kind, name in fields if kind != "f64"]
        # A listener gives thread 0 for the handle that a thread clears as it ends.
        tid = None if event["name"] == "SetGCHandle" else event["tid"]
        return event["name"], tid, json.dumps(values)

    def missing(these, among):
        these, among = ([e for e in events if e["name"] in layouts] for events in (these, among))
        return list(Counter(map(identity, these)) - Counter(map(identity, among)))

    assert missing(between(seen, first, last), heard) == []
    assert missing(between(heard, first, last), seen) == []
    assert {e["name"] for e in between(seen, first, last)} >= set(layouts) - AT_START_OR_END
    for event in heard:
        if event["name"] in layouts:
            assert layouts[event["name"]]["level"] == event["level"], event["name"]


KEYWORDS = ["gc", "gchandle", "loader", "jit", "compilation", "typediagnostic", "threading",
            "exception", "contention", "waithandle"]


@pytest.mark.parametrize("version, without_lttng", [*((v, False) for v in VERSIONS), (10, True)])
def test_own_switches_bring_each_event(workload, trace, clrbpf, version, without_lttng):
    apps = [workload("raise_events", version, env=QUICK_TIERING, wait=False,
                     without_lttng=without_lttng) for _ in KEYWORDS]
    for app in apps:
        app.receive()
    types = offered(clrbpf, apps[0])
    runs = []
    for keyword, app in zip(KEYWORDS, apps):
        wanted = {without_version(name) for name, t in types.items() if t["keyword"] == keyword}
        if wanted:
            runs.append((app, wanted - AT_START_OR_END, trace(
                "events", "--json", "--clrevents", keyword, "--clreventlevel", 5, "-p", app.pid)))
    for app, _, _ in runs:
        app.send("raise")

    missing = set()
    for app, wanted, tracer in runs:
        app.receive()
        missing |= wanted - {without_version(e["name"]) for e in tracer.stop().events("runtime")}
    assert not missing


@pytest.mark.sanitize
def test_start_and_shutdown_of_a_command(app_command, trace, version):
    tracer = trace("events", "--providers", "Microsoft-Windows-DotNETRuntime:0x1000000008:4",
                   "--", *app_command("basic", version))
    tracer.write("exit 0")
    text = tracer.finish().stdout

    major = str(version).split(".")[0]
    assert re.search(rf"RuntimeInformationStart .* VMMajorVersion={major} .*libcoreclr.so", text)
    assert re.search(r'AssemblyLoad_V1 .*="System.Private.CoreLib, ', text)
    assert "AppDomainLoad_V1" in text and "AppDomainUnload_V1" in text
    assert "TieredCompilationSettings" in text or version >= 10


def test_holds_that_overlap_lose_no_event(app_command, trace, tmp_path):
    library = tmp_path / "renamer.so"
    runtime = f'-DRUNTIME="{dotnet.framework(9)}/libcoreclr.so"'
    subprocess.run(["cc", "-shared", "-fPIC", runtime, "-xc", "-", "-o", library],
                   input=RENAMING_THREADS, text=True, check=True)
    for _ in range(5):
        tracer = trace("events", "--json", "--event", "RuntimeInformationStart", "--",
                       "env", f"LD_PRELOAD={library}", *app_command("basic", 9))
        tracer.write("exit 0")
        assert len(tracer.finish().events("runtime")) == 1 and not tracer.events("lost")


def test_no_messages_leaves_the_message_out(workload, trace):
    app = workload("basic", 8)
    tracer = trace("events", "--json", "--no-messages", "--event", "exceptionthrown", "-p", app.pid)
    app.ask("throw")
    (thrown,) = tracer.stop().events("runtime")
    assert thrown["fields"]["ExceptionType"] == "Basic.OrderException"
    assert thrown["fields"]["ExceptionMessage"] is None


@pytest.mark.parametrize("arguments, cause", [
    (["--providers", "Microsoft-Windows-DotNETRuntime:0x100001:4"], "walk the whole heap"),
    (["--clrevents", "gc+interop"], "not been checked"),
    (["--clrevents", "gc+nonsense"], "not a keyword"),
    (["--providers", "System.Net.Http"], "managed code"),
    (["--providers", "Microsoft-Windows-DotNETRuntime:gc"], "hexadecimal"),
    (["--event", "ThreadPoolWorkerThreadStart"], "--list"),
    ([], "choose events"),
])
def test_refusals_name_their_cause(clrbpf, arguments, cause):
    assert cause in clrbpf("events", *arguments, expect=2).stderr


def test_waits_in_managed_code_are_not_silence(workload, clrbpf):
    app = workload("basic", 11)
    listed = clrbpf("events", "--list", "-p", app.pid).stdout
    assert re.search(r"ContentionStart_V2 +no: raised from managed code", listed)
    tracer = clrbpf("events", "--json", "--clrevents", "contention", "-p", app.pid, "-d", "100ms")
    assert tracer.events("lost", what=MANAGED_WAITS)


@pytest.mark.parametrize("version, without_lttng", [*((v, False) for v in VERSIONS), (10, True)])
def test_a_missing_first_gc_start_is_not_silence(workload, app_command, trace, version,
                                                 without_lttng):
    app = workload("basic", version, without_lttng=without_lttng)
    command = app_command("basic", version, without_lttng=without_lttng)
    starts, ends = (trace("events", "--json", "--event", name, "-p", app.pid)
                    for name in ("GCStart", "GCEnd"))
    from_birth = trace("events", "--json", "--event", "GCStart", "--", *command)
    app.ask("collect", 2)
    from_birth.write("collect 2\nexit 0")

    def seen(tracer):
        return ([event["fields"]["Count"] for event in tracer.events("runtime")],
                [lost["what"] for lost in tracer.events("lost")])

    assert seen(starts.stop()) == ([2], [FIRST_GC])
    assert seen(ends.stop()) == ([1, 2], [])
    has_semaphores = version >= 8 and not without_lttng
    assert seen(from_birth.finish()) == (([1, 2], []) if has_semaphores else ([2], [FIRST_GC]))


def test_the_list_says_why_not(workload, clrbpf):
    listed = clrbpf("events", "--list", "-p", workload("basic", 8).pid).stdout
    assert re.search(r"WaitHandleWaitStart +no: not in this runtime", listed)
    assert re.search(r"ThreadPoolWorkerThreadStart +no: raised from managed code", listed)
    assert re.search(r"AssemblyLoad_V1 +loader \(0x8\), level 4", listed)
