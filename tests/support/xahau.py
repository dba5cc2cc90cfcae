import json
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


def recorded(name):
    """A file of vectors or captures. They are kept beside the repository, not in it."""
    path = REPOSITORY.parent / "shared" / "data" / "xahau" / name
    if not path.exists():
        pytest.skip(f"../shared/data/xahau/{name} is not beside this checkout")
    return json.loads(path.read_text())
