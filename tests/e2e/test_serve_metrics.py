"""/metrics, as a real Prometheus sees it, with the dashboard and the alert rules."""

import json
import math
import re
import resource
import select
import subprocess

import pytest

from harness import REPOSITORY, VERSIONS, unique_name, wait_until
from harness.serving import Prometheus, connect, get, prometheus_tool

ALERTS = REPOSITORY / "packaging/prometheus/alerts.yml"
DASHBOARD = json.loads((REPOSITORY / "packaging/grafana/dashboard.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]


def promtool(*arguments, **options):
    done = subprocess.run([prometheus_tool("promtool"), *arguments], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    assert done.returncode == 0, done.stdout


def exercise(app):
    for command in ("collect 3 0", "collect 2 1", "allocate 20", "throw 250", "contend 4", "pool",
                    "collect 1 2"):
        after = app.ask(command)
    return after


def expand(query):
    """As Grafana would, with "All" chosen."""
    return re.sub(r"\$(instance|app)\b", ".*", query).replace("$__rate_interval", "1m")


def check_counts(prometheus, app, before, after):
    def value(name, labels=""):
        return sum(prometheus.query(f'{name}{{pid="{app.pid}",app="{app.name}",{labels}}}'))

    def rise(key):
        return after[key] - before[key]

    # The runtime counts a collection under each generation up to its own.
    collections = [a - b for a, b in zip(after["collections"], before["collections"])] + [0]
    expected = [collections[n] - collections[n + 1] for n in range(3)]
    wait_until(lambda: value("dotnet_gc_pause_duration_seconds_count") >= sum(expected)
               and value("dotnet_gc_collections_total") >= sum(expected), "the last collection")
    # Throws are read earlier in each round than collections, so they can come a round later.
    wait_until(lambda: value("dotnet_exceptions_total") >= 250, "the last throw")

    assert expected == [value("dotnet_gc_collections_total", f'gc_heap_generation="gen{n}"')
                        for n in range(3)]
    assert value("dotnet_exceptions_total", 'error_type="Served.LateException"') == 250
    assert value("dotnet_exceptions_total") == 250
    assert value("dotnet_monitor_lock_contentions_total") == rise("lock_count") >= 4
    assert value("dotnet_monitor_lock_wait_duration_seconds_count") == rise("lock_count")
    assert value("dotnet_jit_compiled_methods_total") == rise("jit_count") > 0
    assert value("dotnet_jit_compilation_time_seconds_total") > 0
    assert value("dotnet_gc_heap_total_allocated_bytes_total") == pytest.approx(
        rise("allocated_bytes"), rel=0.1)
    assert value("dotnet_gc_last_collection_heap_size_bytes") > 0
    assert value("dotnet_gc_pause_time_seconds_total") == pytest.approx(
        value("dotnet_gc_pause_duration_seconds_sum"), rel=0.01)
    if after["pause_ms"] is not None:  # ours includes waking the app's threads
        assert value("dotnet_gc_pause_time_seconds_total") * 1000 > 0.9 * rise("pause_ms")


def test_prometheus_gets_the_runtimes_own_counts(workload, serve, cgroup, own, scratch, orders):
    family, group = unique_name("fam"), cgroup("shop.service", cpus=1.5, memory=2 << 30)
    # Without tiering, nothing is compiled behind the back of the last answer.
    apps = [workload("served", version, name=f"{family}-{version}", wrapper=group.wrapper,
                     env={"DOTNET_TieredCompilation": 0}) for version in VERSIONS]
    before = [app.counters() for app in apps]
    server = serve("--name", f"{family}-*")
    # For the panels of traffic: one request that never ends, and others that do.
    shop = orders()
    shop.begin("tcs")
    shop.load(connections=1, count=1)
    wait_until(lambda: shop.truth()["in_flight"], "a request to get stuck")
    shop.end("tcs")
    traffic = serve("--with", "all", "-p", shop.service.pid)
    prometheus = own(Prometheus(scratch(), ALERTS, server.port, traffic.port))
    prometheus.expect(lambda: len(prometheus.query("dotnet_exceptions_total")) == len(apps) + 1,
                      "a first scrape")

    for app, first, last in zip(apps, before, [exercise(app) for app in apps]):
        check_counts(prometheus, app, first, last)
    assert len(prometheus.query('dotnet_process_info{unit="shop.service"}')) == len(apps)
    assert prometheus.query('dotnet_gc_heap_limit_bytes{unit="shop.service"}') == [
        0.75 * (2 << 30)] * len(apps)
    assert set(prometheus.query("dotnet_process_open_files_limit")) == {
        resource.getrlimit(resource.RLIMIT_NOFILE)[1]}  # to which each runtime raises it
    promtool("check", "metrics", input=server.page())

    shop.load(connections=1)
    for query in QUERIES:
        wait_until(lambda: any(map(math.isfinite, prometheus.query(expand(query)))), query)
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert prometheus.api(f"label/{label}/values", **{"match[]": expand(series)})

    apps[0].send("crash")
    wait_until(lambda: prometheus.query('ALERTS{alertname="DotnetCrashed",reason="exception"}'),
               "the alert")
    assert {rule["health"] for group in prometheus.api("rules")["groups"]
            for rule in group["rules"]} == {"ok"}


# For each alert: its series, and what they do each minute when it should and should not fire.
SCENARIOS = {
    "DotnetTimeInGC": [("dotnet_gc_pause_time_seconds_total", "0+6x30", "0+1x30")],
    "DotnetLongGCPause": [
        ("dotnet_gc_pause_duration_seconds_count", "0+5x30", "0+5x30"),
        ('dotnet_gc_pause_duration_seconds_bucket{le="1"}', "0+4x30", "0+5x30")],
    "DotnetPausesStretchedByCPU": [
        ('dotnet_gc_pause_cause_seconds_total{cause="throttled"}', "0+1x30", "0+0x30"),
        ('dotnet_gc_pause_cause_seconds_total{cause="work"}', "0+1x30", "0+2x30")],
    "DotnetExceptionStorm": [("dotnet_exceptions_total", "0+9000x30", "0+600x30")],
    "DotnetLockContention": [("dotnet_monitor_lock_wait_time_seconds_total", "0+90x30", "0+9x30")],
    "DotnetDeadlock": [("dotnet_deadlocked_threads", "0+0x10 2+0x19", "0+0x30")],
    "DotnetNearMemoryLimit": [("dotnet_cgroup_memory_working_set_bytes", "95+0x30", "50+0x30"),
                              ("dotnet_cgroup_memory_limit_bytes", "100+0x30", "100+0x30")],
    "DotnetCrashed": [('dotnet_process_exits_total{reason="oom_kill"}', "_x28 1 1 1", "1+0x30"),
                      ('dotnet_process_exits_total{reason="normal"}', "0+1x30", "0+1x30")],
    "DotnetNearHeapLimit": [("dotnet_gc_heap_bytes", "90+0x30", "40 95 95 95 95 95 95 95 " * 4),
                            ("dotnet_gc_heap_limit_bytes", "100+0x30", "100+0x30")],
    "DotnetNearFileLimit": [("dotnet_process_open_files", "900+0x30", "200+0x30"),
                            ("dotnet_process_open_files_limit", "1024+0x30", "1024+0x30")],
    "DotnetHeapKeepsGrowing": [("dotnet_gc_heap_bytes", "0+3e6x240", "1e8+0x150 9e8+0x89"),
                               ('dotnet_gc_collections_total{gc_heap_generation="gen2"}',
                                "0+1x240", "0+1x240")],
    "DotnetTimersKeepGrowing": [("dotnet_timers", "0+50x240", "_x120 0 9000+0x119")],
    "DotnetOpenFilesKeepGrowing": [("dotnet_process_open_files", "0+5x240", "50 900 " * 121)],
    "DotnetFinalizersBehind": [("dotnet_gc_finalizer_queue_length", "0+99x30", "0 5000 " * 16)],
    "DotnetThreadPoolBacklog": [("dotnet_thread_pool_queue_length", "0+9x30", "900 0 " * 16)],
    "DotnetRequestsPilingUp": [("dotnet_http_requests_in_flight", "9+0x229 400+0x10", "400+0x240")],
    "DotnetServerErrors": [("dotnet_http_server_errors_total", "0+60x30", "0+6x30"),
                           ("dotnet_http_requests_total", "0+600x30", "0+600x30")],
    "DotnetSlowRequests": [
        ("dotnet_http_request_duration_seconds_count", "0+600x30", "0+600x30"),
        ('dotnet_http_request_duration_seconds_bucket{le="1"}', "0+500x30", "0+590x30")],
    "DotnetRequestStuck": [("dotnet_http_oldest_request_age_seconds", "0+60x30", "20+0x30")],
    "DotnetPeerFailing": [("dotnet_peer_given_up_calls_total", "0+60x30", "0+1x30"),
                          ("dotnet_peer_failed_connects_total", "0+60x30", "70+0x30")],
    "DotnetPeerSlow": [("dotnet_peer_answer_duration_seconds_count", "0+600x30", "0+1x30"),
                       ('dotnet_peer_answer_duration_seconds_bucket{le="1"}', "0+9x30", "0+0x30")],
    "DotnetConnectionsNotClosed": [("dotnet_peer_close_wait_connections", "0+9x30", "3+0x30")],
    "DotnetAsyncCallsPilingUp": [("dotnet_async_method_calls_pending", "0+99x30", "200+0x30")],
    "ClrbpfDown": [("up", "1+0x10 0+0x19", "1+0x30"), ("clrbpf_build_info", "1+0x10", "1+0x30")],
    "ClrbpfLosingEvents": [("clrbpf_lost_events_total", "0+1x30", "7+0x30")],
    "ClrbpfPushFailing": [("clrbpf_push_failures_total", "0+1x30", "7+0x30"),
                          ('clrbpf_push_profiles_total{result="sent"}', "0+0x30", "0+4x30")],
    "ClrbpfRecordingFailed": [('clrbpf_recordings_total{result="failed"}', "0+1x30", "1+0x30")],
}


SLOW_ALERTS = {"DotnetHeapKeepsGrowing", "DotnetTimersKeepGrowing", "DotnetOpenFilesKeepGrowing",
               "DotnetRequestsPilingUp"}
OF_CLRBPF = 'app="Shop",pid="42"'
OF_THE_APP = 'app="Shop",otel_scope_name="System.Runtime"'


def labelled(series, labels):
    name, _, own = series.rstrip("}").partition("{")
    return f"{name}{{{labels},{own}}}" if name.startswith("dotnet_") else series


def check_rules(folder, cases):
    (folder / "cases.json").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": cases}))
    promtool("test", "rules", folder / "cases.json")


def test_each_alert_fires_when_it_should_and_only_then(tmp_path):
    def case(alert, fires, sources):
        inputs = {labelled(series, labels): bad if fires else good
                  for series, bad, good in SCENARIOS[alert] for labels in sources}
        firing = f'ALERTS{{alertname="{alert}",alertstate="firing"}}'
        # A quiet case of a slow alert has a start or a step in it, which must never have fired.
        end, span = ("4h", "4h") if alert in SLOW_ALERTS else ("30m", "1m")
        return {"interval": "1m",
                "input_series": [{"series": series, "values": values.strip()}
                                 for series, values in inputs.items()],
                "promql_expr_test": [{
                    "expr": f"count({firing})" if fires else f"count_over_time({firing}[{span}])",
                    "eval_time": end,
                    "exp_samples": [{"labels": "{}", "value": 1}] * fires}]}

    promtool("check", "rules", ALERTS)
    assert set(re.findall(r"alert: (\w+)", ALERTS.read_text())) == set(SCENARIOS)
    # An app that exports the same series itself must not make an alert fire twice. None has exits.
    check_rules(tmp_path, [
        case(alert, fires, [OF_CLRBPF, *[OF_THE_APP] * (alert != "DotnetCrashed")])
        for alert in SCENARIOS for fires in (True, False)])


def test_the_dashboard_leaves_out_what_apps_export(tmp_path):
    queries = [expand(query) for query in QUERIES if "dotnet_" in query and "_exits_" not in query]
    series = {f'{name}{{le="{bound}"}}' for name in re.findall(r"dotnet_\w+", " ".join(queries))
              for bound in ("1", "+Inf")}
    check_rules(tmp_path, [{
        "interval": "10s",
        "input_series": [{"series": labelled(each, labels), "values": "1+1x12"} for each in series],
        "promql_expr_test": [{"expr": f"group({query})", "eval_time": "2m", "exp_samples": found}
                             for query in queries]}
        for labels, found in ((OF_THE_APP, []), (OF_CLRBPF, [{"labels": "{}", "value": 1}]))])


def test_the_manual_lists_the_metrics_that_there_are(serve, pyroscope):
    server = serve("--name", unique_name(), "--push", f"127.0.0.1:{pyroscope.port}")
    families = set(re.findall(r"# TYPE (\w+)", server.page()))
    families.add("clrbpf_bpf_run_time_seconds_total")  # only while the kernel measures it
    manual = (REPOSITORY / "docs/serve.md").read_text()
    assert set(re.findall(r"`((?:dotnet|clrbpf)_\w+)`", manual)) == families
    for user in (ALERTS.read_text(), json.dumps(DASHBOARD)):
        assert {re.sub("_(bucket|count)$", "", name)
                for name in re.findall(r"\b(?:dotnet|clrbpf)_\w+", user)} <= families


@pytest.mark.sanitize
def test_slow_and_broken_clients_hold_nothing_up(workload, serve, cleanup):
    app = workload("served")
    server = serve("-p", app.pid)

    def client(sent):
        connection = cleanup.enter_context(connect(server.port))
        connection.sendall(sent)
        return connection

    silent = [client(b"GET /metr") for _ in range(100)]
    for _ in range(12):
        client(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 500)
    for _ in range(20):
        client(b"GET /debug/pprof/profile?seconds=600 HTTP/1.1\r\nHost: a\r\n\r\n").close()
        client(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n").close()
    assert b" 400 " in client(b"\x16\x03\x01 not http\r\n\r\n").recv(100)

    app.ask("throw", 1000)
    server.wait_for_metric("dotnet_exceptions_total", 1000)
    assert get(server.port, "/healthz") == (200, b"ok\n")
    assert get(server.port, "/metrics", "HEAD") == (200, b"")
    assert get(server.port, "/metrics", "POST")[0] == 501
    assert get(server.port, "/nothing")[0] == 404
    assert get(server.port, "/debug/pprof/profile?seconds=1")[0] == 200
    wait_until(lambda: len(select.select(silent, [], [], 0)[0]) >= 100 - 64, "the surplus to go")
    server.stop()


@pytest.mark.parametrize("arguments, complaint", [
    (["--listen", "web-1:80"], "not a name"),
    (["--push", "https://localhost:1"], "no TLS"),
    (["--push", "http://me:hunter2@localhost:1"], "password"),
    (["--push", "localhost:1", "--without", "cpu"], "leaves out"),
    (["--trigger", "pause>200"], "with its unit"),
    (["--trigger", "lock>1s", "--without", "locks"], "leaves out"),
    (["--without", "gc"], "expected some of"),
    (["--max-disk", "100"], "the least is"),
    (["--no-recorder"], "nothing for --trigger, --dir"),
])
def test_mistakes_are_explained(serve, arguments, complaint):
    run = serve(*arguments, wait=False).finish(expect=2)
    assert complaint in run.stderr and "hunter2" not in run.stderr


def test_a_port_or_folder_in_use_is_explained(serve):
    first = serve("--name", unique_name())
    for arguments, complaint in ((["--listen", first.port], "another port"),
                                 (["--dir", first.folder], "is using it")):
        assert complaint in serve(*arguments, wait=False).finish(expect=1).stderr
