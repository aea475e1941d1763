"""The Look up page's address, which holds what is on show or names what it cannot hold."""

from collections.abc import Iterable

import streamlit as st

from hband.bands import BANDS
from hband.dashboard import state
from hband.dashboard.workspace import LookUp

_KNOWN = {"known_feh": "feh", "known_teff": "teff"}
_LACKS = {
    "fit": "This link could not carry its sender's fit, so their answer may differ from this "
    "one. Open their saved fit under **Fit**.",
    "upload": "This link could not carry its sender's files. Add them under **Upload**.",
}


def follow() -> None:
    """Fills the inputs from the address, when the page is first opened."""
    space, given = state.workspace(), st.query_params.to_dict()
    if "lookup_lacks" in st.session_state:
        return
    lacks = st.session_state["lookup_lacks"] = []
    if not given:
        return
    lacks += [name for name in given.pop("lacks", "").split(",") if name in _LACKS]
    space.look_up = inputs = LookUp(
        star=given.pop("star", LookUp.star),
        known={name: given.pop(key) for key, name in _KNOWN.items() if key in given},
        ews_only=given.pop("ews_only", "") == "true",
        ews=given,  # a fit of the sender's may have lines of its own
    )
    if "upload" in lacks:
        inputs.mode = "Upload"
    elif given.keys() & BANDS.keys() or (given and lacks):
        inputs.mode = "Type EWs"


def write(lines: Iterable[str], *, own_fit: bool, ews_only: bool) -> None:
    """Puts the inputs in use into the address, and warns of what a followed link lacked."""
    space, session = state.workspace(), st.session_state
    inputs, uploading = space.look_up, space.look_up.mode == "Upload"
    held = {} if uploading else {key: inputs.known.get(name) for key, name in _KNOWN.items()}
    if inputs.mode == "Sample star":
        held |= {"star": inputs.star, "ews_only": "true" * ews_only}
    elif not uploading:
        held |= {line: inputs.ews.get(line) for line in lines}
    own = {"fit": own_fit, "upload": uploading and bool(space.uploads["lookup"].files)}
    awaited = session["lookup_lacks"] = [x for x in session["lookup_lacks"] if not own[x]]
    for name in awaited:
        if name == "fit" or uploading:
            st.warning(_LACKS[name], icon=":material/link_off:")
    held["lacks"] = ",".join(x for x in own if own[x] or (x == "fit" and x in awaited))
    address = {key: text for key, text in held.items() if text}
    if address != st.query_params.to_dict():
        st.query_params.from_dict(address)
