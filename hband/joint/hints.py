"""What to tell someone whose next step would be to average the rows of a result."""

import pandas as pd

from hband.joint.combine import repeats
from hband.wording import counted


def further_steps(stars: pd.DataFrame, combine: str, cluster: str) -> list[str]:
    """`combine` and `cluster` are how the reader asks for those two."""
    hints = []
    if count := repeats(stars):
        hints.append(
            f"There are several rows for {counted(count, 'star')}: "
            f"for one answer each, use {combine}."
        )
    if (
        "cluster" in stars
        and len(stars) > 1
        and (stars["cluster"].astype("str").fillna("") != "").any()
    ):
        hints.append(
            f"For a cluster's [Fe/H] use {cluster}: a mean of these rows leans toward the prior."
        )
    return hints
