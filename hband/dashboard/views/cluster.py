"""The Look up page's answer for stars that belong together."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from hband.api import AnyFit, guide_for
from hband.catalog.stars import SPECTRUM, with_known
from hband.dashboard import finding
from hband.dashboard.jobs import background
from hband.dashboard.text import column_title
from hband.dashboard.views import cards
from hband.dashboard.views.method import method_view
from hband.dashboard.widgets import KEEP, download_table, show, show_error, table
from hband.errors import HbandError
from hband.inference.progress import Progress
from hband.joint.combine import repeats
from hband.joint.fit import JointFit
from hband.joint.groups import Groups, groups_of
from hband.present import joint
from hband.present.figures import cluster as plots
from hband.present.method import of_results
from hband.wording import counted

_ONE_GROUP = "All stars are one group"
_QUICK_ROWS = 600


def groups(stars: pd.DataFrame, fit: AnyFit, options: dict[str, Any], key: object) -> None:
    """`options` are those of `estimate`; `key` changes whenever `stars` do."""
    if not isinstance(fit, JointFit):
        st.info("A cluster needs a joint fit: choose one under **Fit**.")
        return
    if "feh" in options:
        st.info("A cluster's \\[Fe/H\\] is what is sought here: clear it under **Known values**.")
        return
    columns = [x for x in stars if x != "star" and _could_name_groups(stars[x])]
    choices = [_ONE_GROUP, *columns]
    with st.container(horizontal=True):
        by = st.selectbox(
            "Group by",
            choices,
            choices.index("cluster") if "cluster" in columns else 0,
            column_title,
            key=f"group_by_{columns}",
            width=240,
            **KEEP,
        )
        picker = st.container(width=240)
    try:
        found: Groups | None = background.computed(
            "lookup_groups",
            (key, fit, str(options), by),
            partial(_groups, stars, fit, options, None if by == _ONE_GROUP else by),
            "Looking up",
            heavy=len(stars) > _QUICK_ROWS or (SPECTRUM in stars and repeats(stars) > 0),
        )
    except HbandError as error:
        show_error(error)
        return
    if found is None:
        return
    summary = found.summary.set_index("group")
    name = picker.selectbox("Group", summary.index) if len(summary) > 1 else summary.index[0]
    row = summary.loc[name]
    if row["n"]:
        group, members = found.group(name)
        _numbers(row, int((members["p_member"] > 0.5).sum()))
    cards.flags(row)
    if row["n"]:
        show(plots.posteriors(group, members, name), "cluster")
        listed = joint.listed_results(members, finding.identifiers(members))
        listed.insert(1, "p_member", members["p_member"])
        rows = finding.found(members, "members")
        table(listed.iloc[rows].sort_values("p_member"), find=False, height=250)
    download_table(found.members, "members")
    st.markdown("**Groups**")
    table(found.summary)
    download_table(found.summary, "groups")
    method_view(lambda: of_results(fit, found.members, found.summary), "groups")


def _could_name_groups(column: pd.Series) -> bool:
    name = str(column.name)
    if column.dtype == object or name.startswith("ew_") or name.endswith("_bad") or name == "notes":
        return False
    values = column.dropna()
    whole = column.dtype.kind != "f" or bool((values % 1 == 0).all())
    return whole and 0 < values[values != ""].nunique() < len(column)


def _groups(
    stars: pd.DataFrame, fit: JointFit, options: dict[str, Any], by: str | None, progress: Progress
) -> Groups:
    stars = with_known(stars, teff=options.get("teff"))
    if options["ews_only"]:
        stars = stars.drop(columns=SPECTRUM)
    return groups_of(stars, fit, guide_for(fit), by, progress)


def _numbers(row: Any, members: int) -> None:
    with st.container(horizontal=True):
        cards.parameter_card("feh", row)
        for title, name, meaning in (
            ("Random error", "feh_err_random", "more stars  \nreduce it"),
            ("Shared error", "feh_err_shared", "more stars  \ndo not reduce it"),
            ("Spread", "feh_spread", "intrinsic,  \namong members"),
        ):
            cards.card(title, f"{row[name]:.2f}", f"dex; {meaning}")
        stars = counted(int(row["n"]), "star")
        cards.card("Members", f"{members:,}", f"of {stars},  \nmore likely than not")
