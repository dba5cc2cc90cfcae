"""What the owner's side has set out to pay for one slot. It is on disk before it is signed."""

from decimal import Decimal

from msgspec import Struct

from corral.hosts.evernode.messages import Created
from corral.hosts.leasing import Tenant
from corral.ledgers.xahau.rpc import Json
from corral.model.errors import CorralError

VERSION = 1


class Attempt(Struct):
    """One lease from one host."""

    lease: str
    host: str
    price: Decimal
    purchase: Json  # kept whole, since its memo never encrypts to the same bytes twice
    label: str
    returned: Decimal = Decimal(0)  # by the host
    instance: Created | None = None
    ready: bool = False
    failure: str = ""  # the host's fault, for which this lease is being ended

    @property
    def term_label(self) -> str:
        return f"{self.label}/term"


class Extension(Struct, frozen=True):
    lease: str
    host: str
    holder: str
    units: int


class Journal(Struct):
    version: int = VERSION
    attempt: Attempt | None = None
    ended: str = ""  # the last attempt's lease
    attempts: int = 0  # those that are over
    declined: list[str] = []  # hosts that gave no lease and kept no money
    extensions: dict[str, Extension] = {}  # by the caller's key


class _Versioned(Struct):
    version: int


def recall(tenant: Tenant, slot: str) -> Journal:
    if (found := tenant.recall(slot, _Versioned)) and found.version > VERSION:
        raise CorralError(
            "data_too_new", "A newer Corral took this lease. Upgrade Corral to manage it."
        )
    return tenant.recall(slot, Journal) or Journal()
