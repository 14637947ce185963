"""Using the report and the comparison, on a wide screen, a narrow one and a phone."""

import random
import re
import subprocess

import pytest
from selenium.webdriver import ActionChains, Keys

from harness import BUILD, CLRBPF
from harness.browser import WIDTHS

CRASHED = "Contoso.Fulfilment.Warehouse.Reservations.BackgroundWorker (104)"
ROW_HEIGHT = 19


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """A folder of pages, of the recordings that tests/drivers/make_crowd.c describes."""
    folder = tmp_path_factory.mktemp("pages")
    before, after, heaps = (folder / f"{name}.clrbpf" for name in ("before", "after", "heaps"))
    run(BUILD / "tests/make_crowd", before)
    run(BUILD / "tests/make_crowd", after, "after")
    run(BUILD / "tests/make_heaps", heaps, "1000", "2000")
    for name, arguments in {
            "crowd": [before], "calm": [before, "--name", "idle"], "heaps": [heaps],
            "changes": [after, "--baseline", before], "same": [before, "--baseline", before],
    }.items():
        printed = run(CLRBPF, "report", *arguments, "-o", folder / f"{name}.html")
        (folder / f"{name}.txt").write_text(printed)
    return folder


@pytest.fixture(params=WIDTHS)
def show(request, browser, pages):
    browser.resize(request.param)
    return lambda name, view="": browser.open(pages / f"{name}.html", view)


def span(browser):
    return browser.run("return ['from', 'to'].map((id) => +document.getElementById(id).value)")


def number(text):
    return int(re.sub(r"\D", "", text))


def click_frame(browser, share, row, graph="#flame"):
    browser.point_at(f"{graph} canvas", share, row * ROW_HEIGHT + 9).click().perform()


def everything_shown(browser):
    """The text of the page, what its controls hold, and its flame graph."""
    return browser.run("""
        const all = (selector) => [...document.querySelectorAll(selector)];
        return [document.querySelector("main").textContent,
                all("input, select").map((control) => control.value),
                all("[aria-pressed=true]").map((button) => button.textContent),
                all("#flame canvas, #holders canvas").map((canvas) => canvas.toDataURL())];""")


def test_a_crowded_report_can_be_read_whole(browser, show):
    show("crowd")
    assert browser.cut_off() == []
    assert f"{CRASHED}: crash" in browser.find("#findings").text
    assert "waiting\n6." in browser.find("#findings").text  # threads, and not 650%
    assert not re.search(r"\b(gcs?|loh|jit|cpu|tid)\b|_", browser.text("#findings dt"))
    assert "Crashed: System.InvalidOperationException" in browser.text("#totals")
    assert len(browser.texts(".lane")) == 8
    browser.press("Show more (8 of 12 processes)")
    assert len(browser.texts(".lane")) == 12

    for section, title, most in (("#awaits", "Most at once", "3"),
                                 ("#requests", "Oldest", "500 ms")):
        [row] = browser.rows(section)
        assert (row["Waiting for"], row[title]) == ("SemaphoreSlim Invoices.Gate", most)
    assert browser.find("#messages td.name").text.endswith("0123456789abcdef")
    assert "Holders" not in browser.texts("nav a")
    browser.find("[data-at=exceptions]").click()
    assert browser.is_in_view("#exceptions h2") and browser.is_in_view("#exceptions td.sorted")


def test_a_calm_report_and_one_of_a_heap(browser, show):
    show("calm")
    assert "Nothing found. Checked: " in browser.text("#findings")
    assert browser.cut_off() == [] and not browser.find("#notes").is_displayed()

    show("heaps")
    browser.press("Growth", "#holders > div:last-child")
    click_frame(browser, 0.5, 2, "#holders")
    assert browser.text("#holders .flame-detail").startswith("static Leak.Cache · Total 977 KiB")
    shown = everything_shown(browser)
    show("heaps", browser.view())
    assert everything_shown(browser) == shown and browser.cut_off() == []


def test_the_view_survives_a_reload_and_a_link_and_back_undoes_it(browser, show):
    show("crowd")
    history = []
    for step in (lambda: browser.type("#from", "14" + Keys.ENTER),
                 lambda: browser.press("Zoom to span"),
                 lambda: browser.choose("billing (100)"),
                 lambda: browser.press("Exceptions", "#flame"),
                 lambda: browser.search("Format"),
                 lambda: browser.press("Invert", "#flame"),
                 lambda: click_frame(browser, 0.9, 1)):
        history.append(everything_shown(browser))
        step()
        assert everything_shown(browser) != history[-1]
    last, link = everything_shown(browser), browser.view()

    browser.driver.refresh()
    browser.settle()
    assert everything_shown(browser) == last
    while history:
        browser.back()
        assert everything_shown(browser) == history.pop()
    show("crowd", link)
    assert everything_shown(browser) == last and browser.is_in_view("#flame canvas")


