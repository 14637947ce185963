"""Headless Chromium, for the pages that clrbpf writes."""

import itertools
import json
import os
import shutil
from pathlib import Path
from typing import Any, Dict, List

from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1400,1000")
WIDTHS = (1400, 900, 390)


def _program(*names: str) -> str:
    found = next((path for name in names if (path := shutil.which(name))), None)
    assert found, f"{names[0]} is not on the PATH; tools/test installs it"
    return found


class Browser:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium", "chromium-browser", "google-chrome")
        for flag in (*FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(_program("chromedriver")), options=options)
        self._loads = itertools.count()

    def close(self) -> None:
        self.driver.quit()

    def open(self, page: Path, view: str = "") -> None:
        """Loads it afresh, as from a pasted link. `view` goes after the # of its address."""
        self.driver.get(f"{page.resolve().as_uri()}?{next(self._loads)}" + (view and f"#{view}"))
        self.settle()

    def go_to(self, view: str) -> None:
        """Edits the address of the page that is open."""
        self.driver.execute_async_script(
            "addEventListener('hashchange', () => arguments[1](), {once: true});"
            "location.hash = arguments[0]", view)

    def view(self) -> str:
        return str(self.run("return location.hash.slice(1)"))

    def back(self) -> None:
        self.driver.execute_async_script(
            "addEventListener('popstate', () => arguments[0](), {once: true}); history.back()")

    def resize(self, width: int) -> None:
        """A window cannot be as narrow as a phone, so this is the page's part of it."""
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        self.settle()

    def settle(self) -> None:
        """Waits until what is pending has been drawn."""
        self.driver.execute_async_script(
            "const frames = (n) => n ? requestAnimationFrame(() => frames(n - 1)) : arguments[0]();"
            "frames(3)")

    def run(self, script: str, *arguments: Any) -> Any:
        return self.driver.execute_script(script, *arguments)

    def find(self, selector: str) -> Any:
        """The first match, scrolled clear of anything that sticks to the top."""
        element = self.driver.find_element(By.CSS_SELECTOR, selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def texts(self, selector: str) -> List[str]:
        return list(self.run("return [...document.querySelectorAll(arguments[0])]"
                             ".map((element) => element.textContent)", selector))

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def rows(self, selector: str) -> List[Any]:
        """The rows shown of the first table in `selector`, as dictionaries by column title."""
        return list(self.run("""
            const [head, ...rows] = document.querySelector(arguments[0] + " table").rows;
            return rows.map((row) => Object.fromEntries(
                [...row.cells].map((cell, i) => [head.cells[i].textContent, cell.textContent])));
            """, selector))

    def column(self, selector: str, title: str) -> List[str]:
        return [row[title] for row in self.rows(selector)]

    def tiles(self) -> Dict[str, str]:
        """The large figures of a report, by title."""
        return dict(zip(self.texts(".tiles h3"), self.texts(".tiles strong")))

    def type(self, selector: str, text: str) -> None:
        """In place of what the box holds."""
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, text)

    def search(self, query: str) -> str:
        """What the flame graph says that it matched."""
        self.type("#flame input", query)
        return self.text("#flame .matched")

    def is_in_view(self, selector: str) -> bool:
        """Whether its middle is on the screen, with nothing over it."""
        return bool(self.run("""
            const element = document.querySelector(arguments[0]);
            const {x, y, width, height} = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
            """, selector))

    def cut_off(self) -> List[str]:
        """With all details open, the text that is clipped or has to be scrolled to sideways."""
        return list(self.run("""
            for (const details of document.querySelectorAll("details")) details.open = true;
            const edge = document.documentElement.clientWidth;
            return [...document.querySelectorAll(":is(header, main) *:not(select, .uplot *)")]
                .filter((element) => element.checkVisibility() && element.textContent.trim())
                .filter((element) => element.getBoundingClientRect().right > edge ||
                    (element.clientWidth && element.scrollWidth > element.clientWidth + 1))
                .map((element) => element.outerHTML.slice(0, 150));
            """))

    def press(self, label: str, within: str = "body") -> None:
        button = self.find(within).find_element(By.XPATH, f".//button[.='{label}']")
        self.run("arguments[0].scrollIntoView({block: 'center'})", button)
        button.click()

    def choose(self, label: str) -> None:
        Select(self.find("select")).select_by_visible_text(label)

    def point_at(self, selector: str, share: float, y: int) -> Any:
        """Actions that begin `share` of the way across an element, `y` pixels below its top."""
        element = self.find(selector)
        size = element.size
        return webdriver.ActionChains(self.driver, duration=0).move_to_element_with_offset(
            element, int((share - 0.5) * size["width"]), y - size["height"] // 2)

    def drag(self, selector: str, start: float, end: float) -> None:
        width = self.find(selector).size["width"]
        actions = self.point_at(selector, start, 40).click_and_hold()
        actions.move_by_offset(int((end - start) * width), 0).release().perform()
        self.settle()

    def picture(self, selector: str) -> str:
        """What a canvas shows, to compare with what it showed."""
        return str(self.run("return document.querySelector(arguments[0]).toDataURL()", selector))

    def complaints(self) -> List[str]:
        """Console messages, and requests for anything but a page, since the last call."""
        found = [entry["message"] for entry in self.driver.get_log("browser")]
        for entry in self.driver.get_log("performance"):
            message = json.loads(entry["message"])["message"]
            if message["method"] != "Network.requestWillBeSent":
                continue
            url, page = message["params"]["request"]["url"], message["params"]["documentURL"]
            if page.startswith("file:") and url != page and not url.startswith("data:"):
                found.append(f"requested {url}")
        return found
