"""Single Python calls on the sample."""

from functools import partial

import pandas as pd

import hband
from benchmarks import data
from benchmarks.work import rate
from hband import samples


def on_the_sample() -> pd.DataFrame:
    stars, noisy = hband.sample_catalog(), data.catalog(200).drop(columns="cluster")
    noisy = noisy.assign(CO162_err=0.4)
    refit, many = partial(hband.fit, noisy, lines="CO162"), data.catalog(2000)
    calls = {
        "Refit 200 stars, exact EWs": partial(refit, exact_ews=True),
        "The same with errors of 0.4 Å": refit,
        "The same, cubic": partial(refit, order=3),
        "Joint calibration of the sample's EWs": partial(hband.fit, stars, joint=True),
        "One spectrum, from file to answer": partial(
            hband.estimate, samples.SPECTRA / "M67_giant.csv"
        ),
        "Look up 2000 stars from EWs": partial(hband.estimate, many),
        "The sample's twelve clusters": partial(hband.cluster, stars, by="cluster"),
    }
    rows = [
        (name, f"{1 / rate(lambda call=call: call() is not None, 3):.2g}")  # type: ignore[misc]
        for name, call in calls.items()
    ]
    return pd.DataFrame(rows, columns=["Python call", "Seconds"])
