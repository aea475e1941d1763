"""Named bytes from paths, uploads, folders and archives; and writes that cannot half-happen."""

import gzip
import io
import os
import secrets
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from hband.errors import HbandError, reading
from hband.io import limits

PathLike = str | os.PathLike[str]

_DATA_SUFFIXES = {
    *(".fits", ".fit", ".fts", ".fz", ".csv", ".tsv", ".txt", ".dat", ".ascii", ".asc", ".ecsv"),
    *(".tbl", ".mrt", ".vot", ".xml", ".xlsx", ".parquet", ".spec", ".gz", ".zip"),
}
_DEFLATE_MAX_RATIO = 1032


@dataclass(frozen=True)
class File:
    """A file's name, and a way to get its bytes when they are needed."""

    name: str
    fetch: Callable[[], bytes]

    @classmethod
    def of(cls, source: "File | PathLike") -> "File":
        if isinstance(source, File):
            return source
        path = Path(source)
        if not path.exists():
            raise HbandError(f"There is no file {path}.")
        return cls(path.name, path.read_bytes)

    @classmethod
    def holding(cls, name: str, data: bytes) -> "File":
        return cls(name, partial(bytes, data))

    def read(self) -> bytes:
        """The content, unpacked if it is gzip."""
        with reading(self.name, "a file"):
            data = self.fetch()
            if data.startswith(b"\x1f\x8b"):
                if len(data) * _DEFLATE_MAX_RATIO > limits.UNPACKED_BYTES:
                    # Seeking counts the bytes without keeping them.
                    stream = gzip.GzipFile(fileobj=io.BytesIO(data))
                    check_unpacked(self.name, stream.seek(limits.UNPACKED_BYTES + 1))
                data = gzip.decompress(data)
        if not data or data.isspace():
            raise HbandError(f"{self.name} is empty.")
        return data


def check_unpacked(name: str, size: int) -> None:
    limits.refuse_beyond(limits.UNPACKED_BYTES, size, name, "bytes once unpacked")


def open_zip(name: str, data: bytes) -> zipfile.ZipFile:
    with reading(name, "a zip archive"):
        archive = zipfile.ZipFile(io.BytesIO(data))
    check_unpacked(name, sum(member.file_size for member in archive.infolist()))
    return archive


def gather(
    sources: "Iterable[File | PathLike]", besides: Iterable[PathLike | None] = ()
) -> list[File]:
    """Every data file in these files, folders and zip archives, in order.

    A folder's files that are named in `besides` have another use, and are passed over.
    """
    taken = {Path(path).resolve() for path in besides if path}
    return [file for source in sources for file in _expand(source, taken)]


def _expand(source: "File | PathLike", taken: set[Path]) -> Iterator[File]:
    if not isinstance(source, File) and Path(source).is_dir():
        root = Path(source)
        paths = [p for p in sorted(root.rglob("*")) if _is_data(p.relative_to(root).as_posix())]
        paths = [path for path in paths if not taken or path.resolve() not in taken]
        if not paths:
            raise HbandError(f"The folder {root} holds no spectra or tables.")
        yield from gather(path for path in paths if path.is_file())
        return
    file = File.of(source)
    if not file.name.lower().endswith(".zip"):
        yield file
        return
    try:
        archive = open_zip(file.name, file.read())
        members = [name for name in sorted(archive.namelist()) if _is_data(name)]
        if not members:
            raise HbandError(f"{file.name} holds no spectra or tables.")
    except HbandError as error:
        # Like any bad file, a bad archive fails when it is read, and the batch goes on.
        yield File(file.name, partial(_fail, error))
        return
    for member in members:
        yield File(PurePosixPath(member).name, partial(archive.read, member))


def _fail(error: HbandError) -> bytes:
    raise error


def _is_data(relative: str) -> bool:
    path = PurePosixPath(relative)
    hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
    return not hidden and path.suffix.lower() in _DATA_SUFFIXES


def stem(name: str) -> str:
    """A file name without its format and compression endings."""
    path = PurePosixPath(name.replace("\\", "/"))
    while path.suffix.lower() in _DATA_SUFFIXES:
        path = path.with_suffix("")
    return path.name


def write_atomically(path: PathLike, data: bytes | memoryview) -> None:
    """Replace `path` with `data` whole, or leave it as it was."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.part")
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A pipe or a device such as /dev/null must be written to, never replaced.
            Path(path).write_bytes(data)
            return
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
        if draft.exists():
            draft.unlink()
