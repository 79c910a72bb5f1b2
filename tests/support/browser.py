"""``view``'s page in headless Chromium or Firefox."""

import os
import shutil
import time
from itertools import count
from urllib.parse import urlsplit

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select

from support.commands import cli

_LOADS = count()
HOSTILE = "</script><script>document.title='x'</script> <img/src=x/onerror=alert(1)> $x$ ${data}"
TEXT = {
    "src": f"the blue house\n{HOSTILE}\nI like cats\nhello world\n\n",
    "tgt": "la maison bleue\nun\n我 喜欢 猫\nשלום עולם\n\n",
    "a": "0-0 1-1 2-1\n0-0\n0-0 1-1 2-2\n0-1 1-0\n\n",
    "b": "0-0 1-2 2-1\n0-0\n0-0\n0-0 1-1\n\n",
    "gold": "0-0 1-2 2-1 0p1\n0-0\n0-0 1-1 2-2\n0-0 1-1\n\n",
}


def start_chromium():
    # The headless shell is the same engine without the browser's windows, and is much quicker.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    driver = shutil.which("chromedriver")
    if not (program and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ("headless", "disable-background-networking", "disable-component-update"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # or it will not start
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def start_firefox(downloads):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = shutil.which("geckodriver")
    if not (program and driver):
        pytest.skip("firefox or geckodriver is not installed")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    preferences = {
        "browser.download.folderList": 2,  # the folder below
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "dom.ipc.processPrelaunch.enabled": False,  # spare processes only cost time here
        "fission.autostart": False,
        "security.fileuri.strict_origin_policy": True,  # as users have it; the driver turns it off
    }
    for name, value in preferences.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def cell(line, i, j):
    return f"[data-line='{line}'] tbody tr:nth-child({i + 1}) td:nth-of-type({j + 1})"


def until(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class Page:
    """A page in a browser. Calling it returns the elements that a CSS selector finds."""

    def __init__(self, browser, folder, downloads=None):
        self.browser, self.folder, self.downloads = browser, folder, downloads or folder / "saved"
        self.file = folder / "page.html"
        self.is_chromium = browser.name != "firefox"
        if self.is_chromium:
            behavior = {"behavior": "allow", "downloadPath": str(self.downloads)}
            browser.execute_cdp_cmd("Browser.setDownloadBehavior", behavior)
        self.resize(1366)

    def open(self, *parts, at=""):
        result = cli("view", *parts, "--no-markup --out", self.file)
        assert result.status == 0, result.err
        return self.load(at)

    def load(self, at=""):
        if not self.is_chromium:
            self.browser.get("about:blank")  # or the driver does not wait for the new page
        # A new query makes Chromium load the file again without starting another process.
        self.browser.get(f"{self.file.as_uri()}?{next(_LOADS)}#{at}")
        return self

    def set_storage(self, content):
        """Replace the storage, and keep the open page from restoring it."""
        code = "localStorage.clear(); Object.assign(localStorage, arguments[0]);"
        self.script(f"{code} Storage.prototype.setItem = () => {{}}", content)

    def close(self):
        if self.is_chromium:
            self.set_storage({})
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
            assert self.browser.get_log("browser") == []

    def resize(self, width, touch=False):
        if not self.is_chromium:
            self.browser.set_window_size(width, 850)
            return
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

    def saved(self, name):
        """Wait for a download, and return its path."""
        path = self.downloads / name
        until(lambda: path.exists() and path.stat().st_size)
        return shutil.move(path, self.folder / name)

    def save(self, button="#save", name="corrections.jsonl"):
        self.click(button)
        return self.saved(name)

    def open_file(self, path, answer=None):
        """Open a file, press the button `answer` if the page asks, and return its message."""
        self.script("document.getElementById('status').textContent = ''")
        self("#file")[0].send_keys(str(path))
        if answer is not None:
            until(lambda: self(f"dialog button[value='{answer}']"))[0].click()
        return until(lambda: self.status)

    def is_in_view(self, node):
        box, top = self.box(node), max(self.box(self("header")[0])["bottom"], 0)
        bottom = self.box(self("footer")[0])["top"]
        return top <= box["top"] <= box["bottom"] <= bottom and box["left"] >= 0

    @property
    def status(self):
        return self.texts("#status")[0]

    @property
    def address(self):
        return urlsplit(self.browser.current_url).fragment

    @property
    def done(self):
        return self.each(".is-done", "Number(node.dataset.line)")

    @property
    def focused(self):
        return self.browser.switch_to.active_element

    @property
    def lines(self):
        return self.each("article", "Number(node.dataset.line)")

    def links(self, line):
        """Return the links that are drawn in the first picture of a pair, in Pharaoh format."""
        name = "node.dataset.i + (node.matches('.possible') ? 'p' : '-') + node.dataset.j"
        found = self.each(f"[data-line='{line}'] section:first-child line", name)
        return " ".join(sorted(found, key=lambda link: link.replace("p", "-")))
