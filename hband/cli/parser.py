"""The commands' options."""

import argparse
import re
from typing import Any, NoReturn

from hband import __version__
from hband.errors import HbandError


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # as in --feh -0.5+-0.1

    def error(self, message: str) -> NoReturn:
        raise HbandError(f"{message}; see {self.prog} --help.")


def _velocity(text: str) -> str | float:
    return text if text == "auto" else float(text)


def _catalog_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading a table").add_argument
    add(
        "--column",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="as in teff=Teff_spec, or for spectra flux=tacflux",
    )
    add("--ew-unit", choices=("A", "mA", "nm"))
    add("--ew-sign", choices=("positive", "negative"), help="the sign of absorption")
    add("--teff-unit", choices=("K", "log", "kK"))
    add("--decimal-mark", choices=("point", "comma"), help="settles numbers like 2,147")
    add("--unnamed-column", choices=("first", "last"), help="under a header one cell short")
    add("--sheet", help="the sheet or FITS extension, if there are several")
    add("--bands", metavar="TABLE", help="your own band passes, in place of the standard ones")


def _spectrum_options(parser: argparse.ArgumentParser) -> None:
    about = "Each is for the files that lack it; if they all state it, it overrides them."
    add = parser.add_argument_group("reading spectra", about).add_argument
    add("--resolving-power", type=float, metavar="R")
    add("--medium", choices=("air", "vacuum"))
    add("--rv", type=_velocity, metavar="KMS|auto", help="default: measured, unless known at rest")
    add("--wavelength-unit", choices=("um", "nm", "A", "m"))
    add("--mask-sense", choices=("bad", "good"), help="what a mask's 1 or True marks")
    add(
        "--mask-region",
        dest="mask_regions",
        action="append",
        nargs=2,
        type=float,
        metavar=("LO", "HI"),
        help="leave these observed wavelengths (angstrom) out of every file; may be repeated",
    )


def _output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("writing the table").add_argument
    add(
        "-o",
        "--output",
        metavar="FILE",
        help=".csv, .tsv, .ecsv, .fits, .vot, .parquet, .xlsx, .mrt or .tex",
    )
    add("--columns", metavar="A,B,...", help="default: all; for .tex, the main ones")


def _look_up_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--labels", metavar="TABLE", help="known values and groups, by file or star")
    add("--ews-only", action="store_true", help="use only the EWs of spectra")
    add("--fit", metavar="FIT.nc", help="default: the shipped joint calibration")
    _output_options(parser)
    _spectrum_options(parser)
    _catalog_options(parser)


