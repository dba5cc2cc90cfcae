"""What the owner's side asks of a network that lets machines for money, and what it lends in turn.

An address is `NETWORK`, for its best offer, or `NETWORK:PROVIDER`. Sums are in whole units of the
network's one asset.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from msgspec import Struct

from corral.model.errors import CorralError

if TYPE_CHECKING:
    from corral.hosts.build import Build
    from corral.hosts.interface import Needs, Part, Progress
    from corral.keys.owner import OwnerKeys
    from corral.model.networks import Network
    from corral.protocol.messages import Command
    from corral.protocol.relays import Relay

T = TypeVar("T")
DAY = 86400
ALLOWANCE_DAYS = 30  # an allowance is for any span of this length


class Landlord(Struct, frozen=True):
    """One of the networks."""

    name: str
    label: str
    asset: str
    custodial: bool  # a company holds the money and the lease in the owner's name
    self_renewing: bool  # the daemon pays, from its own treasury
    takes_folder: bool  # its hosts can `fill`


LANDLORDS = {
    "akash": Landlord(
        "akash", "Akash", "USD", custodial=True, self_renewing=False, takes_folder=False
    ),
    "evernode": Landlord(
        "evernode", "Evernode", "EVR", custodial=False, self_renewing=True, takes_folder=True
    ),
}


def landlord_of(address: str) -> Landlord | None:
    """None for a machine that is not leased."""
    return LANDLORDS.get(address.partition(":")[0].strip().lower())


def provider_of(address: str) -> str:
    return address.partition(":")[2].strip()


class Offer(Struct, frozen=True, kw_only=True):
    """What is not known is None. `name` and `country` are the provider's own words."""

    address: str  # NETWORK:PROVIDER
    name: str = ""
    per_day: Decimal | None
    estimated: bool = False  # the true price comes with a bid
    upfront: Decimal | None  # what taking it pays, or puts into escrow
    cpus: float | None = None
    memory_mb: int | None = None
    disk_mb: int | None = None
    reputation: float | None = None  # 0 to 1
    country: str | None = None


class Lease(Struct, frozen=True, kw_only=True):
    id: str  # short; with the owner's words and key it finds the lease again
    address: str  # NETWORK:PROVIDER
    state: Literal["starting", "active", "ended"]
    per_day: Decimal
    paid_until: float | None  # Unix time


class Account(Struct, frozen=True, kw_only=True):
    """What the owner has set up for a network. An empty field means the adapter's default."""

    key: str = ""  # an API key
    url: str = ""  # of its API
    image: str = ""
    network: str = ""  # the owner's name for the ledger that it is on
    governor: str = ""  # the account there that keeps its list of hosts

    def __repr__(self) -> str:
        return "Account()"


class Tenant(Protocol):
    """The owner's side, as an adapter sees it. Whatever is missing raises `CorralError`."""

    @property
    def account(self) -> Account: ...

    @property
    def keys(self) -> "OwnerKeys":
        """To pay, to derive, and for `authority_public`. No secret of these leaves the laptop."""

    @property
    def network(self) -> "Network":
        """The one that `account.network` names."""

    @property
    def home(self) -> Path:
        """The owner's data folder, which a ledger's outbox is kept in."""

    def treasury(self, slot: str) -> str:
        """The address of the wallet on `network` of the agent that lives in that slot."""

    def expect(self, wallet: str, asset: str, to: str, units: int) -> None:
        """Call it once before the owner's key pays out of an agent's wallet on `network`, so that
        the audit knows the payment."""

    @property
    def relay(self) -> "Relay | None":
        """The one that the owner chose for the new daemon, if any. Its login is a secret."""

    @property
    def price_cap(self) -> Decimal | None:
        """The most a day that the owner has agreed to. Take nothing dearer."""

    def avoided(self, slot: str) -> set[str]:
        """The addresses that stayed silent for this slot."""

    def pledge(self, slot: str, key: str, address: str, amount: Decimal) -> None:
        """Call it before a payment for a new lease; the same `key` again replaces the earlier one.

        It is on disk when this returns. Raises `over_cap` if the slot's pledges would pass the
        owner's cap. Pledge 0 for money that is known not to have left, or to have come back.
        """

    def recall(self, slot: str, kind: type[T]) -> T | None:
        """What `note` was last given."""

    def note(self, slot: str, value: object) -> None:
        """The adapter's journal: what msgspec encodes, with no secret. On disk on return."""

    def lease_id(self, slot: str) -> str:
        """`Lease.id`, which outlives this computer as the journal does not. Empty if unknown."""


