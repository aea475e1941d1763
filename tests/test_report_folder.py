"""A report replaces an earlier one, and nothing else, wherever it is stopped."""

import json
import os
import signal
import subprocess
import sys

import pytest

from hband import HbandError
from hband.io import output
from hband.present.report.folder import write_folder

MINE = dict.fromkeys(["notes.txt", "tables/mine.csv", "fits/mine.nc", "plots/a.svg"], b"mine")


def report(label):
    names = ["report.html", "tables/lookup.csv", f"tables/{label}.csv", f"fits/{label}.nc"]
    about = {"command": f"hband report {label}.csv", "files": names}
    return dict.fromkeys(names, label.encode()) | {"settings.json": json.dumps(about).encode()}


OLD, NEW = report("old"), report("new")
KEPT = MINE | {"fits/old.nc": b"old"}
# Sends itself a signal just before its nth change to the folder.
STOPPED = """
import os, signal, sys
from hband.cli.terminal import uninterrupted
from hband.present.report.folder import write_folder

folder, number, left = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])

def count(event, _):
    global left
    if event in ("os.remove", "os.link", "os.rename") and (left := left - 1) == -1:
        os.kill(os.getpid(), number)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
with uninterrupted():
    sys.addaudithook(count)
    write_folder(%r, folder)
"""


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def stopped(folder, number, changes):
    fill(folder, MINE | OLD)
    words = [sys.executable, "-c", STOPPED % NEW, folder, str(int(number)), str(changes)]
    assert subprocess.run(words, capture_output=True).returncode == -number
    return held(folder)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs files without names")
@pytest.mark.parametrize("changes", range(len(OLD) + len(NEW)))
def test_a_kill_leaves_files_of_one_report_and_the_next_run_mends_it(changes, tmp_path):
    left = stopped(tmp_path, signal.SIGKILL, changes)
    assert KEPT.items() <= left.items()
    ours = left.items() - KEPT.items()
    assert ours <= OLD.items() or ours <= NEW.items()
    assert "report.html" not in left or left in (KEPT | OLD, KEPT | NEW)
    write_folder(report("third"), tmp_path)
    fits = {name: content for name, content in left.items() if name.startswith("fits")}
    assert held(tmp_path) == MINE | fits | report("third")


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_gentler_signal_waits_for_the_whole_report(number, tmp_path):
    assert stopped(tmp_path, number, 2) == KEPT | NEW


@pytest.mark.skipif(sys.platform != "linux", reason="needs files without names")
def test_a_full_disk_leaves_the_earlier_report(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    fill(tmp_path, OLD)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(HbandError, match="No space left"):
        write_folder(NEW, tmp_path)
    assert held(tmp_path) == OLD


@pytest.mark.parametrize("unnamed", [True, False])
def test_renewal_keeps_a_users_files_and_permissions(unnamed, tmp_path, monkeypatch):
    if not unnamed:
        monkeypatch.setattr(output, "_unnamed_file", lambda folder: None)
    fill(tmp_path, MINE | OLD | {"fits/new.nc": b"left by an earlier report"})
    (tmp_path / "tables/mine.csv").chmod(0o444)
    (tmp_path / "report.html").chmod(0o600)
    write_folder(NEW, tmp_path)
    assert held(tmp_path) == KEPT | NEW
    assert (tmp_path / "report.html").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "files",
    [
        OLD | {"tables/new.csv": b"mine"},
        MINE | {"settings.json": b'{"files": ["tables/mine.csv"]}'},
    ],
)
def test_a_users_file_with_a_reports_name_is_refused(files, tmp_path):
    fill(tmp_path, files)
    with pytest.raises(HbandError, match="would replace"):
        write_folder(NEW, tmp_path)
    assert held(tmp_path) == files


def test_a_manifest_reaches_no_file_outside_the_reports_folders(tmp_path):
    about = {"command": "hband report x", "files": ["notes.txt", "tables/../plots/a.svg"]}
    fill(tmp_path, MINE | {"settings.json": json.dumps(about).encode()})
    write_folder(NEW, tmp_path)
    assert held(tmp_path) == MINE | NEW
