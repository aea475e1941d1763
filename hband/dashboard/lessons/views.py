"""The lessons. Every control lives in the URL, so a link opens what the teacher saw."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from hband import samples
from hband.api import posterior
from hband.dashboard.jobs import background
from hband.dashboard.lessons import figures as plots
from hband.dashboard.lessons import night
from hband.dashboard.lessons import simulations as lessons
from hband.dashboard.text import escaped
from hband.dashboard.widgets import IN_URL, remembered, show, table
from hband.inference.fitted import Problem
from hband.joint.star import Posterior
from hband.present.figures import spectrum
from hband.present.figures import star as star_plots
from hband.present.rounding import parameter_interval, with_error
from hband.relations.settings import ORDER_NAMES
from hband.validation.night import Night


def _slider(label: str, key: str, lo: int, hi: int, step: int = 1, start: int | None = None) -> int:
    value = lessons.DEFAULTS[key] if start is None else start
    return int(st.slider(label, lo, hi, value, step, key=key, **IN_URL))


def _fitted(problems: list[Problem[Any]]) -> list[Any]:
    """All of the fits, or none yet."""
    jobs = [background.fit_job(problem, start=True, again=True) for problem in problems]
    fits = background.follow("lesson", jobs, "Fitting", wait=1.5, cancel=False)
    return fits if len(fits) == len(problems) else []


def _try(question: str) -> None:
    st.info(f"**Try:** {question}", icon=":material/lightbulb:")


def equivalent_width(text: Any, plot: Any) -> None:
    with text:
        st.markdown(
            "An equivalent width (EW) is the area between a line and its continuum. It does not "
            "depend on how bright the star is. But it is measured in fixed windows, so a blurred "
            "or shifted line leaks out of them. This is a real M67 giant; the noise is simulated."
        )
        power = _slider("Resolving power", "power", 300, 1200, 50, 1200)
        snr = _slider("Signal to noise", "snr", 10, 500, 10, 200)
        shift = _slider("Uncorrected velocity (km/s)", "shift", -400, 400, 20, 0)
        _try("Which of the three changes the EW without changing its error bar?")
    clean, spoiled = lessons.spoiled(power, snr, shift)
    index = clean.recipe.lines.index(lessons.LINE)
    with plot:
        with st.container(horizontal=True):
            for label, x in ((f"{lessons.LINE} now", spoiled), ("As observed", clean)):
                st.metric(label, f"{with_error(x.widths.ew[index], x.errors[index])} Å")
        show(spectrum.one_line(spoiled, lessons.LINE), "lesson-ew")


def real_night(text: Any, plot: Any) -> None:
    with text:
        st.markdown(
            "At the telescope a spectrum gains noise, leftovers of the sky's OH lines and of the "
            "standard star's Brackett lines, and a slope from dust. An EW counts whatever falls "
            "in its windows. A model of the whole spectrum uses every line, and fits the faults "
            "too. This is a real M67 giant, one of the calibrators; the night is simulated."
        )
        conditions = Night(
            snr=_slider("Signal to noise", "night_snr", 20, 300, 10, 100),
            oh=_slider("OH residuals (% of the continuum)", "oh", 0, 30, 1, 5) / 100,
            brackett=_slider("Brackett lines left in (%)", "brackett", 0, 100, 5, 25) / 100,
            a_v=_slider("Reddening, A(V) in mag", "a_v", 0, 50, 5, 10),
        )
        seed = _slider("Night (each has its own noise and velocity)", "night", 1, 20, 1, 1)
        _try("Which fault moves the EW answer most? Why does reddening hardly move either?")
    found = night.answers(conditions, seed)
    stars = {method: x for method, x in found.items() if isinstance(x, Posterior)}
    with plot:
        left, right = st.columns(2)
        left.table(night.side_by_side(stars), border="horizontal")
        left.caption("From a simulated night, with 1σ errors.")
        for method, star in found.items():
            if doubt := star.result["flags"] if isinstance(star, Posterior) else str(star):
                left.warning(escaped(f"{method}: {doubt}"), icon=":material/flag:")
        if stars:
            with right:
                show(star_plots.compared(stars), "lesson-night")
        if (whole := stars.get(night.WHOLE)) and whole.features:
            left.caption(escaped(f"{night.WHOLE}: {whole.result['notes']}."))
            fitted = star_plots.spectrum_fit(whole)
            show(replace(fitted, caption=f"A simulated night. {fitted.caption}"), "lesson-fit")


def prior(text: Any, plot: Any) -> None:
    with text:
        st.markdown(
            "A prior is what you believe before the data; the posterior is what you believe after. "
            "This prior expects a slope of −50 K/Å, and it is wrong: the simulated stars follow "
            "−220 K/Å."
        )
        stars = _slider("Number of stars", "stars", 5, 300)
        width = _slider("The prior's sd (K/Å)", "prior_sd", 5, 300, 5)
        _try("With an sd of 10, how many stars does it take to overrule the prior?")
    with plot:
        for fit in _fitted([lessons.prior_problem(stars, width)]):
            show(plots.prior_and_posterior(fit), "lesson-prior")
            show(plots.against_truth({"Posterior": fit}), "lesson-prior-relation")


def outliers(text: Any, plot: Any) -> None:
    with text:
        st.markdown(
            "A Gaussian likelihood thinks far-off stars all but impossible, so it bends the line "
            "to reach them. A Student-t has heavy tails: it expects a few, and lets them be."
        )
        count = _slider("Outliers among 40 stars", "outliers", 0, 16)
        offset = _slider("How far they are moved (K)", "offset", -1500, 1500, 100)
        _try("Move them farther away. Why does the Student-t fit get better, not worse?")
    with plot:
        if fits := _fitted(lessons.outlier_problems(count, offset)):
            show(
                plots.against_truth(dict(zip(("Gaussian", "Student-t"), fits, strict=True))),
                "lesson-outliers",
            )


def overfitting(text: Any, plot: Any) -> None:
    with text:
        st.markdown(
            "More terms always fit the stars in hand more closely, but in the end they fit the "
            "noise. BIC and LOO guess how a model will do on new stars. In a simulation we can "
            "check them, on 2000 new ones."
        )
        order = _slider("Order", "order", 1, 5, 1, 1)
        _try("Which order is the truth? Do BIC, LOO and the new stars agree?")
    with plot:
        if fits := _fitted(lessons.order_problems()):
            show(
                plots.against_truth({ORDER_NAMES[order]: fits[order - 1]}, lessons.BEND),
                "lesson-order",
            )
            table(remembered("lesson_orders", fits, lambda: lessons.order_scores(fits)))


def pooling(text: Any, plot: Any) -> None:
    with text:
        st.markdown(
            "Metallicity shifts the relation. With no pooling each group is fitted alone, and a "
            "small group goes astray. Full pooling denies that groups differ. Partial pooling "
            "lets a small group borrow from the rest."
        )
        problem, fits = lessons.pooled(_slider("Supersolar stars", "few", 2, 30, 1, 3))
        kind = st.radio("Pooling", fits, 1, key="pooling", **IN_URL)
        _try("With three supersolar stars, which choice stays nearest their truth?")
    with plot:
        show(plots.pooling(problem, fits[kind]), "lesson-pooling")
    text, plot = st.columns([1, 2], gap="large")
    with text:
        st.markdown(
            "If the metallicity is unknown, one line cannot tell a cool, metal-poor giant from a "
            "warm, metal-rich one. Lines that respond differently break the tie. These are the "
            "real EWs of Arcturus, which is one of the calibrators."
        )
        lines = lessons.LINES_IN_TURN[
            : _slider("Lines", "lines", 1, len(lessons.LINES_IN_TURN), 1, 1)
        ]
        st.caption(", ".join(lines))
        _try("Which added line shrinks the region most?")
    arcturus = samples.sample_catalog().query(f"star == {samples.ARCTURUS!r}")
    star = posterior(arcturus.filter(["star", "teff", "feh", *lines, *(f"{x}_err" for x in lines)]))
    row = star.result
    with plot:
        spans = (parameter_interval(x, row[f"{x}_lo"], row[f"{x}_hi"]) for x in ("teff", "feh"))
        st.markdown("**95% HDI:** " + "; ".join(filter(None, spans)))
        show(star_plots.posterior_map(star), "lesson-lines")


LESSONS: dict[str, Callable[[Any, Any], None]] = {
    "EW": equivalent_width,
    "A real night": real_night,
    "Priors": prior,
    "Outliers": outliers,
    "Overfitting": overfitting,
    "Pooling": pooling,
}