def test_an_address_that_makes_no_sense_shows_everything(browser, pages):
    browser.open(pages / "crowd.html")
    plain = everything_shown(browser)
    for view in ("span=17-14&view=x-y&process=%3Cimg%3E&graph=no&zoom=zz&at=%22", "span=99-", "%"):
        browser.go_to(view)
        assert everything_shown(browser) == plain


def test_choosing_a_span_and_a_process(browser, show):
    show("crowd", "span=2-5")
    browser.type("#from", "14" + Keys.TAB + "17" + Keys.ENTER)
    assert span(browser) == [14, 17]
    browser.type("#to", "5" + Keys.ENTER)
    browser.type("#from", "2" + Keys.ENTER)
    browser.type("#from", "99" + Keys.ENTER)
    browser.point_at(".surface", 0.8, 40).click().perform()
    assert span(browser) == [2, 5]

    browser.press("Show everything")
    browser.find("#gc tbody tr").click()
    assert span(browser) == [12.02, 12.3] and browser.is_in_view(".scope-status")
    assert browser.text(".scope-status") == (
        "Showing only orders (102), from 12.020 s to 12.300 s. GC #41, gen 2: paused 280 ms"
        " · GC work 70.0 ms · Waiting for a CPU 210 ms")
    assert 10 < float(browser.texts(".axis span")[0].split()[0]) <= 12

    browser.press("Show everything")
    browser.find(".finding summary").click()
    browser.press("Show only this process")
    assert browser.text(".scope-status") == f"Showing only {CRASHED}."
    assert browser.is_in_view(".scope-status")
    assert browser.texts(".finding [aria-pressed=true]") == ["Show only this process"]


# What the tables add up to with all their rows shown, by the title of the total.
SUMS = """
    const column = (section, title) => {
        const table = document.querySelector(`${section} .table, ${section}.table`);
        for (const more = table.querySelector(".bar button"); !more.hidden;) more.click();
        return [...table.querySelectorAll(`td[data-title="${title}"]`)];
    };
    const sum = (section, title) => column(section, title)
        .reduce((all, cell) => all + Number(cell.textContent.replaceAll(",", "")), 0);
    return {
        Exceptions: [sum("#exceptions", "Throws"), sum("#totals", "Exceptions")],
        Collections: [column("#gc", "Gen").length],
        "Methods compiled": [sum("#jit", "Count"), sum("#totals", "Compiled")],
        "Lock waits": [sum("#locks", "Waits")],
        messages: sum("#messages", "Seen"),
    };"""


def test_every_panel_agrees_with_the_totals_for_any_span(browser, show):
    show("crowd")
    chance = random.Random(browser.run("return innerWidth"))
    spans = [(14, 17), (12.1, 12.2), (0, 0.035), (19.5, 20)] + [
        sorted(tick / 100 for tick in chance.sample(range(1, 2000), 2)) for _ in range(5)]
    for start, end in spans:
        browser.go_to(f"span={start}-{end}")
        sums = browser.run(SUMS)
        tiles, messages = browser.tiles(), sums.pop("messages")
        for title, counts in sums.items():
            assert set(counts) == {number(tiles[title])}, (title, start, end)
        assert browser.texts("#locks td[data-title=Time]") in (
            [], [browser.texts(".tiles span")[-1].removeprefix("for ")])

        # The recording has every throw of billing, so those are exact in any span.
        thrown = sum(start <= tick / 100 < end and tick % 70 < 20 for tick in range(1, 2001))
        assert messages == 2 * thrown
        assert thrown == sum(number(row["Throws"]) for row in browser.rows("#exceptions")
                             if row["Process"] == "billing (100)")
        assert f"details of {messages:,} of about {number(tiles['Exceptions']):,}" in browser.text(
            "#exceptions") or not tiles["Exceptions"].startswith("≈")


