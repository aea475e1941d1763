"""`hband.fit` and `hband.load_fit`, for relations and the joint calibration alike."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from typing import Any

import pandas as pd

from hband import samples
from hband.catalog.columns import role_of
from hband.catalog.read import as_catalog, lines_defined, lines_in
from hband.catalog.select import Cuts, Range
from hband.errors import HbandError, reading
from hband.inference.fitted import Problem
from hband.inference.nuts import Sampler
from hband.inference.progress import Progress, silent
from hband.io import fitfile
from hband.io.files import File, PathLike
from hband.joint.fit import JointFit
from hband.joint.settings import Joint, joint_problem
from hband.relations.fit import Fit
from hband.relations.settings import DEFAULT_PRIORS, PAPER_EDGES, Priors, Relation, relation_problem

AnyFit = Fit | JointFit


def fit(
    catalog: pd.DataFrame,
    *,
    target: str = "teff",
    lines: Sequence[str] | str | None = None,
    order: int = 1,
    by_metallicity: bool = False,
    group_edges: Sequence[float] = PAPER_EDGES,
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
) -> Any:
    """Fit one of the paper's relations (a `Fit`), or all lines together (a `JointFit`).

    Every row is used unless a range, `sources` or `exclude` (star names) says otherwise.
    `priors` replaces named defaults, as in `{"slope_sd": 500}`. If the fit did not converge,
    raise `tune` and `draws`, or lower the order.
    """
    cuts = Cuts(teff_range, feh_range, logg_range, sources, exclude)  # type: ignore[arg-type]
    names = lines.split(",") if isinstance(lines, str) else list(lines or ())
    needed = [*(["teff", "feh"] if joint or by_metallicity else [target]), *names, *cuts.ranges]
    catalog = as_catalog(catalog, needed if names else ["teff", "feh", *lines_defined(catalog)])
    chosen = tuple(_line_named(name, catalog) for name in names)
    if cuts.exclude and (strangers := set(cuts.exclude) - set(catalog["star"])):
        raise HbandError(f"The catalog has no star named {min(strangers)} to leave out.")
    if joint:
        return solve(joint_problem(catalog, Joint(chosen, cuts, seed)), progress)
    if order not in (1, 2, 3):
        raise HbandError(f"The order is 1, 2 or 3, not {order}.")
    edges = tuple(group_edges) if by_metallicity else ()
    sampler = Sampler(chains, tune, draws, seed)
    relation = Relation(target, chosen, order, cuts, edges, likelihood, sampler=sampler)
    if unknown := set(priors or {}) - set(known := [field.name for field in fields(Priors)]):
        raise HbandError(f"There is no prior {min(unknown)}; there are {', '.join(known)}.")
    relation = replace(relation, priors=replace(DEFAULT_PRIORS[target], **(priors or {})))
    return solve(relation_problem(catalog, relation), progress)


def _line_named(name: str, catalog: pd.DataFrame) -> str:
    defined = tuple(lines_defined(catalog))
    role = role_of(name, defined)
    if role is None or role[0] not in defined or role[0] not in catalog:
        present = ", ".join(lines_in(catalog)) or "no EW columns"
        raise HbandError(f"The catalog has no line {name}; it has {present}.")
    return role[0]


def solve(problem: Problem[Any], progress: Progress = silent) -> Any:
    if isinstance(problem.settings, Joint):
        from hband.joint.calibrate import calibrate

        return calibrate(problem, progress)
    from hband.relations.sample import sample_relation

    return sample_relation(problem, progress)


def load_fit(source: File | PathLike) -> Any:
    """Open a saved `Fit` or `JointFit`. This needs neither PyMC nor the catalog."""
    file = File.of(source)
    contents = fitfile.decode(file)
    with reading(file.name, "a fit"):
        kinds: dict[str, Any] = {"relation": (Fit, Relation), "joint": (JointFit, Joint)}
        kind, settings = kinds[contents.kind]
        loaded = kind(
            Problem(
                settings.from_dict(contents.about["settings"]), contents.stars, contents.recipe
            ),
            diagnostics=kind.diagnostics_type(**contents.about["diagnostics"]),
            versions=contents.about["versions"],
            **contents.groups,
        )
        loaded.check()
    return loaded


@cache
def default_calibration() -> JointFit:
    """The joint calibration of the sample catalog."""
    calibration: JointFit = load_fit(samples.JOINT)
    return calibration


def ready_made_name(problem: Problem[Relation]) -> str:
    relation = problem.settings
    form = "groups" if relation.group_edges else relation.order
    return f"{relation.target}-{'-'.join(relation.lines)}-{form}-{problem.key[:10]}.nc"


def ready_made(problem: Problem[Any]) -> Any:
    """The shipped fit for exactly these stars and settings, if there is one."""
    if isinstance(problem.settings, Joint):
        return default_calibration() if default_calibration().problem.key == problem.key else None
    name = ready_made_name(problem)
    return shipped_fit(name) if (samples.FITS / name).exists() else None


@cache
def shipped_fit(name: str) -> Fit:
    loaded: Fit = load_fit(samples.FITS / name)
    return loaded
