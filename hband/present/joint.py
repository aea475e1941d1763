"""The joint model in equations, and its lines and answers in tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hband.catalog.select import LABELS
from hband.joint import priors
from hband.joint.fit import JointFit
from hband.joint.star import Posterior
from hband.present.rounding import parameter

EQUATIONS = r"""\begin{aligned}
\mathbf{w} &\sim \textstyle\sum_k \pi_k\, \text{Student-}t_\nu(\boldsymbol\mu, \Sigma_k) \\
\boldsymbol\mu &= \mathbf{f}(\boldsymbol\ell) + \mathbf{o}\, d^{1/2} + \mathbf{c} \\
\mathbf{f} &= \textstyle\sum_j \mathbf{m}_j\, e^{\lambda_j \mathrm{[Fe/H]}}\, g_j(\boldsymbol\ell)
 + \mathbf{h}(\boldsymbol\ell) \\
\Sigma_k &= F_k + d^{\,p}\, G + C_\mathbf{w} + J\, C_{\boldsymbol\ell}\, J^\top \\
g_j &\sim \text{Gaussian process} \\
\mathbf{m}_j, \mathbf{h}, \mathbf{o} &\sim \text{Normal}(0, \cdot) \\
\mathbf{c} &\sim \text{Normal}(0, \kappa F_0) \\
F_k, G &\sim \text{LKJ correlations, log-normal sds}
\end{aligned}"""
EXPLANATION = (
    "w is a star's EWs, or the features of its whole spectrum, and ℓ its parameters. f mixes "
    "shared surfaces g, which fade with metallicity, and adds a trend and terms for M giants, h. "
    "o is the source's offset, d the strength of the lines, and c the cluster's offset (for a "
    "field star, part of its scatter). The class k is the source's or, for EWs, a disturbed one. "
    "The scatter has a floor F, a part G that grows with d, the measurement's errors, and the "
    "label errors, rescaled for each source and carried along the slopes J of the mean. "
    f"ν = {priors.NU:g}; π, λ, κ and p are fixed too. A look-up mixes this model with a second, "
    "whose Teff comes from a Gaussian-process regression straight on w."
)
_CAUSES = {"scatter": "Scatter of giants", "noise": "Noise", "labels": "Catalog labels"}


def budget_table(star: Posterior) -> pd.DataFrame:
    shares = star.error_budget().loc[:, star.result[list(star.labels)].notna().to_numpy()]
    named = shares.map("{:.0%}".format).rename(index=_CAUSES, columns=LABELS)
    return named.reset_index(names="Cause")


def listed_results(results: pd.DataFrame, identifiers: Sequence[str] = ()) -> pd.DataFrame:
    """The chief columns of `estimate`. An upper limit replaces [Fe/H] and its interval."""
    columns = ["star", *identifiers, "teff", "teff_lo", "teff_hi", "feh", "feh_lo", "feh_hi"]
    further = [name for name in ("logg", "p_giant") if results[name].notna().any()]
    listed = results[[*columns, *further, "flags", "notes"]].copy()
    if (limit := listed["feh_lo"] == -np.inf).any():
        texts = [f"< {parameter('feh', x, unit=False)}" for x in listed.loc[limit, "feh_hi"]]
        listed.insert(len(columns), "feh_limit", "")
        listed.loc[limit, "feh_limit"] = texts
        listed.loc[limit, ["feh", "feh_lo", "feh_hi"]] = np.nan
    return listed


def line_table(fit: JointFit) -> pd.DataFrame:
    titles = {
        "index": "Line",
        "stars": "Stars and model spectra" if fit.is_model.any() else "Stars",
        "per_100_K": "Å per 100 K",
        "per_0.1_dex": "Å per 0.1 dex",
        "scatter_weak": "Scatter when weak (Å)",
        "scatter_strong": "Scatter when strong (Å)",
    }
    return fit.summary().reset_index().rename(columns=titles).round(3)
