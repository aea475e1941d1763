"""Each lesson's fits converge, and bear out what it says, at the ends of its controls."""

import re
from itertools import product
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from hband import samples
from hband.api import ready_made, solve
from hband.dashboard.jobs import background
from hband.dashboard.lessons import night, verdicts
from hband.dashboard.lessons import simulations as lessons
from hband.dashboard.lessons.views import LESSONS
from hband.validation.night import Night

TOUR = Path(__file__).parents[1] / "docs" / "tour.md"


def page(address):
    app = AppTest.from_file(str(samples.SITE / "app.py"), default_timeout=120)
    app.switch_page("pages/learn.py")
    app.query_params.update(parse_qsl(address))
    app.run()
    assert not app.exception
    return app


@pytest.fixture
def no_worker(monkeypatch):
    """Fits run in this process, so that a page is whole after one run."""
    monkeypatch.setattr(background, "warm_up", lambda: None)
    monkeypatch.setattr(background, "fit_job", lambda problem, **_: problem)
    monkeypatch.setattr(
        background, "follow", lambda _, asked, *a, **k: [ready_made(x) or solve(x) for x in asked]
    )


@pytest.mark.slow
def test_the_tours_links_show_what_it_promises(no_worker):
    links = re.findall(r"`/learn\?(.+?)`", TOUR.read_text(encoding="utf-8"))
    for link, promise in zip(links, ("Student-t holds", "Student-t gives way"), strict=True):
        app = page(link)
        assert any(promise in x.value for x in app.markdown)
        (plot,) = app.get("plotly_chart")
        assert "not converged" not in plot.proto.spec


@pytest.mark.slow
@pytest.mark.parametrize("name", LESSONS)
def test_every_lesson_says_what_is_simulated(no_worker, name):
    app = page(f"lesson={name}")
    plots = [x.proto for x in app.get("plotly_chart")]
    real = name == "Pooling"  # its second plot is of Arcturus
    assert sum('"text":"Simulated' in x.spec for x in plots) == len(plots) - real > 0
    assert not [x.value for x in (*app.markdown, *app.caption) if re.search(r"\bnan\b|_", x.value)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "offset", "one_end", "said"),
    [
        (0, 1500, True, "no outliers"),
        (16, 0, False, "no outliers"),
        (1, -100, False, "Both fits stay near"),
        (9, 900, False, "Student-t holds"),
        (4, -1500, True, "Student-t holds"),
        (16, 300, False, "pass for ordinary scatter"),
        (16, 1500, False, "no rare accidents"),
        (16, -1500, False, "no rare accidents"),
        (13, 1500, True, "leverage"),
        (16, -1500, True, "gives way"),
    ],
)
def test_outlier_fits_converge_and_bear_out_the_text(count, offset, one_end, said):
    moved = lessons.Outliers(count, offset, one_end)
    gaussian, student = map(solve, moved.problems())
    assert gaussian.converged
    assert student.converged
    assert student.nu == pytest.approx(lessons.NU, rel=0.06)
    assert moved.stars["moved"].sum() == (count if offset else 0)
    text = verdicts.outliers(moved, gaussian, student)
    assert said in text
    slope, intercept = np.polyfit(moved.stars[lessons.LINE], moved.stars["teff"], 1)
    off = intercept - 5100 + (slope + 220) * np.linspace(1, 6, 40)
    quoted = int(re.search(r"misses the truth by (\d+) K", text)[1])
    assert quoted == pytest.approx(np.sqrt(np.mean(off**2)), rel=0.03, abs=3)


@pytest.mark.parametrize(("count", "sd"), list(product((5, 300), (5, 300))))
def test_the_slopes_posterior_is_that_of_a_grid(count, sd):
    update = lessons.updated(count, sd)
    m0, a = np.meshgrid(np.arange(3800.0, 6200, 8), np.arange(-450.0, 50, 1))
    chi2 = ((m0 - 4800) / 1500) ** 2 + ((a + 50) / sd) ** 2
    for ew, teff in update.stars[[lessons.LINE, "teff"]].to_numpy():
        chi2 += ((teff - m0 - a * ew) / 110) ** 2
    weight = np.exp((chi2.min() - chi2) / 2)
    mean = np.average(a, weights=weight)
    spread = np.sqrt(np.average((a - mean) ** 2, weights=weight))
    assert update.slope == pytest.approx((mean, spread), rel=0.01)
    nearer_the_prior = abs(mean + 50) < abs(mean + 220)
    assert ("The prior outweighs" in verdicts.prior(update)) == nearer_the_prior


@pytest.mark.parametrize(("power", "shift"), [(300, 0), (1200, -400), (1200, 400), (300, -400)])
def test_blurring_and_shift_lower_the_ew_and_leave_its_error(power, shift):
    sharp, error = lessons.width(lessons.degraded(1200, 500, 0)[0])
    assert sharp == pytest.approx(lessons.width(lessons.observed())[0], abs=0.005)
    ew, same = lessons.width(lessons.degraded(power, 500, shift)[0])
    assert ew < sharp - 5 * error
    assert same == pytest.approx(error, rel=0.15)


@pytest.mark.parametrize("conditions", [Night(snr=300), Night(20, oh=0.3, brackett=1, a_v=50)])
def test_the_best_and_worst_nights_cover_the_catalogs_teff(conditions):
    for star in night.answers(conditions, 1).values():
        assert star.result["teff_lo"] < night.listed()["teff"] < star.result["teff_hi"]


def test_more_terms_fit_closer_but_the_true_order_predicts_best():
    fits = [ready_made(x) for x in lessons.order_problems()]
    scores = lessons.order_scores(fits).set_index("Order", drop=False)
    assert all(x.converged for x in fits)
    assert scores[lessons.FITTED_RMS].is_monotonic_decreasing
    best = scores["ΔBIC"].idxmin(), scores["ΔLOO"].idxmax(), scores[lessons.NEW_RMS].idxmin()
    assert set(best) == {"quadratic"}
    assert "No order predicts better" in verdicts.overfitting(scores, 2)


@pytest.mark.parametrize(("few", "nearest"), [(2, "no"), (3, "partial"), (30, "partial")])
def test_the_pooling_that_is_nearest_is_named(few, nearest):
    problem, fits = lessons.pooled(few)
    own = problem.stars.tail(few)
    alone = np.polyfit(own[lessons.LINE], own["teff"], 1)[::-1]
    assert fits["No pooling"][-1] == pytest.approx(alone, rel=0.01)
    misses = lessons.pooling_misses(problem.settings.group_names, fits)
    assert f"{nearest} pooling is nearest" in verdicts.pooling(misses, "Full pooling")


def test_more_lines_loosen_the_tie_between_teff_and_feh():
    one, every = (lessons.arcturus(lessons.LINES_IN_TURN[:n]).result for n in (1, None))
    assert one["teff_feh_corr"] > 0.6 > abs(every["teff_feh_corr"])
    assert every["teff_err"] < one["teff_err"]
