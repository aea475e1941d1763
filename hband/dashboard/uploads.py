"""Uploaded files, which the workspace keeps."""

from collections import Counter
from typing import Any

import streamlit as st

from hband.dashboard.state import workspace
from hband.dashboard.text import escaped
from hband.dashboard.widgets import remembered
from hband.dashboard.workspace import Upload
from hband.io import limits
from hband.io.files import File, gather


def upload(label: str, key: str, *, many: bool = False, **options: Any) -> list[File]:
    """Uploaded files, which stay whatever page is open. With `many`, later ones join them."""
    state = st.session_state
    # The uploader forgets its files on a change of page. These are the ones that it still lists.
    listed: dict[str, File] = state.setdefault(f"listed_{key}", {})
    if not set(listed.values()) <= set(uploaded(key)):
        # Something else took the files away, and only a new uploader is empty.
        state[f"emptied_{key}"] = state.get(f"emptied_{key}", 0) + 1
        listed.clear()
    widget = f"uploader_{key}{state.get(f'emptied_{key}', '')}"

    def in_uploader() -> dict[str, Any]:
        chosen = state.get(widget) or []
        return {each.file_id: each for each in (chosen if isinstance(chosen, list) else [chosen])}

    def earlier() -> list[File]:
        return [file for file in uploaded(key) if file not in listed.values()]

    def as_file(name: str, data: bytes) -> File:
        # A file that is dropped again is not a second exposure.
        same = (file for file in uploaded(key) if file.name == name and file.fetch() == data)
        return next(same, None) or File.holding(name, data)

    def keep() -> None:
        kept = earlier() if many else []
        chosen = {
            name: listed.get(name) or as_file(each.name, each.getvalue())
            for name, each in in_uploader().items()
        }
        listed.clear()
        listed.update(chosen)
        hold(key, list(dict.fromkeys([*kept, *chosen.values()])))

    def remove(files: list[File]) -> None:
        hold(key, [file for file in uploaded(key) if file not in files])

    def remove_one() -> None:
        if (index := state[f"remove_{key}"]) is not None:
            remove([held[index]])
        state[f"remove_{key}"] = None

    st.file_uploader(
        label,
        accept_multiple_files=many,
        key=widget,
        on_change=keep,
        max_upload_size=limits.UPLOAD_MB,
        **options,
    )
    for name in listed.keys() - in_uploader().keys():
        del listed[name]
    if held := earlier():
        names = held[0].name if len(held) == 1 else f"{len(held)} {'earlier ' * bool(listed)}files"
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                f"Remove {escaped(names)}",
                key=f"clear_{key}",
                on_click=remove,
                args=(held,),
                icon=":material/close:",
                type="tertiary",
            )
            if len(held) > 1:
                st.selectbox(
                    "Remove one file",
                    range(len(held)),
                    None,
                    lambda index: held[index].name,
                    key=f"remove_{key}",
                    on_change=remove_one,
                    placeholder="Remove one file",
                    label_visibility="collapsed",
                    width=240,
                )
    return uploaded(key)


def uploaded(key: str) -> list[File]:
    return list(workspace().uploads[key].files)


def hold(key: str, files: list[File]) -> None:
    """The files that stay keep their answers. Those for all last while any of the files does."""
    before = workspace().uploads[key]
    after = workspace().uploads[key] = Upload(files)
    if set(files) & set(before.files):
        after.answers = before.answers
    if before.own:
        names = {origin: name for name, (origin, _) in _members(files).items()}
        for name, (origin, _) in _members(before.files).items():
            if origin in names and before.own.get(name):
                after.own[names[origin]] = before.own[name]


def batch_of(key: str) -> dict[str, File]:
    """The files in the order in which they are read, with archives opened, each under a name."""
    files = uploaded(key)
    members = remembered(f"batch_{key}", files, lambda: _members(files))
    return {name: member for name, (_, member) in members.items()}


def _members(files: list[File]) -> dict[str, tuple[tuple[File, int], File]]:
    """By its name in the batch, where each file came from, and the file."""
    members, seen = {}, Counter[str]()
    for file in files:
        for number, member in enumerate(gather([file])):
            seen[member.path] += 1
            repeat = f" ({seen[member.path]})" * (seen[member.path] > 1)
            members[member.path + repeat] = ((file, number), member)
    return members
