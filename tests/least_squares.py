"""Generated catalogs, and fits of them whose draws come from least squares and not a sampler."""

import numpy as np
import pandas as pd

from hband.inference.posterior import Diagnostics
from hband.relations.fit import Fit
from hband.relations.settings import Relation, design, relation_problem

_SHAPE = (2, 1000)


def catalog(**columns):
    stars = pd.DataFrame(columns)
    return stars.assign(star=[f"simulated {i}" for i in stars.index])


def quick_fit(stars, *settings, **more):
    relation = Relation(*settings, likelihood="normal", **more)
    problem, random = relation_problem(stars, relation), np.random.default_rng(0)
    terms, y = design(problem)
    inverse = np.linalg.pinv(terms)
    sigma = np.std(y - terms @ inverse @ y)
    draws = (y + random.normal(0, sigma, (*_SHAPE, y.size))) @ inverse.T
    posterior = {"sigma": sigma * random.lognormal(0, 0.01, _SHAPE)}
    if relation.group_edges:
        posterior |= {x: random.lognormal(0, 0.01, _SHAPE) for x in ("m0", "a", "tau_m", "tau_a")}
        posterior |= {"dm": draws[..., 0::2] - 1, "da": draws[..., 1::2] - 1}
    else:
        posterior |= dict(zip(relation.letters, np.moveaxis(draws, -1, 0), strict=True))
    diverging = np.zeros(_SHAPE, bool)
    return Fit(problem, posterior, {"diverging": diverging}, Diagnostics.of(draws, diverging))
