from hband.dashboard import frame
from hband.dashboard.views import workspace as workspace_views

frame.heading(
    "Workspace",
    "Your files, cuts, settings and fits. The server stores nothing: download them before you "
    "reload or close this tab.",
)
workspace_views.save_and_open()
workspace_views.fit_list()
