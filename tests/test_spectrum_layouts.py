"""Each pipeline's layout gives back the stars, pixels, errors and masks that were put in it."""

import io

import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.io import fits
from astropy.nddata import CCDData, VarianceUncertainty
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st

import hband
from hband.errors import Question
from hband.io.files import File
from hband.spectra.read import Companion

N = 400
WAVE = 16000 + 1.5 * np.arange(N)
A, B = 1 + 0.2 * np.sin(WAVE / 9), 1 + 0.1 * np.cos(WAVE / 14)
ERROR = np.linspace(0.005, 0.01, N)
BAD = np.isin(np.arange(N), [100, 101, 102, 250])
SPOILT, MASKED = np.where(BAD, 9, A), np.where(BAD, np.nan, A)
AXIS = {"CRVAL1": WAVE[0], "CDELT1": 1.5, "CRPIX1": 1}
BLUE, RED = slice(0, 240), slice(160, N)


def image(data=None, name=None, **cards):
    return fits.ImageHDU(data, fits.Header(cards), name)


def table(name=None, cards=(), **columns):
    hdu = fits.BinTableHDU(Table(columns), name=name)
    hdu.header.update(cards)
    return hdu


def written(*extensions, data=None, **cards):
    fits.HDUList([fits.PrimaryHDU(data, fits.Header(cards)), *extensions]).writeto(
        out := io.BytesIO()
    )
    return out.getvalue()


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


def read(content, **answers):
    return hband.read_spectra(File.holding("x", content), answers)


def multispec(data, *solutions, **cards):
    text = "wtype=multispec " + " ".join(f'spec{i} = "{x}"' for i, x in enumerate(solutions, 1))
    wat = {f"WAT2_{i // 68 + 1:03d}": text[i : i + 68] for i in range(0, len(text), 68)}
    return written(data=np.array(data), CTYPE1="MULTISPE", **wat, **cards)


def nonlinear(function):
    return multispec([MASKED], f"1 1 2 16000. 1.5 {N} 0. 1. 2. {function}")


def x1d(flux, cards=(), rows=slice(None), name="EXTRACT1D"):
    columns = {"WAVELENGTH": WAVE / 1e4, "FLUX": flux, "FLUX_ERROR": ERROR, "DQ": BAD + 4}
    return table(name, cards, **{key: x[rows] for key, x in columns.items()})


def spec1d(name, flux, rows):
    columns = {"OPT_WAVE": WAVE, "OPT_COUNTS": flux, "OPT_COUNTS_IVAR": ERROR**-2, "OPT_MASK": ~BAD}
    return table(name, **{key: x[rows] for key, x in columns.items()}, BOX_COUNTS=B[rows])


def sci(flux, aperture):
    planes = {"SCI": flux, "VAR": ERROR**2, "DQ": (BAD + 2).astype("u2")}
    return [image(x, name, EXTVER=aperture, **AXIS) for name, x in planes.items()]


def ccddata():
    ccd = CCDData(SPOILT, unit="Jy", mask=BAD, uncertainty=VarianceUncertainty(ERROR**2), meta=AXIS)
    ccd.to_hdu().writeto(out := io.BytesIO())
    return out.getvalue()


def masked_ecsv():
    flux = MaskedColumn(SPOILT, mask=BAD)
    Table({"wave": WAVE * units.AA, "flux": flux}).write(out := io.StringIO(), format="ascii.ecsv")
    return out.getvalue().encode()


def bare(header, *columns):
    return (
        header.encode()
        + pd.DataFrame(np.transpose(columns))
        .to_csv(sep=" ", header=False, index=False, na_rep="nan")
        .encode()
    )


def spextool(*stars):
    planes = [np.array([WAVE / 1e4, x, ERROR, 4 * BAD])[:, s] for s in (BLUE, RED) for x in stars]
    return written(data=np.array(planes), NAPS=len(stars), XUNITS="um")


