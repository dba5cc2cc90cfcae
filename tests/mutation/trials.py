"""Builds a mutant in a copy of the tree, and runs tests against it in a forked process."""

import gc
import inspect
import multiprocessing
import os
import re
import runpy
import sys
import time
from contextlib import contextmanager, suppress
from importlib import import_module
from statistics import median
from typing import NamedTuple

from mutation.guards import RESOURCES

SUITES = {
    "contracts": ["contracts"],
    "treasury": ["xahau/test_treasury_hook.py", "xahau/test_treasury_guards.py"],
    "registry": ["xahau/test_registry_hook.py"],
    "commission": ["xahau/test_commission.py", "xahau/test_cluster_guards.py"],
    "persistence": ["xahau/test_cluster_persistence.py", "xahau/test_cluster_guards.py"],
}
# These notice any change at all, so they prove nothing about a guard.
NO_PROOF = re.compile(r"/test_compiled\.py|/test_gas\.py|_is_its_source_|_costs_")
# Other bytes and the same behaviour: a test that fails on this build would fail on any.
HARMLESS = "#define BEGIN() _g(0, 1)", "#define BEGIN() _g(0, 2)"


class Trial(NamedTuple):
    killer: str | None
    failure: str
    seconds: dict  # of CPU, by test function
    modules: set


def builds(path):
    """The contracts or Hooks that are compiled from this file."""
    uses = re.compile(rf'^(import {path.stem}|#include "{path.name}")$', re.MULTILINE)
    users = [p for p in path.parent.glob("*.[vch]*") if uses.search(p.read_text("utf-8"))]
    return sorted({name for user in users for name in builds(user)} or {path.stem})


def suites(path):
    names = ["contracts"] if path.suffix == ".vy" else builds(path)
    return tuple(sorted({f"tests/integration/{s}" for name in names for s in SUITES[name]}))


class Bench:
    """The parent only collects and imports, so no child finds anything compiled in a cache."""

    def __init__(self, root, session):
        self.root, self.session = root, session
        self.tests = {t.nodeid: t for t in session.items if not NO_PROOF.search(t.nodeid)}
        self.texts = {name: inspect.getsource(t.function) for name, t in self.tests.items()}
        self.seconds, self.sound = {}, set()
        self.contracts, self.hooks = (
            runpy.run_path(str(root / "packaging" / f"compile_{kind}.py"))
            for kind in ("contracts", "hooks")
        )
        if rig := sys.modules.get("integration.contracts.rig"):
            for helper in (root / "tests/integration/contracts").glob("*.vy"):
                rig.artifact(helper.stem)
        assert import_module("corral_resources").__file__.startswith(str(root))

    def order(self, guard, known, recent):
        """The known killer, then those with the best chance for their time."""
        untried = 2 * median(self.seconds.values() or [1])

        def rank(name):
            names_it = bool(guard.message and re.search(rf"\b{guard.message}\b", self.texts[name]))
            chance = 1 + 5 * names_it + 2 * (name == recent)
            return name != known, self.seconds.get(name.partition("[")[0], untried) / chance

        within = suites(guard.path)
        return sorted((name for name in self.tests if name.startswith(within)), key=rank)

    def kill(self, guard, order):
        trial = self._trial(guard.path, guard.mutant, builds(guard.path), order)
        if trial.killer and trial.killer not in self.sound:
            header = self.root / RESOURCES / "hooks/hook.h"
            before, after = header.read_text("utf-8").split(HARMLESS[0])
            hooks = [] if guard.path.suffix == ".vy" else builds(guard.path)
            control = self._trial(header, before + HARMLESS[1] + after, hooks, [trial.killer])
            if control.killer:
                raise RuntimeError(f"{trial.killer} fails with every guard on: {control.failure}")
            self.sound.add(trial.killer)
        return trial

    def _trial(self, path, source, names, order):
        receiving, sending = multiprocessing.Pipe(duplex=False)

        def child():
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            path.write_text(source, "utf-8")
            gc.disable()
            for name in names:
                (self._contract if path.suffix == ".vy" else self._hook)(path.parent, name)
            gc.freeze()
            gc.enable()
            sending.send(self._run([self.tests[name] for name in order]))

        with _restored(path.parent):
            process = multiprocessing.get_context("fork").Process(target=child)
            process.start()
            sending.close()
            try:
                trial = receiving.recv()
            except EOFError:
                raise RuntimeError("That mutant could not be built or run.") from None
            finally:
                process.join()
        self.seconds |= trial.seconds
        for module in sorted(trial.modules - sys.modules.keys()):
            with suppress(ImportError):
                import_module(module)
        return trial

    def _contract(self, folder, name):
        (folder / f"{name}.json").write_text(self.contracts["compiled"](name), "utf-8")

    def _hook(self, folder, name):
        from corral.ledgers.xahau.ids import hook_hash
        from corral.ledgers.xahau.installing import RELEASED

        code = self.hooks["compiled"](folder / f"{name}.c")
        self.hooks["check"](code)  # or the node's refusal to install it would pass for a kill
        (folder / f"{name}.wasm").write_bytes(code)
        RELEASED[name] += (hook_hash(code),)

    def _run(self, tests):
        failures, seconds = [], {}

        class Listener:
            def pytest_runtest_logreport(self, report):
                if report.failed:
                    failures.append(report)

        self.session.config.pluginmanager.register(Listener())
        for test, following in zip(tests, [*tests[1:], None], strict=True):
            began = time.process_time()
            test.ihook.pytest_runtest_protocol(item=test, nextitem=following)
            seconds[test.nodeid.partition("[")[0]] = time.process_time() - began
            if failures:
                failure = str(failures[0].longrepr).strip()[-300:]
                return Trial(test.nodeid, failure, seconds, set(sys.modules))
        return Trial(None, "", seconds, set(sys.modules))


@contextmanager
def _restored(folder):
    kept = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    try:
        yield
    finally:
        for path, content in kept.items():
            path.write_bytes(content)
