"""Which of a batch's files an answer is for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from hband.errors import Question


@dataclass(frozen=True)
class Answers:
    """Each mapping is keyed as a `Question` names what it asks for."""

    shared: Mapping[str, str] = field(default_factory=dict)  # options, given for the whole batch
    spare: Mapping[str, str] = field(default_factory=dict)  # only for files that lack the value
    own: Mapping[int, Mapping[str, str]] = field(default_factory=dict)  # by position in the batch


def as_asked[T](
    read: Callable[[Mapping[str, str]], T], answers: dict[str, str], spare: Mapping[str, str]
) -> T:
    """`read(answers)`, adding to `answers` each of the `spare` ones that the file asks for."""
    while True:
        try:
            return read(answers)
        except Question as question:
            if question.key in answers or question.key not in spare:
                raise
            answers[question.key] = spare[question.key]
