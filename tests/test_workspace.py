"""A workspace keeps its fits, files and cuts, shows what it uses, and can be saved."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from workspaces import holding

import hband
from hband import samples
from hband.api import default_calibration
from hband.catalog.select import Cuts
from hband.dashboard.fit_list import FitList
from hband.dashboard.jobs import background
from hband.dashboard.jobs.queue import Job
from hband.dashboard.workspace import LookUp, Selection, Upload, Workspace
from hband.dashboard.workspace_file import FORMAT_VERSION, read_workspace, to_bytes
from hband.errors import HbandError
from hband.io.files import File
from hband.joint.settings import Joint, joint_problem
from hband.present.settings import accounting
from hband.present.single_lines import paper_forms
from hband.relations.settings import Relation, relation_problem

SAVED = Path(__file__).parent / "workspace_formats"


@pytest.fixture
def no_fitting(monkeypatch):
    job = Job("someone", None)
    monkeypatch.setattr(background, "warm_up", lambda **_: None)
    monkeypatch.setattr(background, "_submit", lambda *_: job)
    return job


def with_prior(width):
    fit = next(iter(paper_forms().values()))
    settings = replace(fit.settings, priors=replace(fit.settings.priors, slope_sd=width))
    return replace(fit, problem=replace(fit.problem, settings=settings))


def with_catalog(frame):
    return holding("catalog", [File.holding("mine.csv", frame.to_csv(index=False).encode())])


def words(app):
    assert not app.exception
    shown = [*app.caption, *app.markdown, *app.warning, *app.info, *app.error]
    return " ".join(x.value for x in shown).replace("\\", "").replace("\u2060", "")


def press(app, label):
    return next(button for button in app.button if button.label == label).click().run()


def test_a_name_means_one_fit_even_after_it_expires():
    fits = FitList()
    listed = [fits.add(with_prior(x), "here", automatic=True) for x in range(1, 12)]
    assert len({x.name for x in listed}) == 11 and "sd of the slopes 11" in str(listed[-1])
    assert list(fits) == listed[-6:]
    again = fits.add(with_prior(1), "here")
    assert again.name == listed[0].name
    fits.rename(listed[-1], again.name)
    assert len({x.name for x in fits}) == 7


def test_a_digest_outlasts_saving_and_follows_the_draws():
    for fit in (with_prior(3), default_calibration()):
        assert hband.load_fit(File.holding("x.nc", fit.to_bytes())).digest == fit.digest
    fit = with_prior(3)
    assert (
        replace(fit, posterior=fit.posterior | {"a": fit.posterior["a"] + 1}).digest != fit.digest
    )


def test_only_automatic_refits_expire():
    fits, saved = FitList(), sorted((Path(__file__).parent / "fit_formats").glob("*.nc"))
    lasting = {fits.add(hband.load_fit(path), "opened") for path in saved}
    lasting.add(fits.add(default_calibration(), "here", automatic=True))
    lasting.add(fits.add(with_prior(1), "here"))
    lasting.add(named := fits.add(with_prior(2), "here", automatic=True))
    fits.rename(named, "Mine")
    for width in range(1, 12):
        fits.add(with_prior(width), "here", automatic=True)
    assert saved and lasting <= set(fits)


def test_a_fit_that_was_run_outlasts_the_controls_and_the_page(page, monkeypatch, no_fitting):
    monkeypatch.setattr(background, "ready_made", lambda problem: None)
    workspace = Workspace()
    workspace.forms.refit = False
    app = press(page("calibrate", workspace=workspace), "Run fit")
    app.selectbox("line_teff").set_value("CO156").run()
    assert not no_fitting.cancelled and "Cancel" in [x.label for x in app.button]
    no_fitting.finish(with_prior(7))
    app.switch_page("pages/workspace.py").run()
    assert not app.exception
    assert list(app.dataframe[0].value["Digest"]) == [no_fitting.result.digest]


def test_a_correction_keeps_the_cuts_and_the_stars_left_out(page, giants):
    frame = giants[["star", "teff", "feh", "CO162"]].assign(other=giants["teff"] + 300)
    workspace = with_catalog(frame.assign(alias="no. " + frame.index.astype(str)))
    app = page("catalog", workspace=workspace)
    app.slider("feh_cut").set_value((-1.0, 0.0))
    app.slider("teff_cut").set_value((4000.0, 4500.0)).run()
    workspace.selection.excluded.append(frame["star"][7])
    workspace.uploads["catalog"].answers |= {"column:teff": "other", "column:star": "alias"}
    app.run()
    assert workspace.catalog.table["teff"].max() == frame["other"].max()
    assert workspace.selection.cuts == Cuts(feh_range=(-1, 0), exclude=("no. 7",))
    teff = next(x for x in app.slider if x.key.startswith("teff_cut"))
    assert (app.slider("feh_cut").value, teff.value) == ((-1, 0), (teff.min, teff.max))


def test_changed_settings_and_cuts_show_beside_the_fit_and_reset(page, no_fitting):
    app = page("calibrate")
    app.number_input("slope_sd_teff").set_value(5.0)
    app.number_input("draws_sampler").set_value(3)
    app.slider("feh_cut").set_value((-0.5, 0.0)).run()
    assert "draws must be" in words(app) and "Changed settings: sd of the slopes 5." in words(app)
    app.switch_page("pages/metallicity.py").run()
    assert "sd of the slopes 5" in words(app) and "-0.5 ≤ [Fe/H] ≤ 0" in words(app)
    press(press(app, "Reset settings"), "Reset my cuts")
    assert "Changed settings" not in words(app) and "-0.5 ≤" not in words(app)
    assert [x.value for x in app.number_input if x.key.startswith("slope_sd_teff")] == [1500]


def test_calibrate_says_that_an_upload_awaits_an_answer(page, giants, no_fitting):
    frame = giants[["star", "teff", "CO162"]]
    workspace = with_catalog(frame.assign(CO162=-frame["CO162"].abs()))
    app = page("catalog", workspace=workspace).switch_page("pages/calibrate.py").run()
    assert "mine.csv is not in use" in words(app) and "the sample giants" in words(app)
    workspace.uploads["catalog"].answers["ew_sign"] = "negative"
    app.switch_page("pages/catalog.py").run().switch_page("pages/calibrate.py").run()
    assert "not in use" not in words(app) and "Catalog: mine.csv" in words(app)


def test_every_star_and_line_is_accounted_for(giants):
    stars = giants.dropna(subset=["CO162"]).head(100).reset_index(drop=True)
    stars["teff"] = 4000.0 + stars.index
    stars.loc[:9, "CO162"], stars.loc[5:, "Fe166"] = None, None
    cuts = Cuts((4000, 4079), exclude=("row:50", "row:100"))
    assert accounting(stars, relation_problem(stars, Relation("teff", ("CO162",), 1, cuts))) == (
        "69 of 100 stars fitted; 2 left out by you, 19 outside the cuts, 10 without CO162."
    )
    assert "Lines not used: Fe166 " in accounting(stars, joint_problem(stars, Joint()))


@given(st.text(), st.binary(), st.dictionaries(st.text(), st.text(), max_size=3))
def test_any_upload_comes_back_as_it_was(name, content, answers):
    workspace = Workspace(look_up=LookUp("Type EWs", name, answers, answers))
    workspace.uploads["spectra"] = Upload([File.holding(name, content)], answers, {name: answers})
    back = read_workspace(File.holding("w.hband", to_bytes(workspace)))
    (file,) = back.uploads["spectra"].files
    assert (file.name, file.fetch(), back.look_up) == (name, content, workspace.look_up)
    assert replace(back.uploads["spectra"], files=[]) == Upload([], answers, {name: answers})


def test_each_format_of_workspace_opens_whole(page, no_fitting):
    assert sorted(x.stem for x in SAVED.iterdir()) == [str(x + 1) for x in range(FORMAT_VERSION)]
    workspace = read_workspace(File.of(SAVED / "1.hband"))
    assert (workspace.catalog.title, len(workspace.catalog.table)) == ("mine.csv", 60)
    assert workspace.catalog.table["CO162"].max() < 10 and not workspace.unread  # saved in mÅ
    assert workspace.selection == Selection({"teff": (3500, 4800)}, [], ["row:3"], False)
    assert workspace.settings.priors == {"teff": {"slope_sd": 500}}
    (entry,) = workspace.fits
    assert (entry.name, entry.fit.settings.lines) == ("Mine", ("CO162",))
    assert workspace.look_up.fit == entry.fit.digest
    app = page("lookup", workspace=workspace)
    row = hband.estimate(samples.SPECTRA / "M67_giant.csv", entry.fit, resolving_power=1200).iloc[0]
    assert "Using Mine" in words(app) and abs(float(app.metric[0].value[:4]) - row["teff"]) <= 5
    app.switch_page("pages/catalog.py").run()
    assert app.slider("teff_cut").value == (3500, 4800) and workspace.selection.excluded


def rewritten(change):
    out = io.BytesIO()
    with zipfile.ZipFile(SAVED / "1.hband") as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(
                name, json.dumps(json.loads(content) | change) if "json" in name else content
            )
    return out.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: (SAVED / "1.hband").read_bytes()[:-200], "cut off"),
        (lambda: samples.CATALOG.read_bytes(), "another format"),
        (lambda: rewritten({"hband_workspace": FORMAT_VERSION + 1, "files": 0}), "upgrade"),
        (lambda: rewritten({"selection": {"ranges": {"teff": "warm"}}}), "damaged"),
    ],
)
def test_a_bad_workspace_is_refused_and_loses_nothing(page, content, cause):
    with pytest.raises(HbandError, match=cause):
        read_workspace(File.holding("w.hband", content()))
    app = page("workspace", workspace=(workspace := Workspace()))
    app.file_uploader[0].set_value(("w.hband", content(), "application/zip")).run()
    assert cause in words(app) and app.session_state["workspace"] is workspace


def test_opening_a_workspace_can_be_undone(page):
    app = page("workspace", workspace=(before := Workspace()))
    app.file_uploader[0].set_value(("w.hband", (SAVED / "1.hband").read_bytes(), "x/y")).run()
    assert "Catalog: mine.csv" in words(app)
    assert press(app, "Go back to the one before").session_state["workspace"] is before
