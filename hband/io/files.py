"""Named bytes from paths, pipes, uploads, folders and archives."""

import gzip
import io
import os
import re
import stat
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO

from hband.errors import HbandError, reading
from hband.io import limits, paging

PathLike = str | os.PathLike[str]
# Called with the name of a file that is passed over, and the reason.
Skip = Callable[[str, str], None]

DATA_SUFFIXES = {
    *(".fits", ".fit", ".fts", ".fz", ".csv", ".tsv", ".txt", ".dat", ".ascii", ".asc", ".ecsv"),
    *(".tbl", ".mrt", ".vot", ".xml", ".xlsx", ".parquet", ".spec", ".gz", ".zip"),
}
STDIN = "/dev/stdin"
_DEFLATE_MAX_RATIO = 1032
_GZIP_START = b"\x1f\x8b"


@dataclass(frozen=True)
class File:
    """A file's name, and a way to get its bytes when they are needed."""

    name: str
    fetch: Callable[[], bytes]
    path: str = ""  # with all the folders and archives that are known to hold it
    beside: Callable[[str], File | None] | None = field(default=None, compare=False, repr=False)
    on_disk: Path | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        # Python holds a name's bytes that are not UTF-8 as surrogates, which no table can store.
        for part, text in (("name", self.name), ("path", self.path or self.name)):
            object.__setattr__(self, part, re.sub("[\ud800-\udfff]", "\ufffd", text))

    @classmethod
    def of(cls, source: File | PathLike) -> File:
        """`-` is standard input. A pipe is read at once, because it can be read only once."""
        if isinstance(source, File):
            return source
        if os.fspath(source) in ("-", STDIN):
            return _piped("stdin", sys.stdin.buffer if sys.stdin else io.BytesIO())
        path = Path(source)
        try:
            if _kind(path) == stat.S_IFIFO:
                with path.open("rb") as stream:
                    return _piped(path.name, stream)
            path.lstat()
        except FileNotFoundError:
            raise HbandError(f"There is no file {path}.") from None
        except OSError as error:
            raise _unreadable(str(path), error) from error
        return _on_disk(path)

    @classmethod
    def holding(cls, name: str, data: bytes) -> File:
        return cls(name, partial(bytes, data))

    def sibling(self, name: str) -> File | None:
        """The file of that name in the same folder, archive or upload, if there is one."""
        return self.beside(PurePosixPath(name).name) if self.beside else None

    def read(self) -> bytes:
        """The content, unpacked if it is gzip."""
        with reading(self.name, "a file"):
            try:
                data = self.fetch()
            except OSError as error:
                raise _unreadable(self.name, error) from error
            if data.startswith(_GZIP_START):
                if len(data) * _DEFLATE_MAX_RATIO > limits.UNPACKED_BYTES:
                    # Seeking counts the bytes without keeping them.
                    stream = gzip.GzipFile(fileobj=io.BytesIO(data))
                    check_unpacked(self.name, stream.seek(limits.UNPACKED_BYTES + 1))
                data = gzip.decompress(data)
        if not data or data.isspace():
            raise HbandError(f"{self.name} is empty.")
        return data

    def content(self) -> paging.Content:
        """As `read`, but a large file is left on its disk."""
        with suppress(OSError):  # `read` words the reason
            if self.on_disk and paging.worth_paging(self.on_disk.stat().st_size):
                with self.on_disk.open("rb") as stream:
                    if stream.read(2) != _GZIP_START:
                        return paging.mapped(stream)
        return self.read()


@dataclass(frozen=True)
class _Archive:
    """A zip file, which each process that reads its members opens for itself."""

    file: File

    @cached_property
    def opened(self) -> zipfile.ZipFile:
        return open_zip(self.file.name, self.file.content())

    def read(self, position: int) -> bytes:
        return self.opened.read(self.opened.infolist()[position])

    def __reduce__(self) -> tuple[type, tuple[File]]:
        return _Archive, (self.file,)


def _unreadable(name: str, error: OSError) -> HbandError:
    return HbandError(f"{name} cannot be read: {error.strerror or 'it is damaged'}.")


def _on_disk(path: Path) -> File:
    whole = Path(os.path.normpath(path.absolute()))  # a link keeps its own name
    return File(whole.name, path.read_bytes, whole.as_posix(), partial(_beside, path), path)


def _beside(path: Path, name: str) -> File | None:
    return _on_disk(path.parent / name) if (path.parent / name).is_file() else None


def _piped(name: str, stream: IO[bytes]) -> File:
    held = io.BytesIO()
    while chunk := stream.read(1 << 20):
        check_unpacked(name, held.tell() + len(chunk))
        held.write(chunk)
    data = held.getvalue()
    # No ending tells an archive from a workbook, which is a zip that holds this member.
    archive = data.startswith(b"PK\x03\x04") and b"[Content_Types].xml" not in data
    return File.holding(name + ".zip" * archive, data)


