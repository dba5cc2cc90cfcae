"""What a lease is likely to cost. Providers name their prices only once there is an order."""

from decimal import ROUND_UP, Decimal
from functools import cached_property

from corral.hosts import container
from corral.hosts.akash import sdl
from corral.hosts.akash.console import Console
from corral.hosts.leasing import Offer, Tenant

CENT = Decimal("0.01")
DEPOSIT = Decimal("0.50")  # the least that opens an order, and all that a silent provider can draw
FIRST_DAYS = 14


def upfront(per_day: Decimal) -> Decimal:
    return max(DEPOSIT, (per_day * FIRST_DAYS).quantize(CENT, ROUND_UP))


class Customer:
    """Opens the Console on first use, since the account may be sealed or missing."""

    def __init__(self, tenant: Tenant) -> None:
        self.tenant = tenant

    @cached_property
    def console(self) -> Console:
        return Console(self.tenant.account)

    async def aclose(self) -> None:
        if "console" in vars(self):
            await self.console.aclose()


class AkashMarket(Customer):
    async def offers(self) -> list[Offer]:
        per_day = await self.console.estimate()
        offer = Offer(
            address="akash",
            name="The cheapest bid",
            per_day=per_day,
            estimated=True,
            upfront=upfront(per_day),
            cpus=sdl.CPUS,
            memory_mb=sdl.MEMORY_GIB << 10,
            disk_mb=sdl.DISK_GIB << 10,
        )
        return [offer]

    async def check(self) -> str:
        balance = await self.console.balance()
        container.pinned_image(self.tenant.account.image)
        return f"The Console accepts the key, and the account has {balance:.2f} USD to spend."
