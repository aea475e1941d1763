"""Long columns kept in temporary files, which the operating system reads in as they are used.

A table is still whole to the code that reads it, so nothing depends on where a block ends. The
files have no names, so none outlives the process, however that ends.
"""

import io
import mmap
import pickle
import tempfile
import threading
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hband.errors import HbandError

Content = bytes | mmap.mmap
BLOCK_BYTES = 1 << 21  # anything smaller is simply held in memory
_MOST_MAPPED = 150  # each takes a file descriptor, of which macOS allows 256
_RELEASE_SECONDS = 0.02
_ALIGNMENT = 16  # bytes
_maps: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_lock = threading.Lock()
_releasing = threading.Event()


def worth_paging(size: int) -> bool:
    return size > BLOCK_BYTES and len(_maps) < _MOST_MAPPED


def mapped(file: IO[bytes]) -> mmap.mmap:
    """An open file's content. It stays valid once the file is closed."""
    file.flush()
    access = mmap.ACCESS_WRITE if file.writable() else mmap.ACCESS_READ
    content = mmap.mmap(file.fileno(), 0, access=access)
    with _lock:
        _maps.add(content)
        if hasattr(mmap, "MADV_DONTNEED") and not _releasing.is_set():
            _releasing.set()
            threading.Thread(target=_release_pages, daemon=True).start()
    return content


def _release_pages() -> None:
    """A page that was read once would count as this process's until memory ran short."""
    while _release_once():
        time.sleep(_RELEASE_SECONDS)


def _release_once() -> bool:
    with _lock:
        for content in _maps:
            content.madvise(mmap.MADV_DONTNEED)  # a shared map loses nothing by it
        if not _maps:
            _releasing.clear()
        return _releasing.is_set()


def as_stream(data: Content) -> Any:
    """For libraries that take an open file. Nothing is copied."""
    return io.BytesIO(data) if isinstance(data, bytes) else pa.BufferReader(data)


@contextmanager
def _scratch() -> Iterator[IO[bytes]]:
    try:
        with tempfile.TemporaryFile() as file:
            yield file
    except OSError as error:
        raise HbandError(
            f"A large job needs room for temporary files: {error.strerror}. "
            "Set TMPDIR to a folder on a disk with more."
        ) from error


def paged(values: np.ndarray) -> np.ndarray:
    """The same numbers, still writable."""
    if not worth_paging(values.nbytes):
        return values
    with _scratch() as file:
        file.write(np.ascontiguousarray(values).data)
        return np.frombuffer(mapped(file), values.dtype).reshape(values.shape)


def paged_table(blocks: Iterable[pa.Table]) -> pa.Table:
    """The blocks, one under another. There is at least one."""
    rest, held, size = iter(blocks), [], 0
    for block in rest:
        held.append(block)
        if worth_paging(size := size + block.get_total_buffer_size()):
            break
    else:
        return pa.concat_tables(held)
    with _scratch() as file:
        with pa.ipc.new_stream(file, held[0].schema) as writer:
            for block in chain(held, rest):
                writer.write_table(block)
        return pa.ipc.open_stream(pa.py_buffer(mapped(file))).read_all()


def paged_column(column: pd.Series) -> pd.Series:
    """Plain numbers and text are paged; other kinds of column are left as they are."""
    values: Any
    if not worth_paging(column.array.nbytes):
        return column
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        values = paged(column.to_numpy())
    elif column.dtype == "str":
        values = pd.array(paged_table([pa.table({"": pa.array(column.array)})])[0], "str")
    else:
        return column
    return pd.Series(values, column.index, name=column.name, copy=False)


def with_arrays_paged[T](objects: T) -> T:
    """A copy of anything that pickles. Its arrays of a kilobyte or more share one file."""
    arrays: list[memoryview] = []

    def stays(buffer: pickle.PickleBuffer) -> bool:
        if not (small := buffer.raw().nbytes < 1024):
            arrays.append(buffer.raw())
        return small

    rest = pickle.dumps(objects, protocol=5, buffer_callback=stays)
    if not worth_paging(sum(map(len, arrays))):
        return objects
    with _scratch() as file:
        places = []
        for array in arrays:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            places.append(slice(file.tell(), file.tell() + len(array)))
            file.write(array)
        content = memoryview(mapped(file))
    copy: T = pickle.loads(rest, buffers=[content[place] for place in places])
    return copy


def without_rows(frame: pd.DataFrame, labels: Any) -> pd.DataFrame:
    """`frame.drop(labels)`, with one column in memory at a time."""
    if not worth_paging(8 * len(frame)):
        return frame.drop(labels)
    kept = ~frame.index.isin(labels)
    columns = {x: paged_column(pd.Series(frame[x].array[kept], copy=False)).array for x in frame}
    result = pd.DataFrame(columns, frame.index[kept], copy=False)
    result.attrs = frame.attrs
    return result
