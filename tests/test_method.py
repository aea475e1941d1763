"""A relation that others can reuse, and the method paragraph."""

import io
import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import hband
from hband import samples
from hband.dashboard.text import escaped
from hband.dashboard.workspace import Workspace
from hband.io.tables.write import table_bytes
from hband.present.references import REFERENCES
from hband.present.relations import results_text, reusable_table
from hband.present.reuse import covariance_table

STAR = {"CO162": (3.1, 0.1), "Fe166": 1.2}


def shipped(pattern):
    return hband.load_fit(min(samples.FITS.glob(f"{pattern}-*.nc")))


@pytest.mark.parametrize(
    "form", ["feh-Fe166-3", "teff-CO162-1", "teff-CO162-5", "teff-CO162-groups"]
)
def test_the_printed_numbers_give_the_value_and_error_of_the_draws(form):
    fit = shipped(form)
    table = pd.read_csv(io.BytesIO(table_bytes(reusable_table(fit), "CSV")), index_col=0)
    for group, name in enumerate([f"[{x}]" for x in fit.settings.group_names] or [""]):
        names = [letter + name for letter in fit.settings.letters]
        mean = table.loc[names, "Mean"].to_numpy(float)
        covariance = table.loc[names, [f"Cov. with {x}" for x in names]].to_numpy(float)
        for ew in [1.5, *np.linspace(*fit.ew_range()[:, 0], 7)]:
            terms, draws = ew ** np.arange(len(names)), fit.mean_draws(np.array([[ew]]), group)
            assert terms @ mean == pytest.approx(draws.mean(), abs=0.02 * draws.std())
            assert np.sqrt(terms @ covariance @ terms) == pytest.approx(draws.std(), rel=0.01)
    assert table.loc["Resolving power", "Valid for"] == "R = 1200"
    assert covariance_table(fit).to_string(index=False) in results_text(fit)


def test_a_joint_fit_has_no_covariance():
    with pytest.raises(hband.HbandError, match="joint fit"):
        hband.load_fit(samples.JOINT).covariance()


def test_a_relation_is_described_by_its_own_settings():
    fit = shipped("teff-CO162-groups")
    text = hband.method(fit).text
    for part in (fit.digest, fit.census, "-0.3, 0.3", f"made with hband {fit.versions['hband']}"):
        assert part in text


def test_a_look_up_states_known_values_and_refuses_another_fit():
    result = hband.estimate(STAR, feh=(-0.5, 0.1))
    written = hband.method(result)
    assert "(-0.5 +/- 0.1 dex)" in written.text and "NUTS" not in written.text
    assert "1 star from equivalent widths (CO162, Fe166)" in written.text
    assert "ness2015" in written.bibtex and "ghosh" not in written.bibtex
    assert hband.method(hband.posterior(STAR, feh=(-0.5, 0.1))) == written
    with pytest.raises(hband.HbandError, match="was made by the fit"):
        hband.method(result, shipped("teff-CO162-1"))


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ({}, "velocity was taken as zero for 2 stars. Intervals"),
        ({"rv": 20}, "velocity was supplied for 2 stars."),
        ({"rv": "auto"}, "velocity was measured from the lines for 2 stars."),
        ({"mask_regions": [(16100, 16120), (20000, 20010)]}, "16100-16120 angstrom in 2 stars."),
        ({"resolving_power": 900, "ews_only": True}, "2 stars were restored from R = 900."),
        ({"combine": True}, "2 exposures of 1 star"),
    ],
)
def test_a_look_up_states_how_its_spectra_were_prepared(options, sentence):
    spectrum = hband.read_spectrum(samples.SPECTRA / "M67_giant.csv")
    assert sentence in hband.method(hband.estimate([spectrum] * 2, **options)).text


def test_a_cluster_is_described(giants):
    groups, members = hband.cluster(giants.tail(8), members=True)
    assert "1 group (8 stars)" in hband.method(groups).text
    assert "8 stars from equivalent widths" in hband.method((groups, members)).text


@pytest.mark.slow
@pytest.mark.parametrize("name", ["calibrate", "metallicity", "lookup"])
def test_the_pages_write_it_only_when_opened(page, name):
    assert not any("digest" in x.value for x in page(name).code)
    key = "method_star" if name == "lookup" else "method_fit"
    app = page(name)
    app.session_state[key] = True
    assert any("digest" in x.value for x in app.run().code)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bibtex"), reason="needs TeX")
def test_every_reference_compiles(tmp_path):
    (tmp_path / "r.bib").write_text("\n".join(x.bibtex(key) for key, x in REFERENCES.items()))
    (tmp_path / "p.tex").write_text(
        r"\documentclass{article}\begin{document}\nocite{*}"
        r"\bibliographystyle{plain}\bibliography{r}\end{document}"
    )
    latex = ["pdflatex", "-halt-on-error", "p"]
    for words in (latex, ["bibtex", "p"], latex):
        subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "p.bbl").read_text().count(r"\bibitem") == len(REFERENCES)


@pytest.mark.slow
def test_the_json_has_the_covariance_and_validity(command, giants):
    words = ["--target", "teff", "--lines", "CO162", "--order", 2, "--draws", 100, "--json"]
    about = json.loads(command("fit", samples.SITE / "sample_data/giants.csv", *words).out)
    assert about["covariance"]["b"]["b"] == pytest.approx(about["coefficients"]["b"]["sd"] ** 2)
    assert about["validity"]["ew"]["CO162"] == [giants["CO162"].min(), giants["CO162"].max()]


@pytest.mark.slow
def test_the_report_takes_the_pages_priors(page):
    space = Workspace()
    space.settings.priors["feh"] = {"slope_sd": 3.0, "intercept_sd": -1.0}
    app = page("compare", workspace=space)
    app.session_state["compare_view"] = "Report"
    assert not app.run().exception
    assert any(escaped("defaults, but feh:slope_sd = 3.") in x.value for x in app.caption)
