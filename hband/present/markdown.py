"""Tables in Markdown."""

from collections.abc import Callable, Iterable

import pandas as pd


def markdown_table(frame: pd.DataFrame, escape: Callable[[object], str]) -> str:
    """`escape` gives a cell as one line of text, in the dialect of whatever will show it."""

    def row(cells: Iterable[object]) -> str:
        return "| " + " | ".join(map(escape, cells)) + " |\n"

    rule = "|" + "---|" * len(frame.columns) + "\n"
    return row(frame.columns) + rule + "".join(map(row, frame.to_numpy()))
