"""The one error type whose message is meant for a user."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

CONTROL_CHARACTERS = r"[\x00-\x1f\x7f-\x9f]"


class HbandError(ValueError):
    """Something the user can put right, said in one sentence."""


class HbandWarning(UserWarning):
    """The result stands, but an argument had nothing to act on or a value was not used."""


class Question(HbandError):
    """Input that can be read in more than one way.

    `key` names the entry of `answers` that settles it and `choices` are the values it may take.
    """

    def __init__(self, cause: str, key: str, choices: Sequence[str]) -> None:
        super().__init__(cause, key, tuple(choices))
        self.cause, self.key, self.choices = cause, key, tuple(choices)

    @property
    def option(self) -> str:
        """The command-line option that gives the answer."""
        kind, _, role = self.key.partition(":")
        values = "|".join(self.choices) or "VALUE"
        return f"--column {role}={values}" if role else f"--{kind.replace('_', '-')} {values}"

    def __str__(self) -> str:
        return f"{self.cause} Settle it with {self.option}."


def one_line(message: object) -> str:
    """Without the control characters by which a file's text could command a terminal."""
    return re.sub(CONTROL_CHARACTERS, " ", str(message))


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a file-format library raises on a damaged file into one sentence of our own."""
    try:
        yield
    except HbandError:
        raise
    except Exception as error:
        reason = "it is damaged, cut off or in another format"
        if isinstance(error, MemoryError):
            reason = "there is not enough memory"
        elif isinstance(error, OSError) and error.errno and error.filename:
            reason = os.strerror(error.errno).lower()
        raise HbandError(f"{name} cannot be read as {kind}: {reason}.") from error


_quiet = ContextVar("quiet", default=False)


class _WhileQuiet(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _quiet.get() and not issubclass(category, HbandWarning)


class _LibraryWarning(Warning, metaclass=_WhileQuiet):
    """As a filter's category, this matches only in a thread that is inside `quietly`."""


@contextmanager
def quietly() -> Iterator[None]:
    """Drop libraries' warnings in this thread. Other threads, and later calls, keep theirs."""
    if not warnings.filters or warnings.filters[0][2] is not _LibraryWarning:
        warnings.filterwarnings("ignore", category=_LibraryWarning)
    before = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(before)
