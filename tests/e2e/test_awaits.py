"""clrbpf awaits: counts and causes, against calls that were parked on purpose."""

import collections
import re

import pytest

from devkit import csharp, dotnet
from harness import wait_until
from harness.orders import port_of

# For each shape of parked.cs: the app's innermost method, the chains of one call, and the wait.
SHAPES = {
    "Delay": ("Shapes.Delay", 1, "a delay"),
    "Nested": ("Shapes.Sleep", 1, "a delay"),
    "Semaphore": ("Shapes.Semaphore", 1, "the semaphore Shapes.Gate"),
    "TimedSemaphore": ("Shapes.TimedSemaphore", 1, "the semaphore Shapes.Gate"),
    "FieldSemaphore": ("Warehouse.EnterAsync", 1, "the semaphore Warehouse.doors"),
    "Read": ("Shapes.Read", 1, "an item in a channel"),
    "Write": ("Shapes.Write", 1, "room in a channel"),
    "Promise": ("Shapes.Promise", 1, "a TaskCompletionSource held by Shapes.Promises"),
    "Delivery": ("Shapes.Delivery", 1, "a TaskCompletionSource held by Warehouse"),
    "WhenAll": ("Shapes.Sleep", 3, "a delay"),
    "WhenAny": ("Warehouse.EnterAsync", 1, "the semaphore Warehouse.doors"),
    "Timed": ("Shapes.Sleep", 1, "a delay"),
    "Run": ("Shapes.Sleep", 1, "a delay"),
    "Pooled": ("Shapes.Sleep", 1, "a delay"),
    "Generic": ("Shapes.Sleep", 1, "a delay"),
    "Void": ("Shapes.Sleep", 1, "a delay"),
    "SecondAwait": ("Shapes.Sleep", 1, "a delay"),
    "Iterate": ("Shapes.Sleep", 1, "a delay"),
    "Receive": ("Shapes.Receive", 1, "data on a socket from 127.0.0.1:{port}"),
}


def look(clrbpf, app, *options):
    return clrbpf("awaits", "--json", "-p", app.pid, *options)


def method_of(frame):
    return re.sub(r"^Parked\.| \(await \d+\)$", "", frame)


def counts(run):
    """By the outermost method, the app's innermost, and the wait."""
    found = collections.Counter()
    for chain in run.events("await"):
        found[method_of(chain["stack"][-1]), method_of(chain["method"] or ""),
              chain["waits_for"]] += chain["count"]
    return found


def park_every_shape(app, shapes=SHAPES):
    port = app.ask("listen")["result"]
    expected = collections.Counter()
    for calls, (shape, (method, chains, wait)) in enumerate(shapes.items(), 2):
        app.ask("park", shape, calls)
        expected[f"Shapes.{shape}", method, wait.format(port=port)] = calls * chains
    return expected


def variant(scratch, name, build):
    source = scratch() / f"{name}.cs"
    source.write_text(f"// build: {build}\n" + (csharp.WORKLOADS / "parked.cs").read_text())
    return source


def look_until(clrbpf, app, condition, what):
    """For calls that go on by themselves for a moment before they are parked."""
    runs = []

    def holds():
        runs.append(look(clrbpf, app))
        return condition(runs[-1])
    wait_until(holds, what)
    return runs[-1]


def waits(run, method):
    found = collections.Counter()
    for chain in run.events("await"):
        if (chain["method"] or "").endswith(method):
            found[chain["wait"], chain["peer_address"], chain["peer_port"]] += chain["count"]
    return found


@pytest.mark.sanitize
def test_counts_are_exact_young_and_old(workload, clrbpf, version):
    app = workload("parked", version)
    expected = park_every_shape(app)
    assert counts(look(clrbpf, app)) == expected

    app.ask("collect")
    app.ask("collect")
    app.ask("park", "Semaphore", 5)
    expected["Shapes.Semaphore", "Shapes.Semaphore", "the semaphore Shapes.Gate"] += 5
    run = look(clrbpf, app)
    assert counts(run) == expected
    (summary,) = run.events("awaits")
    assert (summary["count"], summary["torn"]) == (sum(expected.values()), 0)
    assert summary["incomplete"] is None
    assert run.events("await", stack=["Parked.Shapes.Sleep (await 1)",
                                      "Parked.Shapes.SecondAwait (await 2)"])
    assert run.events("await", stack=["Parked.Shapes.Sleep (await 1)", "[Task.WhenAll]",
                                      "Parked.Shapes.WhenAll (await 1)"])


