"""The validation tables, in Markdown. A document keeps its own words around them."""

import re
from collections import defaultdict
from functools import partial
from itertools import chain

import pandas as pd

from hband import samples
from hband.api import default_calibration
from hband.errors import HbandError
from hband.inference.progress import Progress, stage
from hband.io.files import PathLike
from hband.joint.settings import Joint, joint_problem
from hband.present.markdown import markdown_table
from hband.validation import scores, together, trials
from hband.validation.held_out import Sample, in_parallel
from hband.validation.library import read_gravities, read_library
from hband.validation.published import beside_the_paper

_TITLES = {
    "accuracy-spectra": "Whole spectra: held-out accuracy and coverage, below 5000 K",
    "accuracy": "EWs: held-out accuracy and coverage, below 5000 K",
    "relations": "The paper's forms on the same stars and folds",
    "bins-spectra": "Whole spectra, by Teff and [Fe/H]",
    "bins": "EWs, by Teff and [Fe/H]",
    "instrument": "A new instrument",
    "gravity": "log g against independent values",
    "night": "A simulated night's faults, at S/N 100",
    "clusters-spectra": "Whole spectra: clusters held out, at S/N 50",
    "clusters": "EWs: clusters held out, at S/N 50",
    "exposures": "Sixteen exposures at S/N 25, against their co-added spectrum",
    "benchmarks-spectra": "Whole spectra: benchmark stars, held out",
    "benchmarks": "EWs: benchmark stars, held out",
    "flags-spectra": "Whole spectra: flags",
    "flags": "EWs: flags",
    "paper-teff": "The paper's Teff figures",
    "paper-feh": "The paper's [Fe/H] figures",
}
_MARKED = re.compile(r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)", re.S)
Tables = dict[str, pd.DataFrame]


def tables(catalog: pd.DataFrame | None, spectra: PathLike | None, progress: Progress) -> Tables:
    """For a catalog; or for the sample, with the whole-spectrum tables if `spectra` is given."""
    folds = stage(progress, 0, 0.9)
    if spectra:
        assert catalog is None
        frames = _of_library(
            Sample.of_library(read_library(spectra)), read_gravities(spectra), folds
        )
    else:
        # The shipped calibration has the model giants too, which the sample catalog lacks.
        sample = Sample.of_problem(
            default_calibration().problem if catalog is None else joint_problem(catalog, Joint())
        )
        tasks = [partial(trials.of_fold, split) for split in sample.splits()]
        tried, frames = _sorted_out(in_parallel(tasks, folds))
        frames |= _of_folds(tried, sample)
    catalog = samples.sample_catalog() if catalog is None else catalog
    return frames | {f"paper-{x}": beside_the_paper(catalog, x) for x in ("teff", "feh")}


def _of_library(sample: Sample, gravities: pd.DataFrame, progress: Progress) -> Tables:
    tasks = [partial(trials.of_fold, split) for split in sample.splits()]
    tasks.append(partial(trials.as_observed, sample.without("IRTF")))
    *folds, unseen = in_parallel(tasks, progress)
    tried, frames = _sorted_out(folds)
    return (
        frames
        | _of_folds(tried, sample)
        | {
            "instrument": scores.new_instrument(pd.concat(unseen), tried),
            "gravity": scores.gravities(tried, gravities),
            "night": scores.night_faults(tried[tried["input"] == "spectrum"]),
        }
    )


def _sorted_out(folds: list[list[pd.DataFrame]]) -> tuple[pd.DataFrame, Tables]:
    """The trials of single stars, and the tables of the others."""
    cases = defaultdict(list)
    for frame in chain(*folds):
        cases[frame["case"].iloc[0]].append(frame)
    frames = {}
    if own := cases.pop(together.CLUSTERS, None):
        for given, clusters in pd.concat(own, ignore_index=True).groupby("input"):
            frames["clusters" + "-spectra" * (given == "spectrum")] = together.cluster_table(
                clusters
            )
    if own := cases.pop(together.EXPOSURES, None):
        frames["exposures"] = together.exposure_table(pd.concat(own, ignore_index=True))
    return pd.concat(chain(*cases.values())), frames


def _of_folds(tried: pd.DataFrame, sample: Sample) -> Tables:
    frames = {"relations": scores.against_relations(tried, sample.giants)}
    for given, own in tried.groupby("input"):
        end = "-spectra" if given == "spectrum" else ""
        frames |= {
            f"accuracy{end}": scores.accuracy(own),
            f"bins{end}": scores.by_bin(own),
            f"benchmarks{end}": scores.benchmarks(own, samples.BENCHMARKS),
            f"flags{end}": scores.flag_rates(own),
        }
    return frames


def renewed(document: str, frames: Tables) -> str:
    """`document` with these tables between its marks. Those without a mark are added at its end."""
    marked = {match[2] for match in _MARKED.finditer(document)}
    if document and not marked:
        raise HbandError("The output file exists and has no tables of hband's; give a new name.")
    added = (
        f"## {title}\n\n<!-- table: {key} -->\n<!-- end -->\n"
        for key, title in _TITLES.items()
        if key in frames and key not in marked
    )
    document = "\n".join([document or "# Validation\n", *added])
    return _MARKED.sub(
        lambda m: m[1] + markdown(frames[m[2]]) + m[3] if m[2] in frames else m[0], document
    )


def _escaped(cell: object) -> str:
    text = "" if pd.isna(cell) else re.sub(r"([\\|*_<`$]|\](?=\())", r"\\\1", str(cell))
    return " ".join(text.split())


def markdown(frame: pd.DataFrame) -> str:
    return "" if frame.empty else markdown_table(frame, _escaped)
