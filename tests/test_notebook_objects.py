"""Figures, displays and ArviZ data from Python, and the files that a page's plots save."""

from pathlib import Path

import numpy as np
import pytest
from browser import CHROMIUM, Visitor, chromium, server

import hband
from hband import samples
from hband.present.figures import kinds, relation
from hband.present.figures.names import file_name
from hband.relations import compare, to_arviz

FORMATS = Path(__file__).with_name("fit_formats")
RELATIONS = ["1-relation", "1-groups", "2-relation", "2-groups"]


def saved(name):
    return hband.load_fit(FORMATS / f"{name}.nc")


@pytest.fixture(scope="module")
def co162():
    return hband.fit(hband.sample_catalog(), lines="CO162", feh_range=(-1, 0.6))


@pytest.mark.slow
@pytest.mark.parametrize("name", RELATIONS)
def test_every_kind_of_a_saved_relation_is_drawn_under_its_own_name(name):
    fit = saved(name)
    offered = kinds.of_relation(fit)
    figures = [fit.plot(x, style="print", other=fit if "overlay" in x else None) for x in offered]
    assert len({figure.layout.meta["name"] for figure in figures}) == len(offered)
    assert all(figure.data and figure.layout.paper_bgcolor == "white" for figure in figures)


@pytest.mark.slow
def test_a_plot_is_the_pages_own_and_bad_choices_are_refused(co162):
    page = relation.relation(co162)
    for ours, theirs in zip(co162.plot().data, page.data, strict=True):
        np.testing.assert_array_equal(ours.y, theirs["y"])
    line = co162.plot("overlay", other=[5200, -220]).data[-1]
    np.testing.assert_allclose(line.y, 5200 - 220 * line.x)
    for options, cause in [
        ({"kind": "offsets"}, "the kinds are relation, .*precision"),
        ({"style": "dark"}, "screen or print"),
        ({"other": co162}, "goes only with"),
        ({"groups": ("a", "b")}, "goes only with"),
        ({"kind": "overlay"}, "needs other="),
    ]:
        with pytest.raises(hband.HbandError, match=cause):
            co162.plot(**options)


def test_names_stay_text_in_displays_and_safe_in_file_names():
    read = hband.read_spectrum(samples.SPECTRA / "M67_giant.csv")
    spectrum = hband.Spectrum(read.wavelength, read.flux, resolving_power=1200, star="../<i>x")
    star = hband.posterior(spectrum)
    for each in (spectrum, star):
        assert "&lt;i&gt;x" in each._repr_html_() and "<i>" not in each._repr_html_()
        assert "../<i>x" in repr(each) and len(repr(each)) < 300
    assert f"{round(star.result['teff'], -1):.0f} K" in star._repr_html_()
    assert star.plot().layout.meta["name"] == "i-x-teff-feh"
    assert file_name(np.nan, "BD+20 1", "lines") == "BD+20-1-lines"
    with pytest.raises(hband.HbandError, match="teff-feh, teff-logg, spectrum"):
        star.plot("lines")


@pytest.mark.parametrize("name", [*RELATIONS, "1-joint", "2-joint"])
def test_a_fit_displays_as_a_short_table(name):
    html = saved(name)._repr_html_()
    assert "<table" in html and len(html) < 8000


@pytest.mark.slow
@pytest.mark.parametrize("name", [*RELATIONS, "student", "normal"])
def test_arviz_agrees_with_our_summary_and_loo(name, giants):
    import arviz

    if name in RELATIONS:
        fit = saved(name)
    else:
        fit = hband.fit(giants, lines="CO162", feh_range=(-1, 0.6), likelihood=name)
        assert fit.clusters and fit.populations
    data = fit.to_arviz()
    table = arviz.summary(data, round_to=8)
    assert table.loc["a", "mean"] == pytest.approx(fit.summary().loc["a", "mean"], rel=1e-5)
    loo = arviz.loo(data, pointwise=True)
    np.testing.assert_allclose(loo.elpd_i, compare.loo(fit).elpd, atol=0.05)


@pytest.mark.slow
def test_arviz_draws_the_traces(monkeypatch):
    import arviz

    # As in a notebook. Streamlit, which other tests import, sets a template that ArviZ cannot use.
    monkeypatch.setattr("plotly.io.templates.default", "plotly")
    data = saved("2-groups").to_arviz(log_likelihood=False)
    assert arviz.plot_trace(data, backend="plotly").viz["figure"].item().data


@pytest.mark.slow
def test_a_log_likelihood_too_large_is_refused_with_a_remedy_that_works(co162, monkeypatch):
    whole = co162.to_arviz().log_likelihood["teff"]
    monkeypatch.setattr(to_arviz, "MOST_VALUES", whole.size // 3)
    with pytest.raises(hband.HbandError, match="thin=4"):
        co162.to_arviz()
    np.testing.assert_allclose(co162.to_arviz(thin=4).log_likelihood["teff"], whole[:, ::4])


def test_a_joint_fit_has_no_chains_for_arviz():
    with pytest.raises(hband.HbandError, match="no chains"):
        saved("2-joint").to_arviz()


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_dark_page_saves_a_white_figure_one_column_wide(tmp_path):
    from PIL import Image

    with server() as (url, _), chromium() as browser:
        user = Visitor(browser, url, scheme="dark").open("calibrate").plots(1)

        def save():
            with user.page.expect_download() as arriving:
                user.page.get_by_role("button", name="Download plot").click()
            arriving.value.save_as(path := tmp_path / arriving.value.suggested_filename)
            return path

        png = save()
        user.click("Plot downloads").page.get_by_text("SVG", exact=True).click()
        user.settle().dismiss()
        svg = save()
    assert (png.stem, svg.name) == ("teff-CO162-linear-relation", f"{png.stem}.svg")
    with Image.open(png) as image:
        dpi = image.info["dpi"][0]
        assert dpi >= 300 and image.width / dpi * 25.4 == pytest.approx(88, abs=0.1)
        assert image.convert("RGBA").getpixel((0, image.height - 1)) == (255, 255, 255, 255)
    assert 'width="88mm"' in svg.read_text("utf-8")