def test_a_debug_build_under_the_server_gc(workload, clrbpf, scratch):
    app = workload(variant(scratch, "parked_debug", "-optimize-"), 10, env={"DOTNET_gcServer": 1})
    expected = park_every_shape(app)
    assert counts(look(clrbpf, app)) == expected


def test_runtime_async_methods(workload, clrbpf, scratch):
    app = workload(variant(scratch, "parked_runtime_async", "net11 runtime-async"), 11)
    expected = park_every_shape(app)
    assert counts(look(clrbpf, app)) == expected
    boxes = clrbpf("heap", "--json", "-p", app.pid).events("heap_type")
    assert not [row for row in boxes if "Shapes.Sleep" in row["type"]]


def test_counts_agree_with_dumpasync(workload, clrbpf, spawn, scratch):
    app = workload("parked", 8)
    # These are the shapes that dumpasync can follow, and that only await tasks.
    shapes = ("Delay", "Nested", "Semaphore", "FieldSemaphore", "Promise", "WhenAll", "Generic",
              "SecondAwait", "Void", "Read", "Timed")
    park_every_shape(app, {shape: SHAPES[shape] for shape in shapes})
    ours = collections.Counter()
    for (outermost, _, _), count in counts(look(clrbpf, app)).items():
        ours[outermost] += count

    dump = scratch() / "core"
    assert spawn(dotnet.framework(8) / "createdump", "-h", "-f", dump, app.pid).wait() == 0
    sos = spawn(*dotnet.tool("dotnet-dump"), "analyze", dump, "-c", "dumpasync", "-c", "exit",
                env={**dotnet.ENVIRONMENT, "HOME": dump.parent})
    assert sos.wait() == 0
    stacks = [re.findall(r"Parked\.(\w+)\+<(\w+)>d__", stack)
              for stack in sos.stdout.split("STACK")[1:]]
    assert ours == collections.Counter(".".join(stack[-1]) for stack in stacks if stack)


def test_what_can_never_end(workload, clrbpf, version):
    app = workload("parked", version)
    app.ask("park", "Abandoned", 30)
    app.ask("park", "Promise", 4)
    app.ask("park", "Cycle", 3)
    run = look(clrbpf, app)
    # An old word on the stack that made them may still point to the last.
    abandoned = waits(run, "Shapes.Abandoned")
    assert abandoned.pop(("abandoned", None, None)) + abandoned.pop(("task", None, None), 0) == 30
    assert run.events("await", wait="abandoned")[0]["count"] >= 29 and not abandoned
    assert waits(run, "Shapes.Promise") == {("task", None, None): 4}
    assert waits(run, "Shapes.AwaitSelf") == {("cycle", None, None): 3}


def test_sync_over_async_and_a_starved_pool(workload, clrbpf, version):
    app = workload("parked", version)
    tids = app.ask("block", 3)["result"]
    app.ask("starve", 7)
    run = look_until(clrbpf, app, lambda run: [3] == [
        chain["count"] for chain in run.events("await") if chain["tid"]], "three blocked threads")

    (blocked,) = run.events("await", method="Parked.Shapes.Count")
    own = [frame for frame in blocked["stack"] if frame.startswith("Parked.")]
    assert [re.sub(r" ?\(.*", "", frame) for frame in own] == [
        "Parked.Shapes.Count", "Parked.Shapes.Legacy", "Parked.Shapes.Blocking",
        "Parked.Program.Caller"]
    assert blocked["tid"] in tids and blocked["waits_for"] == "the semaphore Shapes.Gate"
    assert waits(run, "Shapes.Yielded") == {("pool_thread", None, None): 7}
    assert waits(run, "Shapes.Starved") == {("pool_thread", None, None): 7,
                                            ("semaphore", None, None): 1}


