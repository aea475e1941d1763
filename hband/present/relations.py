"""A relation in words, in equations, and as the code that fits it again."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from hband.catalog.select import LABELS
from hband.inference.nuts import Sampler
from hband.present.groups import difference_text, group_table
from hband.present.reuse import covariance_table, term_names, usage_text, validity_table
from hband.present.rounding import interval, rounded, scatter
from hband.relations.fit import Fit
from hband.relations.groups import differences
from hband.relations.settings import DEFAULT_PRIORS, PAPER_EDGES, UNITS, Relation
from hband.wording import counted

_GREEK = {"sigma": "σ", "nu": "ν", "tau_m": "τm", "tau_a": "τa"}
_PER_ANGSTROM = ("", "/Å", "/Å²", "/Å³", "/Å⁴", "/Å⁵")


def symbol(name: str) -> str:
    return _GREEK.get(name, name).replace("[", " [")


def unit_of(relation: Relation, name: str) -> str:
    degrees = dict(zip(relation.letters, map(sum, relation.powers), strict=True))
    degree = (degrees | {"da": 1, "tau_a": 1}).get(name.partition("[")[0], 0)
    return "" if name == "nu" else UNITS[relation.target] + _PER_ANGSTROM[degree]


def parameter_table(fit: Fit) -> pd.DataFrame:
    rows = [
        (symbol(name), rounded(mean, sd), rounded(sd, sd), interval(lo, hi, sd), unit)
        for name, mean, sd, lo, hi, *_ in fit.summary().itertuples()
        for unit in [unit_of(fit.settings, name)]
    ]
    return pd.DataFrame(rows, columns=["Parameter", "Mean", "sd", "95% HDI", "Unit"])


def reusable_table(fit: Fit) -> pd.DataFrame:
    """The parameters, their covariance and the range of validity, as one table to download."""
    parameters = parameter_table(fit).set_index("Parameter")
    covariance = covariance_table(fit).set_index("Parameter")
    table = covariance.combine_first(parameters).reindex(
        index=covariance.index.union(parameters.index, sort=False),
        columns=parameters.columns.union(covariance.columns, sort=False),
    )
    table.loc[covariance.index, "Unit"] = [unit_of(fit.settings, x) for x in covariance.index]
    valid = validity_table(fit).set_index("Quantity")
    return pd.concat([table, valid]).fillna("").rename_axis("Parameter").reset_index()


def errors_text(fit: Fit) -> str:
    """What the fit's errors and bands allow for."""
    words = [
        "The fit allows for EW errors, so the relation is in true EWs."
        if fit.populations
        else "The fit takes the EWs as exact."
    ]
    if fit.settings.label_errors:
        words.append(f"It allows for the errors in {LABELS[fit.settings.target]}.")
    if count := fit.clusters:
        words.append(f"Errors and bands allow for {counted(count, 'cluster')}, resampled whole.")
    elif (
        "cluster" in fit.stars
        and fit.stars["cluster"].replace("", None).dropna().duplicated().any()
    ):
        words.append("Errors and bands take the stars of a cluster as independent.")
    return " ".join(words)


def shared_errors_text(fits: Sequence[Fit]) -> str:
    """The same for several fits, whose stars may differ."""
    allowed = {
        "EW errors": any(fit.populations for fit in fits),
        "label errors": any(fit.settings.label_errors for fit in fits),
        "clusters": any(fit.clusters for fit in fits),
    }
    if names := " and ".join(name for name, used in allowed.items() if used):
        return f"Errors and bands allow for {names}, wherever a fit's stars have them."
    return "These fits take the EWs as exact."


def score_texts(fit: Fit) -> dict[str, str]:
    scores, checks, target = fit.scores, fit.diagnostics, fit.settings.target
    return {
        "CV rms": scatter(target, scores.cv_rms),
        "SEE": scatter(target, scores.see),
        "Clipped SEE": scatter(target, scores.see_clipped),
        "Stars kept": f"{scores.n_clipped:,} of {scores.n:,}",
        "BIC": f"{scores.bic:.1f}",
        "Residual mean, sd": ", ".join(
            scatter(target, value) for value in (scores.residual_mean, scores.residual_sd)
        ),
        "Teff kept": interval(*scores.teff_kept, 10),
        "[Fe/H] kept": interval(*scores.feh_kept, 0.1),
        "R-hat": f"{checks.r_hat_max:.3f}",
        "ESS": f"{checks.ess_min:.0f}",
        "Divergences": str(checks.divergences),
    }


def formula(fit: Fit) -> str:
    """With the posterior means, as in `Teff = 5071 − 211.3 CO162`."""
    relation, summary, parts = fit.settings, fit.summary(), []
    for letter, term in zip(relation.letters, term_names(relation), strict=True):
        mean, sd = summary.loc[letter, ["mean", "sd"]]
        # Coefficients of a curve cancel, so they need more digits than their errors suggest.
        size = rounded(abs(mean), sd / 10 ** (relation.order - 1))
        parts += ["−" if mean < 0 else "+", f"{size} {term}".strip()]
    groups = ", plus each group's offsets" if relation.group_edges else ""
    return f"{LABELS[relation.target]} = {' '.join(parts).removeprefix('+ ')}{groups}"


