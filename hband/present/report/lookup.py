"""A catalog's own stars, looked up in the shipped calibration."""

import numpy as np
import pandas as pd

from hband.api import default_calibration, estimate
from hband.catalog.select import LABELS
from hband.inference.progress import Progress
from hband.present.rounding import scatter
from hband.wording import counted

MOST_STARS = 2000


def looked_up(stars: pd.DataFrame, seed: int, progress: Progress) -> pd.DataFrame:
    """At most MOST_STARS, drawn at random. `calibrator` goes by the star's name."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(stars))[:MOST_STARS])
    results = estimate(stars.iloc[rows], progress=progress)
    return results.assign(calibrator=results["star"].isin(default_calibration().stars["star"]))


def listing(results: pd.DataFrame) -> pd.DataFrame:
    numbers = [f"{x}{end}" for x in LABELS for end in ("", "_lo", "_hi", "_input")]
    return results.filter(["star", "calibrator", *numbers, "p_giant", "flags"])


def summary_text(results: pd.DataFrame, total: int) -> str:
    subset = f"A random {len(results):,} of " * (len(results) < total)
    words = (
        f"{subset}{counted(total, 'star')} within the cuts, looked up by their EWs in the shipped "
        f"calibration; {(results['flags'] != '').sum():,} flagged."
    )
    words += " The command hband estimate gives them all." * bool(subset)
    if count := results["calibrator"].sum():
        words += (
            f" Its calibrators, by name: {count:,}. They were fitted, so their agreement flatters."
        )
    return words


def agreement(results: pd.DataFrame) -> pd.DataFrame:
    """Look-up minus catalog, without upper limits."""
    rows = []
    for calibrator, stars in results.groupby("calibrator"):
        for name in (x for x in LABELS if f"{x}_input" in stars):
            gap = (stars[name] - stars[f"{name}_input"])[np.isfinite(stars[f"{name}_lo"])].dropna()
            if len(gap):
                sizes = (scatter(name, x) for x in (gap.median(), np.sqrt((gap**2).mean())))
                rows.append(
                    ("calibrators" if calibrator else "others", LABELS[name], len(gap), *sizes)
                )
    columns = ["Stars", "Parameter", "Number", "Median, look-up minus catalog", "rms"]
    return pd.DataFrame(rows, columns=columns)
