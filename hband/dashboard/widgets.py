"""Widgets that several pages use."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from hband.dashboard.text import column_title, escaped, help_for
from hband.errors import Question
from hband.io import limits
from hband.io.files import File
from hband.io.tables.write import SUFFIXES, table_bytes
from hband.present.figures.theme import Plot

T = TypeVar("T")
# Keyword arguments that make a widget outlast a change of page.
KEEP: dict[str, Any] = {"persist_state": "session"}
IN_URL: dict[str, Any] = {"bind": "query-params"}
_ROWS_SHOWN = 2000
_PLAIN_ANSWERS = {
    "A": "Å",
    "mA": "mÅ",
    "log": "log Teff",
    "kK": "thousands of kelvin",
    "positive": "absorption is positive",
    "negative": "absorption is negative",
    "none": "neither",
    "point": "a point: 2.147 is about two",
    "comma": "a comma: 2,147 is about two",
}


def show(plot: Plot, key: str, **options: Any) -> Any:
    image = {
        "format": st.session_state.get("plot_format", "PNG").lower(),
        "filename": key,
        "scale": 2,
    }
    # With `disableDataExport`, Streamlit leaves the camera only in a toolbar of our own.
    picking = ["select2d", "lasso2d"] * ("on_select" in options)
    buttons = [["toImage", *picking, "zoom2d", "pan2d", "resetScale2d"]]
    config = {"displaylogo": False, "toImageButtonOptions": image, "modeBarButtons": buttons}
    event = st.plotly_chart(plot.figure, key=key, config=config, alt=plot.caption, **options)
    st.caption(escaped(plot.caption))
    return event


def table(frame: pd.DataFrame, **options: Any) -> Any:
    """Rounded, with help on each column that is a term of art."""
    columns = {
        x: st.column_config.Column(column_title(x), help=help_for(x)) for x in map(str, frame)
    }
    shown = frame.head(_ROWS_SHOWN)
    event = st.dataframe(
        shown.round(3), hide_index=True, column_config=columns, placeholder="", **options
    )
    if len(frame) > len(shown):
        st.caption(f"The first {len(shown):,} of {len(frame):,} rows; downloads have them all.")
    return event


def download(label: str, data: Callable[[], bytes], name: str, **options: Any) -> None:
    st.download_button(label, data, name, on_click="ignore", icon=":material/download:", **options)


def download_table(
    frame: pd.DataFrame, name: str, kinds: Sequence[str] = ("CSV", "ECSV", "FITS", "VOTable")
) -> None:
    with st.container(horizontal=True):
        for kind in kinds:

            def content(kind: str = kind) -> bytes:
                return table_bytes(frame, kind)

            download(kind, content, name + SUFFIXES[kind][0], key=f"download_{name}_{kind}")


def upload(label: str, key: str, *, many: bool = False, **options: Any) -> list[File]:
    """Uploaded files, which stay until they are replaced or cleared, whatever page is open."""
    state = st.session_state

    def keep() -> None:
        chosen = state[f"uploader_{key}_{state.get(f'cleared_{key}', 0)}"]
        chosen = chosen if many else [chosen] if chosen else []
        state[f"files_{key}"] = [File.holding(each.name, each.getvalue()) for each in chosen]
        state[f"answers_{key}"] = {}

    def clear() -> None:
        state[f"files_{key}"] = []
        state[f"cleared_{key}"] = state.get(f"cleared_{key}", 0) + 1

    present = st.file_uploader(
        label,
        accept_multiple_files=many,
        key=f"uploader_{key}_{state.get(f'cleared_{key}', 0)}",
        on_change=keep,
        max_upload_size=limits.UPLOAD_MB,
        **options,
    )
    files = uploaded(key)
    if files and not present:
        names = files[0].name if len(files) == 1 else f"{len(files)} files"
        st.button(
            f"Remove {escaped(names)}",
            key=f"clear_{key}",
            on_click=clear,
            icon=":material/close:",
            type="tertiary",
        )
    return files


def uploaded(key: str) -> list[File]:
    return list(st.session_state.get(f"files_{key}", []))


def remembered(slot: str, inputs: object, compute: Callable[[], T]) -> T:
    """`compute()`, redone only when `inputs` change. An uploaded file equals only itself."""
    held = st.session_state.get(f"remembered_{slot}")
    if held is None or held[0] != inputs:
        held = st.session_state[f"remembered_{slot}"] = (inputs, compute())
    result: T = held[1]
    return result


def answers_for(key: str) -> dict[str, str]:
    answers: dict[str, str] = st.session_state.setdefault(f"answers_{key}", {})
    return answers


def ask(question: Question, key: str) -> None:
    """Put an ambiguity to the user; the answer joins those for the upload `key`."""
    widget = f"question_{key}_{question.key}"

    def record() -> None:
        answers_for(key)[question.key] = str(st.session_state.pop(widget))

    st.warning(escaped(question.cause), icon=":material/help:")
    if question.choices:
        st.radio(
            "Which is it?",
            question.choices,
            None,
            lambda choice: escaped(_PLAIN_ANSWERS.get(choice, choice)),
            key=widget,
            on_change=record,
        )
    else:
        st.number_input("Resolving power", 50, 10_000_000, None, 100, key=widget, on_change=record)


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
