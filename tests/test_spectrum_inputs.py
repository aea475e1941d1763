"""One real spectrum, saved in every layout, through the command and the page."""

import gzip
import io
import time
import zipfile

import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from specutils.utils.wcs_utils import vac_to_air
from workspaces import holding

import hband
from hband import samples
from hband.bands import BANDS
from hband.io.files import File

ORIGINAL = hband.read_spectrum(samples.SPECTRA / "M67_giant.csv")
EXPECTED = hband.measure(ORIGINAL)[list(BANDS)].iloc[0]
WAVE = np.arange(15100, 17000, 1.5)
LOG_WAVE = 10 ** (4.179 + 6e-6 * np.arange(8575))


def flux_at(wave):
    """NaN in the gaps between APOGEE's detectors."""
    near = np.abs(np.interp(wave, ORIGINAL.wavelength, ORIGINAL.wavelength, 0, 0) - wave) < 1
    after = np.searchsorted(ORIGINAL.wavelength, wave).clip(1, ORIGINAL.wavelength.size - 1)
    near &= np.diff(ORIGINAL.wavelength)[after - 1] < 20
    return np.where(near, np.interp(wave, ORIGINAL.wavelength, ORIGINAL.flux), np.nan)


FLUX = flux_at(WAVE)
ERROR = np.full(WAVE.size, 0.005)
AIR = vac_to_air(WAVE * units.AA).value


def fits_bytes(*hdus):
    out = io.BytesIO()
    fits.HDUList(list(hdus)).writeto(out)
    return out.getvalue()


def primary(data=None, **cards):
    header = fits.Header({key.replace("DC_", "DC-"): value for key, value in cards.items()})
    return fits.PrimaryHDU(data, header)


def text(*columns, header="", sep=" "):
    out = io.BytesIO()
    np.savetxt(out, np.column_stack(columns), header=header, delimiter=sep, comments="")
    return out.getvalue()


def phase3():
    arrays = {"WAVE": WAVE / 10, "FLUX": FLUX, "ERR": ERROR}
    columns = [
        fits.Column(k, f"{WAVE.size}D", "nm" * (k == "WAVE"), array=[x]) for k, x in arrays.items()
    ]
    return fits_bytes(
        primary(SPEC_RES=1200), fits.BinTableHDU.from_columns(columns, name="SPECTRUM")
    )


def x1d():
    bad = np.isnan(FLUX)
    columns = {
        "WAVELENGTH": WAVE / 1e4 * units.um,
        "FLUX": np.where(bad, 9, FLUX),
        "FLUX_ERROR": ERROR,
    }
    table = fits.BinTableHDU(Table(columns | {"DQ": bad.astype(int)}), name="EXTRACT1D")
    return fits_bytes(primary(TELESCOP="JWST"), table)


def apstar():
    axis = fits.Header({"CRVAL1": 4.179, "CDELT1": 6e-6, "CRPIX1": 1, "CTYPE1": "LOG-LINEAR"})
    flux = np.nan_to_num(flux_at(LOG_WAVE)) * 300
    visits = np.stack([flux, flux, flux[::-1]])
    return fits_bytes(
        primary(OBJID="2M1"), fits.ImageHDU(visits, axis), fits.ImageHDU(0 * visits + 3, axis)
    )


def multispec():
    spec = f'wtype=multispec spec1 = "1 1 0 {WAVE[0]} 1.5 {WAVE.size} 0. 1. 2."'
    cards = {
        "CTYPE1": "MULTISPE",
        "CTYPE2": "MULTISPE",
        "WAT0_001": "system=multispec",
        "WAT2_001": spec,
    }
    return fits_bytes(
        primary(FLUX[None], WAT1_001="wtype=multispec units=angstroms", WCSDIM=2, **cards)
    )


def overlapping():
    rows = np.r_[0:800, 600 : WAVE.size]
    return text(WAVE[rows], FLUX[rows], ERROR[rows])


def zipped():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("night/star.txt", text(WAVE, FLUX))
        archive.writestr("__MACOSX/night/._star.txt", "junk")
    return out.getvalue()