def results_text(fit: Fit) -> str:
    scores = "\n".join(f"{name:<18} {text}" for name, text in score_texts(fit).items() if text)
    table = parameter_table(fit).to_string(index=False)
    text = f"{fit}; {fit.settings.cuts}\n{formula(fit)}\n\n{table}\n{errors_text(fit)}\n\n{scores}"
    reuse = (x.to_string(index=False) for x in (covariance_table(fit), validity_table(fit)))
    text = "\n\n".join([text, *reuse, usage_text(fit)])
    if fit.settings.group_edges:
        groups = group_table(fit).to_string(index=False, na_rep="")
        text = "\n\n".join([text, groups, *map(difference_text, differences(fit))])
    return text


def equations(fit: Fit) -> str:
    """The model and its priors, in LaTeX."""
    relation = fit.settings
    p, robust = relation.priors, relation.likelihood == "student"
    y = r"T_\mathrm{eff}" if relation.target == "teff" else r"\mathrm{[Fe/H]}"
    letters = ["m_0", *relation.letters[1:]]
    terms = [
        letter
        + "".join(rf"\,{x}^{n}".removesuffix("^1") for x, n in zip("xz", powers, strict=False) if n)
        for letter, powers in zip(letters, relation.powers, strict=True)
    ]
    mean = r"(m_0 + dm_g) + (a + da_g)\,x" if relation.group_edges else " + ".join(terms)
    noise = r"\text{Student-}t(\nu, \mu, \sigma)" if robust else r"\text{Normal}(\mu, \sigma)"
    rows = [rf"{y} &\sim {noise}", rf"\mu &= {mean}"]
    for x, line in zip("xz", relation.lines, strict=False):
        name = line.replace("_", r"\_")
        rows.append(rf"{x} &= \text{{{'true ' * bool(fit.populations)}EW of {name}}}")
    if fit.populations:
        x = "x" if len(relation.lines) == 1 else "(x, z)"
        rows.append(rf"{x}_\mathrm{{obs}} &\sim \text{{Normal}}({x}, \text{{EW errors}})")
        rows.append(rf"{x} &\sim \text{{fitted mixture of Gaussians}}")
    if relation.label_errors:
        rows.append(rf"{{{y}}}_\mathrm{{,obs}} &\sim \text{{Normal}}({y}, \text{{its error}})")
    rows.append(rf"m_0 &\sim \text{{Normal}}({p.intercept_mean:g}, {p.intercept_sd:g})")
    rows.append(
        rf"{', '.join(letters[1:])} &\sim \text{{Normal}}({p.slope_mean:g}, {p.slope_sd:g})"
    )
    if relation.group_edges:
        rows += [rf"d{x}_g &\sim \text{{Normal}}(0, \tau_{x})" for x in "ma"]
        rows.append(rf"\tau_m, \tau_a &\sim \text{{HalfCauchy}}({p.group_scale:g})")
    rows.append(rf"\sigma &\sim \text{{HalfCauchy}}({p.sigma_scale:g})")
    rows += [rf"\nu &\sim \text{{Gamma}}({p.nu_shape:g}, {p.nu_rate:g})"] * robust
    return r"\begin{aligned}" + r" \\ ".join(rows) + r"\end{aligned}"


def keywords(settings: Any) -> dict[str, Any]:
    """The arguments of `hband.fit` that give these settings, without those left at default."""

    def changed(now: object, default: object) -> dict[str, Any]:
        return {name: x for name, x in vars(now).items() if x != getattr(default, name)}

    cuts = {name: value for name, value in asdict(settings.cuts).items() if value}
    if not isinstance(settings, Relation):
        return {"joint": True, "lines": list(settings.lines), **cuts, "seed": settings.seed}
    optional = {
        "by_metallicity": bool(settings.group_edges),
        "group_edges": settings.group_edges != PAPER_EDGES and settings.group_edges,
        "likelihood": settings.likelihood != "student" and settings.likelihood,
        "exact_ews": settings.exact_ews,
        "label_errors": settings.label_errors,
        "priors": {
            name: value
            for name, value in changed(settings.priors, DEFAULT_PRIORS[settings.target]).items()
            if name in settings.prior_names
        },
    }
    return (
        {"target": settings.target, "lines": list(settings.lines), "order": settings.order}
        | cuts
        | {name: value for name, value in optional.items() if value}
        | changed(settings.sampler, Sampler())
        | {"seed": settings.sampler.seed}
    )


def options(arguments: dict[str, Any]) -> list[str]:
    """Keyword arguments as the words of a command line."""
    words = []
    for name, value in arguments.items():
        option = "--" + name.replace("_", "-")
        if name in ("sources", "exclude"):
            words += [f"{option.removesuffix('s')}={each}" for each in value]
        elif name == "priors":
            words += [f"--prior={prior}={number}" for prior, number in value.items()]
        elif name.startswith("column:"):
            words.append(f"--column={name[7:]}={value}")
        elif isinstance(value, tuple):
            words += [option, *(f"{number:.12g}" for number in value)]
        else:
            words += [option] + [",".join(value) if name == "lines" else str(value)] * (
                value is not True
            )
    return words


def reproduce(settings: Any, catalog: str, answers: dict[str, str]) -> tuple[str, str]:
    """A shell command and Python lines. `answers` are those that the catalog was read with."""
    arguments = keywords(settings)
    command = shlex.join(["hband", "fit", catalog, *options(arguments | answers), "-o", "fit.nc"])
    reading = "".join(f", {key.removeprefix('column:')}={x!r}" for key, x in answers.items())
    listed = "".join(f"    {name}={value!r},\n" for name, value in arguments.items())
    python = f"import hband\n\ncatalog = hband.read_catalog({catalog!r}{reading})\n"
    return command, python + f"fit = hband.fit(\n    catalog,\n{listed})\nprint(fit.summary())"
