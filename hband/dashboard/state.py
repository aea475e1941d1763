"""What one session is working with: its catalog, the stars left out, and its fits."""

from dataclasses import asdict, dataclass, field
from functools import cached_property

import pandas as pd
import streamlit as st

from hband import samples
from hband.api import AnyFit
from hband.catalog.lines import lines_in
from hband.dashboard.jobs.queue import Job
from hband.io.files import File
from hband.joint.settings import Joint
from hband.relations.settings import Relation

_REFITS_KEPT = 6


@dataclass(frozen=True, eq=False)
class Working:
    """A catalog, with the file name and answers that would read it again."""

    name: str
    catalog: pd.DataFrame
    answers: dict[str, str] = field(default_factory=dict)
    number: int = 0  # 0 is the sample; widgets keyed by it start afresh for a new file
    file: File | None = None

    @cached_property
    def lines(self) -> list[str]:
        return lines_in(self.catalog)

    @property
    def title(self) -> str:
        return self.name if self.number else "the sample giants"


def sample() -> Working:
    return Working("sample_data/giants.csv", samples.sample_catalog())


def working() -> Working:
    if "working" not in st.session_state:
        st.session_state["working"] = sample()
    current: Working = st.session_state["working"]
    return current


def work_with(file: File, catalog: pd.DataFrame, answers: dict[str, str]) -> None:
    """The same table, read in another way, keeps its number, and so its cuts and left-out stars."""
    session, before = st.session_state, working()
    if before.catalog is catalog:
        return
    if before.file is file and before.answers.get("sheet") == answers.get("sheet"):
        number = before.number
        for name in ("teff", "feh", "logg"):
            # A range chosen on one column says nothing of the column that replaces it.
            if not (name in catalog and catalog[name].equals(before.catalog.get(name))):
                session.pop(f"{name}_cut_{number}", None)
        if not catalog["star"].equals(before.catalog["star"]):
            session.pop(f"excluded_{number}", None)  # they would now be other stars
    else:
        number = session["catalogs_read"] = session.get("catalogs_read", 0) + 1
    session["working"] = Working(file.name, catalog, dict(answers), number, file)


def excluded() -> list[str]:
    """Names of the working catalog's stars that the user has left out."""
    names: list[str] = st.session_state.setdefault(f"excluded_{working().number}", [])
    return names


@dataclass
class Awaited:
    """A fit under way. It is listed when it ends, whatever page is open."""

    job: Job
    title: str
    origin: str
    automatic: bool


@dataclass
class _History:
    fits: dict[str, AnyFit] = field(default_factory=dict)
    lasting: set[str] = field(default_factory=set)
    # The rest go by the problem's key. A label outlives its fit, so that no other takes it.
    labels: dict[str, str] = field(default_factory=dict)
    awaited: dict[str, Awaited] = field(default_factory=dict)
    # The settings of the fits that share a description, in the order of their arrival.
    namesakes: dict[str, list[Relation | Joint]] = field(default_factory=dict)


def _history() -> _History:
    history: _History = st.session_state.setdefault("fit_history", _History())
    return history


def awaited() -> dict[str, Awaited]:
    """The fits that are under way or have failed, by their problem's key."""
    waiting = _history().awaited
    for key, each in list(waiting.items()):
        if each.job.finished.is_set() and not each.job.error:
            remember(each.job.result, each.origin, automatic=each.automatic)
            del waiting[key]
    return waiting


def fits() -> dict[str, AnyFit]:
    """The fits that this session has seen, by label, the latest last."""
    awaited()
    return _history().fits


def remember(fit: AnyFit, origin: str, *, automatic: bool = False) -> str:
    """List a fit, under a label that never means another. Only automatic refits expire."""
    history, key = _history(), fit.problem.key
    if key not in history.labels:
        label = f"{fit}, {origin}"
        namesakes = history.namesakes.setdefault(label, [])
        if namesakes:
            label += f" (no. {len(namesakes) + 1}: {_differences(fit.settings, namesakes[0])})"
        namesakes.append(fit.settings)
        history.labels[key] = label
    label = history.labels[key]
    history.fits[label] = history.fits.pop(label, fit)
    if not automatic or isinstance(fit.settings, Joint):
        history.lasting.add(label)
    for old in [name for name in history.fits if name not in history.lasting][:-_REFITS_KEPT]:
        del history.fits[old]
    return label


def _differences(settings: Relation | Joint, first: Relation | Joint) -> str:
    words = []
    for name, value in vars(settings).items():
        if value == (other := getattr(first, name)):
            continue
        if name in ("priors", "sampler"):
            changed = [(x, y) for x, y in asdict(value).items() if y != getattr(other, x)]
            words += [f"{x.replace('_', ' ')} {y}" for x, y in changed]
        elif name == "cuts":
            words.append(str(value))
        else:
            shown = ", ".join(map(str, value)) if isinstance(value, tuple) else value
            if isinstance(value, bool):
                shown = "on" if value else "off"
            words.append(f"{name.replace('_', ' ').replace('ews', 'EWs')} {shown}")
    return "; ".join(words) or "other data"


def hand_over(key: str, *files: File) -> None:
    """Give another page files, as if they had been uploaded there."""
    st.session_state[f"files_{key}"] = list(files)
    st.session_state[f"answers_{key}"] = {}
