"""A relation knows where it holds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from least_squares import catalog, quick_fit

import hband
from hband import api, samples
from hband.joint import cross_check
from hband.present.single_lines import paper_forms, single_line_results

LABELS = ["teff", "feh", "logg"]


@pytest.fixture
def co162():
    return paper_forms()["Teff from CO162, linear"]


@pytest.fixture
def looked_up(monkeypatch):
    """The number of stars in each joint look-up that a check makes."""
    counts, answers = [], cross_check.answers

    def counted(fit, stars, spectra):
        counts.append(len(stars.ews))
        return answers(fit, stars, spectra)

    monkeypatch.setattr(cross_check, "answers", counted)
    return counts


@pytest.mark.parametrize("prefix", ["", "known_"])
@pytest.mark.parametrize(
    ("name", "label", "values"),
    [("teff", "Teff", [4300, 6000]), ("feh", "[Fe/H]", [0, -1.8]), ("logg", "log g", [2, 4.6])],
)
def test_a_stated_value_is_checked_and_changes_nothing(co162, prefix, name, label, values):
    result = hband.estimate(pd.DataFrame({"CO162": 3.0, prefix + name: values}), co162)
    assert list(result["flags"]) == ["", f"{label} outside the calibrated range"]
    assert result["teff"].nunique() == 1 and f"{label} from" not in result["notes"][0]


def test_a_known_value_outranks_the_catalogs_and_a_placeholder_is_none(co162):
    stars = pd.DataFrame({"CO162": 3.0, "teff": [0, 4300], "feh": -2.0})
    result = hband.estimate(stars, co162, feh=0)
    assert list(result["flags"]) == ["", ""]
    assert list(result["notes"].str.contains("Teff from")) == [True, False]


def test_with_nothing_to_check_by_the_assumption_is_stated(co162, monkeypatch):
    monkeypatch.setattr(api, "default_calibration", None)  # so that opening it fails
    monkeypatch.setattr("hband.intake.default_calibration", None)
    row, feh = hband.estimate({"CO162": (3, 0.1)}, co162).iloc[0], co162.stars["feh"]
    assert row["flags"] == "" and row["notes"].startswith("assumes a giant, Teff from")
    assert row["notes"].endswith(f"[Fe/H] from {feh.min():+.2f} to {feh.max():+.2f}")


def test_the_other_lines_show_metal_poor_stars(co162, giants):
    giants = giants.dropna(subset="CO162")
    result = hband.estimate(giants.drop(columns=LABELS), co162)
    flagged = result["flags"].str.contains("put [Fe/H] outside", regex=False)
    assert flagged[giants["feh"] < -1.4].mean() > 0.9 and flagged[giants["feh"] > -0.8].mean() < 0.1
    alone = hband.estimate(giants[["CO162", "CO162_err"]], co162)
    np.testing.assert_array_equal(result["teff"], alone["teff"])


def test_the_other_lines_show_dwarfs(co162):
    dwarfs = samples.not_giants().query("kind == 'dwarf'").dropna(subset="CO162")
    result = hband.estimate(dwarfs.assign(teff=4300, feh=0), co162)
    assert result["flags"].str.contains("do not look like a cool giant").mean() > 0.8


def test_a_spectrum_is_checked_whole(co162):
    metal_poor = quick_fit(hband.sample_catalog().query("feh < -1.5"), "teff", ("CO162",))
    spectrum = samples.SPECTRA / "M67_giant.csv"
    assert "put [Fe/H] outside" in hband.estimate(spectrum, metal_poor)["flags"][0]
    assert "[Fe/H]" not in hband.estimate(spectrum, co162)["flags"][0]


def test_only_stars_that_need_it_are_looked_up(co162, looked_up):
    stars = pd.DataFrame({"CO162": [3, 3, 3, np.nan], "Fe166": [1, 1, np.nan, 1]})
    hband.estimate(stars.assign(teff=4300, feh=[0, np.nan, np.nan, np.nan], logg=2), co162)
    assert looked_up == [1]
    own_band = "R=1200 Fe166=16400-16420/16500-16520/16600-16620"
    assert "assumes a giant" in hband.estimate(stars.assign(ew_recipe=own_band), co162)["notes"][0]
    assert looked_up == [1]


def test_one_look_up_serves_the_table_of_relations(giants, looked_up):
    star = giants[giants["star"] == "HD122563"].drop(columns=LABELS)
    table = single_line_results(star, paper_forms(), np.nan)
    assert len(table) > 3 and looked_up == [1]
    again = single_line_results(star, paper_forms(), np.nan, hband.posterior(star))
    assert list(again["Value"]) == list(table["Value"]) and looked_up == [1]
    assert "the lines" in table["Remarks"][0] and "the lines" in again["Remarks"][0]


@settings(max_examples=8)
@given(st.floats(3.8, 5), st.sampled_from([-1, 1]), st.integers(2, 3), st.booleans())
def test_an_ew_past_a_turning_point_is_flagged(peak, sign, order, two_lines):
    random = np.random.default_rng(1)
    x, z = np.linspace(1, 5.5, 80), random.uniform(1, 2, 80)
    teff = 4200 + sign * 50 * (x - peak) ** 2 + random.normal(0, 2, 80)
    form = (("CO162", "Fe166"), 2) if two_lines else (("CO162",), order)
    fit = quick_fit(catalog(teff=teff, CO162=x, Fe166=z), "teff", *form)
    stars = pd.DataFrame({"CO162": [1.5, peak - 0.2, peak + 0.2], "Fe166": 1.5})
    flags = hband.estimate(stars[list(form[0])], fit)["flags"]
    assert list(flags.str.contains("turning point")) == [False, False, True]


def test_an_answer_that_is_only_the_calibrators_mean_is_flagged(co162):
    flags = hband.estimate(pd.DataFrame({"CO162": 3, "CO162_err": [0.5, 10]}), co162)["flags"]
    assert list(flags) == ["", "CO162 is too uncertain to say much"]


def test_impossible_results_are_flagged_though_the_ews_are_in_range():
    random = np.random.default_rng(2)
    x, apart = random.uniform(1, 5, 60), random.normal(0, 0.1, 60)
    teff = 4200 + 1500 * apart + random.normal(0, 20, 60)
    fit = quick_fit(catalog(teff=teff, CO162=x, CO156=x + apart), "teff", ("CO156", "CO162"))
    assert "impossible Teff" in hband.estimate({"CO156": 3, "CO162": (3, 10)}, fit)["flags"][0]
    stars = pd.DataFrame({"CO156": [3, 4, 2], "CO162": [3, 3, 4]})
    assert list(hband.estimate(stars, fit)["flags"]) == [
        "",
        "the result is outside the calibrated range",
        "impossible Teff, or an interval that holds one",
    ]
