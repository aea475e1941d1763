"""An analysis as files: one offline HTML page, its tables, its fits and its settings."""

import io
import json
import shlex
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import plotly.io
import plotly.offline

from hband.api import ready_made_name
from hband.inference.progress import Progress
from hband.io import fitfile
from hband.io.tables.write import SUFFIXES, table_bytes
from hband.joint.fit import JointFit
from hband.present import relations as describe
from hband.present.figures.printing import download_script, downloadable
from hband.present.figures.theme import Plot
from hband.present.method import Method
from hband.present.references import bibliography
from hband.present.report.analysis import Analysis, Plan, Table
from hband.present.report.folder import MANIFEST, PAGE
from hband.relations import paper
from hband.relations.fit import Fit


def report_files(
    catalog: pd.DataFrame, name: str, answers: dict[str, str], plan: Plan, progress: Progress
) -> dict[str, bytes]:
    """Each file's content, by its path within the report. `answers` are how `name` was read."""
    analysis = Analysis(catalog, plan, progress)
    analysis.run()
    fits = {f"fits/{ready_made_name(x.problem)}": x for x in analysis.fits.values()}
    files = dict(zip(fits, analysis.saved.values(), strict=True))
    for table in (block for block in analysis.blocks if isinstance(block, Table)):
        for kind in ("CSV", "LaTeX"):
            files[f"tables/{table.name}{SUFFIXES[kind][0]}"] = table_bytes(table.frame, kind)
    about = {
        "command": _command(name, answers, plan),
        "settings": asdict(plan),
        "versions": fitfile.versions(),
        "fit_versions": _fit_versions(fits, analysis.calibration),
    }
    cited = " ".join(block.text for block in analysis.blocks if isinstance(block, Method))
    files["tables/references.bib"] = bibliography(cited).encode()
    template = jinja2.Template(
        Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True
    )
    files[PAGE] = template.render(
        name=Path(name).name,
        blocks=[(type(block).__name__, block) for block in analysis.blocks],
        unconverged=[fit for fit in analysis.fits.values() if not fit.converged],
        about=about,
        settings=json.dumps(about["settings"], ensure_ascii=False),
        credits=paper.CREDITS,
        plotly_js=plotly.offline.get_plotlyjs(),
        download_js=download_script(),
        as_json=_plot_json,
    ).encode()
    return files | {MANIFEST: json.dumps(about | {"files": sorted(files)}, indent=2).encode()}


def _fit_versions(fits: dict[str, Fit], joint: JointFit | None) -> list[dict[str, Any]]:
    """Each set of versions, with the fits that it made. A ready-made fit may be older."""
    made = {path: fit.versions for path, fit in fits.items()}
    if joint:
        made[f"the shipped calibration, {joint.digest}"] = joint.versions
    distinct = {str(sorted(versions.items())): versions for versions in made.values()}
    return [
        {"versions": versions, "fits": [name for name in made if made[name] == versions]}
        for versions in distinct.values()
    ]


def _plot_json(plot: Plot) -> str:
    """Plotly writes < as an escape, so no star's name can end the script that holds it."""
    return str(plotly.io.to_json(downloadable(plot), validate=False))


def _command(name: str, answers: dict[str, str], plan: Plan) -> str:
    arguments = {key: value for key, value in asdict(plan.cuts).items() if value}
    arguments |= asdict(plan.sampler) | {
        "likelihood": plan.likelihood,
        "group_edges": plan.group_edges,
        "group_teff_limit": plan.group_teff_limit,
        "teff_order": plan.teff_order,
        "feh_order": plan.feh_order,
    }
    words = describe.options(arguments | answers) + ["--where-it-holds"] * plan.where_it_holds
    words += ["--exact-ews"] * plan.exact_ews + ["--label-errors"] * plan.label_errors
    words += [f"--overlay={overlay}" for overlay in plan.overlays]
    words += [f"--prior={prior}={value!r}" for prior, value in plan.priors]
    return shlex.join(["hband", "report", name, *words, "-o", "report"])


def report_zip(
    catalog: pd.DataFrame, name: str, answers: dict[str, str], plan: Plan, progress: Progress
) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, content in report_files(catalog, name, answers, plan, progress).items():
            archive.writestr(f"report/{path}", content)
    return out.getvalue()
