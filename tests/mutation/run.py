"""Disable each guard of the contracts and Hooks in turn, and find a test that then fails."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path[0] = str(ROOT / "tests")

from mutation import guards, trials  # noqa: E402


class Campaign:
    """A pytest plugin that takes over once the tests are collected."""

    def __init__(self, root, chosen, table, options):
        self.root, self.chosen, self.table, self.options = root, chosen, table, options
        self.killed, self.survivors = 0, 0

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            return None
        bench, recent = trials.Bench(self.root, session), None
        for guard in self.chosen:
            print(guard.name, flush=True)
            order = bench.order(guard, self.table.pop(guard.name, None), recent)
            trial = bench.kill(guard, order[: self.options.tries])
            if trial.killer:
                recent = self.table[guard.name] = trial.killer
                self.killed += 1
                print(f"    killed by {trial.killer}", flush=True)
            else:
                self.survivors += 1
                print("    SURVIVED", flush=True)
            if self.options.verbose:
                print(f"    {trial.failure!r} {[round(s, 2) for s in trial.seconds.values()]}")
            if self.options.record:
                guards.remember(self.table)
        return True


def snapshot(root):
    for folder in ("core", "resources", "packaging", "tests"):
        shutil.copytree(ROOT / folder, root / folder)
    shutil.copy(ROOT / "pyproject.toml", root)
    (root / ".tools").symlink_to(ROOT / ".tools")
    sys.path[:1] = [str(root / folder) for folder in ("tests", "core", "resources")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="only guards whose names hold one of these")
    parser.add_argument("--new", action="store_true", help="only guards without a known killer")
    parser.add_argument("--record", action="store_true", help="update killers.json")
    parser.add_argument("--tries", type=int, help="give up on a mutant after so many tests")
    parser.add_argument("--verbose", action="store_true", help="show how each killer failed")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="corral-mutants-") as scratch:
        snapshot(root := Path(scratch).resolve())
        excused, known = guards.equivalents(), guards.killers()
        found = [guard for guard in guards.find(root) if guard.name not in excused]
        table = {guard.name: known[guard.name] for guard in found if guard.name in known}
        chosen = [
            guard
            for guard in found
            if any(word in guard.name for word in options.only or [""])
            and not (options.new and guard.name in table)
        ]
        if options.record:
            guards.remember(table)
        if not chosen:
            print("No guard is left to try.")
            return bool(options.only)
        campaign = Campaign(root, chosen, table, options)
        paths = {suite for guard in chosen for suite in trials.suites(guard.path)}
        os.chdir(root)
        flags = ["-xqq", "--capture=no", "--tb=line", f"--basetemp={root / 'tmp'}"]
        status = pytest.main([*flags, *sorted(paths)], [campaign])
    print(
        f"{campaign.killed} killed, {campaign.survivors} survived, {len(excused)} listed as "
        f"equivalent, in {sum(os.times()[:4]):.0f} s of CPU"
    )
    return bool(status) or campaign.killed != len(chosen)


if __name__ == "__main__":
    sys.exit(main())
