"""The lock files still fit what is declared. When one of these fails, run packaging/lock.py."""

import json
import re
import runpy
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / "packaging" / "tools"
SCRIPT = runpy.run_path(str(ROOT / "packaging" / "lock.py"))
LOCKS = {lock.path.stem: lock for lock in SCRIPT["locks"]()}


def entries(path):
    text = (ROOT / path).read_text().replace("\\\n", "")
    return [line for line in text.splitlines() if not line.startswith("#")]


def pins(path):
    pinned = (Requirement(line.partition("--hash")[0]) for line in entries(path))
    return {(pin.name, next(iter(pin.specifier)).version) for pin in pinned}


@pytest.mark.parametrize("lock", LOCKS.values(), ids=LOCKS)
def test_a_lock_pins_all_that_is_declared_by_hash_and_names_no_address(lock):
    for line in entries(lock.path):
        assert re.fullmatch(r"[\w.-]+==[^/@]+?(\s+--hash=sha256:[0-9a-f]{64})+", line)
    pinned = pins(lock.path)
    for wanted in map(Requirement, lock.wanted):
        versions = [version for name, version in pinned if name == canonicalize_name(wanted.name)]
        assert versions, f"{wanted} is not locked"
        assert all(wanted.specifier.contains(version, prereleases=True) for version in versions)
    if lock.agrees_with:
        assert pinned <= pins(lock.agrees_with)


def test_a_daemon_gets_nothing_that_only_the_owner_needs():
    assert not {name for name, _ in pins(LOCKS["agent"].path)} & SCRIPT["NOT_FOR_DAEMONS"]


def test_npm_packages_are_pinned_by_hash_and_name_no_address():
    declared = json.loads((TOOLS / "package.json").read_text())
    locked = json.loads((TOOLS / "package-lock.json").read_text())["packages"]
    for name, version in (declared["dependencies"] | declared["optionalDependencies"]).items():
        entry = locked[f"node_modules/{name}"]
        assert entry["version"] == version
        assert entry["integrity"].startswith("sha512-")
    assert not any("resolved" in entry for entry in locked.values())


def test_conda_packages_are_pinned_by_hash():
    declared = tomllib.loads((TOOLS / "tools.toml").read_text())["conda"]
    locked = (TOOLS / "conda-linux-64.txt").read_text()
    for name, tool in declared.items():
        pin = rf"^{name}\[version='=={re.escape(tool['version'])}[.\d]*', sha256=[0-9a-f]{{64}}\]$"
        assert re.search(pin, locked, re.MULTILINE), f"{name} is not locked"
