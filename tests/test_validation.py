"""The validation's scores, its simulated nights and its folds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hband
from hband import api, samples
from hband.spectra.measurement import MeasureSettings, measure_spectrum
from hband.validation import scores, trials
from hband.validation.document import renewed
from hband.validation.held_out import Sample
from hband.validation.night import Night, spoiled

LINE, LINE_SIGMA = 16200.0, 2.0  # angstrom


def made(misses, case=trials.AS_OBSERVED, **columns):
    """Trials that miss by these sd, of 100 K and 0.1 dex, with intervals of 1 and 2 sd."""
    table = {"case": case, "input": "ews", "cool": True, "kind": "giant", "source": "A"}
    for name, truth, sd in (("teff", 4200, 100), ("feh", -0.5, 0.1), ("logg", 2, 0.1)):
        value = truth + sd * np.array(misses, float)
        ends = {"": 0, "_lo": -2, "_hi": 2, "_lo68": -1, "_hi68": 1}
        table |= {name + end: value + k * sd for end, k in ends.items()} | {f"{name}_true": truth}
    return pd.DataFrame(table | {"flags": ""} | columns)


def test_scores_of_known_misses():
    table = made([0.5, -0.5, 1.5, 2.5, np.nan, 90], cool=[True] * 5 + [False])
    row = scores.accuracy(table).iloc[0]
    assert list(row.filter(like="Teff")) == ["150", "400", "75/50"]
    assert list(row.filter(like="[Fe/H]")) == ["0.150", "0.400", "75/50"]
    assert (row["Stars"], row["No value"]) == (5, "1/1/1")
    bins = scores.by_bin(table)
    assert list(bins["Catalog value"]) == ["Teff 4000 to 4400", "[Fe/H] -1 to -0.3"]
    assert list(bins["Teff bias"]) == ["+100", "+100"]


def test_a_star_without_a_label_is_not_a_miss():
    row = scores.judged(made([0.5, 9], feh_true=[-0.5, np.nan]))
    assert (row["[Fe/H] rms"], row["[Fe/H] covered"], row["No value"]) == (
        "0.050",
        "100/100",
        "0/0/0",
    )


def test_an_upper_limit_covers_what_is_below_it():
    table = made([5], feh_lo=-np.inf, star="x")
    row = scores.judged(pd.concat([table, made([0])], ignore_index=True))
    assert (row["[Fe/H] covered"], row["[Fe/H] width"], row["Upper limits"]) == (
        "100/50",
        "0.400",
        1,
    )
    assert scores.benchmarks(table, {"x": "X"})["[Fe/H]"].item() == "below +0.20"


def test_shifts_are_of_the_same_star_and_only_if_unflagged():
    fault = "Three cosmic rays"
    faulty = made([1.1, 2.7, 30], fault, flags=["", "", "spikes"])[::-1]
    table = scores.night_faults(pd.concat([made([1, 2, 3], trials.CLEAN), faulty]))
    row = table.set_index("Fault").loc[fault]
    assert list(row[["Unflagged", "Teff mean", "Teff rms"]]) == ["67% of 3", "+40", "50"]


def test_a_supergiant_is_right_if_flagged_or_within_its_interval():
    kinds = ["supergiant"] * 4 + ["dwarf", "warm"]
    table = made([9, 0, 9, 9, 0, 0], kind=kinds, cool=False, flags=["x", "", "", "", "x", ""])
    rates = scores.flag_rates(table).set_index("Flagged")[trials.AS_OBSERVED]
    assert rates["Supergiants"] == "25% of 4"
    assert rates["Supergiants: flagged, or log g within its interval"] == "50% of 4"
    assert rates["Those three kinds together"] == "50% of 2"


def test_log_g_is_judged_against_the_independent_value():
    references = pd.DataFrame({"Seismic": [2.4, np.nan]}, ["a", "b"])
    table = scores.gravities(made([1, 1], star=["a", "b"]), references).set_index("Input")
    assert table.loc["The catalog's log g", "log g bias"] == "-0.40"
    row = table.loc["EWs, Library S/N"]
    assert list(row[["Stars", "log g bias", "log g covered"]]) == [1, "-0.30", "0/0"]


def test_tables_without_a_mark_are_added_and_the_rest_kept():
    document = "words\n<!-- table: bins -->\nold\n<!-- end -->\n"
    text = renewed(document, {"night": pd.DataFrame({"a": [1]})})
    assert text.startswith(document) and "<!-- table: night -->\n| a |" in text


@pytest.fixture(scope="module")
def observe():
    """A flat continuum with one narrow line, on a night."""
    wavelength = np.arange(14900.0, 17300.0)
    flux = 1 - 0.5 * np.exp(-0.5 * ((wavelength - LINE) / LINE_SIGMA) ** 2)
    power = LINE / (2.355 * LINE_SIGMA)
    spectrum = hband.Spectrum(wavelength, flux, np.full(flux.size, 1e-3), power, "vacuum", 0.0)
    star = measure_spectrum(spectrum, MeasureSettings())

    def on(seed=0, **faults):
        night = replace(Night(snr=1e6, velocity_spread=0), **faults)
        return spoiled(star, night, np.random.default_rng(seed))

    return on


def line_of(spectrum):
    """Its centre and FWHM."""
    near = np.abs(spectrum.wavelength - LINE) < 50
    wavelength, flux = spectrum.wavelength[near], spectrum.flux[near]
    depth = (flux[0] + flux[-1]) / 2 - flux
    centre = np.average(wavelength, weights=depth)
    return centre, 2.355 * np.average((wavelength - centre) ** 2, weights=depth) ** 0.5


def test_noise_is_as_stated_and_the_velocity_is_not_told(observe):
    noisy = observe(snr=50)
    assert np.nanstd(noisy.flux - observe().flux) == pytest.approx(0.02, rel=0.1)
    assert np.allclose(noisy.error, 0.02) and np.allclose(np.diff(noisy.wavelength), 6.7)
    assert noisy.rv is None
    centres = [line_of(observe(seed, velocity_spread=100))[0] for seed in range(60)]
    assert np.std(centres) / LINE * 3e5 == pytest.approx(100, rel=0.25)


@pytest.mark.parametrize("power", [700, 1200, 1500])
def test_lines_have_the_true_resolving_power_whatever_is_stated(observe, power):
    spectrum = observe(resolving_power=power, stated_power=1000)
    assert LINE / line_of(spectrum)[1] == pytest.approx(power, rel=0.03)
    assert spectrum.resolving_power == 1000
    assert observe(resolving_power=power).resolving_power == power


def test_faults_have_their_stated_sizes_over_the_same_noise(observe):
    clean = observe(snr=100)
    oh = observe(snr=100, oh=0.1).flux - clean.flux
    assert np.nanmax(np.abs(oh)) == pytest.approx(0.1)
    assert np.nanmin(oh) < -0.02 and np.nanmax(oh) > 0.02
    rays = np.nan_to_num(observe(snr=100, cosmic_rays=3).flux - clean.flux)
    assert np.count_nonzero(rays) == np.count_nonzero((rays >= 0.1) & (rays <= 1)) == 3
    dimming = -2.5 * np.log10(observe(snr=100, a_v=30).flux / clean.flux)
    at = np.interp([15200, 16500], clean.wavelength, dimming)
    assert at == pytest.approx([6.09, 5.25], abs=0.01)


def test_brackett_lines_are_left_in_emission(observe):
    clean = observe()
    whole, quarter = (np.log(observe(brackett=x).flux / clean.flux) for x in (1, 0.25))
    assert clean.wavelength[np.nanargmax(whole)] == pytest.approx(16811, abs=7)  # Br 11
    assert 0.15 < np.nanmax(whole) < 0.4
    assert np.nanmax(quarter) == pytest.approx(np.nanmax(whole) / 4, rel=1e-3)


def test_drift_grows_across_the_band(observe):
    moved = line_of(observe(drift=4))[0] - line_of(observe())[0]
    assert moved == pytest.approx(-4 * 6.7 * (LINE - 16050) / 1760, rel=0.05)


def test_no_fit_has_its_own_stars_or_their_cluster_and_no_model_is_tried(giants):
    sample = Sample.of_problem(api.default_calibration().problem)
    splits = sample.splits()
    assert len(splits) == 12
    for split in splits:
        held = split.held_giants
        assert not set(held["star"]) & set(split.calibrators["star"])
        assert set(held["cluster"]) & set(split.calibrators["cluster"]) <= {""}
        assert not set(split.held_others["star"]) & set(split.others["star"])
        assert (split.calibrators["source"] == "model").sum() == 42
    assert sorted(pd.concat(x.held_giants for x in splits)["star"]) == sorted(giants["star"])
    assert sum(len(x.held_others) for x in splits) == len(samples.not_giants())


def test_a_new_instruments_calibration_has_none_of_its_stars():
    others = pd.DataFrame({"source": ["IRTF", "APOGEE"]})
    split = Sample.of(api.default_calibration().stars, others).without("IRTF")
    assert set(split.calibrators["source"]) == {"APOGEE", "model"}
    assert list(split.others["source"]) == ["APOGEE"]
    assert list(split.held_giants["source"]) == ["IRTF"] * 45


def test_trials_are_the_answers_that_users_get(giants):
    stars, fit = giants[::40].assign(kind="giant"), api.default_calibration()
    tried = trials.tried(fit, stars, api.read_input(stars, fit), "", "ews")
    columns = ["teff", "teff_lo", "feh_hi", "logg", "flags"]
    pd.testing.assert_frame_equal(tried[columns], hband.estimate(stars)[columns])
    draws = hband.posterior(stars[-1:]).samples(20_000)["teff"]
    inside = draws.between(*tried[["teff_lo68", "teff_hi68"]].iloc[-1])
    assert inside.mean() == pytest.approx(0.68, abs=0.02)


def test_the_libraries_go_only_with_the_sample(command, tmp_path):
    assert "no catalog" in command("validate", samples.CATALOG, "--spectra", tmp_path).refusal
    assert "does not hold the libraries" in command("validate", "--spectra", tmp_path).refusal


@pytest.mark.slow
def test_validate_on_a_simulated_catalog(command, tmp_path):
    """Three clusters make three folds, which are also fitted here by the public calls."""
    random, count = np.random.default_rng(0), 120
    teff, feh = random.uniform(3700, 4900, count), random.uniform(-1.5, 0.4, count)
    ews = {"Mg157": (5600 - teff) / 500, "Al167": 3 + feh}
    stars = pd.DataFrame({line: random.normal(x, 0.1) for line, x in ews.items()})
    stars = stars.assign(Mg157_err=0.05, Al167_err=0.05, teff_err=10.0, feh_err=0.02)
    stars = stars.assign(teff=random.normal(teff, 10), feh=random.normal(feh, 0.02))
    stars = stars.assign(star=[f"s{i}" for i in range(count)], cluster=list("abc") * 40)
    stars.to_csv(tmp_path / "simulated.csv", index=False)
    outcome = command("validate", tmp_path / "simulated.csv", "-o", tmp_path / "out.md")
    assert outcome.code == 0, outcome.err
    text = (tmp_path / "out.md").read_text()
    head, _, *rows = text.split("<!-- table: accuracy -->\n")[1].split("<!--")[0].splitlines()
    clean, *_, faint = (dict(zip(head.split(" | "), x.split(" | "), strict=True)) for x in rows)
    assert clean["Stars"] == "120" and "accuracy-spectra" not in text
    by_hand = pd.concat(
        hband.estimate(held, hband.fit(stars.drop(held.index), joint=True))
        for _, held in stars.groupby("cluster")
    )
    for name, label, rounding in (("teff", "Teff", 1), ("feh", "[Fe/H]", 0.002)):
        truth = by_hand[f"{name}_input"]
        rms = np.sqrt(np.mean((by_hand[name] - truth) ** 2))
        assert float(clean[f"{label} rms"]) == pytest.approx(rms, abs=rounding)
        assert float(faint[f"{label} rms"]) > 1.5 * rms
        covered = truth.between(by_hand[f"{name}_lo"], by_hand[f"{name}_hi"]).mean()
        assert clean[f"{label} covered"].startswith(f"{100 * covered:.0f}/")
