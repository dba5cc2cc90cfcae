import json
from pathlib import Path

import pytest

from support.ens import open_town

VECTORS = Path(__file__).parents[4] / "shared/data/hermes"


@pytest.fixture
async def town(tmp_path, anvil):
    async with open_town(tmp_path, anvil) as opened:
        yield opened


@pytest.fixture
def vectors():
    if not VECTORS.is_dir():
        pytest.skip("The Hermes vectors are not in ../shared/data/hermes.")
    return {path.stem: json.loads(path.read_bytes()) for path in VECTORS.glob("*.json")}
