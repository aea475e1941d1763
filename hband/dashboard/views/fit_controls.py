"""Running a fit, and opening a saved one."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import streamlit as st

from hband.api import AnyFit, default_calibration, load_fit
from hband.dashboard import state
from hband.dashboard.jobs import background
from hband.dashboard.jobs.queue import Job
from hband.dashboard.text import escaped
from hband.dashboard.views import fit_settings, selection
from hband.dashboard.widgets import download, remembered, show_error
from hband.errors import HbandError
from hband.io import limits
from hband.io.files import File
from hband.joint.settings import Joint, joint_problem
from hband.present.relations import shared_errors_text
from hband.present.settings import conditions
from hband.present.single_lines import paper_forms
from hband.relations.settings import Relation, relation_problem
from hband.wording import counted


def problem_for(settings: Relation | Joint) -> Any:
    catalog = state.working().table
    return (
        joint_problem(catalog, settings)
        if isinstance(settings, Joint)
        else relation_problem(catalog, settings)
    )


def run_button(key: str, label: str = "Run fit") -> bool:
    return st.button(label, f"run_{key}", type="primary", icon=":material/play_arrow:")


def fit_uploader(label: str, key: str) -> Any:
    """The workspace keeps the fit that is opened, and so has no need of its file."""
    return st.file_uploader(label, key=f"uploader_{key}", max_upload_size=limits.UPLOAD_MB)


def open_uploaded(key: str, file: Any, use: Callable[[AnyFit, str], None]) -> None:
    """Hand a newly uploaded fit, and where it came from, to `use`."""

    def load() -> None:
        if file:
            use(load_fit(File.holding(file.name, file.getvalue())), f"opened from {file.name}")

    try:
        remembered(key, file and file.file_id, load)
    except HbandError as error:
        show_error(error)


def open_control(slot: str) -> None:
    """What is opened stays in view until a control changes or a fit is run."""

    def opened(fit: AnyFit, origin: str) -> None:
        st.session_state[f"opened_{slot}"] = {"fit": fit, "origin": origin}
        state.fits().add(fit, origin)

    def ready() -> None:
        if name := st.session_state.pop(f"ready_{slot}"):
            opened(paper_forms().get(name) or default_calibration(), "ready-made from the sample")

    box = st.popover(
        "Load fit", icon=":material/folder_open:", key=f"open_{slot}", on_change="rerun"
    )
    with box:
        if box.open:
            names = [*paper_forms(), "Teff, [Fe/H] and log g together"]
            st.selectbox("A ready-made fit", names, None, key=f"ready_{slot}", on_change=ready)
        file = fit_uploader("A saved fit (.nc)", f"fit_{slot}")
    open_uploaded(f"fit_{slot}", file, opened)


def _follow_others(current: Job | None) -> list[Job]:
    """Fits that were run by hand go on, with progress and Cancel, when the controls move on."""
    others = []
    awaited = state.awaited()
    for key, each in list(awaited.items()):
        if each.job is not current and not each.automatic:
            background.follow(f"run_{key}", [each.job], escaped(each.title), wait=0)
            others.append(each.job)
        if each.job.error:
            del awaited[key]
    return others


def current_fit(slot: str, settings: Relation | Joint, run: bool) -> tuple[Any, bool]:
    """The fit to show, and whether it is of the working catalog as the controls stand."""
    work, session = state.working(), st.session_state
    controls = (work, asdict(settings))
    opened = session.get(f"opened_{slot}")
    if opened and opened.setdefault("controls", controls) == controls and not run:
        fit = opened["fit"]
        words = f"This fit was {opened['origin']}: {fit.census}; {conditions(fit.settings)}."
        st.info(escaped(f"{words} Change a control or run a fit to return to yours."))
        session[f"shown_{slot}"] = fit
        _follow_others(None)
        return fit, False
    session.pop(f"opened_{slot}", None)
    stated = st.container(gap="xxsmall")
    try:
        problem = remembered(f"problem_{slot}", controls, lambda: problem_for(settings))
        job = background.fit_job(problem, start=state.workspace().forms.refit, again=run)
    except HbandError as error:
        show_error(error)
        problem = job = None
    with stated:
        selection.in_use(settings.cuts, problem)
        if isinstance(settings, Relation):
            fit_settings.in_use(settings)
    if problem and job:
        known = state.awaited().get(problem.key)
        if run or not known or known.job is not job:
            title = f"Fitting {problem.settings}"
            state.awaited()[problem.key] = state.Awaited(job, title, f"from {work.title}", not run)
    done = background.follow(slot, [job], "Fitting", spare=_follow_others(job))
    if done:
        session[f"shown_{slot}"] = done[0]
        state.fits().add(done[0], f"from {work.title}", automatic=not run)
        return done[0], True
    if earlier := session.get(f"shown_{slot}"):
        hint = " Press Run fit." if problem and not job else ""
        words = f"the earlier fit, of {earlier.census}; {conditions(earlier.settings)}"
        st.warning(
            escaped(f"Out of date: what follows is {words}.{hint}"), icon=":material/history:"
        )
    elif problem and not job:
        st.info("The stars are ready. Press Run fit.")
    return earlier, False


def download_fit(fit: AnyFit, **options: Any) -> None:
    settings = fit.settings
    form = ["joint"] if isinstance(settings, Joint) else [settings.target, *settings.lines]
    download("Download fit", fit.to_bytes, f"{'-'.join(form)}-{fit.digest}.nc", **options)


def fit_heading(fit: AnyFit, headline: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(escaped(headline), anchor=False)
        if entry := state.fits().entries.get(fit.digest):
            st.caption(escaped(f"{entry.name} in your workspace"), width="content")
        download_fit(fit)
    if not fit.converged:
        st.error(f"Do not use these results: {fit.diagnostics.warning}.", icon=":material/warning:")


def many_fits(slot: str, relations: list[Relation], run: bool) -> tuple[list[Any], bool]:
    """Those done so far, and whether that is all. What cannot be fitted is listed, with why."""

    def prepared() -> list[Any]:
        problems = []
        for relation in relations:
            try:
                problems.append(problem_for(relation))
            except HbandError as error:
                problems.append(f"{relation}: {error}")
        return problems

    problems = remembered(f"problems_{slot}", (state.working(), relations), prepared)
    if reasons := [problem for problem in problems if isinstance(problem, str)]:
        st.warning("  \n".join(map(escaped, reasons)))
    start = state.workspace().forms.refit
    jobs = [
        background.fit_job(p, start=start, again=run) for p in problems if not isinstance(p, str)
    ]
    if waiting := jobs.count(None):
        st.info(f"Not run yet: {counted(waiting, 'fit')}. Press Run fits.")
    fits = background.follow(slot, jobs, "Fitting")
    if bad := [fit for fit in fits if not fit.converged]:
        st.error("  \n".join(map(escaped, bad)), icon=":material/warning:")
    if fits:
        st.caption(shared_errors_text(fits))
    return fits, len(fits) == len(jobs)
