"""Say which column of a table holds what, or that one is to be ignored."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from hband.catalog.answers import ON_SPECTRA
from hband.catalog.columns import NO_COLUMN, numeric_roles
from hband.catalog.inputs import Collected
from hband.catalog.interpret import Reading
from hband.catalog.lines import lines_defined
from hband.catalog.read import read_raw
from hband.catalog.units import EW_SIGNS, EW_UNITS
from hband.dashboard.questions import answer_control, plain_answer
from hband.dashboard.state import workspace
from hband.dashboard.text import column_title
from hband.dashboard.uploads import batch_of
from hband.dashboard.widgets import remembered
from hband.errors import HbandError, Question
from hband.io.files import File
from hband.io.tables.raw import RawTable

_TITLE = "Correct a column or unit"
_LAYOUT = ("sheet", "decimal_mark", "unnamed_column")


def raw_table(place: str, file: File, answers: dict[str, str], lines: Sequence[str]) -> RawTable:
    layout = [answers.get(key) for key in _LAYOUT]
    return remembered(f"raw_{place}", (file, layout, lines), lambda: read_raw(file, answers, lines))


def correct_table(place: str, raw: RawTable, reading: Reading | None, lines: Sequence[str]) -> None:
    """For a place that holds one table. There is no `reading` of one that was refused."""
    with st.expander(_TITLE):
        _controls(place, raw, reading, workspace().uploads[place].answers, lines, "teff")


def correct_batch(place: str, collected: Collected, lines: Sequence[str]) -> None:
    """For the tables of a batch, and for any file that failed and may have been meant as one."""
    failed = {
        row.position
        for row in collected.rows
        if row.error and not (isinstance(row.error, Question) and row.error.key in ON_SPECTRA)
    }
    batch, own = list(batch_of(place).items()), workspace().uploads[place].own
    positions = {batch[i][0]: i for i in [*collected.readings, *sorted(failed)]}
    if not positions:
        return
    with st.expander(_TITLE):
        name = next(iter(positions))
        if len(positions) > 1:
            name = st.selectbox("File", positions, key=f"corrected_{place}")
        position, answers, raw = positions[name], own.setdefault(name, {}), None
        with suppress(HbandError):  # the reading has given the reason
            raw = raw_table(place, batch[position][1], answers, lines)
        if raw:
            reading = collected.readings.get(position)
            first = next(
                (x for x in lines if x in (reading.headers if reading else raw.frame)), lines[0]
            )
            _controls(place, raw, reading, answers, lines, first)
        else:
            st.caption("This file cannot be opened as a table, so it has no columns to correct.")


def _controls(
    place: str,
    raw: RawTable,
    reading: Reading | None,
    answers: dict[str, str],
    lines: Sequence[str],
    first: str,
) -> None:
    measured = numeric_roles(list(dict.fromkeys([*lines_defined(raw.frame), *lines])))
    roles, headers = ["star", "cluster", "source", *measured], [NO_COLUMN, *raw.frame]
    role = st.selectbox("Quantity", roles, roles.index(first), column_title, key=f"role_{place}")
    key = f"column:{role}"
    now = answers.get(key) or (reading.headers.get(role) if reading else None)
    header = st.selectbox(
        "is in the column",
        headers,
        headers.index(now) if now in headers else None,
        lambda header: "No column: ignore it" if header == NO_COLUMN else header,
        key=f"header_{place}_{raw.name}_{role}_{now}",
        placeholder="Choose a column, or none",
    )

    def assign() -> None:
        for other in [x for x in answers if x.startswith("column:")]:
            if answers[other] == header != NO_COLUMN:
                del answers[other]
        answers[key] = str(header)

    label = "Ignore it" if header == NO_COLUMN else "Use this column"
    st.button(label, on_click=assign, disabled=header is None)
    for title, name, choices in (
        ("EW unit", "ew_unit", EW_UNITS),
        ("Absorption is", "ew_sign", EW_SIGNS),
    ):
        st.segmented_control(
            title, list(choices), format_func=plain_answer, **answer_control(place, answers, name)
        )
