"""Words on the pages: a line of help for each term, and users' text kept as text."""

import re

HELP = {
    "EW": "Equivalent width: the area of an absorption line, as the width in Å of a fully dark strip.",
    "HDI": "Highest-density interval: the narrowest range that holds 95% of the probability.",
    "SEE": "Standard error of estimate: the typical residual of the stars that were fitted.",
    "Clipped SEE": "The SEE after dropping, once, the stars beyond 2 SEE. It is the paper's score, and it flatters.",
    "CV rms": "Cross-validated rms: the typical error on stars held out of the fit, whole clusters at a time.",
    "BIC": "Bayesian information criterion: misfit plus a penalty for each parameter. Lower is better, on the same stars only.",
    "LOO": "Leave-one-out predictive score (PSIS). Zero is the best model here; more negative is worse.",
    "Pareto k": "LOO's own check: above 0.7, its estimate for that star is unreliable.",
    "R-hat": "Agreement between the sampler's chains. It should be 1.01 or less.",
    "ESS": "Effective sample size: how many independent draws the chains are worth. It should be 400 or more.",
    "Divergences": "Steps where the sampler lost its way. More than 0.1% of the draws is a fault.",
    "Stars kept": "Stars within 2 SEE of the relation. The others stay in the fit.",
    "Order": "The highest power of the EW in the relation.",
    "Gain": "The best single line's held-out rms minus this pair's.",
}
CREDITS = (
    "**Method:** Ghosh, Ojha & Ninan, arXiv:2201.05837. All coefficients here are hband's own fits, "
    "not the paper's.\n\n"
    "**Bands:** Morelli et al. 2020; Gasparri et al. 2021.\n\n"
    "**Stars:** IRTF Spectral Library (Rayner, Cushing & Vacca 2009), with parameters from the "
    "literature, mostly model-transcribed from the MILES project's files; SDSS-III APOGEE DR10, "
    "with ASPCAP parameters as tabulated by Ness et al. 2015."
)


def escaped(text: object) -> str:
    """Text that Markdown shows as typed: no emphasis, links, images, emoji or mathematics."""
    marked = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Streamlit finds links, icons and emoji after it has taken the backslashes away.
    return re.sub(r"(\\[:@]|www)(?=\S)", "\\1\u2060", marked)


def help_for(title: str) -> str | None:
    """The help of the longest term that a column title holds."""
    return next((HELP[term] for term in sorted(HELP, key=len, reverse=True) if term in title), None)
