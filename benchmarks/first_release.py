"""A large catalog against hband 0.1.0, which took EWs as exact and stars as independent."""

import os
import subprocess
import time
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import data
from benchmarks.work import HBAND
from hband import samples
from tests.browser import Visitor, chromium, expect, server

_COMMIT = "422f37d"


def _compare(browser: Any, catalog: Path, where: dict[str, Any]) -> float:
    with server(**where) as (url, _):
        user = Visitor(browser, url).open("catalog").upload("Your own catalog", catalog)
        page = user.sees("45,800").settle().go("Compare").page
        start = time.perf_counter()
        page.get_by_role("button", name="Run fits").click()
        page.get_by_test_id("stProgress").wait_for()
        expect(page.get_by_test_id("stProgress")).to_have_count(0, timeout=900_000)
        user.settle().sees("Tick a row")
        taken = time.perf_counter() - start
        assert "not fitted yet" not in page.get_by_test_id("stMain").inner_text()
        user.context.close()
    return taken


def _command(where: dict[str, Any], *words: object) -> float:
    start = time.perf_counter()
    subprocess.run([*HBAND, *map(str, words)], check=True, capture_output=True, **where)
    return time.perf_counter() - start


def large_catalog(folder: Path) -> pd.DataFrame:
    (old := folder / "first_release").mkdir()
    archive = subprocess.check_output(["git", "archive", _COMMIT], cwd=samples.SITE)
    subprocess.run(["tar", "x"], input=archive, cwd=old, check=True)
    catalog, times = data.saved(data.catalog(45_800), folder / "large.csv"), {}
    with chromium() as browser:
        for name, code in (("hband (s)", samples.SITE), ("0.1.0 (s)", old)):
            where = {"cwd": code, "env": os.environ | {"PYTHONPATH": str(code)}}
            fit = ("fit", samples.CATALOG, "--target", "teff", "--lines", "CO162")
            for errors in ([], ["--exact-ews"])[: 1 + (code != old)]:
                for groups in ([], ["--by-metallicity"]):
                    _command(where, *fit, *errors, *groups)  # compiles the models
            report = ("report", catalog, "--draws", 500, "-o", folder / f"report {name}")
            times[name] = [_compare(browser, catalog, where), _command(where, *report)]
    table = pd.DataFrame(times, ["Compare, 17 lines", "`report --draws 500`"])
    ratios = [f"{x:.2f}" for x in table["hband (s)"] / table["0.1.0 (s)"]]
    return table.round(1).assign(Ratio=ratios).reset_index(names="45,800 stars")
