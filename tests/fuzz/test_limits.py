import re
import subprocess
import sys
from pathlib import Path

import pytest

from fuzz import limits

UNITS = {"": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def figures(text):
    found = re.findall(r"(\d[\d,]*)(?: ([KMG]iB))?", text)
    return [int(number.replace(",", "")) * UNITS[unit] for number, unit in found]


def test_the_page_states_the_constants_and_codes_of_the_source():
    stated = limits.stated()
    assert {what: figures(limit) for what, (limit, _) in stated.items()} == {
        what: row.figures for what, row in limits.rows().items()
    }
    root = Path(__file__).parents[2]
    files = *root.glob("core/**/*.py"), *root.glob("resources/**/*.py")
    words = set(re.findall(r'"(\w+)"', "".join(file.read_text("utf-8") for file in files)))
    assert set(re.findall(r"`(\w+)`", str(stated))) <= words


@pytest.mark.skipif(sys.platform != "linux", reason="The caps are Linux's.")
def test_limits_hold_under_a_cap_on_memory_and_time():
    command = sys.executable, "-m", "fuzz.trying"
    tried = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert tried.returncode == 0, tried.stdout + tried.stderr
