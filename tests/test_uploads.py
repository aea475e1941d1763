"""Uploads keep what was said of them, show it, and let any star be found."""

import io
import re
import zipfile

import pandas as pd
import pytest
from workspaces import holding

import hband
from hband.dashboard import workspace_file
from hband.dashboard.finding import matches
from hband.dashboard.workspace import Upload
from hband.io.files import File

SPECTRUM = (hband.samples.SPECTRA / "M67_giant.csv").read_bytes()
SILENT = b"\n".join(x for x in SPECTRUM.splitlines() if not x.startswith(b"#"))
INTERNAL = r"--[a-z]|\w_err\b|known_|ew_[a-z]|unused_|_label\b|_bad\b|\bfeh\b|\bteff\b"


def file(name, content):
    return File.holding(name, content.encode() if isinstance(content, str) else content)


def co162(**answers):
    return hband.measure(file("x.csv", SILENT), **answers)["CO162"][0]


@pytest.fixture
def opened(page):
    def open_with(name, *files, **places):
        workspace = holding(name, files)
        workspace.uploads |= {place: Upload([x]) for place, x in places.items()}
        return page(name, workspace=workspace)

    return open_with


def held(app, place):
    assert not app.exception
    return app.session_state["workspace"].uploads[place]


def collected(app, place):
    assert not app.exception
    slot = "spectra" if place == "spectra" else "lookup_input"
    return app.session_state[f"remembered_computed_{slot}"][1].table


def messages(app):
    labels = (x.label.replace("\\", "") for x in app.expander)
    return [found[0] for label in labels if (found := re.search("Read .*", label))]


def words(app):
    assert not app.exception
    kinds = (app.markdown, app.caption, app.warning, app.error, app.info, app.subheader)
    return "\n".join(x.value for kind in kinds for x in kind).replace("\\", "")


def labelled(widgets, label):
    return next(x for x in widgets if x.label.startswith(label))


def questions(app):
    return [x for x in app.number_input if x.key.startswith("question")]


def drop(app, place, *files):
    dropped = [(x.name, x.fetch(), "text/csv") for x in files]
    app.file_uploader(key=f"uploader_{place}").set_value(dropped).run()


def test_dropped_files_join_those_held(opened):
    app = opened("spectra", *(file(f"{x}.csv", SPECTRUM) for x in "abc"))

    def names():
        return "".join(x.name[0] for x in held(app, "spectra").files)

    drop(app, "spectra", *(file(f"{x}.csv", SPECTRUM) for x in "cd"))
    assert names() == "abcd"
    app.selectbox(key="remove_spectra").set_value(0).run()
    assert names() == "bcd"
    app.button(key="clear_spectra").click().run()
    assert names() == "cd"


@pytest.mark.parametrize("place", ["spectra", "lookup"])
def test_an_answer_stays_with_its_file_and_passes_to_no_other(place, opened, monkeypatch):
    monkeypatch.setattr("hband.dashboard.jobs.background.is_bulky", lambda files: False)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("b.csv", SILENT)
    app = opened(place, file("a.csv", SILENT), file("night.zip", archive.getvalue()))
    labelled(app.checkbox, "One answer for all 2").check().run()
    questions(app)[0].set_value(5000).run()
    drop(app, place, file("a.csv", SILENT + b"\n"))  # another file of the same name
    assert list(collected(app, place)["CO162"].isna()) == [False, False, True]
    questions(app)[0].set_value(1200).run()
    app.selectbox(key=f"remove_{place}").set_value(0).run()
    expected = [co162(resolving_power=5000), co162(resolving_power=1200)]
    assert list(collected(app, place)["CO162"]) == expected and not questions(app)
    assert "Resolving power 1200, for a.csv." in words(app)
    app.button(key=f"reset_{place}_1").click().run()
    assert "a.csv does not give its resolving power" in words(app)
    assert collected(app, place)["CO162"][0] == expected[0]


def test_no_file_holds_up_the_question_of_another(opened):
    twins = file("twins.csv", "star,CO162,EW_CO162\nA,3,4\n")
    files = file("broken.fits", b"SIMPLE  = x"), twins, file("good.csv", "star,CO162\nB,3\n")
    app = opened("lookup", *files, file("silent.csv", SILENT))
    assert messages(app) == ["Read 1 row; 2 files awaiting an answer; 1 file failed"]
    assert not re.search(INTERNAL, words(app) + app.dataframe[0].value.to_csv(header=False))
    questions(app)[0].set_value(1200).run()
    assert collected(app, "lookup")["CO162"].iloc[-1] == co162(resolving_power=1200)


