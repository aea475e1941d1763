"""A fit's stars and settings in words."""

import pandas as pd

from hband.catalog.lines import lines_in
from hband.catalog.select import LABELS, Cuts
from hband.inference.fitted import Problem
from hband.inference.nuts import Sampler
from hband.io.number_lists import listed
from hband.joint.settings import FEWEST_FOR_A_LINE, MOST_STARS, Joint
from hband.relations.settings import DEFAULT_PRIORS, PRIOR_LABELS, Relation
from hband.wording import counted

SAMPLER_NAMES = {"chains": "chains", "tune": "tuning steps", "draws": "draws", "seed": "seed"}


def departures(settings: Relation | Joint) -> list[str]:
    """The likelihood, errors, priors and sampler, where they are not the defaults."""
    if isinstance(settings, Joint):
        return [f"seed {settings.seed}"] * (settings.seed != Joint.seed)
    words = ["Gaussian likelihood"] * (settings.likelihood == "normal")
    words += ["EWs taken as exact"] * settings.exact_ews
    words += [f"errors in {LABELS[settings.target]} allowed for"] * settings.label_errors
    usual = vars(DEFAULT_PRIORS[settings.target]) | vars(Sampler())
    given, names = vars(settings.priors) | vars(settings.sampler), PRIOR_LABELS | SAMPLER_NAMES
    changed = [x for x in (*settings.prior_names, *SAMPLER_NAMES) if given[x] != usual[x]]
    return words + [f"{names[name]} {given[name]:.12g}" for name in changed]


def conditions(settings: Relation | Joint) -> str:
    """All that tells two fits of one form apart, except their data."""
    edges = getattr(settings, "group_edges", ())
    groups = [f"groups split at [Fe/H] = {listed(edges)}"] if edges else []
    return "; ".join([str(settings.cuts), *groups, *departures(settings)])


def within_cuts(catalog: pd.DataFrame, cuts: Cuts) -> str:
    kept, stars = int(cuts.keeps(catalog).sum()), counted(len(catalog), "star")
    return f"{stars}, with no cuts." if cuts == Cuts() else f"{kept:,} of {stars} pass the cuts."


def accounting(catalog: pd.DataFrame, problem: Problem[Relation] | Problem[Joint]) -> str:
    """How many of a catalog's stars are fitted, why the rest are not, and any lines left out."""
    settings, fitted = problem.settings, len(problem.stars)
    present = int(Cuts(exclude=settings.cuts.exclude).keeps(catalog).sum())
    within, dropped = int(settings.cuts.keeps(catalog).sum()), []
    if isinstance(settings, Joint):
        lacking = "without a parameter or an EW"
        lacking += f", or beyond a random {MOST_STARS:,}" * (fitted == MOST_STARS)
        dropped = [line for line in lines_in(catalog) if line not in settings.lines]
    else:
        needed = [settings.target, *settings.lines, *["feh"] * bool(settings.group_edges)]
        rows = catalog.loc[settings.cuts.keeps(catalog), needed]
        lacking = "without " + " or ".join(LABELS.get(x, x) for x in needed if rows[x].hasnans)
    reasons = {
        "left out by you": len(catalog) - present,
        "outside the cuts": present - within,
        lacking: within - fitted,
    }
    rest = ", ".join(f"{count:,} {why}" for why, count in reasons.items() if count)
    words = f"{fitted:,} of {counted(len(catalog), 'star')} fitted" + f"; {rest}" * bool(rest) + "."
    if dropped:
        words += (
            f" Lines not used: {', '.join(dropped)} (not chosen, constant, or in fewer than "
            f"{FEWEST_FOR_A_LINE} stars)."
        )
    return words
