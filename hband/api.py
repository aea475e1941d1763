"""The one path that pages, commands and Python calls take."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Protocol, overload

import pandas as pd

from hband import samples
from hband.bands import Recipe
from hband.catalog.answers import as_answers
from hband.catalog.band_table import BandSource, read_bands
from hband.catalog.inputs import Inputs, LabelSource, Source, Tell, quiet
from hband.catalog.known import Known, with_known
from hband.catalog.lines import line_named
from hband.catalog.memory import UNITS
from hband.catalog.select import Cuts, Range, roles_to_fit
from hband.catalog.stars import (
    Rows,
)
from hband.errors import HbandError, HbandWarning
from hband.inference.descriptions import described
from hband.inference.fitted import Problem
from hband.inference.nuts import Sampler
from hband.inference.progress import Progress, silent, stage
from hband.inference.results import results_table
from hband.intake import WholeSpectra, as_table, keep_spectrum, measured_whole, read_input
from hband.io.answers import Answers
from hband.io.files import PathLike
from hband.io.objects import Tabular, in_unit
from hband.io.threads import one_blas_thread
from hband.joint.cross_check import cross_check
from hband.joint.fit import JointFit
from hband.joint.groups import groups_of
from hband.joint.hints import further_steps
from hband.joint.lookup import answers as joint_answers
from hband.joint.lookup import look_up
from hband.joint.others import stars_of
from hband.joint.settings import MOST_STARS, Joint, joint_problem
from hband.joint.star import Posterior
from hband.relations.estimate import apply_relation
from hband.relations.fit import Fit
from hband.relations.settings import PAPER_EDGES, Relation, relation_problem
from hband.saved import (
    AnyFit,
    as_fit,
    default_calibration,
    guide_for,
    load_fit,
    ready_made,
    ready_made_name,
)
from hband.wording import counted

__all__ = [
    "AnyFit",
    "WholeSpectra",
    "cluster",
    "default_calibration",
    "estimate",
    "fit",
    "guide_for",
    "load_fit",
    "measure",
    "measured_whole",
    "posterior",
    "read_input",
    "ready_made",
    "ready_made_name",
    "solve",
]

# specutils is not a dependency, so its spectra are typed by what they have.
type Input = Source | Tabular | Mapping[str, Any] | HasSpectralAxis
type Catalog = Input | Iterable[Input]


class HasSpectralAxis(Protocol):
    @property
    def spectral_axis(self) -> Any: ...


def measure(
    spectra: Catalog,
    *,
    labels: LabelSource | None = None,
    resolving_power: float | None = None,
    medium: str | None = None,
    rv: float | Literal["auto"] | None = None,
    wavelength_unit: str | None = None,
    mask_regions: Sequence[tuple[float, float]] | None = None,
    bands: BandSource | None = None,
    progress: Progress = silent,
    tell: Tell = quiet,
    **answers: str,
) -> pd.DataFrame:
    """Measure equivalent widths (EWs) at R = 1200.

    A resolving power, medium, velocity, unit or sheet fills in for the spectra that lack one.
    Only if they all state it does it override them.

    Args:
        spectra: A `Spectrum`, one of specutils, a table of pixels, a file, a folder or a zip
            archive; or a list of them.
        labels: A table of stellar parameters to join, by file or by star. Its columns `rv` and
            `resolving_power` are used in measuring.
        resolving_power: The spectra's own R.
        medium: "air" or "vacuum".
        rv: The radial velocity in km/s, or "auto" to measure it even in files at rest.
        wavelength_unit: "um", "nm", "A" or "m".
        mask_regions: Pairs of observed wavelengths, in angstrom, to leave out of every spectrum.
        bands: A table of your own band passes, in vacuum angstrom.
        progress: Called with the fraction done, 0 to 1.
        tell: Called with each sentence that says how the input was read.
        **answers: How to read `labels`, as for `read_catalog`; and how to read the spectra:
            `sheet`, `mask_sense` ("bad" or "good"), or a column, as in `flux="tacflux"`.

    Returns:
        One row a target: each line and its `_err` in angstrom, `rv` in km/s, and `ew_flags`.
        With `labels`, `attrs["labels"]` says what did not match. `attrs["skipped"]` names
        any files of a folder or archive that were passed over.

    Example:
        >>> ews = hband.measure("sample_data/spectra")
    """
    recipe = Recipe() if bands is None else read_bands(bands)
    stated = {"resolving_power": resolving_power, "medium": medium, "rv": rv}
    reading = {"wavelength_unit": wavelength_unit, "mask_regions": mask_regions}
    settled = Answers(as_answers({**stated, **reading, **answers}))
    inputs = Inputs(spectra, recipe, settled, labels, besides=[bands], catalogs=False)
    return described(inputs.collect(progress).checked(tell), "measure")


@overload
def fit(catalog: Catalog, *, joint: Literal[True], **options: Any) -> JointFit: ...
@overload
def fit(catalog: Catalog, *, joint: Literal[False] = False, **options: Any) -> Fit: ...
def fit(
    catalog: Catalog,
    *,
    target: str | None = None,
    lines: Sequence[str] | str | None = None,
    order: int = 1,
    by_metallicity: bool = False,
    group_edges: Sequence[float] | None = None,
    joint: bool = False,
    teff_range: Range | None = None,
    feh_range: Range | None = None,
    logg_range: Range | None = None,
    sources: Sequence[str] = (),
    exclude: Sequence[str] = (),
    likelihood: str = "student",
    exact_ews: bool = False,
    label_errors: bool = False,
    priors: Mapping[str, float] | None = None,
    chains: int = Sampler.chains,
    tune: int = Sampler.tune,
    draws: int = Sampler.draws,
    seed: int = Sampler.seed,
    labels: LabelSource | None = None,
    bands: BandSource | None = None,
    progress: Progress = silent,
    tell: Tell = quiet,
    **answers: Any,
) -> AnyFit:
    """Fit one of the paper's relations, or all lines together.

    Args:
        catalog: EWs in angstrom, with `teff` (K) or `feh` (dex). Every row is used unless cut.
            Or spectra, with `labels`; a joint fit of those is a whole-spectrum calibration.
        target: "teff" (the default) or "feh".
        lines: One or two lines for a relation; any number for a joint fit (default: all).
        order: 1, 2 or 3; two lines take 1 or 2.
        by_metallicity: Fit the hierarchical model of Teff from one line.
        group_edges: The [Fe/H] values that part its groups (default: -0.3 and 0.3).
        joint: Fit Teff, [Fe/H] and any log g together, and give a `JointFit`.
        teff_range: (lowest, highest) in K, ends included.
        feh_range: The same in dex.
        logg_range: The same in dex.
        sources: Keep only these values of the `source` column.
        exclude: Names of stars to leave out.
        likelihood: "student" or "normal".
        exact_ews: Ignore the EWs' errors, as the paper does. By default a relation allows for them.
        label_errors: Allow for the target's errors too, from `teff_err` or `feh_err`.
        priors: Replaces named defaults, as in `{"slope_sd": 500}`.
        chains: NUTS chains.
        tune: Tuning steps a chain. Raise this and `draws` if the fit does not converge.
        draws: Draws a chain.
        seed: Equal seeds give equal fits.
        labels: A table of the stars' parameters, to join by file or by star.
        bands: The band table over which the EWs were, or are to be, measured.
        progress: Called with the fraction done, 0 to 1.
        tell: Called with each sentence that says how the input was read.
        **answers: How to read the files, as for `read_catalog` and `measure`.

    Example:
        >>> co162 = hband.fit(hband.sample_catalog(), lines="CO162", feh_range=(-1, 0.6))
    """
    cuts = Cuts(
        _span(teff_range, "teff"),
        _span(feh_range, "feh"),
        _span(logg_range, "logg"),
        sources,  # type: ignore[arg-type]
        exclude,  # type: ignore[arg-type]
    )
    sampler = Sampler(chains, tune, draws, seed)
    names = lines.split(",") if isinstance(lines, str) else [] if lines is None else list(lines)
    needed = roles_to_fit(target, names, joint, by_metallicity, cuts)
    more = keep_spectrum if joint else Inputs.more
    catalog = as_table(catalog, Recipe(), needed, answers, labels, bands, more, tell=tell)
    chosen = tuple(line_named(name, catalog) for name in names)
    cuts.check(catalog)
    if joint:
        _refuse(
            "A joint fit gives all parameters together, with a Student-t likelihood",
            target=target,
            order=order != 1,
            by_metallicity=by_metallicity,
            group_edges=group_edges is not None,
            likelihood=likelihood != "student",
            priors=priors,
        )
        _refuse(
            "A joint fit always allows for errors in EWs and labels",
            exact_ews=exact_ews,
            label_errors=label_errors,
        )
        if sampler != Sampler(seed=seed):
            message = "A joint fit runs no chains: chains, tune and draws were not used."
            warnings.warn(message, HbandWarning, stacklevel=2)
        problem: Problem[Any] = joint_problem(catalog, Joint(chosen, cuts, seed))
        _tell_unused(problem, len(catalog), tell)
        return solve(problem, progress)
    if order not in (1, 2, 3):
        raise HbandError(f"The order is 1, 2 or 3, not {order}.")
    edges = PAPER_EDGES if group_edges is None else _numbers(group_edges, "feh", "group_edges")
    if not by_metallicity:
        _refuse("This fit is not by metallicity", group_edges=group_edges is not None)
    elif not edges:
        raise HbandError("A fit by metallicity needs at least one group edge.")
    edges = edges if by_metallicity else ()
    relation = Relation(target or "teff", chosen, order, cuts, edges, likelihood, sampler=sampler)
    relation = replace(relation, exact_ews=bool(exact_ews), label_errors=bool(label_errors))
    relation = replace(relation, priors=relation.priors_with(priors or {}))
    problem = relation_problem(catalog, relation)
    _tell_unused(problem, len(catalog), tell)
    return solve(problem, progress)


def _numbers(given: Any, quantity: str, name: str) -> Any:
    return tuple(in_unit(given, UNITS[quantity], name).ravel().tolist())


def _span(given: Range | None, quantity: str) -> Range | None:
    return None if given is None else _numbers(given, quantity, f"{quantity}_range")


def _tell_unused(problem: Problem[Any], rows: int, tell: Tell) -> None:
    if isinstance(problem.settings, Joint) and len(problem.stars) == MOST_STARS < rows:
        tell(f"A random {MOST_STARS:,} stars were used: more would not improve the calibration.")
    elif unused := rows - len(problem.stars):
        tell(f"Not used: {unused:,} of {counted(rows, 'row')}, cut or lacking a value.")


def _refuse(reason: str, **given: object) -> None:
    if names := [name.replace("_", " ") for name, value in given.items() if value]:
        raise HbandError(f"{reason}, so it takes no {' or '.join(names)}.")


@overload
def solve(problem: Problem[Relation], progress: Progress = silent) -> Fit: ...
@overload
def solve(problem: Problem[Joint], progress: Progress = silent) -> JointFit: ...
def solve(problem: Problem[Any], progress: Progress = silent) -> AnyFit:
    """Run a fit whose settings are checked and whose stars are selected."""
    if isinstance(problem.settings, Joint):
        from hband.joint.solve import Others, solve_joint

        depths = None
        if problem.spectra:
            shipped = default_calibration()
            assert shipped.basis and shipped.for_spectra
            depths = shipped.basis.depths_of(stars_of(shipped.for_spectra.others))
        return solve_joint(problem, Others(samples.not_giants(), depths), progress)
    from hband.relations.sample import sample_relation

    return sample_relation(problem, progress)


def estimate(
    stars: Catalog,
    fit: AnyFit | PathLike | None = None,
    *,
    teff: Known = None,
    feh: Known = None,
    ews_only: bool = False,
    combine: bool = False,
    labels: LabelSource | None = None,
    bands: BandSource | None = None,
    progress: Progress = silent,
    tell: Tell = quiet,
    **answers: Any,
) -> pd.DataFrame:
    """Teff, [Fe/H] and log g, with 95% intervals and flags.

    Args:
        stars: A catalog, a spectrum, files or folders of either, or one star's EWs in angstrom.
        fit: A fit or its file. The default is the shipped joint calibration.
        teff: Known from elsewhere, in K; it narrows [Fe/H]. For all stars: a value, (value, error)
            or "4300+-80". For each row of the result: a list, array or Series, with NaN where
            unknown, or (values, errors).
            The column `known_teff` says the same star by star. A catalog's `teff` only
            serves to check that a relation holds for the star.
        feh: The same for [Fe/H], in dex.
        ews_only: Use only the EWs of spectra. By default a spectrum is used whole.
        combine: Take rows with one `star` for exposures of it, and give one row for them.
        labels: A table to join, by file or by star. It supplies each star's `known_teff`,
            `known_feh` and `cluster`, and each spectrum's `rv` and `resolving_power`.
        bands: The band table over which the EWs were, or are to be, measured.
        progress: Called with the fraction done, 0 to 1.
        tell: Called with each sentence that says how the input was read.
        **answers: How to read the files, as for `read_catalog` and `measure`.

    Returns:
        One row for each row or target in, in order, with the input's columns after the results.

    Example:
        >>> result = hband.estimate({"CO162": (3.1, 0.1), "Fe166": 1.2}, feh=(-0.5, 0.1))
    """
    model = as_fit(fit)
    options: dict[str, Any] = {"labels": labels, "bands": bands, "progress": progress, "tell": tell}
    options |= {"ews_only": ews_only, "combine": combine, "pixels": False}
    table = read_input(stars, model, **options, **answers)
    table = with_known(table, None if combine else _index_of(stars, table), teff=teff, feh=feh)
    for hint in further_steps(table, "--combine (combine=True)", "hband cluster (hband.cluster)"):
        tell(hint)
    if isinstance(model, JointFit):
        return results_table(table, model, look_up, 256, progress)
    check = partial(
        cross_check, table, default_calibration, model.problem.recipe, model.settings.lines
    )
    return results_table(table, model, partial(apply_relation, check=check), 20_000, progress)


@overload
def cluster(
    stars: Catalog,
    fit: JointFit | PathLike | None = None,
    *,
    members: Literal[True],
    **options: Any,
) -> tuple[pd.DataFrame, pd.DataFrame]: ...
@overload
def cluster(
    stars: Catalog,
    fit: JointFit | PathLike | None = None,
    *,
    members: Literal[False] = False,
    **options: Any,
) -> pd.DataFrame: ...
def cluster(
    stars: Catalog,
    fit: JointFit | PathLike | None = None,
    *,
    by: str | None = None,
    members: bool = False,
    progress: Progress = silent,
    tell: Tell = quiet,
    **options: Any,
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
    """The [Fe/H] of a group of stars. A mean of `estimate`'s rows would lean toward the prior.

    Args:
        stars: A catalog, or spectra, files or folders. Rows with one `star` are combined first.
        fit: A joint fit or its file. The default is the shipped calibration.
        by: The column whose values name the groups. By default all stars are one group.
        members: Also return `estimate`'s row for each star, with its `group` and `p_member`.
        progress: Called with the fraction done, 0 to 1.
        tell: Called with each sentence that says how the input was read.
        **options: `labels`, `ews_only`, `bands` and how to read the files, as for `estimate`.

    Returns:
        One row a group, in dex: `feh` with its 95% interval, `feh_err_random` (which more stars
        reduce), `feh_err_shared` (which they do not), the intrinsic `feh_spread`, and `flags`.

    Example:
        >>> groups, stars = hband.cluster(hband.sample_catalog(), by="cluster", members=True)
    """
    model = as_fit(fit)
    if not isinstance(model, JointFit):
        raise HbandError("A cluster needs a joint fit; a relation gives no likelihood of [Fe/H].")
    reading = stage(progress, 0, 0.6)
    table = read_input(
        stars, model, pixels=False, exposures=True, by=by, progress=reading, tell=tell, **options
    )
    found = groups_of(table, model, guide_for(model), by, stage(progress, 0.6, 1), tell)
    return (found.summary, found.members) if members else found.summary


def posterior(
    star: Catalog,
    fit: JointFit | PathLike | None = None,
    *,
    teff: Known = None,
    feh: Known = None,
    **options: Any,
) -> Posterior:
    """One star's whole posterior, to draw from or to plot.

    Args:
        star: A spectrum, its file, a catalog of one row, or EWs in angstrom by line.
        fit: A joint fit or its file. The default is the shipped calibration.
        teff: Known from elsewhere, in K, as a value or (value, error).
        feh: The same for [Fe/H], in dex.
        **options: As for `estimate`.

    Example:
        >>> draws = hband.posterior({"CO162": (3.1, 0.1), "Fe166": 1.2}).samples(1000)
    """
    model = as_fit(fit)
    if not isinstance(model, JointFit):
        raise HbandError("A posterior needs a joint fit; a relation gives only `estimate`'s row.")
    table = read_input(star, model, **options)
    if len(table) != 1:
        raise HbandError(f"A posterior is for one star, not {len(table):,}.")
    table = with_known(table, _index_of(star, table), teff=teff, feh=feh)
    rows = Rows(table, model.settings.lines, model.problem.recipe)
    stars, spectra = rows.stars(slice(1))[0], rows.spectra(slice(1))
    with one_blas_thread():
        found = list(joint_answers(model, stars, spectra))
    result = results_table(table, model, partial(look_up, found=found), 1, silent, rows).iloc[0]
    if not found:
        raise HbandError(f"There is no posterior: {result['flags']}.")
    features = spectra[0] if found[0].method == "spectrum" else None
    return Posterior(result, model, found[0], stars.ews[0], features)


def _index_of(stars: object, table: pd.DataFrame) -> pd.Index | None:
    """The index of the user's pandas object, if the table has a row for each of its entries."""
    if isinstance(stars, pd.DataFrame | pd.Series) and len(stars) == len(table):
        return stars.index
    return None
