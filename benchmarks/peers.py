"""The same jobs with Bambi, PyMC and specutils: `python peers.py JOB ARGUMENT...`.

It runs in the peers' own environment, and prints one number: a rate, so more is better.
"""

import logging
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

NUTS = {"chains": 3, "tune": 500, "draws": 2000, "random_seed": 0, "progressbar": False}
RESOLVING_POWER = {"IRTF": 2000, "APOGEE": 22500, "example": 1201}


def bambi_fit(stars: pd.DataFrame, line: str, order: int) -> tuple[Any, Any]:
    import bambi

    terms = [f"x{power}" for power in range(1, order + 1)]
    data = stars.assign(**{x: stars[line] ** power for power, x in enumerate(terms, 1)})
    priors = {term: bambi.Prior("Normal", mu=-100, sigma=1500) for term in terms} | {
        "Intercept": bambi.Prior("Normal", mu=4800, sigma=1500),
        "sigma": bambi.Prior("HalfCauchy", beta=200),
        "nu": bambi.Prior("Gamma", alpha=2, beta=0.1),
    }
    # Uncentred, so that the intercept's prior is the paper's and the posterior is the same.
    model = bambi.Model(f"teff ~ {'+'.join(terms)}", data, "t", priors, center_predictors=False)
    return model, model.fit(inference_method="nutpie", **NUTS)


def pymc_groups(stars: pd.DataFrame) -> Any:
    import pymc as pm

    x, g = stars["CO162"].to_numpy(), np.digitize(stars["feh"], [-0.3, 0.3])
    with pm.Model():
        dm, da = (pm.HalfCauchy(f"tau_{k}", 200) * pm.Normal(f"z_{k}", shape=3) for k in "ma")
        mean = pm.Normal("m0", 4800, 1500) + dm[g] + (pm.Normal("a", -100, 1500) + da[g]) * x
        nu, sigma = pm.Gamma("nu", 2, 0.1), pm.HalfCauchy("sigma", 200)
        pm.StudentT("y", nu=nu, mu=mean, sigma=sigma, observed=stars["teff"])
        return pm.sample(nuts_sampler="nutpie", target_accept=0.9, **NUTS)


def pymc_latent(stars: pd.DataFrame, order: int) -> Any:
    """A true EW for each star, from a normal population (Kelly 2007)."""
    import pymc as pm

    x, error = stars["CO162"].to_numpy(), stars["CO162_err"].to_numpy()
    with pm.Model():
        centre, spread = pm.Normal("centre", x.mean(), 10), pm.HalfNormal("spread", 10)
        true = pm.Normal("true", centre, spread, shape=x.size, initval=x)
        pm.Normal("measured", true, error, observed=x)
        slopes = pm.Normal("slopes", -100, 1500, shape=order)
        mean = pm.Normal("m0", 4800, 1500) + sum(slopes[i] * true ** (i + 1) for i in range(order))
        nu, sigma = pm.Gamma("nu", 2, 0.1), pm.HalfCauchy("sigma", 200)
        pm.StudentT("y", nu=nu, mu=mean, sigma=sigma, observed=stars["teff"])
        trace = pm.sample(nuts_sampler="nutpie", **NUTS)
    # Judged, as hband is, on the relation's parameters alone.
    return trace["posterior"].to_dataset()[["m0", "slopes", "nu", "sigma"]]


def least_ess(trace: Any) -> float:
    import arviz

    tables = (arviz.ess(trace, method=method) for method in ("bulk", "tail"))
    return min(float(values.min()) for table in tables for values in table.data_vars.values())


def refit_rate(fits: list[Callable[[], Any]]) -> float:
    fits[0]()
    start = time.perf_counter()
    return sum(least_ess(fit()) for fit in fits) / (time.perf_counter() - start)


def refit(path: str, lines: str, order: str) -> float:
    stars = pd.read_csv(path)
    if order == "groups":
        return refit_rate([lambda: pymc_groups(stars)] * 2)
    return refit_rate([lambda x=x: bambi_fit(stars, x, int(order))[1] for x in lines.split(",")])  # type: ignore[misc]


def latent(path: str, order: str) -> float:
    stars = pd.read_csv(path)
    return refit_rate([lambda: pymc_latent(stars, int(order))] * 2)


def script(path: str, output: str) -> float:
    import arviz

    trace = bambi_fit(pd.read_csv(path), "CO162", 1)[1]
    print(arviz.summary(trace), file=sys.stderr)
    trace.to_netcdf(output)
    return 0.0


def predict(path: str, new: str) -> float:
    import arviz

    model, trace = bambi_fit(pd.read_csv(path), "CO162", 1)
    stars = pd.read_csv(new).eval("x1 = CO162")
    model.predict(trace, kind="response", data=stars[:10], inplace=False)
    start = time.perf_counter()
    predicted = model.predict(trace, kind="response", data=stars, inplace=False)
    group = next(name for name in ("predictions", "posterior_predictive") if name in predicted)
    arviz.hdi(predicted[group]["teff"], prob=0.95)
    return len(stars) / (time.perf_counter() - start)


def specutils_ews(path: str, library: str, bands: pd.DataFrame) -> list[float]:
    from astropy import units
    from astropy.io import fits
    from specutils import SpectralRegion, Spectrum
    from specutils.analysis import equivalent_width
    from specutils.manipulation import extract_region, gaussian_smooth

    if library == "IRTF":
        wave, flux = fits.getdata(path)[:2] * np.array([[1e4], [1]])
    elif library == "APOGEE":
        wave, flux = 10 ** (4.179 + 6e-6 * np.arange(8575)), fits.getdata(path, 1)
    else:
        wave, flux = np.loadtxt(path, delimiter=",", skiprows=6).T[:2]
    keep = (wave > 14800) & (wave < 17300) & (flux > 0)
    spectrum = Spectrum(flux=flux[keep] * units.one, spectral_axis=wave[keep] * units.AA)
    sigma = 16000 / 2.355 * np.sqrt(1200.0**-2 - RESOLVING_POWER[library] ** -2)
    smooth = gaussian_smooth(spectrum, max(sigma / np.median(np.diff(wave[keep])), 0.1))
    ews = []
    for limits in bands.iloc[:, 2:8].to_numpy(float).reshape(-1, 3, 2):
        blue, feature, red = (SpectralRegion(*window * units.AA) for window in limits)
        sides = [extract_region(smooth, side).flux.value for side in (blue, red)]
        if all(side.size for side in sides) and (
            np.ptp(np.searchsorted(wave[keep], limits[1])) > 2
        ):
            continuum = np.interp(wave[keep], limits[::2].mean(axis=1), [x.mean() for x in sides])
            flat = Spectrum(flux=smooth.flux / continuum, spectral_axis=smooth.spectral_axis)
            ews.append(equivalent_width(flat, regions=feature).value)
    return ews


def measure(library: str, *paths: str) -> float:
    bands = pd.read_csv(Path(__file__).parents[1] / "hband" / "bands.csv")
    assert len(specutils_ews(paths[0], library, bands)) >= 10
    start = time.perf_counter()
    for path in paths:
        specutils_ews(path, library, bands)
    return len(paths) / (time.perf_counter() - start)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    print(globals()[sys.argv[1]](*sys.argv[2:]))