def test_what_was_not_observed_is_not_zero(browser, show):
    show("crowd", "graph=Allocation")
    assert browser.text("#notes") == (
        f"Lost: alloc (for up to 20.0s) in {CRASHED} and search (103): none was reported.")
    assert "search (103) for 20.0 s" in browser.text("#flame .caveats")
    assert "a fixed rhythm can skew" in browser.text("#flame .caveats")
    assert browser.text("#flame .flame-detail") == "all · Total 200 MiB (100.0%)"
    browser.choose("search (103)")
    shown = browser.find("#flame").text
    assert "Not observed: search (103) for 20.0 s." in shown and "0 B" not in shown
    browser.choose("billing (100)")
    assert browser.find("#flame .empty").text == "No samples."


def test_routes_and_peers_have_percentiles_for_any_span(browser, show):
    def milliseconds(section):
        row = browser.rows(section)[0]
        return [float(figure) * {"ms": 1, "s": 1000}[unit]
                for figure, unit in (row[title].split() for title in ("p50", "p99"))]

    show("crowd")
    for view, expected in (("span=2-5", [10, 200]), ("span=14-17", [50, 1000]), ("", [10, 200])):
        browser.go_to(view)
        for section in ("#routes", "#peers"):
            assert milliseconds(section) == pytest.approx(expected, rel=0.02)
    assert [browser.rows("#peers")[1][title] for title in ("Peer", "p50", "p99")] == [
        "192.0.2.7:443", "–", "–"]


def test_a_search_counts_the_zoom_and_keys_work_as_the_hint_says(browser, show):
    show("crowd", "graph=Exceptions")
    assert browser.search("FormatException") == "Matched 578 (49.9%)"
    click_frame(browser, 0.1, 1)
    zoomed = browser.text(".flame-detail").split(" · ")[0]
    assert browser.text(".matched") == "Matched 289 (49.9% of the zoom)"
    other = {"billing (100)": "flood", "flood (101)": "billing"}[zoomed]
    assert browser.search(other) == "No match in the zoom"

    assert "clicked the graph or tabbed to it, the arrows move" in browser.find("#flame").text
    browser.find("#flame h2").click()  # which takes the focus from every control
    ActionChains(browser.driver).send_keys(Keys.ESCAPE, "i", "/", Keys.END, "!").perform()
    assert set(browser.view().split("&")) == {
        "graph=Exceptions", f"search={other}%21", "invert=1", "at=flame"}
    ActionChains(browser.driver).send_keys(Keys.TAB, Keys.TAB, Keys.DOWN).perform()
    assert browser.text(".flame-detail").startswith("Contoso.Billing.GatewayTimeoutException")


def test_a_comparison_leads_with_what_got_worse_and_marks_noise(browser, show):
    show("changes")
    assert browser.cut_off() == [] and browser.is_in_view("#worse li .worse")
    assert browser.texts("#worse li") == ["×3.0Exceptions in billing, from 29/s to 86.9/s"]
    assert "Not compared: legacy (only before), modern (only after)." in browser.text("#worse")
    assert browser.texts("#apps h2")[0] == "billing" and browser.texts("#apps .worse") == ["×3.0"]
    assert not re.search(r"(?m)^0 ?[a-zA-Z]*/s", browser.text("td"))

    assert browser.search("Legacy.Convert") == "Matched 100 ms/s → 0 (gone)"
    assert browser.search("Search.Rare") == "Matched 0 → 2.00 ms/s (new, within noise)"
    browser.choose("search")
    assert {"Figure": "Collections", "Before": "0", "After": "0.05/s",
            "Change": "new (noise)"} in browser.rows("#apps")
    assert "+2.00 ms/s (noise)" in browser.column("#methods", "Self change")
    shown = everything_shown(browser)
    show("changes", browser.view())
    assert everything_shown(browser) == shown

    # Neither CPU time nor allocation that went unseen has gone.
    browser.choose("gateway")
    assert browser.text("#caveats").startswith("Left out, as not observed in both: gateway.")
    browser.choose("orders")
    browser.press("Allocation", "#flame")
    assert browser.text("#caveats").startswith("Left out, as not observed in both: orders.")
    assert "gone" not in browser.find("#flame").text


def test_the_printed_comparison_does_too(pages):
    printed = (pages / "changes.txt").read_text()
    assert "\nWorse:\n     x3.0  Exceptions in billing, from 29/s to 86.9/s\n\nbilling" in printed
    assert re.search(r"Collections +0 +0.05/s +new  within noise", printed)
    assert not re.search(r" 0[a-zA-Z]*/s", printed)
    assert "Nothing got worse by more than noise." in (pages / "same.txt").read_text()
