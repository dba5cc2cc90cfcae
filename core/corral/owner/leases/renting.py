"""A leased host as deploying and recovering see it: at an agreed price, and never left behind."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, aclosing, suppress
from decimal import Decimal
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from corral.hosts import loader
from corral.hosts.build import Build
from corral.hosts.interface import Host, Needs, Part, Progress
from corral.hosts.leasing import (
    ALLOWANCE_DAYS,
    Landlord,
    LeasedHost,
    Offer,
    landlord_of,
    provider_of,
)
from corral.model.errors import CorralError
from corral.model.text import quoted, visible
from corral.owner.audit import log
from corral.owner.context import Owner
from corral.owner.deploy import records as deploy_records
from corral.owner.leases import markets, records, sums
from corral.owner.leases.records import USUAL, Tenancy, Terms
from corral.owner.leases.tenant import OwnerTenant

_LEEWAY = Decimal("1.5")  # over the offer's price: for a dearer bid, or the next provider
_TRIES = 3  # that the usual cap pays for
_MOST_SILENT = 5  # in one go, where silence is refunded and so never meets the cap
_GIVING_UP = "Corral tries again while it is open and unlocked, and so does `corral lease end`."


class Quote(Struct, frozen=True):
    """For the owner to confirm before anything is paid."""

    landlord: Landlord
    offer: Offer
    price: Decimal
    cap: Decimal
    allowance: Decimal
    named: bool  # the owner gave the price, now or for the agent's last lease

    @property
    def facts(self) -> dict[str, str]:
        landlord, offer = self.landlord, self.offer
        payer = "your Console credit" if landlord.custodial else "your own Xahau account"
        renewer = "its treasury" if landlord.self_renewing else "this computer, while unlocked"
        renewal = f"Up to {sums.show(landlord, self.allowance)} in {ALLOWANCE_DAYS} days"
        return {
            "Lease": f"{markets.price(landlord, offer).removeprefix('price ')}; "
            f"never over {sums.show(landlord, self.price)}",
            "Paid now": f"{sums.about(landlord, offer.upfront)}, from {payer}; "
            f"at most {sums.show(landlord, self.cap)} if providers stay silent",
            "Renewal": f"{renewal}, by {renewer}" if self.allowance else "Only by hand",
        }


def typed_terms(address: str, price: str = "", cap: str = "", allowance: str = "") -> Terms:
    if landlord := landlord_of(address):
        return Terms(
            sums.parse(landlord, price),
            sums.parse(landlord, cap),
            sums.parse(landlord, allowance, allow_zero=True),
        )
    if price or cap or allowance:
        raise CorralError("not_leased", "A price, a cap and an allowance are for a leased host.")
    return Terms()


def open_host(
    owner: Owner, address: str, prompts: loader.Prompts, python: str = "", terms: Terms = USUAL
) -> aclosing[Host]:
    """Any host, for `async with`. Nothing is contacted until it is first used."""
    if not (landlord := landlord_of(address)):
        return loader.open_host(address, prompts, python)
    if python:
        raise CorralError("no_python", "A leased machine brings its own Python. Name none.")
    return aclosing(Rented(owner, landlord, provider_of(address), terms))


def holding(owner: Owner, tenancy: Tenancy) -> "aclosing[Rented]":
    return aclosing(Rented(owner, tenancy.landlord, provider_of(tenancy.address), tenancy.terms))


def exclusively(owner: Owner, slot: str) -> AbstractContextManager[None]:
    """Whatever pays for a lease or ends it goes one at a time, across processes."""
    return deploy_records.exclusively(owner, f"the lease {slot}")


class Rented:
    python = ""

    def __init__(self, owner: Owner, landlord: Landlord, provider: str, asked: Terms) -> None:
        self.address = f"{landlord.name}:{provider}" if provider else landlord.name
        self.landlord, self._owner, self._asked = landlord, owner, asked
        self._tenant = OwnerTenant(owner, landlord)
        self._adapter: LeasedHost | None = None
        self._agreed: Tenancy | None = None
        self.notes: list[str] = []  # on providers that stayed silent

    async def adapter(self) -> LeasedHost:
        if not self._adapter:
            self._adapter = await loader.open_leased(self.landlord, self.address, self._tenant)
        return self._adapter

    async def quote(
        self, slot: str, name: str, *, relay: str = "", leaving: str = ""
    ) -> Quote | None:
        """Fix the terms that `provide` keeps to. None for an attempt that has its terms already.

        `leaving` is the agent's present slot: its terms carry over, and its provider comes last.
        """
        self._tenant.relay_name = relay
        await self.adapter()
        if begun := records.get(self._owner, slot):
            self._agreed, self._tenant.terms = begun, begun.terms
            return None
        old = records.get(self._owner, leaving)
        old = old if old and old.landlord == self.landlord else None
        asked, usual = self._asked, old.terms if old else Terms()
        offers = await self._suitable(asked.price or usual.price)
        shunned = old.lease.address if old and old.lease else ""
        offer = next((each for each in offers if each.address != shunned), offers[0])
        if not (price := asked.price or usual.price):
            if offer.per_day is None:
                raise CorralError("no_price", "That host names no price. Give the most you pay.")
            price = sums.rounded(offer.per_day * _LEEWAY)
        cap = asked.cap or sums.rounded(_TRIES * (offer.upfront or ALLOWANCE_DAYS * price))
        if offer.upfront and offer.upfront > cap:
            raise CorralError(
                "over_cap",
                f"That lease takes {sums.about(self.landlord, offer.upfront)} at once, which is "
                "over your cap. Nothing was paid. Raise the cap.",
            )
        allowances = asked.allowance, usual.allowance, sums.rounded(ALLOWANCE_DAYS * price)
        allowance = next(each for each in allowances if each is not None)
        self._tenant.terms = terms = Terms(price, cap, allowance)
        avoided = (shunned,) if shunned and provider_of(offer.address) else ()
        self._agreed = Tenancy(
            slot=slot,
            address=self.address,
            name=name,
            terms=terms,
            relay=relay,
            avoided=tuple(each for each in avoided if each != offer.address),
        )
        return Quote(self.landlord, offer, price, cap, allowance, bool(asked.price or usual.price))

    async def _suitable(self, price: Decimal | None) -> list[Offer]:
        offers, label = await markets.offers(self._owner, self.landlord), self.landlord.label
        if provider := provider_of(self.address):
            # An offer with no provider is an estimate for any of them.
            offers = [each for each in offers if provider_of(each.address) in (provider, "")]
        if not offers:
            whose = f" from {quoted(provider)}" * bool(provider)
            raise CorralError(
                "no_offers",
                f"{label} has no offer{whose} that can run an agent. Nothing was paid. Look again "
                "later, or choose another host.",
            )
        if cheap := [each for each in offers if not price or (each.per_day or 0) <= price]:
            return cheap
        least = min(offers, key=lambda each: each.per_day or 0)
        raise CorralError(
            "too_dear",
            f"{label} asks {markets.price(self.landlord, least)} or more, which is over your "
            "price. Nothing was paid. Allow a higher price, or choose another host.",
        )

    async def reach(self) -> None:
        await (await self.adapter()).reach()

    async def check(self, needs: Needs) -> list[str]:
        self._need_terms()
        if needs.pixi:
            raise CorralError(
                "no_pixi", "Corral cannot add pixi to a leased machine. Leave it out."
            )
        return await (await self.adapter()).check(needs)

    def _need_terms(self) -> Tenancy:
        if not self._agreed:
            message = "Only an agent can go on a leased machine. Name a server, as user@host."
            raise CorralError("not_leasable", message)
        return self._agreed

    def steps(self, needs: Needs) -> list[str]:
        assert self._adapter, "`check` comes first"
        return self._adapter.steps(needs)

    async def provide(self, slot: str, needs: Needs, progress: Progress) -> None:
        owner, adapter = self._owner, await self.adapter()
        with exclusively(owner, slot):
            tenancy = records.get(owner, slot) or self._need_terms()
            self._tenant.terms, self._tenant.relay_name = tenancy.terms, tenancy.relay
            records.save(owner, replace(tenancy, ending=False))
            while not await self._try(adapter, slot, needs, progress):
                if len(self.notes) == _MOST_SILENT:
                    raise CorralError("host_silent", "No provider answered. Try again later.")
            lease = await adapter.lease(slot)
            records.update(owner, slot, lease=lease, lease_id=lease.id, checked=time.time())
        summary = f"Leased {lease.address} for {tenancy.name}"
        log.record(owner, "lease", summary, lease=lease.id, per_day=str(lease.per_day))

    async def _try(self, adapter: LeasedHost, slot: str, needs: Needs, progress: Progress) -> bool:
        try:
            await adapter.provide(slot, needs, progress)
        except CorralError as error:
            if error.code != "host_silent":
                raise
            avoided = records.need(self._owner, slot).avoided
            records.update(self._owner, slot, avoided=(*avoided, error.detail))
            self.notes.append(f"{visible(error.detail)} took the lease and stayed silent.")
            log.record(self._owner, "lease", self.notes[-1])
            return False
        return True

    async def pairing_code(self, slot: str) -> str:
        return await (await self.adapter()).pairing_code(slot)

    async def remove(self, slot: str, keep: Sequence[Part], *, retrying: bool = False) -> str:
        """If it fails, the lease is marked, and is ended as soon as that can be done."""
        owner = self._owner
        with exclusively(owner, slot):
            if not records.get(owner, slot):
                return ""
            tenancy = records.update(owner, slot, ending=True)
            try:
                if tenancy.journal or tenancy.pledges or tenancy.lease_id:
                    await (await self.adapter()).remove(slot, ())
            except CorralError as error:
                records.update(owner, slot, trouble=error.message)
                message = f"{error.message} The lease is not ended yet. {_GIVING_UP}"
                raise CorralError(error.code, message, error.detail) from None
            lost = sum(records.need(owner, slot).pledges.values(), Decimal(0))
            records.drop(owner, slot)
        if lost and slot == (self._agreed and self._agreed.slot):
            self.notes.append(f"Trying cost at most {sums.show(self.landlord, lost)}.")
        if tenancy.pledges or tenancy.lease_id:
            log.record(owner, "lease", f"Ended the lease of {tenancy.name}", lease=tenancy.lease_id)
        return ""

    async def fill(self, slot: str, archive: Path) -> None:
        await (await self.adapter()).fill(slot, archive)

    async def upgrade(self, slot: str, build: Build, progress: Progress) -> bool:
        return await (await self.adapter()).upgrade(slot, build, progress)

    async def settle(self, slot: str) -> None:
        await (await self.adapter()).settle(slot)

    async def roll_back(self, slot: str) -> bool:
        return await (await self.adapter()).roll_back(slot)

    async def aclose(self) -> None:
        if self._adapter:
            with suppress(CorralError):
                await self._adapter.aclose()


def reports(host: Host | None) -> list[str]:
    """What a leased host has to tell of its attempts."""
    return host.notes if isinstance(host, Rented) else []
