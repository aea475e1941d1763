"""The tables of the look-up, from the trials of `trials.py`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hband.catalog.select import LABELS
from hband.present.rounding import parameter
from hband.relations import paper
from hband.relations.scores import held_out_residuals
from hband.validation.trials import AS_OBSERVED, CLEAN, FAINT, FAULTS, NOISY, SUBSETS

INPUTS = {"spectrum": "Spectrum", "ews": "EWs"}
_BINS = {"teff": (2500, 3600, 4000, 4400, 4700, 5000), "feh": (-3, -2, -1.5, -1, -0.3, 0.2, 0.7)}
_TO_FLAG = ("dwarf", "warm", "carbon or S")
_LUMINOUS = {"Supergiants": "supergiant", "Miras and late M giants": "Mira or late M"}
Row = dict[str, object]


def _case(trials: pd.DataFrame, case: str) -> pd.DataFrame:
    return trials[trials["case"] == case]


def _amount(name: str, value: float, sign: str = "") -> str:
    """In K or dex."""
    digits = 0 if name == "teff" else 2 if name == "logg" else 3
    return f"{round(value, digits) + 0.0:{sign}.{digits}f}" if np.isfinite(value) else ""


def _rms(values: Iterable[float]) -> float:
    return float((pd.Series(values, dtype=float) ** 2).mean() ** 0.5)


def _within(trials: pd.DataFrame, name: str, level: str = "") -> pd.Series:
    return trials[f"{name}_true"].between(*(trials[f"{name}_{x}{level}"] for x in ("lo", "hi")))


def _share(hits: pd.Series) -> str:
    return f"{hits.mean():.0%} of {hits.size}" if hits.size else ""


def judged(trials: pd.DataFrame, names: Iterable[str] = LABELS, *, bias: bool = False) -> Row:
    """Flagged answers count. A star with a catalog value and no answer is counted apart."""
    row: Row = {"Stars": len(trials)}
    blank = []
    for name in names:
        labelled, label = trials.dropna(subset=f"{name}_true"), LABELS[name]
        own = labelled.dropna(subset=name)
        blank.append(str(len(labelled) - len(own)))
        miss, width = own[name] - own[f"{name}_true"], own[f"{name}_hi"] - own[f"{name}_lo"]
        shares = (f"{100 * _within(own, name, level).mean():.0f}" for level in ("", "68"))
        row[f"{label} rms"] = _amount(name, _rms(miss))
        if bias:
            row[f"{label} bias"] = _amount(name, miss.mean(), "+")
        else:
            row[f"{label} width"] = _amount(name, width[width < np.inf].median())
        row[f"{label} covered"] = "/".join(shares) if len(own) else ""
        if name == "feh":
            row["Upper limits"] = int((own["feh_lo"] == -np.inf).sum())
    return row | {"No value": "/".join(blank)}


def accuracy(trials: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for case in (AS_OBSERVED, *NOISY, *SUBSETS):
        if len(own := _case(trials[trials["cool"]], case)):
            apart = case not in SUBSETS and own["source"].nunique() > 1
            for source, stars in [("all", own), *(own.groupby("source") if apart else [])]:
                rows.append({"Input": case, "Source": source} | judged(stars))
    return pd.DataFrame(rows)


def by_bin(trials: pd.DataFrame) -> pd.DataFrame:
    own, rows = _case(trials[trials["cool"]], AS_OBSERVED), []
    for name, edges in _BINS.items():
        for span, stars in own.groupby(pd.cut(own[f"{name}_true"], edges)):
            title = f"{LABELS[name]} {span.left:g} to {span.right:g}"
            rows.append({"Catalog value": title} | judged(stars, bias=True))
    return pd.DataFrame(rows)


def new_instrument(unseen: pd.DataFrame, usual: pd.DataFrame) -> pd.DataFrame:
    """The same stars, by a calibration that lacks their source and by the usual folds."""
    usual = _case(usual[usual.index.isin(unseen.index)], AS_OBSERVED)
    return pd.DataFrame(
        {"Input": title, "Calibration": calibration}
        | judged(trials[trials["cool"] & (trials["input"] == given)], bias=True)
        for given, title in INPUTS.items()
        for calibration, trials in (("APOGEE only", unseen), ("Both sources", usual))
    )


def gravities(trials: pd.DataFrame, references: pd.DataFrame) -> pd.DataFrame:
    """`references` has a column of log g for each independent method, by star."""
    rows: list[Row] = []
    for method, values in references.items():
        own = trials[trials["cool"] & trials["star"].isin(values.dropna().index)]
        truth = own["star"].map(values).to_numpy()
        miss = (own["logg_true"] - truth).groupby(level=0).first()
        labels = {"log g rms": _amount("logg", _rms(miss))}
        labels["log g bias"] = _amount("logg", miss.mean(), "+")
        rows.append(
            {"Against": method, "Input": "The catalog's log g", "Stars": miss.size} | labels
        )
        own = own.assign(logg_true=truth)
        for given, case in [*(("spectrum", x) for x in (AS_OBSERVED, FAINT)), ("ews", AS_OBSERVED)]:
            scores = judged(_case(own[own["input"] == given], case), ["logg"], bias=True)
            rows.append({"Against": method, "Input": f"{INPUTS[given]}, {case}"} | scores)
    return pd.DataFrame(rows)


def night_faults(trials: pd.DataFrame) -> pd.DataFrame:
    """Shifts of the unflagged answers, from the same star and noise without the fault."""
    clean = _case(trials[trials["cool"]], CLEAN)
    rows: list[Row] = [{"Fault": "None", "Unflagged": _share(clean["flags"] == "")}]
    for fault in FAULTS:
        own = _case(trials, fault)
        unflagged = own["flags"] == ""
        row: Row = {"Fault": fault, "Unflagged": _share(unflagged)}
        for name, label in LABELS.items():
            shift = own[name][unflagged] - clean[name]
            row[f"{label} mean"] = _amount(name, shift.mean(), "+")
            row[f"{label} rms"] = _amount(name, _rms(shift))
        rows.append(row)
    return pd.DataFrame(rows)


def flag_rates(trials: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for case in (AS_OBSERVED, FAINT):
        own = _case(trials, case)
        kind, flagged = own["kind"], own["flags"] != ""
        groups = {
            "Giants below 5000 K": flagged[own["cool"]],
            "All calibrators": flagged[kind == "giant"],
            "Dwarfs": flagged[kind == "dwarf"],
            "Warm stars": flagged[kind == "warm"],
            "Carbon and S stars": flagged[kind == "carbon or S"],
            "Those three kinds together": flagged[kind.isin(_TO_FLAG)],
            "Brown dwarfs": flagged[kind == "brown dwarf"],
        }
        for title, name in _LUMINOUS.items():
            groups[title] = flagged[kind == name]
            if own["logg_true"][kind == name].notna().any():
                right = (flagged | _within(own, "logg"))[kind == name]
                groups[f"{title}: flagged, or log g within its interval"] = right
        columns[case] = {title: _share(hits) for title, hits in groups.items() if hits.size}
    return pd.DataFrame(columns).rename_axis("Flagged").reset_index()


def benchmarks(trials: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    own, rows = _case(trials, AS_OBSERVED), []
    for star in own[own["star"].isin(list(names))].to_dict("records"):
        row = {"Star": names[star["star"]]}
        for name, label in LABELS.items():
            value, lo, hi, truth = (
                parameter(name, star[name + end], unit=False) for end in ("", "_lo", "_hi", "_true")
            )
            answer = f"{value} ({lo} to {hi})" if np.isfinite(star[name]) else value
            row[label] = f"below {hi}" if star[f"{name}_lo"] == -np.inf else answer
            row[f"Literature {label}"] = truth
        rows.append(row | {"Flags": star["flags"]})
    return pd.DataFrame(rows)


def against_relations(trials: pd.DataFrame, giants: pd.DataFrame) -> pd.DataFrame:
    """The paper's forms and the look-up, on the same stars and folds."""
    cool, own, rows = giants[paper.COOL_GIANTS.keeps(giants)], _case(trials, AS_OBSERVED), []
    for target, lines in paper.LINES.items():
        for line in (line for line in lines if line in cool):
            stars = cool.dropna(subset=[target, line])
            if stars["fold"].nunique() < 2:
                continue
            relation = replace(paper.single_line(target, line), cuts=paper.COOL_GIANTS)
            terms, y = relation.terms(stars[[line]].to_numpy()), stars[target]
            single = held_out_residuals(
                relation, terms, y.to_numpy(), pd.factorize(stars["fold"])[0]
            )
            row = {"Relation": str(relation), "Stars": len(stars)}
            row["Its rms"] = _amount(target, _rms(single))
            for given, answers in own.groupby("input"):
                miss = answers[target] - y
                row[f"Look-up: {INPUTS[str(given)]}"] = _amount(target, _rms(miss))
            rows.append(row)
    return pd.DataFrame(rows)
