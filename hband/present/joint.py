"""The joint model in equations, and its lines in a table."""

import pandas as pd

from hband.joint.fit import JointFit

EQUATIONS = r"""\begin{aligned}
\mathbf{w} &\sim \textstyle\sum_k \pi_k\, \text{Student-}t(\nu, \boldsymbol\mu_k, \Sigma_k) \\
\boldsymbol\mu_k &= \mathbf{f}(T_\mathrm{eff}, \mathrm{[Fe/H]}) + \mathbf{o}_k + \mathbf{c} \\
\mathbf{f} &= \textstyle\sum_j \mathbf{m}_j\, e^{\lambda_j \mathrm{[Fe/H]}}\, g_j + \mathbf{h} \\
\Sigma_k &= F_k + s^2 G_k + C_\mathrm{EW} + J\, C_\mathrm{label}\, J^\top \\
g_j, \mathbf{h} &\sim \text{Gaussian process} \\
\mathbf{m}_j, \mathbf{o}_k, \mathbf{c} &\sim \text{Normal}(0, \cdot) \\
\nu - 2 &\sim \text{LogNormal}(\ln 5, 0.7)
\end{aligned}"""
EXPLANATION = (
    "w is a star's EWs, and k its class: its source's, or disturbed. o and c are offsets of the "
    "class and the cluster. The scatter has a floor F, a part G that grows with line strength s, "
    "the EW errors, and the label errors carried along the slopes J of f."
)


def line_table(fit: JointFit) -> pd.DataFrame:
    titles = {
        "index": "Line",
        "stars": "Stars",
        "per_100_K": "Å per 100 K",
        "per_0.1_dex": "Å per 0.1 dex",
        "scatter_weak": "Scatter when weak (Å)",
        "scatter_strong": "Scatter when strong (Å)",
    }
    return fit.summary().reset_index().rename(columns=titles).round(3)
