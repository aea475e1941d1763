"""Bands, counts and ranges as a reader sees them, and what only a browser shows of a plot."""

import numpy as np
import pytest
from browser import CHROMIUM, Visitor, chromium, server
from scipy import optimize, stats

import hband
from hband.catalog.columns import numeric_roles, role_in_words
from hband.catalog.select import Cuts
from hband.inference.posterior import hdi
from hband.present.comparison import best_lines
from hband.relations import paper
from hband.relations.intervals import steady_hdi
from hband.relations.precision import PrecisionCurve
from hband.relations.settings import DEFAULT_PRIORS, Priors
from hband.wording import counted

# The texts and toolbar groups of one plot that leave it or cover each other.
_CLASHES = """plot => {
  const frame = plot.getBoundingClientRect();
  const boxes = [...plot.querySelectorAll('svg.main-svg text, .modebar-group')]
    .map(x => [x.textContent || 'toolbar', x.getBoundingClientRect()])
    .filter(([, box]) => box.width > 0);
  const shared = (a, b, lo, hi) => Math.min(a[hi], b[hi]) - Math.max(a[lo], b[lo]);
  return boxes.flatMap(([text, a], i) => [
    ...(shared(a, frame, 'left', 'right') < a.width - 1 ? [text] : []),
    ...boxes.slice(i + 1)
      .filter(([, b]) => shared(a, b, 'left', 'right') > 2 && shared(a, b, 'top', 'bottom') > 3)
      .map(([other]) => `${text} and ${other}`),
  ]);
}"""


@pytest.mark.parametrize("shape", [stats.norm(), stats.t(4), stats.gamma(3)])
def test_the_steady_hdi_is_nearer_the_exact_one_than_the_narrowest_interval_is(shape):
    tail = optimize.minimize_scalar(
        lambda p: shape.ppf(p + 0.95) - shape.ppf(p), bounds=(0, 0.05), method="bounded"
    ).x
    exact = shape.ppf([[tail], [tail + 0.95]])
    draws = shape.rvs((200, 4000), random_state=0)
    steady, narrowest = (np.sqrt(np.mean((f(draws) - exact) ** 2)) for f in (steady_hdi, hdi))
    assert steady < narrowest


def test_a_band_about_a_line_has_no_jumps():
    intercept, slope = np.random.default_rng(0).normal(size=(2, 4000))
    draws = intercept + np.linspace(-2, 2, 60)[:, None] * slope
    steady, narrowest = (np.diff(f(draws), 2).std() for f in (steady_hdi, hdi))
    assert steady < narrowest / 3


def test_draws_that_all_agree_have_an_interval_of_no_width():
    assert steady_hdi(np.full(100, 3.0)) == (3, 3)


def test_a_noun_follows_its_count():
    assert [counted(n, "row") for n in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert counted(2, "model spectrum") == "2 model spectra"


@pytest.mark.parametrize(
    ("cuts", "text"),
    [
        (paper.up_to(4700), "Teff ≤ 4700"),
        (paper.METAL_POOR, "[Fe/H] ≤ -0.3"),
        (Cuts(logg_range=(1, np.inf)), "log g ≥ 1"),
        (Cuts(feh_range=(-np.inf, np.inf)), "[Fe/H] known"),
        (paper.COOL_GIANTS, "2500 ≤ Teff ≤ 5000"),
    ],
)
def test_a_cut_shows_only_the_ends_that_can_cut(cuts, text):
    assert str(cuts) == text


def test_a_verdict_on_a_sliver_of_teff_names_one_value():
    curve = PrecisionCurve("CO162", np.array([4000.0, 4652.0]), np.array([100.0, 100.0]))
    verdict = best_lines([curve], "teff", 4650)
    assert "near 4650 K" in verdict and "from 4000 to 4650 K" in verdict


@pytest.mark.parametrize("name", vars(DEFAULT_PRIORS["teff"]))
def test_a_bad_prior_is_named_in_words(name):
    with pytest.raises(hband.HbandError, match=r"^The prior's [^_]+ must be"):
        Priors(**vars(DEFAULT_PRIORS["teff"]) | {name: -1e10})


def test_columns_are_named_in_words():
    assert not [x for x in numeric_roles(["CO162"]) if "_" in role_in_words(x)]
    assert role_in_words("known_feh_err") == "the error of the known [Fe/H]"


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_drag_boxes_stars_and_no_label_is_covered_on_a_phone():
    with server() as (url, _), chromium() as browser:
        user = Visitor(browser, url, width=390, height=1600).open("calibrate").plots(1)
        plots = user.page.locator(".js-plotly-plot")
        assert plots.first.evaluate(_CLASHES) == []
        area = plots.first.locator(".nsewdrag").bounding_box()
        user.page.mouse.move(area["x"] + 20, area["y"] + 20)
        user.page.mouse.down()
        user.page.mouse.move(area["x"] + 150, area["y"] + 150, steps=4)
        user.page.mouse.up()
        user.sees("stars and refit")
        user.click("Residuals").plots(2)
        assert [plot.evaluate(_CLASHES) for plot in plots.all()] == [[], []]
