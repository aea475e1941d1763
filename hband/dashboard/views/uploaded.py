"""The stars that are uploaded on the Look up page."""

from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from hband.api import AnyFit, WholeSpectra, guide_for
from hband.catalog.inputs import Collected, Inputs
from hband.catalog.stars import EXPOSURE, roles_to_look_up
from hband.dashboard import state
from hband.dashboard.corrections import correct_batch
from hband.dashboard.jobs import background
from hband.dashboard.questions import answers_in_use, answers_so_far, cause
from hband.dashboard.readings import labels_key, read_labels, show_batch
from hband.dashboard.uploads import hold, upload, uploaded
from hband.dashboard.widgets import in_use, tabs
from hband.joint.combine import combined, repeats
from hband.relations.fit import Fit

VIEWS = ("Star by star", "As a cluster")
COMBINE = "Combine exposures"
SENT_LABELS = "lookup_labels"  # the place of those that came with spectra from their own page
_QUICK_EXPOSURES, _QUICK_ROWS = 50, 200


def uploaded_stars(fit: AnyFit) -> pd.DataFrame | None:
    files = upload("Spectra, or a table of EWs", "lookup", many=True)
    if not files:
        hold(SENT_LABELS, [])
        return None
    by_metallicity = isinstance(fit, Fit) and bool(fit.settings.group_edges)
    inputs = Inputs(
        files,
        fit.problem.recipe,
        answers_so_far("lookup"),
        explain=cause,
        more=WholeSpectra(fit, exposures=True),
        needed=roles_to_look_up(fit.settings.lines, by_metallicity),
    )
    key = st.session_state["lookup_read"] = (inputs, labels_key(SENT_LABELS))
    outcome, said, labelled, corrections = (st.container() for _ in range(4))
    with labelled:
        for file in uploaded(SENT_LABELS):
            in_use([(f"Labels from {file.name}.", "Reset", partial(hold, SENT_LABELS, []))], "sent")
            labels = read_labels(SENT_LABELS)
            inputs = replace(inputs, labels=labels.catalog if labels else None)
    with outcome:
        read: Collected | None = background.computed(
            "lookup_input", key, inputs.collect, "Reading", heavy=background.is_bulky(files)
        )
        if read:
            show_batch(read, "lookup")
    with said:
        answers_in_use("lookup", read.filled if read else ())
    if read is None:
        return None
    with corrections:
        correct_batch("lookup", read, fit.settings.lines)
    return None if read.refusal else read.table


def view_control(stars: pd.DataFrame) -> str:
    return tabs(VIEWS, "lookup_view") if len(stars) > 1 else VIEWS[0]


def with_exposures_combined(stars: pd.DataFrame, fit: AnyFit) -> pd.DataFrame | None:
    """Offered only where a star has several rows. None while the work goes on."""
    hint = "Rows that name one star are its exposures, and give one answer."
    if not repeats(stars) or not st.toggle(
        COMBINE, help=hint, **state.bound(state.workspace().look_up, "combine")
    ):
        return stars
    key = st.session_state["lookup_read"] = (st.session_state["lookup_read"], COMBINE)
    task = partial(combined, stars, fit, guide_for(fit))
    heavy = len(stars) > (_QUICK_EXPOSURES if EXPOSURE in stars else _QUICK_ROWS)
    result: pd.DataFrame | None = background.computed(
        "lookup_combined", key, task, "Combining", heavy=heavy
    )
    return result
