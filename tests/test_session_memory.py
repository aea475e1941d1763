"""A session holds what its user can come back to, and no more."""

import gc
import weakref
from dataclasses import replace

import pytest
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.testing.v1 import AppTest
from workspaces import holding

from hband.dashboard.jobs import background
from hband.dashboard.jobs.queue import Job
from hband.dashboard.workspace import Upload
from hband.io.files import File, gather
from hband.present.single_lines import paper_forms


@pytest.fixture
def submitted(monkeypatch):
    """Weak references to the jobs, each of which ends at once with a shipped fit."""
    jobs, fit = [], next(iter(paper_forms().values()))

    def submit(owner, task, quick):
        job = Job(owner, None)
        job.finish(replace(fit))
        jobs.append(weakref.ref(job))
        return job

    monkeypatch.setattr(background, "warm_up", lambda: None)
    monkeypatch.setattr(background, "_submit", submit)
    return jobs


def table(stars):
    return File.holding("mine.csv", stars.to_csv(index=False).encode())


def choose(app, line):
    assert not app.selectbox("line_teff").set_value(line).run().exception


def test_fits_are_kept_until_their_catalog_is_replaced(page, giants, submitted):
    app = page("catalog", workspace=holding("catalog", [table(giants)]))
    app.switch_page("pages/calibrate.py").run()
    for line in ("CO156", "CO162", "CO156"):
        choose(app, line)
    assert len(submitted) == 2
    app.session_state["workspace"].uploads["catalog"] = Upload([table(giants[1:])])
    app.switch_page("pages/catalog.py").run().switch_page("pages/calibrate.py").run()
    app.run()  # Streamlit holds the state of one run before
    gc.collect()
    assert [job() is not None for job in submitted] == [False, False, True]


def test_only_earlier_fits_expire(page, giants, submitted, monkeypatch):
    monkeypatch.setattr(background, "_EARLIER_FITS_KEPT", 1)
    app = page("catalog", workspace=holding("catalog", [table(giants)]))
    app.switch_page("pages/calibrate.py").run()
    for line, fits in (("CO156", 2), ("CO162", 2), ("CO164", 3), ("CO156", 4)):
        choose(app, line)
        assert len(submitted) == fits


def test_the_server_frees_an_upload_that_no_uploader_lists(monkeypatch):
    def script():
        import streamlit as st

        from hband.dashboard import internals

        internals.release_uploads()
        if not st.toggle("Leave"):
            st.file_uploader("Files", accept_multiple_files=True, key="files")

    freed = []
    monkeypatch.setattr(MemoryUploadedFileManager, "remove_file", lambda *x: freed.append(x[-1]))
    app = AppTest.from_function(script, default_timeout=60).run()
    app.file_uploader[0].set_value([("x.csv", b"star", "text/csv")]).run().run()
    (file,) = app.session_state["files"]
    assert not freed
    app.toggle[0].set_value(True).run().run()
    assert freed == [file.file_id]


def test_uploads_are_freed_without_the_garbage_collector():
    gc.disable()
    try:
        files = gather([File.holding(name, b"1,2") for name in ("a.csv", "b.csv")])
        neighbour = weakref.ref(files[0].sibling("b.csv"))
        assert neighbour().read() == b"1,2"
        del files
        assert neighbour() is None
    finally:
        gc.enable()
