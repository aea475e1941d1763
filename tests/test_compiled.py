"""The cache of compiled models is optional, and PyTensor is left as it was found."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import filelock
import pytest

from hband.inference import compiled
from hband.inference.nuts import Sampler, run_nuts
from hband.inference.progress import silent

pytestmark = pytest.mark.slow


def tiny():
    import pymc as pm

    with pm.Model() as model:
        pm.Normal("parameters", 3, 0.5, shape=1)
    return model


def test_renamed_internals_cost_only_a_compilation(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("HBAND_CACHE", str(tmp_path))
    monkeypatch.setattr(compiled, "_loaded", {})
    monkeypatch.setattr(compiled, "_fingerprint", lambda key: "0")
    monkeypatch.setattr(compiled, "_FUNCTIONS", ("renamed",))
    stale = b"cnutpie\nRenamedClass\n."  # a pickle of a class that is gone
    (tmp_path / "tiny-0.pickle").write_bytes(compiled.hashlib.sha256(stale).digest() + stale)
    draws, _ = run_nuts(compiled.compiled_model(__name__, "tiny"), Sampler(), silent)
    assert (draws.mean(), draws.std()) == pytest.approx((3, 0.5), abs=0.05)
    assert "cannot be read" in caplog.text and "cannot be written" in caplog.text


def test_a_stored_model_is_known_to_be_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("HBAND_CACHE", str(tmp_path))
    monkeypatch.setattr(compiled, "_loaded", {})
    monkeypatch.setattr(compiled, "_fingerprint", lambda key: "0")
    assert not compiled.is_cached(__name__, "tiny")
    compiled.compiled_model(__name__, "tiny")
    assert compiled.is_cached(__name__, "tiny")


def test_only_a_process_that_must_wait_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HBAND_CACHE", str(tmp_path))
    monkeypatch.setattr(compiled, "_fingerprint", lambda key: "0")
    stored = []
    monkeypatch.setattr(compiled, "_load", lambda path: stored)
    ask = partial(compiled._load_or_compile, (__name__, "tiny"))
    with ThreadPoolExecutor() as pool:
        with filelock.FileLock(tmp_path / "tiny-0.lock"):
            waiting = pool.submit(ask)
            assert not wait([waiting], 1).done
            assert "Compiling" in capsys.readouterr().err
            stored.append("the other process's model")
            assert pool.submit(ask).result(30) is stored  # at once, though the lock is held
        assert waiting.result(30) is stored
    assert "Compiling" not in capsys.readouterr().err


def test_the_users_own_models_keep_their_compiler():
    use = """
from hband.inference.compiled import without_c
with without_c():
    import pytensor
    assert not pytensor.config.cxx and not pytensor.config.blas__ldflags
"""
    report = """
import os, pytensor
config, linker = pytensor.config, pytensor.compile.mode.get_mode("FAST_RUN").linker
print(config.cxx, config.blas__ldflags, type(linker), getattr(linker, "c_thunks", None))
print(os.environ.get("PYTENSOR_FLAGS"))
"""
    env = {name: value for name, value in os.environ.items() if name != "PYTENSOR_FLAGS"}
    plain, after = (
        subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
        for code in (report, use + report)
    )
    assert after == plain and after.endswith("None\n")
