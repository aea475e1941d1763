"""The report, and users' text staying text wherever it goes."""

import io
import json
import shlex
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from browser import CHROMIUM, Visitor, chromium, expect

import hband
from hband import cli, samples
from hband.inference.progress import silent
from hband.io.files import File
from hband.io.tables.write import table_bytes
from hband.present.report import lookup
from hband.relations.settings import Relation, relation_problem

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


@pytest.mark.slow
def test_its_command_makes_the_same_tables(tmp_path, monkeypatch, giants):
    monkeypatch.chdir(tmp_path)
    (data := tmp_path / "my data").mkdir()
    stars = giants.query("feh > -1").filter(["star", "teff", "CO162"]).iloc[::6]
    stars.to_csv(data / "stars.csv", index=False)
    bands = pd.read_csv(Path(hband.__file__).with_name("bands.csv"))
    bands.drop(columns="strongest").to_csv(data / "bands.csv", index=False)
    words = ["--bands", "my data/bands.csv", "--exclude", stars["star"].iloc[0], "--draws", "100"]
    words += ["--prior", "teff:slope_sd=20", "--tune", "100", "-o", "first"]
    assert cli.main(["report", "my data/stars.csv", *words]) == 0
    about = json.loads(Path("first/settings.json").read_text())
    assert "my data/bands.csv" in about["command"]
    assert cli.main(shlex.split(about["command"])[1:]) == 0
    first, again = (
        {path.name: path.read_bytes() for path in Path(folder, "tables").iterdir()}
        for folder in ("first", "report")
    )
    assert first == again and {"lookup.csv", "teff-CO162-covariance.csv"} <= set(first)
    fit = hband.load_fit(next(Path("report/fits").glob("teff-CO162-1-*")))
    assert (fit.settings.priors.slope_sd, len(fit.stars)) == (20, len(stars) - 1)


def test_the_samples_path_reads_as_the_sample(giants):
    read = hband.read_catalog(samples.SITE / "sample_data/giants.csv")
    relation = Relation("teff", ("CO162",))
    assert relation_problem(read, relation).key == relation_problem(giants, relation).key


def test_a_long_catalog_is_sampled_and_says_so(giants, monkeypatch):
    monkeypatch.setattr(lookup, "MOST_STARS", 5)
    results = lookup.looked_up(giants.assign(star="x" + giants["star"]), 0, silent)
    assert not results["calibrator"].any()
    assert lookup.summary_text(results, 200_000).startswith("A random 5 of 200,000 stars")
