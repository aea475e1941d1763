"""What every fit can do, whichever model it holds."""

import hashlib
import io
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, ClassVar, Concatenate, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from hband.bands import Recipe
from hband.inference.posterior import Diagnostics, hdi
from hband.io import fitfile
from hband.io.files import PathLike
from hband.io.output import write_atomically
from hband.spectra.measurement import Measurement
from hband.wording import counted

if TYPE_CHECKING:
    import xarray


def cached_per_fit[Fit, **Options, Result](
    function: Callable[Concatenate[Fit, Options], Result],
) -> Callable[Concatenate[Fit, Options], Result]:
    """Keep a function's results for as long as their fit lives. They must not refer to it."""
    results: WeakKeyDictionary[Fit, dict[object, Result]] = WeakKeyDictionary()

    @wraps(function)
    def cached(fit: Fit, /, *args: Options.args, **kwargs: Options.kwargs) -> Result:
        known, key = results.setdefault(fit, {}), (args, frozenset(kwargs.items()))
        if key not in known:
            known[key] = function(fit, *args, **kwargs)
        return known[key]

    return cached


@dataclass(frozen=True, eq=False)
class Problem[Settings: Any]:
    """A fit waiting to be run: checked settings and the stars that they select."""

    settings: Settings
    stars: pd.DataFrame
    recipe: Recipe
    saved_model_version: int | None = None  # of a fit that was loaded from a file
    spectra: tuple[Measurement, ...] = ()  # of the stars, for a whole-spectrum fit; never saved

    @property
    def model_version(self) -> int:
        return self.saved_model_version or int(self.settings.model_version)

    @cached_property
    def key(self) -> str:
        """A digest of the model's version, every setting and every cell."""
        about = [self.model_version, asdict(self.settings), str(self.recipe)]
        digest = hashlib.sha256(json.dumps(about).encode())
        for name in sorted(self.stars):
            values = self.stars[name].to_numpy()
            digest.update(name.encode())
            if values.dtype == object:
                digest.update("\0".join(values).encode())
            else:
                digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
        return digest.hexdigest()[:16]


@dataclass(frozen=True, eq=False, repr=False)
class Fitted[Settings: Any]:
    """Posterior draws, shaped (chain, draw, ...), with the problem that they solve."""

    kind: ClassVar[str]
    settings_type: ClassVar[Any]
    diagnostics_type: ClassVar[type] = Diagnostics
    problem: Problem[Settings]
    posterior: dict[str, np.ndarray]
    sample_stats: dict[str, np.ndarray]
    diagnostics: Any
    versions: dict[str, str] = field(default_factory=fitfile.versions)
    calibration: dict[str, np.ndarray] = field(default_factory=dict)  # of a joint fit

    @classmethod
    def from_contents(cls, contents: fitfile.Contents) -> Self:
        about = contents.about
        settings = cls.settings_type.from_dict(about["settings"])
        model_version = int(about.get("model_version", 1))  # the first release did not record it
        loaded = cls(
            Problem(settings, contents.stars, contents.recipe, model_version),
            contents.groups["posterior"],
            contents.groups["sample_stats"],
            cls.diagnostics_type(**about["diagnostics"]),
            about["versions"],
            contents.groups["calibration"],
        )
        loaded.check()
        return loaded

    @property
    def settings(self) -> Settings:
        return self.problem.settings

    @property
    def stars(self) -> pd.DataFrame:
        return self.problem.stars

    @cached_property
    def digest(self) -> str:
        """Names this very fit, saved or not: its problem, draws and calibration."""
        digest = hashlib.sha256(self.problem.key.encode())
        for name, values in sorted((self.posterior | self.calibration).items()):
            digest.update(name.encode())
            as_text = values.dtype.kind in "OU"
            digest.update(
                "\0".join(values.flat).encode() if as_text else values.astype("<f8").tobytes()
            )
        return digest.hexdigest()[:12]

    @property
    def converged(self) -> bool:
        return not self.diagnostics.warning

    def axes(self) -> tuple[dict[str, tuple[str, ...]], dict[str, list[Any]]]:
        """Each variable's dimensions after chain and draw, and their labels."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise if a loaded file's parts do not belong together."""
        raise NotImplementedError

    def draws(self, name: str) -> np.ndarray:
        """One variable with its chains end to end."""
        values = self.posterior[name]
        return values.reshape(-1, *values.shape[2:])

    def scalars(self) -> dict[str, np.ndarray]:
        """(chain, draw) for each parameter that is a number or one of a short list."""
        dims, coords = self.axes()
        result = {}
        for name, values in self.posterior.items():
            if values.ndim == 2:
                result[name] = values
            elif values.ndim == 3 and dims[name][0] in coords:
                labels = coords[dims[name][0]]
                result |= {f"{name}[{label}]": values[..., i] for i, label in enumerate(labels)}
        return result

    def summary(self) -> pd.DataFrame:
        """Mean, sd and 95% HDI of each parameter."""
        rows = {
            name: (values.mean(), values.std(ddof=1), *map(float, hdi(values.ravel())))
            for name, values in self.scalars().items()
        }
        table = pd.DataFrame.from_dict(rows, "index", columns=["mean", "sd", "hdi_lo", "hdi_hi"])
        return self._warned(table)

    def _warned(self, table: pd.DataFrame) -> pd.DataFrame:
        return table if self.converged else table.assign(warning=self.diagnostics.warning)

    def to_bytes(self) -> bytes:
        about = {
            "settings": asdict(self.settings),
            "diagnostics": asdict(self.diagnostics),
            "versions": self.versions,
            "model_version": self.problem.model_version,
        }
        groups = {name: getattr(self, name) for name in fitfile.GROUPS}
        contents = fitfile.Contents(self.kind, about, self.problem.recipe, self.stars, groups)
        return fitfile.encode(contents, *self.axes())

    def save(self, path: PathLike) -> None:
        """Write a netCDF file. One that is already there is replaced whole or not at all."""
        write_atomically(path, self.to_bytes())

    def to_datatree(self) -> "xarray.DataTree":
        """The groups of the fit's file. For ArviZ's functions, use `to_arviz`."""
        import xarray

        return xarray.load_datatree(io.BytesIO(self.to_bytes()), engine="h5netcdf")

    @property
    def census(self) -> str:
        """What was fitted, counted in words."""
        return counted(len(self.stars), "star")

    def __str__(self) -> str:
        warning = f"; {self.diagnostics.warning}" if not self.converged else ""
        return f"{self.settings} ({self.census}{warning})"

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"
