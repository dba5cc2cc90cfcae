"""The Console's replies, as far as Corral reads them."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct, field

from corral.hosts.leasing import DAY

T = TypeVar("T")
UACT = 10**6  # to a dollar
BLOCK_SECONDS = 6  # as the Console reckons its prices
BLOCKS_A_DAY = DAY // BLOCK_SECONDS

Number = Annotated[str, Meta(pattern=r"\A[0-9]{1,20}\Z")]
Address = Annotated[str, Meta(pattern=r"\Aakash1[0-9a-z]{38,58}\Z")]


class Data(Struct, Generic[T]):
    data: T


class Coin(Struct):
    denom: str
    amount: Annotated[str, Meta(pattern=r"\A-?[0-9]{1,18}(\.[0-9]{1,18})?\Z")]


def _dollars(coins: list[Coin]) -> Decimal:
    return sum((Decimal(each.amount) for each in coins if each.denom == "uact"), Decimal()) / UACT


class BidId(Struct):
    dseq: Number
    gseq: int
    oseq: int
    provider: Address


class Bid(Struct):
    id: BidId
    state: str
    price: Coin  # for a block

    @property
    def per_day(self) -> Decimal:
        return _dollars([self.price]) * BLOCKS_A_DAY


class ListedBid(Struct):
    bid: Bid


class Port(Struct, rename="camel"):
    port: int
    external_port: Annotated[int, Meta(ge=0, le=65535)]
    host: str = ""


class ServiceStatus(Struct):
    available: int


class Status(Struct):
    """The provider's own words. Go writes an empty map as null."""

    services: dict[str, ServiceStatus] | None = None
    forwarded_ports: dict[str, list[Port]] | None = None


class Lease(Bid):
    status: Status | None = None  # None while the provider does not answer

    @property
    def running(self) -> bool:
        return self.state not in ("closed", "insufficient_funds")


class DeploymentId(Struct):
    owner: Address
    dseq: Number


class Head(Struct):
    id: DeploymentId
    state: str


class Escrow(Struct):
    funds: list[Coin]  # both as they were at `settled_at`, a height
    transferred: list[Coin]
    settled_at: Number

    @property
    def left(self) -> Decimal:
        return _dollars(self.funds)

    @property
    def spent(self) -> Decimal:
        return _dollars(self.transferred)

    @property
    def deposited(self) -> Decimal:
        """While the deployment is open, only a deposit changes this."""
        return self.left + self.spent


class EscrowAccount(Struct):
    state: Escrow


class Listed(Struct):
    deployment: Head


class Deployment(Listed):
    leases: list[Lease]
    escrow_account: EscrowAccount

    @property
    def escrow(self) -> Escrow:
        return self.escrow_account.state

    @property
    def open(self) -> bool:
        return self.deployment.state != "closed"

    @property
    def lease(self) -> Lease | None:
        """The one that runs."""
        return next((each for each in self.leases if self.open and each.running), None)


class Paging(Struct, rename="camel"):
    has_more: bool


class Page(Struct):
    deployments: list[Listed]
    pagination: Paging


class GroupSpec(Struct):
    name: str


class Group(Struct):
    group_spec: GroupSpec


class OnChain(Struct):
    groups: list[Group]


class Indexed(Struct):
    other: OnChain


class Outcome(Struct):
    code: int


class Created(Struct):
    dseq: Number
    manifest: str
    outcome: Outcome = field(name="signTx")


class Block(Struct):
    height: int
    time: Annotated[datetime, Meta(tz=True)] = field(name="datetime")


class Balances(Struct):
    balance: float  # in uact


class Estimate(Struct):
    akash: Annotated[float, Meta(gt=0, lt=10**6)]  # dollars a month


class Provider(Struct, rename="camel"):
    host_uri: str


class Token(Struct):
    token: str


class LogLine(Struct):
    message: str


class Proxied(Struct):
    message: str = ""  # a `LogLine`
    error: str = ""
    closed: bool = False
