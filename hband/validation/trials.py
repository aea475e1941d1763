"""One fold's work: its fit, and its stars looked up in every case that the tables report.

A trial is a row of `hband.estimate` with 68% intervals, its `case`, whether its `input` was the
spectrum or the EWs, and the catalog's values as `teff_true` and so on. Its index is the star's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hband import api
from hband.bands import Recipe
from hband.catalog.lines import lines_in
from hband.catalog.select import LABELS
from hband.catalog.stars import SPECTRUM, Rows
from hband.inference.progress import silent
from hband.inference.results import FURTHER, RESULTS, Block, results_table
from hband.joint.fit import JointFit
from hband.joint.lookup import answers, look_up
from hband.relations import paper
from hband.spectra.spectrum import Spectrum
from hband.spectra.widths import white_noise_covariance
from hband.validation import together
from hband.validation.held_out import Split
from hband.validation.night import Night, spoiled

AS_OBSERVED = "Library S/N"
NOISY = {f"S/N {snr}": Night(snr) for snr in (100, 50, 30)}
CLEAN, FAINT = "S/N 100", "S/N 50"  # the cases in which faults, and flags, are tried
SUBSETS = {
    "The paper's six lines": [*paper.LINES["teff"], *paper.LINES["feh"]],
    "Its three for Teff": [*paper.LINES["teff"]],
    "Its three for [Fe/H]": [*paper.LINES["feh"]],
}
_CLEAN = NOISY[CLEAN]
FAULTS = {
    "A quarter of an A0V's Brackett lines": replace(_CLEAN, brackett=0.25),
    "OH residuals of 10%": replace(_CLEAN, oh=0.1),
    "Three cosmic rays": replace(_CLEAN, cosmic_rays=3),
    **{f"R = {r}": replace(_CLEAN, resolving_power=r) for r in (700, 900, 1500)},
    **{
        f"R = {r}, stated as 1200": replace(_CLEAN, resolving_power=r, stated_power=1200)
        for r in (900, 1500)
    },
    "A(V) = 30": replace(_CLEAN, a_v=30),
    "A pixel's drift": replace(_CLEAN, drift=1),
}
_BLOCK = 256  # stars


def of_fold(split: Split) -> list[pd.DataFrame]:
    """A frame for each case. Those of `together` have columns of their own."""
    fit = split.fit()
    frames = (_of_spectra if fit.basis else _of_catalog)(fit, split)
    return [frame for frame in frames if len(frame)]


def as_observed(split: Split) -> list[pd.DataFrame]:
    """Only the held-out giants' library spectra, whole and by their EWs."""
    fit, stars = split.fit(), split.held_giants
    return list(_both_ways(fit, stars, _measured(fit, stars, None), AS_OBSERVED))


def _of_spectra(fit: JointFit, split: Split) -> Iterator[pd.DataFrame]:
    everyone = pd.concat([split.held_giants, split.held_others])
    table = _measured(fit, everyone, None)
    yield from _both_ways(fit, everyone, table, AS_OBSERVED)
    cool = _cool(split.held_giants)
    yield from _subsets(fit, cool, table.loc[cool.index].drop(columns=SPECTRUM))
    for case, night in (NOISY | FAULTS).items():
        if len(stars := everyone if case == FAINT else cool):
            table = _measured(fit, stars, night)
            if case in NOISY:
                yield from _both_ways(fit, stars, table, case)
            else:
                yield tried(fit, stars, table, case, "spectrum")
            if case == FAINT:
                yield together.of_clusters(fit, split.held_giants, table, "spectrum")
                yield together.of_clusters(
                    fit, split.held_giants, table.drop(columns=SPECTRUM), "ews"
                )
    yield from together.of_exposures(fit, cool)


def _of_catalog(fit: JointFit, split: Split) -> Iterator[pd.DataFrame]:
    giants, others, lines = split.held_giants, split.held_others, fit.settings.lines
    table = api.read_input(giants, fit).set_axis(giants.index)
    yield tried(fit, giants, table, AS_OBSERVED, "ews")
    cool = _cool(giants)
    yield from _subsets(fit, cool, table.loc[cool.index])
    groups = [(case, giants, table) for case in NOISY]
    # The other stars were measured over the standard bands only.
    shared = [line for line in lines if line in others]
    if len(others) and shared and not fit.problem.recipe.difference(Recipe(), shared):
        table = api.read_input(others, fit)
        yield tried(fit, others, table, AS_OBSERVED, "ews")
        groups.append((FAINT, others, table))
    for case, stars, table in groups:
        snr = NOISY[case].snr
        noisy = with_noise(table, fit, snr, _random(snr, stars.index[0]))
        yield tried(fit, stars, noisy, case, "ews")
        if case == FAINT and stars is giants:
            yield together.of_clusters(fit, giants, noisy, "ews")


