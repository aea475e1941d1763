"""The Look up page and the lessons on it show what the library gives."""

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import hband
from hband import samples
from hband.catalog.stars import SPECTRUM
from hband.dashboard.lessons import night
from hband.dashboard.workspace import LookUp, Upload, Workspace
from hband.io.files import File
from hband.present import joint
from hband.present.figures import star as plots
from hband.present.rounding import best_value, parameter_interval
from hband.validation.night import Night

M67 = samples.SPECTRA / "M67_giant.csv"


def named(plot):
    return {trace["name"]: trace for trace in plot.data}


def test_an_upper_limit_stands_in_place_of_the_value(giants):
    results = hband.estimate(giants.head(2))
    results["feh_lo"], results["feh_hi"] = [-np.inf, -2.0], -1.5
    assert best_value("feh", results.iloc[0]) == "< −1.50 dex"
    assert parameter_interval("feh", -np.inf, -1.5) == "< −1.50 dex"
    listed = joint.listed_results(results)
    assert list(listed["feh_limit"]) == ["< −1.50", ""]
    assert list(listed["feh"].isna()) == [True, False]


def test_model_spectra_are_drawn_and_counted_apart(giants):
    star = hband.posterior(giants.head(1))
    traces = named(plots.posterior_map(star, "logg"))
    models = traces["Model spectra"]["text"]
    assert all(name.startswith("model") for name in models)
    assert len(traces["Calibrators"]["text"]) == len(giants)
    assert f"{len(giants)} stars and {len(models)} model spectra" in str(star.fit)


def test_a_line_that_was_left_out_is_marked(giants):
    star = hband.posterior(giants.query("cluster == 'M67'").head(1).assign(CO162=9.0))
    traces = named(plots.line_by_line(star))
    assert traces["Left out"]["x"] == ["CO162"]
    assert "CO162" not in traces["Observed"]["x"]


def test_a_masked_region_is_shaded():
    read = hband.read_spectrum(M67)
    masked = np.abs(read.wavelength - 16100) < 40
    spectrum = hband.Spectrum(
        read.wavelength, read.flux, read.error, 1200, "vacuum", 0, mask=masked
    )
    for given, strips in ((read, 0), (spectrum, 1)):
        shapes = plots.spectrum_fit(hband.posterior(given)).layout["shapes"]
        assert sum(x["x0"] < 16100 < x["x1"] for x in shapes) == strips


@pytest.mark.slow
def test_a_sample_spectrum_is_used_whole_unless_switched(page):
    app = page("lookup")
    app.selectbox("star").select("Spectrum of a giant in M67").run()
    for ews_only in (False, True):
        app.toggle("ews_only").set_value(ews_only).run()
        row = hband.estimate(M67, ews_only=ews_only).iloc[0]
        assert not app.exception
        shown = [metric.value for metric in app.metric[:3]]
        assert shown == [best_value(x, row, unit=x == "teff") for x in ("teff", "feh", "logg")]


@pytest.mark.slow
def test_spectra_are_sent_on_with_their_answers(page):
    app = page("spectra")
    next(box for box in app.number_input if "Resolving" in box.label).set_value(1000).run()
    next(button for button in app.button if button.label == "Send to Look up").click().run()
    assert not app.exception
    shown = app.dataframe[0].value
    expected = hband.estimate(samples.SPECTRA, resolving_power=1000)
    assert sorted(shown["notes"]) == sorted(expected["notes"])
    assert sorted(shown["teff"]) == sorted(expected["teff"])
    assert SPECTRUM not in shown


def test_the_night_lesson_answers_by_both_methods():
    stars = night.answers(Night(snr=300), 1)
    assert [star.result["method"] for star in stars.values()] == ["spectrum", "ews"]
    assert "Catalog value" in named(plots.compared(stars))
    assert list(night.side_by_side(stars)) == [night.WHOLE, night.EWS, "Catalog"]


def followed(address):
    app = AppTest.from_file(str(samples.SITE / "app.py"), default_timeout=120)
    app.query_params.update(address)
    return app.run()


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()


def numbers(app):
    assert not app.exception
    assert app.metric
    return [metric.value for metric in app.metric]


def says(elements, words):
    return any(words in x.value.replace("\\", "") for x in elements)


@pytest.mark.slow
def test_known_values_are_stated_and_stay_with_their_star():
    app = followed({"known_feh": "-0.5"})
    assert says(app.markdown, "Using known [Fe/H] = -0.5")
    app.session_state["workspace"].look_up.mode = "Upload"
    app.session_state["workspace"].uploads["lookup"] = Upload([File.of(M67)])
    assert numbers(app.run())[1] == best_value("feh", hband.estimate(M67).iloc[0], unit=False)
    app.text_input("known_teff").set_value("4000").run()
    assert says(app.markdown, "Using known Teff = 4000")
    press(app, "Clear known values")
    assert not says(app.markdown, "Using known")


@pytest.mark.slow
def test_a_link_gives_what_its_sender_saw_and_bad_values_spoil_nothing():
    app = followed({"known_feh": "-0.5"})
    press(app, "Edit its EWs")
    app.text_input("ew_CO162").set_value("2").run()
    friend = followed(app.query_params)
    assert [x.value for x in friend.text_input] == [x.value for x in app.text_input]
    assert friend.text_input("known_feh").value == "-0.5"
    assert numbers(friend) == numbers(app)
    friend.text_input("known_teff").set_value("-").run()
    assert says(friend.error, "is not a number")
    assert numbers(friend) == numbers(app)
    friend.text_input("ew_CO162").set_value("much").run()
    assert len(friend.error) == 2
    without = numbers(friend)
    friend.text_input("ew_CO162").set_value("310").run()
    assert says(friend.error, "CO162 cannot be 310 Å") and numbers(friend) == without


@pytest.mark.slow
def test_another_fit_is_stated_and_a_link_says_that_it_lacks_it(page, giants):
    fit = hband.fit(giants.query("cluster == 'M67'"), lines="CO162")
    workspace = Workspace(look_up=LookUp(fit=fit.digest))
    workspace.fits.rename(workspace.fits.add(fit, "here"), "Mine")
    app = page("lookup", workspace=workspace)
    assert says(app.markdown, "Using Mine")
    assert not says(app.caption, "is a calibrator")
    assert says(followed(app.query_params).warning, "could not carry")
    press(app, "Use the shipped fit")
    assert says(app.caption, "is a calibrator")
    assert "lacks" not in app.query_params
