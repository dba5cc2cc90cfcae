"""Tries the limits of docs/limits.md under a cap on memory and CPU time."""

import logging
import re
import sys
import time
import tracemalloc

from corral.model.errors import CorralError
from fuzz import limits, mutating
from fuzz.capping import cap
from fuzz.target import finished, targets

_NOISE = 0.1  # seconds
_RUNS = [*' \n\r\t"\\([{,.-/:0a', "\u0301\u0316", "eyJ-", "'\"", "a ", "a,", "1."]


def _timed(call):
    """The refusal's code, if any, and the CPU time."""
    start, code = time.process_time(), None
    try:
        assert finished(call()) is not None
    except CorralError as error:
        code = error.code
    return code, time.process_time() - start


def _within(seconds, call):
    """As `_timed`. A busy machine inflates even CPU time, so one that seems slow is timed again."""
    for _ in range(3):
        code, spent = _timed(call)
        if spent < seconds:
            return code, spent
    raise AssertionError(f"it took {spent:.2f} s, and {seconds:.2f} s would be in step")


def _peak(call):
    tracemalloc.start()
    _timed(call)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def try_limit(row, stated):
    most = row.figures[0]
    small, full = row.trial(max(most // 10, 2)), row.trial(most)
    _timed(small)  # imports and caches
    # Ten times the input. A quadratic parser would take a hundred times as long.
    code, long = _within(30 * _timed(small)[1] + _NOISE, full)
    assert not code, f"refused at the limit, as {code}"
    assert _peak(full) < 30 * _peak(small) + 2**20, "memory grows faster than the input"
    for size in (most + most // 10 + 1, 10 * most):
        code, _ = _within(10 * long + 2 * _NOISE, row.trial(size))
        assert code or size < 10 * most, "not refused"  # a streaming reader has some slack
        assert not code or re.search(rf"\b{code}\b", stated), f"refused as {code}"


def stretch(target):
    for seed in target.seeds[:2]:
        for at in {*range(0, len(seed), len(seed) // 12 + 1), len(seed)}:
            for run in _RUNS:
                data = seed[:at] + run.encode() * (mutating.MOST // len(run.encode())) + seed[at:]
                try:
                    target.check(data, seconds=0.5)
                except Exception as error:
                    raise AssertionError(f"{run!r} at {at}: {error!r}") from error


def main(everything):
    """`everything` adds the slow trials, and long runs of each troublesome character."""
    stated, failed = limits.stated(), []
    trials = {
        what: (try_limit, row, stated[what][1])
        for what, row in limits.rows().items()
        if row.trial and (everything or not row.slow)
    }
    if everything:
        trials |= {name: (stretch, target) for name, target in targets().items()}
    logging.disable()
    cap(*((1200, 3072) if everything else (90, 512)))
    for what, (trial, *arguments) in trials.items():
        try:
            trial(*arguments)
        except Exception as error:
            failed.append(what)
            print(f"{what}: {error!r:.300}", flush=True)
    print(f"{len(trials) - len(failed)} of {len(trials)} hold.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(everything=False))
