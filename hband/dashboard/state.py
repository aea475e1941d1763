"""The browser session's workspace, and the widgets' hold on it."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import streamlit as st

from hband.dashboard.fit_list import FitList
from hband.dashboard.jobs.queue import Job
from hband.dashboard.workspace import Working, Workspace


def workspace() -> Workspace:
    if "workspace" not in st.session_state:
        st.session_state["workspace"] = Workspace()
    current: Workspace = st.session_state["workspace"]
    return current


def working() -> Working:
    return workspace().catalog


def _key_for(name: str, value: Any) -> str:
    """A widget's key, which is new whenever its value was changed from elsewhere.

    The browser does not update a widget in a closed popover, and would send its old value back.
    """
    keys: dict[str, str] = st.session_state.setdefault("widget_keys", {})
    if st.session_state.get(keys.setdefault(name, name), value) != value:
        keys[name] = f"{name}_{uuid4().hex}"
    return keys[name]


def showing(key: str, value: Any, keep: Callable[[Any], object]) -> dict[str, Any]:
    """Keyword arguments that make a widget show `value`, and hand its changes to `keep`."""
    key = _key_for(key, value)
    # On every run: a widget in a closed popover would otherwise open at its default.
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: keep(st.session_state[key])}


def bound(
    holder: Any, name: str, key: str = "", *, usual: Any = None, among: Container[Any] | None = None
) -> dict[str, Any]:
    """`showing`, for a field or an entry of a part of the workspace."""
    values = holder if isinstance(holder, dict) else vars(holder)
    value = values.get(name, usual)
    shown = value if among is None or value in among else usual
    return showing(key or name, shown, lambda new: values.update({name: new}))


def typed(texts: dict[str, str], name: str, key: str) -> dict[str, Any]:
    """`bound`, for text that is read while it is typed: setting that would undo the next key."""
    session, text = st.session_state, texts.get(name, "")
    key = _key_for(key, text)
    return {"value": text, "key": key, "on_change": lambda: texts.update({name: session[key]})}


@dataclass
class Awaited:
    """A fit under way. It is listed when it ends, whatever page is open."""

    job: Job
    title: str
    origin: str
    automatic: bool


def awaited() -> dict[str, Awaited]:
    """The fits that are under way or have failed, by their problem's key."""
    waiting: dict[str, Awaited] = st.session_state.setdefault("awaited", {})
    for key, each in list(waiting.items()):
        if each.job.finished.is_set() and not each.job.error:
            workspace().fits.add(each.job.result, each.origin, automatic=each.automatic)
            del waiting[key]
    return waiting


def fits() -> FitList:
    awaited()
    return workspace().fits
