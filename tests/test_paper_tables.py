"""Results describe themselves in every format, and are fit for a journal."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

import hband
from hband import samples
from hband.api import default_calibration
from hband.cli import terminal
from hband.present.export import exported

NAMES = ["α Boo $_%&#", r"\input{x} ^~", "[1] Müller--Ø", '* 星 😀\x00\n<b>|"`']


@pytest.fixture(scope="module")
def stars():
    result = hband.estimate(hband.sample_catalog().head(4).assign(star=NAMES))
    result[["teff", "teff_lo", "teff_hi"]] = [4321.4, 4200.0, 4440.0]
    result[["feh", "feh_lo", "feh_hi"]] = [-0.512, -0.9, -0.3]
    result.loc[1, "feh_lo"] = -np.inf
    result["flags"] = ["", "odd; 5% off", "odd", ""]
    return result


@pytest.mark.filterwarnings("ignore::astropy.units.UnitsWarning")
@pytest.mark.parametrize("ending", ["ecsv", "fits", "vot", "parquet", "mrt"])
def test_a_result_describes_itself_and_reads_back(ending, stars, tmp_path):
    path = tmp_path / f"x.{ending}"
    hband.write_table(stars.assign(star=list("abcd")), path)
    back = Table.read(path, format="ascii.mrt" if ending == "mrt" else None)
    assert back["teff"].unit == "K" and str(back["feh"].unit) in ("dex", "dex(---)")
    assert back["CO162"].unit.to("nm") == pytest.approx(0.1)
    assert back["teff_lo"].description == stars.attrs["descriptions"]["teff_lo"]
    said = path.read_text().splitlines()[0] if ending == "mrt" else str(back.meta)
    assert hband.__version__ in said and default_calibration().digest in said
    ours = hband.read_catalog(path)
    for name in ("teff", "feh", "logg", "CO162", "CO162_err"):
        assert list(ours[name]) == list(back[name]) == list(stars[name])


def test_pandas_finds_it_in_parquet(stars, tmp_path):
    hband.write_table(stars, tmp_path / "x.parquet")
    assert pd.read_parquet(tmp_path / "x.parquet").attrs == stars.attrs


def test_an_inputs_metadata_does_not_pass_for_the_results(stars):
    old = stars.copy()
    old.attrs |= {"calibration": "old", "hband_version": "0", "descriptions": {"teff": "old"}}
    new = hband.estimate(old).attrs
    assert new["calibration"] == default_calibration().digest
    assert new["hband_version"] == hband.__version__ and "old" not in new["descriptions"].values()


def test_mrt_flags_limits_and_is_ascii(stars):
    back = Table.read(exported(stars, "MRT").decode("ascii").splitlines(), format="ascii.mrt")
    assert list(back["l_feh_hi"].filled("")) == ["", "<", "", ""]
    assert list(back["feh_lo"].mask) == [False, True, False, False]


def test_latex_rounds_to_the_errors(stars):
    text = exported(stars, "LaTeX", "star,teff,feh,CO162").decode("ascii")
    for part in (r"$4320 \pm 120$", "$-0.51^{+0.21}_{-0.39}$", "$< -0.30$", r"script{a,b}"):
        assert part in text
    assert r"95\%" in text and r"CO162: $\pm$ is one standard" in text and r"\log g" not in text


def test_columns_are_chosen_or_refused(command):
    words = ("estimate", "--ew", "CO162=3", "--columns")
    assert list(command(*words, "feh,star").table) == ["feh", "star"]
    assert "no column mass" in command(*words, "mass").refusal


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_latex_compiles_and_fits_the_page(stars, tmp_path):
    groups = hband.cluster(hband.sample_catalog().head(8), members=True)
    plain = pd.DataFrame({"name": NAMES})
    tables = [stars, *groups, plain, hband.measure(samples.SPECTRA), stars.iloc[[0, 1, 2, 3] * 20]]
    for index, table in enumerate(tables):
        hband.write_table(table, tmp_path / f"t{index}.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{longtable}\textwidth=16cm\oddsidemargin=0cm"
        r"\begin{document}"
        + "".join(rf"\input{{t{index}}}\par" for index in range(len(tables)))
        + r"\end{document}"
    )
    words = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    for _ in range(2):  # longtable learns its widths in the first run
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_a_logarithm_is_not_called_kelvin():
    for teff, unit in ((3.6, None), (4000.0, "K")):
        result = hband.estimate(pd.DataFrame({"CO162": [3.0], "teff": [teff]}))
        assert result.attrs["units"].get("teff_input") == unit


def test_a_note_clears_the_progress_bar(capfd):
    with terminal.progress_bar("Working"):
        (bar,) = terminal._bars
        bar.start_t -= 10  # as if it had run long enough to be drawn
        bar.refresh()
        terminal.tell("A note.")
    assert "\rA note.\n" in capfd.readouterr().err
