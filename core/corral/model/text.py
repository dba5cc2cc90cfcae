"""Text that comes from people and agents."""

import re
import unicodedata

from corral.model.errors import CorralError

MAX_NAME = 64
MAX_REASON = 2000
MAX_TYPED = 2000  # of a name or tags as typed: normalising accents takes quadratic time

_HIDDEN = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_ABBREVIATIONS = {"s": "second", "sec": "second", "secs": "second", "d": "day", "w": "week"}
_ABBREVIATIONS |= {"m": "minute", "min": "minute", "mins": "minute"}
_ABBREVIATIONS |= {"h": "hour", "hr": "hour", "hrs": "hour"}


def visible(text: str, *, lines: bool = False) -> str:
    """Spell out control and direction characters, so that text cannot disguise itself."""
    if text.isprintable():
        return text
    if lines:
        return "\n".join(map(visible, text.split("\n")))
    return "".join(
        f"<U+{ord(char):04X}>" if unicodedata.category(char) in _HIDDEN else char for char in text
    )


def quoted(text: str) -> str:
    """What was typed, short and harmless enough for an error message."""
    return f'"{visible(text[:60])}{"…" if len(text) > 60 else ""}"'


def parse_name(text: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", text).split()) if len(text) <= MAX_TYPED else ""
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise CorralError(
            "bad_name", f"A name needs 1 to {MAX_NAME} visible characters. Choose another."
        )
    return name


def parse_reason(text: str) -> str:
    if len(text) > MAX_REASON:
        raise CorralError("too_long", f"A reason holds {MAX_REASON} characters. Shorten it.")
    return text.strip().encode(errors="replace").decode()


def parse_duration(text: str) -> int:
    """Seconds in `90s`, `15 min`, `1d`, `2 weeks` or `day`."""
    match = re.fullmatch(r"([0-9]{1,9})?\s*([a-z]{1,8})", text.strip().lower())
    unit = _SECONDS.get(_ABBREVIATIONS.get(match[2], match[2].removesuffix("s"))) if match else None
    if not match or not unit or not int(match[1] or 1):
        raise CorralError(
            "bad_duration",
            f"{quoted(text)} is not a length of time. Write a whole number and a unit, "
            "such as 30s, 15min, 12h, 1d, 2w or 30d.",
        )
    return int(match[1] or 1) * unit


def format_duration(seconds: int) -> str:
    """Exactly this long, in the largest unit that fits: `1 day`, `90 minutes`."""
    unit = next(name for name in reversed(_SECONDS) if seconds % _SECONDS[name] == 0)
    return plural(seconds // _SECONDS[unit], unit)


def roughly(seconds: float) -> str:
    """About this long, rounded down: `45 s`, `12 min`, `3 h`, `2 d`."""
    for size, unit, least in ((86400, "d", 2), (3600, "h", 2), (60, "min", 1)):
        if seconds >= size * least:
            return f"{int(seconds // size)} {unit}"
    return f"{max(0, int(seconds))} s"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some(names: list[str], most: int = 4) -> str:
    """`a, b, c, d and 12 more`."""
    more = len(names) - most
    return ", ".join(names[:most]) + f" and {more} more" * (more > 0)
