"""What each command does with its options."""

import json
import math
import os
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from hband import api
from hband.catalog.answers import ON_SPECTRA, ON_TABLES, as_answers, warn_unused
from hband.catalog.band_table import read_bands
from hband.catalog.lines import lines_in
from hband.catalog.read import read_file
from hband.catalog.select import Cuts
from hband.catalog.stars import parse_value
from hband.cli.terminal import (
    check_fit_output,
    check_output,
    emit,
    progress_bar,
    show,
    tell,
    uninterrupted,
)
from hband.errors import HbandError
from hband.inference.results import RESULTS
from hband.io.files import File
from hband.io.output import write_atomically
from hband.io.tables.write import format_for
from hband.present.export import checked_columns, write_table
from hband.present.relations import errors_text, results_text
from hband.present.reuse import validity
from hband.relations.fit import Fit
from hband.wording import counted


def _assignments(texts: list[str], option: str) -> dict[str, str]:
    result = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not name or not value:
            raise HbandError(f"{option} takes NAME=VALUE, not {text}.")
        if name in result:
            raise HbandError(f"{option} {name} is given twice.")
        result[name] = value
    return result


def _answers(options: Namespace) -> dict[str, str]:
    stated = {
        key: getattr(options, key, None) for key in (*ON_TABLES, *ON_SPECTRA) if key != "column"
    }
    columns = _assignments(options.column, "--column")
    return as_answers(stated) | {f"column:{role}": name for role, name in columns.items()}


def _answers_and_bands(options: Namespace) -> dict[str, str]:
    return _answers(options) | ({"bands": options.bands} if options.bands else {})


def _reading(options: Namespace) -> dict[str, Any]:
    """The arguments that `measure`, `fit`, `estimate` and `cluster` share."""
    return {"labels": options.labels, "bands": options.bands, "tell": tell, **_answers(options)}


def _priors(options: Namespace) -> dict[str, float]:
    texts = _assignments(options.prior, "--prior")
    return {name: parse_value(text, name)[0] for name, text in texts.items()}


def _catalog(options: Namespace) -> pd.DataFrame:
    bands = read_bands(options.bands) if options.bands else None
    reading = read_file(options.catalog, _answers(options), bands)
    tell(reading.account)
    return reading.catalog


def _sampler(options: Namespace) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in ("chains", "tune", "draws", "seed")}
    return {name: value for name, value in given.items() if value is not None}


def _inputs(options: Namespace) -> list[str | None]:
    return [*options.paths, options.bands, options.labels, getattr(options, "fit", None)]


def _check_table_output(output: str | None, options: Namespace) -> None:
    check_output(output, _inputs(options))
    format_for(output or "")


def measure(options: Namespace) -> None:
    _check_table_output(options.output, options)
    with progress_bar("Measuring") as progress:
        table = api.measure(options.paths, progress=progress, **_reading(options))
    flagged, lines = table[table["ew_flags"] != ""], lines_in(table)
    for name, flags in flagged[["file", "ew_flags"]].head(20).itertuples(index=False):
        tell(f"{name}: {flags}")
    measured = table[lines].notna().any(axis=1).sum()
    tell(f"Measured {measured} of {counted(len(table), 'spectrum')}; {len(flagged)} flagged.")
    emit(table, options.output, options.columns, ["star", *lines, "ew_flags"])


def fit(options: Namespace) -> None:
    if not options.joint and not (options.lines and (options.target or options.by_metallicity)):
        raise HbandError(
            "Give --target and --lines, as in --target teff --lines CO162, or --joint."
        )
    check_fit_output(options.output, _inputs(options))
    names = (
        *("target", "lines", "order", "by_metallicity", "group_edges", "joint", "likelihood"),
        *("teff_range", "feh_range", "logg_range", "exclude", "exact_ews", "label_errors"),
    )
    given = {name: getattr(options, name) for name in names} | _sampler(options)
    given |= {"sources": options.source, "priors": _priors(options)}
    with progress_bar("Fitting") as progress:
        result = api.fit(options.paths, progress=progress, **given, **_reading(options))
    if options.output:
        result.save(options.output)
    if not result.converged:
        tell(f"Warning: {result.diagnostics.warning}.")
    if options.json:
        show(json.dumps(_without_nan(_as_json(result)), indent=2))
    elif isinstance(result, Fit):
        show(results_text(result))
    else:
        show(f"{result}\n{result.summary().round(3).to_string()}")


