"""The one path that pages, commands and Python calls take."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal, overload

import pandas as pd

from hband import samples
from hband.bands import Recipe
from hband.catalog.answers import as_answers
from hband.catalog.band_table import read_bands
from hband.catalog.inputs import Inputs, LabelSource, Source, Tell, quiet, with_labels
from hband.catalog.lines import line_named
from hband.catalog.read import as_catalog
from hband.catalog.select import Cuts, Range, roles_to_fit
from hband.catalog.stars import Known, as_stars, roles_to_look_up, with_known
from hband.errors import HbandError, HbandWarning, reading
from hband.inference.fitted import Problem
from hband.inference.nuts import Sampler
from hband.inference.progress import Progress, silent
from hband.inference.results import results_table
from hband.io import fitfile
from hband.io.answers import Answers
from hband.io.files import File, PathLike
from hband.joint.fit import JointFit
from hband.joint.lookup import look_up
from hband.joint.settings import Joint, joint_problem
from hband.relations.estimate import apply_relation
from hband.relations.fit import Fit
from hband.relations.settings import PAPER_EDGES, Relation, relation_problem

AnyFit = Fit | JointFit


def measure(
    spectra: Source | Iterable[Source],
    *,
    labels: LabelSource | None = None,
    resolving_power: float | None = None,
    medium: str | None = None,
    rv: float | Literal["auto"] | None = None,
    wavelength_unit: str | None = None,
    bands: Recipe | File | PathLike | None = None,
    progress: Progress = silent,
    tell: Tell = quiet,
    **answers: str,
) -> pd.DataFrame:
    """Measure equivalent widths (EWs) at R = 1200.

    A resolving power, medium, velocity, unit or sheet fills in for the spectra that lack one.
    Only if they all state it does it override them.

    Args:
        spectra: A `Spectrum`, a file, a folder or a zip archive; or a list of them.
        labels: A table of stellar parameters to join, by file or by star. Its columns `rv` and
            `resolving_power` are used in measuring.
        resolving_power: The spectra's own R.
        medium: "air" or "vacuum".
        rv: The radial velocity in km/s, or "auto" to measure it even in files at rest.
        wavelength_unit: "um", "nm", "A" or "m".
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
    settled = Answers(as_answers({**stated, "wavelength_unit": wavelength_unit, **answers}))
    inputs = Inputs(spectra, recipe, settled, labels, besides=[bands], catalogs=False)
    return inputs.collect(progress).checked(tell)


@overload
def fit(catalog: pd.DataFrame, *, joint: Literal[True], **options: Any) -> JointFit: ...
@overload
def fit(catalog: pd.DataFrame, *, joint: Literal[False] = False, **options: Any) -> Fit: ...
def fit(  # type: ignore[misc]  # the overloads pass on exactly these options
    catalog: pd.DataFrame,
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
    priors: Mapping[str, float] | None = None,
    chains: int = Sampler.chains,
    tune: int = Sampler.tune,
    draws: int = Sampler.draws,
    seed: int = Sampler.seed,
    progress: Progress = silent,
) -> AnyFit:
    """Fit one of the paper's relations, or all lines together.

    Args:
        catalog: EWs in angstrom, with `teff` (K) or `feh` (dex). Every row is used unless cut.
        target: "teff" (the default) or "feh".
        lines: One or two lines for a relation; any number for a joint fit (default: all).
        order: 1, 2 or 3; two lines take 1 or 2.
        by_metallicity: Fit the hierarchical model of Teff from one line.
        group_edges: The [Fe/H] values that part its groups (default: -0.3 and 0.3).
        joint: Fit Teff and [Fe/H] together, and give a `JointFit`.
        teff_range: (lowest, highest) in K, ends included.
        feh_range: The same in dex.
        logg_range: The same in dex.
        sources: Keep only these values of the `source` column.
        exclude: Names of stars to leave out.
        likelihood: "student" or "normal".
        priors: Replaces named defaults, as in `{"slope_sd": 500}`.
        chains: NUTS chains.
        tune: Tuning steps a chain. Raise this and `draws` if the fit does not converge.
        draws: Draws a chain.
        seed: Equal seeds give equal fits.
        progress: Called with the fraction done, 0 to 1.

    Example:
        >>> co162 = hband.fit(hband.sample_catalog(), lines="CO162", feh_range=(-1, 0.6))
    """
    cuts = Cuts(teff_range, feh_range, logg_range, sources, exclude)  # type: ignore[arg-type]
    sampler = Sampler(chains, tune, draws, seed)
    names = lines.split(",") if isinstance(lines, str) else list(lines or ())
    catalog = as_catalog(catalog, roles_to_fit(target, names, joint, by_metallicity, cuts))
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
        if sampler != Sampler(seed=seed):
            message = "A joint fit runs no chains: chains, tune and draws were not used."
            warnings.warn(message, HbandWarning, stacklevel=2)
        return solve(joint_problem(catalog, Joint(chosen, cuts, seed)), progress)
    if order not in (1, 2, 3):
        raise HbandError(f"The order is 1, 2 or 3, not {order}.")
    edges = PAPER_EDGES if group_edges is None else tuple(group_edges)
    if not by_metallicity:
        _refuse("This fit is not by metallicity", group_edges=group_edges is not None)
    elif not edges:
        raise HbandError("A fit by metallicity needs at least one group edge.")
    edges = edges if by_metallicity else ()
    relation = Relation(target or "teff", chosen, order, cuts, edges, likelihood, sampler=sampler)
    relation = replace(relation, priors=relation.priors_with(priors or {}))
    return solve(relation_problem(catalog, relation), progress)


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
        from hband.joint.calibrate import calibrate

        return calibrate(problem, samples.not_giants(), progress)
    from hband.relations.sample import sample_relation

    return sample_relation(problem, progress)


