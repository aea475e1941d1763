"""How uploads were read: one line, with the details folded."""

from collections.abc import Sequence

import streamlit as st

from hband.catalog.columns import LABEL_ROLES
from hband.catalog.inputs import Collected
from hband.catalog.interpret import Reading
from hband.catalog.labels import label_values
from hband.catalog.read import read_file
from hband.dashboard.questions import answers_in_use, ask, ask_batch, cause
from hband.dashboard.state import workspace
from hband.dashboard.text import escaped
from hband.dashboard.widgets import remembered, show_error
from hband.errors import HbandError, Question
from hband.wording import counted

_LONG = 600  # characters


def _message(read: str, notices: Sequence[str], details: Sequence[str]) -> None:
    line = escaped("; ".join([read, *notices]))
    if not details:
        st.caption(line)
        return
    # An expander's own icon would replace the arrow that shows it can be opened.
    with st.expander(":orange[:material/warning:] " * bool(notices) + line):
        box = st.container(
            height=240 if sum(map(len, details)) > _LONG else "content", border=False
        )
        box.caption("  \n".join(map(escaped, details)))


def show_reading(reading: Reading) -> None:
    _message(f"Read {counted(len(reading.catalog), 'row')}", reading.notices, [reading.account])


def show_batch(collected: Collected, place: str) -> None:
    """What became of the files, and what they still have to ask."""
    error = collected.refusal or collected.mismatch
    if error and not isinstance(error, Question):
        show_error(error)
    counts = {
        "spectrum": sum(not row.error for row in collected.rows),
        "row": sum(len(reading.catalog) for reading in collected.readings.values()),
    }
    read = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    failures = [cause(x.error) for x in collected.rows if x.error and x.error is not error]
    details = list(dict.fromkeys([*collected.accounts, *failures]))
    if read or details:
        _message(f"Read {read}" if read else "Nothing read", collected.notices, details)
    ask_batch(collected, place)


def read_labels(place: str) -> Reading | None:
    """The table of labels that this place holds, if it can be read."""
    upload, reading = workspace().uploads[place], None
    if not upload.files:
        return None
    file, answers = upload.files[0], dict(upload.answers)

    def read() -> Reading:
        labels = read_file(file, answers, needed=LABEL_ROLES)
        label_values(labels.catalog)
        return labels

    try:
        reading = remembered(place, (file, answers), read)
        rows = counted(len(reading.catalog), "label")
        _message(f"Read {rows}", reading.notices, [reading.account])
    except Question as question:
        ask(question, place, upload.answers)
    except HbandError as error:
        show_error(error)
    answers_in_use(place)
    return reading


def labels_key(place: str) -> object:
    """What joined labels depend on. Tables do not compare, but uploads do."""
    upload = workspace().uploads[place]
    return list(upload.files), dict(upload.answers)
