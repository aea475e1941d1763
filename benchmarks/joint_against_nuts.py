"""`python -m benchmarks.joint_against_nuts`: the joint fit's approximation beside NUTS."""

import numpy as np
import pymc as pm
from scipy import linalg

import hband
from hband.inference.compiled import without_c
from hband.inference.progress import silent
from hband.joint import priors
from hband.joint.likelihood import Likelihood
from hband.joint.model import joint_model
from hband.joint.optimise import find_mode, numpy_mode
from hband.joint.settings import Joint, joint_problem
from hband.joint.solve import ew_calibrators
from hband.joint.surfaces import Surfaces

stars = hband.sample_catalog().query("source == 'APOGEE'").sample(120, random_state=0)
data = ew_calibrators(joint_problem(stars, Joint(("Mg157", "CO162", "Fe166", "H168"))))
prior = priors.FOR_EWS
surfaces = Surfaces(data, prior)
terms = surfaces.terms(data.labels, data.source)
with without_c():
    mode = find_mode(data, surfaces, prior, silent)
    likelihood = Likelihood(data, surfaces.strength(data.labels), prior)
    with joint_model(data, surfaces, likelihood, prior) as model:
        precision = linalg.block_diag(*(root @ root.T for root in mode.roots))
        options = {"mode": numpy_mode()}
        step = pm.NUTS(scaling=precision, max_treedepth=4, compile_kwargs=options)
        trace = pm.sample(
            200,
            tune=30,
            chains=1,
            step=step,
            initvals={x.name: mode.point[x.name] for x in model.free_RVs},
            var_names=["shapes", "coefficients", "scatters"],
            random_seed=0,
            progressbar=False,
            compile_kwargs=options,
        )

shapes, coefficients = (trace.posterior[name].to_numpy()[0] for name in ("shapes", "coefficients"))
sampled = np.array([terms.mean(*draw) for draw in zip(shapes, coefficients, strict=True)])
steps = mode.surface_steps(1000, np.random.default_rng(0))
approximate = terms.change(mode.point, steps)
apart = (
    terms.mean(mode.point["shapes"], mode.point["coefficients"]) - sampled.mean(0)
) / sampled.std(0)
diagonal = np.equal(*np.tril_indices(4))
scatters = trace.posterior["scatters"].to_numpy()[0].mean(axis=0)
print(f"Divergences: {int(trace.sample_stats['diverging'].sum())}")
print(f"Mean EWs, mode minus NUTS, in NUTS's sd: rms {np.sqrt(np.mean(apart**2)):.2f}")
print(f"Their sd over NUTS's: median {np.median(approximate.std(0) / sampled.std(0)):.2f}")
ratio = np.exp(mode.point["scatters"] - scatters)[:, diagonal]
print(f"Scatter over NUTS's: {ratio.min():.2f} to {ratio.max():.2f}, median {np.median(ratio):.2f}")
