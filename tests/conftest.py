import os

import pytest

from support.anvil import running_anvil
from support.world import playground

# No test may reach the keyring or the data of whoever runs it.
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
for name in ("CORRAL_HOME", "CORRAL_AGENT_HOME", "CORRAL_PASSPHRASE_FILE", "CORRAL_DEBUG"):
    os.environ.pop(name, None)


@pytest.fixture
def anvil():
    with running_anvil() as node:
        yield node


@pytest.fixture
async def world(tmp_path, anvil):
    """An unlocked owner and one agent, `scout`, whose daemon is a process of its own."""
    async with playground(tmp_path, anvil) as played:
        yield played
