"""A session keeps its fits, files and cuts, and never takes one fit for another."""

from dataclasses import replace
from pathlib import Path

import pytest

import hband
from hband.api import default_calibration
from hband.dashboard import state
from hband.dashboard.jobs import background
from hband.dashboard.jobs.queue import Job
from hband.io.files import File
from hband.present.single_lines import paper_forms


@pytest.fixture
def session(monkeypatch):
    monkeypatch.setattr(state.st, "session_state", {})


def with_prior(width):
    fit = next(iter(paper_forms().values()))
    settings = replace(fit.settings, priors=replace(fit.settings.priors, slope_sd=width))
    return replace(fit, problem=replace(fit.problem, settings=settings))


def test_a_label_means_one_fit_even_after_it_expires(session):
    labels = [state.remember(with_prior(x), "here", automatic=True) for x in range(1, 12)]
    assert len(set(labels)) == 11 and "slope sd 11" in labels[-1]
    assert list(state.fits()) == labels[-6:]
    assert state.remember(with_prior(1), "here") == labels[0]


def test_only_automatic_refits_expire(session):
    saved = sorted((Path(__file__).parent / "fit_formats").glob("*.nc"))
    lasting = {state.remember(hband.load_fit(path), "opened") for path in saved}
    lasting.add(state.remember(default_calibration(), "here", automatic=True))
    lasting.add(state.remember(with_prior(1), "here"))
    for width in range(1, 12):
        state.remember(with_prior(width), "here", automatic=True)
    assert saved and lasting <= set(state.fits())


def test_a_fit_that_was_run_outlasts_the_controls_and_the_page(page, monkeypatch):
    job = Job("someone", None)
    monkeypatch.setattr(background, "warm_up", lambda **_: None)
    monkeypatch.setattr(background, "ready_made", lambda problem: None)
    monkeypatch.setattr(background, "_submit", lambda *_: job)
    app = page("calibrate", auto_fit=False)
    next(x for x in app.button if x.label.startswith("Run")).click().run()
    next(x for x in app.selectbox if x.label == "Line").set_value("CO156").run()
    assert not job.cancelled and "Cancel" in [x.label for x in app.button]
    job.finish(with_prior(7))
    app.switch_page("pages/lookup.py").run()
    assert not app.exception
    assert list(app.session_state["fit_history"].fits.values()) == [job.result]


def test_a_correction_keeps_the_cuts_on_other_columns(page, giants):
    frame = giants[["star", "teff", "feh", "CO162"]].assign(other=giants["teff"] + 300)
    file = File.holding("mine.csv", frame.to_csv(index=False).encode())
    app = page("catalog", files_catalog=[file])
    app.slider(key="feh_cut_1").set_value((-1.0, 0.0)).run()
    app.session_state["answers_catalog"] = {"column:teff": "other"}
    app.run()
    assert app.session_state["working"].catalog["teff"].max() == frame["other"].max()
    assert app.slider(key="feh_cut_1").value == (-1.0, 0.0)
    teff = app.slider(key="teff_cut_1")
    assert teff.value == (teff.min, teff.max)


def test_dropped_files_join_those_held(page):
    spectrum = (hband.samples.SPECTRA / "M67_giant.csv").read_bytes()
    app = page("spectra", files_spectra=[File.holding(f"{x}.csv", spectrum) for x in "abc"])

    def names():
        assert not app.exception
        return "".join(file.name[0] for file in app.session_state["files_spectra"])

    dropped = [(f"{x}.csv", spectrum, "text/csv") for x in "cd"]
    app.file_uploader(key="uploader_spectra").set_value(dropped).run()
    assert names() == "abcd"
    app.selectbox(key="remove_spectra").set_value(0).run()
    assert names() == "bcd"
    app.button(key="clear_spectra").click().run()
    assert names() == "cd"
