"""A paragraph for a manuscript, written from a result's own settings, with its references."""

import re
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from hband import __version__
from hband.api import AnyFit, default_calibration, load_fit
from hband.bands import BANDS
from hband.catalog.select import LABELS, Cuts
from hband.errors import HbandError
from hband.io.files import PathLike
from hband.joint import priors
from hband.joint.fit import JointFit
from hband.joint.star import Posterior
from hband.present.references import bibliography, cite
from hband.present.relations import errors_text
from hband.present.rounding import scatter
from hband.relations.fit import Fit
from hband.relations.settings import ORDER_NAMES, UNITS, Relation
from hband.wording import counted

_SAMPLE_SOURCES = {
    "IRTF": f"from the IRTF Spectral Library ({cite('rayner2009')}), with literature parameters",
    "APOGEE": f"from SDSS-III APOGEE DR10, with ASPCAP parameters ({cite('ness2015')})",
    "model": "computed with Synspec and MARCS, from the SDSS DR17 library",
}


@dataclass(frozen=True, repr=False)
class Method:
    """`text` is a plain paragraph, and `bibtex` has the works that it cites."""

    text: str

    @property
    def bibtex(self) -> str:
        return bibliography(self.text)

    def __repr__(self) -> str:
        return f"{self.text}\n\n{self.bibtex}"


def method(
    result: AnyFit | pd.DataFrame | Posterior | tuple[pd.DataFrame, pd.DataFrame],
    fit: AnyFit | PathLike | None = None,
) -> Method:
    """A method paragraph and its BibTeX.

    Args:
        result: A fit, or what `estimate`, `posterior` or `cluster` returned.
        fit: The fit that made a table of results, or its file; any other is refused.
            The default is the shipped calibration.

    Example:
        >>> paragraph = hband.method(hband.estimate({"CO162": (3.1, 0.1), "Fe166": 1.2})).text
    """
    given = fit if fit is None or isinstance(fit, Fit | JointFit) else load_fit(fit)
    if isinstance(result, Fit | JointFit):
        _check(result.digest, given or result)
        return Method(fit_text(result))
    if isinstance(result, Posterior):
        _check(result.fit.digest, given or result.fit)
        return of_results(result.fit, pd.DataFrame([result.result]))
    tables = result if isinstance(result, tuple) else (result,)
    used = given or default_calibration()
    for table in tables:
        if not isinstance(table, pd.DataFrame) or "calibration" not in table.attrs:
            raise HbandError(
                "This does not say which fit made it: give a fit, or a result as estimate, "
                "posterior or cluster returned it."
            )
        _check(table.attrs["calibration"], used)
    stars = next((x for x in tables if "method" in x and "flags" in x), None)
    groups = next((x for x in tables if "feh_err_shared" in x), None)
    if stars is None and groups is None:
        raise HbandError("Columns of this result are missing: give the table whole.")
    return of_results(used, stars, groups, tables[0].attrs.get("hband_version", __version__))


def _check(digest: str, fit: AnyFit) -> None:
    if digest != fit.digest:
        raise HbandError(
            f"This result was made by the fit {digest}, not by {fit.digest}; give that one as fit."
        )


def of_results(
    fit: AnyFit,
    stars: pd.DataFrame | None,
    groups: pd.DataFrame | None = None,
    version: str = __version__,
) -> Method:
    """For tables that are known to come from `fit`."""
    words = [f"We derived stellar parameters with hband {version}."]
    if stars is not None:
        words += _look_up(fit, stars)
    if groups is not None:
        words.append(
            f"The [Fe/H] of {counted(len(groups), 'group')} "
            f"({counted(int(groups['n'].sum()), 'star')}) was inferred from the stars' "
            "likelihoods, so that the calibration's prior is not counted once for every star, "
            "allowing for an intrinsic spread and for non-members. Its error includes a part "
            "that all members share."
        )
    return Method(" ".join([*words, fit_text(fit)]))