def _cool(giants: pd.DataFrame) -> pd.DataFrame:
    return giants[paper.COOL_GIANTS.keeps(giants)]


def _random(snr: float, star: int) -> np.random.Generator:
    """The same for a star's clean and faulty nights."""
    return np.random.default_rng([round(snr), star])


def spectra_on(night: Night | None, stars: pd.DataFrame) -> list[Spectrum]:
    """The stars' spectra on that night; without one, as the library has them."""
    return [
        replace(
            spoiled(measurement, night, _random(night.snr, row)) if night else measurement.spectrum,
            file=f"spectrum {row}",
        )
        for row, measurement in zip(stars.index, stars[SPECTRUM], strict=True)
    ]


def _measured(fit: JointFit, stars: pd.DataFrame, night: Night | None) -> pd.DataFrame:
    return api.read_input(spectra_on(night, stars), fit, pixels=False).set_axis(stars.index)


def with_noise(
    table: pd.DataFrame, fit: JointFit, snr: float, random: np.random.Generator
) -> pd.DataFrame:
    """For a catalog without spectra: its EWs with the errors that white noise would add."""
    lines = list(fit.problem.recipe.lines)
    errors = [f"{line}_err" for line in lines]
    covariance = white_noise_covariance(fit.problem.recipe) / snr**2
    noise = random.multivariate_normal(np.zeros(len(lines)), covariance, len(table))
    return table.assign(
        **(table.reindex(columns=lines) + noise),
        **(table.reindex(columns=errors).fillna(0) ** 2 + covariance.diagonal()) ** 0.5,
        ew_snr=(table.get("ew_snr", np.inf) ** -2.0 + snr**-2.0) ** -0.5,
    )


def _both_ways(
    fit: JointFit, stars: pd.DataFrame, table: pd.DataFrame, case: str
) -> Iterator[pd.DataFrame]:
    yield tried(fit, stars, table, case, "spectrum")
    yield tried(fit, stars, table.drop(columns=SPECTRUM), case, "ews")


def _subsets(fit: JointFit, stars: pd.DataFrame, table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    for case, lines in SUBSETS.items():
        if len(stars) and set(lines) & set(fit.settings.lines):
            yield tried(fit, stars, _only(table, lines), case, "ews")


def _only(table: pd.DataFrame, lines: Sequence[str]) -> pd.DataFrame:
    return table.assign(**dict.fromkeys(set(lines_in(table)) - set(lines), np.nan))


def tried(
    fit: JointFit, stars: pd.DataFrame, table: pd.DataFrame, case: str, given: str
) -> pd.DataFrame:
    """`estimate`'s own steps on `table`, with 68% intervals read from the same posteriors."""
    inner = {
        f"{name}_{end}68": np.full(len(table), np.nan) for name in LABELS for end in ("lo", "hi")
    }

    def solve(fit: JointFit, rows: Rows, block: slice) -> Block:
        found = list(answers(fit, rows.stars(block)[0], rows.spectra(block)))
        for answer in found:
            for name, marginal in zip(
                fit.settings.labels, answer.posteriors.marginals, strict=True
            ):
                for end, values in zip(("lo", "hi"), marginal.hdi(0.68), strict=True):
                    inner[f"{name}_{end}68"][block][answer.rows] = values
        return look_up(fit, rows, block, found)

    results = results_table(table, fit, solve, _BLOCK, silent).set_axis(stars.index)
    own = stars.reindex(columns=["star", "kind", "source", "cluster"])
    truth = stars.reindex(columns=list(LABELS)).add_suffix("_true")
    cool = (stars["kind"] == "giant") & paper.COOL_GIANTS.keeps(stars)
    columns = pd.concat([own, truth, results[[*RESULTS, *FURTHER, "flags"]]], axis=1)
    return columns.assign(**inner, case=case, input=given, cool=cool)