def _fit_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("choosing stars").add_argument
    for name in ("teff", "feh", "logg"):
        add(f"--{name}-range", nargs=2, type=float, metavar=("LO", "HI"))
    add("--source", action="append", default=[], help="keep this source; may be repeated")
    add("--exclude", action="append", default=[], metavar="STAR", help="may be repeated")
    add = parser.add_argument_group("model and sampler").add_argument
    add("--group-edges", nargs="+", type=float, metavar="FEH")
    add("--likelihood", choices=("student", "normal"), default="student")
    add("--exact-ews", action="store_true", help="ignore the EWs' errors, as the paper does")
    add("--label-errors", action="store_true", help="allow for errors in Teff or [Fe/H] too")
    for name in ("chains", "tune", "draws", "seed"):
        add(f"--{name}", type=int, metavar="N")
    _catalog_options(parser)


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="hband", description="Teff and [Fe/H] of cool giants from H-band spectra.")
    top.add_argument("--version", action="version", version=f"hband {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose)

    app = command("app", "Open the dashboard.")
    app.add_argument("--port", type=int, metavar="N")
    app.add_argument("--address", default="127.0.0.1", metavar="A", help="default: 127.0.0.1")
    app.add_argument("--no-browser", action="store_true")

    measure = command("measure", "Measure the EWs of spectra.")
    measure.add_argument(
        "paths", nargs="+", metavar="PATH", help="files, folders, zip archives or -"
    )
    measure.add_argument("--labels", metavar="TABLE", help="parameters to join, by file or star")
    _output_options(measure)
    _spectrum_options(measure)
    _catalog_options(measure)

    fit = command("fit", "Fit a relation, or the joint calibration, to a catalog or to spectra.")
    fit.add_argument("paths", nargs="+", metavar="PATH", help="a catalog, or spectra with --labels")
    fit.add_argument("--labels", metavar="TABLE", help="parameters to join, by file or star")
    fit.add_argument("--target", choices=("teff", "feh"))
    fit.add_argument("--lines", metavar="L1[,L2]")
    fit.add_argument("--order", type=int, choices=(1, 2, 3), default=1)
    fit.add_argument("--by-metallicity", action="store_true", help="the hierarchical model")
    fit.add_argument("--joint", action="store_true", help="all parameters together")
    fit.add_argument("--prior", action="append", default=[], metavar="NAME=VALUE")
    fit.add_argument("-o", "--output", metavar="FIT.nc")
    fit.add_argument("--json", action="store_true", help="print the results as JSON")
    _fit_options(fit)
    _spectrum_options(fit)

    estimate = command("estimate", "Teff, [Fe/H] and log g from catalogs, spectra or typed EWs.")
    estimate.add_argument("paths", nargs="*", metavar="PATH")
    estimate.add_argument("--ew", action="append", default=[], metavar="LINE=EW[+-ERROR]")
    estimate.add_argument("--combine", action="store_true", help="one row for a star's exposures")
    estimate.add_argument("--teff", metavar="K[+-ERROR]", help="if known; it narrows [Fe/H]")
    estimate.add_argument("--feh", metavar="DEX[+-ERROR]", help="if known; it narrows Teff")
    _look_up_options(estimate)

    cluster = command("cluster", "The [Fe/H] of a group of stars, from catalogs or spectra.")
    cluster.add_argument("paths", nargs="+", metavar="PATH")
    cluster.add_argument("--by", metavar="COLUMN", help="default: all stars are one group")
    cluster.add_argument("--members", metavar="FILE", help="write each star, with p_member")
    cluster.add_argument("--member-columns", metavar="A,B,...", help="as --columns, for --members")
    _look_up_options(cluster)

    report = command("report", "The paper's whole analysis of a catalog, as offline HTML.")
    report.add_argument("catalog")
    report.add_argument("-o", "--output", required=True, metavar="FOLDER")
    report.add_argument(
        "--overlay",
        action="append",
        default=[],
        metavar="TARGET:LINE=M0,A,...",
        help="draw a published relation too, as in teff:CO162=5200,-220",
    )
    report.add_argument(
        "--where-it-holds",
        action="store_true",
        help="keep to Teff up to 5000 K and, for Teff relations, [Fe/H] from -1",
    )
    report.add_argument(
        "--group-teff-limit",
        type=float,
        metavar="K",
        help="of the metallicity groups; default: 4700",
    )
    for target, usual in (("teff", "1"), ("feh", "best")):
        report.add_argument(
            f"--{target}-order",
            choices=("best", "1", "2", "3"),
            default=usual,
            help=f"default: {usual}",
        )
    report.add_argument(
        "--prior",
        action="append",
        default=[],
        metavar="TARGET:NAME=VALUE",
        help="as in teff:slope_sd=500; may be repeated",
    )
    _fit_options(report)

    validate = command("validate", "Held-out accuracy, and the paper's figures beside a catalog's.")
    validate.add_argument("catalog", nargs="?", help="default: the sample")
    validate.add_argument(
        "--spectra", metavar="FOLDER", help="the sample's libraries; default: HBAND_SPECTRA"
    )
    validate.add_argument("-o", "--output", metavar="FILE.md", help="its marked tables are renewed")
    _catalog_options(validate)
    return top
