"""Tags, by which an owner groups agents and payees."""

import re
import unicodedata

from corral.model.errors import CorralError
from corral.model.text import MAX_TYPED

MAX_TAGS, MAX_TAG_LENGTH = 12, 32


def folded(text: str) -> str:
    """The same for the same words, however they are typed."""
    typed = text.encode(errors="replace").decode()
    caseless = unicodedata.normalize("NFC", typed).casefold()  # which can undo the normalising
    return " ".join(unicodedata.normalize("NFC", caseless).split())


def parse_tags(text: str) -> tuple[str, ...]:
    tags = {folded(part).lstrip("# ") for part in re.split("[,;|]", text[:MAX_TYPED])} - {""}
    unfit = any(len(tag) > MAX_TAG_LENGTH or not tag.isprintable() for tag in tags)
    if unfit or len(tags) > MAX_TAGS or len(text) > MAX_TYPED:
        raise CorralError(
            "bad_tags",
            f"Give up to {MAX_TAGS} tags of {MAX_TAG_LENGTH} visible characters each, "
            "with commas between them.",
        )
    return tuple(sorted(tags))
