"""Priors and sampler settings, running a fit, and opening a saved one."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import streamlit as st

from hband.api import AnyFit, default_calibration, load_fit
from hband.dashboard import state
from hband.dashboard.jobs import background
from hband.dashboard.jobs.queue import Job
from hband.dashboard.text import escaped
from hband.dashboard.widgets import KEEP, download, remembered, upload
from hband.errors import HbandError
from hband.inference.nuts import Sampler
from hband.io.files import File
from hband.joint.settings import Joint, joint_problem
from hband.present.relations import shared_errors_text
from hband.present.single_lines import paper_forms
from hband.relations.settings import UNITS, Priors, Relation, relation_problem

_PRIORS = {
    "intercept_mean": "Mean of m0",
    "intercept_sd": "Its sd",
    "slope_mean": "Mean of slopes",
    "slope_sd": "Their sd",
    "sigma_scale": "Scale of σ",
    "group_scale": "Scale of τ (groups)",
    "nu_shape": "Shape of ν",
    "nu_rate": "Rate of ν",
}
_SAMPLER = {"chains": "Chains", "tune": "Tuning steps", "draws": "Draws", "seed": "Seed"}
_LIKELIHOODS = {"student": "Student-t (robust)", "normal": "Gaussian"}


def _numbers(labels: dict[str, str], defaults: object, key: str, **options: Any) -> dict[str, Any]:
    with st.container(horizontal=True):
        return {
            name: st.number_input(
                label,
                value=getattr(defaults, name),
                key=f"{name}_{key}",
                width=140,
                **options,
                **KEEP,
            )
            for name, label in labels.items()
        }


def advanced(relation: Relation) -> Relation:
    """The same on every page."""
    with st.popover("Settings", icon=":material/settings:"):
        kind = st.radio(
            "Likelihood",
            _LIKELIHOODS,
            0,
            _LIKELIHOODS.__getitem__,
            "likelihood",
            horizontal=True,
            **KEEP,
        )
        exact = st.toggle("Take the EWs as exact, as the paper does", False, "exact_ews", **KEEP)
        labels = st.toggle("Allow for errors in Teff or [Fe/H]", False, "label_errors", **KEEP)
        st.caption(f"Priors on the coefficients of raw EWs, in {UNITS[relation.target]} and Å")
        priors = _numbers(_PRIORS, relation.priors, relation.target, format="%g")
        st.caption("Sampler")
        sampler = _numbers(_SAMPLER, relation.sampler, "sampler")
        st.toggle("Refit whenever a control changes", True, "auto_fit", **KEEP)
    relation = replace(relation, exact_ews=exact, label_errors=labels)
    return replace(relation, likelihood=kind, priors=Priors(**priors), sampler=Sampler(**sampler))


def problem_for(settings: Relation | Joint) -> Any:
    catalog = state.working().catalog
    return (
        joint_problem(catalog, settings)
        if isinstance(settings, Joint)
        else relation_problem(catalog, settings)
    )


def run_button(key: str, label: str = "Run fit") -> bool:
    return st.button(label, f"run_{key}", type="primary", icon=":material/play_arrow:")


def open_uploaded(key: str, files: list[File], use: Callable[[AnyFit, str], None]) -> None:
    """Hand a newly uploaded fit, and where it came from, to `use`."""

    def load() -> None:
        for file in files:
            use(load_fit(file), f"opened from {file.name}")

    try:
        remembered(key, files, load)
    except HbandError as error:
        st.error(escaped(error))


def open_control(slot: str) -> None:
    """What is opened stays in view until a control changes or a fit is run."""

    def opened(fit: AnyFit, origin: str) -> None:
        st.session_state[f"opened_{slot}"] = {"fit": fit, "origin": origin}
        state.remember(fit, origin)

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
        files = upload("A saved fit (.nc)", f"fit_{slot}")
    open_uploaded(f"fit_{slot}", files, opened)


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
        words = f"This fit was {opened['origin']}, with its own stars and settings."
        st.info(escaped(f"{words} Change a control or run a fit to return to yours."))
        session[f"shown_{slot}"] = opened["fit"]
        _follow_others(None)
        return opened["fit"], False
    session.pop(f"opened_{slot}", None)
    try:
        problem = remembered(f"problem_{slot}", controls, lambda: problem_for(settings))
        job = background.fit_job(problem, start=session.get("auto_fit", True), again=run)
    except HbandError as error:
        st.error(escaped(error))
        problem = job = None
    if problem and job:
        known = state.awaited().get(problem.key)
        if run or not known or known.job is not job:
            title = f"Fitting {problem.settings}"
            state.awaited()[problem.key] = state.Awaited(job, title, f"from {work.title}", not run)
    done = background.follow(slot, [job], "Fitting", spare=_follow_others(job))
    if done:
        session[f"shown_{slot}"] = done[0]
        state.remember(done[0], f"from {work.title}", automatic=not run)
        return done[0], True
    if earlier := session.get(f"shown_{slot}"):
        hint = " Press Run fit." if problem and not job else ""
        st.warning(
            f"Out of date: what follows is the earlier fit.{hint}", icon=":material/history:"
        )
    elif problem and not job:
        st.info(f"{len(problem.stars):,} stars are ready. Press Run fit.")
    return earlier, False


def fit_heading(fit: AnyFit, headline: str) -> None:
    name = (
        "joint"
        if isinstance(fit.settings, Joint)
        else "-".join([fit.settings.target, *fit.settings.lines])
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(escaped(headline), anchor=False)
        download("Download fit", fit.to_bytes, f"{name}.nc")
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
    start = st.session_state.get("auto_fit", True)
    jobs = [
        background.fit_job(p, start=start, again=run) for p in problems if not isinstance(p, str)
    ]
    if waiting := jobs.count(None):
        st.info(f"{waiting} fits are ready to run. Press Run fits.")
    fits = background.follow(slot, jobs, "Fitting")
    if bad := [fit for fit in fits if not fit.converged]:
        st.error("  \n".join(map(escaped, bad)), icon=":material/warning:")
    if fits:
        st.caption(shared_errors_text(fits))
    return fits, len(fits) == len(jobs)
