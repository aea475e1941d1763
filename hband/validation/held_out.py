"""The look-up's accuracy on stars that its calibration never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hband.api import estimate, solve
from hband.catalog.lines import lines_in
from hband.catalog.select import LABELS, folds
from hband.inference.progress import Progress, stage
from hband.joint.fit import JointFit
from hband.joint.impostors import Impostors
from hband.joint.settings import Joint, joint_problem
from hband.present.rounding import parameter, scatter
from hband.relations import paper
from hband.relations.scores import held_out_residuals
from hband.spectra.widths import white_noise_covariance

FOLDS = 12
_BINS = {"teff": (2500, 3600, 4000, 4400, 4700, 5000), "feh": (-3, -2, -1.5, -1, -0.3, 0.2, 0.7)}


@dataclass(frozen=True)
class HeldOut:
    """`fits[k]` was made without the stars of fold k. A cluster is never split."""

    stars: pd.DataFrame
    fold: np.ndarray
    fits: Sequence[JointFit]

    @classmethod
    def of(cls, catalog: pd.DataFrame, progress: Progress) -> "HeldOut":
        problem = joint_problem(catalog, Joint())
        stars = problem.stars.assign(ew_recipe=str(problem.recipe))
        fold = folds(stars, FOLDS)
        count = fold.max() + 1
        fits = [
            solve(
                joint_problem(stars[fold != k], Joint()),
                stage(progress, k / count, (k + 1) / count),
            )
            for k in range(count)
        ]
        return cls(stars, fold, fits)

    @property
    def cool(self) -> np.ndarray:
        return paper.COOL_GIANTS.keeps(self.stars)

    def estimates(self, stars: pd.DataFrame) -> pd.DataFrame:
        """For `self.stars`, or a copy of them with fewer or noisier lines."""
        parts = [estimate(stars[self.fold == k], fit) for k, fit in enumerate(self.fits)]
        return pd.concat(parts).sort_index()

    def only(self, lines: Sequence[str]) -> pd.DataFrame:
        return self.stars.assign(**dict.fromkeys(set(lines_in(self.stars)) - set(lines), np.nan))

    def noisy(self, snr: float) -> pd.DataFrame:
        """With simulated white noise of this S/N on top of each spectrum's own."""
        stars, lines = self.stars.copy(), list(self.fits[0].settings.lines)
        covariance = white_noise_covariance(self.fits[0].problem.recipe) / snr**2
        random = np.random.default_rng(0)
        stars[lines] += random.multivariate_normal(np.zeros(len(lines)), covariance, len(stars))
        errors = [f"{line}_err" for line in lines]
        stars[errors] = np.hypot(
            stars.reindex(columns=errors).fillna(0), np.diag(covariance) ** 0.5
        )
        return stars.assign(ew_snr=(stars.get("ew_snr", np.inf) ** -2.0 + snr**-2.0) ** -0.5)


def _judged(results: pd.DataFrame, *, bias: bool = False) -> dict[str, object]:
    """A star for which the lines say nothing has no value, and is counted apart."""
    row: dict[str, object] = {"Stars": len(results)}
    for name in ("teff", "feh"):
        rows = results.dropna(subset=[name, f"{name}_input"])
        truth, label = rows[f"{name}_input"], LABELS[name]
        miss, inside = rows[name] - truth, truth.between(rows[f"{name}_lo"], rows[f"{name}_hi"])
        if len(rows):
            row[f"{label} rms"] = scatter(name, np.sqrt(np.mean(miss**2)))
            row |= {f"{label} bias": scatter(name, miss.mean())} if bias else {}
            row[f"{label} covered"] = f"{inside.mean():.0%} of {len(rows)}"
    return row


