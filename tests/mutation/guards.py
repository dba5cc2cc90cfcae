"""Every guard in the contracts and Hooks, each with the edit that disables it."""

import json
import tomllib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from mutation import in_c, in_vyper

HERE = Path(__file__).parent
RESOURCES = Path("resources", "corral_resources")
KILLERS = HERE / "killers.json"


class Guard(NamedTuple):
    name: str  # has no line number, so that it outlasts edits elsewhere
    path: Path
    message: str  # what it refuses with, if it says
    mutant: str  # the whole file without it


def find(root):
    found, seen = [], Counter()
    for pattern, reader in (("contracts/*.vy", in_vyper), ("hooks/*.[ch]", in_c)):
        for path in sorted((root / RESOURCES).glob(pattern)):
            if path.name.startswith("play_"):
                continue
            source = path.read_text("utf-8")
            for start, end, value, function, message in sorted(set(reader.sites(source))):
                text = source[start:end]
                name = f"{path.name} {function}: {' '.join(text.split())} -> {value}"
                seen[name] += 1
                name += f" #{seen[name]}" if seen[name] > 1 else ""
                mutant = source[:start] + reader.EDITS[value].format(text) + source[end:]
                found.append(Guard(name, path, message, mutant))
    return found


def killers():
    return json.loads(KILLERS.read_text("utf-8"))


def remember(table):
    KILLERS.write_text(json.dumps(table, indent=0, sort_keys=True) + "\n", "utf-8")


def equivalents():
    """The guards that no test can miss, each with the reason."""
    groups = tomllib.loads((HERE / "equivalent.toml").read_text("utf-8"))["equivalent"]
    return {name: group["why"] for group in groups for name in group["guards"]}
