"""Tags, by which an owner groups agents and payees."""

import re
import unicodedata

from corral.model.errors import CorralError

MAX_TAGS, MAX_TAG_LENGTH = 12, 32


def folded(text: str) -> str:
    """The same for the same words, however they are typed."""
    typed = text.encode(errors="replace").decode()
    return " ".join(unicodedata.normalize("NFC", typed).casefold().split())


def parse_tags(text: str) -> tuple[str, ...]:
    tags = {folded(part).lstrip("# ") for part in re.split("[,;|]", text)} - {""}
    if len(tags) > MAX_TAGS or any(len(t) > MAX_TAG_LENGTH or not t.isprintable() for t in tags):
        raise CorralError(
            "bad_tags",
            f"Give up to {MAX_TAGS} tags of {MAX_TAG_LENGTH} visible characters each, "
            "with commas between them.",
        )
    return tuple(sorted(tags))
