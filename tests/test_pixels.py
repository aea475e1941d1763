"""Combining, masks, the check on errors and telluric lines, against spectra of known truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.utils.masked import Masked
from hypothesis import given
from hypothesis import strategies as st

import hband
from hband import Spectrum, samples
from hband.spectra import sky
from hband.spectra.combine import Segment, combine
from hband.spectra.measurement import MeasureSettings, measure_spectrum

GIANT = hband.read_spectrum(samples.SPECTRA / "M67_giant.csv")
WAVE, FLUX = GIANT.wavelength, GIANT.flux
ERROR = np.full(WAVE.size, 0.005)
IN_CO162 = (WAVE > 16195) & (WAVE < 16201)


def measured(wave=WAVE, flux=FLUX, error=ERROR, **more):
    return measure_spectrum(
        Spectrum(wave, flux, error, 1200, "vacuum", 0, **more), MeasureSettings()
    )


CLEAN = measured()
CO162 = CLEAN.recipe.lines.index("CO162")


def test_one_segment_passes_through():
    segment = Segment(WAVE, FLUX, ERROR)
    assert combine([segment]) is segment
    assert (np.isnan(combine([replace(segment, bad=IN_CO162)]).flux) == IN_CO162).all()


def test_integrations_are_averaged_and_fill_each_others_bad_pixels():
    spoiled = Segment(WAVE, np.where(IN_CO162, 50, FLUX), ERROR, IN_CO162)
    both = combine([spoiled, *(Segment(WAVE, k * FLUX, k * ERROR) for k in (0.5, 2, 3))])
    np.testing.assert_allclose(both.wavelength, WAVE)
    np.testing.assert_allclose(both.flux, FLUX)
    np.testing.assert_allclose(both.error, ERROR / np.sqrt(np.where(IN_CO162, 3, 4)))


@given(st.floats(0.2, 5), st.floats(0, 1.5), st.floats(1.1, 2), st.booleans(), st.booleans())
def test_orders_end_to_end_give_the_clean_ews(scale, offset, pitch, backward, errors):
    red = np.arange(16190 + offset, 16410, pitch)
    rows = WAVE < 16300
    orders = [
        (WAVE[rows], FLUX[rows]),
        (red, scale * np.interp(red, WAVE, FLUX)),
    ]
    wave, flux = np.hstack(orders)[:, :: -1 if backward else 1]
    result = measured(wave, flux, 0.005 * flux if errors else None)
    assert result.widths.ew[CO162] == pytest.approx(CLEAN.widths.ew[CO162], abs=0.03)


def test_combined_errors_match_the_scatter_and_beat_either_order():
    random = np.random.default_rng(0)
    grids = {0.01: np.arange(15000, 17000, 0.5), 0.03: np.arange(15000.2, 17000, 0.55)}
    both = combine(
        [Segment(x, random.normal(1, sd, x.size), sd + 0 * x) for sd, x in grids.items()]
    )
    assert np.std((both.flux - 1) / both.error) == pytest.approx(1, abs=0.04)
    assert both.error.max() < 0.01


@given(st.floats(0, 1))
def test_combining_keeps_a_narrow_line_in_place_and_narrow(offset):
    def order(wave):
        return Segment(wave, 1 - 0.3 * np.exp(-0.5 * (wave - 16000.3) ** 2), 0.01 + 0 * wave)

    both = combine([order(np.arange(15900.0, 16100) + shift) for shift in (0, offset)])
    distance, depth = both.wavelength - 16000.3, 1 - both.flux
    assert np.average(distance, weights=depth) == pytest.approx(0, abs=0.01)
    assert np.sqrt(np.average(distance**2, weights=depth)) == pytest.approx(1, abs=0.04)


SPIKED = np.where(IN_CO162, 5, FLUX)
MARKED = {
    "mask": {"flux": SPIKED, "mask": IN_CO162},
    "bits": {"flux": SPIKED, "mask": 4 * IN_CO162},
    "masked flux": {"flux": np.ma.array(SPIKED, mask=IN_CO162)},
    "astropy's": {"flux": Masked(SPIKED, mask=IN_CO162)},
    "masked error": {"flux": SPIKED, "error": np.ma.array(ERROR, mask=IN_CO162)},
    **{
        f"error {x}": {"flux": SPIKED, "error": np.where(IN_CO162, x, ERROR)}
        for x in (np.nan, 0, -1, np.inf)
    },
}


@pytest.mark.parametrize("way", MARKED)
def test_bad_pixels_are_left_out_and_counted(way):
    widths = measured(**MARKED[way]).widths
    assert widths.ew[CO162] == pytest.approx(CLEAN.widths.ew[CO162], abs=0.1)
    # Pixels of 1.5 A, in windows of 20, 40 and 30 A.
    more = widths.bad_share - CLEAN.widths.bad_share
    assert more[CO162] == pytest.approx(IN_CO162.sum() * 1.5 / 90, abs=0.005)
    assert np.count_nonzero(more > 1e-6) == 1 and SPIKED.max() == 5


def test_shares_of_bad_pixels_pass_through_a_catalog(tmp_path, command):
    assert command("measure", samples.SPECTRA, "-o", tmp_path / "ews.csv").code == 0
    written, read = pd.read_csv(tmp_path / "ews.csv"), hband.read_catalog(tmp_path / "ews.csv")
    assert (written["Mg150_bad"] == 1).all() and (written["CO162_bad"] < 0.1).all()
    for name in ("CO162", "CO162_err", "CO162_bad", "Mg150_bad"):
        np.testing.assert_array_equal(read[name].astype(float), written[name])


@pytest.mark.parametrize("level", [1e-17, 1, 1e6])
@pytest.mark.parametrize("snr", [15, 50, 200])
@pytest.mark.parametrize("kind", ["variance", "ivar", "snr", "tenth", "tenfold"])
def test_a_column_that_is_not_the_error_is_flagged_and_not_used(kind, snr, level):
    error = np.full(WAVE.size, level / snr)
    flux = np.random.default_rng(snr).normal(level * FLUX, error)
    column = {
        "variance": error**2,
        "ivar": error**-2,
        "snr": flux / error,
        "tenth": error / 10,
        "tenfold": error * 10,
    }[kind]
    right, result = measured(flux=flux, error=error), measured(flux=flux, error=column)
    assert not right.flags and "stated errors are" in result.flags[0]
    assert 0.5 < result.errors[CO162] / right.errors[CO162] < 2


@pytest.mark.parametrize("column", [FLUX / ERROR, ERROR**2, ERROR**-2])
def test_a_smoothed_spectrum_gets_its_errors_back(column):
    result = measured(error=column)
    assert "read as" in result.flags[0]
    np.testing.assert_allclose(result.errors, CLEAN.errors, rtol=1e-6)


@pytest.mark.parametrize("rv", [-200, 0, 150])
def test_telluric_lines_are_flagged_with_the_lines_that_they_move(rv):
    moving = replace(GIANT, wavelength=WAVE * (1 + rv / 299792.458), rv=rv)
    through = np.interp(moving.wavelength, sky.templates().wavelength, sky.templates().telluric)
    clean, seen = (
        measure_spectrum(replace(moving, flux=flux), MeasureSettings())
        for flux in (FLUX, FLUX * through)
    )
    change = pd.Series(np.abs(seen.widths.ew - clean.widths.ew), clean.recipe.lines)
    named = set(seen.flags[0].removeprefix("uncorrected telluric lines spoil ").split(", "))
    assert not clean.flags and "Mg157" in named
    assert set(change.index[change > 0.2]) <= named <= set(change.index[change > 0.03])


def test_templates_have_their_lines_where_they_belong():
    found = sky.templates()
    near = np.abs(found.wavelength - 16800) < 150
    assert found.wavelength[near][found.vega[near].argmin()] == pytest.approx(16811, abs=3)  # Br11
    assert found.oh.max() == 1 and 0.99 < found.vega.max() < 1.01


@pytest.mark.parametrize(
    ("name", "power", "flagged"),
    [
        ("spex_before_xtellcor", 2000, True),
        ("spex_after_xtellcor", 2000, False),
        ("xshooter_phase3", None, True),
    ],
)
def test_real_telluric_lines(library, name, power, flagged):
    row = hband.measure(library / "instruments" / f"{name}.fits", resolving_power=power).iloc[0]
    assert ("telluric" in row["ew_flags"] and "Mg157" in row["ew_flags"]) == flagged


@pytest.mark.slow
def test_no_library_spectrum_is_flagged_for_its_errors_or_the_sky(library):
    table = hband.measure([library / name for name in ("irtf", "apogee", "pleiades", "xsl")])
    assert len(table) == 672 and not table["ew_flags"].str.contains("telluric|stated errors").any()


def test_sky_residuals_do_not_move_the_lines_of_an_apstar_file(library):
    path = library / "instruments" / "apStar-dr17-2M17335483-2753043.fits"
    flux, sd = (np.atleast_2d(fits.getdata(path, i))[0].astype(float) for i in (1, 2))
    wave = 10 ** (4.179 + 6e-6 * np.arange(flux.size))
    clean = Spectrum(wave, flux, sd, 22500, "vacuum", 0, mask=sd > 5 * np.nanmedian(sd))
    row = hband.measure(path).iloc[0]
    assert abs(row["Fe153"] - hband.measure(clean)["Fe153"][0]) < 2 * row["Fe153_err"]


@pytest.mark.parametrize("name", ["noisy_overlap.txt", "offset_overlap.txt", "spex_sn.txt"])
def test_saved_cases_give_their_star(library, name):
    if not (path := library.parent / "cases" / "spectra" / name).exists():
        pytest.skip("needs the folder of cases")
    row = hband.measure(path, resolving_power=1200).iloc[0]
    assert row["CO162"] == pytest.approx(6.41, abs=0.05) and 0.04 < row["CO162_err"] < 0.08


@given(st.floats(16180, 16215), st.integers(1, 2), st.floats(0.5, 50), st.sampled_from([1.5, 6.7]))
def test_a_spike_is_rejected_noted_and_counted(place, width, height, pixel):
    wave = np.arange(15900, 16400, pixel)
    error = np.full(wave.size, 0.01)
    flux = np.random.default_rng(0).normal(np.interp(wave, WAVE, FLUX), error)
    hit = np.isin(np.arange(wave.size) - np.searchsorted(wave, place), range(width))
    clean, result = measured(wave, flux, error), measured(wave, flux + height * hit, error)
    assert "1 spike rejected" in result.notes and not clean.pixels.spikes
    assert abs(result.widths.ew[CO162] - clean.widths.ew[CO162]) < 2.5 * result.errors[CO162]
    assert result.widths.bad_share[CO162] > clean.widths.bad_share[CO162] + 0.01


@pytest.mark.slow
def test_the_lines_of_library_stars_are_not_spikes(library):
    table = hband.measure(library / "irtf")
    assert len(table) == 206 and not table["notes"].str.contains("spike").any()
