"""``view``'s page in headless Chromium."""

import os
import shutil
import time

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select

from support.commands import cli

HOSTILE = "</script><script>document.title='x'</script> <img/src=x/onerror=alert(1)> $x$ ${data}"
TEXT = {
    "src": f"the blue house\n{HOSTILE}\nI like cats\nhello world\n\n",
    "tgt": "la maison bleue\nun\n我 喜欢 猫\nשלום עולם\n\n",
    "a": "0-0 1-1 2-1\n0-0\n0-0 1-1 2-2\n0-1 1-0\n\n",
    "b": "0-0 1-2 2-1\n0-0\n0-0\n0-0 1-1\n\n",
    "gold": "0-0 1-2 2-1 0p1\n0-0\n0-0 1-1 2-2\n0-0 1-1\n\n",
}


def start_chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ("headless", "disable-background-networking", "disable-component-update"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # or it will not start
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def until(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class Page:
    """Calling it gives the elements that a CSS selector finds."""

    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder
        downloads = {"behavior": "allow", "downloadPath": str(folder / "saved")}
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
        self.resize(1366)

    def open(self, *parts, at=""):
        assert cli("view", *parts, "--out", self.folder / "page.html").status == 0
        self.browser.get("about:blank")
        self.browser.get(f"{(self.folder / 'page.html').as_uri()}#{at}")
        return self

    def close(self):
        self.script("try { localStorage.clear() } catch {}")
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
        assert self.browser.get_log("browser") == []

    def resize(self, width, touch=False):
        size = {"width": width, "height": 768, "deviceScaleFactor": 1, "mobile": touch}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": touch})

    def __call__(self, selector):
        return self.browser.find_elements("css selector", selector)

    def script(self, code, *arguments):
        return self.browser.execute_script(code, *arguments)

    def each(self, selector, expression):
        found = "[...document.querySelectorAll(arguments[0])]"
        return self.script(f"return {found}.map((node) => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def box(self, node):
        return self.script("return arguments[0].getBoundingClientRect().toJSON()", node)

    def click(self, selector):
        node = self(selector)[0]
        self.script("arguments[0].scrollIntoView({block: 'center'})", node)
        node.click()

    def tap(self, selector):
        node = self(selector)[0]
        self.script("arguments[0].scrollIntoView({block: 'center'})", node)
        box = self.box(node)
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind, points in (("touchStart", [point]), ("touchEnd", [])):
            event = {"type": kind, "touchPoints": points}
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", event)

    def press(self, *keys, holding=()):
        actions = ActionChains(self.browser)
        for key in holding:
            actions.key_down(key)
        actions.send_keys(*keys)
        for key in holding:
            actions.key_up(key)
        actions.perform()

    def choose(self, name, label):
        Select(self(f"#{name}")[0]).select_by_visible_text(label)

    def search(self, query):
        code = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.script(code, self("#search")[0], query)

    def save(self, button, name):
        self.click(button)
        until((self.folder / "saved" / name).exists)
        return (self.folder / "saved" / name).rename(self.folder / name)

    @property
    def focused(self):
        return self.browser.switch_to.active_element

    @property
    def lines(self):
        return self.each("article", "Number(node.dataset.line)")

    def links(self, line):
        """As they are drawn, in Pharaoh format."""
        name = "node.dataset.i + (node.matches('.possible') ? 'p' : '-') + node.dataset.j"
        found = self.each(f"[data-line='{line}'] line", name)
        return " ".join(sorted(found, key=lambda link: link.replace("p", "-")))
