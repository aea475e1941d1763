"""Commands on inputs of growing size, with their peak memory."""

import os
import subprocess
import time
from pathlib import Path

import pandas as pd

from benchmarks import data
from benchmarks.work import HBAND
from hband import samples

_FIT = ["--target", "teff", "--lines", "CO162"]


def memory(pid: int) -> float:
    """MB used by a process and its children, counting shared pages once. Linux only."""
    try:
        own = Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for path in lists for child in path.read_text().split()]
    except OSError, IndexError:
        return 0.0
    return int(own) / 1024 + sum(map(memory, children))


def cost(*words: object) -> str:
    start, before, peak = time.perf_counter(), os.times(), 0.0
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*HBAND, *map(str, words)], stdout=quiet, stderr=quiet) as process:
        while process.poll() is None:
            peak = max(peak, memory(process.pid))
            time.sleep(0.25)
    assert process.returncode == 0, words
    seconds, busy = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
    return f"{seconds:.1f} s, {busy:.1f} s of CPU, {peak:.0f} MB"


def every_command(folder: Path) -> pd.DataFrame:
    large = data.saved(data.catalog(45_800), folder / "large.csv")
    commands: dict[str, list[object]] = {
        "fit": ["fit", *_FIT, "-o", folder / "fit.nc"],
        "fit --by-metallicity": ["fit", *_FIT, "--by-metallicity"],
        "fit --joint": ["fit", "--joint"],
        "estimate": ["estimate"],
        "estimate --fit": ["estimate", "--fit", folder / "fit.nc"],
        "report --draws 500": ["report", "--draws", 500, "-o", folder / "report"],
    }
    rows = [
        (name, *(cost(*words, x) for x in (samples.CATALOG, large)))
        for name, words in commands.items()
    ]
    return pd.DataFrame(rows, columns=["Command", "Sample", "45,800 stars"])


def growth(folder: Path) -> pd.DataFrame:
    files = [path for paths in data.spectra().values() for path in paths]
    complete = data.saved(data.catalog(100_000, complete=True), folder / "complete.csv")
    fit, out = folder / "fit.nc", ["-o", folder / "out.csv"]

    def costs(share: int) -> dict[str, str]:
        stars = data.saved(data.catalog(100_000 // share), folder / "fit.csv")
        most = data.repeated(complete, 50 // share, folder / "most.csv")
        night = data.linked(files, 100_000 // share, folder / f"night{share}")
        return {
            "Fit 100,000 stars": cost("fit", stars, *_FIT, "-o", fit),
            "Look up 5,000,000 stars": cost("estimate", most, *out),
            "Look up 5,000,000 stars in a relation": cost("estimate", most, "--fit", fit, *out),
            "Measure 100,000 spectra": cost("measure", night, *out),
            "Look up 100,000 spectra": cost("estimate", night, *out),
        }

    table = pd.DataFrame({"At a tenth of the size": costs(10), "In full": costs(1)})
    return table.rename_axis("Work").reset_index()
