"""An Evernode instance as a host."""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from corral.hosts.build import Build
from corral.hosts.evernode.journal import Extension, recall
from corral.hosts.evernode.market import EvernodeMarket, address_of, per_day, upfront
from corral.hosts.evernode.purse import Purse
from corral.hosts.evernode.renting import STEPS, Renting
from corral.hosts.evernode.standing import Standing, expiry, refunded, reply_to, standing
from corral.hosts.evernode.tokens import moments_for, rent, units_in, whole
from corral.hosts.interface import Needs, Part, Progress
from corral.hosts.leasing import Lease, LeasedHost, Tenant, provider_of
from corral.hotpocket.instance import ONE_USER, Instance
from corral.model.errors import CorralError
from corral.protocol.tenancy import SetTenancy


class EvernodeHost(LeasedHost):
    def __init__(self, address: str, tenant: Tenant) -> None:
        super().__init__(address)
        self._tenant = tenant
        self._market = EvernodeMarket(tenant)
        self._opened: Purse | None = None

    async def _purse(self) -> Purse:
        governor = await self._market.governor()
        self._opened = self._opened or Purse(self._tenant, governor)
        return self._opened

    async def _renting(self, slot: str) -> Renting:
        governor, purse = await self._market.governor(), await self._purse()
        return Renting(self._tenant, self._market, governor, purse, slot)

    async def _instance(self, slot: str) -> Instance:
        return await (await self._renting(slot)).instance()

    async def reach(self) -> None:
        await self._market.governor()

    async def check(self, needs: Needs) -> list[str]:
        governor, purse = await self._market.governor(), await self._purse()
        if not (hosts := await self._market.choices(provider_of(self.address), set())):
            raise self._market.no_offers()
        if not await purse.takes_evr():  # no refusal, since until it has a line it can get none
            return [ONE_USER, "Your address cannot hold EVR yet. This first opens its trust line."]
        if price := hosts[0].price:
            await purse.require(upfront(governor, price))
        return [ONE_USER]

    def steps(self, needs: Needs) -> list[str]:
        return list(STEPS)

    async def provide(self, slot: str, needs: Needs, progress: Progress) -> None:
        await (await self._renting(slot)).provide(provider_of(self.address), needs, progress)

    async def pairing_code(self, slot: str) -> str:
        return await (await self._instance(slot)).pairing_code()

    async def send(self, slot: str, content: bytes) -> int:
        return await (await self._instance(slot)).send(content)

    async def fill(self, slot: str, archive: Path) -> None:
        await (await self._instance(slot)).fill(archive)

    async def upgrade(self, slot: str, build: Build, progress: Progress) -> bool:
        return await (await self._instance(slot)).upgrade(build, progress)

    async def settle(self, slot: str) -> None:
        await (await self._instance(slot)).settle()

    async def roll_back(self, slot: str) -> bool:
        return await (await self._instance(slot)).roll_back()

    async def remove(self, slot: str, keep: Sequence[Part], *, retrying: bool = False) -> str:
        if recall(self._tenant, slot).attempt:
            await (await self._renting(slot)).abandon()
        elif lease := self._tenant.lease_id(slot):
            await (await self._purse()).end(lease)
        return ""

    def _lease_id(self, slot: str) -> str:
        journal = recall(self._tenant, slot)
        known = journal.attempt.lease if journal.attempt else journal.ended
        if lease := known or self._tenant.lease_id(slot):
            return lease
        raise CorralError("no_lease", "No Evernode lease was taken for this agent.")

    async def _standing(self, slot: str) -> Standing | None:
        return await standing(await self._market.governor(), self._lease_id(slot))

    async def lease(self, slot: str) -> Lease:
        lease, attempt = self._lease_id(slot), recall(self._tenant, slot).attempt
        governor, found = await self._market.governor(), await self._standing(slot)
        if not (terms := found.token if found else attempt):
            return Lease(
                id=lease, address=self.address, state="ended", per_day=Decimal(0), paid_until=None
            )
        starting = attempt and not attempt.ready
        return Lease(
            id=lease,
            address=address_of(terms.host),
            state="starting" if starting else "active" if found else "ended",
            per_day=per_day(governor, terms.price),
            paid_until=found.paid_until if found else None,
        )

    async def _extension(self, slot: str, amount: Decimal, key: str) -> Extension:
        if known := recall(self._tenant, slot).extensions.get(key):
            return known
        if not (found := await self._standing(slot)):
            raise _not_extended("The lease has ended. Recover the agent on another host.")
        token = found.token
        if not (moments := moments_for(token.price, units_in(amount))):
            least = whole(rent(token.price, 1)).normalize()
            raise _not_extended(f"The least that this host takes is {least:f} EVR.")
        journal = recall(self._tenant, slot)
        planned = Extension(token.id, token.host, token.holder, rent(token.price, moments))
        journal.extensions.setdefault(key, planned)
        self._tenant.note(slot, journal)
        return journal.extensions[key]

    async def extend(self, slot: str, amount: Decimal, key: str) -> Decimal:
        governor, purse = await self._market.governor(), await self._purse()
        plan = await self._extension(slot, amount, key)
        label = f"evernode/{plan.lease}/{key}"
        try:
            paid = await purse.extend(label, plan.lease, plan.host, plan.holder, plan.units)
        except CorralError as error:
            if error.code not in ("too_little_money", "expired"):
                raise
            raise _not_extended(error.message) from None
        place = "the agent's treasury" if plan.holder != purse.main.address else "your account"
        if not paid:
            raise _not_extended(
                f"It has ended, or its host takes no payment. The money is in {place}."
            )
        reply = await reply_to(governor, paid, plan.host)
        if expiry(governor, reply):
            return whole(plan.units)
        if reply and refunded(governor, reply, whole(plan.units)):
            words = reply.memo[:200].decode(errors="replace")
            raise _not_extended(f"The host refused, and sent the money back to {place}.", words)
        raise CorralError(
            "extension_unconfirmed",
            f"The host was paid {governor.evr.show(plan.units)} in {paid.hash} and did not confirm "
            "it. Count on no more time, and move the agent to another host.",
        )

    async def renewal(self, slot: str, allowance: Decimal) -> SetTenancy | None:
        """A host takes rent only from the lease's holder, so the treasury becomes that."""
        governor = await self._market.governor()
        if not (found := await self._standing(slot)):
            return None
        if allowance and (treasury := self._tenant.treasury(slot)) != found.token.holder:
            await (await self._purse()).hand_over(found.token.id, found.token.holder, treasury)
        return SetTenancy(
            network=governor.client.network.name,
            governor=governor.address,
            lease=found.token.id,
            allowance=units_in(allowance),
            paid_until=found.paid_until or 0,
        )

    async def logs(self, slot: str) -> str:
        raise CorralError("no_logs", "An Evernode host shows its tenants no logs.")

    async def aclose(self) -> None:
        if self._opened:
            self._opened.close()
        await self._market.aclose()


def _not_extended(cause: str, detail: str = "") -> CorralError:
    return CorralError("not_extended", f"The lease was not extended. {cause}", detail)
