"""The tutorial notebook runs, and what its text says is so."""

import nbformat
import pytest
from astropy.table import Table
from nbclient import NotebookClient

import hband
from hband import samples


@pytest.mark.slow
def test_the_tutorial_runs(tmp_path):
    (tmp_path / "sample_data").symlink_to(samples.DATA)
    (folder := tmp_path / "docs").mkdir()
    notebook = nbformat.read(samples.SITE / "docs" / "tutorial.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    shown = [x.get("data", {}) for cell in notebook.cells for x in cell.get("outputs", [])]
    assert sum("application/vnd.plotly.v1+json" in x for x in shown) == 3

    output = folder / "tutorial_output"
    table = Table.read(output / "stars.mrt", format="ascii.mrt")
    assert list(table["teff"]) == list(hband.estimate(samples.SPECTRA)["teff"])
    assert "@" in (output / "references.bib").read_text()
    applied = hband.estimate(samples.SPECTRA, output / "teff-CO162.nc").set_index("file")
    assert applied.loc["M5_giant.csv", "flags"] and not applied.loc["M67_giant.csv", "flags"]
