"""Evernode's hosts as offers, and the leases that one of them has for sale."""

from decimal import Decimal
from functools import cached_property

from corral.hosts.evernode.governor import Governor, HostRecord
from corral.hosts.evernode.tokens import Token, read_token, rent, whole
from corral.hosts.leasing import DAY, Offer, Tenant
from corral.ledgers.xahau.addresses import parse_payee
from corral.ledgers.xahau.client import Client
from corral.model.errors import CorralError
from corral.model.networks import XAHAU

FIRST_TERM = 7 * DAY
MIN_MEMORY_MB, MIN_DISK_MB = 1000, 4000  # of one instance, for a node, a daemon and a harness
_MIN_VERSION = (0, 8, 4)  # earlier hosts give an instance no port for its daemon
_REPUTED = 200  # out of 255: from here on Evernode rewards a host


def address_of(host: str) -> str:
    return f"evernode:{host}"


def per_day(governor: Governor, price: Decimal) -> Decimal:
    return Decimal(f"{(price * DAY / governor.moment_seconds).normalize():f}")


def first_extension(governor: Governor, price: Decimal) -> int:
    """A purchase pays for one moment. The rest of the first term follows once the daemon runs."""
    return rent(price, governor.moments_in(FIRST_TERM) - 1)


def upfront(governor: Governor, price: Decimal) -> Decimal:
    return Decimal(f"{(price + whole(first_extension(governor, price))).normalize():f}")


def suits(host: HostRecord) -> bool:
    """A host shares its machine evenly among as many instances as it can have."""
    return (
        host.version >= _MIN_VERSION
        and host.taken < host.instances
        and host.memory_mb >= MIN_MEMORY_MB * host.instances
        and host.disk_mb >= MIN_DISK_MB * host.instances
    )


def _rank(host: HostRecord) -> tuple[bool, bool, Decimal, int, str]:
    reputation = host.reputation or 0
    return reputation < _REPUTED, not host.price, host.price or Decimal(), -reputation, host.address


class EvernodeMarket:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant
        self._governor: Governor | None = None
        self._hosts: list[HostRecord] | None = None  # read once: it is tens of pages

    @cached_property
    def client(self) -> Client:
        if (network := self._tenant.network).ledger != XAHAU:
            raise CorralError(
                "no_evernode", f"Evernode is on Xahau, and {network.label} is not. Choose another."
            )
        return Client(network)

    async def governor(self) -> Governor:
        if not self._governor:
            self._governor = await Governor.read(self.client, self._tenant.account.governor)
        return self._governor

    async def hosts(self) -> list[HostRecord]:
        """Reputed ones first, and the cheapest among them."""
        if self._hosts is None:
            active = await (await self.governor()).active_hosts()
            self._hosts = sorted(filter(suits, active), key=_rank)
        return self._hosts

    async def offers(self) -> list[Offer]:
        governor = await self.governor()
        return [
            Offer(
                address=address_of(host.address),
                per_day=per_day(governor, host.price) if host.price else None,
                upfront=upfront(governor, host.price) if host.price else None,
                cpus=round(host.cores / host.instances, 2),
                memory_mb=host.memory_mb // host.instances,
                disk_mb=host.disk_mb // host.instances,
                reputation=None if host.reputation is None else host.reputation / 255,
                country=host.country or None,
            )
            for host in await self.hosts()
        ]

    async def choices(self, named: str, passed_over: set[str]) -> list[HostRecord]:
        """The host that the owner named, and once that is passed over the others, best first."""
        if named:
            address = parse_payee(named, testnet=self.client.network.testnet).address
            if address_of(address) not in passed_over:
                host = await (await self.governor()).active_host(address)
                return [host] if host and suits(host) and await self.affordable(host.price) else []
        others = (
            host for host in await self.hosts() if address_of(host.address) not in passed_over
        )
        return [host for host in others if await self.affordable(host.price)]

    async def affordable(self, price: Decimal | None) -> bool:
        cap = self._tenant.price_cap
        return cap is None or price is None or per_day(await self.governor(), price) <= cap

    def no_offers(self) -> CorralError:
        return CorralError(
            "no_offers",
            f"No such host on {self.client.network.label} is active and has a lease for sale that "
            "is large enough and within your price. Choose another, or try again later.",
        )

    async def for_sale(self, host: HostRecord) -> Token | None:
        """Its cheapest lease, unless that is dearer than the host is listed at."""
        evr = (await self.governor()).evr
        tokens = map(read_token, await self.client.objects(host.address, "uri_token"))
        own = [token for token in tokens if token and token.host == host.address]
        fair = [t for t in own if t.sells_for(evr) and t.price <= (host.price or t.price)]
        return min(fair, key=lambda token: token.price, default=None)

    async def check(self) -> str:
        governor = await self.governor()
        _, now = await self.client.clock()
        return f"Its governor on {self.client.network.label} is at moment {governor.moment(now)}."

    async def aclose(self) -> None:
        if "client" in vars(self):
            await self.client.close()
