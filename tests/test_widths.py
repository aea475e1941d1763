"""EWs, errors and velocities, against arithmetic, Monte Carlo and a separate implementation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr

import hband
from hband import Spectrum, samples
from hband.bands import BANDS, Band, Recipe
from hband.spectra.measurement import MeasureSettings, measure_spectrum

C = 299792.458
GIANT = hband.read_spectrum(samples.SPECTRA / "M67_giant.csv")


def measured(spectrum, **settings):
    return measure_spectrum(spectrum, MeasureSettings(**settings))


@given(st.floats(0, 7))
def test_partial_pixels_are_weighted(offset):
    wave = np.arange(16000 + offset, 16400, 7)
    flux = np.where((wave > 16166) & (wave < 16235), 0.8, 1)
    recipe = Recipe((Band("box", (16100, 16140, 16175, 16220, 16260, 16300)),))
    result = measured(Spectrum(wave, flux, None, 1200, "vacuum", 0), recipe=recipe)
    assert result.widths.ew[0] == pytest.approx(9.0, abs=1e-6)


@given(st.floats(3000, 50_000), st.floats(16185, 16215))
def test_smoothing_adds_in_quadrature(power, centre):
    """A line as narrow as the instrument allows becomes a Gaussian of R = 1200."""
    wave, (own, target) = np.arange(16000, 16500, 0.05), centre / 2.35482 / np.array([power, 1200])
    flux = 1 - 0.1 * np.exp(-0.5 * ((wave - centre) / own) ** 2) / (own * np.sqrt(2 * np.pi))
    recipe = Recipe((Band("line", (16050, 16100, 16190, 16210, 16300, 16350)),))
    result = measured(Spectrum(wave, flux, None, power, "vacuum", 0), recipe=recipe)
    inside = ndtr((16210 - centre) / target) - ndtr((16190 - centre) / target)
    assert result.widths.ew[0] == pytest.approx(0.1 * inside, abs=2e-3)


@given(st.floats(-20, 20), st.floats(-0.5, 0.5), st.floats(-600, 600), st.booleans())
def test_ews_ignore_scale_slope_order_and_stated_velocity(log_scale, slope, rv, backward):
    gain = 10**log_scale * (1 + slope * (GIANT.wavelength / 16000 - 1))
    step = -1 if backward else 1
    wave, flux, error = GIANT.wavelength * (1 + rv / C), GIANT.flux * gain, GIANT.error * gain
    changed = replace(GIANT, wavelength=wave[::step], flux=flux[::step], error=error[::step], rv=rv)
    np.testing.assert_allclose(measured(changed).widths.ew, measured(GIANT).widths.ew, atol=0.02)


@pytest.mark.parametrize(("power", "pixel"), [(2000, 4.0), (20_000, 0.5)])
@pytest.mark.slow
def test_errors_and_correlations_match_monte_carlo(power, pixel):
    wave, random = np.arange(14800, 17300, pixel), np.random.default_rng(0)
    flux = 1 - 0.1 * np.sin(wave / 9) ** 8
    error = 0.01 * (1.5 + np.sin(wave / 200))
    spectrum = Spectrum(wave, flux, error, power, "vacuum", 0)
    trials = [
        measured(replace(spectrum, flux=random.normal(flux, error))).widths.ew for _ in range(900)
    ]
    claimed = measured(spectrum)
    np.testing.assert_allclose(claimed.errors, np.std(trials, axis=0), rtol=0.1)
    correlation = claimed.covariance / np.outer(claimed.errors, claimed.errors)
    assert np.abs(correlation - np.eye(17)).max() > 0.5
    np.testing.assert_allclose(correlation, np.corrcoef(np.transpose(trials)), atol=0.13)


@pytest.mark.slow
def test_ews_match_the_reference(library):
    reference = pd.read_csv(library / "reference_ew.csv")
    ours = hband.measure([library / name for name in reference["file"]])
    difference = (ours[list(BANDS)] - reference[list(BANDS)]).abs().to_numpy()
    assert np.mean(difference[np.isfinite(difference)] < 0.05) > 0.95
    assert np.mean(ours[list(BANDS)].isna() == reference[list(BANDS)].isna()) > 0.999


def velocity_misses(spectrum, trials, random):
    """At S/N 30 in each of the spectrum's pixels."""
    results = []
    for rv in random.uniform(-600, 600, trials):
        error = np.abs(spectrum.flux) / 30
        flux = random.normal(spectrum.flux, np.nan_to_num(error))
        moving = replace(
            spectrum, wavelength=spectrum.wavelength * (1 + rv / C), flux=flux, error=error, rv=None
        )
        found = measured(moving).velocity
        results.append((found.value - rv, found.error, bool(found.doubt)))
    return np.transpose(results)