class Market(Protocol):
    """An adapter's package has `open_market(tenant)` and `open_host(address, tenant)`."""

    async def offers(self) -> list[Offer]:
        """Those that can run an agent, best first. It pays nothing."""

    async def check(self) -> str:
        """A cheap live check that pays nothing. Gives a sentence on what it found, or raises."""

    async def aclose(self) -> None: ...


class LeasedHost(ABC):
    """A `Host` with no shell. All that is secret reaches its daemon over the channel."""

    python = ""

    def __init__(self, address: str) -> None:
        self.address = address

    @abstractmethod
    async def reach(self) -> None: ...

    @abstractmethod
    async def check(self, needs: "Needs") -> list[str]: ...

    @abstractmethod
    def steps(self, needs: "Needs") -> list[str]: ...

    @abstractmethod
    async def provide(self, slot: str, needs: "Needs", progress: "Progress") -> None:
        """Go on with the journalled attempt, or else try one provider: the address's own unless
        that is avoided, and otherwise the best within the price cap that is not.

        If it takes the money and no daemon comes up, end that lease, clear the attempt, and raise
        `host_silent` with the provider's address as its detail. The caller then calls again.
        With no provider left, raise `no_offers`.
        """

    @abstractmethod
    async def pairing_code(self, slot: str) -> str:
        """As for any host. A host must not be able to point its route into the owner's network."""

    @abstractmethod
    async def remove(self, slot: str, keep: "Sequence[Part]", *, retrying: bool = False) -> str:
        """End the lease, or whatever an attempt has left. Nothing can be kept, so it gives ""."""

    @abstractmethod
    async def lease(self, slot: str) -> Lease:
        """As the network has it now. Raises `no_lease` if the slot never had one."""

    @abstractmethod
    async def extend(self, slot: str, amount: Decimal, key: str) -> Decimal:
        """Pay at most `amount` of the owner's money for more time, and give what was paid.

        However an earlier call with this `key` ended, the two together pay once. Raises
        `not_extended` only if it is certain that nothing was paid, and nothing will be; and
        `extension_unconfirmed` if it was paid, and the provider has not said so.
        """

    @abstractmethod
    async def logs(self, slot: str) -> str:
        """The machine's latest output. Raises `no_logs` where the network gives none."""

    @abstractmethod
    async def aclose(self) -> None: ...

    async def renewal(self, slot: str, allowance: Decimal) -> "Command | None":
        """For a self-renewing landlord: what tells the daemon to keep this lease paid, for at most
        `allowance` in `ALLOWANCE_DAYS`. An allowance of 0 tells it to stop."""
        return None

    async def send(self, slot: str, content: bytes) -> int:
        """An input for the machine's contract. Gives its number."""
        raise CorralError("no_contract", "Only a machine on Evernode has a contract for inputs.")

    async def fill(self, slot: str, archive: Path) -> None:
        raise CorralError("copy_failed", "A leased machine takes no folder before it is paired.")

    async def upgrade(self, slot: str, build: "Build", progress: "Progress") -> bool:
        raise CorralError(
            "no_upgrade",
            "A leased machine keeps the Corral that it started with. To upgrade the agent, move it "
            "to a new lease with `corral move`.",
        )

    async def settle(self, slot: str) -> None:
        return None

    async def roll_back(self, slot: str) -> bool:
        return False