@pytest.mark.slow
def test_what_was_said_on_spectra_reaches_look_up_and_a_saved_workspace(opened, page):
    labels = file("labels.csv", "file,known_feh,plate\nx.csv,-0.4,P7\n")
    app = opened("spectra", file("x.csv", SILENT), labels=labels)
    app.number_input(key="resolving_power_spectra").set_value(5000).run()
    assert "Resolving power 5000, for all spectra" in words(app)
    assert list(app.dataframe[-1].value.loc[0, ["known_feh", "plate"]]) == [-0.4, "P7"]
    labelled(app.button, "Send to Look up").click().run()
    saved = workspace_file.to_bytes(app.session_state["workspace"])
    again = page("lookup", workspace=workspace_file.read_workspace(file("w.hband", saved)))
    row = collected(again, "lookup").iloc[0]
    assert (row["CO162"], row["known_feh"]) == (co162(resolving_power=5000), -0.4)
    assert "Resolving power 5000" in words(again) and "Labels from labels.csv" in words(again)
    again.button(key="reset_sent_0").click().run()
    assert "known_feh" not in collected(again, "lookup")


def test_files_that_were_replaced_do_not_return_with_the_next_drop(opened):
    app = opened("spectra")
    drop(app, "spectra", file("old.csv", SPECTRUM))
    app.session_state["workspace"] = holding("spectra", [file("opened.csv", SPECTRUM)])
    assert not labelled(app.run().file_uploader, "Spectra").value
    assert [x.name for x in held(app, "spectra").files] == ["opened.csv"]


def test_an_override_goes_with_the_last_of_its_files(opened):
    app = opened("spectra")
    app.number_input(key="resolving_power_spectra").set_value(5000).run()
    drop(app, "spectra", file("x.csv", SILENT))
    assert questions(app) and not held(app, "spectra").answers
    assert [x.value for x in app.number_input if x.key.startswith("resolving_power")] == [None]


@pytest.mark.parametrize(
    ("content", "role", "header"),
    [
        ("star,CO162,Fe166\nA,3.1,strong\nB,4.0,1.2\n", "Fe166", "none"),
        ("star,CO162,CO162_err\nA,3.1,-0.2\nB,4.0,0.1\n", "CO162_err", "none"),
        ("star,CO162,err\nA,3.1,0.9\nB,4.0,0.9\n", "CO162_err", "none"),
        ("star,CO162,mine\nA,1.0,3.1\nB,1.0,4.0\n", "CO162", "mine"),
        ("star,mine\nA,3.1\nB,4.0\n", "CO162", "mine"),
    ],
)
def test_look_up_ignores_or_reassigns_a_column(content, role, header, opened):
    app = opened("lookup", file("t.csv", content))
    labelled(app.selectbox, "Quantity").set_value(role).run()
    labelled(app.selectbox, "is in the column").set_value(header).run()
    labelled(app.button, "Ignore it" if header == "none" else "Use this column").click().run()
    clean = hband.estimate(pd.DataFrame({"star": ["A", "B"], "CO162": [3.1, 4.0]}))
    columns = ["teff", "teff_lo", "teff_hi"]
    assert app.dataframe[0].value[columns].equals(clean[columns])
    assert not re.search(INTERNAL, words(app))


@pytest.mark.parametrize("place", ["catalog", "lookup"])
def test_the_message_is_one_line_that_names_what_changed(place, opened):
    content = "Name,CO162 (nm),Fe166 (nm)\nA,0.31,0.1\nB,<0.2,0.1\nC,0.4,\n"
    assert messages(opened(place, file("t.csv", content)))[0].replace(",", ";") == (
        "Read 3 rows; EWs converted from nm to Å; 1 value set aside; 1 value missing"
    )


@pytest.mark.parametrize(
    ("text", "rows"),
    [("hd13043", [0]), ("HD 1", [1]), ("hd", [0, 1, 2]), ("4295806720123456789", [2]), (".*", [])],
)
def test_a_search_prefers_the_whole_name(text, rows):
    ids = pd.array([1_000, None, 4295806720123456789], "Int64")
    frame = pd.DataFrame({"star": ["HD 013043", "HD 1", "HD 12"], "gaia": ids, "notes": "HD 1"})
    assert list(matches(frame, text)) == rows


def test_a_star_beyond_the_rows_shown_is_found_and_named(opened, monkeypatch):
    monkeypatch.setattr("hband.dashboard.widgets._ROWS_SHOWN", 12)
    rows = (f"S{i},{4295806720123456700 + i},{2 + i / 10}" for i in range(20))
    table = file("t.csv", "\n".join(["star,my_id,CO162", *rows]))
    app = opened("lookup", table, catalog=table)
    labelled(app.text_input, "Find a star").set_value("4295806720123456719").run()
    assert app.subheader[0].value == "S19" and "my_id: 4295806720123456719" in words(app)
    teff = hband.estimate({"CO162": 3.9})["teff"][0]
    assert float(app.metric[0].value.split()[0]) == pytest.approx(teff, abs=50)
    app.session_state["catalog_view"] = "Table"
    app.switch_page("pages/catalog.py").run()
    labelled(app.text_input, "Find a star").set_value("s 18").run()
    assert list(app.dataframe[0].value["star"]) == ["S18"]
