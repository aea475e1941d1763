"""A block of stars looked up in a joint calibration, by their whole spectra or by their EWs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hband.catalog.stars import Remarks, Rows, Stars
from hband.inference.results import Block
from hband.joint import flags
from hband.joint.calibration import Calibration
from hband.joint.features import Features
from hband.joint.fit import JointFit
from hband.joint.flags import Misfit
from hband.joint.posterior import Observed, Posteriors
from hband.wording import counted

_MOST_DROPPED = 2  # lines


@dataclass(frozen=True)
class Answer:
    """For those of a block's stars that one method serves."""

    method: str
    rows: np.ndarray  # within the block
    posteriors: Posteriors
    silent: np.ndarray  # (stars, 2): Teff and [Fe/H] of which the features say nothing
    flags: Remarks
    notes: Remarks

    @property
    def upper_limit(self) -> np.ndarray:
        return np.asarray(flags.upper_limit(self.posteriors) & ~self.silent[:, 1])

    def values(self) -> dict[str, np.ndarray]:
        posteriors = self.posteriors
        values: dict[str, np.ndarray] = {}
        # log g comes mostly from the giant branch at that Teff and [Fe/H].
        blank = [*self.silent.T, self.silent[:, 0]]
        for name, marginal, rows in zip(
            posteriors.calibration.names, posteriors.marginals, blank, strict=False
        ):
            numbers = np.where(rows, np.nan, [marginal.mean, *marginal.hdi(), marginal.sd])
            values |= dict(
                zip([name + x for x in ("", "_lo", "_hi", "_err")], numbers, strict=True)
            )
        values["feh_lo"][self.upper_limit] = -np.inf
        values["teff_feh_corr"] = np.where(self.silent.any(axis=1), np.nan, posteriors.correlation)
        return values | {"p_giant": posteriors.p_giant}


def look_up(fit: JointFit, rows: Rows, block: slice, found: Sequence[Answer] = ()) -> Block:
    """`found` are the block's answers, if they are already made."""
    stars, flagged, noted = rows.stars(block)
    result, answered = Block.blank(len(stars.ews)), np.zeros(len(stars.ews), bool)
    whole = np.array([x is not None for x in rows.spectra(block)] or answered) & bool(fit.basis)
    result.flags.extend((mask & ~whole, text) for mask, text in flagged)
    for answer in found or answers(fit, stars, rows.spectra(block)):
        answered[answer.rows], result.method[answer.rows] = True, answer.method
        for name, values in answer.values().items():
            result.values[name][answer.rows] = values
        limit = (
            answer.upper_limit,
            "[Fe/H] is an upper limit: the lines are too weak to bound it from below",
        )
        for remarks, own in ((result.flags, answer.flags), (result.notes, [*answer.notes, limit])):
            for mask, text in own:
                remarks.append((np.zeros(answered.size, bool), text))
                remarks[-1][0][answer.rows] = mask
    refused = np.any([mask for mask, _ in flagged], axis=0)
    result.flags.append((~answered & ~refused, "no EWs"))
    result.notes.extend(
        [*((mask & ~whole, text) for mask, text in noted), *rows.assumed_errors(block)]
    )
    return result


def answers(fit: JointFit, stars: Stars, spectra: Sequence[Features | None]) -> Iterator[Answer]:
    whole = np.zeros(len(stars.ews), bool)
    if fit.for_spectra and (found := {i: x for i, x in enumerate(spectra) if x is not None}):
        rows = np.array(list(found))
        whole[rows] = True
        yield _from_spectra(fit.for_spectra, list(found.values()), stars, rows)
    if (rows := np.flatnonzero(np.isfinite(stars.ews).any(axis=1) & ~whole)).size:
        yield _from_ews(fit.for_ews, fit.settings.lines, stars, rows)