def _as_json(result: api.AnyFit) -> dict[str, Any]:
    summary = result.summary().drop(columns="warning", errors="ignore").to_dict("index")
    if isinstance(result, Fit):
        head = {"coefficients": summary, **asdict(result.scores)}
        head |= {"clusters": result.clusters, "errors": errors_text(result)}
        head |= {"covariance": result.covariance().to_dict(), "validity": validity(result)}
        means = result.coefficients.mean(axis=1).ravel().tolist()
        head["means"] = dict(zip(head["covariance"], means, strict=True))
    else:
        head = {"lines": summary}
    checks = {"converged": result.converged, "warning": result.diagnostics.warning}
    settings = {"settings": asdict(result.settings), "versions": result.versions}
    return {"n": len(result.stars), **head, **asdict(result.diagnostics), **checks, **settings}


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def estimate(options: Namespace) -> None:
    if bool(options.paths) == bool(options.ew):
        raise HbandError("Give either files or typed EWs, as in --ew CO162=3.1+-0.1.")
    _check_table_output(options.output, options)
    model = api.load_fit(options.fit) if options.fit else api.default_calibration()
    if not model.converged:
        tell(f"Warning: {model.diagnostics.warning}.")
    given: dict[str, Any] = {"ews_only": options.ews_only, "combine": options.combine}
    given |= {x: parse_value(text, x) for x in ("teff", "feh") if (text := getattr(options, x))}
    typed = {x: parse_value(text, x) for x, text in _assignments(options.ew, "--ew").items()}
    with progress_bar("Looking up") as progress:
        stars = options.paths or typed
        table = api.estimate(stars, model, progress=progress, **given, **_reading(options))
    if len(table) > 1:
        tell(f"{len(table):,} stars; {(table['flags'] != '').sum():,} flagged.")
    main_columns = ["star", *RESULTS, "logg", "p_giant", "flags", "notes"]
    emit(table, options.output, options.columns, main_columns)


def cluster(options: Namespace) -> None:
    _check_table_output(options.output, options)
    if options.members:
        _check_table_output(options.members, options)
        if options.output and Path(options.output).resolve() == Path(options.members).resolve():
            raise HbandError("--members and -o name the same file; give each its own.")
    elif options.member_columns is not None:
        raise HbandError("--member-columns chooses the columns of --members FILE; give that too.")
    given = {"by": options.by, "ews_only": options.ews_only, **_reading(options)}
    with progress_bar("Looking up") as progress:
        groups, stars = api.cluster(
            options.paths, options.fit, members=True, progress=progress, **given
        )
    checked_columns(groups, options.columns)  # before either file is written
    if options.members:
        write_table(stars, options.members, options.member_columns)
    emit(groups, options.output, options.columns, list(groups))


def report(options: Namespace) -> None:
    from hband.inference.nuts import Sampler
    from hband.present.report.analysis import Plan
    from hband.present.report.bundle import report_files
    from hband.present.report.folder import check_folder, write_folder
    from hband.relations.overlay import Published
    from hband.relations.settings import PAPER_EDGES, PAPER_TEFF_LIMIT

    check_folder(options.output, [options.catalog, options.bands])
    ranges = options.teff_range, options.feh_range, options.logg_range
    plan = Plan(
        Cuts(*ranges, options.source, options.exclude),
        Sampler(**_sampler(options)),
        options.likelihood,
        tuple(options.group_edges or PAPER_EDGES),
        tuple(map(Published.parse, options.overlay)),
        options.where_it_holds,
        options.exact_ews,
        options.label_errors,
        PAPER_TEFF_LIMIT if options.group_teff_limit is None else options.group_teff_limit,
        options.teff_order,
        options.feh_order,
        tuple(_priors(options).items()),
    )
    catalog = _catalog(options)
    plan.cuts.check(catalog)
    name = os.fsencode(options.catalog).decode(errors="replace")
    with progress_bar("Fitting") as progress:
        files = report_files(catalog, name, _answers_and_bands(options), plan, progress)
    with uninterrupted():
        write_folder(files, options.output)
    tell(f"Open {Path(options.output) / 'report.html'}; the tables and fits are beside it.")


def validate(options: Namespace) -> None:
    from hband.validation.document import renewed, tables

    check_output(options.output, [options.catalog, options.bands])
    exists = options.output and Path(options.output).is_file()
    existing = File.of(options.output).fetch().decode(errors="replace") if exists else ""
    renewed(existing, {})  # refuses a file that is not ours, before the long work
    if not options.catalog:
        warn_unused(_answers_and_bands(options), (*ON_TABLES, "bands"), "the sample")
    elif options.spectra:
        raise HbandError("--spectra holds the sample's own spectra, so it takes no catalog.")
    catalog = _catalog(options) if options.catalog else None
    spectra = None if options.catalog else options.spectra or os.environ.get("HBAND_SPECTRA")
    with progress_bar("Cross-validating") as progress:
        text = renewed(existing, tables(catalog, spectra, progress))
    if options.output:
        write_atomically(options.output, text.encode())
    else:
        show(text)
