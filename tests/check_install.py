"""Use an installed hband from outside the checkout: `python tests/check_install.py VENV`.

It runs with nothing on PATH, so without a C compiler, and must leave the install as it found it.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from browser import Visitor, chromium, server

venv = Path(sys.argv[1]).resolve()
package = next(venv.glob("lib/*/site-packages/hband"))
assert not any((package.parent / name).exists() for name in ("app.py", "pages", "sample_data"))


def contents():
    return {
        path: path.stat().st_mtime
        for path in package.rglob("*")
        if "__pycache__" not in path.parts and path.is_file()
    }


before, hband, data = contents(), str(venv / "bin" / "hband"), package / "site" / "sample_data"
with tempfile.TemporaryDirectory() as folder:
    options = {"cwd": folder, "env": os.environ | {"PATH": ""}}
    for words in (
        ["fit", data / "giants.csv", "--target", "teff", "--lines", "CO162", "-o", "fit.nc"],
        ["estimate", data / "spectra", "--fit", "fit.nc"],
        ["estimate", "--ew", "CO162=3.1+-0.1"],
        ["report", data / "giants.csv", "--where-it-holds", "-o", "report"],
    ):
        subprocess.run([hband, *words], check=True, **options)
    assert Path(folder, "report", "report.html").stat().st_size > 1e6
    with (
        server([hband, "app", "--no-browser", "--port"], **options) as (url, _),
        chromium() as browser,
    ):
        user = Visitor(browser, url).open().sees("95% HDI").plots(2)
        user.go("Calibrate").choose("Second line", "Fe166").sees("Fe166").plots(1)
assert contents() == before
print("The installed hband works.")
