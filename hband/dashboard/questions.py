"""Questions about the files of an upload, each answered for its own file."""

from collections.abc import Mapping

import streamlit as st

from hband.catalog.inputs import Collected
from hband.dashboard.jobs.background import token
from hband.dashboard.text import escaped
from hband.dashboard.widgets import answers_for, ask, remembered, uploaded
from hband.errors import HbandError, Question
from hband.io.answers import Answers


def cause(error: HbandError) -> str:
    """A message without the command-line option that would settle it."""
    return error.cause if isinstance(error, Question) else str(error)


def _asked(key: str) -> tuple[str, set[int]]:
    """A name for the upload's answers, new with each upload, and the files asked about so far."""
    return remembered(f"asked_{key}", uploaded(key), lambda: (f"{key}_{token()}", set()))


def answers_so_far(key: str, shared: Mapping[str, str]) -> Answers:
    name, positions = _asked(key)
    own = {i: dict(given) for i in positions if (given := answers_for(f"{name}_{i}"))}
    return Answers(shared, dict(answers_for(key)), own)


def show_accounts(collected: Collected) -> None:
    """How the files were read, and which were skipped. A long account scrolls."""
    if accounts := collected.accounts:
        long = sum(map(len, accounts)) > 600
        box = st.container(height=160 if long else "content", border=False)
        box.caption("  \n".join(map(escaped, accounts)))


def ask_next(collected: Collected, key: str) -> None:
    """Put the first open question about the upload `key`."""
    name, positions = _asked(key)
    waiting = [(i, row.values["file"], row.error) for i, row in collected.questions.items()]
    if waiting:
        position, file, question = waiting[0]
        assert isinstance(question, Question)
        positions.add(position)
        place = st.container()
        alike = sum(getattr(error, "key", None) == question.key for *_, error in waiting)
        for_all = alike > 1 and st.checkbox(
            f"One answer for all {alike} files that ask this", key=f"all_{name}_{question.key}"
        )
        with place:
            if file not in question.cause:
                st.caption(escaped(f"About {file}:"))
            ask(question, key if for_all else f"{name}_{position}")

    def forget() -> None:
        for each in (key, *(f"{name}_{position}" for position in positions)):
            answers_for(each).clear()

    if answers_so_far(key, {}) != Answers():
        st.button(
            "Undo my answers",
            key=f"undo_{key}",
            on_click=forget,
            type="tertiary",
            icon=":material/undo:",
        )
