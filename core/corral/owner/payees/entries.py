"""One payee of the address book, from what a person typed."""

import re
import unicodedata
from functools import cache

from msgspec import Struct

from corral.ledgers.xahau.addresses import parse_payee
from corral.model.addresses import EVM_FORM, LEZ_FORM, XAHAU_FORM, parse_address
from corral.model.errors import CorralError
from corral.model.tags import parse_tags
from corral.model.text import parse_name, quoted

_ADDRESS = re.compile(
    f"(?i:(ethereum:)?(0x)?[0-9a-f]{{40}})|{XAHAU_FORM}|[XT][1-9A-HJ-NP-Za-km-z]{{46}}|{LEZ_FORM}"
)
# Accents, variation selectors and fillers, which show little or nothing; spaces and small marks.
_FAINT = re.compile(
    "[\u0300-\u036f\ufe00-\ufe0f\U000e0100-\U000e01ef\u115f\u1160\u2800\\s.,'`_-]",
)
_CURLED = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_ALIKE = str.maketrans("I1|0", "lllo")


class Entry(Struct, frozen=True):
    name: str
    address: str
    destination_tag: int | None = None
    tags: tuple[str, ...] = ()

    @property
    def on_evm(self) -> bool:
        return bool(re.fullmatch(EVM_FORM, self.address))

    @property
    def place(self) -> tuple[str, int | None]:
        """Where money goes. No two entries share one."""
        return address_key(self.address), self.destination_tag

    @property
    def destination(self) -> str:
        tag = self.destination_tag
        return self.address if tag is None else f"{self.address} (tag {tag})"

    def to_json(self) -> dict[str, object]:
        named = {"name": self.name, "address": self.address}
        return {**named, "destination_tag": self.destination_tag, "tags": list(self.tags)}


def address_key(address: str) -> str:
    """Letter case is only a checksum on EVM, and part of the address on Xahau."""
    return address.lower() if address.startswith("0x") else address


def straightened(name: str) -> str:
    """Editors curl quotation marks, and keyboards do not."""
    return name.translate(_CURLED)


def is_address(text: str) -> bool:
    """By its form alone. No name has such a form, so what is typed is never both."""
    return bool(_ADDRESS.fullmatch("".join(text[:400].split())))


@cache
def _in_ascii(char: str) -> str:
    if char.isascii():
        return char
    from confusable_homoglyphs.confusables import confusables_data  # slow to import

    twins: list[str] = [twin["c"] for twin in confusables_data.get(char, ())]
    return next((twin for twin in twins if twin.isascii()), min([char, *twins]))


def shape(name: str) -> str:
    """The same for names that could pass for each other, after Unicode's list of confusables."""
    if not name.isascii():
        name = "".join(map(_in_ascii, unicodedata.normalize("NFKD", name)))
    return _FAINT.sub("", name).translate(_ALIKE).casefold().replace("rn", "m")


def parse_destination(address: str, destination_tag: str = "") -> tuple[str, int | None]:
    address, destination_tag = address.strip(), destination_tag.strip()
    if not address:
        raise CorralError("bad_address", "The address is missing.")
    if address.startswith(("r", "R", "X", "T")):
        return parse_payee(address, destination_tag, testnet=address.startswith("T"))
    checked = parse_address(address)
    if destination_tag:
        raise CorralError("bad_tag", "Only a Xahau address has a destination tag. Leave it out.")
    return checked, None


def parse_entry(name: str, address: str, destination_tag: str = "", tags: str = "") -> Entry:
    if not name.strip():
        raise CorralError("bad_name", "The name is missing.")
    name = parse_name(straightened(name))
    if is_address(name) or not shape(name):
        raise CorralError(
            "bad_name", f"{quoted(name)} reads like an address, or like nothing. Give it a name."
        )
    return Entry(name, *parse_destination(address, destination_tag), parse_tags(tags))
