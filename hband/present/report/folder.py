"""A report in a folder, which may also hold an earlier report and a user's own files."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hband.errors import HbandError
from hband.io.files import PathLike
from hband.io.output import check_replaceable, replace_together

MANIFEST, PAGE = "settings.json", "report.html"
_TABLES, _FITS = "tables", "fits"


def check_folder(folder: PathLike, inputs: Sequence[PathLike | None] = ()) -> set[str]:
    """The files of an earlier report there. A user's own files and `inputs` are never replaced."""
    root = Path(folder)
    for path in (root, root / _TABLES, root / _FITS):
        if path.exists() and not path.is_dir():
            raise HbandError(f"{path} is a file; a report needs a folder.")
    earlier = _earlier(root)
    for name in earlier:
        check_replaceable(root / name, inputs)
    _check_free(root, {MANIFEST, PAGE} - earlier)
    return earlier


def _earlier(root: Path) -> set[str]:
    """The files that the manifest lists, if it is a report's, and they lie where a report's do."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        about = json.loads((root / MANIFEST).read_bytes())
        if str(about["command"]).startswith("hband report "):
            found = (
                f"{part}/{x.name}" for part in (_TABLES, _FITS) for x in root.glob(f"{part}/*")
            )
            return {MANIFEST, PAGE} | set(about["files"]).intersection(found)
    return set()


def _check_free(root: Path, names: Iterable[str]) -> None:
    for name in sorted(names):
        if os.path.lexists(root / name):
            raise HbandError(
                f"A report would replace {root / name}; move that, or give a new folder."
            )


def write_folder(files: Mapping[str, bytes], folder: PathLike) -> None:
    """Wherever it is killed, the manifest lists the tables there, and a page has all its files."""
    root, earlier = Path(folder), check_folder(folder)
    # Earlier fits stay, since one may be in use. Named by their problems, they pass for no others.
    earlier = {name for name in earlier if not name.startswith(_FITS)}
    earlier |= {name for name in files if name.startswith(_FITS)}
    _check_free(root, files.keys() - earlier)

    def order(name: str) -> int:
        return {MANIFEST: 0, PAGE: 2}.get(name, 1)

    try:
        for part in (_TABLES, _FITS):
            (root / part).mkdir(parents=True, exist_ok=True)
        replace_together(
            [root / name for name in sorted(earlier, key=order, reverse=True)],
            {root / name: files[name] for name in sorted(files, key=order)},
        )
    except OSError as error:
        raise HbandError(f"{folder} cannot be written: {error.strerror}.") from error