def observed_spectra(spectra: Sequence[Features]) -> Observed:
    counts = [len(each.values) for each in spectra]
    return Observed(
        np.vstack([each.values for each in spectra]),
        np.repeat([each.covariance for each in spectra], counts, axis=0),
        np.cumsum([0, *counts[:-1]]),
        np.concatenate([each.log_weight for each in spectra]),
    )


def _from_spectra(
    calibration: Calibration, spectra: Sequence[Features], stars: Stars, rows: np.ndarray
) -> Answer:
    known = stars.known[rows], stars.known_error[rows]
    posteriors = Posteriors.of(calibration, observed_spectra(spectra), *known)
    silent = flags.uninformed(posteriors)
    remarks = flags.remarks(
        posteriors, Misfit.of(posteriors.without_known), silent, "spectrum's lines"
    )
    own: tuple[Remarks, Remarks] = ([], [])
    for star, each in zip(np.eye(rows.size, dtype=bool), spectra, strict=True):
        for kind, texts in zip(own, each.faults.remarks(), strict=True):
            kind.append((star & bool(texts), "; ".join(texts)))
    return Answer("spectrum", rows, posteriors, silent, own[0] + remarks[0], own[1] + remarks[1])


def _from_ews(
    calibration: Calibration, lines: Sequence[str], stars: Stars, rows: np.ndarray
) -> Answer:
    # Unlike a spectrum's, the covariance of EWs is well enough conditioned for single precision.
    observed = Observed.of(stars.ews[rows], stars.covariance[rows].astype(np.float32))
    unknown = np.full(stars.known[rows].shape, np.nan)
    posteriors = Posteriors.of(calibration, observed, unknown, stars.known_error[rows])
    posteriors, misfit = _without_wild_lines(posteriors)
    dropped = np.isfinite(stars.ews[rows]) & np.isnan(posteriors.observed.features)
    if np.isfinite(known := stars.known[rows, : len(calibration.names)]).any():
        posteriors = replace(posteriors, known=known)
    silent = flags.uninformed(posteriors)
    flagged, noted = flags.remarks(posteriors, misfit, silent, "lines")
    wild = [
        (mask, f"{line} disagrees with the other lines and was left out")
        for line, mask in zip(lines, dropped.T, strict=True)
    ]
    counts = [(misfit.count == n, counted(n, "line")) for n in np.unique(misfit.count)]
    return Answer("ews", rows, posteriors, silent, wild + flagged, counts + noted)


def _without_wild_lines(
    posteriors: Posteriors, most: int = _MOST_DROPPED
) -> tuple[Posteriors, Misfit]:
    """A wild line drags the solution along, so the others are judged afresh without it."""
    misfit, observed = Misfit.of(posteriors), posteriors.observed
    rows = np.flatnonzero((misfit.stands_out | misfit.unlikely) & (misfit.count > 3))
    if not rows.size or not most:
        return posteriors, misfit
    fewer = Observed.of(observed.features[rows], observed.covariance[rows])
    fewer.features[np.arange(rows.size), misfit.worst[rows]] = np.nan
    known = posteriors.known[rows], posteriors.known_error[rows]
    trial, after = _without_wild_lines(
        Posteriors.of(posteriors.calibration, fewer, *known), most - 1
    )
    blamed = ~after.unlikely & (
        misfit.stands_out[rows] | (after.distance < misfit.distance[rows] / 2)
    )
    return (
        replace(
            posteriors,
            observed=replace(
                observed, features=_put(observed.features, rows, trial.observed.features, blamed)
            ),
            log_likelihood=_put(posteriors.log_likelihood, rows, trial.log_likelihood, blamed),
            log_evidence_others=_put(
                posteriors.log_evidence_others, rows, trial.log_evidence_others, blamed
            ),
        ),
        Misfit(*(_put(getattr(misfit, name), rows, x, blamed) for name, x in vars(after).items())),
    )


def _put(values: np.ndarray, rows: np.ndarray, new: np.ndarray, where: np.ndarray) -> np.ndarray:
    values = values.copy()
    values[rows[where]] = new[where]
    return values
