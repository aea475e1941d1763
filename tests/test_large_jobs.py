"""Large jobs, on small inputs with tiny blocks; and commands that are killed while they work."""

import io
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_catalog_inputs import AMBIGUOUS, BAD, SAME, as_file
from test_table_kinds import REFUSED, RIGHT

import hband
from hband import samples
from hband.io import paging
from hband.io.files import File
from hband.io.tables import write_cells, write_sheets
from hband.io.tables.write import table_bytes
from hband.spectra import batch

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's unnamed files and /proc")
RELATION = Path(__file__).parent / "fit_formats" / "2-relation.nc"
SPECTRUM = samples.SPECTRA / "M67_giant.csv"
CASES = {
    **SAME,
    **{name: case[0] for kind in (AMBIGUOUS, BAD, RIGHT, REFUSED) for name, case in kind.items()},
}
del CASES["late quote"]  # too long for blocks of one row


def outcome(source, block_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paging, "BLOCK_BYTES", block_bytes)
        try:
            catalog = hband.read_catalog(source)
        except hband.HbandError as error:
            return str(error)
    return catalog.to_csv(), catalog.dtypes.to_dict(), catalog.attrs


@pytest.mark.parametrize("name", CASES)
def test_a_file_in_blocks_gives_the_same_catalog_or_message(name, tmp_path):
    (path := tmp_path / name).write_bytes(as_file(name, CASES[name]).fetch())
    assert outcome(path, 1) == outcome(path, 10**8)


CELLS = [
    "a",
    "2.5",
    '"2,5"',
    "",
    '"',
    '""',
    '"x\ny"',
    ' "p,q"',
    '"z,"',
    '5" x',
    "\ufeff",
    "# c",
    "é",
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(CELLS), st.sampled_from(CELLS)), min_size=1, max_size=6),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.integers(1, 6),
)
def test_no_cell_depends_on_where_a_block_ends(rows, ending, block_bytes):
    lines = ["star,CO162,note", *["s,2.1,n"] * 7, *(f"{a},3.5,{b}" for a, b in rows)]
    file = File.holding("x.csv", ending.join(lines).encode())
    assert outcome(file, block_bytes) == outcome(file, 10**8)


def tiny_blocks(monkeypatch):
    monkeypatch.setattr(paging, "BLOCK_BYTES", 64)
    monkeypatch.setattr(write_cells, "BLOCK_CELLS", 1500)


@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet", "ecsv"])
def test_a_look_up_in_blocks_writes_the_same(ending, giants, command, tmp_path, monkeypatch):
    monkeypatch.setattr(write_sheets, "_FEW_ROWS", 0)
    stars = giants[:60].assign(count=range(60), remark=[None] * 59 + ["=1+1"])
    hband.write_table(stars, path := tmp_path / f"stars.{ending}")

    def results():
        done = command("estimate", path, "-o", out := tmp_path / f"out.{ending}")
        written = pd.read_parquet(out) if ending == "parquet" else None
        held = out.read_bytes() if written is None else (written.to_csv(), written.attrs)
        return done, held, command("estimate", path, "--fit", RELATION)

    whole = results()
    tiny_blocks(monkeypatch)
    assert whole[0].code == whole[2].code == 0 and results() == whole


@pytest.mark.parametrize("index", [None, "star", ["source", "star"], "range"])
def test_a_parquet_index_survives_reading_by_columns(index, giants):
    stars = giants[:20].set_index(index) if index not in (None, "range") else giants[:20]
    stars = stars.rename_axis("number") if index == "range" else stars
    file = File.holding("x", stars.to_parquet())
    assert outcome(file, 1) == outcome(file, 10**8)
    assert list(hband.read_catalog(file)["star"]) == list(giants["star"][:20])


def test_a_bad_last_cell_leaves_no_output(command, tmp_path, monkeypatch):
    tiny_blocks(monkeypatch)
    (path := tmp_path / "stars.csv").write_text("star,CO162\n" + "a,2.5\n" * 500 + "z,2x\n")
    assert "row 502" in command("estimate", path, "-o", tmp_path / "out.csv").refusal
    assert list(tmp_path.iterdir()) == [path]


def test_a_paged_result_can_be_changed_and_keeps_the_change(monkeypatch):
    tiny_blocks(monkeypatch)
    before = set(paging._maps)
    result = hband.estimate(samples.CATALOG, RELATION)
    assert set(paging._maps) - before
    result.loc[3, ["teff", "CO162", "star"]] = [1.0, 2.0, "mine"]
    paging._release_once()
    assert list(result.loc[3, ["teff", "CO162", "star"]]) == [1.0, 2.0, "mine"]


