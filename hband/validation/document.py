"""The validation tables, in Markdown. A document keeps its own words around them."""

import re
from collections.abc import Iterable

import pandas as pd

from hband import samples
from hband.errors import HbandError
from hband.inference.progress import Progress, stage
from hband.validation import held_out
from hband.validation.published import beside_the_paper

_TITLES = {
    "accuracy": "Held-out accuracy and coverage of the look-up, below 5000 K",
    "relations": "The paper's forms on the same stars and folds",
    "bins": "By Teff and [Fe/H]",
    "benchmarks": "Benchmark stars, held out",
    "flags": "Flags",
    "paper-teff": "The paper's Teff figures",
    "paper-feh": "The paper's [Fe/H] figures",
}
_MARKED = re.compile(r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)", re.S)


def tables(catalog: pd.DataFrame, progress: Progress) -> dict[str, pd.DataFrame]:
    held = held_out.HeldOut.of(catalog, stage(progress, 0, 0.9))
    return {
        "accuracy": held_out.accuracy(held),
        "relations": held_out.against_relations(held),
        "bins": held_out.by_bin(held),
        "benchmarks": held_out.benchmarks(held, samples.BENCHMARKS),
        "flags": held_out.flag_rates(held, samples.not_giants()),
        **{f"paper-{target}": beside_the_paper(catalog, target) for target in ("teff", "feh")},
    }


def renewed(document: str, frames: dict[str, pd.DataFrame]) -> str:
    """`document` with these tables between its marks; an empty one becomes a new document."""
    blank = (
        f"## {title}\n\n<!-- table: {key} -->\n<!-- end -->\n" for key, title in _TITLES.items()
    )
    document = document or "\n".join(["# Validation\n", *blank])
    if not _MARKED.search(document):
        raise HbandError("The output file exists and has no tables of hband's; give a new name.")
    return _MARKED.sub(
        lambda m: m[1] + markdown(frames[m[2]]) + m[3] if m[2] in frames else m[0], document
    )


def markdown(frame: pd.DataFrame) -> str:
    def row(cells: Iterable[object]) -> str:
        texts = (
            "" if pd.isna(x) else re.sub(r"([\\|*_<`$]|\](?=\())", r"\\\1", str(x)) for x in cells
        )
        return "| " + " | ".join(" ".join(text.split()) for text in texts) + " |\n"

    rule = "|" + "---|" * len(frame.columns) + "\n"
    return "" if frame.empty else row(frame.columns) + rule + "".join(map(row, frame.to_numpy()))
