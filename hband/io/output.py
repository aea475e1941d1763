"""Writes that cannot half-happen, and the files that they must leave alone."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from hband.errors import HbandError
from hband.io.files import STDIN, PathLike

_OPEN_FILES = "/proc/self/fd"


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
    with replacing(path) as stream:
        stream.write(data)


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """A stream whose content replaces `path` whole, unless an error or a signal comes first."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{secrets.token_hex(6)}.part"
    try:
        if is_stream(path):
            with Path(path).open("ab") as stream:
                yield stream
            return
        check_replaceable(path)
        unnamed = _unnamed_file(target.parent)
        with unnamed or draft.open("xb") as stream:
            if target.exists():
                os.chmod(stream.fileno() if unnamed else draft, target.stat().st_mode)  # noqa: PTH101
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            if unnamed:
                # A link cannot replace a file, so for an instant the draft has a name of its own.
                _name(stream, draft)
        draft.replace(target)
    except OSError as error:
        raise HbandError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def replace_together(old: Sequence[Path], new: Mapping[Path, bytes]) -> None:
    """Remove the `old` files, then add the `new`, each in order, so that the two never mix.

    Where files can be unnamed, all of the new are on the disk before any of the old goes.
    """
    modes = {path: path.stat().st_mode for path in old if path.exists()}
    with contextlib.ExitStack() as stack:
        drafts = {}
        for path, content in new.items():
            if draft := _unnamed_file(path.parent):
                drafts[path] = stack.enter_context(draft)
                draft.write(content)
                draft.flush()
                os.fsync(draft.fileno())
        if len(drafts) == len(new):
            # Removing a file that is open frees its blocks only later, so the exchange is brief.
            with contextlib.suppress(OSError):
                for path in modes:
                    stack.enter_context(path.open("rb"))
        for path in old:
            path.unlink(missing_ok=True)
        for path, content in new.items():
            if path in drafts:
                with drafts[path] as draft:
                    _name(draft, path)
            else:
                write_atomically(path, content)
            if path in modes:
                path.chmod(modes[path])


def _name(unnamed: IO[bytes], path: Path) -> None:
    # Only when given a descriptor does Python follow the link in /proc.
    os.link(f"{_OPEN_FILES}/{unnamed.fileno()}", path, src_dir_fd=unnamed.fileno())


def _unnamed_file(folder: Path) -> IO[bytes] | None:
    """A file that goes with the process, even a killed one. Linux has them, on most disks."""
    if hasattr(os, "O_TMPFILE") and Path(_OPEN_FILES).is_dir():
        with contextlib.suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