def accuracy(held: HeldOut) -> pd.DataFrame:
    cases = {
        "All lines": held.stars,
        "The paper's six": held.only([*paper.LINES["teff"], *paper.LINES["feh"]]),
        "Its three for Teff": held.only(paper.LINES["teff"]),
        "Its three for [Fe/H]": held.only(paper.LINES["feh"]),
        **{f"All, noise added for S/N {snr}": held.noisy(snr) for snr in (100, 50, 30)},
    }
    rows = []
    for case, stars in cases.items():
        results = held.estimates(stars)[held.cool]
        sources = results.groupby("source") if "source" in results else []
        for source, own in [("all", results), *sources]:
            rows.append({"Input": case, "Source": source} | _judged(own))
    return pd.DataFrame(rows)


def by_bin(held: HeldOut) -> pd.DataFrame:
    results, rows = held.estimates(held.stars)[held.cool], []
    for name, edges in _BINS.items():
        for span, own in results.groupby(pd.cut(results[f"{name}_input"], edges)):
            title = f"{LABELS[name]} {span.left:g} to {span.right:g}"
            rows.append({"Catalog value": title} | _judged(own, bias=True))
    return pd.DataFrame(rows)


def against_relations(held: HeldOut) -> pd.DataFrame:
    """The paper's forms and the look-up, on the same stars and folds."""
    results, rows = held.estimates(held.stars), []
    for target, lines in paper.LINES.items():
        for line in (line for line in lines if line in held.stars):
            usable = held.cool & held.stars[[target, line]].notna().all(axis=1).to_numpy()
            stars, relation = held.stars[usable], paper.single_line(target, line)
            relation = replace(relation, cuts=paper.COOL_GIANTS)
            terms, y = relation.terms(stars[[line]].to_numpy()), stars[target].to_numpy()
            single = held_out_residuals(relation, terms, y, pd.factorize(held.fold[usable])[0])
            joint = results[target][usable] - y
            errors = (scatter(target, np.sqrt(np.nanmean(x**2))) for x in (single, joint))
            rows.append((str(relation), len(stars), *errors))
    return pd.DataFrame(rows, columns=["Relation", "Stars", "Its rms", "The look-up's rms"])


def benchmarks(held: HeldOut, names: dict[str, str]) -> pd.DataFrame:
    results = held.estimates(held.stars)
    rows = []
    for star in results[results["star"].isin(names)].to_dict("records"):
        row = {"Star": names[star["star"]]}
        for name in ("teff", "feh"):
            ends = (parameter(name, star[f"{name}_{end}"], unit=False) for end in ("lo", "hi"))
            row[f"{LABELS[name]} (95% HDI)"] = (
                f"{parameter(name, star[name])} ({' to '.join(ends)})"
            )
            row[f"Literature {LABELS[name]}"] = parameter(name, star[f"{name}_input"])
        rows.append(row | {"Flags": star["flags"]})
    return pd.DataFrame(rows)


def flag_rates(held: HeldOut, others: pd.DataFrame) -> pd.DataFrame:
    """`others` are stars that are not cool giants. They are held out too, in turn."""
    giants = held.estimates(held.stars)["flags"] != ""
    turns = np.arange(len(others)) % len(held.fits)
    fits = [
        replace(
            fit,
            calibration=fit.calibration
            | vars(Impostors.of(others[turns != k], fit.problem.recipe)),
        )
        for k, fit in enumerate(held.fits)
    ]
    flagged = HeldOut(others, turns, fits).estimates(others)["flags"] != ""
    groups = {
        "Held-out giants below 5000 K": giants[held.cool],
        "All held-out calibrators": giants,
        "Dwarfs": flagged[others["lum_class"] == "dwarf"],
        "Carbon and S stars": flagged[others["lum_class"] == "carbon/S"],
        "Stars above 5500 K": flagged[others["teff"] > 5500],
        "Those three kinds together": flagged,
    }
    rows = [(name, x.size, x.sum(), f"{x.mean():.0%}") for name, x in groups.items()]
    return pd.DataFrame(rows, columns=["Kind", "Stars", "Flagged", "Share"])