def test_velocity_is_recovered_with_an_honest_error():
    cool = hband.read_spectrum(samples.SPECTRA / "N6791_giant.csv")
    miss, error, doubtful = velocity_misses(cool, 60, np.random.default_rng(0))
    assert not doubtful.any() and np.mean(np.abs(miss) < 15) >= 0.95
    assert 0.4 < np.sqrt(np.mean((miss / error) ** 2)) < 1.5


@pytest.mark.slow
def test_velocity_of_giants_that_are_not_in_the_templates(library):
    labels, random = pd.read_csv(library / "irtf_labels.csv"), np.random.default_rng(0)
    files = labels["file"][labels["calibrator"] & labels["sptype"].str.match("[KM]")]
    # The library's wavelength scales are off by 15 km/s rms, alike in both halves of the band.
    spectra = [hband.read_spectrum(library / "irtf" / name) for name in files]
    offsets = np.array([measured(spectrum, rv="auto").velocity.value for spectrum in spectra])
    miss, _, doubtful = np.hstack([velocity_misses(spectrum, 4, random) for spectrum in spectra])
    assert abs(offsets.mean()) < 8 and not doubtful.any()
    assert np.sqrt(np.mean((miss - offsets.repeat(4)) ** 2)) < 10


def test_noise_alone_has_a_wide_velocity_and_no_flag():
    flux = np.random.default_rng(1).normal(1, 0.02, GIANT.flux.size)
    result = measured(replace(GIANT, flux=flux, error=0.02 + 0 * flux, rv=None))
    assert not result.flags and result.velocity.error > 80 and "weak lines" in str(result.notes)
    unknown, at_rest = measured(replace(GIANT, rv=None)), measured(GIANT)
    assert np.nansum(unknown.errors) > np.nansum(at_rest.errors)


def test_a_wrong_stated_velocity_is_flagged():
    assert "from the stated velocity" in measured(GIANT, rv=200.0).flags[0]


def test_strong_lines_that_match_no_giant_or_match_twice_are_flagged():
    cool = hband.read_spectrum(samples.SPECTRA / "N6791_giant.csv")
    twin = np.interp(cool.wavelength, cool.wavelength * (1 + 700 / C), cool.flux)
    for flux in (1 + 0.05 * np.sin(cool.wavelength / 4), (cool.flux + twin) / 2):
        assert "velocity doubtful" in str(measured(replace(cool, flux=flux, rv=None)).flags)


def test_weak_lines_of_unknown_velocity_get_honest_errors_and_no_flag():
    random, weak = np.random.default_rng(0), replace(GIANT, flux=1 + 0.3 * (GIANT.flux - 1))
    error, truth, misses = np.full(weak.flux.size, 0.04), measured(weak).widths.ew, []
    for rv in random.normal(0, 120, 40):
        wave, flux = weak.wavelength * (1 + rv / C), random.normal(weak.flux, error)
        result = measured(Spectrum(wave, flux, error, 1200, "vacuum"))
        assert not result.flags
        misses.append((result.widths.ew - truth) / result.errors)
    assert abs(np.nanmean(misses)) < 0.2 and 0.8 < np.nanstd(misses) < 1.2


def degraded(power, pixel):
    """The giant at this resolving power, with its gaps bridged."""
    fine, wave = np.arange(15200, 16900, 0.5), np.arange(15200, 16900, pixel)
    good = np.isfinite(GIANT.flux)
    flux = np.interp(fine, GIANT.wavelength[good], GIANT.flux[good])
    if power < 1200:
        flux = gaussian_filter1d(flux, 16000 * np.sqrt(power**-2 - 1200**-2) / 2.35482 / 0.5)
    return Spectrum(wave, np.interp(wave, fine, flux), 0.003 + 0 * wave, power, "vacuum", 0)


@pytest.mark.parametrize(("power", "pixel"), [(700, 2.0), (900, 6.7), (1100, 6.7)])
def test_a_low_resolving_power_is_restored(power, pixel):
    truth, low = measured(degraded(1200, pixel)).widths.ew, degraded(power, pixel)
    result, blurred = measured(low), measured(low, recipe=Recipe(resolving_power=power))
    assert result.recipe == Recipe() and "restored" in result.notes[0]
    left, before = (x.widths.ew - truth for x in (result, blurred))
    assert np.nanstd(left) < np.nanstd(before) and np.nanmean((left / result.errors) ** 2) < 1
    np.testing.assert_array_equal(result.pixels.flux, blurred.pixels.flux)
