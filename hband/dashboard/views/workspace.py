"""The Workspace page: save and reopen everything, and keep the list of fits."""

from functools import partial

import pandas as pd
import streamlit as st

from hband.dashboard import internals, state
from hband.dashboard.fit_list import Listed
from hband.dashboard.text import escaped
from hband.dashboard.views.fit_controls import download_fit
from hband.dashboard.widgets import download, download_table, show, show_error, table
from hband.dashboard.workspace import Workspace
from hband.dashboard.workspace_file import SUFFIX, read_workspace, to_bytes
from hband.errors import HbandError
from hband.io import limits
from hband.io.files import File
from hband.present import relations as describe
from hband.present.figures import relation
from hband.present.settings import conditions
from hband.relations.fit import Fit
from hband.relations.overlay import unlike
from hband.wording import counted


def _use(workspace: Workspace) -> None:
    """The pages start afresh on `workspace`. The one that it replaces can be had back."""
    session = st.session_state
    fresh = {
        "awaited": state.awaited(),
        "replaced": state.workspace(),
        "workspace": workspace,
        "workspaces_opened": session.get("workspaces_opened", 0) + 1,
        internals.UPLOAD_IDS: session[internals.UPLOAD_IDS],
    }
    session.clear()
    session.update(fresh)


def save_and_open() -> None:
    space = state.workspace()
    state.awaited()
    files = space.files
    left, right = st.columns(2, gap="large")
    with left:
        held = f"{counted(len(files), 'uploaded file')}, {counted(len(space.fits.entries), 'fit')}"
        st.markdown(escaped(f"Catalog: {space.catalog.title}. {held}, and your cuts and settings."))
        if sum(len(file.fetch()) for file in files) > limits.UNPACKED_BYTES:
            st.error("A workspace file holds up to 1 GB. Remove some uploads to save the rest.")
        else:
            content = partial(to_bytes, space)
            download("Download workspace", content, f"workspace{SUFFIX}", type="primary")
        if replaced := st.session_state.get("replaced"):
            st.success("The workspace is open.")
            st.button(
                "Go back to the one before", on_click=_use, args=(replaced,), icon=":material/undo:"
            )
    with right:
        # A new key empties the uploader, so that the file is opened once.
        key = f"open_workspace_{st.session_state.get('workspaces_opened', 0)}"
        most = limits.UNPACKED_BYTES // 10**6
        if file := st.file_uploader("Open a saved workspace", key=key, max_upload_size=most):
            try:
                _use(read_workspace(File.holding(file.name, file.getvalue())))
            except HbandError as error:
                show_error(error)
            else:
                st.rerun()


def _row(entry: Listed) -> dict[str, str]:
    fit = entry.fit
    return {
        "Name": entry.name,
        "Model": str(fit.settings) + " (not converged)" * (not fit.converged),
        "Stars": fit.census,
        "Cuts and settings": conditions(fit.settings),
        "Origin": entry.origin,
        "Digest": fit.digest,
        "Kept": "yes" if entry.lasting else "until six more refits",
    }


def fit_list() -> None:
    entries = list(state.fits())[::-1]
    st.subheader("Fits", anchor=False)
    if not entries:
        st.info("Fits that you run or open on Calibrate, Metallicity and Look up are listed here.")
        return
    st.caption("Tick a fit to name, download or remove it. Tick several to compare them.")
    event = table(
        pd.DataFrame(map(_row, entries)),
        on_select="rerun",
        selection_mode="multi-row",
        key="fits_" + "_".join(entry.fit.digest for entry in entries),
    )
    chosen = [entries[row] for row in event.selection.rows]
    for entry in chosen:
        _actions(entry)
    if len(chosen) > 1:
        _compare(chosen)


def _actions(entry: Listed) -> None:
    fits, digest = state.fits(), entry.fit.digest

    def use() -> None:
        entry.lasting, state.workspace().look_up.fit = True, digest

    with st.container(horizontal=True, vertical_alignment="bottom"):
        held = state.showing(f"name_{digest}", entry.name, partial(fits.rename, entry))
        st.text_input("Name", max_chars=80, width=260, **held)
        download_fit(entry.fit, key=f"download_{digest}")
        if st.button("Use on Look up", f"use_{digest}", on_click=use, icon=":material/search:"):
            st.switch_page("pages/lookup.py")
        remove = partial(fits.remove, entry)
        st.button("Remove", f"remove_{digest}", on_click=remove, icon=":material/delete:")


def _compare(chosen: list[Listed]) -> None:
    relations = {entry.name: entry.fit for entry in chosen if isinstance(entry.fit, Fit)}
    if len(relations) < len(chosen):
        st.caption("A joint fit has no such scores. Choose it on Look up to compare its answers.")
    if not relations:
        return
    rows = pd.DataFrame(
        {"Name": name, "Relation": describe.formula(fit), **describe.score_texts(fit)}
        for name, fit in relations.items()
    )
    table(rows)
    st.caption("Scores compare fairly only between fits of the same stars.")
    download_table(rows, "fits", ("CSV", "LaTeX"))
    (name, first), *others = relations.items()
    curves = {}
    for other, fit in others:
        if reason := unlike(first, fit):
            st.caption(escaped(f"{other} is not drawn over {name}: {reason}."))
        else:
            curves[other] = fit.mean_draws(relation.track(first)).mean(axis=1)
    if curves:
        st.markdown(escaped(f"{name}, with {' and '.join(curves)} drawn over it"))
        show(relation.relation(first, curves), "fits-compared")
