"""A live server that is stopped during a fit leaves nothing behind."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import filelock
import pytest
from browser import CHROMIUM, Visitor, chromium, expect, server

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]


def processes_with(variable):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            found += [int(path.parent.name)] * (variable.encode() in path.read_bytes())
    return found


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it did not happen")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_a_stopped_server_leaves_nothing(tmp_path, stop):
    cache, temporary, log = tmp_path / "cache", tmp_path / "temporary", tmp_path / "log"
    temporary.mkdir()
    options = {
        "env": os.environ | {"HBAND_CACHE": str(cache), "TMPDIR": str(temporary)},
        "start_new_session": True,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    }
    with (
        log.open("w") as errors,
        server(stderr=errors, **options) as (url, process),
        chromium() as browser,
    ):
        page = Visitor(browser, url).open("calibrate").page
        page.get_by_role("combobox", name="Second line", exact=True).click()
        page.get_by_role("option").first.click()
        expect(page.get_by_test_id("stProgress")).to_be_visible()
        wait_until(lambda: log.read_text().count("Compiling") >= 2)
        running = processes_with(f"HBAND_CACHE={cache}")
        assert len(running) >= 4  # the server, two compilers and the fit
        for pid in running:  # shared memory and named semaphores would outlive them
            with contextlib.suppress(OSError):  # a library's brief child may have ended
                assert "/dev/shm" not in Path(f"/proc/{pid}/maps").read_text()
        os.killpg(process.pid, stop)  # as a terminal sends it
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(60)
        assert process.returncode == (0 if stop == signal.SIGINT else -stop)
    wait_until(lambda: not processes_with(f"HBAND_CACHE={cache}"))
    assert not list(temporary.iterdir())
    assert {path.suffix for path in cache.iterdir()} <= {".lock", ".pickle"}
    for path in cache.glob("*.lock"):
        filelock.FileLock(path).acquire(timeout=0).lock.release()
    said = log.read_text().splitlines()
    assert not [x for x in said if not any(y in x for y in ("Compiling", "server started"))]
