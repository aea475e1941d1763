"""A result's headline numbers, and its flags."""

import numpy as np
import pandas as pd
import streamlit as st

from hband.catalog.select import LABELS
from hband.dashboard.text import HELP, escaped
from hband.present.rounding import best_value, parameter_interval


def card(title: str, value: str, caption: str, hint: str | None = None) -> None:
    with st.container(border=True, gap="xxsmall", width=160):
        st.metric(title, value)
        st.caption(caption, help=hint)


def parameter_card(name: str, row: pd.Series) -> None:
    span = parameter_interval(name, row[f"{name}_lo"], row[f"{name}_hi"])
    caption, term = f"95% HDI:  \n{span}" if span else "Not measured", "HDI"
    if row[f"{name}_lo"] == -np.inf:
        caption, term = "Upper limit:  \nno lower bound", "Upper limit"
    card(LABELS[name], best_value(name, row, unit=name == "teff"), caption, HELP[term])


def flags(row: pd.Series) -> None:
    if row["flags"]:
        st.warning(escaped(f"Doubtful: {row['flags']}."), icon=":material/flag:")
