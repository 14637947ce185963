"""`clrbpf report`, in headless Chromium."""

import re
import time
from datetime import datetime

import pytest
from selenium.webdriver import Keys

from harness.browser import WIDTHS
from harness.incident import HOSTILE, Incident


@pytest.fixture
def report(browser, clrbpf, tmp_path):
    def show(*arguments):
        run = clrbpf("report", *arguments, "-o", tmp_path / "report.html")
        browser.open(tmp_path / "report.html")
        return run
    return show


def test_a_span_of_a_real_recording_narrows_everything(browser, report, workload, trace, tmp_path):
    app, path = workload("phases"), tmp_path / "real.clrbpf"
    recorder = trace("record", "-p", app.pid, "-o", path)
    app.ask("early")
    time.sleep(0.3)  # a gap on either side, wide enough to aim the mouse at
    between = time.time()
    time.sleep(0.3)
    app.ask("late")
    recorder.stop()
    report(path)

    assert app.name in browser.text(".lane")
    assert browser.tiles()["Exceptions"] == "8" and browser.tiles()["Collections"] == "3"
    assert {(row["Type"], row["Throws"]) for row in browser.rows("#exceptions")} == {
        ("Phases.EarlyException", "5"), ("Phases.LateException", "3")}
    assert all(line.startswith("phases.cs:") for line in browser.column("#exceptions", "Line"))
    assert sorted(browser.column("#gc", "Gen")) == ["0", "0", "2"]
    assert "GC work" in browser.text("#anatomy")
    assert "Phases.Program.WaitAtGate()" in browser.column("#locks", "Waited in")
    assert browser.search("Program.Early(").startswith("Matched")
    compiled, flames = browser.text("#jit .count"), browser.picture("#flame canvas")

    overview = browser.run("return JSON.parse(document.getElementById('data').text).overview")
    start = datetime.fromisoformat(overview["start"].replace("Z", "+00:00")).timestamp()
    browser.drag(".surface", (between - start) * 1e9 / overview["duration"], 1.005)

    assert browser.picture("#flame canvas") != flames and browser.text(".matched") == "No match"
    assert browser.search("Program.Late(").startswith("Matched")
    assert browser.column("#gc", "Gen") == ["2"]
    assert browser.tiles()["Exceptions"] == "3" and browser.tiles()["Collections"] == "1"
    assert browser.column("#exceptions", "Throws") == ["3"]
    assert "Phases.Program.WaitAtGate()" not in browser.column("#locks", "Waited in")
    assert browser.text("#jit .count") != compiled
    [message] = browser.column("#messages", "Message")
    assert message == '=HYPERLINK("x")</script><img src=x onerror=alert(1)><!-- & \\u001b[2J'
    assert not browser.texts("img")


def test_it_shows_a_deadlock_and_who_holds_each_lock(browser, report, workload, trace, tmp_path):
    app, path = workload("holders"), tmp_path / "deadlock.clrbpf"
    first, second = app.ask("cycle", -1, "m0", "a0")["result"]
    app.expect(lambda: app.counters()["lock_count"] == 2, "both threads to wait")
    tracer = trace("locks", "--json", "-p", app.pid, "--record", path)
    tracer.wait_for("blocked", count=2, deadlock=min(first, second))
    tracer.stop()
    report(path)

    assert "2 threads are in a deadlock" in browser.text("#findings")
    assert {(row["Lock"], int(row["Held by"].split()[0]))
            for row in browser.rows("#owners") if row["Deadlock"] == "yes"} == {
        ("Monitor Vault.m0 (System.Object)", first), ("a Monitor (Holders.Account)", second)}


def test_it_opens_with_findings_losses_and_exact_totals(browser, report, incident):
    report(incident.path)
    assert "checkout (100): exception storm" in browser.text("main > :nth-child(2) summary")
    assert browser.text("#notes") == "Lost: sample (7) in checkout (100): the buffer was full."
    assert browser.tiles()["Exceptions"] == f"{incident.totals['throws']:,}"
    assert "details of 2,000 of 20,000" in browser.text("#exceptions")
    assert "Waiting for a CPU 41.9 ms (30.0%)" in browser.text("#anatomy")
    assert "Most in the way: backup" in browser.text("#anatomy")
    assert len(browser.texts("#heap canvas")) == 3
    assert "Thinned" not in browser.text("main") and "Binned" not in browser.text("main")
    for place in ("#facts", "#findings", ".lane", "#heap", "#totals", "#messages"):
        assert HOSTILE in browser.text(place)
    assert not browser.texts("img") and len(browser.texts("script")) == 3
    browser.find("#theme").click()


