"""A notebook's objects give the result of the plain numbers."""

import subprocess
import sys

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import specutils
from astropy.nddata import InverseVariance, StdDevUncertainty, VarianceUncertainty
from astropy.table import QTable, Table
from astropy.utils.masked import Masked
from astropy.wcs import WCS

import hband
from hband import HbandError, samples

STARS = pd.DataFrame({"star": list("abc"), "CO162": [3.1, 4.0, 2.5], "Fe166": [1.2, 1.0, 0.9]})
TWO, READ = STARS[:2], hband.read_spectrum(samples.SPECTRA / "M67_giant.csv")
WAVE, FLUX, ERROR = READ.wavelength, READ.flux, READ.flux / 100
BAD = np.arange(WAVE.size) % 97 == 5
FLAM, FACTS = u.erg / u.s / u.cm**2 / u.AA, {"resolving_power": 1200, "medium": "vacuum"}


def same(got, clean, columns=("teff", "feh", "teff_err")):
    np.testing.assert_allclose(got[list(columns)], clean[list(columns)], rtol=1e-6)


def same_ews(given, **options):
    clean = hband.measure(hband.Spectrum(WAVE, FLUX, ERROR, mask=BAD, rv=12, **FACTS))
    got = hband.measure(given, **options)
    same(got, clean.loc[[0] * len(got)], ["CO162", "CO162_err", "Fe166", "rv"])
    return got


def test_tables_rows_and_dicts_with_units():
    table = QTable.from_pandas(STARS)
    table["CO162"], table["Fe166"] = (table["CO162"] * u.AA).to(u.um), table["Fe166"] * 100 * u.pm
    dicts = [{"CO162": row["CO162"], "Fe166": row["Fe166"]} for row in table]
    clean = hband.estimate(STARS)
    for given in (table, Table(table), list(table), [table[:1], STARS[1:]], dicts):
        same(hband.estimate(given), clean)
    for given in (table[1], STARS.iloc[1], dicts[1]):
        same(hband.estimate(given), clean[1:2])
    same(hband.read_catalog([table[:1], table[1:]]), STARS, ["CO162", "Fe166"])
    same(hband.cluster(table), hband.cluster(STARS), ["feh"])
    assert hband.posterior(table[1]).result["teff"] == clean["teff"][1]
    assert table["CO162"].unit == u.um
    table["CO162"] = Masked(table["CO162"], [False, True, False])
    same(hband.estimate(table), hband.estimate(STARS.assign(CO162=[3.1, np.nan, 2.5])))


@pytest.mark.parametrize(
    "call",
    [
        lambda: hband.estimate(QTable({"CO162": [3.1] * u.K})),
        lambda: hband.estimate({"CO162": (3.1, 0.1 * u.s)}),
        lambda: hband.estimate(STARS, teff=4300 * u.m),
        lambda: hband.measure(READ, rv=3 * u.km),
        lambda: hband.Spectrum(WAVE * u.K, FLUX),
        lambda: hband.Spectrum(WAVE, FLUX * FLAM, ERROR * u.m),
        lambda: hband.fit(STARS, lines="CO162", teff_range=[3, 5] * u.m),
    ],
)
def test_a_wrong_dimension_is_refused(call):
    with pytest.raises(HbandError, match="cannot be converted"):
        call()


def test_a_fit_takes_quantities(giants, monkeypatch):
    monkeypatch.setattr(hband.api, "solve", lambda problem, progress: problem)
    options = {"lines": "CO162", "by_metallicity": True}
    clean = hband.fit(giants, teff_range=(3500, 5000), group_edges=[-0.4], **options)
    table = QTable.from_pandas(giants, units={"teff": u.K, "feh": u.dex, "CO162": u.AA})
    got = hband.fit(table, teff_range=[3.5, 5] * u.kK, group_edges=[-0.4] * u.dex, **options)
    assert got.key == clean.key


@pytest.mark.parametrize(("axis", "unit"), [(u.um, FLAM), (u.THz, u.mJy), (u.cm**-1, u.Jy)])
@pytest.mark.parametrize("kind", [StdDevUncertainty, VarianceUncertainty, InverseVariance])
def test_specutils_in_any_unit(axis, unit, kind):
    flux, error = ((x * FLAM).to(unit, u.spectral_density(WAVE * u.AA)) for x in (FLUX, ERROR))
    wave, rv = (WAVE * u.AA).to(axis, u.spectral()), 12000 * u.m / u.s
    uncertainty = StdDevUncertainty(error).represent_as(kind)
    same_ews(
        specutils.Spectrum(
            flux, wave, uncertainty=uncertainty, mask=BAD, radial_velocity=rv, meta=FACTS
        )
    )
    same_ews(hband.Spectrum(wave, Masked(flux, BAD), error.si, rv=rv, **FACTS))


