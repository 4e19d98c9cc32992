"""Settings for `jupyter lab --config tutorials/jupyter_config.py`: a double click opens a tutorial as a notebook."""

from pathlib import Path

tutorials = Path(__file__).resolve().parent

c = get_config()  # noqa: F821
c.ServerApp.root_dir = str(tutorials.parent)
c.LabApp.default_url = "/lab/tree/tutorials/1-three-views.md"
c.LabApp.app_settings_dir = str(tutorials / ".settings")