def test_no_room_for_temporary_files_is_one_sentence(monkeypatch, tmp_path):
    tiny_blocks(monkeypatch)
    monkeypatch.setattr(paging.tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(hband.HbandError, match="TMPDIR"):
        hband.read_catalog(samples.CATALOG)


def test_an_empty_table_keeps_its_header():
    empty = pd.DataFrame({"star": pd.Series(dtype="str"), "teff": np.empty(0)})
    assert list(pd.read_parquet(io.BytesIO(table_bytes(empty, "Parquet")))) == ["star", "teff"]


@pytest.mark.slow
@pytest.mark.parametrize("combine", [False, True])
def test_workers_give_the_same_rows_from_any_source(combine, monkeypatch, tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "night.zip", "w") as out:
        out.write(SPECTRUM, "a.csv")
        out.writestr("b.csv", "nothing")
    upload = File.holding("c.csv", SPECTRUM.read_bytes())
    sources = [samples.SPECTRA, archive, upload, *hband.read_spectra(SPECTRUM)]
    options = {"labels": pd.DataFrame({"file": ["a.csv"], "known_teff": [4700.0]}), "rv": 30}
    alone = hband.estimate(sources, combine=combine, **options)
    tiny_blocks(monkeypatch)
    for name, value in {"_WORTH_WORKERS": 0, "_FILES_A_TASK": 2, "_ROWS_A_BLOCK": 2}.items():
        monkeypatch.setattr(batch, name, value)
    monkeypatch.setattr(batch, "worker_count", lambda: 2)
    pd.testing.assert_frame_equal(hband.estimate(sources, combine=combine, **options), alone)


# The signal comes when the new content is all written, and not yet in place.
KILLED = """
import os, signal, sys
from hband.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
os.fsync = lambda _: os.kill(os.getpid(), int(sys.argv[1]))
kind, out = sys.argv[2:4]
if kind == "table":
    sys.exit(main(["estimate", "--ew", "CO162=3", "-o", out + "/report.csv"]))
elif kind == "fit":
    import hband
    hband.load_fit(sys.argv[4]).save(out + "/fit.nc")
else:
    from hband.present.report.folder import write_folder
    write_folder({"settings.json": b"{}", "report.html": b"new"}, out)
"""
SIGNALS = [signal.SIGINT, signal.SIGTERM, 9]


@linux
@pytest.mark.slow
@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("kind", ["table", "fit", "report"])
def test_a_signal_during_a_write_leaves_only_the_old_files(kind, number, tmp_path):
    manifest = '{"command": "hband report x", "files": []}'
    old = dict.fromkeys(["report.csv", "fit.nc", "report.html", "settings.json"], manifest)
    for name, text in old.items():
        (tmp_path / name).write_text(text)
    words = [sys.executable, "-c", KILLED, str(int(number)), kind, tmp_path, RELATION]
    done = subprocess.run(words, capture_output=True)
    assert done.returncode in (-number, 128 + number)
    assert {path.name: path.read_text() for path in tmp_path.rglob("*.*")} == old


def running(group):
    """The command lines of the processes in a group."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            state, _, own = (folder / "stat").read_text().rpartition(")")[2].split()[:3]
            if int(own) == group and state != "Z":
                found.append((folder / "cmdline").read_bytes())
        except OSError:  # it has just ended
            pass
    return found


BATCH = """
import signal, sys, hband
from hband.spectra import batch
signal.signal(signal.SIGINT, signal.default_int_handler)
batch._WORTH_WORKERS, batch.worker_count = 0, lambda: 2
hband.measure([sys.argv[1]] * 20_000, progress=lambda _: print(flush=True))
"""


@linux
@pytest.mark.slow
@pytest.mark.parametrize("number", SIGNALS)
def test_no_worker_outlives_a_signal(number):
    words = [sys.executable, "-c", BATCH, SPECTRUM]
    with subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        assert any(b"popen_loky" in line for line in running(process.pid))
        # Ctrl-C goes to every process of a terminal's job.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        assert process.wait(60) == -number
    for _ in range(600):
        if not running(process.pid):
            break
        time.sleep(0.1)
    assert not running(process.pid)


def test_a_look_up_leaves_no_arrays_to_the_garbage_collector(giants):
    import gc

    from hband.joint.posterior import Posteriors

    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(x, Posteriors) for x in gc.get_objects())
        hband.estimate(hband.samples.SPECTRA)
        hband.estimate(giants.head(5), feh="-1+-0.2")
        assert sum(isinstance(x, Posteriors) for x in gc.get_objects()) == before
    finally:
        gc.enable()
