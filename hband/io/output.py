"""Writes that cannot half-happen, and the files that they must leave alone."""

import contextlib
import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from hband.errors import HbandError
from hband.io.files import STDIN, PathLike


def check_replaceable(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse a file that is read-only, or is one of the `inputs` or in a folder among them."""
    if not Path(path).is_file():
        return
    for given in filter(None, inputs):
        source = Path(STDIN if given == "-" else given)
        if source.exists() and source.samefile(path):
            raise HbandError(f"{path} is an input; write the result under another name.")
        if source.resolve() in Path(path).resolve().parents:
            raise HbandError(f"{path} is among the inputs in {source}; write it elsewhere.")
    # Renaming over a file needs no right to write to it, and root has every right.
    if not os.access(path, os.W_OK) or not Path(path).stat().st_mode & 0o222:
        raise HbandError(f"{path} is read-only; write the result under another name.")


def is_stream(path: PathLike) -> bool:
    """A pipe, or a device such as /dev/null, which is written to and never replaced."""
    opened = os.fspath(path).startswith(("/dev/stdout", "/dev/fd/"))
    return opened or (Path(path).exists() and not Path(path).is_file())


def write_atomically(path: PathLike, data: bytes | memoryview) -> None:
    """Replace `path` with `data` whole, or leave it as it was."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{secrets.token_hex(6)}.part"
    try:
        if is_stream(path):
            with Path(path).open("ab") as stream:
                stream.write(data)
            return
        check_replaceable(path)
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise HbandError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
