"""Commands on inputs of growing size, with their peak memory."""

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
    except (OSError, IndexError):
        return 0.0
    return int(own) / 1024 + sum(map(memory, children))


def cost(*words: object) -> str:
    start, peak = time.perf_counter(), 0.0
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*HBAND, *map(str, words)], stdout=quiet, stderr=quiet) as process:
        while process.poll() is None:
            peak = max(peak, memory(process.pid))
            time.sleep(0.1)
    assert process.returncode == 0, words
    return f"{time.perf_counter() - start:.1f} s, {peak:.0f} MB"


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
    files = [path.resolve() for paths in data.spectra().values() for path in paths]
    rows = []
    for share in (10, 1):
        stars = data.saved(data.catalog(100_000 // share), folder / "fit.csv")
        rows.append(
            (f"Fit {100_000 // share:,} stars", cost("fit", stars, *_FIT, "-o", folder / "fit.nc"))
        )
        stars = data.saved(data.catalog(1_000_000 // share), folder / "many.csv")
        rows.append(
            (
                f"Look up {1_000_000 // share:,} stars",
                cost("estimate", stars, "-o", folder / "out.csv"),
            )
        )
        (night := folder / f"night{share}").mkdir()
        for number in range(10_000 // share):
            original = files[number % len(files)]
            (night / f"{number}{original.suffix}").symlink_to(original)
        rows.append(
            (
                f"Measure {10_000 // share:,} spectra",
                cost("measure", night, "-o", folder / "out.csv"),
            )
        )
    return pd.DataFrame(
        [rows[i] for i in (0, 3, 1, 4, 2, 5)], columns=["Command", "Time and memory"]
    )
