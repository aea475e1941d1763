"""How long work reports on itself."""

from collections.abc import Callable

# Called with the fraction done. Raising from it cancels the work.
Progress = Callable[[float], None]


def silent(fraction: float) -> None:
    """The default: tell nobody."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """Progress for a step that fills `start` to `end` of the whole."""
    return lambda fraction: progress(start + fraction * (end - start))
