"""Widgets that several pages use."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from hband.dashboard.finding import found, identifiers
from hband.dashboard.text import column_title, escaped, help_for
from hband.io.tables.write import SUFFIXES
from hband.present.export import exported, is_result
from hband.present.figures.printing import downloadable
from hband.present.figures.theme import Plot
from hband.present.markdown import markdown_table

# Keyword arguments that make a widget outlast a change of page.
KEEP: dict[str, Any] = {"persist_state": "session"}
IN_URL: dict[str, Any] = {"bind": "query-params"}
_ROWS_SHOWN = 2000
_SETTINGS_UNSCROLLED = 5


def show(plot: Plot, key: str, **options: Any) -> Any:
    image_format = st.session_state.get("plot_format", "PNG").lower()
    image = {"format": image_format}  # for the camera button's tooltip
    spare = ["zoomIn2d", "zoomOut2d", "autoScale2d"]
    config = {"displaylogo": False, "toImageButtonOptions": image, "modeBarButtonsToRemove": spare}
    if "on_select" in options:
        plot = replace(plot, layout=plot.layout | {"dragmode": "select"})
    figure = downloadable(plot, image_format)
    event = st.plotly_chart(figure, key=key, config=config, alt=plot.caption, **options)
    st.caption(escaped(plot.caption))
    return event


def table(frame: pd.DataFrame, *, find: bool = True, **options: Any) -> Any:
    """Rounded, with help on terms of art. With `find`, one that is cut short has a search box."""
    if find and len(frame) > _ROWS_SHOWN:
        frame = frame.iloc[found(frame, "_".join(map(str, frame.columns)))]
    shown = frame.head(_ROWS_SHOWN)
    # A browser's numbers would round an identifier of 19 digits.
    long = [x for x in shown if shown[x].dtype.kind in "iu" and (shown[x].abs() > 2**53).any()]
    shown = shown.astype(dict.fromkeys(long, "str"))
    # Left to itself the grid cuts names short, to make room for long notes.
    names = ["star", *identifiers(shown)] if "star" in shown and len(shown) else []
    letters = {x: max(len(str(cell)) for cell in [x, *shown[x]]) for x in names}
    widths = {x: min(24 + 7 * count, 280) for x, count in letters.items()}
    columns = {
        x: st.column_config.Column(column_title(x), width=widths.get(x), help=help_for(x))
        for x in map(str, frame)
    }
    event = st.dataframe(
        shown.round(3), hide_index=True, column_config=columns, placeholder="", **options
    )
    if len(frame) > len(shown):
        st.caption(f"The first {len(shown):,} of {len(frame):,} rows; downloads have them all.")
    return event


def short_table(frame: pd.DataFrame) -> None:
    """A few rows of text. In Markdown they wrap, and the browser has no grid's scripts to load."""
    st.markdown(markdown_table(frame, escaped))


def download(label: str, data: Callable[[], bytes], name: str, **options: Any) -> None:
    st.download_button(label, data, name, on_click="ignore", icon=":material/download:", **options)


def show_error(error: object) -> None:
    st.error(escaped(error), icon=":material/error:")


def reset_button(label: str, reset: Callable[[], None], key: str | None = None) -> None:
    st.button(label, key, on_click=reset, icon=":material/undo:", type="tertiary")


def in_use(rows: Sequence[tuple[str, str, Callable[[], None]]], place: str) -> None:
    """Each row is a setting in words, and the label and action of the button that resets it."""
    if not rows:
        return
    height: Any = 220 if len(rows) > _SETTINGS_UNSCROLLED else "content"
    with st.container(height=height, border=True, gap=None):
        for number, (text, label, reset) in enumerate(rows):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                st.markdown(escaped(text), width="stretch")
                reset_button(label, reset, f"reset_{place}_{number}")


def download_table(
    frame: pd.DataFrame, name: str, kinds: Sequence[str] = ("CSV", "ECSV", "FITS", "VOTable")
) -> None:
    """A result also comes in the journals' formats, and with a choice of columns."""
    columns = None
    with st.container(horizontal=True):
        buttons = [*kinds, "MRT", "LaTeX"] if is_result(frame) else kinds
        if is_result(frame):
            with st.popover("Columns", icon=":material/view_column:"):
                columns = st.multiselect(
                    "Columns to download",
                    list(frame),
                    key=f"columns_{name}",
                    placeholder="All; for LaTeX, the main ones",
                )
        for kind in dict.fromkeys(buttons):

            def content(kind: str = kind) -> bytes:
                return exported(frame, kind, columns or None)

            download(kind, content, name + SUFFIXES[kind][0], key=f"download_{name}_{kind}")


def remembered[T](slot: str, inputs: object, compute: Callable[[], T]) -> T:
    """`compute()`, redone only when `inputs` change. An uploaded file equals only itself."""
    held = st.session_state.get(f"remembered_{slot}")
    if held is None or held[0] != inputs:
        held = st.session_state[f"remembered_{slot}"] = (inputs, compute())
    result: T = held[1]
    return result


def tabs(names: Sequence[str], key: str) -> str:
    """A row of views. Only the chosen one is computed."""
    chosen = st.segmented_control(
        "View",
        names,
        default=names[0],
        required=True,
        key=key,
        label_visibility="collapsed",
        wrap=True,
        **KEEP,
    )
    return str(chosen or names[0])
