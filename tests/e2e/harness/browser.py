"""Headless Chromium, for the pages that clrbpf writes."""

import json
import os
import shutil
from pathlib import Path
from typing import Any, List

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1400,1000")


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

    def close(self) -> None:
        self.driver.quit()

    def open(self, page: Path) -> None:
        self.driver.get(page.resolve().as_uri())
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
