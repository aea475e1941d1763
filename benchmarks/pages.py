"""Pages in Chromium."""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import data
from tests.browser import Visitor, chromium, server

_ONE_PLOT = [sys.executable, "-m", "streamlit", "run", str(Path(__file__).with_name("one_plot.py"))]
_ONE_PLOT += ["--server.address=127.0.0.1", "--server.headless=true", "--server.port"]
_ANSWER = """() => [
    document.querySelector("[data-testid=stMetricValue]")?.innerText,
    JSON.stringify(document.querySelector(".js-plotly-plot")?.data?.at(-1)),
]"""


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


def _tour(user: Any, upload: Path | None) -> Iterator[str]:
    """Each step's name, once it is done. Fits of a large upload wait for Run fit."""

    def fitted() -> None:
        if upload:
            user.click("Run fit")

    user.go("Catalog")
    if upload:
        user.upload("Your own catalog", upload).sees("45,800 rows").settle()
    yield "Catalog, with any upload"
    user.click("All lines")
    yield "Catalog, all lines"
    user.go("Calibrate")
    fitted()
    yield "Calibrate, with its fit"
    user.choose("Second line", "Fe166")
    fitted()
    yield "Calibrate, a second line added"
    user.click("Residuals")
    yield "Calibrate, residuals"
    user.go("Compare")
    fitted()
    yield "Compare, 17 lines"
    user.click("Precision")
    yield "Compare, precision"
    user.click("Orders")
    fitted()
    yield "Compare, orders"
    user.click("Pairs")
    yield "Compare, pairs"
    user.go("Metallicity")
    fitted()
    yield "Metallicity"
    for page in ("Spectra", "Learn"):
        user.go(page)
        yield page
    user.go("Look up")
    if upload:
        user.click("Upload").upload("Spectra, or", upload).sees("flagged")
    yield "Look up, with any upload"


def every_page(folder: Path) -> pd.DataFrame:
    large = data.saved(data.catalog(45_800), folder / "large.csv")
    columns: dict[str, dict[str, float]] = {}
    with server() as (url, _), chromium() as browser:
        for title, upload in (("Sample (s)", None), ("45,800 stars (s)", large)):
            user, columns[title] = Visitor(browser, url).open(), {}
            start = time.perf_counter()
            for step in _tour(user, upload):
                columns[title][step] = round(time.perf_counter() - start, 1)
                start = time.perf_counter()
            user.context.close()
    return pd.DataFrame(columns).reset_index(names="Page")
