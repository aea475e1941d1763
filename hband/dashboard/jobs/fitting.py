"""A fit as a worker runs it. The worker imports this module, so it must not import Streamlit."""

from typing import Any

from hband.api import AnyFit, solve
from hband.inference.fitted import Problem
from hband.inference.progress import Progress


def solve_and_score(problem: Problem[Any], progress: Progress) -> AnyFit:
    fit: AnyFit = solve(problem, progress)
    _ = getattr(fit, "scores", None)  # cached here, so that the page need not wait for it
    vars(fit).pop("calibrators", None)  # the bulk of a large fit, and remade on demand
    return fit
