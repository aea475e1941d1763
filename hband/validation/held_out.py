"""Calibrations that never saw the stars on which they are tried, made in parallel."""

from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass

import numpy as np
import pandas as pd
from loky import ProcessPoolExecutor, cpu_count

from hband import samples
from hband.catalog.select import folds
from hband.catalog.stars import SPECTRUM
from hband.inference.fitted import Problem
from hband.inference.progress import Progress, silent
from hband.joint.fit import JointFit
from hband.joint.settings import MODEL_SOURCE, Joint, joint_problem
from hband.joint.solve import Others, solve_joint
from hband.validation.library import CALIBRATORS, NOT_GIANTS, others_among

FOLDS = 12
_MOST_WORKERS = 6  # each holds a copy of the libraries
_WORKER_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
    "PYTHONSAFEPATH": "1",  # a user's signal.py must not stand in for Python's
}


@dataclass(frozen=True)
class Split:
    """The stars that make one calibration, and those on which it is tried."""

    calibrators: pd.DataFrame
    others: pd.DataFrame  # not cool giants
    held_giants: pd.DataFrame
    held_others: pd.DataFrame

    def fit(self) -> JointFit:
        others = others_among(self.others) if SPECTRUM in self.others else Others(self.others)
        return solve_joint(joint_problem(self.calibrators, Joint()), others, silent)


@dataclass(frozen=True)
class Sample:
    """Real giants and other stars, each with a `kind` and a `fold`; and model giants."""

    giants: pd.DataFrame
    others: pd.DataFrame
    models: pd.DataFrame  # in every calibration, and never tried

    @classmethod
    def of(cls, calibrators: pd.DataFrame, others: pd.DataFrame) -> Sample:
        """A cluster of giants is never split. The other stars are held out in turn."""
        stars = calibrators.reset_index(drop=True)
        texts = stars.reindex(columns=["source", "cluster"]).astype("str").fillna("")
        stars, model = stars.assign(**texts), texts["source"] == MODEL_SOURCE
        fold = folds(stars[~model], FOLDS)
        others = others.set_axis(len(stars) + np.arange(len(others)))
        return cls(
            stars[~model].assign(kind="giant", fold=fold),
            others.assign(fold=np.arange(len(others)) % (fold.max() + 1)),
            stars[model],
        )

    @classmethod
    def of_problem(cls, problem: Problem[Joint]) -> Sample:
        return cls.of(problem.stars.assign(ew_recipe=str(problem.recipe)), samples.not_giants())

    @classmethod
    def of_library(cls, library: pd.DataFrame) -> Sample:
        kind = library["kind"]
        return cls.of(library[kind.isin(CALIBRATORS)], library[kind.isin(NOT_GIANTS)])

    def splits(self) -> list[Split]:
        giants, others = self.giants, self.others
        return [
            Split(
                pd.concat([giants[giants["fold"] != k], self.models]),
                others[others["fold"] != k],
                giants[giants["fold"] == k],
                others[others["fold"] == k],
            )
            for k in range(giants["fold"].max() + 1)
        ]

    def without(self, source: str) -> Split:
        """No star of this source, giant or not, enters the calibration."""
        held, others = self.giants["source"] == source, self.others
        calibrators = pd.concat([self.giants[~held], self.models])
        return Split(calibrators, others[others["source"] != source], self.giants[held], others[:0])


def in_parallel(
    tasks: Sequence[Callable[[], list[pd.DataFrame]]], progress: Progress
) -> list[list[pd.DataFrame]]:
    workers = min(cpu_count(), len(tasks), _MOST_WORKERS)
    pool = ProcessPoolExecutor(workers, env=_WORKER_ENVIRONMENT)
    try:
        futures = [pool.submit(task) for task in tasks]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()  # the first failure ends the run
            progress(done / len(tasks))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(kill_workers=True)
