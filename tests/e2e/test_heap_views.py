"""How looks at a heap are shown: by `heap`, in recordings, in reports and by `serve`."""

import subprocess

import pytest

from harness.tracer import BUILD

MIB = 1 << 20
LEAK = "static Leak.Cache -> List<Byte[]> -> {:,} x Byte[]"


@pytest.fixture
def looks(tmp_path):
    """Makes a recording of made-up looks: see tests/drivers/make_heaps.c."""
    def make(*each, name="looks"):
        path = tmp_path / f"{name}.clrbpf"
        subprocess.run([BUILD / "tests/make_heaps", path, *map(str, each)], check=True)
        return path
    return make


def types(run):
    return {line["type"]: line for line in run.events("heap_type")}


def first_row(text, heading):
    lines = text.splitlines()
    return next(after for line, after in zip(lines, lines[1:]) if heading in line)


@pytest.mark.sanitize
def test_a_recording_shows_its_last_look(looks, clrbpf):
    path = looks(1000, 5000)
    text = clrbpf("heap", "-i", path).stdout

    assert "7.63MiB reachable in 35,001 objects" in text.splitlines()[0]
    assert first_row(text, "HOLDER").split(None, 2) == ["4.77MiB", "62.5%", LEAK.format(5000)]
    assert "40 x Plugin" in text and "GC heap" in text
    assert "WARNING" not in text and "GROWTH" not in text and "\x1b" not in text
    assert "Catalog" not in clrbpf("heap", "-i", path, "--top", 1).stdout
    assert LEAK.format(1000) in clrbpf("heap", "-i", path, "--to", "5s").stdout

    assert {line["event"] for line in clrbpf("heap", "-i", path, "--json").events()} == {
        "heap", "heap_holder", "heap_type", "heap_generation", "heap_pin", "heap_assembly",
        "memory"}
    assert len(clrbpf("heap", "-i", path, "--json", "--nodes").events("heap_node")) == 5


@pytest.mark.sanitize
def test_growth_is_signed_and_leads(looks, clrbpf):
    path = looks(1000, 9000, 1500)
    run = clrbpf("heap", "-i", path, "--growth", "--json")

    assert [(line["text"], line["growth_bytes"]) for line in run.events("heap_holder")] == [
        (LEAK.format(1500), 500_000)]
    assert run.events("heap_type")[0]["growth_count"] == 500
    gone = types(run)["Shop.Startup"]
    assert (gone["count"], gone["growth_count"], gone["growth_bytes"]) == (0, -2, -80)
    assert LEAK.format(1500) in first_row(clrbpf("heap", "-i", path, "-d", 5).stdout, "HOLDER")

    alone = clrbpf("heap", "-i", looks(1000), "--growth")
    assert "no growth to show" in alone.stderr and LEAK.format(1000) in alone.stdout


def test_two_recordings_compare_by_their_last_looks(looks, clrbpf):
    run = clrbpf("heap", "-i", looks(1, 3000), "--baseline", looks(1, 1000, name="old"), "--json")
    assert run.events("heap_holder")[0]["growth_bytes"] == 2_000_000


@pytest.mark.sanitize
@pytest.mark.parametrize("flaw, words", [
    ("part", "(50.0%)"), ("torn", "7 of the references changed"), ("census", "only a census")])
def test_a_part_is_not_shown_as_the_whole(looks, clrbpf, flaw, words):
    path = looks(f"1000,{flaw}", 2000, f"3000,{flaw}")
    text = clrbpf("heap", "-i", path).stdout
    assert words in text.split("\n\n")[0]
    assert ("garbage included" if flaw == "census" else "at least") in text.splitlines()[0]
    assert words in clrbpf("heap", "-i", path, "--format", "folded").stderr

    run = clrbpf("heap", "-i", path, "--to", "15s", "--growth", "--json")
    warnings = " ".join(run.events("heap")[0]["warnings"])
    assert ("The earlier look" in warnings or flaw == "torn") and words in warnings
    if flaw == "census":
        arrays = types(run)["System.Byte[]"]
        assert (arrays["growth_bytes"], arrays["growth_all_bytes"]) == (None, 1_000_000)
        assert {line["growth_bytes"] for line in run.events("heap_holder")} == {None}
    else:
        assert ("Growth is uncertain" if flaw == "part" else "growth can be off") in warnings


def test_a_type_that_a_look_left_out_has_neither_grown_nor_vanished(looks, clrbpf):
    name = "System.Collections.Generic.List`1[System.Byte[]]"
    appeared = clrbpf("heap", "-i", looks("1000,cut", 2000), "--growth", "--json")
    assert types(appeared)[name]["growth_count"] is None
    assert name not in types(clrbpf("heap", "-i", looks(1000, "2000,cut"), "--growth", "--json"))


def test_flame_graphs_weigh_retained_bytes_or_their_growth(looks, clrbpf):
    def weights(*arguments):
        lines = clrbpf("heap", "-i", looks(1000, 3000), "--format", "folded", *arguments).stdout
        return {path: int(weight) for path, _, weight in
                (line.rpartition(" ") for line in lines.splitlines())}

    path = "shop (100);static Leak.Cache;List<Byte[]>;Byte[]"
    retained = weights()
    assert retained[path] == 3_000_000 and sum(retained.values()) == 6_000_032
    assert weights("--growth") == {path: 2_000_000}