def test_several_spectra_and_tables_of_pixels():
    def made(shape):
        flux, error, bad = (np.broadcast_to(x, shape).copy() for x in (FLUX, ERROR, BAD))
        errors = StdDevUncertainty(error)
        return specutils.Spectrum(flux * FLAM, WAVE * u.AA, uncertainty=errors, mask=bad)

    one, options = made(WAVE.shape), {"rv": 12 * u.km / u.s, **FACTS}
    table = Table({"wavelength": WAVE / 1e8 * u.cm, "flux": np.ma.array(FLUX, mask=BAD)})
    table["error"] = ERROR
    collection = specutils.SpectrumCollection.from_spectra([one, one])
    for given in (made((2, WAVE.size)), specutils.SpectrumList([one, one]), collection):
        assert same_ews(given, **options)["star"].nunique() == 2
    same_ews(table, **options)
    same_ews(one, labels=QTable({"star": ["spectrum 1"], "rv": [12000] * u.m / u.s}), **FACTS)
    same(hband.estimate(table, **options), hband.estimate(one, **options))


def test_an_air_axis_is_brought_to_vacuum_once():
    header = {"CTYPE1": "AWAV", "CUNIT1": "Angstrom", "CRVAL1": 15000, "CDELT1": 3, "CRPIX1": 1}
    air = 15000 + 3.0 * np.arange(750)
    flux, options = np.interp(air, WAVE, FLUX), {"resolving_power": 1200, "rv": 0}
    got = hband.measure(specutils.Spectrum(flux * FLAM, wcs=WCS(header)), **options)
    clean = hband.measure(hband.Spectrum(air, flux, medium="air"), **options)
    np.testing.assert_allclose(got["CO162"], clean["CO162"], atol=0.005)


def test_regions_and_bands_with_units():
    clean = hband.measure(READ, mask_regions=[(16190, 16196)])
    ends = [1.619, 1.6196] * u.um
    for given in ([ends], [tuple(ends.to(u.THz, u.spectral()))], specutils.SpectralRegion(*ends)):
        same(hband.measure(READ, mask_regions=given), clean, ["CO162"])
    limits = zip(hband.bands.LIMIT_COLUMNS, hband.bands.Recipe().band("CO162").limits, strict=True)
    bands = QTable({"name": ["Own"], **{name: [x / 10] * u.nm for name, x in limits}})
    assert hband.measure(READ, bands=bands)["Own"][0] == hband.measure(READ)["CO162"][0]


@pytest.mark.parametrize(
    ("given", "values", "errors"),
    [
        ([4300, 4700], [4300, 4700], np.nan),
        ([4.3, 4.7] * u.kK, [4300, 4700], np.nan),
        (np.ma.array([4300, 1], mask=[0, 1]), [4300, np.nan], np.nan),
        (pd.Series([4700, 4300], [1, 0]), [4300, 4700], np.nan),
        (pd.Series({"b": 4700}), [np.nan, 4700], np.nan),
        (([4300, 4700], [50, 90] * u.K), [4300, 4700], [50, 90]),
        ([(4300, 50), (4700, 90)], [4300, 4700], [50, 90]),
        ((4300, 80), 4300, 80),
        ("4300+-1500", 4300, 1500),
    ],
)
def test_known_values_for_two_stars(given, values, errors):
    clean = hband.estimate(TWO.assign(known_teff=values, known_teff_err=errors))
    same(hband.estimate(TWO, teff=given), clean)


@pytest.mark.parametrize(
    ("stars", "known"),
    [
        (TWO, {"feh": (-0.5, 0.1)}),
        (TWO, {"teff": (4300, 4700)}),
        (STARS, {"teff": (4300, 4700)}),
        (STARS, {"feh": [-0.5, 0.1]}),
        (TWO, {"teff": pd.Series([4300, 4700], [7, 8])}),
    ],
)
def test_unclear_known_values_are_refused(stars, known):
    with pytest.raises(HbandError, match=r"For all stars write|to_numpy"):
        hband.estimate(stars, **known)


def test_known_values_are_for_combined_stars():
    rows = STARS.assign(star=list("aab"), CO162_err=0.3, Fe166_err=0.2)
    assert hband.estimate(rows, combine=True, teff=[4300, 4700])["known_teff"][1] == 4700


def test_the_command_takes_a_value_and_error_for_two_stars(command, tmp_path):
    TWO.to_csv(tmp_path / "two.csv", index=False)
    table = command("estimate", tmp_path / "two.csv", "--feh=-0.5+-0.1").table
    assert table["known_feh"].tolist() == [-0.5, -0.5]


@pytest.mark.slow
def test_plain_use_imports_neither_specutils_nor_astropy():
    code = (
        "import sys, hband; hband.estimate([{'CO162': 3.1}], teff=[4300]);"
        "assert not {'specutils', 'astropy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
