"""Any text as LaTeX that needs no package, and any table as a plain tabular."""

import io
import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from hband.io.tables.write_cells import text_columns

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_LETTERS = "AA aa O o AE ae OE oe ss L l i"
_MATH = "pm le ge times approx cdot odot infty mu"
_SYMBOLS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
    **{'"': r'\texttt{"}', "`": r"\`{}", "*": "{*}", "−": "$-$", "–": "--", "—": "---"},
    **{"‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}", "…": r"\ldots{}"},
    **{"°": r"$^\circ$", "′": "$'$", "″": "$''$", "²": "$^2$", "³": "$^3$", "¹": "$^1$"},
    **{
        character: rf"$\{name}$"
        for characters, names in (
            ("αβγδεζηθικλμνξοπρςστυφχψω", _GREEK),
            ("ΓΔΘΛΞΠΣΥΦΨΩ", _CAPITALS),
            ("±≤≥×≈·⊙∞µ", _MATH),
        )
        for character, name in zip(characters, names.split(), strict=True)
    },
    **{x: rf"\{name}{{}}" for x, name in zip("ÅåØøÆæŒœßŁłı", _LETTERS.split(), strict=True)},
    "ο": "$o$",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def escaped(text: object) -> str:
    """A character that pdfLaTeX's standard fonts lack is printed as its code."""
    # TeX would join -- into a dash, and '' into a quotation mark.
    pieces = re.split(r"(?<=[-–—])(?=[-–—])|(?<=')(?=')", unicodedata.normalize("NFC", str(text)))
    return "{}".join("".join(map(_character, piece)) for piece in pieces)


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if " " <= character <= "~":
        return character
    if character.isspace():
        return " "
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def write_tabular(table: pd.DataFrame, out: io.BytesIO) -> None:
    def cell(value: object) -> str:
        if pd.isna(value):
            return ""
        return escaped(f"{value:.12g}" if isinstance(value, float) else value)

    text = text_columns(table)
    alignment = "".join("l" if name in text else "r" for name in table)
    body = (row(map(cell, cells)) for cells in table.itertuples(index=False, name=None))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", row(map(cell, table)), r"\hline"]
    out.write("\n".join([*lines, *body, r"\hline", r"\end{tabular}", ""]).encode())
