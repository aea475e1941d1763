"""A workspace as it stands after an upload."""

from hband.dashboard.workspace import LookUp, Upload, Workspace


def holding(place, files):
    workspace = Workspace(look_up=LookUp(mode="Upload"))
    workspace.uploads[place] = Upload(list(files))
    return workspace
