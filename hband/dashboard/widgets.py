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
    """Uploaded files, which stay whatever page is open. With `many`, later ones join them."""
    state = st.session_state
    # The uploader forgets its files on a change of page. These are the ones that it still lists.
    listed: dict[str, File] = state.setdefault(f"listed_{key}", {})

    def in_uploader() -> dict[str, Any]:
        chosen = state.get(f"uploader_{key}") or []
        return {each.file_id: each for each in (chosen if isinstance(chosen, list) else [chosen])}

    def earlier() -> list[File]:
        return [file for file in uploaded(key) if file not in listed.values()]

    def hold(files: list[File]) -> None:
        state[f"files_{key}"], state[f"answers_{key}"] = files, {}

    def keep() -> None:
        kept = earlier() if many else []
        chosen = {
            name: listed.get(name) or File.holding(each.name, each.getvalue())
            for name, each in in_uploader().items()
        }
        listed.clear()
        listed.update(chosen)
        # A file that is dropped again is not a second exposure.
        again = [
            x for x in kept for y in chosen.values() if x.name == y.name and x.fetch() == y.fetch()
        ]
        hold([*(file for file in kept if file not in again), *chosen.values()])

    def remove(files: list[File]) -> None:
        hold([file for file in uploaded(key) if file not in files])

    def remove_one() -> None:
        if (index := state[f"remove_{key}"]) is not None:
            remove([held[index]])
        state[f"remove_{key}"] = None

    st.file_uploader(
        label,
        accept_multiple_files=many,
        key=f"uploader_{key}",
        on_change=keep,
        max_upload_size=limits.UPLOAD_MB,
        **options,
    )
    for name in listed.keys() - in_uploader().keys():
        del listed[name]
    if held := earlier():
        names = held[0].name if len(held) == 1 else f"{len(held)} {'earlier ' * bool(listed)}files"
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                f"Remove {escaped(names)}",
                key=f"clear_{key}",
                on_click=remove,
                args=(held,),
                icon=":material/close:",
                type="tertiary",
            )
            if len(held) > 1:
                st.selectbox(
                    "Remove one file",
                    range(len(held)),
                    None,
                    lambda index: held[index].name,
                    key=f"remove_{key}",
                    on_change=remove_one,
                    placeholder="Remove one file",
                    label_visibility="collapsed",
                    width=240,
                )
    return uploaded(key)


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
