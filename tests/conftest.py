import io
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings
from streamlit.testing.v1 import AppTest

import hband
from hband import cli, samples

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def library():
    """The real spectra, which are not ours to ship: see sample_data/README.md."""
    folder = Path(os.environ.get("HBAND_SPECTRA", samples.SITE.parent / "shared" / "data"))
    if not (folder / "reference_ew.csv").exists():
        pytest.skip("needs the spectral libraries; set HBAND_SPECTRA")
    return folder


@pytest.fixture
def giants():
    return hband.sample_catalog()


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def table(self):
        assert self.code == 0, self.err
        return pd.read_csv(io.StringIO(self.out), dtype={"star": str})

    @property
    def refusal(self):
        """The one line that a user's mistake must end with."""
        last = self.err.splitlines()[-1]
        assert (self.code, self.out) == (2, "")
        assert last.startswith("hband: ") and self.err.count("hband: ") == 1
        return last


@pytest.fixture
def command(capfd):
    def run(*words):
        capfd.readouterr()
        return Outcome(cli.main([str(word) for word in words]), *capfd.readouterr())

    return run


@pytest.fixture
def page():
    """Opens a page through app.py, without a browser."""

    def open_page(name, **state):
        app = AppTest.from_file(str(samples.SITE / "app.py"), default_timeout=120)
        for key, value in state.items():
            app.session_state[key] = value
        app.run()
        if name != "lookup":
            app.switch_page(f"pages/{name}.py").run()
        assert not app.exception
        return app

    return open_page
