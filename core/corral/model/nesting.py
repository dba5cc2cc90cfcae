"""Decoding JSON whose depth someone else chose."""

import re
from itertools import accumulate
from typing import Any

import msgspec

MAX_NESTING = 64
_ALL_BUT_BRACKETS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[^][{}"]++', re.DOTALL)


def decode_shallow(data: bytes, kind: Any = Any) -> Any:
    """Raises `ValueError` for bad JSON, and for JSON nested deeper than `MAX_NESTING`.

    For values that are walked again later, where a `RecursionError` would be no clear refusal.
    """
    steps = (1 if bracket in b"[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub(b"", data))
    if any(depth > MAX_NESTING for depth in accumulate(steps)):
        raise ValueError(f"it is nested more than {MAX_NESTING} deep")
    return msgspec.json.decode(data, type=kind)