LAYOUTS = {
    "linear.fits": fits_bytes(primary(FLUX, CRVAL1=WAVE[9], CDELT1=1.5, CRPIX1=10)),
    "cd-um.fits": fits_bytes(primary(FLUX, CRVAL1=WAVE[0] / 1e4, CD1_1=1.5e-4, CUNIT1="um")),
    "iraf-log.fits": fits_bytes(primary(flux_at(LOG_WAVE), CRVAL1=4.179, CD1_1=6e-6, DC_FLAG=1)),
    "wave-log.fits": fits_bytes(
        primary(
            flux_at(LOG_WAVE),
            CTYPE1="WAVE-LOG",
            CRVAL1=LOG_WAVE[0],
            CDELT1=LOG_WAVE[0] * 6e-6 * np.log(10),
        )
    ),
    "iraf-multispec.fits": multispec(),
    "eso-phase3.fits": phase3(),
    "jwst_x1d.fits": x1d(),
    "spextool.fits": fits_bytes(primary(np.stack([WAVE / 1e4, FLUX, ERROR]), XUNITS="um")),
    "apStar.fits": apstar(),
    "two-columns.txt": text(WAVE / 1e4, FLUX),
    "three-columns.csv": text(WAVE / 10, FLUX, ERROR, header="Wavelength (nm),Flux,Error", sep=","),
    "packed.txt.gz": gzip.compress(text(WAVE, FLUX), mtime=0),
    "packed.zip": zipped(),
    "faint.txt": text(WAVE, FLUX * 1e-17, ERROR * 1e-17),
    "bright.txt": text(WAVE, FLUX * 50),
    "sloping.txt": text(WAVE, FLUX * (2.6 - WAVE / 1e4)),
    "descending.txt": text(WAVE[::-1], FLUX[::-1]),
    "overlapping.txt": overlapping(),
    "zeros.txt": text(WAVE, np.nan_to_num(FLUX)),
    "undeclared-air.txt": text(AIR, FLUX, ERROR),
    "declared-air.csv": text(AIR, FLUX, ERROR, header="wave_air,flux,error", sep=","),
    "moving.txt": text(WAVE * (1 + 300 / 299792.458), FLUX, ERROR),
}


def assert_same_ews(table):
    np.testing.assert_allclose(table[list(BANDS)].iloc[0].astype(float), EXPECTED, atol=0.05)


@pytest.mark.parametrize("name", LAYOUTS)
def test_gives_the_same_ews(name, tmp_path, command, page):
    (path := tmp_path / name).write_bytes(LAYOUTS[name])
    table = command("measure", path, "--resolving-power", 1200).table
    assert_same_ews(table)
    assert table["ew_flags"].isna().all()
    app = page("spectra", workspace=holding("spectra", [File.of(path)]))
    app.number_input[0].set_value(1200).run()
    for _ in range(200):  # archives are read in the background
        if app.dataframe or app.error or app.exception:
            break
        time.sleep(0.2)
        app.run()
    assert_same_ews(app.dataframe[-1].value)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_comments_declare_the_frame(ending, tmp_path):
    content = b"# OBJECT = my star\n# R = 2000\n# MEDIUM = air\n# FRAME = rest\n" + text(AIR, FLUX)
    (path := tmp_path / "star.txt").write_bytes(content.replace(b"\n", ending))
    found = hband.read_spectrum(path)
    assert (found.star, found.resolving_power, found.medium, found.rv) == (
        "my star",
        2000,
        "air",
        0,
    )


def test_unknown_resolving_power_is_asked_for_and_a_low_one_flagged(tmp_path, command, page):
    (path := tmp_path / "star.txt").write_bytes(text(WAVE, FLUX))
    assert "--resolving-power" in command("measure", path).refusal
    assert "below 1200" in command("measure", path, "--resolving-power", 650).table["ew_flags"][0]
    assert "R = 650 against R = 1200" in command("estimate", path, "--resolving-power", 650).refusal
    assert hband.estimate(path, resolving_power=900, ews_only=True)["teff"].notna().all()
    app = page("lookup", workspace=holding("lookup", [File.of(path)]))
    assert "resolving power" in app.warning[0].value and not app.metric
    app.number_input[0].set_value(1200).run()
    assert abs(float(app.metric[0].value[:-2]) - hband.estimate(ORIGINAL)["teff"][0]) < 100


@pytest.mark.parametrize("damage", ["gap", "nan", "zero", "end"])
def test_a_line_without_data_is_empty_with_a_reason(damage, tmp_path, command):
    hole = (WAVE > 16800) & ((17000 if damage == "end" else 16820) > WAVE)
    flux = np.where(hole, 0 if damage == "zero" else np.nan, FLUX)
    rows = ~hole if damage in ("gap", "end") else slice(None)
    (path := tmp_path / "star.txt").write_bytes(text(WAVE[rows], flux[rows]))
    row = command("measure", path, "--resolving-power", 1200).table.iloc[0]
    assert np.isnan(row[["H168", "H168_err"]].astype(float)).all() and "H168: gap" in row["notes"]
    assert row["CO162"] == pytest.approx(EXPECTED["CO162"], abs=0.03)
    assert "noise estimated" in row["notes"]