def _look_up(fit: AnyFit, stars: pd.DataFrame) -> list[str]:
    routes = stars["method"].value_counts().drop("", errors="ignore")
    lines = [x for x in fit.settings.lines if x in stars and stars[x].notna().any()]
    by_ews = "from equivalent widths" + f" ({', '.join(lines)})" * bool(lines)
    counts = [
        f"{counted(n, 'star')} {'from the whole spectrum' if x == 'spectrum' else by_ews}"
        for x, n in routes.items()
    ]
    flagged = int((stars["flags"].fillna("") != "").sum())
    words = [
        f"We analysed {' and '.join(counts) or 'no star'}"
        + f"; {counted(flagged, 'star')} of {len(stars):,} had a warning flag" * bool(flagged)
        + ".",
        *_preparation(stars),
        "Intervals are 95 per cent highest-density intervals, and include the measurement errors "
        "and the scatter of stars about the calibration.",
    ]
    for name, unit in UNITS.items():
        known = stars.reindex(columns=[f"known_{name}", f"known_{name}_err"]).astype(float)
        known = known[known.iloc[:, 0].notna()]
        if known.empty:
            continue
        value, error = known.iloc[0]
        stated = f" ({value:g}{f' +/- {error:g}' * bool(error > 0)} {unit})"
        words.append(
            f"A known {LABELS[name]}{stated * (len(known.drop_duplicates()) == 1)} was supplied "
            f"for {counted(len(known), 'star')}"
            + (", as a constraint." if isinstance(fit, JointFit) else ".")
        )
    return words


def _preparation(stars: pd.DataFrame) -> list[str]:
    """What the rows record of their velocities, masks, resolving power and exposures."""
    words = []
    if {"ew_recipe", "rv", "rv_err"} <= set(stars):
        rv, error = (pd.to_numeric(stars[x], errors="coerce") for x in ("rv", "rv_err"))
        ways = {
            "measured from the lines": rv.notna() & (error > 0),
            "supplied": (rv.abs() > 0) & (error == 0),
            "taken as zero": (rv == 0) & (error == 0),
        }
        used = [f"{way} for {counted(x.sum(), 'star')}" for way, x in ways.items() if x.any()]
        words += [f"The radial velocity was {' and '.join(used)}."] * bool(used)
    if regions := _noted(stars, r"masked ([\d.]+-[\d.]+) Å"):
        each = (f"{region} angstrom in {counted(n, 'star')}" for region, n in regions.items())
        words.append(f"We masked the observed wavelengths {', '.join(each)}.")
    if powers := _noted(
        stars[stars["method"] != "spectrum"], r"EWs restored from R = (\d+) to R = \d+"
    ):
        words.append(
            f"The equivalent widths of {counted(powers.total(), 'star')} were restored from "
            f"R = {', '.join(sorted(powers, key=int))}."
        )
    if repeats := _noted(stars, r"([\d,]+) exposures combined"):
        exposures = sum(int(count.replace(",", "")) * n for count, n in repeats.items())
        words.append(
            f"We combined {exposures:,} exposures of {counted(repeats.total(), 'star')} by "
            "inverse covariance, and looked each star up once."
        )
    return words


def _noted(stars: pd.DataFrame, note: str) -> Counter[str]:
    """How many stars have this note, by the text of its one group."""
    pattern, found = re.compile(f"(?:^|; ){note}(?=; |$)"), Counter[str]()
    own, earlier = (
        texts.astype("str").fillna("")
        for _, texts in stars.reindex(columns=["notes", "notes_input"]).items()
    )
    for text, n in (own + "; " + earlier).value_counts().items():
        found.update(dict.fromkeys(pattern.findall(str(text)), n))
    return found


def fit_text(fit: AnyFit) -> str:
    model = _relation(fit) if isinstance(fit, Fit) else _joint(fit)
    warning = [] if fit.converged else [f"Warning: {fit.diagnostics.warning}."]
    made = f"The fit (digest {fit.digest}) was made with hband {fit.versions['hband']}."
    return " ".join([model[0], _stars(fit), _bands(fit), *model[1:], *warning, made])


def _stars(fit: AnyFit) -> str:
    stars, cuts = fit.stars, fit.settings.cuts
    spans = [
        f"{LABELS[name]} from {stars[name].min():{form}} to {stars[name].max():{form}} {unit}"
        for name, form, unit in (("teff", ".0f", "K"), ("feh", "+.2f", "dex"))
        if name in stars and stars[name].notna().any()
    ]
    words = f"The calibrators are {fit.census}, with {' and '.join(spans)}"
    if "source" in stars:
        ours = stars.merge(default_calibration().stars[["star", "source"]].drop_duplicates())
        counts = ours["source"].value_counts()
        words += "".join(f"; {n:,} {_SAMPLE_SOURCES[str(x)]}" for x, n in counts.items())
    return f"{words}. {_cuts(cuts)}"


