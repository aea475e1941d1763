"""Fits, posteriors and spectra as Jupyter shows them: short HTML that needs no script."""

from html import escape

import numpy as np
import pandas as pd

from hband.catalog.select import LABELS
from hband.joint.fit import JointFit
from hband.joint.star import Posterior
from hband.present import joint, relations
from hband.present.figures import kinds, theme
from hband.present.rounding import best_value, parameter_interval, probability, scatter
from hband.relations.fit import Fit
from hband.spectra.spectrum import Spectrum

_SKETCH_BINS = 600


def _card(title: object, body: str, *remarks: str) -> str:
    """`body` is HTML, the rest text. The classes keep MathJax off a name with dollar signs."""
    below = "<br>".join(escape(remark) for remark in remarks if remark)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(str(title))}</b>'
        f"{body}<p>{below}</p></div>"
    )


def _table(frame: pd.DataFrame) -> str:
    return str(frame.to_html(index=False, border=0, max_rows=24, na_rep=""))


def _plots(offered: kinds.Kinds) -> str:
    return f"plot(kind): {', '.join(offered)}."


def relation_html(fit: Fit) -> str:
    see = scatter(fit.settings.target, fit.scatter.see)
    return _card(
        fit,
        _table(relations.parameter_table(fit)),
        f"{relations.formula(fit)}; SEE {see}; {fit.settings.cuts}.",
        relations.errors_text(fit),
        _plots(kinds.of_relation(fit)),
    )


def joint_html(fit: JointFit) -> str:
    return _card(fit, _table(joint.line_table(fit)), _plots(kinds.of_joint(fit)))


def _star_name(star: Posterior) -> str:
    return "One star" if pd.isna(name := star.result["star"]) or not name else str(name)


def _doubts(star: Posterior) -> str:
    return f"Doubtful: {flags}" if (flags := star.result["flags"]) else ""


def posterior_text(star: Posterior) -> str:
    values = ", ".join(f"{LABELS[x]} {best_value(x, star.result)}" for x in star.labels)
    return "; ".join(filter(None, [_star_name(star), values, _doubts(star)]))


def posterior_html(star: Posterior) -> str:
    row = star.result
    rows = [
        (LABELS[x], best_value(x, row), parameter_interval(x, row[f"{x}_lo"], row[f"{x}_hi"]))
        for x in star.labels
    ]
    giant = row["p_giant"]
    return _card(
        f"{_star_name(star)}, from {'the whole spectrum' if star.features else 'EWs'}",
        _table(pd.DataFrame(rows, columns=["Parameter", "Value", "95% HDI"])),
        _doubts(star),
        f"Probability of a cool giant: {probability(giant)}." if np.isfinite(giant) else "",
        row["notes"],
        _plots(kinds.of_star(star)),
    )


def spectrum_text(spectrum: Spectrum) -> str:
    known = spectrum.wavelength[np.isfinite(spectrum.wavelength)]
    power, rv = spectrum.resolving_power, spectrum.rv
    facts = [
        spectrum.star or spectrum.file,
        f"{spectrum.wavelength.size:,} pixels",
        f"{known.min():.0f} to {known.max():.0f} Å" if known.size else "",
        spectrum.medium,
        "R unknown" if power is None else f"R = {power:.0f}",
        "" if rv is None else f"rv = {rv:g} km/s",
        "no errors" if spectrum.error is None else "with errors",
    ]
    return ", ".join(filter(None, facts))


def _sketch(spectrum: Spectrum) -> str:
    """The mean flux in even steps of wavelength, as SVG. Gaps stay open."""
    good = np.isfinite(spectrum.wavelength) & np.isfinite(spectrum.flux) & (spectrum.flux != 0)
    if good.sum() < 2:
        return ""
    wavelength, bins = spectrum.wavelength[good], min(_SKETCH_BINS, int(good.sum()) // 2)
    counts = np.histogram(wavelength, bins)[0]
    filled = np.flatnonzero(counts)
    flux = np.histogram(wavelength, bins, weights=spectrum.flux[good])[0][filled] / counts[filled]
    heights = np.interp(flux, np.percentile(flux, [0.5, 99.5]), [98, 2])
    moves = np.where(np.diff(filled, prepend=-9) > 2, "M", "L")
    path = "".join(
        f"{move}{600 * x / bins:.0f} {y:.0f}"
        for move, x, y in zip(moves, filled, heights, strict=True)
    )
    return (
        '<br><svg viewBox="0 0 600 100" width="600" style="max-width:100%" role="img" '
        f'aria-label="Flux against wavelength"><path d="{path}" fill="none" '
        f'stroke="{theme.BLUE}"/></svg>'
    )


def spectrum_html(spectrum: Spectrum) -> str:
    return _card(spectrum_text(spectrum), _sketch(spectrum), "; ".join(spectrum.notes))
