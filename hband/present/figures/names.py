"""File names that say what a figure shows."""

import re

import pandas as pd

from hband.relations.fit import Fit
from hband.relations.settings import ORDER_NAMES

_LONGEST_PART = 48


def file_name(*parts: object) -> str:
    """Without an ending, and safe on any system. A missing part is left out."""
    words = (re.sub(r"[^\w+]+", "-", str(x))[:_LONGEST_PART] for x in parts if not pd.isna(x))
    return "-".join(filter(None, (word.strip("-") for word in words)))


def of_fit(fit: Fit, *shown: object) -> str:
    """As in teff-CO162-linear-residuals."""
    settings = fit.settings
    form = "by-metallicity" if settings.group_edges else ORDER_NAMES[settings.order].lower()
    return file_name(settings.target, *settings.lines, form, *shown)
