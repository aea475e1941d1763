"""Compile a PyMC model once for a machine, not once for a process.

Compiling takes 10 to 60 s and sampling a tenth of a second, so the machine code is kept in the
user's cache folder. A later process loads it without importing PyMC. That relies on
internals of numba and nutpie; where they fail, each process compiles in the ordinary way.
"""

import contextlib
import dataclasses
import hashlib
import importlib
import importlib.metadata
import logging
import os
import pickle
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import platformdirs

from hband.errors import HbandError, quietly
from hband.io.output import write_atomically

_COMPILERS = ("pymc", "pytensor", "nutpie", "numba", "llvmlite", "numpy", "scipy")
_FUNCTIONS = ("compiled_logp_func", "compiled_expand_func")
_FUSION_LIMIT = "pytensor.tensor.rewriting.elemwise.elemwise_max_operands_fct"
_log = logging.getLogger(__name__)
_lock = threading.Lock()
_loaded: dict[tuple[Any, ...], Any] = {}


@dataclass(frozen=True)
class _MachineCode:
    """What nutpie needs of a numba cfunc: an address, and an owner that keeps it valid."""

    address: int
    library: Any


def compiled_model(module: str, builder: str, *sizes: int) -> Any:
    """nutpie's compiled form of the model that `builder(*sizes)` in `module` returns."""
    key = (module, builder, *sizes)
    with _lock, quietly():
        if key not in _loaded:
            _loaded[key] = _load_or_compile(key)
        return _loaded[key]


def is_cached(*key: Any) -> bool:
    """Whether `compiled_model(*key)` has been compiled on this machine."""
    with _optional("read"):
        return _path(key).exists()
    return False


def _path(key: tuple[Any, ...]) -> Path:
    return cache_folder() / f"{key[1]}-{_fingerprint(key)}.pickle"


def _load_or_compile(key: tuple[Any, ...]) -> Any:
    path = None
    with _optional("read"):
        if model := _load(path := _path(key)):
            return model
    print("Compiling the model, once on this computer; it may take a minute.", file=sys.stderr)
    with contextlib.ExitStack() as turn:
        if path:
            # A process that finds another compiling waits for its result.
            with contextlib.suppress(OSError, NotImplementedError):
                turn.enter_context(filelock.FileLock(path.with_suffix(".lock")))
            with _optional("read"):
                if model := _load(path):
                    return model
        model = _compile(*key)
        with _optional("written"):
            model = _with_start(model)
            if path:
                _store(path, model)
        return model


@contextlib.contextmanager
def _optional(action: str) -> Iterator[None]:
    """The cache only saves time, so no fault in it may stop a fit."""
    try:
        yield
    except Exception as error:
        _log.warning("The cache of compiled models cannot be %s: %r", action, error)


def cache_folder() -> Path:
    folder = Path(os.environ.get("HBAND_CACHE") or platformdirs.user_cache_dir("hband"))
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def without_c() -> Any:
    """A context in which PyTensor needs no C compiler. Its settings return afterwards."""
    if "pytensor" not in sys.modules and not os.access(Path.home(), os.W_OK):
        _import_without_home()
    import pytensor

    # PyTensor looks for BLAS once. With the compiler off it would find none, and remember that.
    return pytensor.config.change_flags(cxx="", blas__ldflags="")


def _import_without_home() -> None:
    """PyTensor makes a folder in the home on import, and only the environment can move it."""
    if "PYTENSOR_FLAGS" in os.environ:
        return
    os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={tempfile.mkdtemp(prefix='hband-')}"
    try:
        importlib.import_module("pytensor")
    finally:
        del os.environ["PYTENSOR_FLAGS"]


def _fingerprint(key: tuple[Any, ...]) -> str:
    from llvmlite import binding

    package = Path(__file__).parents[2].joinpath(*key[0].split(".")).parent
    versions = [importlib.metadata.version(name) for name in _COMPILERS]
    machine = [binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), sys.version]
    sources = [path.read_bytes() for path in (*sorted(package.glob("*.py")), Path(__file__))]
    return hashlib.sha256(repr([key, versions, machine, sources]).encode()).hexdigest()[:20]


def _start(seed: int | None, size: int) -> np.ndarray:
    """Models are whitened about their peak, so this scatters chains over the posterior."""
    return np.random.default_rng(seed).uniform(-1, 1, size)


def _compile(module: str, builder: str, *sizes: int) -> Any:
    with without_c():
        from unittest import mock

        import nutpie

        model = getattr(importlib.import_module(module), builder)(*sizes)
        # Without a C compiler PyTensor fuses no more operands than NumPy takes; numba takes any.
        with mock.patch(_FUSION_LIMIT, lambda node: 1024, create=True):
            return nutpie.compile_pymc_model(model, freeze_model=False, error_model="numpy")


def _store(path: Path, compiled: Any) -> None:
    functions = {name: getattr(compiled, name) for name in _FUNCTIONS}
    bare = dataclasses.replace(
        compiled,
        **dict.fromkeys([*_FUNCTIONS, "logp_func", "expand_func", "initial_point_func"]),
        dims=dict(compiled.dims),
    )
    if all(_stands_alone(function._library) for function in functions.values()):
        code = {
            name: (function.native_name, function._library.serialize_using_object_code())
            for name, function in functions.items()
        }
        content = pickle.dumps((bare, code))
        with contextlib.suppress(HbandError):
            write_atomically(path, hashlib.sha256(content).digest() + content)


def _stands_alone(library: Any) -> bool:
    """Code that holds addresses of this process, or calls into Python, is no use to another."""
    return not library.has_dynamic_globals and "@PyObject_Call" not in library.get_llvm_str()


def _load(path: Path) -> Any:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    if stored[:32] != hashlib.sha256(stored[32:]).digest():
        return None
    from numba.core.registry import cpu_target
    from numba.core.runtime import rtsys

    rtsys.initialize(cpu_target.target_context)
    bare, code = pickle.loads(stored[32:])
    functions = {}
    for name, (symbol, state) in code.items():
        library = cpu_target.target_context.codegen().unserialize_library(state)
        functions[name] = _MachineCode(library.get_pointer_to_function(symbol), library)
    return _with_start(dataclasses.replace(bare, **functions))


def _with_start(model: Any) -> Any:
    return dataclasses.replace(
        model, initial_point_func=lambda seed=None: _start(seed, model.n_dim)
    )
