"""Find stars in a table of any length, by name or by the user's own identifiers."""

import numpy as np
import pandas as pd
import streamlit as st

from hband.dashboard.text import escaped
from hband.wording import counted

_SEEN_AT_A_GLANCE = 10  # rows
_SAMPLED = 2000
_IDENTIFIERS_SHOWN = 3
_REMARKS = {
    *("flags", "notes", "method", "flags_input", "notes_input", "method_input"),
    *("ew_flags", "ew_recipe", "feh_limit"),
}


def _could_identify(column: pd.Series) -> bool:
    if column.name in _REMARKS:
        return False
    if column.dtype.kind == "f":  # whole numbers with a blank among them
        values = column.head(_SAMPLED).dropna()
        return len(values) > 0 and bool((values % 1 == 0).all())
    return column.dtype.kind in "iu" or isinstance(column.dtype, pd.StringDtype)


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype("str").str.removesuffix(".0").fillna("")


def identifiers(frame: pd.DataFrame) -> list[str]:
    """The first columns besides `star` whose text or whole numbers tell most rows apart."""
    head = frame.head(_SAMPLED)
    return [
        str(name)
        for name, column in head.items()
        if name != "star"
        and column.dtype.kind != "f"
        and _could_identify(column)
        and (column.nunique() > len(head) / 2 or name == "file")
        and not _as_text(column).equals(_as_text(head["star"]))
    ][:_IDENTIFIERS_SHOWN]


def matches(frame: pd.DataFrame, text: str) -> np.ndarray:
    """The positions of the rows with a cell that is `text` or, if none is, that holds it.

    Case, spaces and a catalog number's leading zeros do not count: hd13043 finds HD 013043.
    """

    def plain(cells: pd.Series) -> pd.Series:
        return _as_text(cells).str.lower().str.replace(r"[\s_]", "", regex=True)

    def unpadded(cells: pd.Series) -> pd.Series:
        return cells.str.replace(r"^([a-z]+)0+(\d)", r"\1\2", regex=True)

    sought = plain(pd.Series([text]))
    columns = [plain(column) for _, column in frame.items() if _could_identify(column)]
    same = [unpadded(cells) == unpadded(sought)[0] for cells in columns]
    if not np.any(same):
        same = [cells.str.contains(sought[0], regex=False) for cells in columns]
    return np.flatnonzero(np.any(same, axis=0))


def found(frame: pd.DataFrame, key: str) -> np.ndarray:
    """A search box, and the positions of the rows that it leaves."""
    text = ""
    if len(frame) > _SEEN_AT_A_GLANCE:
        text = st.text_input(
            "Find a star",
            key=f"find_{key}",
            type="search",
            placeholder="Find a star by name or ID",
            label_visibility="collapsed",
            width=320,
            persist_state="session",
        ).strip()
    if not text:
        return np.arange(len(frame))
    rows = matches(frame, text)
    st.caption(escaped(f"“{text}” is in {len(rows):,} of {counted(len(frame), 'row')}."))
    return rows
