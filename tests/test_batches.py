"""Many files at once: each keeps its own answers and label, and none is lost."""

import io
import os
import zipfile

import numpy as np
import pandas as pd
import pytest
from workspaces import holding

import hband
from hband import samples
from hband.bands import Recipe
from hband.catalog.inputs import Inputs
from hband.io.files import File, gather
from hband.io.tables.write import table_bytes
from hband.spectra import batch

GIANT = hband.read_spectrum(samples.SPECTRA / "M67_giant.csv")
OTHER = hband.read_spectrum(samples.SPECTRA / "M5_giant.csv")


def text(spectrum=GIANT, head="# R = 1200\n", rv=0, wave="wavelength_A", scale=1):
    pixels = {wave: spectrum.wavelength * (1 + rv / 299792.458) / scale, "flux": spectrum.flux}
    return (head + pd.DataFrame(pixels | {"error": spectrum.error}).to_csv(index=False)).encode()


def two_stars(head="# R = 1200\n"):
    parts = [pd.read_csv(io.BytesIO(text(x, ""))) for x in (GIANT, OTHER)]
    both = pd.concat([part.assign(star=name) for part, name in zip(parts, "AB", strict=True)])
    return File.holding("two.csv", (head + both.to_csv(index=False)).encode())


def co162(content, **options):
    return hband.measure(File.holding("x.csv", content), **options)["CO162"][0]


