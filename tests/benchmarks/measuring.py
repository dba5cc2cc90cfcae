"""What every benchmark shares."""

import math
import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

HERE = Path(__file__).parent
PROGRAMS = Path(sys.executable).parent


@dataclass
class Row:
    """Holds if `ours` is at most `target` times `theirs`, plus `slack`."""

    work: str
    ours: float
    beside: str
    theirs: float
    unit: str
    target: float | None = None
    slack: float = 0

    def cells(self):
        goal = (
            f"≤ {self.target:g}" + (f", + {self.slack:.0f} {self.unit}" if self.slack else "")
            if self.target
            else ""
        )
        holds = self.target and (
            "yes" if self.ours <= self.target * self.theirs + self.slack else "NO"
        )
        figures = (
            f"{value:,.{(value < 1) + (value < 100)}f} {self.unit}"
            for value in (self.ours, self.theirs)
        )
        ours, theirs = figures
        return [
            self.work,
            ours,
            self.beside,
            theirs,
            f"{self.ours / self.theirs:.2f}",
            goal,
            holds or "",
        ]


def milliseconds(work):
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def in_turns(rounds, **measures):
    """The median of each. They take turns, so that they meet the same noise; one round warms up."""
    samples = [{name: measure() for name, measure in measures.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(sample[name] for sample in samples[1:]) for name in measures}


def p99(samples):
    return sorted(samples)[math.ceil(0.99 * len(samples)) - 1]


def command(*argv, env=None):
    environment = os.environ | (env or {})
    return lambda: milliseconds(
        lambda: subprocess.run(argv, env=environment, check=True, capture_output=True)
    )


def resident(pid):
    """MiB."""
    return psutil.Process(pid).memory_info().rss / 2**20


def processor(pid):
    """Seconds so far, with those of its living child processes."""
    process = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


def helpers(pid):
    """The MiB that its child processes add: pages that they share with it count once."""
    children = psutil.Process(pid).children(recursive=True)
    return sum(child.memory_full_info().uss for child in children) / 2**20


@contextmanager
def started(*argv, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stdin": subprocess.PIPE, "text": True} | options
    with subprocess.Popen(argv, env=os.environ | (env or {}), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def screen():
    """The environment for a window on a virtual screen, rendered in software."""
    xvfb = "Xvfb", "-displayfd", "1", "-screen", "0", "1440x900x24", "-nolisten", "tcp", "-noreset"
    with started(*xvfb, stderr=subprocess.DEVNULL) as server:
        display = ":" + server.stdout.readline().strip()
        yield {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb", "QT_QUICK_BACKEND": "software"}
        server.terminate()
        server.wait()
