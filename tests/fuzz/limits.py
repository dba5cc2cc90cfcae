"""The rows of docs/limits.md: the constants behind each, and an input of any size to try it with.

A trial takes a size and gives a call to make. Not every row has one.
"""

import re
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from msgspec import json

from corral.model.errors import CorralError
from fuzz.target import targets

ROWS = {}


def row(what, constants, trial=None, *, slow=False):
    """`constants` are in the order of the row's figures, and the first is the one tried."""
    ROWS[what] = SimpleNamespace(figures=list(_values(constants)), trial=trial, slow=slow)


def rows():
    for file in sorted(Path(__file__).with_name("trials").glob("*.py")):
        import_module(f"fuzz.trials.{file.stem}")
    return ROWS


def stated():
    """The page's rows: the limit, and what happens past it."""
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8")
    rows = re.findall(r"^\| (\w.*?) \| (\d.*?) \| (.*) \|$", page, re.MULTILINE)
    return {what: rest for what, *rest in rows}


def _values(constants):
    for path in constants.split():
        if path[0].isupper() or path[0] == "_":
            name = path
        else:
            module, _, name = path.rpartition(".")
        package = "corral_resources" if module.startswith("bundle") else "corral"
        name, *indexes = name.split(":")
        value = getattr(import_module(f"{package}.{module}"), name)
        for index in indexes:
            value = value[int(index)]
        yield value


def given(name, make):
    """A trial that hands `make(size)` to a target of the fuzzer."""

    def trial(size):
        data = make(size)
        return partial(targets()[name].run, data.encode() if isinstance(data, str) else data)

    return trial


def calling(function, make=lambda size: "a" * size):
    return lambda size: partial(function, make(size))


def noted(code, took):
    """For a limit that is reported without an error. `code` is what the table then says."""
    if not took:
        raise CorralError(code, code)
    return took


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


def padded(value, size):
    """The JSON of a dict, grown to `size` bytes by one more field."""
    return json.encode(value | {"z": "a" * (size - len(json.encode(value | {"z": ""})))})


def repeated(make):
    """`make()` gives what may be done only so often."""

    def trial(count):
        act = make()
        return lambda: [act() for _ in range(count)]

    return trial
