"""Results to standard output or a file; notes and progress to standard error."""

import errno
import io
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from hband.errors import CONTROL_CHARACTERS, HbandError, one_line
from hband.inference.progress import Progress
from hband.io import fitfile
from hband.io.files import DATA_SUFFIXES, File
from hband.io.output import check_replaceable, is_stream
from hband.present.export import checked_columns, export, write_table

_ROWS_SHOWN = 60
_bars: list[Any] = []  # the progress bar, while there is one


def tell(note: object) -> None:
    for bar in _bars:
        if bar.last_print_t >= bar.start_t + bar.delay:  # it has been drawn
            bar.clear()
    print(one_line(note), file=sys.stderr)


def show(content: str | bytes) -> None:
    """All of it to standard output, or an error. Text gets a closing newline."""
    if sys.stdout is None:
        raise HbandError("Standard output is closed.")
    if isinstance(content, str):
        content = f"{content}\n".encode(sys.stdout.encoding, "backslashreplace")
    left = memoryview(content)
    try:
        sys.stdout.flush()
        while left:
            # An unbuffered stream takes what it has room for, and says so only by this count.
            if not (written := sys.stdout.buffer.write(left)):
                raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
            left = left[written:]
        sys.stdout.flush()
    except OSError as error:
        # Python would try again on exit, with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise HbandError(f"Standard output was cut short: {error.strerror}.") from error


class _StandardOutput(io.BytesIO):
    def write(self, content: Any) -> int:
        show(content)
        return len(content)


@contextmanager
def progress_bar(what: str) -> Iterator[Progress]:
    """Shown only for work that takes more than a moment, and less often in a log."""
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar:30}| {elapsed}<{remaining}"
    pace = 0.2 if sys.stderr.isatty() else 3
    with tqdm(desc=what, total=1000, bar_format=layout, delay=1.5, mininterval=pace) as bar:

        def advance(fraction: float) -> None:
            bar.update(min(int(1000 * fraction), 1000) - bar.n)

        _bars.append(bar)
        try:
            yield advance
        finally:
            _bars.pop()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C, or a request to end, takes effect after this block."""
    caught: list[int] = []
    usual = {
        kind: signal.signal(kind, lambda number, _: caught.append(number))
        for kind in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for kind, handler in usual.items():
            signal.signal(kind, handler)
        for number in caught:
            signal.raise_signal(number)


def check_output(output: str | None, inputs: Iterable[str | None]) -> None:
    """Refuse before the work is done, and never let a result replace its own input."""
    if output is None:
        return
    path = Path(output)
    if path.is_dir():
        raise HbandError(f"{output} is a folder; give a file name.")
    if not path.resolve().parent.is_dir():
        raise HbandError(f"There is no folder {path.parent} to write {path.name} in.")
    check_replaceable(output, inputs)


def check_fit_output(output: str | None, inputs: Iterable[str | None]) -> None:
    """A fit takes no table's name, and replaces nothing but another fit."""
    check_output(output, inputs)
    if output is None or is_stream(output):
        return
    path = Path(output)
    if path.suffix.lower() in (*DATA_SUFFIXES, ".tex"):
        raise HbandError(f"A fit cannot be written as {path.suffix}; end its name with .nc.")
    if path.exists() and path.stat().st_size:
        try:
            fitfile.decode(File.of(path.absolute()))
        except HbandError:
            raise HbandError(f"{output} is not a fit; write the fit under another name.") from None


def emit(
    table: pd.DataFrame, output: str | None, columns: str | None, main_columns: list[str]
) -> None:
    """A terminal gets the main columns, aligned; a pipe or a file gets all, or `columns`."""
    if output:
        write_table(table, output, columns)
    elif not (sys.stdout and sys.stdout.isatty()):
        export(table, "CSV", columns, _StandardOutput())
    else:
        main_columns = checked_columns(table, columns) or main_columns
        # Only the ends of a long table are shown.
        ends = (
            table
            if len(table) <= 2 * _ROWS_SHOWN
            else pd.concat([table.head(_ROWS_SHOWN), table.tail(_ROWS_SHOWN)])
        )
        shown = ends.filter(main_columns).replace(CONTROL_CHARACTERS, " ", regex=True)
        shown = shown.set_index(main_columns[0], drop=len(main_columns) > 1)
        shown = shown.T if len(table) == 1 else shown
        show(shown.rename_axis(index=None, columns=None).to_string(na_rep="", max_rows=_ROWS_SHOWN))
        tell("With -o FILE, or through a pipe, you get every row and column.")
