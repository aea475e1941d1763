"""The Look up page's address, which holds what is on show or names what it cannot hold."""

from collections.abc import Iterable

import streamlit as st

from hband.bands import BANDS
from hband.dashboard.views.star import KNOWN, MODES

_TEXTS = ("star", *BANDS, *KNOWN)
_LACKS = {
    "fit": "This link could not carry its sender's fit, so their answer may differ from this "
    "one. Open their saved fit under **Fit**.",
    "upload": "This link could not carry its sender's files. Add them under **Upload**.",
}


def follow() -> None:
    """Fills the inputs from the address, when the page is first opened."""
    session, given = st.session_state, st.query_params
    if "lookup_mode" in session:
        return
    session.update({key: given[key] for key in _TEXTS if key in given})
    session["ews_only"] = given.get("ews_only") == "true"
    lacks = session["lookup_lacks"] = [x for x in _LACKS if x in given.get("lacks", "").split(",")]
    typed = any(line in given for line in BANDS)
    session["lookup_mode"] = MODES[2 if "upload" in lacks else typed]


def write(mode: str, lines: Iterable[str], *, own_fit: bool, ews_only: bool) -> None:
    """Puts the inputs in use into the address, and warns of what a followed link lacked."""
    session = st.session_state
    keys = {MODES[0]: ["star", *KNOWN], MODES[1]: [*lines, *KNOWN]}.get(mode, [])
    held = {key: session[key] for key in keys if session.get(key)}
    if ews_only and mode == MODES[0]:
        held["ews_only"] = "true"
    own = {"fit": own_fit, "upload": mode == MODES[2] and bool(session.get("files_lookup"))}
    awaited = session["lookup_lacks"] = [x for x in session.get("lookup_lacks", []) if not own[x]]
    for name in awaited:
        if name == "fit" or mode == MODES[2]:
            st.warning(_LACKS[name], icon=":material/link_off:")
    if lacks := [x for x in own if own[x] or (x == "fit" and x in awaited)]:
        held["lacks"] = ",".join(lacks)
    if held != st.query_params.to_dict():
        st.query_params.from_dict(held)
