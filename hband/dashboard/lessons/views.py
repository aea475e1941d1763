"""The lessons. Every control lives in the URL, so a link opens what the teacher saw."""

from collections.abc import Callable

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from hband.dashboard.jobs import background
from hband.dashboard.lessons import figures as plots
from hband.dashboard.lessons import night, verdicts
from hband.dashboard.lessons import simulations as lessons
from hband.dashboard.text import escaped
from hband.dashboard.widgets import IN_URL, remembered, show, table
from hband.inference.fitted import Problem
from hband.joint.star import Posterior
from hband.present.figures import spectrum
from hband.present.figures import star as star_plots
from hband.present.rounding import with_error
from hband.relations.fit import Fit
from hband.relations.settings import ORDER_NAMES, Relation
from hband.validation.night import Night


def _layout(text: str, question: str) -> tuple[DeltaGenerator, DeltaGenerator]:
    """Places for the controls, between the text and the question, and for the results."""
    left, results = st.columns([1, 2], gap="large")
    left.markdown(text)
    controls = left.container()
    left.info(f"**Try:** {question}", icon=":material/lightbulb:")
    return controls, results


def _slider(label: str, key: str, lo: int, hi: int, start: int, step: int = 1) -> int:
    return int(st.slider(label, lo, hi, start, step, key=key, **IN_URL))


def _fitted(problems: list[Problem[Relation]]) -> list[Fit]:
    """All of the fits, or none yet."""
    jobs = [background.fit_job(problem, start=True, again=True) for problem in problems]
    fits = background.follow("lesson", jobs, "Fitting", cancel=False)
    return fits if len(fits) == len(problems) else []


def equivalent_width() -> None:
    controls, results = _layout(
        "An equivalent width (EW) is the area between a line and its continuum. It does not "
        "depend on how bright the star is. But it is measured in fixed windows, so a blurred "
        "or shifted line leaks out of them. This is a real M67 giant; the blurring, noise and "
        "shift are simulated.",
        "Which two of the three change the EW, yet hardly change its error bar?",
    )
    with controls:
        power = _slider("Resolving power", "power", 300, 1200, 1200, step=50)
        snr = _slider("Signal to noise", "snr", 10, 500, 200, step=10)
        shift = _slider("Uncorrected velocity (km/s)", "shift", -400, 400, 0, step=20)
    noiseless, noisy = lessons.degraded(power, snr, shift)
    with results:
        with st.container(horizontal=True):
            for label, x in (("simulated", noisy), ("as observed", lessons.observed())):
                st.metric(f"{lessons.LINE}, {label}", f"{with_error(*lessons.width(x))} Å")
        st.markdown(verdicts.equivalent_width(noiseless, noisy))
        show(plots.with_faults(spectrum.one_line(noisy, lessons.LINE)), "lesson-ew")


def real_night() -> None:
    controls, results = _layout(
        "At the telescope a spectrum gains noise, leftovers of the sky's OH lines and of the "
        "standard star's Brackett lines, and a slope from dust. An EW counts whatever falls "
        "in its windows. A model of the whole spectrum uses every line, and fits the faults "
        "too. This is a real M67 giant, one of the calibrators; the night is simulated.",
        "Which fault widens each answer most? Does either answer notice a moderate reddening?",
    )
    with controls:
        conditions = Night(
            snr=_slider("Signal to noise", "night_snr", 20, 300, 100, step=10),
            oh=_slider("OH residuals (% of the continuum)", "oh", 0, 30, 5) / 100,
            brackett=_slider("Brackett lines left in (%)", "brackett", 0, 100, 25, step=5) / 100,
            a_v=_slider("Reddening, A(V) in mag", "a_v", 0, 50, 10, step=5),
        )
        seed = _slider("Night (each has its own noise and velocity)", "night", 1, 20, 1)
    found = night.answers(conditions, seed)
    stars = {method: x for method, x in found.items() if isinstance(x, Posterior)}
    with results:
        left, right = st.columns(2)
        left.table(night.side_by_side(stars), border="horizontal")
        left.caption("From a simulated night, with 1σ errors.")
        for method, star in found.items():
            if doubt := star.result["flags"] if isinstance(star, Posterior) else str(star):
                left.warning(escaped(f"{method}: {doubt}"), icon=":material/flag:")
        if stars:
            with right:
                show(plots.with_faults(star_plots.compared(stars)), "lesson-night")
        if (whole := stars.get(night.WHOLE)) and whole.features:
            if notes := whole.result["notes"]:
                left.caption(escaped(f"{night.WHOLE}: {notes}."))
            show(plots.with_faults(star_plots.spectrum_fit(whole)), "lesson-fit")


