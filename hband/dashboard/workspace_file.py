"""A workspace as one zip file. docs/reference.md describes the format."""

import io
import zipfile
from dataclasses import dataclass
from typing import Any

import msgspec

import hband
from hband.api import load_fit
from hband.catalog.band_table import read_bands
from hband.catalog.read import read_file
from hband.dashboard.fit_list import FitList, Listed
from hband.dashboard.workspace import (
    Forms,
    LookUp,
    Selection,
    Settings,
    Upload,
    Working,
    Workspace,
)
from hband.errors import HbandError, reading
from hband.io.files import File, check_unpacked, open_zip

FORMAT_VERSION = 1
SUFFIX = ".hband"
_INDEX = "workspace.json"


@dataclass
class _Version:
    hband_workspace: int


@dataclass
class _Upload:
    files: list[int]  # positions in the index's `files`
    answers: dict[str, str]
    own: dict[str, dict[str, str]]


@dataclass
class _Catalog:
    file: int | None
    answers: dict[str, str]
    bands: int | None


@dataclass
class _Fit:
    name: str
    origin: str
    lasting: bool


@dataclass
class _Index(_Version):
    saved_by: str
    files: list[str]  # the names of files/0, files/1, ...
    uploads: dict[str, _Upload]
    catalog: _Catalog
    selection: Selection
    settings: Settings
    forms: Forms
    look_up: LookUp
    fits: list[_Fit]  # of fits/0.nc, fits/1.nc, ...
    fit_numbers: dict[str, int]


def to_bytes(workspace: Workspace) -> bytes:
    positions: dict[File, int] = {}

    def position(file: File | None) -> Any:
        return file and positions.setdefault(file, len(positions))

    working, fits = workspace.catalog, list(workspace.fits)
    uploads = {
        place: _Upload([position(file) for file in upload.files], upload.answers, upload.own)
        for place, upload in workspace.uploads.items()
    }
    catalog = _Catalog(position(working.file), working.answers, position(working.bands))
    index = _Index(
        FORMAT_VERSION,
        f"hband {hband.__version__}",
        [file.name for file in positions],
        uploads,
        catalog,
        workspace.selection,
        workspace.settings,
        workspace.forms,
        workspace.look_up,
        [_Fit(entry.name, entry.origin, entry.lasting) for entry in fits],
        workspace.fits.numbers,
    )
    members = {_INDEX: msgspec.json.format(msgspec.json.encode(index))}
    members |= {f"files/{i}": file.fetch() for file, i in positions.items()}
    members |= {f"fits/{i}.nc": entry.fit.to_bytes() for i, entry in enumerate(fits)}
    check_unpacked("The workspace", sum(map(len, members.values())))
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def read_workspace(file: File) -> Workspace:
    with reading(file.name, "a workspace"):
        archive = open_zip(file.name, file.read())
        if _INDEX not in archive.namelist():
            raise HbandError(f"{file.name} is not a workspace that hband saved.")
        text = archive.read(_INDEX)
        if (version := msgspec.json.decode(text, type=_Version).hband_workspace) > FORMAT_VERSION:
            raise HbandError(f"{file.name} has workspace format {version}; upgrade hband.")
        index = msgspec.json.decode(text, type=_Index)
        files = [File.holding(x, archive.read(f"files/{i}")) for i, x in enumerate(index.files)]
        fits = [
            Listed(load_fit(File.holding(x.name, archive.read(f"fits/{i}.nc"))), **vars(x))
            for i, x in enumerate(index.fits)
        ]
        workspace = Workspace(
            catalog=_working(index.catalog, files),
            selection=index.selection,
            settings=index.settings,
            forms=index.forms,
            look_up=index.look_up,
            fits=FitList({entry.fit.digest: entry for entry in fits}, index.fit_numbers),
        )
        for place, x in index.uploads.items():
            workspace.uploads[place] = Upload([files[i] for i in x.files], x.answers, x.own)
    return workspace


def _working(saved: _Catalog, files: list[File]) -> Working:
    if saved.file is None:
        return Working()
    file, bands = files[saved.file], None if saved.bands is None else files[saved.bands]
    table = read_file(file, saved.answers, read_bands(bands) if bands else None).catalog
    return Working(table, file, saved.answers, bands)
