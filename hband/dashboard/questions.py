"""Questions about uploaded files, and the answers that are in use."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import streamlit as st

from hband.catalog.columns import NO_COLUMN
from hband.catalog.inputs import Collected
from hband.dashboard.state import showing, workspace
from hband.dashboard.text import column_title, escaped
from hband.dashboard.uploads import batch_of
from hband.dashboard.widgets import in_use
from hband.errors import HbandError, Question
from hband.io.answers import Answers
from hband.wording import counted

_PLAIN_ANSWERS = {
    "A": "Å",
    "mA": "mÅ",
    "um": "µm",
    "log": "log Teff",
    "kK": "thousands of kelvin",
    "point": "a point (2.147 is about two)",
    "comma": "a comma (2,147 is about two)",
}
_STATEMENTS = {
    "resolving_power": "Resolving power {}",
    "wavelength_unit": "Wavelengths in {}",
    "medium": "Wavelengths in {}",
    "rv": "Velocity {} km/s",
    "mask_regions": "Masked: {} Å",
    "mask_sense": "The mask marks {} pixels",
    "ew_unit": "EWs in {}",
    "ew_sign": "Absorption is {}",
    "teff_unit": "Teff is given as {}",
    "sheet": "The table {}",
    "decimal_mark": "The decimal mark is {}",
    "unnamed_column": "The {} column has no name",
}
_FILES_NAMED = 3


def cause(error: HbandError) -> str:
    """A message without the command-line option that would settle it."""
    return error.cause if isinstance(error, Question) else str(error)


def plain_answer(choice: str, key: str = "") -> str:
    """The names of a user's columns and sheets stand as they are."""
    if key.startswith("column:"):
        return "none of them" if choice == NO_COLUMN else choice
    return choice if key == "sheet" else _PLAIN_ANSWERS.get(choice, choice)


def answers_so_far(place: str) -> Answers:
    upload = workspace().uploads[place]
    names = enumerate(batch_of(place))
    own = {position: dict(given) for position, name in names if (given := upload.own.get(name))}
    return Answers(dict(upload.answers), own=own)


def answer_control(
    place: str, answers: dict[str, str], key: str, parse: Callable[[str], Any] = str
) -> dict[str, Any]:
    """Keyword arguments that tie a widget to one answer. An empty widget gives none."""

    def keep(value: Any) -> None:
        answers.pop(key, None)
        if value not in (None, ""):
            answers[key] = str(value)

    return showing(f"{key}_{place}", parse(answers[key]) if key in answers else None, keep)


def ask(question: Question, widget: str, answers: dict[str, str]) -> None:
    """Put an ambiguity to the user. The reply joins `answers`."""
    st.warning(escaped(question.cause), icon=":material/help:")
    _reply(question, widget, [answers])


def _reply(question: Question, widget: str, answers: Sequence[dict[str, str]]) -> None:
    widget = f"question_{widget}_{question.key}"

    def record() -> None:
        if (reply := st.session_state.pop(widget)) is not None:
            for each in answers:
                each[question.key] = str(reply)

    if question.choices:
        st.radio(
            "Which is it?",
            question.choices,
            None,
            lambda choice: escaped(plain_answer(choice, question.key)),
            key=widget,
            on_change=record,
        )
    else:
        st.number_input("Resolving power", 50, 10_000_000, None, 100, key=widget, on_change=record)


def ask_batch(collected: Collected, place: str) -> None:
    """Each kind of open question, so that a file which has no answer holds up no other."""
    names, own = list(batch_of(place)), workspace().uploads[place].own
    kinds: dict[object, dict[str, Question]] = defaultdict(dict)
    for position, row in collected.questions.items():
        question = row.error
        assert isinstance(question, Question)
        kinds[question.key, question.choices][names[position]] = question
    for waiting in kinds.values():
        first = next(iter(waiting))
        above, chosen = st.container(), [first]
        if len(waiting) > 1:
            key = f"{place}_{first}_{len(waiting)}"
            if st.checkbox(f"One answer for all {len(waiting):,} files that ask", key=f"all_{key}"):
                chosen = list(waiting)
            else:
                chosen = [st.selectbox("File to answer for", waiting, key=f"which_{key}")]
        name = chosen[0]
        about = f"{name}: " * (name.rpartition("/")[2] not in waiting[name].cause)
        above.warning(escaped(about + waiting[name].cause), icon=":material/help:")
        _reply(waiting[name], f"{place}_{name}", [own.setdefault(x, {}) for x in chosen])


def _statement(key: str, value: str) -> str:
    if key.startswith("column:"):
        title = column_title(key.removeprefix("column:"))
        return f"{title} is ignored" if value == NO_COLUMN else f"{title} is the column {value}"
    if (key, value) == ("rv", "auto"):
        return "Velocity measured even if at rest"
    return _STATEMENTS[key].format(plain_answer(value, key))


def _forget(key: str, holders: list[dict[str, str]]) -> None:
    for answers in holders:
        answers.pop(key, None)


def answers_in_use(place: str, filled: Collection[str] | None = None) -> None:
    """All that the user has said of these files, each with a way to take it back.

    In a batch, the answers that are `filled` went only to the spectra that state none.
    """
    upload = workspace().uploads[place]
    rows = []
    for key, value in upload.answers.items():
        scope = ", for spectra that state none" if key in (filled or ()) else ", for all spectra"
        text = _statement(key, value) + ("" if filled is None else scope)
        rows.append((f"{text}.", "Reset", partial(_forget, key, [upload.answers])))
    alike = defaultdict(list)
    for name, answers in upload.own.items():
        for answer in answers.items():
            alike[answer].append(name)
    for (key, value), names in alike.items():
        files = ", ".join(names) if len(names) <= _FILES_NAMED else counted(len(names), "file")
        forget = partial(_forget, key, [upload.own[name] for name in names])
        rows.append((f"{_statement(key, value)}, for {files}.", "Reset", forget))
    in_use(rows, place)
