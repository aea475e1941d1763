"""Words on the pages: a line of help for each term, and users' text kept as text."""

import re

from hband.catalog.select import LABELS

HELP = {
    "EW": "Equivalent width: a line's area, as the width in Å of a fully dark strip.",
    "HDI": "Highest-density interval: the narrowest range that holds 95% of the probability.",
    "Upper limit": "The top of the 95% HDI. The lines are too weak to give it a lower end.",
    "P(giant)": "The probability of a cool giant, against dwarfs, supergiants, Miras, carbon stars "
    "and warm stars, from even odds. The parameters hold only if it is one.",
    "SEE": "Standard error of estimate: the typical residual of the stars that were fitted.",
    "Clipped SEE": "The SEE without the stars beyond 2 SEE. It is the paper's score, and flatters.",
    "CV rms": "Cross-validated rms: the typical error on held-out stars, a cluster at a time.",
    "BIC": "Bayesian information criterion: misfit plus a penalty for each parameter. "
    "Lower is better, on the same stars only.",
    "LOO": "Leave-one-out predictive score (PSIS). Zero is the best here; more negative is worse.",
    "Pareto k": "LOO's own check: above 0.7, its estimate for that star is unreliable.",
    "R-hat": "Agreement between the sampler's chains. It should be 1.01 or less.",
    "ESS": "Effective sample size: the independent draws that the chains are worth; 400 will do.",
    "Divergences": "Steps where the sampler lost its way. More than 0.1% of the draws is a fault.",
    "Stars kept": "Stars within 2 SEE of the relation. The others stay in the fit.",
    "Order": "The highest power of the EW in the relation.",
    "Gain": "The best single line's held-out rms minus this pair's.",
}
_ENDINGS = {
    **{"err": "error", "lo": "from", "hi": "to", "bad": "share of bad pixels"},
    **{"input": "(yours)", "label": "(from the labels)"},
}
_COLUMNS = LABELS | {
    **{name: name.capitalize() for name in ("star", "file", "source", "cluster", "credit")},
    **{name: name.capitalize() for name in ("flags", "notes", "residual", "group")},
    **{"label_quality": "Label quality", "label_source": "Label source", "source_id": "Source ID"},
    **{"p_giant": "P(giant)", "feh_limit": "[Fe/H] limit"},
    **{"p_member": "P(member)", "n": "Stars", "feh_spread": "Spread"},
    **{"feh_err_random": "Random error", "feh_err_shared": "Shared error"},
    **{"rv": "Velocity", "resolving_power": "Resolving power"},
    **{f"known_{name}": f"Known {label}" for name, label in LABELS.items()},
    **{"ew_snr": "S/N", "ew_flags": "Flags on the EWs", "ew_recipe": "Measured with"},
}


def escaped(text: object) -> str:
    """Text that Markdown shows as typed: no emphasis, links, images, emoji or mathematics."""
    marked = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Streamlit finds links, icons, emoji and arrows after it has taken the backslashes away.
    return re.sub(r"(\\[:@]|www)(?=\S)|\\[-<>~]\\[-=>](?!\S)", "\\g<0>\u2060", marked)


def help_for(title: str) -> str | None:
    """The help of the longest term that a column title holds."""
    return next((HELP[term] for term in sorted(HELP, key=len, reverse=True) if term in title), None)


def column_title(name: str) -> str:
    """A catalog's or result's column, as a page names it."""
    base, _, end = name.rpartition("_")
    if name.startswith("unused_"):
        return f"{column_title(name.removeprefix('unused_'))} (not used)"
    if base and end in _ENDINGS:
        return f"{column_title(base)} {_ENDINGS[end]}"
    return _COLUMNS.get(name, name)
