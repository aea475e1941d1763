"""The look-up from whole spectra, on real stars with simulated faults."""

import numpy as np
import pandas as pd
import pytest

import hband
from hband import samples
from hband.spectra.measurement import MeasureSettings, measure_spectrum
from hband.validation.night import Night, spoiled

M67 = samples.SPECTRA / "M67_giant.csv"


def on(night, count=6):
    star = measure_spectrum(hband.read_spectrum(M67), MeasureSettings())
    return hband.estimate([spoiled(star, night, np.random.default_rng(i)) for i in range(count)])


@pytest.fixture(scope="module")
def clean():
    return on(Night())


def test_a_spectrum_is_used_whole_unless_told_otherwise(command, giants):
    whole, ews = (command("estimate", samples.SPECTRA, *x).table for x in ([], ["--ews-only"]))
    assert set(whole["method"]) == {"spectrum"} and set(ews["method"]) == {"ews"}
    pd.testing.assert_frame_equal(whole[["file", "CO162"]], ews[["file", "CO162"]])
    catalog = giants.set_index("star").loc[whole["star"]]
    for name in ("teff", "feh", "logg"):
        assert (
            catalog[name]
            .reset_index(drop=True)
            .between(whole[f"{name}_lo"], whole[f"{name}_hi"])
            .all()
        )
    assert (whole["p_giant"] > 0.9).all() and whole["flags"].isna().all()


@pytest.mark.parametrize(
    ("night", "named"),
    [
        (Night(brackett=0.25), "Brackett"),
        (Night(oh=0.1), "OH sky"),
        (Night(cosmic_rays=3), "spike"),
        (Night(resolving_power=900, stated_power=1200), "resolving power"),
        (Night(resolving_power=900), ""),
        (Night(a_v=30), ""),
        (Night(drift=1), "drift"),
    ],
)
def test_a_nights_fault_is_corrected_and_noted(night, named, clean):
    faulty = on(night)
    shift = (faulty[["teff", "feh"]] - clean[["teff", "feh"]]).mean().abs()
    assert shift["teff"] < 50 and shift["feh"] < 0.08 and (faulty["flags"] == "").all()
    assert faulty["notes"].str.contains(named).mean() > 0.8


@pytest.mark.parametrize(
    ("night", "cause"), [(Night(brackett=1), "Brackett"), (Night(oh=1.5), "OH")]
)
def test_too_much_is_flagged_by_its_cause(night, cause):
    assert on(night, 2)["flags"].str.contains(f"too much to correct: {cause}").all()


def test_a_weak_lined_stars_velocity_is_summed_over():
    star = measure_spectrum(
        hband.read_spectrum(samples.SPECTRA / "M5_giant.csv"), MeasureSettings()
    )
    row = hband.estimate(spoiled(star, Night(snr=15), np.random.default_rng(0))).iloc[0]
    assert "summed over" in row["notes"] and "doubtful" not in row["flags"]


def test_a_known_value_that_the_lines_contradict_is_flagged():
    assert "contradict the known Teff" in hband.estimate(M67, teff=(3800, 50))["flags"][0]
    assert hband.estimate(M67, teff=(4450, 50))["flags"][0] == ""


def test_the_drawn_model_follows_the_spectrum():
    pixels = hband.posterior(M67).spectrum()
    left = pixels["flux"] - pixels["model"] - pixels["correction"]
    assert left.std() < 0.25 * pixels["flux"].std()


def test_dwarfs_are_flagged_and_cool_giants_keep_their_metallicity(library):
    """Both are calibrators, so this checks the shipped fit and not its accuracy."""
    dwarfs = hband.estimate(sorted((library / "pleiades").iterdir())[::5])
    assert (dwarfs["flags"] != "").all()
    stars = hband.api.default_calibration().stars
    models = hband.estimate(library / "model_m_giants.fits", resolving_power=22500, rv=0)
    truth = stars.loc[stars["source"] == "model", "feh"].to_numpy()
    assert np.sqrt(np.mean((models["feh"] - truth) ** 2)) < 0.25


@pytest.mark.slow
def test_a_calibration_of_ones_own_spectra(library, command, tmp_path):
    labels = pd.read_csv(library / "apogee_labels.csv")
    held = labels[labels["cluster"] == "N6819"]
    own = [library / "apogee" / name for name in labels.drop(held.index)["file"][::4]]
    path = tmp_path / "own.nc"
    labels.drop(columns=["teff_gc", "feh_gc"]).to_csv(table := tmp_path / "labels.csv", index=False)
    outcome = command("fit", *own, "--labels", table, "--joint", "-o", path)
    assert outcome.code == 0 and "whole spectra" in outcome.out and "Warning" not in outcome.err
    found = hband.estimate([library / "apogee" / name for name in held["file"]], path)
    assert set(found["method"]) == {"spectrum"}
    assert np.sqrt(np.mean((found["teff"] - held["teff"].to_numpy()) ** 2)) < 95
    assert np.sqrt(np.mean((found["feh"] - held["feh"].to_numpy()) ** 2)) < 0.15
