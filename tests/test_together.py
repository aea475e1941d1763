"""Clusters and repeat exposures, against known truths and independent sums."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from workspaces import holding

import hband
from hband import api, samples
from hband.catalog.stars import SPECTRUM
from hband.io.files import File
from hband.joint import priors
from hband.joint.cluster import FEH, Group, Likelihoods
from hband.joint.posterior import Observed, Posteriors
from hband.validation import together
from hband.validation.night import Night, spoiled

COLUMNS = "group n feh feh_lo feh_hi feh_err_random feh_err_shared feh_spread flags"


def measured(values, error):
    """Giants whose [Fe/H] has normal errors, in a field that is even over 4.5 dex."""
    member = norm.pdf(FEH, np.asarray(values)[:, None], error) + 1e-30
    return Group(Likelihoods(member, member.mean(axis=1), np.zeros(len(member)), member))


@given(st.floats(-2.3, 0.2), st.integers(0, 99))
def test_normal_errors_give_the_textbook_mean(feh, seed):
    values = feh + 0.2 * norm.ppf((np.arange(30) + 0.5) / 30)
    found = measured(np.random.default_rng(seed).permutation(values), 0.2).summary()
    assert found["feh"] == pytest.approx(feh, abs=0.01)
    assert found["feh_err_random"] == pytest.approx(0.2 / np.sqrt(30), rel=0.15)


def test_only_the_random_error_averages_down():
    few, many = (measured(np.full(n, -1.0), 0.2).summary() for n in (10, 160))
    assert many["feh_err_random"] == pytest.approx(few["feh_err_random"] / 4, rel=0.15)
    assert many["feh_err_shared"] == pytest.approx(few["feh_err_shared"])
    assert many["feh_err_shared"] > priors.LABELS["feh"].zero_point


def test_the_intrinsic_spread_is_recovered():
    values = -1 + np.hypot(0.25, 0.1) * norm.ppf((np.arange(200) + 0.5) / 200)
    group = measured(values, 0.1)
    assert group.summary()["feh_spread"] == pytest.approx(0.25, abs=0.04)
    assert group.flags() == ["two populations, or a wide spread of [Fe/H]"]


@pytest.mark.parametrize(
    ("values", "flag"),
    [([-1.5] * 12 + [-0.3] * 8, "two populations"), ([-1, -1], "too few"), ([-3.5] * 9, "upper")],
)
def test_doubtful_groups_are_flagged(values, flag):
    assert flag in "; ".join(measured(values, 0.15).flags())
    assert measured([-1.5] * 12 + [-0.3, 0.4, -3], 0.15).flags() == []


def test_a_star_that_says_nothing_has_a_flat_likelihood():
    calibration = api.default_calibration().for_ews
    size, unknown = calibration.giants.means.shape[-1], np.full((1, 3), np.nan)
    observed = Observed.of(np.ones((1, size)), 1e5 * np.eye(size)[None])
    member = Likelihoods.of(Posteriors.of(calibration, observed, unknown, unknown)).member[0]
    assert np.ptp(FEH[member > 0]) > 2.5
    assert member[member > 0].min() > 0.98 * member.max()


def test_field_giants_and_dwarfs_do_not_drag_the_mean(giants):
    members = giants.query("cluster == 'M5' and teff < 4700").head(20)
    dwarfs = samples.not_giants().query("kind == 'dwarf'").head(3)
    mixed = pd.concat([members, giants.query("cluster == 'M67'").head(3), dwarfs.filter(members)])
    groups, stars = hband.cluster(mixed, members=True)
    assert groups["feh"][0] == pytest.approx(hband.cluster(members)["feh"][0], abs=0.03)
    assert groups["feh"][0] == pytest.approx(members["feh"].mean(), abs=0.15)
    assert list(stars["p_member"] > 0.5) == [True] * 20 + [False] * 6


def test_known_values_are_used(giants):
    stars = giants.query("cluster == 'M3'").head(15)[["star", "teff", "CO162", "Fe166"]]
    free, known = (
        hband.cluster(x).iloc[0] for x in (stars, stars.assign(known_teff=stars["teff"]))
    )
    assert known["feh_err_random"] < free["feh_err_random"]
    stated = hband.cluster(stars.assign(known_feh=-1.2, known_feh_err=0.02))
    assert stated["feh"][0] == pytest.approx(-1.2, abs=0.02)


def test_a_star_listed_twice_counts_once(giants):
    stars = giants.query("cluster == 'M71'")
    assert hband.cluster(pd.concat([stars, stars]))["n"][0] == len(stars)


def test_the_cluster_command(command, giants, tmp_path):
    catalog, members = tmp_path / "stars.csv", tmp_path / "members.csv"
    stars = giants[giants["cluster"].isin(["M71", "N2158"]) | (giants.index < 2)]
    stars.to_csv(catalog, index=False)
    groups = command("cluster", catalog, "--by", "cluster", "--members", members).table
    assert list(groups) == COLUMNS.split()
    assert dict(zip(groups["group"], groups["n"], strict=True)) == {"M71": 6, "N2158": 10}
    written = pd.read_csv(members)
    assert list(written["p_member"].notna()) == list(written["group"].notna())
    assert len(written) == len(stars)
    assert "no column nope" in command("cluster", catalog, "--by", "nope").refusal
    assert command("cluster", catalog, "--members", catalog).refusal
    assert "same file" in command("cluster", catalog, "--members", members, "-o", members).refusal
    assert "hband cluster" in command("estimate", catalog).err


@given(st.lists(st.tuples(st.floats(2, 4), st.floats(0.05, 1)), min_size=2, max_size=6))
def test_ews_combine_by_inverse_variance(pairs):
    rows = pd.DataFrame(pairs, columns=["CO162", "CO162_err"]).assign(star="a")
    weight = rows["CO162_err"] ** -2
    row = api.read_input(rows, api.default_calibration(), combine=True).iloc[0]
    assert row["CO162"] == pytest.approx(np.average(rows["CO162"], weights=weight), abs=1e-3)
    assert row["CO162_err"] == pytest.approx(weight.sum() ** -0.5, abs=1e-3)


def test_combining_keeps_order_and_what_exposures_agree_on(command, tmp_path):
    path = tmp_path / "ews.csv"
    path.write_text(
        "star,CO162,CO162_err,Fe166,airmass,id,known_teff\n"
        "b,3.0,0.1,1.0,1.1,1234567890123456789,4300\nalone,2.0,0.1,0.5,1.2,7,\n"
        "b,3.2,0.1,,1.3,1234567890123456789,\nc,1.0,0.1,1.0,1,8,4000\nc,4.0,0.1,1.0,1,8,4500\n"
    )
    assert "--combine" in command("estimate", path).err
    outcome = command("estimate", path, "--combine")
    table = outcome.table.set_index("star")
    assert "--combine" not in outcome.err
    assert list(table["exposures"].items()) == [("b", 2), ("alone", 1), ("c", 2)]
    assert list(table.loc["b", ["CO162", "Fe166", "known_teff"]]) == [3.1, 1.0, 4300]
    assert table["id"]["b"] == 1234567890123456789 and np.isnan(table["airmass"]["b"])
    assert "disagree" not in str(table["flags"]["b"])
    assert "exposures disagree" in table["flags"]["c"] and "different known" in table["flags"]["c"]
    assert table["teff"]["alone"] == command("estimate", path).table["teff"][1]


def test_rows_without_names_are_not_one_star():
    with pytest.warns(hband.HbandWarning, match="nothing to combine"):
        assert len(hband.estimate(pd.DataFrame({"CO162": [3.0, 3.1]}), combine=True)) == 2


def exposures(name, moving):
    star = api.measured_whole([samples.SPECTRA / f"{name}_giant.csv"])[SPECTRUM][0]
    return together.exposures(star, np.random.default_rng(1), moving=moving)


@pytest.mark.slow
@pytest.mark.parametrize("moving", [False, True])
@pytest.mark.parametrize("name", ["M5", "M67"])
def test_sixteen_exposures_agree_with_their_sum(name, moving):
    each, summed = exposures(name, moving)
    relation = api.load_fit(next(samples.FITS.glob("teff-CO162-1-*.nc")))
    for options in ({}, {"ews_only": True}, {"fit": relation}):
        found = hband.estimate(each, combine=True, **options)
        expected = hband.estimate(summed, **options).iloc[0]
        assert len(found) == 1 and "disagree" not in found["flags"][0]
        for label in ("teff",) if "fit" in options else ("teff", "feh"):
            sd = (expected[f"{label}_hi"] - expected[f"{label}_lo"]) / 4
            assert found[label][0] == pytest.approx(expected[label], abs=sd)


def test_another_stars_exposure_is_flagged():
    ours, other = exposures("M5", True)[0], exposures("N6791", True)[0]
    flags = hband.estimate([*ours[:4], other[0]], combine=True)["flags"][0]
    assert "the exposures disagree: exposure 5" in flags


@pytest.mark.slow
def test_the_page_combines_and_groups(page, giants):
    stars = giants[giants["cluster"] == "M71"]
    twice = pd.concat([stars, stars.head(1)])
    files = [File.holding("stars.csv", twice.to_csv(index=False).encode())]
    app = page("lookup", workspace=holding("lookup", files))
    assert ["Combine exposures" in x.value for x in app.info] == [True, False]
    app.toggle("combine").set_value(True).run()
    assert list(app.dataframe[0].value["teff"]) == list(hband.estimate(twice, combine=True)["teff"])
    app.session_state["lookup_view"] = "As a cluster"
    app.run()
    assert not app.exception
    pd.testing.assert_frame_equal(
        app.dataframe[-1].value, hband.cluster(twice, by="cluster"), check_dtype=False
    )


def test_labels_may_only_name_stars_or_groups():
    files = ["M5_giant.csv", "M67_giant.csv", "N6791_giant.csv"]
    named = pd.DataFrame({"file": files, "star": ["a", "b", "b"]})
    assert list(hband.estimate(samples.SPECTRA, labels=named, combine=True)["exposures"]) == [1, 2]
    fields = pd.DataFrame({"file": files, "field": [1, 2, 2]})
    groups = hband.cluster(samples.SPECTRA, labels=fields, by="field")
    assert groups[["group", "n"]].to_numpy().tolist() == [["1", 1], ["2", 2]]


@pytest.mark.slow
def test_a_fault_that_no_exposure_shows_alone_is_corrected():
    star = api.measured_whole([samples.SPECTRA / "M67_giant.csv"])[SPECTRUM][0]
    clean, faulty = (
        hband.estimate(
            [replace(spoiled(star, night, np.random.default_rng(i)), star="a") for i in range(16)],
            combine=True,
        ).iloc[0]
        for night in (Night(25), Night(25, brackett=0.25))
    )
    assert "Brackett" in faulty["notes"] and "Brackett" not in clean["notes"]
    assert faulty["feh"] == pytest.approx(clean["feh"], abs=clean["feh_err"])


def test_a_combined_star_keeps_the_notes_that_all_its_exposures_have():
    files = [samples.SPECTRA / "M67_giant.csv"] * 2
    spectra = [hband.read_spectrum(file) for file in files]
    exposures = hband.measure(spectra, mask_regions=[(15500, 15510)])
    exposures.loc[0, "notes"] += "; thin cloud"
    star = hband.estimate(exposures, combine=True)
    assert star["notes_input"][0].startswith("2 exposures combined; ")
    assert "thin cloud" not in star["notes_input"][0]
    assert "masked the observed wavelengths 15500-15510" in hband.method(star).text