MIDDLE, HALF = WAVE.mean(), np.ptp(WAVE) / 2
THIRDS = " ".join(str((MIDDLE + HALF * k) / 6) for k in (-2, -1, 0, 1, 2))
ONE_STAR = {
    "spextool orders": spextool(SPOILT),
    "spextool text": bare("# XUNITS = 'um'\n", WAVE / 1e4, SPOILT, ERROR, 4 * BAD),
    "array without keywords": written(data=np.array([WAVE, MASKED, ERROR])),
    "chebyshev": nonlinear(f"1. 10. 1 2 1. {N}. {MIDDLE - 10} {HALF}"),
    "two legendre": nonlinear(f"3. 1. 2 2 1 {N} {MIDDLE} {HALF} 1. -3. 2 2 1 {N} {MIDDLE} {HALF}"),
    "cubic spline": nonlinear(f"1. 0. 3 2 1. {N}. {THIRDS}"),
    "linear spline": nonlinear(f"1. 0. 4 2 1. {N}. {WAVE[0]} {MIDDLE} {WAVE[-1]}"),
    "pixel array": nonlinear(f"1. 0. 5 {N} {' '.join(map(str, WAVE))}"),
    "multispec section": multispec([MASKED], "1 1 0 15985. 1.5 500 0. 1. 2.", LTV1=-10),
    "multispec doppler": multispec([MASKED], f"1 1 0 17600. 1.65 {N} 0.1 1. 2."),
    "echelle": multispec(
        [MASKED[BLUE], MASKED[RED]], "1 9 0 16000. 1.5 240 0 1 2", "2 8 0 16240. 1.5 240 0 3 4"
    ),
    "x1d": written(x1d(SPOILT)),
    "c1d": written(x1d(SPOILT, name="COMBINE1D")),
    "x1dints": written(*(x1d(SPOILT, {"INT_NUM": i}) for i in (1, 2, 3))),
    "soss": written(x1d(SPOILT, {"SPORDER": 1}), x1d(B, {"SPORDER": 2})),
    "spec1d": written(
        spec1d("OBJ1-DET01-ORDER0004", SPOILT, RED), spec1d("OBJ1-DET01-ORDER0005", SPOILT, BLUE)
    ),
    "onespec": written(table(wave=WAVE, flux=SPOILT, mask=1 - BAD), PYP_SPEC="keck_nires"),
    "dragons": written(*sci(SPOILT, 1)),
    "x-shooter": written(
        image(ERROR, "ERRS"), image(32 * BAD + 2**22, "QUAL"), data=SPOILT, **AXIS
    ),
    "phase 3": written(table(WAVE=[WAVE], FLUX=[SPOILT], ERR=[ERROR], QUAL=[32 * BAD + 2**21])),
    "molecfit": written(table(wave=WAVE, flux=B, tacflux=SPOILT, tacdflux=ERROR, tacqual=1 - BAD)),
    "igrins": written(
        image(MASKED[None], "SPEC_DIVIDE_A0V"),
        image(ERROR[None] ** 2, "SPEC_DIVIDE_A0V_VARIANCE"),
        image(WAVE[None] / 1e4, "WAVELENGTH"),
        image(np.ones((1, N)), "MASK"),
    ),
    "mwmStar": written(
        table("BOSS/APO", wavelength=[WAVE / 3], flux=[B], ivar=[B]),
        table(
            "APOGEE/LCO",
            wavelength=[WAVE],
            flux=[SPOILT],
            ivar=[ERROR**-2],
            pixel_flags=[BAD + 512],
        ),
    ),
    "ccddata": ccddata(),
    "masked column": masked_ecsv(),
    "sky extension": written(image(B, "SKY", **AXIS), data=MASKED, **AXIS),
    "wavelength extension": written(image(WAVE, "WAVE"), image(ERROR**-2, "IVAR"), data=MASKED),
    "two extensions": written(*(table(wave=WAVE[s], flux=MASKED[s]) for s in (BLUE, RED))),
    "wavenumbers": written(table(wavenumber=1e8 / WAVE / units.cm, flux=MASKED)),
    "swapped": csv(wave_um=WAVE / 1e4, err_jy=ERROR, flux_jy=MASKED),
    "row numbers": pd.DataFrame({"wave": WAVE, "flux": MASKED}).to_csv().encode(),
    "magnitudes": csv(wave=WAVE, mag=-2.5 * np.log10(MASKED), mag_err=1.0857362 * ERROR / A),
    "commented S/N": bare("; Wavelength (A)   Flux (F lambda)   S/N\n", WAVE, MASKED, A / ERROR),
    **{
        f"column {name} {marks.dtype}": csv(wave=WAVE, flux=SPOILT, **{name: marks})
        for name, marks in [("mask", BAD), ("mask", 1 - BAD), ("flag", 8 * BAD), ("good", ~BAD)]
    },
}
TWO_STARS = {
    "spextool": spextool(SPOILT, B),
    "equispec": written(data=np.array([A, B]), WAT0_001="system=equispec", **AXIS),
    "multispec": multispec([A, B], *(f"{i} {i} 0 16000. 1.5 {N} 0. 1. 2." for i in (1, 2))),
    "mos": written(x1d(SPOILT, {"SOURCEID": 7}), x1d(B, {"SOURCEID": 9})),
    "wfss": written(table("EXTRACT1D", SOURCE_ID=[7, 9], WAVELENGTH=[WAVE] * 2, FLUX=[A, B])),
    "spec1d": written(spec1d("SPAT01-DET01", A, slice(N)), spec1d("SPAT02-DET01", B, slice(N))),
    "dragons": written(*sci(SPOILT, 1), *sci(B, 2)),
    "tables": written(table(wave=WAVE, flux=A), table(wave=WAVE, flux=B)),
    "images": written(image(A, "HD1", **AXIS), image(B, "HD2", **AXIS)),
    "listed rows": written(table(name="T", star=["a", "b"]), data=np.array([A, B]), **AXIS),
    "specutils": written(table("DATA", wavelength=WAVE, flux=np.transpose([A, B]))),
    "long": csv(object=["a", "b"] * N, wave=WAVE.repeat(2), flux=np.ravel([A, B], "F")),
    "unnamed blocks": bare("", np.r_[WAVE, WAVE], np.r_[A, B], np.r_[ERROR, ERROR]),
}