def prior() -> None:
    controls, results = _layout(
        "A prior is what you believe before the data; the posterior is what you believe after. "
        f"This prior expects a slope of {verdicts.slope(lessons.PRIOR_SLOPE)}, and it is wrong: "
        f"the simulated stars follow {verdicts.slope(lessons.SLOPE)}. Their scatter, "
        f"{lessons.SCATTER:.0f} K, is taken as known.",
        "With a width of 10 K/Å, how many stars does it take to outweigh the prior?",
    )
    with controls:
        count = _slider("Number of stars", "stars", 5, 300, 8)
        width = _slider("The prior's 1σ width (K/Å)", "prior_sd", 5, 300, 40, step=5)
    update = lessons.updated(count, width)
    with results:
        st.markdown(verdicts.prior(update))
        show(plots.prior_and_posterior(update), "lesson-prior")
        show(plots.updated_line(update), "lesson-prior-relation")


def outliers() -> None:
    controls, results = _layout(
        "A Gaussian likelihood thinks far-off stars all but impossible, so it moves the line "
        "toward them. A Student-t has heavy tails: it expects a few, and lets them be. That has "
        "limits: outliers can be too many, too mild, or together at one end. Here the tails are "
        f"held heavy, at ν = {lessons.NU}; the other pages learn ν from the stars, and can give "
        "way sooner.",
        "How many outliers can the Student-t bear? How many, if they gather toward one end?",
    )
    with controls:
        moved = lessons.Outliers(
            _slider(f"Outliers among {lessons.STARS} stars", "outliers", 0, 16, lessons.OUTLIERS),
            _slider("How far they are moved (K)", "offset", -1500, 1500, lessons.OFFSET, step=100),
            st.toggle("Gathered toward one end", key="one_end", **IN_URL),
        )
    with results:
        if fits := _fitted(moved.problems()):
            st.markdown(verdicts.outliers(moved, *fits))
            named = dict(zip(lessons.LIKELIHOODS, fits, strict=True))
            show(plots.sampled(moved.stars, named), "lesson-outliers")


def overfitting() -> None:
    controls, results = _layout(
        "More terms fit the stars in hand more closely, but in the end they fit the noise. "
        "BIC and LOO guess how a model will do on new stars. In a simulation we can check them, "
        f"on {lessons.NEW_STARS} new ones.",
        "Which order is the truth? Do BIC, LOO and the new stars agree?",
    )
    with controls:
        order = _slider("Order", "order", 1, 5, 1)
    with results:
        if fits := _fitted(lessons.order_problems()):
            scores = remembered("lesson_orders", fits, lambda: lessons.order_scores(fits))
            st.markdown(verdicts.overfitting(scores, order))
            fit, name = fits[order - 1], ORDER_NAMES[order].capitalize()
            show(plots.sampled(fit.stars, {name: fit}, lessons.BEND), "lesson-order")
            table(scores)
            st.caption(
                "Simulated stars. ΔBIC and ΔLOO are 0 for the order that each prefers; "
                "the rms is that of the fitted stars, and of the new ones."
            )


def pooling() -> None:
    controls, results = _layout(
        "Metallicity shifts the relation. With no pooling each group is fitted alone, and a "
        "small group follows its own noise. Full pooling denies that groups differ. Partial "
        "pooling lets a small group borrow from the rest.",
        "With three supersolar stars, which choice stays nearest their truth? With thirty?",
    )
    with controls:
        problem, fits = lessons.pooled(_slider("Supersolar stars", "few", 2, 30, 3))
        kind = st.radio("Pooling", fits, 1, key="pooling", **IN_URL)
    misses = lessons.pooling_misses(problem.settings.group_names, fits)
    with results:
        st.markdown(verdicts.pooling(misses, kind))
        show(plots.pooling(problem, fits[kind]), "lesson-pooling")
        st.table(misses, border="horizontal")
        st.caption("How far each fit to the simulated stars lies from its truth (rms, K).")
    st.divider()
    _degeneracy()


def _degeneracy() -> None:
    controls, results = _layout(
        "If the metallicity is unknown, one line cannot tell a cool, metal-poor giant from a "
        "warm, metal-rich one: the two errors are correlated. Lines that respond differently "
        "loosen the tie; others add little. These are the real EWs of Arcturus, which is one of "
        "the calibrators.",
        "Which added line shrinks the region most?",
    )
    with controls:
        lines = lessons.LINES_IN_TURN[: _slider("Lines", "lines", 1, len(lessons.LINES_IN_TURN), 1)]
        st.caption(", ".join(lines))
    star = lessons.arcturus(lines)
    with results:
        st.markdown(verdicts.degeneracy(star.result))
        show(star_plots.posterior_map(star), "lesson-lines")


LESSONS: dict[str, Callable[[], None]] = {
    "EW": equivalent_width,
    "A real night": real_night,
    "Priors": prior,
    "Outliers": outliers,
    "Overfitting": overfitting,
    "Pooling": pooling,
}