def check_unpacked(name: str, size: int) -> None:
    limits.refuse_beyond(limits.UNPACKED_BYTES, size, name, "bytes once unpacked")


def open_zip(name: str, data: paging.Content) -> zipfile.ZipFile:
    with reading(name, "a zip archive"):
        archive = zipfile.ZipFile(paging.as_stream(data))
    check_unpacked(name, sum(member.file_size for member in archive.infolist()))
    return archive


def stem(name: str) -> str:
    """A file name without its format and compression endings."""
    path = PurePosixPath(name.replace("\\", "/"))
    while path.suffix.lower() in DATA_SUFFIXES:
        path = path.with_suffix("")
    return path.name


def gather(
    sources: Iterable[File | PathLike],
    besides: Iterable[PathLike] = (),
    skip: Skip = lambda name, reason: None,
) -> list[File]:
    """Every data file in these files, folders and zip archives, in order.

    A folder's files that are named in `besides` have another use. A folder or archive that
    cannot be opened stays in the list, and fails like any bad file when it is read.
    """
    taken = {os.path.realpath(path) for path in besides}
    files: list[File] = []
    for source in sources:
        if not isinstance(source, File) and _is_folder(Path(source)):
            found = list(_walk(Path(source), Path(source), set(taken), skip))
            empty = HbandError(f"The folder {source} holds no spectra or tables.")
            found = found or [_failing(_on_disk(Path(source)), empty)]
        else:
            found = [File.of(source)]
        files += [member for file in found for member in _unzipped(file, skip)]
    return _together(files)


def _kind(path: Path) -> int | None:
    """None if it cannot be looked at; reading it then says why."""
    try:
        return stat.S_IFMT(path.stat().st_mode)
    except OSError:
        return None


def _is_folder(path: Path) -> bool:
    return _kind(path) == stat.S_IFDIR


def _walk(folder: Path, root: Path, seen: set[str], skip: Skip) -> Iterator[File]:
    seen.add(os.path.realpath(folder))
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        yield _failing(_on_disk(folder), _unreadable(f"The folder {folder}", error))
        return
    for path in paths:
        inside = path.relative_to(root).as_posix()
        if os.path.realpath(path) in seen:
            skip(inside, "read already")
        elif _is_folder(path) and not _is_hidden(inside):
            yield from _walk(path, root, seen, skip)
        elif reason := _why_not_data(inside):
            skip(inside, reason)
        elif _kind(path) not in (stat.S_IFREG, None):
            skip(inside, "not an ordinary file")
        else:
            yield _on_disk(path)


def _unzipped(file: File, skip: Skip) -> list[File]:
    if not file.name.lower().endswith(".zip"):
        return [file]
    archive = _Archive(file)
    try:
        listed = archive.opened.infolist()
    except HbandError as error:
        return [_failing(file, error)]
    members = []
    for position, member in sorted(enumerate(listed), key=lambda pair: pair[1].filename):
        inside = member.filename.replace("\\", "/")
        if inside.endswith("/"):
            continue
        if reason := _why_not_data(inside):
            skip(inside, reason)
        else:
            fetch = partial(archive.read, position)
            members.append(File(PurePosixPath(inside).name, fetch, f"{file.path}/{inside}"))
    return members or [_failing(file, HbandError(f"{file.name} holds no spectra or tables."))]


def _together(files: list[File]) -> list[File]:
    """Members of an archive, and uploads, have no folder on disk to find each other in."""
    folders: dict[PurePosixPath, dict[str, File]] = {}
    result = []
    for file in files:
        if not file.beside:
            path = PurePosixPath(file.path)
            folder = folders.setdefault(path.parent, {})
            # The folder's own copy does not refer back, or an upload would outlast its use.
            folder[path.name], file = file, replace(file, beside=folder.get)
        result.append(file)
    return result


def told_apart(files: list[File]) -> list[File]:
    """If two files share a name, all are named by their paths from the folder that they share."""
    if len({file.name for file in files}) == len({file.path for file in files}):
        return files
    paths = [file.path.split("/") for file in files]
    levels = zip(*(path[:-1] for path in paths), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return [replace(x, name="/".join(path[shared:])) for x, path in zip(files, paths, strict=True)]


def _failing(file: File, error: HbandError) -> File:
    # A path in the message may hold bytes that are not UTF-8.
    message = str(error).encode(errors="replace").decode()
    return replace(file, fetch=partial(_fail, message), on_disk=None)


def _fail(message: str) -> bytes:
    raise HbandError(message)


def _is_hidden(inside: str) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(inside).parts)


def _why_not_data(inside: str) -> str:
    if _is_hidden(inside):
        return "hidden"
    known = PurePosixPath(inside).suffix.lower() in DATA_SUFFIXES
    return "" if known else "not named as a spectrum or table"
