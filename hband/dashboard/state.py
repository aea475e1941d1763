"""What one session is working with: its catalog, the stars left out, and its fits."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
import streamlit as st

from hband import samples
from hband.api import AnyFit
from hband.catalog.lines import lines_in
from hband.io.files import File

_FITS_KEPT = 6


@dataclass(frozen=True, eq=False)
class Working:
    """A catalog, with the file name and answers that would read it again."""

    name: str
    catalog: pd.DataFrame
    answers: dict[str, str] = field(default_factory=dict)
    number: int = 0  # 0 is the sample; widgets keyed by it start afresh for a new catalog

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


def work_with(name: str, catalog: pd.DataFrame, answers: dict[str, str]) -> None:
    if working().catalog is not catalog:
        number = st.session_state["catalogs_read"] = st.session_state.get("catalogs_read", 0) + 1
        st.session_state["working"] = Working(name, catalog, dict(answers), number)


def excluded() -> list[str]:
    """Names of the working catalog's stars that the user has left out."""
    names: list[str] = st.session_state.setdefault(f"excluded_{working().number}", [])
    return names


def fits() -> dict[str, AnyFit]:
    """The fits that this session has seen, by label, the latest last."""
    seen: dict[str, AnyFit] = st.session_state.setdefault("fits", {})
    return seen


def remember(fit: AnyFit, origin: str) -> str:
    label = f"{fit}, {origin}"
    fits().pop(label, None)
    fits()[label] = fit
    for old in list(fits())[:-_FITS_KEPT]:
        del fits()[old]
    return label


def hand_over(key: str, *files: File) -> None:
    """Give another page files, as if they had been uploaded there."""
    st.session_state[f"files_{key}"] = list(files)
    st.session_state[f"answers_{key}"] = {}
