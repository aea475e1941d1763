"""A table of stars as groups: the tables that `hband.cluster` gives."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from hband.catalog.inputs import Tell, quiet
from hband.catalog.stars import EXPOSURE, SPECTRUM, Rows
from hband.errors import HbandError
from hband.inference.descriptions import described
from hband.inference.progress import Progress, silent, stage
from hband.inference.results import Block, results_table
from hband.io import limits
from hband.io.threads import one_blas_thread
from hband.joint.cluster import Group, Likelihoods
from hband.joint.combine import combined, repeats
from hband.joint.fit import JointFit
from hband.joint.lookup import answers, look_up
from hband.wording import counted

MOST_STARS, MOST_GROUPS = 50_000, 2000
EVERYONE = "all"
COLUMNS = [
    "group",
    "n",
    "feh",
    "feh_lo",
    "feh_hi",
    "feh_err_random",
    "feh_err_shared",
    "feh_spread",
    "flags",
]
_BLOCK = 256  # stars


@dataclass(frozen=True)
class Groups:
    summary: pd.DataFrame  # one row a group
    members: pd.DataFrame  # `estimate`'s rows, with `group` and `p_member`
    likelihoods: Likelihoods  # of the stars with an answer
    rows: np.ndarray  # which of `members` those are

    def group(self, name: str) -> tuple[Group, pd.DataFrame]:
        """Its posterior, and the stars that went into it."""
        answered = self.members.iloc[self.rows]
        own = (answered["group"] == name).to_numpy()
        return Group(self.likelihoods[own]), answered[own]


def group_names(table: pd.DataFrame, by: str | None) -> pd.Series:
    """Each star's group, as text; empty for a star in none."""
    if by is None:
        return pd.Series(EVERYONE, table.index, dtype="str")
    columns = [x for x in table if x not in (SPECTRUM, EXPOSURE)]
    found = [x for x in columns if x == by] or [x for x in columns if str(x).lower() == by.lower()]
    if not found:
        raise HbandError(f"There is no column {by} to group by; labels can supply one.")
    values = table[found[0]].convert_dtypes()
    names = values.astype("str").where(values.notna(), "").str.strip()
    if not (names != "").any():
        raise HbandError(f"The column {by} is empty, so there are no groups.")
    return names


@one_blas_thread()
def groups_of(
    table: pd.DataFrame,
    fit: JointFit,
    guide: JointFit,
    by: str | None,
    progress: Progress,
    tell: Tell = quiet,
) -> Groups:
    """`guide` is as for `combined`."""
    names = group_names(table, by)
    limits.refuse_beyond(MOST_STARS, len(table), "The input", "stars")
    limits.refuse_beyond(MOST_GROUPS, names.nunique(), "The input", "groups")
    if count := repeats(table, names):
        tell(f"Stars with several rows ({count:,}) count once: their exposures were combined.")
        table = combined(table, fit, guide, silent, names)
        names = group_names(table, by)
    parts: list[tuple[np.ndarray, Likelihoods]] = []
    members = results_table(table, fit, partial(_look_up, parts), _BLOCK, stage(progress, 0, 0.5))
    if not parts:
        raise HbandError(f"No star has an answer{''.join(': ' + members['flags'][:1])}.")
    rows = np.concatenate([own for own, _ in parts])
    likelihoods, rows = Likelihoods.stacked([x for _, x in parts])[rows.argsort()], np.sort(rows)
    p_member, flagged = np.full(len(table), np.nan), (members["flags"] != "").to_numpy()
    of_answered, listed, summary = names.to_numpy()[rows], names[names != ""].unique(), []
    for done, name in enumerate(listed, 1):
        own = of_answered == name
        row = {"group": name, "n": int(own.sum()), "flags": "no star has an answer"}
        if own.any():
            group = Group(likelihoods[own])
            p_member[rows[own]], flags = group.p_member, group.flags()
            if np.average(flagged[rows[own]], weights=group.p_member) > 0.5:
                flags.append("most members are flagged")
            row |= group.summary() | {"flags": "; ".join(flags)}
        summary.append(row)
        progress(0.5 + 0.5 * done / len(listed))
    if unused := int(np.isnan(p_member).sum()):
        tell(f"Not used: {unused:,} of {counted(len(table), 'star')}, in no group or without EWs.")
    members = members.rename(columns={x: f"{x}_input" for x in ("group", "p_member")})
    members.insert(1, "group", names.array)
    members.insert(2, "p_member", p_member.round(3))
    groups = described(pd.DataFrame(summary, columns=COLUMNS).round(3), "groups", fit)
    return Groups(groups, described(members, "members", fit), likelihoods, rows)


def _look_up(
    parts: list[tuple[np.ndarray, Likelihoods]], fit: JointFit, rows: Rows, block: slice
) -> Block:
    """The usual look-up, which also adds its stars' rows and likelihoods to `parts`."""
    found = list(answers(fit, rows.stars(block)[0], rows.spectra(block)))
    parts.extend([(block.start + x.rows, Likelihoods.of(x.posteriors)) for x in found])
    return look_up(fit, rows, block, found)
