"""The dashboard's figures by name, for `fit.plot` and `posterior.plot`."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from hband.api import estimate
from hband.errors import HbandError
from hband.joint.fit import JointFit
from hband.joint.star import Posterior
from hband.present.figures import groups, lookup, posterior, relation, star
from hband.present.figures.precision import precision
from hband.present.figures.printing import print_layout
from hband.present.figures.theme import Plot
from hband.relations.fit import Fit
from hband.relations.groups import group_difference, group_pairs
from hband.relations.overlay import Published, unlike
from hband.relations.precision import DEFAULT_SPLIT, precision_curve

Kinds = Mapping[str, Callable[[], Plot]]
Other = Fit | Sequence[float] | None


def figure(kinds: Kinds, kind: str, style: str) -> go.Figure:
    """Checked by Plotly, unlike a page's, so that `update_layout` and its like work."""
    if kind not in list(kinds):
        raise HbandError(f"There is no {kind!r} plot of this; the kinds are {', '.join(kinds)}.")
    if style not in ("screen", "print"):
        raise HbandError(f"The style is screen or print, not {style!r}.")
    plot = kinds[kind]()
    layout = print_layout(plot) if style == "print" else plot.layout
    return go.Figure(plot.data, layout | {"meta": {"name": plot.name, "caption": plot.caption}})


def of_relation(fit: Fit, other: Other = None, pair: Sequence[str] | None = None) -> Kinds:
    settings = fit.settings
    kinds: dict[str, Callable[[], Plot]] = {
        "relation": lambda: relation.relation(fit),
        "posteriors": lambda: posterior.densities(fit),
        "residuals": lambda: relation.residuals(fit),
        "predicted": lambda: relation.predicted_against_catalog(fit),
        "traces": lambda: posterior.traces(fit),
        "pairs": lambda: posterior.pairs(fit),
    }
    if settings.group_edges:
        return kinds | {
            "difference": lambda: _difference(fit, pair),
            "offsets": lambda: groups.offsets(fit),
            "group-residuals": lambda: groups.group_residuals(fit),
            "diagram": lambda: groups.diagram(settings),
        }
    if len(settings.lines) == 1:
        kinds["precision"] = lambda: _precision(fit, one_star=True)
        kinds["mean-precision"] = lambda: _precision(fit, one_star=False)
    return kinds | {
        "overlay": lambda: relation.relation(
            fit, {name: draws.mean(axis=1) for name, draws in _curves(fit, other).items()}
        ),
        "overlay-difference": lambda: relation.overlay_difference(fit, _curves(fit, other)),
    }


def _precision(fit: Fit, one_star: bool) -> Plot:
    target, curve = fit.settings.target, precision_curve(fit, one_star=one_star)
    return precision([curve], target, DEFAULT_SPLIT[target], one_star)


def _curves(fit: Fit, other: Other) -> dict[str, np.ndarray]:
    """The other relation along this one's track, as (points, draws), by its name."""
    settings, ews = fit.settings, relation.track(fit)
    if isinstance(other, Fit):
        if unlike(fit, other):
            raise HbandError(f"{other} cannot be laid over {fit}: they are not alike.")
        name = str(other.settings) + " (not converged)" * (not other.converged)
        return {name: other.mean_draws(ews)}
    if np.ndim(other) != 1:  # type: ignore[arg-type]
        raise HbandError("An overlay needs other=: a second relation, or coefficients from m0 on.")
    typed = ", ".join(map(str, np.asarray(other)))
    return {"Published": Published.typed(settings.target, settings.lines, typed).at(ews)[:, None]}


def _difference(fit: Fit, pair: Sequence[str] | None) -> Plot:
    names = fit.settings.group_names
    offered = {(names[a], names[b]): (a, b) for a, b in group_pairs(fit)}
    chosen = next(iter(offered), ()) if pair is None else tuple(np.ravel(pair))
    if chosen not in offered:
        raise HbandError(f"The groups that can be compared are {list(offered)}, not {pair!r}.")
    gap = group_difference(fit, *offered[chosen])
    if not gap.ew.size:
        raise HbandError(f"The {gap.first} and {gap.second} stars share no range of EWs.")
    return groups.difference(gap, fit)


def of_joint(fit: JointFit) -> Kinds:
    return {
        "recovery": lambda: lookup.recovered(
            estimate(fit.stars[~fit.is_model], fit), fit.settings.labels
        ),
        "calibrators": lambda: lookup.table_map(fit, fit.stars.head(0).assign(flags="")),
    }


def of_star(answer: Posterior) -> Kinds:
    kinds: dict[str, Callable[[], Plot]] = {"teff-feh": lambda: star.posterior_map(answer)}
    if "logg" in answer.labels:
        kinds["teff-logg"] = lambda: star.posterior_map(answer, "logg")
    if answer.features:
        return kinds | {"spectrum": lambda: star.spectrum_fit(answer)}
    return kinds | {"lines": lambda: star.line_by_line(answer)}
