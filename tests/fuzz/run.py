"""Fuzz Corral's parsers with atheris, one at a time, on Linux.

    python tests/fuzz/run.py [--seconds N] [TARGET ...]
    python tests/fuzz/run.py --limits

An input that fails is saved under build/fuzz/. Mend the parser, and add it to findings.py.
"""

import argparse
import io
import logging
import os
import random
import sys
import time
import traceback
from contextlib import redirect_stderr
from pathlib import Path

import atheris

sys.path[0] = str(Path(__file__).parents[1])
OUT = Path(__file__).parents[2] / "build/fuzz"


def fuzz(name, target, seconds):
    """In a process of its own, since libFuzzer never returns."""
    from fuzz import mutating
    from fuzz.capping import cap

    corpus, faults, runs = OUT / "corpus" / name, set(), 0
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)

    def one(data):
        nonlocal runs
        runs += 1
        try:
            target.check(data)
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            if (fault := f"{type(error).__name__} at {last.filename}:{last.lineno}") not in faults:
                faults.add(fault)
                (file := OUT / f"{name}-{len(faults)}").write_bytes(data)
                print(f"  {file}: {fault}", flush=True)
        if time.process_time() > seconds:
            print(f"{name}: {runs:,} runs, {len(faults)} findings", flush=True)
            os._exit(bool(faults))

    def mutate(data, most, seed):
        chance = random.Random(seed)
        changed = mutating.mutated(data, chance) if seed % 2 else atheris.Mutate(data, most)
        return changed[:most]

    cap(seconds + 30)
    os.dup2(os.open(OUT / f"{name}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    options = [f"-max_len={mutating.MOST}", "-timeout=30", f"-artifact_prefix={OUT}/{name}-"]
    atheris.Setup([name, *options, str(corpus)], one, custom_mutator=mutate)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="TARGET", help="all, if none is named")
    parser.add_argument("--seconds", type=float, default=5, help="of CPU for each target")
    parser.add_argument("--limits", action="store_true", help="try every limit instead")
    args = parser.parse_args()
    if args.limits:
        from fuzz import trying

        return trying.main(everything=True)
    ours = atheris.instrument_imports(include=["corral", "corral_resources"])
    with ours, redirect_stderr(io.StringIO()):  # it names each module
        from fuzz.target import targets

        known = targets()
    if unknown := set(args.names) - known.keys():
        parser.error(f"{', '.join(unknown)} is not one of {', '.join(known)}")
    logging.disable()
    failed = []
    for name in args.names or known:
        if not (child := os.fork()):
            fuzz(name, known[name], args.seconds)
        if os.waitpid(child, 0)[1]:
            failed.append(name)
    return f"Failed: {', '.join(failed)}. See {OUT}." if failed else 0


if __name__ == "__main__":
    sys.exit(main())