def test_scope_by_keyboard_and_by_process_then_sorting(browser, report, incident):
    report(incident.path)
    browser.type("#from", "6.5" + Keys.ENTER)
    browser.type("#to", "8" + Keys.ENTER)
    assert "are estimates" in browser.text("#totals .caveats")
    assert browser.tiles()["Exceptions"] == "≈ 3,000"
    assert sum(int(count.replace(",", ""))
               for count in browser.column("#exceptions", "Throws")) == 3000
    browser.type("#from", "6" + Keys.ENTER)
    assert browser.text("#totals .caveats") == "Exact counts."
    assert browser.tiles()["Exceptions"] == "4,000"
    assert browser.column("#exceptions", "Throws") == ["1,360", "1,320", "1,320"]
    browser.type("#from", "6.5" + Keys.ENTER)
    assert browser.text(".flame-detail") == "all · Total 600 ms (100.0%)"

    browser.press("Zoom to span")
    assert browser.texts(".axis span")[0] == "6.6 s"
    browser.find(".lane button[title='search (200)']").click()
    assert set(browser.column("#jit", "Process")) == {"search (200)"}
    assert browser.texts("#heap h3") == ["search (200)"]

    browser.press("Show everything")
    assert browser.column("#gc", "Pause")[0] == "400 µs"
    browser.press("Pause", within="#gc")
    assert browser.column("#gc", "Pause")[0] == "100 µs"
    browser.press("Exceptions", within="#flame")
    assert browser.text(".flame-detail") == "all · Total 2,000 (100.0%)"


def test_a_large_report_says_what_it_thinned_and_keeps_its_totals(browser, report, tmp_path):
    large = Incident(tmp_path / "large.clrbpf", 160)
    report(large.path)
    assert browser.tiles()["Collections"] == f"{large.totals['collections']:,}"
    assert re.search(r"Thinned: [\d,]+ of 16,000, the longest pause", browser.text("#gc .caveats"))
    assert browser.column("#gc", "Pause")[0] == "400 µs"
    assert "Merged:" in browser.text("#jit .caveats")
    assert "with rare messages are under [merged]" in browser.text("#exceptions")
    assert browser.text(".flame-detail") == "all · Total 1.07 min (100.0%)"

    browser.type("#from", "14" + Keys.TAB + "17" + Keys.ENTER)
    assert browser.tiles()["Collections"] == "300" and " of 300, " in browser.text("#gc .caveats")
    assert browser.column("#exceptions", "Throws") == ["2,040", "1,980", "1,980"]
    for width in reversed(WIDTHS):
        browser.resize(width)
        assert browser.cut_off() == [] and "Thinned" in browser.find("#gc .caveats").text


def test_a_part_of_a_recording_and_a_selection_of_nothing(browser, report, incident):
    report(incident.path, "--name", "checkout", "--from", "5s")
    assert browser.texts(".lane strong") == ["checkout (100)"]
    assert browser.column("#exceptions", "Type") == ["Shop.LateException"]
    assert "no process" in report(incident.path, "--name", "nobody").stderr
    assert "No process was observed" in browser.text("#findings")


def test_baseline_compares_rates_by_app(browser, report, incident, tmp_path):
    slower = Incident(tmp_path / "slower.clrbpf", 20, slower=True)
    printed = report("--baseline", incident.path, slower.path).stdout
    checkout = printed[printed.index("\ncheckout"):printed.index("\nsearch (only before)")]
    assert re.search(r"Exceptions +680/s +1,360/s +x2\.0", checkout)
    assert re.search(r"CPU time +136ms/s +136ms/s +same", checkout)
    assert "mailer (only after)" in printed and "\x1b" not in printed

    assert browser.search("mailer").startswith("Matched 0 → 132 ms/s (new)")
    browser.choose("checkout")
    assert {"Figure": "GC pause time", "Before": "4.75 ms/s", "After": "9.50 ms/s",
            "Change": "×2.0"} in browser.rows("#apps")
    browser.choose("search")
    assert browser.text(".flame-detail") == "all · 132 ms/s → 0 (gone)"
    assert not browser.texts("img")


@pytest.mark.sanitize
def test_the_page_is_named_after_the_recording_and_holds_no_path(clrbpf, incident, tmp_path):
    clrbpf("report", incident.path, cwd=tmp_path)
    clrbpf("report", "--baseline", incident.path, incident.path, cwd=tmp_path)
    for name in ("incident.html", "incident-changes.html"):
        assert str(incident.path.parent) not in (tmp_path / name).read_text()
    assert "Copyright (c) 2022 Leon Sorokin" in (tmp_path / "incident.html").read_text()
