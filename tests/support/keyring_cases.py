"""What the tests of keys, the vault and the keyring share."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from corral.model.errors import CorralError

# Published BIP-39 vectors, for 32 bytes of 0x00 and of 0x7f.
WORDS = "abandon " * 23 + "art"
OTHER_WORDS = ("legal winner thank year wave sausage worth useful " * 3)[:-7] + "title"
ADDRESS = "0xF278cF59F82eDcf871d630F28EcC8056f25C1cdb"
PASSPHRASE = "correct horse"


@contextmanager
def refused(code, saying=None):
    with pytest.raises(CorralError, match=saying) as caught:
        yield caught
    assert caught.value.code == code


def run_python(source, *arguments):
    """The output of a fresh interpreter, which has to exit cleanly."""
    command = [sys.executable, "-c", source, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()
