"""Results to standard output or a file; notes and progress to standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from hband.errors import CONTROL_CHARACTERS, HbandError, one_line
from hband.inference.progress import Progress
from hband.io.tables.write import table_bytes, write_table


def tell(note: object) -> None:
    print(one_line(note), file=sys.stderr)


@contextmanager
def progress_bar(what: str) -> Iterator[Progress]:
    """Shown only for work that takes more than a moment, and less often in a log."""
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would keep a batch from forking workers
    layout = "{desc} {percentage:3.0f}%|{bar:30}| {elapsed}<{remaining}"
    pace = 0.2 if sys.stderr.isatty() else 3
    with tqdm(desc=what, total=1000, bar_format=layout, delay=1.5, mininterval=pace) as bar:

        def advance(fraction: float) -> None:
            bar.update(min(int(1000 * fraction), 1000) - bar.n)

        yield advance


def check_output(output: str | None, inputs: Iterable[str | None]) -> None:
    """Refuse before the work is done, and never let a result replace its own input."""
    if output is None:
        return
    path = Path(output)
    if path.is_dir():
        raise HbandError(f"{output} is a folder; give a file name.")
    if not path.resolve().parent.is_dir():
        raise HbandError(f"There is no folder {path.parent} to write {path.name} in.")
    for source in map(Path, filter(None, inputs)):
        if path.is_file() and source.exists():
            if path.samefile(source):
                raise HbandError(f"{output} is an input; write the result under another name.")
            if source.resolve() in path.resolve().parents:
                raise HbandError(f"{output} is among the inputs in {source}; write it elsewhere.")


def emit(table: pd.DataFrame, output: str | None, main_columns: list[str]) -> None:
    """A terminal gets the main columns, aligned; a pipe or a file gets everything."""
    if output:
        write_table(table, output)
    elif not sys.stdout.isatty():
        sys.stdout.buffer.write(table_bytes(table))
    else:
        shown = table.filter(main_columns).replace(CONTROL_CHARACTERS, " ", regex=True)
        shown = shown.set_index("star").T if len(table) == 1 else shown.set_index("star")
        print(shown.rename_axis(index=None, columns=None).to_string(na_rep="", max_rows=60))
        tell("With -o FILE, or through a pipe, you get every row and column.")
