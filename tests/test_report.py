"""The report, and users' text staying text wherever it goes."""

import io
import json
import shlex

import openpyxl
import pandas as pd
import pytest
from browser import CHROMIUM, Visitor, chromium, expect

import hband
from hband import cli
from hband.io.files import File
from hband.io.tables.write import table_bytes

NASTY = ["=1+1", "<b>x</b></script>", "![x](y)", "$_%&"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    giants = (
        hband.sample_catalog().query("feh > -1").filter(["star", "teff", "feh", "CO162", "Fe166"])
    )
    giants.iloc[:4, 0] = NASTY
    giants.iloc[:4, 1] = 2500  # so that they are listed as outliers
    giants.to_csv(folder / "<i>mine.csv", index=False)
    words = ["--overlay", "teff:CO162=5200,-220", "--seed", "5", "-o", str(folder / "out")]
    assert cli.main(["report", str(folder / "<i>mine.csv"), *words]) == 0
    return folder / "out"


@pytest.mark.slow
def test_it_holds_tables_fits_and_what_reproduces_them(report):
    lines = pd.read_csv(report / "tables" / "teff-lines.csv").set_index("Line")
    fit = hband.load_fit(next(report.glob("fits/teff-CO162-1-*.nc")))
    assert lines.loc["CO162", "Clipped SEE (K)"] == round(fit.scores.see_clipped)
    assert (report / "tables" / "teff-CO162-groups.tex").read_text().startswith(r"\begin{tabular}")
    about = json.loads((report / "settings.json").read_text())
    again = cli.parser().parse_args(shlex.split(about["command"])[1:])
    assert (
        again.seed == fit.settings.sampler.seed == 5 and again.overlay and about["versions"]["pymc"]
    )


@pytest.mark.slow
def test_names_stay_text_in_its_tables(report):
    outliers = report / "tables" / "teff-CO162-outliers"
    assert "'=1+1" in outliers.with_suffix(".csv").read_text()
    assert set(NASTY) <= set(hband.read_catalog(outliers.with_suffix(".csv"))["star"])
    latex = outliers.with_suffix(".tex").read_text()
    assert r"\$\_\%\&" in latex and "<b>" not in latex


def test_names_stay_text_in_a_workbook():
    content = table_bytes(pd.DataFrame({"star": NASTY, "CO162": 3.0}), "xlsx")
    cells = openpyxl.load_workbook(io.BytesIO(content)).active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in NASTY]
    assert list(hband.read_catalog(File.holding("x.xlsx", content))["star"]) == NASTY


@pytest.mark.slow
def test_a_users_own_files_are_not_replaced(report, tmp_path, command):
    (tmp_path / "report.html").write_text("mine")
    assert (
        "would replace" in command("report", report.parent / "<i>mine.csv", "-o", tmp_path).refusal
    )
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
@pytest.mark.slow
def test_it_opens_offline_and_its_plots_download(report, tmp_path):
    with chromium() as browser:
        reader = Visitor(browser, "file:")
        reader.page.goto((report / "report.html").as_uri())
        expect(reader.page.locator("h1")).to_have_text("hband report: <i>mine.csv")
        expect(reader.page.get_by_role("cell", name=NASTY[1]).first).to_be_attached()
        assert reader.download("SVG", tmp_path / "a.svg").read_text().startswith("<svg")
        assert reader.download("PNG", tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
        assert not reader.faults
