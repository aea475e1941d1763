"""Pages in Chromium."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import data
from tests.browser import Visitor, chromium, server

_ONE_PLOT = [sys.executable, "-m", "streamlit", "run", str(Path(__file__).with_name("one_plot.py"))]
_ONE_PLOT += ["--server.headless=true", "--server.port"]
_ANSWER = """() => [
    document.querySelector("[data-testid=stMetricValue]")?.innerText,
    JSON.stringify(document.querySelector(".js-plotly-plot")?.data?.at(-1)),
]"""


def seconds(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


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


def every_page(folder: Path) -> pd.DataFrame:
    large = data.saved(data.catalog(45_800), folder / "large.csv")
    columns = {}
    with server() as (url, _), chromium() as browser:
        for title, path in (("Sample (s)", None), ("45,800 stars (s)", large)):
            user = Visitor(browser, url).open()

            def fitted(user: Any = user, path: Path | None = path) -> None:
                if path:
                    user.click("Run fit")

            steps = {
                "Catalog, with any upload": lambda u, path=path: (
                    u.go("Catalog")
                    and path
                    and u.upload("Your own catalog", path).sees("45,800 rows").settle()
                ),
                "Catalog, all lines": lambda u: u.click("All lines"),
                "Calibrate, with its fit": lambda u: u.go("Calibrate") and fitted(),
                "Calibrate, a second line added": lambda u: (
                    u.choose("Second line", "Fe166") and fitted()
                ),
                "Calibrate, residuals": lambda u: u.click("Residuals"),
                "Compare, 17 lines": lambda u: u.go("Compare") and fitted(),
                "Compare, precision": lambda u: u.click("Precision"),
                "Compare, orders": lambda u: u.click("Orders") and fitted(),
                "Compare, pairs": lambda u: u.click("Pairs"),
                "Metallicity": lambda u: u.go("Metallicity") and fitted(),
                "Spectra": lambda u: u.go("Spectra"),
                "Learn": lambda u: u.go("Learn"),
                "Look up, with any upload": lambda u, path=path: (
                    u.go("Look up")
                    and path
                    and u.click("Upload").upload("Spectra, or", path).sees("flagged")
                ),
            }
            columns[title] = {
                name: round(seconds(lambda f=f, user=user: f(user)), 1) for name, f in steps.items()
            }  # type: ignore[misc]
            user.context.close()
    return pd.DataFrame(columns).reset_index(names="Page")