def test_what_cannot_be_shown_is_refused(looks, clrbpf, incident):
    assert "record --with heap" in clrbpf("heap", "--", "true", expect=2).stderr
    assert "without heap" in clrbpf("heap", "-i", incident.path, expect=1).stderr
    assert "no look" in clrbpf("heap", "-i", looks(), expect=1).stderr


def test_the_report_and_the_comparison(looks, clrbpf, browser, tmp_path):
    page = tmp_path / "page.html"
    clrbpf("report", looks(1000, "2000,torn"), "-o", page)
    browser.open(page)
    assert browser.rows("#growing-holders") == [
        {"Growing holder": LEAK.format(2000), "Retained": "1.91 MiB", "Growth": "+977 KiB"}]
    assert "Catalog.Products" in browser.rows("#largest-holders")[0]["Holder"]
    assert [(row["Type"], row["More objects"]) for row in browser.rows("#heap-types")][::3] == [
        ("System.Byte[]", "+1,000"), ("Shop.Startup", "−2")]
    assert "7 of the references changed" in browser.text("#holders .notes")
    assert not browser.texts("img")
    assert "4.77 MiB" in browser.text("#holders .flame-detail")
    browser.press("Growth", "#holders > div:last-child")
    assert "977 KiB" in browser.text("#holders .flame-detail")

    clrbpf("report", looks(4000), "--baseline", looks(1000, name="old"), "-o", page)
    browser.open(page)
    assert browser.rows("#growing-holders")[0]["Growth"] == "+2.86 MiB"


@pytest.mark.sanitize
def test_one_look_and_the_holders_of_one_type(workload, clrbpf):
    app = workload("leaker")
    app.ask("leak", 2000)

    assert "Catalog" in first_row(clrbpf("heap", "-p", app.pid).stdout, "HOLDER")
    run = clrbpf("heap", "-p", app.pid, "--type", "Order", "--json")
    assert "Orders" in run.events("heap_holder")[0]["root"]
    assert {name: line["count"] for name, line in types(run).items()} == {"Leaker.Order": 2000}
    assert "no reachable object" in clrbpf("heap", "-p", app.pid, "--type", "Nothing").stderr


def test_two_looks_name_the_holder_that_grew(workload, trace):
    app = workload("leaker")
    run = trace("heap", "-p", app.pid, "-d", 3, "--json")
    run.wait_for_stderr("looking again")
    app.ask("leak", 2000)
    run.finish()

    assert len(run.events("heap")) == 1
    assert "Orders" in run.events("heap_holder")[0]["root"]
    assert types(run)["Leaker.Order"]["growth_count"] == 2000


@pytest.mark.parametrize("ending", ["exit", "interrupt"])
def test_the_first_look_is_shown_if_there_is_no_second(workload, trace, ending):
    app = workload("leaker")
    run = trace("heap", "-p", app.pid, "-d", 600)
    run.wait_for_stderr("looking again")
    if ending == "exit":
        app.exit()
        run.finish()
    else:
        run.stop()
    assert "no growth to show" in run.stderr and "Catalog" in first_row(run.stdout, "HOLDER")


def test_record_keeps_looks(workload, clrbpf, tmp_path):
    app, path = workload("leaker"), tmp_path / "heap.clrbpf"
    app.ask("leak", 2000)
    recorder = clrbpf("record", "-p", app.pid, "--with", "heap", "-d", 3, "-o", path)

    assert "lost" not in recorder.stderr
    assert types(clrbpf("heap", "-i", path, "--json"))["Leaker.Order"]["count"] == 2000


def test_an_oom_kill_leaves_a_look_from_before_the_window(workload, cgroup, serve, clrbpf):
    app = workload("leaker", wrapper=cgroup(memory=200 * MIB).wrapper,
                   env={"DOTNET_GCHeapHardLimit": f"{2048 * MIB:x}"})
    app.ask("leak", 30_000)
    server = serve("-p", app.pid, "--heap-every", "1h", "--before", 1, "--after", 0)
    server.wait_for_metric("clrbpf_heap_looks_total", 1)
    # The counters of each second take the look further out of the window.
    for count in (1, 2, 3, 4):
        app.ask("collect")
        server.wait_for_metric("dotnet_gc_collections_total", count, pid=app.pid)
    app.send("leak", 1_000_000)
    recording = server.finish().wait_for_recording()

    run = clrbpf("heap", "-i", recording, "--json")
    _, host = clrbpf("export", recording, "--format", "csv", "--event", "host").lines
    assert run.events("heap")[0]["time"] < host.split(",")[1]
    assert "Orders" in run.events("heap_holder")[0]["root"]
    assert types(run)["Leaker.Order"]["count"] == 30_000
    findings = clrbpf("triage", "-i", recording, "--json", expect=3).events("finding")
    assert "want of memory" in findings[0]["summary"] and "clrbpf heap" in findings[0]["advice"]
