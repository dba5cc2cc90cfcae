"""Where the owner's data lives."""

import os
from pathlib import Path


def default_home() -> Path:
    if home := os.environ.get("CORRAL_HOME"):
        return Path(home).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("corral", appauthor=False)
