"""Trials of stars taken together, and their tables: clusters, and repeat exposures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hband import api
from hband.catalog.select import LABELS
from hband.catalog.stars import SPECTRUM
from hband.inference.progress import silent
from hband.joint.fit import JointFit
from hband.joint.groups import groups_of
from hband.spectra.measurement import Measurement
from hband.spectra.pixels import LIGHT_SPEED
from hband.spectra.spectrum import Spectrum
from hband.validation.night import Night, spoiled

CLUSTERS, EXPOSURES = "clusters", "exposures"  # the `case` of these trials
CLOSE = 0.15  # dex
COUNT, SNR = 16, 25.0  # of a star's exposures
_WEAK_BELOW = -1.5  # [Fe/H]
_VELOCITY_SPREAD = 100.0  # km/s


def of_clusters(
    fit: JointFit, stars: pd.DataFrame, table: pd.DataFrame, given: str
) -> pd.DataFrame:
    """`hband cluster` on the clusters among `stars`, whose input is `table`."""
    own = stars[stars["cluster"].fillna("") != ""]
    if own.empty:
        return pd.DataFrame()
    table = table.loc[own.index].assign(cluster=own["cluster"], star=own.index.astype("str"))
    found = groups_of(table, fit, fit, "cluster", silent)
    members = found.members.groupby("group")
    return (
        found.summary.set_index("group")
        .assign(
            feh_true=own.groupby("cluster")["feh"].mean(),
            mean_of_rows=members["feh"].mean(),
            members=members["p_member"].agg(lambda p: (p > 0.5).sum()),
            case=CLUSTERS,
            input=given,
        )
        .reset_index()
    )


def exposures(
    star: Measurement, random: np.random.Generator, *, moving: bool
) -> tuple[list[Spectrum], Spectrum]:
    """Noisy copies of a star, and their sum as it would be at one velocity."""
    seed, noiseless = random.integers(2**32), Night(np.inf, velocity_spread=0)
    common = random.normal(0, _VELOCITY_SPREAD)
    velocities = common + moving * random.normal(0, _VELOCITY_SPREAD, COUNT)
    still = spoiled(star, noiseless, np.random.default_rng(seed))
    noise = random.normal(0, 1 / SNR, (COUNT, still.flux.size))

    def seen(velocity: float, noise: np.ndarray, snr: float) -> Spectrum:
        wavelength = still.wavelength * (1 + velocity / LIGHT_SPEED)
        return replace(
            still,
            wavelength=wavelength,
            flux=still.flux + noise,
            error=np.full(noise.size, 1 / snr),
            star="star",
        )

    each = [seen(velocity, own, SNR) for velocity, own in zip(velocities, noise, strict=True)]
    return each, seen(common, noise.mean(axis=0), SNR * np.sqrt(COUNT))


def of_exposures(fit: JointFit, stars: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """For a few stars that span the [Fe/H] of `stars`: the combined answer and the co-added one."""
    ranked = stars.dropna(subset="feh").sort_values("feh")
    for row in ranked.index[
        np.unique(np.linspace(0, len(ranked) - 1, min(len(ranked), 4)).astype(int))
    ]:
        for moving in (False, True):
            each, summed = exposures(
                stars[SPECTRUM][row], np.random.default_rng(row), moving=moving
            )
            coadded = api.estimate(summed, fit).filter([*LABELS, *(f"{x}_err" for x in LABELS)])
            yield (
                api.estimate(each, fit, combine=True)[[*coadded, "flags"]]
                .join(coadded.add_prefix("coadded_"))
                .assign(moving=moving, feh_true=stars["feh"][row], case=EXPOSURES, input="spectrum")
            )


def cluster_table(trials: pd.DataFrame) -> pd.DataFrame:
    own = trials.sort_values("feh_true")
    miss, naive = own["feh"] - own["feh_true"], own["mean_of_rows"] - own["feh_true"]
    holds = own["feh_true"].between(own["feh_lo"], own["feh_hi"])
    columns = {
        "Cluster": own["group"],
        "Members": [f"{x:.0f} of {n:.0f}" for x, n in zip(own["members"], own["n"], strict=True)],
        "Catalog": own["feh_true"].map("{:+.2f}".format),
        "Miss": miss.map("{:+.2f}".format),
        **{x.title(): own[f"feh_err_{x}"].map("{:.2f}".format) for x in ("random", "shared")},
        "Spread": own["feh_spread"].map("{:.2f}".format),
        "Covered": holds.map({True: "yes", False: "no"}),
        "Miss of the rows' mean": naive.map("{:+.2f}".format),
        "Flags": own["flags"],
    }
    total = {
        "Cluster": f"Within {CLOSE} dex, or covered",
        "Miss": _count(miss.abs() <= CLOSE),
        "Covered": _count(holds),
        "Miss of the rows' mean": _count(naive.abs() <= CLOSE),
    }
    return pd.concat([pd.DataFrame(columns), pd.DataFrame([total])])


def _count(hits: Sequence[bool] | pd.Series) -> str:
    return f"{sum(hits)} of {len(hits)}"


def exposure_table(trials: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (weak, moving), own in trials.groupby([trials["feh_true"] < _WEAK_BELOW, "moving"]):
        row = {
            "[Fe/H]": f"{'below' if weak else 'from'} {_WEAK_BELOW}",
            "Velocities": "differ" if moving else "equal",
            "Flagged": _count(own["flags"] != ""),
        }
        for name, label in LABELS.items():
            error = own[f"coadded_{name}_err"]
            shift = (own[name] - own[f"coadded_{name}"]) / error
            row[f"{label} mean"] = f"{shift.mean():+.2f}"
            row[f"{label} rms"] = f"{(shift**2).mean() ** 0.5:.2f}"
            row[f"{label} error"] = f"{(own[f'{name}_err'] / error).median():.2f}"
        rows.append(row)
    return pd.DataFrame(rows)