@pytest.mark.parametrize("name", ONE_STAR)
def test_one_star_comes_back_with_its_mask_and_errors(name):
    (found,) = read(ONE_STAR[name])
    np.testing.assert_allclose(found.wavelength, WAVE, rtol=1e-9)
    np.testing.assert_allclose(found.flux, MASKED, rtol=1e-6)
    if found.error is not None:
        exposures = 3 if name == "x1dints" else 1
        np.testing.assert_allclose(found.error[:100], ERROR[:100] / exposures**0.5, rtol=1e-6)


@pytest.mark.parametrize("name", TWO_STARS)
def test_two_stars_stay_two(name):
    first, second = read(TWO_STARS[name])
    assert first.star != second.star
    np.testing.assert_allclose([first.flux[~BAD], second.flux[~BAD]], [A[~BAD], B[~BAD]])
    file = File.holding("x", TWO_STARS[name])
    with pytest.raises(hband.HbandError, match="holds 2 targets"):
        hband.read_spectrum(file)
    np.testing.assert_array_equal(hband.read_spectrum(file, target=second.star).flux, second.flux)


@pytest.mark.parametrize(
    ("content", "key", "answer", "flux"),
    [
        (
            csv(wave=WAVE, flux=A, mask=1 * (WAVE > MIDDLE)),
            "mask_sense",
            "good",
            np.where(WAVE > MIDDLE, A, np.nan),
        ),
        (csv(wave=WAVE, hd1=A, hd2=B, hd3=B), "column:flux", "hd2", B),
        (csv(wave=WAVE, flux=A, flux_corr=B), "column:flux", "flux_corr", B),
        (bare("", WAVE, B, A, ERROR), "column:flux", "3", A),
        (
            csv(k=[1, 2] * N, wave=WAVE.repeat(2), flux=np.ravel([A, B], "F"), err=0.01),
            "column:star",
            "k",
            A,
        ),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_what_is_unclear_is_asked(content, key, answer, flux):
    with pytest.raises(Question) as asked:
        read(content)
    assert asked.value.key == key
    np.testing.assert_allclose(read(content, **{key: answer})[0].flux, flux)


@pytest.mark.parametrize(
    ("content", "answers", "cause"),
    [
        (written(data=np.array([A, B, A]), **AXIS), {}, "image of 3 rows"),
        (written(data=np.array([A, B, A])), {}, "holds no spectrum"),
        (written(data=np.ones(2048), CRVAL1=1, CDELT1=1), {}, "pixel numbers"),
        (written(data=A, **AXIS, **{"FITS-WCS": "APPROXIMATE"}), {}, "approximate"),
        (ONE_STAR["x-shooter"], {"column:flux": "f"}, "no column f"),
        (ONE_STAR["swapped"], {"column:error": "e2"}, "no column e2"),
        (ONE_STAR["x1d"], {"sheet": "7"}, "no extension 7"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_refusal_names_its_cause(content, answers, cause):
    with pytest.raises(hband.HbandError, match=cause):
        read(content, **answers)


def test_an_error_file_serves_its_flux_file(tmp_path):
    for ending, data in (("F", A), ("E", ERROR)):
        (tmp_path / f"s_{ending}.fits").write_bytes(written(data=data, SIGFILE="s_E.fits", **AXIS))
    np.testing.assert_array_equal(hband.read_spectrum(tmp_path / "s_F.fits").error, ERROR)
    with pytest.raises(Companion):
        hband.read_spectra(tmp_path / "s_E.fits")


@given(
    st.sampled_from([*ONE_STAR.values(), *TWO_STARS.values()]),
    st.floats(0, 1),
    st.binary(max_size=4),
)
def test_a_damaged_file_is_read_or_refused_in_one_sentence(content, where, junk):
    at = int(where**3 * len(content))
    try:
        assert read(content[:at] + junk + content[at + len(junk) :])
    except hband.HbandError as error:
        assert "\n" not in str(error)


def test_the_awkward_files_give_their_stars(library):
    paths = sorted((library.parent / "cases" / "spectra").glob("*"))
    if not paths:
        pytest.skip("needs the cases folder beside the libraries")
    masked = ("specutils_tabular_mask", "xsh_merge1d", "spextool_flags", "onespec")
    for path in paths:
        expected = [6.35 if path.stem in masked else 0.61 if path.stem == "reference_B" else 6.41]
        expected += [0.61] * (path.stem.endswith(("two_stars", "_two")) or "wfss" in path.stem)
        found = hband.measure(hband.read_spectra(path), resolving_power=1200)["CO162"]
        assert list(found) == pytest.approx(expected, abs=0.015), path.name


@pytest.mark.parametrize(
    ("name", "power", "line", "width", "within"),
    [
        ("spex_after_xtellcor.fits", None, "Mg157", 0.86, 0.02),
        ("J04555445+0440164_F.fits", 6000, "CO162", 1.21, 0.02),
        ("apVisit-r13-9518-57729-104.fits", None, "CO162", 1.75, 0.02),
        ("SDCH_20201202_0059.spec_a0v.fits", None, "CO162", 0.4, 0.1),
    ],
)
def test_real_files_give_their_reference_ews(name, power, line, width, within, library):
    spectrum = hband.read_spectrum(library / "instruments" / name)
    assert hband.measure(spectrum, resolving_power=power)[line][0] == pytest.approx(
        width, abs=within
    )


@pytest.mark.parametrize(
    "name", ["pypeit_spec1d_gnirs", "xshooter_merge1d", "xshooter_phase3", "nires"]
)
def test_real_files_cover_the_h_band(name, library):
    found = hband.read_spectrum(library / "instruments" / f"{name}.fits")
    inside = (found.wavelength > 15000) & (found.wavelength < 17000)
    assert inside.sum() > 300 and np.isfinite(found.flux[inside] / found.error[inside]).mean() > 0.9
