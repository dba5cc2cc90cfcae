"""A parser under test: bytes go in, and only a value or its stated refusal comes out."""

import asyncio
import inspect
import tempfile
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from corral.keys.evm import EvmKey
from corral.keys.owner import OwnerKeys
from corral.model.errors import CorralError

WORDS = "abandon " * 23 + "art"
KEYS, SIGNER = OwnerKeys(WORDS), EvmKey(b"\1" * 32)
ADDRESS, ACCOUNT = SIGNER.address, "rBvKgF3jSZWdJcwSsmoJspoXLLDVLDp6jg"
_TARGETS = {}
_SCRATCH = tempfile.TemporaryDirectory(prefix="corral-fuzz-")


class Target(NamedTuple):
    parse: Callable
    seeds: list[bytes]
    refusals: tuple[type[Exception], ...]

    def run(self, data):
        return finished(self.parse(data))

    def check(self, data, seconds=2):
        """Whether the input was taken, within so much CPU time."""
        start, taken = time.thread_time(), False
        try:
            taken = self.run(data) is not None
        except CorralError as error:
            assert error.code and 0 < len(error.message.encode()) < 8000, "unfit to show"
        except self.refusals:
            pass
        assert time.thread_time() - start < seconds, "too slow"
        return taken


def add(name, parse, *seeds, refusals=(), text=False):
    """`parse` gives something for each seed. `refusals` are what its callers catch besides
    `CorralError`. Text is decoded as a command line is, so it may hold lone surrogates."""
    seeds = [seed.encode() if isinstance(seed, str) else bytes(seed) for seed in seeds]
    read = (lambda data: parse(data.decode(errors="surrogateescape"))) if text else parse
    _TARGETS[name] = Target(read, seeds, refusals)


def target(*seeds, **options):
    def register(parse):
        add(parse.__name__, parse, *seeds, **options)
        return parse

    return register


def targets():
    for file in sorted(Path(__file__).with_name("targets").glob("*.py")):
        import_module(f"fuzz.targets.{file.stem}")
    return _TARGETS


def scratch(name):
    return Path(_SCRATCH.name, name)


def saved(name, data):
    scratch(name).write_bytes(data)
    return scratch(name)


def joined(*parts):
    """Several values as one input, which `split` takes apart."""
    return b"\xfe\xfd".join(parts)


def split(data, count=0):
    parts = data.split(b"\xfe\xfd")
    return (parts + [b""] * count)[:count] if count else parts


def finished(result):
    return _loop().run_until_complete(result) if inspect.isawaitable(result) else result


@cache
def _loop():
    return asyncio.new_event_loop()