def test_errors_that_drown_the_flux_are_refused():
    with pytest.raises(hband.HbandError, match="errors far larger than its flux"):
        hband.measure(hband.Spectrum(WAVE, FLUX * 1e-17, ERROR, resolving_power=1200))


def test_one_bad_file_does_not_stop_a_batch(tmp_path, command, page):
    (tmp_path / "bad.fits").write_bytes(LAYOUTS["linear.fits"][:3000])
    (tmp_path / "good.fits").write_bytes(LAYOUTS["eso-phase3.fits"])
    table = command("measure", tmp_path).table
    assert "not measured" in table["notes"][0]
    assert_same_ews(table[1:])
    assert list(command("estimate", tmp_path).table["teff"].isna()) == [True, False]
    app = page("spectra", workspace=holding("spectra", map(File.of, sorted(tmp_path.iterdir()))))
    assert list(app.dataframe[0].value["file"]) == ["bad.fits"]


def test_labels_join_by_file_or_star_and_say_what_did_not(tmp_path, command):
    stars = hband.measure(samples.SPECTRA)["star"]
    labels = {
        "file": ["M5_giant.csv", "", ""],
        "star": ["x", stars[1].lower(), "nobody"],
        "Teff": [1e3, 2e3, 3e3],
    }
    pd.DataFrame(labels).to_csv(tmp_path / "labels.csv", index=False)
    outcome = command("measure", samples.SPECTRA, "--labels", tmp_path / "labels.csv")
    np.testing.assert_array_equal(outcome.table["teff"], [1e3, 2e3, np.nan])
    assert "no label (N6791_giant.csv)" in outcome.err and "no spectrum (nobody)" in outcome.err


def test_ews_over_other_bands_are_refused_with_the_difference(tmp_path, command):
    header = "name,blue_lo,blue_hi,feature_lo,feature_hi,red_lo,red_hi\n"
    (bands := tmp_path / "bands.csv").write_text(
        header + "CO162,16160,16180,16180,16200,16340,16370\n"
    )
    assert (
        command("measure", samples.SPECTRA, "--bands", bands, "-o", tmp_path / "own.csv").code == 0
    )
    assert hband.read_catalog(tmp_path / "own.csv")["CO162"][1] < 0.8 * EXPECTED["CO162"]
    refusal = command("estimate", tmp_path / "own.csv").refusal
    assert "16180-16200" in refusal and "16180-16220" in refusal


@given(st.sampled_from(sorted(LAYOUTS)), st.floats(0, 0.3), st.binary(max_size=6), st.booleans())
def test_a_damaged_file_gives_a_row_or_one_sentence(name, where, junk, cut):
    content, at = LAYOUTS[name], int(where * len(LAYOUTS[name]))
    damaged = content[:at] + junk + (b"" if cut else content[at + len(junk) :])
    try:
        assert len(hband.measure(File.holding(name, damaged), resolving_power=1200)) == 1
    except hband.HbandError as error:
        assert "\n" not in str(error)


def test_masked_regions_are_left_out_of_every_file(command, page):
    options = ("--mask-region", 16170, 16230, "--mask-region", 16700, 16705)
    table = command("measure", samples.SPECTRA, *options).table
    assert table["CO162"].isna().all() and table["notes"].str.contains("16700-16705 Å").all()
    giant = hband.read_spectrum(samples.SPECTRA / "M67_giant.csv")
    inside = np.abs(giant.wavelength - 16200) <= 30
    spoiled = hband.Spectrum(giant.wavelength, giant.flux + inside, giant.error, 1200, "vacuum", 0)
    one, other = (hband.estimate(x, mask_regions=[(16170, 16230)]) for x in (giant, spoiled))
    assert one["teff"][0] == pytest.approx(other["teff"][0], abs=2)
    assert "masked 16170-16230 Å" in other["notes_input"][0]
    app = page("spectra")
    app.text_input[0].set_value("16170-16230").run()
    assert app.metric[0].value == "none"


@pytest.mark.parametrize("regions", [[(1.61, 1.62)], [(16200, 16100)], (16100, 16200), "red"])
def test_a_region_that_is_not_one_is_refused(regions):
    with pytest.raises(hband.HbandError, match="to mask"):
        hband.measure(samples.SPECTRA, mask_regions=regions)
