"""Pages in Chromium."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import data
from tests.browser import Visitor, chromium, server

_ONE_PLOT = [sys.executable, "-m", "streamlit", "run", str(Path(__file__).with_name("one_plot.py"))]
_ONE_PLOT += ["--server.address=127.0.0.1", "--server.headless=true"]
_ONE_PLOT += ["--browser.gatherUsageStats=false", "--server.port"]
_ANSWER = """() => [
    document.querySelector("[data-testid=stMetricValue]")?.innerText,
    JSON.stringify(document.querySelector(".js-plotly-plot")?.data?.at(-1)),
]"""
_WATCH = """() => {
    window.watcher?.disconnect();
    window.clicked = window.changed = 0;
    addEventListener("click", () => { clicked = performance.now(); }, {capture: true, once: true});
    window.watcher = new MutationObserver(() => { changed = performance.now(); });
    watcher.observe(document.querySelector("[data-testid=stMain]"),
        {childList: true, subtree: true, characterData: true});
}"""
_STILL = """() => changed && performance.now() - changed > 600
    && document.querySelector("[data-test-script-state=notRunning]")
    && !document.querySelector("[data-testid=stProgress], [data-testid=stSkeleton]")"""
_FIRST_VIEW = "Calibrate"
_READING_SECONDS = 12  # on the home page, while the workers load their models
Step = tuple[str, Callable[[], object]]


def redraw(page: Any, text: str) -> float:
    """From typing an EW until both the number and the first plot have changed."""
    before = page.evaluate(_ANSWER)
    start = time.perf_counter()
    page.get_by_label("CO162", exact=True).fill(text)
    page.wait_for_function(f"old => ({_ANSWER})().every((x, i) => x && x != old[i])", arg=before)
    return time.perf_counter() - start


def _cold_and_typed(browser: Any, *command: list[str]) -> tuple[float, float]:
    start = time.perf_counter()
    with server(*command) as (url, _):
        user = Visitor(browser, url)
        user.page.goto(url)
        user.page.wait_for_selector(".js-plotly-plot .point")
        cold = time.perf_counter() - start
        time.sleep(0 if command else _READING_SECONDS)
        user.page.goto(f"{url}/?CO162=1&Fe166=1.2")
        user.page.wait_for_selector(".js-plotly-plot .point")
        typed = [user.settle() and redraw(user.page, f"{2 + i / 2}") for i in range(7)]
        user.context.close()
    return cold, statistics.median(typed)


def against_one_plot() -> pd.DataFrame:
    with chromium() as browser:
        runs = [(*_cold_and_typed(browser), *_cold_and_typed(browser, _ONE_PLOT)) for _ in range(3)]
    ours, peer = pd.DataFrame(runs).median().to_numpy().reshape(2, 2)
    table = {"Work": ["Start a server and draw the home page", "Redraw a typed look-up"]}
    times = {"hband (s)": ours.round(2), "One-plot app (s)": peer.round(2)}
    return pd.DataFrame(table | times | {"Ratio": [f"{x:.2f}x" for x in ours / peer]})


def _timed(user: Any, action: Callable[[], object]) -> float:
    """From a click to the page's last change, by the browser's clock. No wait is counted."""
    user.page.evaluate(_WATCH)
    action()
    user.page.wait_for_function(_STILL, timeout=600_000, polling=100)
    milliseconds = float(user.page.evaluate("changed - clicked"))
    user.settle()
    return milliseconds / 1000


def _click(user: Any, role: str, name: str) -> Callable[[], object]:
    control = user.page.get_by_role(role, name=name, exact=role == "radio").first
    return lambda: control.dispatch_event("click")


def _choice(user: Any, label: str, option: str) -> Callable[[], object]:
    """Opens the list now, and leaves the click that chooses."""
    box = user.page.get_by_role("combobox", name=label, exact=True)
    box.click()
    box.fill(option)
    user.page.get_by_role("option", name=option).first.wait_for()
    return _click(user, "option", option)


def first_fit(folder: Path) -> pd.DataFrame:
    """With nothing compiled, a minute after the home page opened; then three more of its kind."""
    fresh = {"HBAND_CACHE": f"{folder}/cache", "PYTENSOR_FLAGS": f"base_compiledir={folder}/tensor"}
    rows = []
    with server(env=os.environ | fresh) as (url, _), chromium() as browser:
        user = Visitor(browser, url).open()
        time.sleep(60)
        for page, label in (("Calibrate", "Second line"), ("Metallicity", "Line")):
            user.go(page)
            lines = ("Al167", "CO164", "FeH162", "Fe166")
            first, *later = (_timed(user, _choice(user, label, line)) for line in lines)
            warm = statistics.median(later)
            rows.append((page, round(first, 2), round(warm, 2), f"{first / warm:.2f}x"))
    return pd.DataFrame(rows, columns=["Fresh install", "First fit (s)", "Warm fit (s)", "Ratio"])


def _tour(user: Any) -> Iterator[Step]:
    """Each view's name, and the click that opens it."""

    def page(title: str, *views: str) -> Iterator[Step]:
        yield title, _click(user, "link", title)
        for view in views:
            yield f"{title}, {view.lower()}", _click(user, "radio", view)

    checks = ("Posteriors", "Residuals", "Diagnostics")
    yield from page("Catalog", "All lines", "Columns", "Table")
    yield from page("Calibrate", *checks, "Overlay", "Model")
    user.click("Relation")
    yield "Calibrate, a second line", _choice(user, "Second line", "Fe166")
    yield from page("Compare", "Precision", "Orders", "Pairs", "Report")
    yield from page("Metallicity", *checks, "Model")
    for title in ("Spectra", "Workspace", "Learn", "Look up"):
        yield from page(title)


def sample_views() -> pd.DataFrame:
    """Each view's first showing on a new server."""
    with server() as (url, _), chromium() as browser:
        user = Visitor(browser, url).open()
        time.sleep(_READING_SECONDS)
        seconds = pd.Series({name: _timed(user, click) for name, click in _tour(user)})
    ratios = (seconds / seconds[_FIRST_VIEW]).map("{:.2f}x".format)
    table = pd.DataFrame({"Seconds": seconds.round(2), "Against Calibrate": ratios})
    return table.reset_index(names="View of the sample")


def large_views(folder: Path, stars: int = 45_800) -> pd.DataFrame:
    """The same tour with a large catalog. A view that asks for Run fit includes its fits."""
    large = data.saved(data.catalog(stars), folder / "large.csv")
    with server() as (url, _), chromium() as browser:
        user = Visitor(browser, url).open("catalog")
        start = time.perf_counter()
        user.upload("Your own catalog", large).sees(f"{stars:,} rows").settle()
        seconds = {"Catalog, upload": time.perf_counter() - start}
        user.go("Learn")
        for name, click in _tour(user):
            seconds[name] = _timed(user, click)
            if user.page.get_by_text("Press Run fit").count():
                seconds[name] += _timed(user, _click(user, "button", "Run fit"))
        start = time.perf_counter()
        user.click("Upload").upload("Spectra, or", large).settle().sees("flagged")
        seconds["Look up, upload"] = time.perf_counter() - start
    table = pd.Series(seconds).round(1).to_frame("Seconds")
    return table.reset_index(names=f"View of {stars:,} stars")
