"""The flame graph page, in headless Chromium."""

import pytest
from selenium.webdriver import Keys

from harness.incident import HOSTILE

CANVAS = ".flame-scroll canvas"
ROW_HEIGHT = 19
FIRST_APP_ROW = 18  # below "all", the process and sixteen frames of the framework


@pytest.fixture
def page(browser, clrbpf, incident, tmp_path):
    clrbpf("export", incident.path, "-o", tmp_path / "cpu.html")
    browser.open(tmp_path / "cpu.html")
    return browser


def frame_at(page, share, row):
    page.point_at(CANVAS, share, row * ROW_HEIGHT + ROW_HEIGHT // 2).perform()
    return page.texts(".tooltip div")


def test_search_highlights_and_sums_what_matches(page):
    plain = page.picture(CANVAS)
    assert page.search("early(") == "Matched 680 ms (17.0%)"
    assert page.picture(CANVAS) != plain
    assert page.search("/Early|Late/") == "Matched 1.36 s (34.0%)"
    assert page.search("Pipeline") == "Matched 4.00 s (100.0%)"  # sixteen frames, counted once
    assert page.search("/(/") == "Not a valid pattern"
    assert page.search("absent") == "No match"


def test_a_click_zooms_and_reset_undoes_it(page):
    name, total, *_ = frame_at(page, 0.05, FIRST_APP_ROW)
    assert name in ("Shop.Early()", "Shop.Late()") and total == "Total 680 ms (17.0%)"
    assert frame_at(page, 0.95, FIRST_APP_ROW)[0] == "Shop.Steady()"
    page.point_at(CANVAS, 0.05, FIRST_APP_ROW * ROW_HEIGHT + 5).click().perform()
    assert frame_at(page, 0.95, FIRST_APP_ROW)[0] == name
    page.press("Reset zoom")
    assert frame_at(page, 0.95, FIRST_APP_ROW)[0] == "Shop.Steady()"


def test_the_keyboard_moves_zooms_and_inverts(page):
    graph = page.find(".flame-scroll")
    graph.send_keys(Keys.DOWN)
    assert page.text(".flame-detail") == "checkout (100) · Total 1.36 s (34.0%)"
    graph.send_keys(Keys.RIGHT, Keys.ENTER)
    assert frame_at(page, 0.02, 1)[0] == "search (200)"
    graph.send_keys(Keys.ESCAPE)
    assert frame_at(page, 0.02, 1)[0] == "checkout (100)"

    hottest = page.rows("#methods")[0]
    graph.send_keys("i")
    assert frame_at(page, 0.005, 1)[:2] == [hottest["Method"],
                                            f"Total {hottest['Self']} ({hottest['Self %']})"]


def test_the_address_keeps_the_view(page, tmp_path):
    page.choose("checkout (100)")
    page.search("Early")
    page.point_at(CANVAS, 0.05, FIRST_APP_ROW * ROW_HEIGHT + 5).click().perform()
    shown = page.text(".flame-detail"), page.text(".matched"), page.picture(CANVAS)
    page.open(tmp_path / "cpu.html", page.view())
    assert (page.text(".flame-detail"), page.text(".matched"), page.picture(CANVAS)) == shown


def test_the_process_filter_and_the_theme(page):
    page.choose("search (200)")
    assert page.text(".flame-detail") == "all · Total 1.32 s (100.0%)"
    assert page.search("Early") == "No match"
    before = page.picture(CANVAS), page.find("html").value_of_css_property("background-color")
    page.find("#theme").click()
    after = page.picture(CANVAS), page.find("html").value_of_css_property("background-color")
    assert before[0] != after[0] and before[1] != after[1]


def test_text_stays_text_and_losses_are_shown(page):
    assert frame_at(page, 0.95, 1)[0].startswith(HOSTILE)
    assert not page.texts("img") and len(page.texts("script")) == 2
    assert page.text("#notes") == "Lost: sample (7) in checkout (100): the buffer was full."


def test_an_empty_profile_says_so(browser, clrbpf, incident, tmp_path):
    clrbpf("export", incident.path, "--name", "nobody", "-o", tmp_path / "empty.html")
    browser.open(tmp_path / "empty.html")
    assert browser.find(".empty").text == "No samples."