def estimate(
    stars: pd.DataFrame | Mapping[str, Any] | Source | Iterable[Source],
    fit: AnyFit | PathLike | None = None,
    *,
    teff: Known = None,
    feh: Known = None,
    labels: LabelSource | None = None,
    bands: Recipe | File | PathLike | None = None,
    progress: Progress = silent,
    tell: Tell = quiet,
    **answers: Any,
) -> pd.DataFrame:
    """Teff and [Fe/H], with 95% intervals and flags.

    Args:
        stars: A catalog, a spectrum, files or folders of either, or one star's EWs in angstrom.
        fit: A fit or its file. The default is the shipped joint calibration.
        teff: Known for every star, in K, as a value or (value, error). It narrows [Fe/H].
            The column `known_teff` says the same star by star; a catalog's `teff` is not used.
        feh: The same for [Fe/H], in dex.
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
    model = load_fit(fit) if isinstance(fit, str | os.PathLike) else fit or default_calibration()
    table = read_input(
        stars, model, labels=labels, bands=bands, progress=progress, tell=tell, **answers
    )
    table = with_known(table, teff=teff, feh=feh)
    if isinstance(model, JointFit):
        return results_table(table, model, look_up, 256, progress)
    return results_table(table, model, apply_relation, 20_000, progress)


def read_input(
    stars: Any,
    model: AnyFit,
    *,
    labels: LabelSource | None = None,
    bands: Recipe | File | PathLike | None = None,
    progress: Progress = silent,
    tell: Tell = quiet,
    **answers: Any,
) -> pd.DataFrame:
    """Anything that `estimate` takes, as a table of the EWs that `model` needs."""
    settled, declared = as_answers(answers), None if bands is None else read_bands(bands)
    by_metallicity = isinstance(model, Fit) and bool(model.settings.group_edges)
    needed = roles_to_look_up(model.settings.lines, by_metallicity)
    if isinstance(stars, pd.DataFrame | Mapping):
        read = partial(as_stars, stars, model.settings.lines, declared=declared, needed=needed)
        return read(settled) if labels is None else with_labels(read, labels, settled, tell)
    recipe = model.problem.recipe
    inputs = Inputs(stars, recipe, Answers(settled), labels, declared, [bands], needed=needed)
    return inputs.collect(progress).checked(tell)


def load_fit(source: File | PathLike) -> AnyFit:
    """Open a saved fit. This needs neither PyMC nor the catalog.

    Args:
        source: A netCDF file that `fit.save` or `hband fit -o` wrote.

    Example:
        >>> joint = hband.load_fit("sample_data/joint.nc")
    """
    file = File.of(source)
    contents = fitfile.decode(file)
    kinds: dict[str, type[AnyFit]] = {"relation": Fit, "joint": JointFit}
    with reading(file.name, "a fit"):
        return kinds[contents.kind].from_contents(contents)


@cache
def default_calibration() -> JointFit:
    """The joint calibration of the sample catalog."""
    calibration = load_fit(samples.JOINT)
    assert isinstance(calibration, JointFit)
    return calibration


@overload
def ready_made(problem: Problem[Relation]) -> Fit | None: ...
@overload
def ready_made(problem: Problem[Joint]) -> JointFit | None: ...
def ready_made(problem: Problem[Any]) -> AnyFit | None:
    """The shipped fit for exactly these stars and settings, if there is one."""
    if isinstance(problem.settings, Joint):
        return default_calibration() if default_calibration().problem.key == problem.key else None
    name = ready_made_name(problem)
    return _shipped_fit(name) if (samples.FITS / name).exists() else None


def ready_made_name(problem: Problem[Relation]) -> str:
    relation = problem.settings
    form = "groups" if relation.group_edges else relation.order
    return f"{relation.target}-{'-'.join(relation.lines)}-{form}-{problem.key[:10]}.nc"


@cache
def _shipped_fit(name: str) -> AnyFit:
    return load_fit(samples.FITS / name)
