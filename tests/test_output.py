"""What hband writes is whole and exact, and replaces only what it should."""

import io
import os
import subprocess
import sys
import threading

import numpy as np
import openpyxl
import pandas as pd
import pytest
from astropy.table import Table

import hband
from hband import samples
from hband.io.files import File
from hband.io.tables.write import table_bytes

FIT = ["fit", samples.CATALOG, "--target", "teff", "--lines", "CO162"]
GAIA = 5853498713190525697
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")


def test_angles_pass_through_and_formulas_are_defused():
    plain = ["-03 01 39.0", "+29:05:25.5", "-00d30m10s", "-0", "-1.5e-3", "--"]
    formulas = ["=1+1", "-1+1", "+SUM(A1)", "@x", "-2+3+cmd|' /C calc'!A0", "-d1"]
    written = table_bytes(pd.DataFrame({"x": plain + formulas}))
    back = pd.read_csv(io.BytesIO(written), dtype=str)["x"]
    assert list(back) == plain + [f"'{text}" for text in formulas]


def test_a_workbook_keeps_every_digit():
    table = pd.DataFrame({"id": pd.array([GAIA, None]), "n": [1, 2], "x": [0.1 + 0.2, -0.0]})
    _, first, second = openpyxl.load_workbook(io.BytesIO(table_bytes(table, "xlsx"))).active.values
    assert first == (str(GAIA), 1, 0.1 + 0.2) and not second[0] and np.signbit(second[2])


@pytest.mark.parametrize("ending", ["ecsv", "fits", "vot"])
def test_units_and_long_ids_pass_through(ending, command, tmp_path):
    stars = Table({"star": ["a"], "CO162": [3.0], "pm": [1.5], "number": [GAIA]})
    labels = Table({"file": ["M5_giant.csv"], "teff": [4200.0], "pm": [1.5], "number": [GAIA]})
    for name, table in (("stars", stars), ("labels", labels)):
        table["pm"].unit = "mas / yr"
        table.write(tmp_path / f"{name}.ecsv")
    for words in (
        ["estimate", tmp_path / "stars.ecsv"],
        ["estimate", tmp_path / "stars.ecsv", samples.SPECTRA],
        ["measure", samples.SPECTRA, "--labels", tmp_path / "labels.ecsv"],
    ):
        assert command(*words, "-o", tmp_path / f"out.{ending}").code == 0
        back = Table.read(tmp_path / f"out.{ending}")
        assert back["pm"].unit == "mas / yr" and int(back["number"][0]) == GAIA


def test_a_read_only_file_is_not_replaced(command, tmp_path):
    (path := tmp_path / "kept.csv").write_text("mine")
    path.chmod(0o444)
    assert "read-only" in command("estimate", "--ew", "CO162=3", "-o", path).refusal
    with pytest.raises(hband.HbandError, match="read-only"):
        hband.load_fit(samples.JOINT).save(path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize(("name", "cause"), [("other.csv", "with .nc"), ("data.nc", "not a fit")])
def test_a_fit_replaces_nothing_but_a_fit(name, cause, command, tmp_path):
    (tmp_path / name).write_text("mine")
    assert cause in command(*FIT, "-o", tmp_path / name).refusal
    assert (tmp_path / name).read_text() == "mine"


def test_a_report_keeps_its_input(command, tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "settings.json").write_text(
        '{"command": "hband report x", "files": ["tables/stars.csv"]}'
    )
    (catalog := tmp_path / "tables" / "stars.csv").write_bytes(samples.CATALOG.read_bytes())
    assert "is an input" in command("report", catalog, "-o", tmp_path).refusal


def test_an_unreadable_folder_gets_one_sentence(command, tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(type(tmp_path), "iterdir", refuse)
    assert command("measure", tmp_path).refusal.endswith("cannot be read: Permission denied.")


@pytest.mark.parametrize("source", [samples.OTHERS, samples.SPECTRA / "M67_giant.csv"])
def test_piped_input(source, command, tmp_path, monkeypatch):
    expected, content = command("estimate", source).table["teff"], source.read_bytes()
    for name in ("-", "/dev/stdin"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert command("estimate", name).table["teff"].equals(expected)
    os.mkfifo(pipe := tmp_path / "pipe")
    (writer := threading.Thread(target=pipe.write_bytes, args=(content,))).start()
    assert command("estimate", pipe).table["teff"].equals(expected)
    writer.join()


@linux
@pytest.mark.slow
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_short_write_is_an_error(unbuffered, tmp_path):
    code = (
        "import resource, sys; from hband.cli import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)); sys.exit(main())"
    )
    with (tmp_path / "out.csv").open("wb") as out:
        done = subprocess.run(
            [sys.executable, "-B", "-c", code, "estimate", samples.OTHERS],
            stdout=out,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            text=True,
        )
    assert done.returncode == 2 and done.stderr.endswith("cut short: File too large.\n")


CAPPED = """
import resource, pandas as pd, hband
from hband.io.tables.write import table_bytes

table = pd.DataFrame({"CO162": 3.0, "note": ["x" * 30_000] + ["short"] * 19_999})
kinds = ("FITS", "ECSV", "VOTable", "CSV", "Parquet", "xlsx", "LaTeX")
for kind in kinds:
    table_bytes(table[:200], kind)  # loads the libraries, and starts their threads
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 400_000_000,) * 2)
for kind in kinds:
    try:
        print(kind, len(table_bytes(table, kind)) < 5_000_000)
    except hband.HbandError as error:
        print(kind, error)
"""


@linux
@pytest.mark.slow
def test_one_long_note_takes_little_memory():
    done = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    fits, *others = done.stdout.splitlines()
    assert "30,000 characters in the column note" in fits
    assert [line.split()[1] for line in others] == ["True"] * 6


@pytest.mark.parametrize("kind", ["FITS", "ECSV", "VOTable", "xlsx"])
def test_a_long_note_in_a_short_table_comes_back(kind):
    table = pd.DataFrame({"star": ["a", "b"], "CO162": 3.0, "note": ["x" * 30_000, "y"]})
    back = hband.read_catalog(File.holding("x", table_bytes(table, kind)))
    assert list(back["note"]) == list(table["note"])
