"""Compile a PyMC model once for a machine, not once for a process.

Compiling takes 10 to 60 s and sampling a tenth of a second, so the machine code is kept in the
user's cache folder. A later process loads it without importing PyMC.
"""

import contextlib
import dataclasses
import hashlib
import importlib
import importlib.metadata
import os
import pickle
import sys
import tempfile
import threading
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import platformdirs

from hband.errors import HbandError
from hband.io.files import write_atomically

_COMPILERS = ("pymc", "pytensor", "nutpie", "numba", "llvmlite", "numpy", "scipy")
_FUNCTIONS = ("compiled_logp_func", "compiled_expand_func")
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
    with _lock, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if key not in _loaded:
            path = _cache_folder() / f"{builder}-{_fingerprint(key)}.pickle"
            with contextlib.ExitStack() as turn:
                # A process that finds another compiling waits for its result.
                with contextlib.suppress(OSError, NotImplementedError):
                    turn.enter_context(filelock.FileLock(path.with_suffix(".lock")))
                _loaded[key] = _load(path) or _compile(path, module, builder, sizes)
        return _loaded[key]


def _cache_folder() -> Path:
    folder = Path(os.environ.get("HBAND_CACHE") or platformdirs.user_cache_dir("hband"))
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def without_c() -> Any:
    """A context in which PyTensor needs no C compiler, nor a writable home."""
    if "pytensor" not in sys.modules:
        flags = ["cxx="]
        if not os.access(Path.home(), os.W_OK):
            flags.append(f"base_compiledir={tempfile.mkdtemp(prefix='hband-')}")
        os.environ.setdefault("PYTENSOR_FLAGS", ",".join(flags))
    import pytensor

    return pytensor.config.change_flags(cxx="")


def _fingerprint(key: tuple[Any, ...]) -> str:
    from llvmlite import binding

    source = Path(__file__).parents[2].joinpath(*key[0].split(".")).with_suffix(".py")
    versions = [importlib.metadata.version(name) for name in _COMPILERS]
    machine = [binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), sys.version]
    sources = [source.read_bytes(), Path(__file__).read_bytes()]
    return hashlib.sha256(repr([key, versions, machine, sources]).encode()).hexdigest()[:20]


def _start(seed: int | None, size: int) -> np.ndarray:
    """Models are whitened about their peak, so this scatters chains over the posterior."""
    return np.random.default_rng(seed).uniform(-1, 1, size)


def _compile(path: Path, module: str, builder: str, sizes: tuple[int, ...]) -> Any:
    import nutpie

    print("Compiling the model, once on this computer; it may take a minute.", file=sys.stderr)
    with without_c():
        model = getattr(importlib.import_module(module), builder)(*sizes)
        compiled = nutpie.compile_pymc_model(model, freeze_model=False, error_model="numpy")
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
    return _assemble(bare, functions)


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
    return _assemble(bare, functions)


def _assemble(bare: Any, functions: dict[str, Any]) -> Any:
    return dataclasses.replace(
        bare, **functions, initial_point_func=lambda seed=None: _start(seed, bare.n_dim)
    )
