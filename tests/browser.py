"""A real server and a real Chromium, for tests, benchmarks and screenshots."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# The first fit on a computer compiles its model.
expect.set_options(timeout=90_000)


@contextmanager
def server(command=(sys.executable, "-m", "hband", "app", "--no-browser", "--port"), **options):
    """The address and process of a new server. `command` ends with its option for the port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL, **options)
    url = f"http://127.0.0.1:{port}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        for _ in range(3000):
            assert process.poll() is None, "the server stopped"
            try:
                direct.open(f"{url}/_stcore/health").close()
                break
            except OSError:
                time.sleep(0.02)
        yield url, process
    finally:
        process.kill()
        process.wait()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


class Visitor:
    """One browser session, which notes every error and every request to another host."""

    def __init__(self, browser, url, *, width=1440, height=900, scheme="light"):
        size = {"width": width, "height": height}
        self.url, self.faults = url, []
        self.context = browser.new_context(viewport=size, color_scheme=scheme)
        self.page = self.context.new_page()
        self.page.set_default_timeout(60_000)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self._heard)
        self.page.on("request", self._requested)

    def _heard(self, message):
        # On a deep link Streamlit's own client first tries its endpoints under the page's path.
        if message.type == "error" and "/_stcore/" not in message.location["url"]:
            self.faults.append(message.text)

    def _requested(self, request):
        if not request.url.startswith((self.url, "blob:", "data:", "file:")):
            self.faults.append(f"request to {request.url}")

    def open(self, path=""):
        self.page.goto(f"{self.url}/{path}")
        expect(self.page.locator("h1")).to_be_visible()
        return self.settle()

    def settle(self):
        """Wait until the script has stopped, and nothing is in progress."""
        self.page.wait_for_timeout(250)
        expect(self.page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "notRunning"
        )
        expect(self.page.get_by_test_id("stProgress")).to_have_count(0, timeout=300_000)
        expect(self.page.locator("[data-stale=true]")).to_have_count(0)
        self.faults += self.page.get_by_test_id("stException").all_inner_texts()
        assert not self.faults, self.faults
        return self

    def go(self, title):
        self.page.get_by_role("link", name=title).first.click()
        return self.settle()

    def click(self, name):
        controls = self.page.get_by_role("button", name=name).or_(
            self.page.get_by_role("radio", name=name, exact=True)
        )
        controls.locator("visible=true").first.click()
        return self.settle()

    def dismiss(self):
        self.page.keyboard.press("Escape")
        return self.settle()

    def choose(self, label, option):
        box = self.page.get_by_role("combobox", name=label, exact=True)
        box.click()
        box.fill(option)
        self.page.get_by_role("option", name=option).first.click()
        return self.settle()

    def type(self, label, text):
        box = self.page.get_by_label(label, exact=True)
        box.fill(text)
        box.press("Enter")
        return self.settle()

    def upload(self, label, *paths):
        uploader = self.page.get_by_test_id("stFileUploader").filter(has_text=label)
        with self.page.expect_response(lambda response: "upload_file" in response.url):
            uploader.locator("input").set_input_files([str(path) for path in paths])
        return self.settle()

    def download(self, name, path):
        with self.page.expect_download() as arriving:
            self.page.get_by_role("button", name=re.compile(f"^{name}")).first.click()
        arriving.value.save_as(path)
        return path

    def sees(self, text):
        expect(self.page.get_by_test_id("stMain")).to_contain_text(text)
        return self

    def plots(self, count):
        expect(self.page.locator(".js-plotly-plot .cartesianlayer")).to_have_count(count)
        return self
