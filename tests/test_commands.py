import gzip
import io
import json
import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest

import hband
from hband import samples
from hband.catalog.select import Cuts
from hband.inference.nuts import Sampler
from hband.io import limits
from hband.io.files import File
from hband.present.relations import reproduce
from hband.relations.settings import Priors, Relation
from hband.validation.document import renewed
from hband.validation.published import beside_the_paper

FIT = ["fit", samples.CATALOG, "--target", "teff", "--lines", "CO162"]


def test_fit_json_uses_every_row_and_agrees_with_python(command, giants):
    result = json.loads(command(*FIT, "--json", "--seed", 3).out)
    fit = hband.fit(giants, target="teff", lines=["CO162"], seed=3)
    assert result["n"] == giants["CO162"].count()
    assert result["coefficients"]["a"] == pytest.approx(fit.summary().loc["a"].to_dict())
    assert result["see_clipped"] < result["see"] and result["n_clipped"] < result["n"]
    assert result["r_hat_max"] <= 1.01 and result["ess_min"] > 2000 and result["divergences"] == 0
    assert result["bic"] == pytest.approx(fit.scores.bic)


@pytest.mark.slow
def test_the_shown_command_and_python_reproduce_the_settings(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cuts = Cuts((3000, 4700), (-1, 0.6), (0, 3), ("IRTF", "APOGEE"), ("HD124897",))
    priors = Priors(4800, 1500, -200, 300, 200, 100)
    relation = Relation(
        "teff", ("CO156",), 1, cuts, (-0.2, 0.2), "normal", priors, Sampler(2, 300, 500, 7)
    )
    shell, python = reproduce(
        relation, str(samples.CATALOG), {"ew_unit": "A", "column:teff": "teff"}
    )
    assert command(*shlex.split(shell)[1:]).code == 0
    exec(python, scope := {})
    assert hband.load_fit("fit.nc").settings == scope["fit"].settings == relation


def test_typed_ews_agree_with_python(command):
    table = command(
        "estimate", "--ew", "CO162=3.1+-0.1", "--ew", "Fe166=1.2", "--feh", "-0.5+-0.1"
    ).table
    expected = hband.estimate({"CO162": (3.1, 0.1), "Fe166": 1.2}, feh=(-0.5, 0.1))
    assert table["teff"][0] == expected["teff"][0] and table["flags"].isna().all()


@pytest.mark.parametrize("ending", ["csv", "ecsv", "fits", "vot", "parquet", "xlsx"])
def test_results_keep_the_input_columns(ending, command, tmp_path, giants):
    giants[:5].assign(note="mine").to_csv(tmp_path / "in.csv", index=False)
    assert command("estimate", tmp_path / "in.csv", "-o", tmp_path / f"out.{ending}").code == 0
    back = hband.read_catalog(tmp_path / f"out.{ending}")
    assert list(back["note"]) == ["mine"] * 5 and list(back["star"]) == list(giants["star"][:5])
    np.testing.assert_allclose(back["teff_input"], giants["teff"][:5])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["fit"], "required"),
        (["fit", "nowhere.csv", "--joint"], "no file nowhere.csv"),
        (FIT[:4], "--lines"),
        ([*FIT, "--order", "7"], "invalid choice"),
        ([*FIT, "--prior", "slope=3"], "no prior slope"),
        ([*FIT, "--seed", "-1"], "seed must be"),
        ([*FIT, "-o", "no/folder/fit.nc"], "no folder"),
        ([*FIT, "-o", samples.CATALOG], "is an input"),
        (["estimate"], "either files or typed"),
        (["estimate", "--ew", "CO162=much"], "not a number"),
        (["estimate", "--ew", "CO162=3", "--ew", "Xx1=2"], "no line Xx1"),
        (["estimate", "--ew", "CO162=3+--1"], "not a possible value"),
        (["estimate", "--ew", "CO162=3", "--fit", samples.CATALOG], "not an hband fit"),
        (["estimate", "--ew", "CO162=3", "-o", "x.doc"], "cannot be written as"),
        (["measure", samples.SPECTRA, "--rv", "fast"], "--rv"),
        (["report", samples.CATALOG, "-o", samples.CATALOG], "needs a folder"),
        (["validate", "-o", samples.SITE / "README.md"], "no tables of hband's"),
        (["app", "--port", "99999"], "port"),
    ],
)
def test_a_mistake_is_one_line(words, cause, command):
    assert cause in command(*words).refusal


def test_limits(monkeypatch, giants):
    with pytest.raises(hband.HbandError, match="200,000 rows"):
        hband.fit(
            giants[["star", "teff", "CO162"]][:40].sample(200_001, replace=True), lines="CO162"
        )
    with pytest.raises(hband.HbandError, match="5,000,000 rows"):
        hband.read_catalog(File.holding("long.csv", b"teff,CO162\n" + b"1,2\n" * 5_000_001))
    with pytest.raises(hband.HbandError, match="5,000,000 pixels"):
        hband.Spectrum(np.zeros(5_000_001), np.zeros(5_000_001))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", bytes(20_000))
    for name, content in (("a.gz", gzip.compress(bytes(20_000))), ("a.zip", packed.getvalue())):
        with pytest.raises(hband.HbandError, match="once unpacked"):
            hband.read_catalog(File.holding(name, content))


@pytest.mark.slow
def test_validation_says_what_cannot_be_checked_and_keeps_the_documents_words(giants):
    table = beside_the_paper(giants.drop(columns="CO164"), "feh").set_index("Figure")
    assert table.filter(like="CO164", axis=0)["Ours"].str.startswith("cannot be checked").all()
    see = hband.fit(
        giants, target="feh", lines="Fe166", order=3, teff_range=(0, 5000)
    ).scores.see_clipped
    assert table.filter(like="Fe166: clipped", axis=0)["Ours"].iloc[0].startswith(f"{see:.2f}")
    document = "before\n<!-- table: bins -->\nold\n<!-- end -->\nafter"
    expected = document.replace("old", "| a |\n|---|\n| x\\|y |")
    assert renewed(document, {"bins": pd.DataFrame({"a": ["x|y"]})}) == expected
