"""Each verdict, against the table or the curves that it stands beside."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from least_squares import catalog, quick_fit

import hband
from hband.api import ready_made
from hband.dashboard.jobs import background
from hband.present import comparison
from hband.present.figures.precision import precision
from hband.present.groups import difference_text
from hband.relations import compare, groups, paper
from hband.relations.precision import PrecisionCurve, precision_curve
from hband.relations.settings import ORDER_NAMES, PAPER_EDGES, Relation, relation_problem

SEEDS = st.integers(0, 10**6)
LINES = ("CO156", "CO162", "K152", "H168")


def median_over(curve, lo, hi):
    rising = np.argsort(curve.predicted)
    return np.median(np.interp(np.linspace(lo, hi), curve.predicted[rising], curve.width[rising]))


@settings(max_examples=10)
@given(SEEDS, st.booleans())
def test_the_line_named_is_the_narrowest_over_the_range_named(seed, one_star):
    random = np.random.default_rng(seed)
    teff = random.uniform(3200, 4900, 60)
    ews = {x: (5500 - teff) / 500 + random.normal(0, random.uniform(0.1, 2), 60) for x in LINES}
    fits = [quick_fit(catalog(teff=teff, **ews), "teff", (x,)) for x in LINES]
    curves = {x.settings.lines[0]: precision_curve(x, one_star=one_star) for x in fits}
    words = comparison.best_lines(list(curves.values()), "teff", 4000)
    plot = precision(list(curves.values()), "teff", 4000, one_star)
    claims = re.findall(r"most precise: (\w+) .*?from (\d+) to (\d+) K", words)
    first = plot.data[0]["name"].removeprefix("1. ")
    claims.append((first, *re.search(r"from (\d+) to (\d+) K", plot.caption).groups()))
    assert len(claims) == 3
    for line, *ends in claims:
        lo, hi = map(float, ends)  # rounded to 10 K
        assert curves[line].span[0] <= lo + 5 and curves[line].span[1] >= hi - 5
        rivals = [x for x in curves.values() if x.span[0] <= lo - 5 and x.span[1] >= hi + 5]
        own = median_over(curves[line], lo, hi)
        assert all(own < 1.02 * median_over(x, lo, hi) for x in rivals)


def test_a_short_curve_does_not_win_by_lacking_the_hard_temperatures(giants):
    fits = [
        ready_made(relation_problem(giants, paper.single_line("teff", x))) for x in ("H168", "K152")
    ]
    curves = [precision_curve(fit, one_star=False) for fit in fits]
    words = comparison.best_lines(curves, "teff", 4000, of_all=False)
    assert "Below 4000 K the most precise of the lines chosen: K152" in words


def test_a_line_left_out_of_the_range_is_named_where_it_leads():
    spans = {"CO156": (3000, 100), "CO162": (3000, 120), "H168": (3900, 50)}
    curves = [
        PrecisionCurve(line, np.linspace(lo, 4000), np.full(50, width))
        for line, (lo, width) in spans.items()
    ]
    assert comparison.best_lines(curves, "teff", 4000) == (
        "Above 4000 K no line is calibrated. Below 4000 K the most precise: CO156 (100 K), "
        "CO162 (120 K), from 3000 to 4000 K. Not calibrated over all of that range: H168. "
        "One of those leads over its own range: H168 (50 K), CO156 (100 K), from 3900 to 4000 K."
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_order_advised_has_the_lowest_held_out_error(seed):
    random = np.random.default_rng(seed)
    cluster = np.repeat(np.arange(6), 8)
    centres = random.uniform(0.3, 3, 6)
    feh = (centres - 2.5 + random.normal(0, 0.3, 6))[cluster]
    ews = centres[cluster] + random.normal(0, 0.05, 48)
    stars = catalog(feh=feh, Fe166=ews, cluster=cluster.astype(str))
    fits = [quick_fit(stars, "feh", ("Fe166",), order) for order in (1, 2, 3)]
    result = compare.compare_orders(fits)
    table, words = comparison.order_table(result), comparison.order_verdict(result)
    rms, bic = (table.set_index("Order")[x] for x in ("CV rms (dex)", "ΔBIC"))
    advised, preferred = re.match(r"Use the (\w+) form.*test, prefers the (\w+)", words).groups()
    assert rms[advised] <= 1.01 * rms.min() + 0.001 and bic[preferred] == 0
    assert ("disagree" in words) == (advised != preferred)
    assert ORDER_NAMES[compare.at_best_orders(stars, [fits[2].settings])[0].order] == advised


def test_a_wild_cubic_does_not_bury_the_best_line():
    random = np.random.default_rng(0)
    feh = np.append(random.uniform(-0.4, 0, 11), -2)
    stars = catalog(
        feh=feh, Fe166=9 + 4 * feh + random.normal(0, 0.2, 12), CO164=random.uniform(1, 2, 12)
    )
    cubics = [Relation("feh", (x,), 3, likelihood="normal") for x in ("CO164", "Fe166")]

    def ranked(relations):
        return comparison.line_table([quick_fit(stars, "feh", x.lines, x.order) for x in relations])

    assert list(ranked(cubics)["Line"]) == ["CO164", "Fe166"]
    best = ranked(compare.at_best_orders(stars, cubics))
    assert list(best["Line"]) == ["Fe166", "CO164"] and best["CV rms (dex)"].is_monotonic_increasing


@pytest.mark.slow
@pytest.mark.parametrize(
    ("view", "verdict"), [("Orders", "Use the"), ("Precision", "most precise")]
)
def test_no_verdict_comes_before_its_last_fit(page, monkeypatch, view, verdict):
    def shown():
        return any(verdict in x.value for x in page("compare", compare_view=view).markdown)

    follow = background.follow
    monkeypatch.setattr(background, "warm_up", lambda: None)
    assert shown()
    monkeypatch.setattr(background, "follow", lambda *x, **y: follow(*x, **y)[:-1])
    assert not shown()


def grouped(seed, start, edges=PAPER_EDGES):
    random = np.random.default_rng(seed)
    ews, feh = np.append(random.uniform(1, 3, 30), random.uniform(start, start + 2, 30)), [-0.6, 0]
    teff = 5000 - 200 * ews + np.repeat([0, 400], 30) + random.normal(0, 50, 60)
    stars = catalog(teff=teff, CO162=ews, feh=np.repeat(feh, 30))
    return quick_fit(stars, "teff", ("CO162",), group_edges=edges)


@settings(max_examples=15)
@given(SEEDS, st.floats(1, 5))
def test_groups_are_compared_only_where_both_have_stars(seed, start):
    fit = grouped(seed, start)
    (gap,), (poor, solar) = groups.differences(fit), np.split(fit.ews[:, 0], 2)
    words = difference_text(gap)
    if solar.min() >= poor.max():
        assert "cannot be compared" in words and "credibl" not in words and not gap.ew.size
    else:
        assert all(x.min() <= gap.ew.min() and gap.ew.max() <= x.max() for x in (poor, solar))
        assert ("credibly warmer" in words) == gap.credible.any()
        assert f"from {gap.ew[0]:.2f} to {gap.ew[-1]:.2f} Å" in words


@given(st.sets(st.integers(-25, 6), min_size=1, max_size=5), st.floats(-3, 1))
def test_other_edges_give_names_that_hold_the_star(tenths, feh):
    relation = Relation("teff", ("CO162",), group_edges=[x / 10 for x in sorted(tenths)])
    if relation.group_edges != PAPER_EDGES:
        name = relation.group_names[relation.group_of(np.array([feh]))[0]]
        lo, hi = re.sub("above (.*)", r"\1 to 9", name).replace("below", "-9 to").split(" to ")
        assert float(lo) <= feh <= float(hi)


def test_a_file_with_the_old_group_names_keeps_its_draws(monkeypatch, tmp_path):
    fit = grouped(0, 1, (-0.5, 0.1))
    with monkeypatch.context() as patch:
        patch.setattr(Relation, "group_names", ["subsolar", "solar", "supersolar"])
        fit.save(tmp_path / "old.nc")
    loaded = hband.load_fit(tmp_path / "old.nc")
    np.testing.assert_array_equal(loaded.coefficients, fit.coefficients)
    np.testing.assert_array_equal(loaded.scalars()["dm[-0.5 to +0.1]"], fit.posterior["dm"][..., 1])