def folder(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return File.holding("all.zip", packed.getvalue())


STATED, SILENT = File.holding("stated.csv", text()), File.holding("silent.csv", text(head=""))
BROKEN = File.holding("broken.fits", b"SIMPLE  = nonsense")


def test_a_resolving_power_fills_gaps_and_overrides_only_where_there_are_none():
    own, high = co162(text()), co162(text(head=""), resolving_power=5000)
    assert own > high + 0.1
    assert list(hband.measure([STATED, SILENT], resolving_power=5000)["CO162"]) == [own, high]
    assert list(hband.measure([STATED, STATED], resolving_power=5000)["CO162"]) == [high, high]
    catalog = File.holding("ews.csv", b"star,CO162\na,3.1\n")
    mixed = hband.estimate([BROKEN, STATED, catalog, SILENT], resolving_power=5000)
    assert list(mixed["CO162"][1:]) == [own, 3.1, high]


def test_a_unit_or_velocity_for_one_file_leaves_the_others():
    microns = File.holding("um.csv", text(wave="wavelength", scale=1e4))
    both = hband.measure([STATED, microns], wavelength_unit="um")
    np.testing.assert_allclose(both["CO162"], co162(text()), atol=1e-3)
    moving = File.holding("moving.csv", text(rv=200))
    assert list(hband.measure([samples.SPECTRA / "M67_giant.csv", moving], rv=200)["rv"]) == [
        0,
        200,
    ]


def test_an_answer_for_one_catalog_leaves_the_others():
    plain = File.holding("plain.csv", b"star,CO162\na,3.1\nb,2.5\n")
    milli = File.holding("milli.csv", b"star,CO162\nc,3100\nd,2500\n")
    np.testing.assert_allclose(
        hband.estimate([plain, milli], ew_unit="mA")["CO162"], [3.1, 2.5] * 2
    )
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for sheet, ew in (("One", 2.0), ("Two", 4.0)):
            pd.DataFrame({"star": ["e"], "CO162": [ew]}).to_excel(
                writer, sheet_name=sheet, index=False
            )
    files = [plain, File.holding("book.xlsx", book.getvalue()), STATED]
    assert list(hband.estimate(files, sheet="Two")["CO162"]) == [3.1, 2.5, 4.0, co162(text())]
    unanswered = hband.estimate([milli, plain])
    assert "milli.csv" in unanswered["flags"][0] and unanswered["teff"][1:].notna().all()


def test_a_spectrums_columns_and_mask_can_be_named(tmp_path, command):
    bad = (GIANT.wavelength > 16195) & (GIANT.wavelength < 16199)
    pixels = {"x": GIANT.wavelength, "y": np.where(bad, 9, GIANT.flux), "dy": GIANT.error}
    pd.DataFrame(pixels | {"keep": ~bad * 1}).to_csv(path := tmp_path / "a.csv", index=False)
    roles = ("wavelength=x", "flux=y", "error=dy", "mask=keep")
    options = [*(f"--column={x}" for x in roles), "--mask-sense=good", "--resolving-power=1200"]
    for name in ("measure", "estimate"):
        assert command(name, path, *options).table["CO162"][0] == pytest.approx(
            co162(text()), abs=0.1
        )


@pytest.mark.parametrize("packed", [False, True])
def test_every_file_is_measured_or_listed(packed, tmp_path):
    files = {
        "a.csv": text(),
        "bad.csv": b"\0\1",
        "log.pdf": b"%PDF",
        "in/b.001": text(),
        ".x": b"1",
    }
    said = []
    table = hband.measure(zipped(files) if packed else folder(tmp_path, files), tell=said.append)
    assert list(table["file"]) == ["a.csv", "bad.csv"] and table["CO162"].count() == 1
    assert all(name in table.attrs["skipped"] for name in ("log.pdf", "in/b.001", ".x"))
    assert table.attrs["skipped"] in said


def test_odd_names_links_and_empty_folders_stop_nothing(tmp_path, command):
    root = folder(tmp_path / "in", {os.fsdecode(b"\xe9toile.csv"): text(), "z.csv": text()})
    (root / os.fsdecode(b"\xe9.pdf")).touch()
    (root / "lost.csv").symlink_to("nowhere")
    (root / "loop").symlink_to(root)
    (tmp_path / "empty").mkdir()
    outcome = command("estimate", root, tmp_path / "empty")
    assert list(outcome.table["teff"].notna()) == [False, True, True, False]
    assert "loop" in outcome.err


def test_a_sibling_is_in_the_same_folder_archive_or_upload(tmp_path):
    files = {"one/a_F.fits": b"1", "one/a_E.fits": b"2", "two/a_F.fits": b"3"}
    for source in (folder(tmp_path, files), zipped(files)):
        _, first, second = gather([source])
        assert first.sibling("a_E.fits").read() == b"2" and second.sibling("a_E.fits") is None
    assert gather([STATED, SILENT])[0].sibling("silent.csv").read() == SILENT.read()


@pytest.mark.parametrize(
    ("files", "labels", "expected"),
    [
        (["m5/star1.csv", "m67/star1.csv"], {"file": ["m67/star1.csv"]}, [0, 4000]),
        (["m5/s.csv", "m67/s.csv"], {"file": ["m67\\s.csv"], "star": ["s"]}, [0, 4000]),
        (["m5/s.csv", "m67/s.csv"], {"file": ["m67/s.csv", "./m5/s.csv"]}, [4001, 4000]),
        (["m5/s.csv", "m67/s.csv"], {"file": ["s.csv"]}, [0, 0]),
        (["M67.csv", "M67_1.csv"], {"file": ["M67.csv"]}, [4000, 0]),
        (["M67.csv", "M67_1.csv"], {"file": ["M67"]}, [4000, 0]),
        (["M67_1.csv", "b.csv"], {"file": ["M67.csv", "b.fits"]}, [0, 4001]),
        (["a.csv", "a.txt"], {"file": ["a.txt", "a.csv"]}, [4001, 4000]),
        (
            ["HD_013043.csv", "xsl_X0527_a.csv"],
            {"file": ["X0527", None], "star": ["x", "hd13043"]},
            [4001, 4000],
        ),
    ],
)
def test_a_label_reaches_its_own_file_only(files, labels, expected, tmp_path):
    labels = pd.DataFrame(labels).assign(teff=lambda table: 4000.0 + table.index)
    contents = dict.fromkeys(files, text())
    for source in (folder(tmp_path, contents), zipped(contents)):
        table = hband.measure(source, labels=labels)
        assert list(table["file"]) == files and list(table["teff"].fillna(0)) == expected


def test_targets_of_one_file_get_their_own_labels():
    labels = pd.DataFrame({"file": "two.csv", "star": ["B"], "teff": [4100.0]})
    assert list(hband.measure(two_stars(), labels=labels)["teff"].fillna(0)) == [0, 4100]
    assert hband.measure(two_stars(), labels=labels.drop(columns="star"))["teff"].isna().all()
    of_the_file = pd.DataFrame({"file": ["two.csv"], "resolving_power": [1200]})
    assert hband.measure(two_stars(""), labels=of_the_file)["CO162"].nunique() == 2


def test_labels_supply_velocity_resolving_power_and_known_values(tmp_path, command):
    rest = text(head="# R = 1200\n# FRAME = rest\n")
    root = folder(tmp_path / "in", {"a.csv": text(head="", rv=200), "b.csv": rest})
    (labels := root / "labels.csv").write_text(
        "file,rv,resolving_power,known_feh,cluster\na.csv,200,5000,-0.5,M5\nb.csv,90,,,\n"
    )
    table = command("estimate", root, "--labels", labels).table
    alone = hband.estimate(root / "a.csv", rv=200, resolving_power=5000, feh=-0.5)
    assert list(table["rv"]) == [200, 0] and table["cluster"][0] == "M5"
    assert table["teff"][0] == alone["teff"][0] and table["CO162"][1] == co162(rest)


def test_labels_reach_a_catalogs_stars():
    stars = pd.DataFrame({"star": ["a", "b"], "CO162": 3.0, "known_feh": [0.2, 0.1]})
    labels = pd.DataFrame({"star": ["B"], "known_feh": [-1.0], "gaia": [5853498713190525697]})
    expected = hband.estimate(stars.assign(known_feh=[0.2, -1.0]))["teff"]
    for source in (stars, File.holding("stars.csv", table_bytes(stars))):
        table = hband.estimate(source, labels=labels)
        assert list(table["teff"]) == list(expected) and table["gaia"][1] == labels["gaia"][0]


def test_labels_without_parameters_are_refused():
    with pytest.raises(hband.HbandError, match="no parameters"):
        hband.measure(STATED, labels=File.holding("l.csv", b"file,colour\nstated.csv,red\n"))


@pytest.mark.parametrize("shared", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_step_of_ones_own_adds_columns(shared, monkeypatch):
    monkeypatch.setattr(batch, "_WORTH_WORKERS", 0 if shared else 100)
    monkeypatch.setattr(batch, "_FILES_A_TASK", 1)
    monkeypatch.setattr(batch, "worker_count", lambda: 2)

    def more(target, result):
        return {"pid": os.getpid(), "name": target.spectrum.star, "pixels": result.smoothed.size}

    inputs = Inputs([two_stars(), BROKEN, SILENT], Recipe(), catalogs=False, more=more)
    collected = inputs.collect(lambda fraction: None)
    table = collected.table
    assert list(table["name"][:2]) == ["A", "B"] and (table["pixels"][:2] > 100).all()
    assert (table["pid"][0] != os.getpid()) == shared and list(collected.questions) == [2]


@pytest.mark.parametrize("name", ["spectra", "lookup"])
def test_a_page_asks_about_one_file_and_answers_for_it_alone(name, page):
    files = [BROKEN, STATED, SILENT, File.holding("later.csv", text(head=""))]
    app = page(name, workspace=holding(name, files))

    def answer(file, value):
        assert any(f"{file}\\.csv does not" in warning.value for warning in app.warning)
        shown = [x.value.to_csv() for x in app.dataframe] + [x.value for x in app.caption]
        assert "--" not in "".join(shown).replace("\\", "")
        next(x for x in app.number_input if x.key.startswith("question")).set_value(value).run()

    answer("silent", 5000)
    answer("later", 1200)
    slot = "spectra" if name == "spectra" else "lookup_input"
    table = app.session_state[f"remembered_computed_{slot}"][1].table
    own, high = co162(text()), co162(text(), resolving_power=5000)
    assert not app.exception and list(table["CO162"][1:]) == [own, high, own]


def test_the_spectra_page_shows_each_target_of_a_file(page):
    app = page("spectra", workspace=holding("spectra", [two_stars()]))
    app.selectbox(key="spectrum").select("2. two.csv: B").run()
    assert float(app.metric[0].value.split()[0]) == pytest.approx(co162(text(OTHER)), abs=0.01)