def _cuts(cuts: Cuts) -> str:
    kept = [f"{LABELS[x]} from {lo:g} to {hi:g}" for x, (lo, hi) in cuts.ranges.items()]
    kept = [x.replace("from -inf to", "up to").removesuffix(" to inf") for x in kept]
    kept += [f"the sources {', '.join(cuts.sources)}"] * bool(cuts.sources)
    words = [f"The selection kept {' and '.join(kept)}."] * bool(kept)
    words += [f"We left out {counted(len(cuts.exclude), 'star')} by hand."] * bool(cuts.exclude)
    return " ".join(words) or "No cuts were applied."


def _bands(fit: AnyFit) -> str:
    recipe, lines = fit.problem.recipe, fit.settings.lines
    bands = {line: band for line in lines if (band := recipe.band(line))}
    own = [f"{x} ({band} angstrom, in vacuum)" for x, band in bands.items() if BANDS.get(x) != band]
    over = [f"the bands of {cite('morelli2020')} and {cite('gasparri2021')}"] * (
        len(own) < len(bands)
    )
    over += [f"our own bands for {', '.join(own)}"] * bool(own)
    where = f", over {' and '.join(over)}" * bool(over)
    return f"Equivalent widths (EWs) are for R = {recipe.resolving_power:.0f}{where}."


def priors_text(relation: Relation) -> str:
    p = relation.priors
    parts = [
        f"Normal({p.intercept_mean:g}, {p.intercept_sd:g}) on the intercept",
        f"Normal({p.slope_mean:g}, {p.slope_sd:g}) on the other coefficients",
        f"half-Cauchy({p.sigma_scale:g}) on the scatter",
    ]
    if relation.group_edges:
        parts.append(f"half-Cauchy({p.group_scale:g}) on the sds of the groups' normal offsets")
    if relation.likelihood == "student":
        parts.append(f"Gamma(shape {p.nu_shape:g}, rate {p.nu_rate:g}) on the degrees of freedom")
    return f"The priors, in {UNITS[relation.target]} and angstrom, were {', '.join(parts)}."


def _pymc(fit: AnyFit) -> str:
    return f"PyMC {fit.versions['pymc']} ({cite('pymc2023')})"


def _relation(fit: Fit) -> list[str]:
    relation, checks = fit.settings, fit.diagnostics
    sampler, edges = relation.sampler, ", ".join(f"{x:g}" for x in relation.group_edges)
    return [
        f"We fitted {LABELS[relation.target]} as a {ORDER_NAMES[relation.order]} function of the "
        f"equivalent width{'s' * (len(relation.lines) > 1)} of {' and '.join(relation.lines)}"
        + f", hierarchically, in metallicity groups split at [Fe/H] = {edges}" * bool(edges)
        + f", following the Bayesian approach of {cite('ghosh2022')}.",
        f"The likelihood was {'Student-t' if relation.likelihood == 'student' else 'Gaussian'}.",
        errors_text(fit),
        priors_text(relation),
        f"We sampled the posterior with NUTS, using {_pymc(fit)} and nutpie "
        f"{fit.versions['nutpie']}: {sampler.chains} chains of {sampler.draws} draws after "
        f"{sampler.tune} tuning steps, with seed {sampler.seed} (largest R-hat "
        f"{checks.r_hat_max:.3f}, smallest effective sample size {checks.ess_min:.0f}, "
        f"{counted(checks.divergences, 'divergence')}).",
        f"The cross-validated rms error is {scatter(relation.target, fit.scores.cv_rms)}.",
    ]


def _joint(fit: JointFit) -> list[str]:
    words = [f"The calibration gives {fit.settings} ({', '.join(fit.settings.lines)})."]
    if fit.problem.model_version != fit.settings.model_version:
        return [*words, f"It is version {fit.problem.model_version} of hband's joint model."]
    return [
        *words,
        "The spectral features are modelled as smooth functions of the parameters, with "
        f"Gaussian-process priors and correlated Student-t scatter ({priors.NU:g} degrees of "
        "freedom), allowing for errors in the features and in the calibrators' parameters."
        + " For Teff, this model is mixed with a Gaussian-process regression on the features."
        * bool(fit.for_ews.regression),
        f"The model was built in {_pymc(fit)}, and its posterior approximated as a normal about "
        f"the mode (seed {fit.settings.seed}).",
    ]