def test_an_http_pool_that_is_full(workload, clrbpf, version):
    app = workload("parked", version)
    port = app.ask("listen")["result"]
    app.ask("park", "Get", 9)
    expected = {("socket", "127.0.0.1", port): 2, ("connection", "127.0.0.1", port): 7}
    look_until(clrbpf, app, lambda run: waits(run, "Shapes.Get") == expected and run.events(
        "await", count=7, waits_for=f"a free connection to 127.0.0.1:{port}"), expected)


def test_parked_calls_stay_exact_among_busy_ones(workload, clrbpf):
    app = workload("parked", 10, env={"DOTNET_GCgen0size": "400000"})
    expected = park_every_shape(app, {name: SHAPES[name] for name in ("Semaphore", "WhenAll")})
    app.ask("churn", 100)
    app.ask("collect")
    collections_before = app.ask("collect")["collections"][0]
    wait_until(lambda: app.counters()["collections"][0] > collections_before + 2, "collections")
    for _ in range(3):
        run = look(clrbpf, app)
        found = counts(run)
        busy = sum(found.pop(key) for key in list(found) if "Restless" in key[0])
        assert busy + run.events("awaits")[0]["torn"] == 100
        assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("version", [8, 11], ids="net{}".format)
@pytest.mark.parametrize("incident, cause, method", [
    ("semaphore", "the semaphore OrderService.Reservations", "OrderService.ReserveStockAsync"),
    ("tcs", "a TaskCompletionSource held by OrderService.Pending",
     "OrderService.WaitForFraudCheckAsync"),
], ids=["semaphore", "tcs"])
def test_a_hung_service_shows_its_cause_first(orders, clrbpf, version, incident, cause, method):
    shop = orders(version)
    shop.begin(incident)
    shop.load(connections=8)
    look_until(clrbpf, shop.service, lambda run: run.events("await", count=8, waits_for=cause),
               "all requests to hang")

    lines = clrbpf("awaits", "-p", shop.service.pid).stdout.splitlines()
    assert lines[2] == f"  8 waiting for {cause}, in GET orders"
    assert lines[3].startswith(f"    Shop.Orders.{method} (await ")
    assert "idle (--idle shows those)" in lines[0] and "DoReceive" not in "".join(lines)
    assert "SocketConnection.DoReceive" in clrbpf("awaits", "-p", shop.service.pid, "--idle").stdout
    threads = clrbpf("stack", "-p", shop.service.pid).stdout
    assert f"'clrbpf awaits -p {shop.service.pid}'" in threads


@pytest.mark.parametrize("version", [8, 11], ids="net{}".format)
def test_real_clients(workload, clrbpf, postgres, redis, version):
    server, app = workload("clients", version), workload("clients", version)
    grpc_url = server.ask("serve-grpc")["result"]
    app.ask("postgres", postgres.port, 2)
    app.ask("redis", redis.port)
    app.ask("grpc", grpc_url)
    redis.pause()
    app.ask("query", 5, 600000)
    app.ask("get", 4)
    app.ask("call", 3, 600000)
    expected = [
        {("socket", "127.0.0.1", postgres.port): 2, ("connection", "127.0.0.1", postgres.port): 3},
        {("socket", "127.0.0.1", redis.port): 4},
        {("socket", "127.0.0.1", port_of(grpc_url)): 3},
    ]
    methods = ("Ledger.QueryAsync", "Sessions.GetAsync", "StockClient.CheckAsync")
    look_until(clrbpf, app, lambda run: [waits(run, name) for name in methods] == expected,
               expected)

    def served():
        return clrbpf("requests", "--json", "-p", server.pid).events(
            "request", method="POST", route="/shop.Stock/Check", protocol="HTTP/2", wait="delay")
    wait_until(lambda: len(served()) == 3, "the calls to reach the server")


def test_a_unix_socket_in_a_container_of_pids(workload, clrbpf, postgres):
    app = workload("clients", 10, wrapper=["unshare", "--pid", "--fork", "--kill-child"])
    app.ask("postgres", postgres.port, 1, postgres.folder)
    app.ask("query", 2, 600000)
    path = f"{postgres.folder}/.s.PGSQL.{postgres.port}"
    expected = {("socket", path, None): 1, ("connection", path, None): 1}
    look_until(clrbpf, app, lambda run: waits(run, "Ledger.QueryAsync") == expected, expected)
