"""Tables out, in formats that keep a user's text as text."""

import io
import re
from pathlib import Path

import pandas as pd

from hband.errors import HbandError, quietly
from hband.io.files import PathLike
from hband.io.output import write_atomically
from hband.io.tables.raw import FORMULA_START

SUFFIXES = {
    "CSV": (".csv",),
    "ECSV": (".ecsv",),
    "FITS": (".fits", ".fit"),
    "VOTable": (".vot", ".xml"),
    "TSV": (".tsv", ".txt"),
    "Parquet": (".parquet",),
    "xlsx": (".xlsx",),
    "LaTeX": (".tex",),
}
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
    **{"Å": r"\AA{}", "±": r"$\pm$", "Δ": r"$\Delta$", "σ": r"$\sigma$", "ν": r"$\nu$"},
    **{"≤": r"$\le$", "−": "$-$", "–": "--", "*": "{*}", "\n": " "},
}


def format_for(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    for name, suffixes in SUFFIXES.items():
        if suffix in suffixes or not suffix:
            return name
    endings = ", ".join(suffixes[0] for suffixes in SUFFIXES.values())
    raise HbandError(f"A table cannot be written as {suffix}; end its name with {endings}.")


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write atomically, in the format that the file name's ending asks for."""
    write_atomically(path, table_bytes(table, format_for(path)))


def table_bytes(table: pd.DataFrame, kind: str = "CSV") -> bytes:
    out = io.BytesIO()
    if kind in ("CSV", "TSV"):
        _write_delimited(_defused(table), out, "," if kind == "CSV" else "\t")
    elif kind == "xlsx":
        _write_workbook(table, out)
    elif kind == "Parquet":
        table.to_parquet(out, index=False)
    elif kind == "LaTeX":
        return _latex(table).encode()
    else:
        _write_astropy(table, out, kind)
    return out.getvalue()


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    """An apostrophe before text that a spreadsheet would run; reading takes it off again."""
    table = table.copy(deep=False)
    for name in _text_columns(table):
        text = table[name].astype("str").where(table[name].notna())
        risky = text.str.match(FORMULA_START) & ~text.str.fullmatch(r"[-+][\d.]+")
        table[name] = text.mask(risky, "'" + text) if risky.any() else text
    return table.rename(columns=lambda name: re.sub(f"^(?={FORMULA_START})", "'", str(name)))


def _write_delimited(table: pd.DataFrame, out: io.BytesIO, delimiter: str) -> None:
    if len(table) < 20_000:
        table.to_csv(out, sep=delimiter, index=False, lineterminator="\n")
        return
    # Ten times faster, at the price of quotes around all text.
    import pyarrow.csv

    options = pyarrow.csv.WriteOptions(delimiter=delimiter)
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(table, preserve_index=False), out, options)


def _write_workbook(table: pd.DataFrame, out: io.BytesIO) -> None:
    if len(table) >= 1 << 20:
        raise HbandError("An xlsx sheet holds about a million rows; write CSV or Parquet instead.")
    with pd.ExcelWriter(out, engine="openpyxl") as writer:
        table.replace(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", regex=True).to_excel(
            writer, index=False
        )
        for row in writer.book.active.iter_rows():
            for cell in row:
                if cell.data_type in "fe":
                    cell.data_type = "s"


def _write_astropy(table: pd.DataFrame, out: io.BytesIO, kind: str) -> None:
    from astropy.table import Table

    def plain(text: str) -> str:
        """FITS holds ASCII only."""
        text = text.replace("Å", "A").replace("±", "+-") if kind == "FITS" else text
        return text.encode("ascii", "backslashreplace").decode() if kind == "FITS" else text

    table = table.rename(columns=lambda name: plain(str(name)))
    text = {n: table[n].astype("str").fillna("").map(plain) for n in _text_columns(table)}
    result = Table.from_pandas(table.assign(**text))
    with quietly():
        if kind == "ECSV":
            lines = io.StringIO()
            result.write(lines, format="ascii.ecsv")
            out.write(lines.getvalue().encode())
        else:
            result.write(out, format=kind.lower())


def _latex(table: pd.DataFrame) -> str:
    def row(cells: tuple[object, ...]) -> str:
        texts = ("" if pd.isna(c) else f"{c:.12g}" if isinstance(c, float) else c for c in cells)
        escaped = (str(text).translate(str.maketrans(_LATEX)) for text in texts)
        return " & ".join(escaped) + r" \\"

    text = _text_columns(table)
    alignment = "".join("l" if name in text else "r" for name in table)
    body = map(row, table.itertuples(index=False, name=None))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", row(tuple(table)), r"\hline", *body]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])
