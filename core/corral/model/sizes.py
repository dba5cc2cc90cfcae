"""Numbers of bytes, as people write them."""

import re

from corral.model.errors import CorralError
from corral.model.text import quoted

_PREFIXES = "kmgt"


def parse_size(text: str) -> int:
    """`500 MB`, `1.5GB` or `2 GiB`."""
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]{1,2})?)\s*([kmgt])(i?)b?", text.strip().lower())
    if not match:
        raise CorralError("bad_size", f"{quoted(text)} is not a size. Write it as 500MB or 1.5GB.")
    unit: int = (1024 if match[3] else 1000) ** (_PREFIXES.index(match[2]) + 1)
    return round(float(match[1]) * unit)


def format_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"
