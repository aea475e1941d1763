"""Fits from files: the user's, and those that hband ships."""

import os
from functools import cache
from typing import Any

from hband import samples
from hband.errors import reading
from hband.inference.fitted import Problem
from hband.io import fitfile
from hband.io.files import File, PathLike
from hband.joint.fit import JointFit
from hband.joint.settings import Joint
from hband.relations.fit import Fit
from hband.relations.settings import Relation

AnyFit = Fit | JointFit


def load_fit(source: File | PathLike) -> AnyFit:
    """Open a saved fit. This needs neither PyMC nor the catalog.

    Args:
        source: A netCDF file that `fit.save` or `hband fit -o` wrote.

    Example:
        >>> joint = hband.load_fit("sample_data/joint.nc")
    """
    file = File.of(source)
    contents = fitfile.decode(file)
    kinds: dict[str, type[AnyFit]] = {"relation": Fit, "joint": JointFit}
    with reading(file.name, "a fit"):
        return kinds[contents.kind].from_contents(contents)


@cache
def default_calibration() -> JointFit:
    """The joint calibration of the sample catalog."""
    calibration = load_fit(samples.JOINT)
    assert isinstance(calibration, JointFit)
    return calibration


def ready_made(problem: Problem[Any]) -> Fit | None:
    """The shipped relation for exactly these stars and settings, if there is one."""
    if isinstance(problem.settings, Joint):
        return None
    name = ready_made_name(problem)
    return _shipped_fit(name) if (samples.FITS / name).exists() else None


def ready_made_name(problem: Problem[Relation]) -> str:
    relation = problem.settings
    form = "groups" if relation.group_edges else relation.order
    return f"{relation.target}-{'-'.join(relation.lines)}-{form}-{problem.key[:10]}.nc"


@cache
def _shipped_fit(name: str) -> Fit:
    loaded = load_fit(samples.FITS / name)
    assert isinstance(loaded, Fit)
    return loaded


def as_fit(fit: AnyFit | PathLike | None) -> AnyFit:
    return load_fit(fit) if isinstance(fit, str | os.PathLike) else fit or default_calibration()


def guide_for(fit: AnyFit) -> JointFit:
    """The calibration that finds the velocities of exposures: a fit of EWs borrows ours."""
    return fit if isinstance(fit, JointFit) and fit.basis else default_calibration()
