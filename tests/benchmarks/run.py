"""Measure Corral beside its peers and floors, and print a table.

    python tests/benchmarks/run.py [GROUP ...]

Run it on an idle machine. docs/performance.md explains each row.
"""

import asyncio
import importlib
import os
import sys
import tempfile
from pathlib import Path

GROUPS = [
    file.stem
    for file in sorted(Path(__file__).parent.glob("*.py"))
    if "\nasync def rows(" in file.read_text(encoding="utf-8")
]
HEADINGS = ["Work", "Corral", "Beside", "That", "Ratio", "Target", "Holds"]


def show(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


async def main(groups):
    show(HEADINGS)
    show(["---"] * len(HEADINGS))
    for group in groups:
        with tempfile.TemporaryDirectory(prefix="corral-") as folder:
            async for row in importlib.import_module(group).rows(Path(folder)):
                show(row.cells())


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(GROUPS):
        sys.exit(f"{__doc__}\nGroups: {' '.join(GROUPS)}")
    sys.path.append(str(Path(__file__).parents[1]))
    # An installed program runs from compiled files, as the peers do.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    asyncio.run(main(sys.argv[1:] or GROUPS))
