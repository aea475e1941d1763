"""The netCDF layout that every kind of fit shares. docs/reference.md describes it."""

import importlib.metadata
import io
import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import h5py
import numpy as np
import pandas as pd

from hband.bands import Band, Recipe
from hband.errors import HbandError, reading
from hband.io.files import File, check_unpacked

FORMAT_VERSION = 2
_LIBRARIES = ("hband", "pymc", "nutpie", "arviz-stats", "numpy", "scipy", "pandas")
_STARS = "constant_data"
# Each group's leading dimensions. A fit may leave a group empty.
GROUPS = {"posterior": ("chain", "draw"), "sample_stats": ("chain", "draw"), "calibration": ()}


@cache
def versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in _LIBRARIES}


@dataclass(frozen=True)
class Contents:
    kind: str
    about: dict[str, Any]  # settings, diagnostics and versions, each stored as JSON
    recipe: Recipe
    stars: pd.DataFrame
    groups: dict[str, dict[str, np.ndarray]]
    version: int = FORMAT_VERSION  # of the format that it was read from


def encode(
    contents: Contents, dims: dict[str, tuple[str, ...]], coords: dict[str, list[Any]]
) -> bytes:
    """`dims` names each posterior variable's axes after chain and draw; `coords` labels them."""
    import xarray

    recipe = contents.recipe
    bands = {band.name: band.limits for band in recipe.bands}
    about = contents.about | {"recipe": {"resolving_power": recipe.resolving_power, "bands": bands}}
    attrs = {"hband_format": FORMAT_VERSION, "hband_kind": contents.kind}
    attrs |= {name: json.dumps(value) for name, value in about.items()}
    groups = {}
    for name, variables in contents.groups.items():
        if variables:
            group = xarray.Dataset(
                {key: ((*GROUPS[name], *dims.get(key, ())), x) for key, x in variables.items()}
            )
            labels = {dim: coords.get(str(dim), range(size)) for dim, size in group.sizes.items()}
            groups[f"/{name}"] = group.assign_coords(labels)
    groups[f"/{_STARS}"] = xarray.Dataset(
        {str(key): ("row", column.to_numpy()) for key, column in contents.stars.items()}
    )
    encoding = {
        path: {key: _encoding(variable.values) for key, variable in group.variables.items()}
        for path, group in groups.items()
    }
    tree = xarray.DataTree.from_dict({"/": xarray.Dataset(attrs=attrs), **groups})
    return bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding))


def _encoding(values: np.ndarray) -> dict[str, Any]:
    """Numbers are compressed and checksummed; HDF5 can do neither for text."""
    if values.dtype.kind in "OU":
        return {}
    encoding = {"zlib": True, "complevel": 1, "shuffle": True, "fletcher32": True}
    layout: dict[str, Any] = {"chunksizes": values.shape, "_FillValue": None}
    if values.dtype == float and values.ndim > 1 and np.array_equal(values, values.astype("f4")):
        layout["dtype"] = "f4"  # nothing is lost
    return encoding | layout


def decode(file: File) -> Contents:
    data = file.read()
    if not data.startswith(b"\x89HDF"):
        raise HbandError(f"{file.name} is not an hband fit: it is not a netCDF-4 file.")
    with reading(file.name, "a fit (is it cut off?)"), h5py.File(io.BytesIO(data)) as source:
        attrs = {k: v.decode() if isinstance(v, bytes) else v for k, v in source.attrs.items()}
        if "hband_format" not in attrs:
            raise HbandError(f"{file.name} is a netCDF file, but not a fit that hband saved.")
        if (version := int(np.ravel(attrs["hband_format"])[0])) > FORMAT_VERSION:
            raise HbandError(f"{file.name} has fit format {version}; upgrade hband to open it.")
        about = {k: json.loads(v) for k, v in attrs.items() if not k.startswith(("hband_", "_"))}
        groups = {
            name: _variables(file.name, source, name) if name in source else {} for name in GROUPS
        }
        groups["posterior"] = {name: x.astype(float) for name, x in groups["posterior"].items()}
        if not all(np.isfinite(values).all() for values in groups["posterior"].values()):
            raise HbandError(f"{file.name} has missing values among its posterior draws.")
        recipe = about.pop("recipe")
        bands = tuple(Band(name, tuple(limits)) for name, limits in recipe["bands"].items())
        return Contents(
            attrs["hband_kind"],
            about,
            Recipe(bands, recipe["resolving_power"]),
            pd.DataFrame(_variables(file.name, source, _STARS)),
            groups,
            version,
        )


def _variables(name: str, source: h5py.File, group: str) -> dict[str, np.ndarray]:
    # Links and external storage would let an uploaded file read others on the server.
    links = [source.get(group, getlink=True)]
    if isinstance(links[0], h5py.HardLink):
        links += [source[group].get(key, getlink=True) for key in source[group]]
    if not all(isinstance(link, h5py.HardLink) for link in links):
        raise HbandError(f"{name} is an incomplete fit: its {group} is not in the file.")
    found = {key: data for key, data in source[group].items() if not data.is_scale}
    if any(data.external or data.is_virtual for data in found.values()):
        raise HbandError(f"{name} is an incomplete fit: its {group} is not in the file.")
    check_unpacked(name, sum(data.nbytes for data in found.values()))
    return {key: _values(data) for key, data in found.items()}


def _values(data: h5py.Dataset) -> np.ndarray:
    values: np.ndarray = data.asstr()[()] if data.dtype == object else data[()]
    return values.astype(bool) if "dtype" in data.attrs else values
