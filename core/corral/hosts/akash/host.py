"""From an order to a daemon that answers: bids, lease, manifest, key."""

import asyncio
import secrets
import socket
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from ipaddress import ip_address
from typing import TypeVar

from corral.channel import carrier
from corral.hosts import container
from corral.hosts.akash import sdl, wire
from corral.hosts.akash.console import PASSING, REFUSED, Console, short_of_money
from corral.hosts.akash.escrow import Escrows, placement
from corral.hosts.akash.market import CENT, DEPOSIT, upfront
from corral.hosts.interface import Needs, Part, Progress
from corral.hosts.leasing import Lease, LeasedHost, Tenant, provider_of
from corral.model.errors import CorralError

T = TypeVar("T")
_BIDDING, _LEASING = "Asking for bids", "Taking the lease"
_STARTING, _FUNDING = "Waiting for the daemon", "Paying for two weeks"
_MOST_A_DAY = Decimal(1)  # dollars, where the owner has named no price
# In blocks, of about six seconds.
_FIRST_BID, _OTHER_BIDS, _MANIFEST, _DAEMON = 20, 3, 10, 100


class AkashHost(LeasedHost):
    def __init__(self, address: str, tenant: Tenant) -> None:
        super().__init__(address)
        self._tenant = tenant
        self._escrows = Escrows(tenant)

    @property
    def _console(self) -> Console:
        return self._escrows.console

    async def reach(self) -> None:
        await self._console.balance()

    async def check(self, needs: Needs) -> list[str]:
        container.pinned_image(self._tenant.account.image)
        if needs.pixi:
            raise CorralError("no_pixi", "Put pixi into the image, and leave it out here.")
        if needs.workspace_bytes > sdl.DISK_GIB << 30:
            message = f"The workspace is larger than the {sdl.DISK_GIB} GB of a lease on Akash."
            raise CorralError("host_disk_full", f"{message} Choose another host.")
        if await self._console.balance() < DEPOSIT:
            raise short_of_money()
        return []

    def steps(self, needs: Needs) -> list[str]:
        return [_BIDDING, _LEASING, _STARTING, _FUNDING]

    async def provide(self, slot: str, needs: Needs, progress: Progress) -> None:
        escrows = self._escrows
        progress(_BIDDING)
        bid: wire.Bid | None = None
        if escrows.attempt(slot).dseq:
            bid = (await escrows.deployment(slot)).lease
        if not bid:
            await escrows.clear(slot)  # an order from before has no bids any more
            bid = await self._best_bid(slot, await self._order(slot))
            if await self._console.balance() < upfront(bid.per_day) - DEPOSIT:
                raise short_of_money(f"{upfront(bid.per_day)} USD is needed")
        attempt, address = escrows.attempt(slot), f"akash:{bid.id.provider}"
        if not attempt.pledge:
            return  # another computer set it up
        progress(_LEASING)
        if not attempt.code:
            self._tenant.pledge(slot, attempt.pledge, address, upfront(bid.per_day))
            taken = await self._wait(_MANIFEST, partial(self._accept, bid.id, attempt.manifest))
            progress(_STARTING)
            code = await self._wait(_DAEMON, partial(self._find_daemon, slot)) if taken else ""
            if not code:
                await escrows.clear(slot)
                message = "The provider started no daemon that Corral can reach. Its lease is "
                message += "closed, and what it had not drawn is back in your Console account."
                raise CorralError("host_silent", message, address)
            escrows.note(slot, code=code)
        progress(_FUNDING)
        short = upfront(bid.per_day) - (await escrows.deployment(slot)).escrow.deposited
        if short >= CENT:
            await escrows.top_up(slot, short, attempt.pledge)

    @property
    def _most_a_day(self) -> Decimal:
        cap = self._tenant.price_cap
        return _MOST_A_DAY if cap is None else cap

    async def _order(self, slot: str) -> str:
        tenant, escrows = self._tenant, self._escrows
        most = self._most_a_day * wire.UACT / wire.BLOCKS_A_DAY
        text = sdl.sdl(tenant.account.image, tenant.keys.authority_public, placement(slot), most)
        newest = max((int(each.dseq) for each in await self._console.open_deployments()), default=0)
        before, key = escrows.attempt(slot).lost_after, secrets.token_hex(8)
        lost_after = newest if before is None else min(before, newest)
        escrows.note(slot, pledge=key, dseq="", lost_after=lost_after, top_ups={})
        tenant.pledge(slot, key, "akash", DEPOSIT)
        try:
            created = await self._console.create(text, DEPOSIT)
        except CorralError as error:
            if error.code in REFUSED:
                tenant.pledge(slot, key, "akash", Decimal())
                escrows.note(slot, pledge="", lost_after=before)
            raise
        escrows.note(slot, dseq=created.dseq, manifest=created.manifest, lost_after=before)
        # Left on, the Console would refill it from the account, past any allowance.
        await self._console.stop_topping_up(created.dseq)
        return created.dseq

    async def _best_bid(self, slot: str, dseq: str) -> wire.Bid:
        avoided, wanted = self._tenant.avoided(slot), provider_of(self.address).lower()
        dearer: list[Decimal] = []

        async def best() -> wire.Bid | None:
            bids = [
                each
                for each in await self._console.bids(dseq)
                if (each.state, each.id.dseq) == ("open", dseq)
                and each.per_day > 0
                and f"akash:{each.id.provider}" not in avoided
            ]
            dearer[:] = [each.per_day for each in bids if each.per_day > self._most_a_day]
            within = [each for each in bids if each.per_day <= self._most_a_day]
            return min(within, key=lambda b: (b.id.provider != wanted, b.per_day), default=None)

        if await self._wait(_FIRST_BID, best):
            await asyncio.sleep(_OTHER_BIDS * (await self._console.clock())[1])
            if bid := await self._wait(_OTHER_BIDS, best):
                return bid
        await self._escrows.clear(slot)
        raise CorralError(
            "no_offers",
            f"No {'other ' * bool(avoided)}provider on Akash bid {self._most_a_day:.2f} USD a day "
            "or less. The order is closed and its deposit is back. Allow a higher price, or try "
            "again later.",
            f"the cheapest bid was {min(dearer):.4f} USD a day" if dearer else "",
        )

    async def _accept(self, bid: wire.BidId, manifest: str) -> bool:
        try:
            await self._console.accept(bid, manifest)
        except CorralError as error:
            # These are how the Console passes on a provider's refusal or silence.
            if error.code not in ("service_refused", "service_failed"):
                raise
            return False
        return True

    async def _find_daemon(self, slot: str) -> str:
        lease = (await self._escrows.deployment(slot)).lease
        if not (lease and lease.status and _is_up(lease)):
            return ""
        ports = (lease.status.forwarded_ports or {}).get(sdl.SERVICE, [])
        port = next((each for each in ports if each.port == container.PORT), None)
        if not (port and (route := await self._route(port))):
            return ""
        try:
            key = container.announced_key(await self._console.logs(lease.id))
        except CorralError as error:
            if error.code != "no_logs":
                raise
            return ""
        return container.public_code(key, route) if key else ""

    async def _route(self, port: wire.Port) -> str:
        """By number, so that the provider cannot later point its name into the owner's network."""
        with suppress(OSError, UnicodeError, CorralError):
            async with asyncio.timeout(10):
                found = await asyncio.get_running_loop().getaddrinfo(
                    port.host, None, family=socket.AF_INET
                )
                address = ip_address(found[0][4][0])
                if address.is_global or (self._console.local and address.is_loopback):
                    route = f"ws://{address}:{port.external_port}"
                    await (await carrier.dial(route)).close()
                    return route
        return ""

    async def _wait(self, blocks: int, look: Callable[[], Awaitable[T]]) -> T:
        """Its first true value, or its last. It outlasts passing trouble at the Console."""
        _, block = await self._console.clock()
        give_up = time.monotonic() + blocks * block
        while True:
            last = time.monotonic() > give_up
            try:
                if (found := await look()) or last:
                    return found
            except CorralError as error:
                if last or error.code not in PASSING:
                    raise
            await asyncio.sleep(block / 2)

    async def pairing_code(self, slot: str) -> str:
        if code := self._escrows.attempt(slot).code or await self._find_daemon(slot):
            return code
        raise CorralError("daemon_silent", "The daemon on Akash does not answer. See its logs.")

    async def remove(self, slot: str, keep: Sequence[Part], *, retrying: bool = False) -> str:
        await self._escrows.clear(slot)
        return ""

    async def lease(self, slot: str) -> Lease:
        now = await self._escrows.deployment(slot)
        if not (lease := now.lease or next(iter(now.leases), None)):
            raise CorralError("no_lease", "That order on Akash never became a lease.")
        paid_until = None
        if now.lease and lease.per_day > 0:
            height, _ = await self._console.clock()
            last = int(now.escrow.settled_at) + now.escrow.left / lease.per_day * wire.BLOCKS_A_DAY
            paid_until = time.time() + float(last - height) * wire.BLOCK_SECONDS
        return Lease(
            id=lease.id.dseq,
            address=f"akash:{lease.id.provider}",
            state="ended" if not now.lease else "active" if _is_up(lease) else "starting",
            per_day=round(lease.per_day, 4),
            paid_until=paid_until,
        )

    async def extend(self, slot: str, amount: Decimal, key: str) -> Decimal:
        return await self._escrows.top_up(slot, amount, key)

    async def logs(self, slot: str) -> str:
        if lease := (await self._escrows.deployment(slot)).lease:
            return await self._console.logs(lease.id)
        raise CorralError("no_logs", "The lease has ended, and its logs went with it.")

    async def aclose(self) -> None:
        await self._escrows.aclose()


def _is_up(lease: wire.Lease) -> bool:
    service = ((lease.status and lease.status.services) or {}).get(sdl.SERVICE)
    return bool(service and service.available)
