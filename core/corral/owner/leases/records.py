"""What this computer knows of each lease. Quick to import, and it reads only the store."""

import time
from decimal import Decimal
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from corral.hosts.leasing import ALLOWANCE_DAYS, DAY, LANDLORDS, Landlord, Lease, landlord_of
from corral.model.errors import CorralError
from corral.model.text import plural
from corral.owner.context import Owner
from corral.owner.records import Agent, Place

_FACT = "leases"
RENEW_BELOW = 10  # days left, where this computer renews
# Days left at which the owner is called. A daemon that renews keeps only a few days paid ahead.
_LOW_DAYS, _LOW_DAYS_SELF_RENEWING = 5, 3


class Terms(Struct, frozen=True):
    """What the owner has agreed to. None: nothing that this computer knows of."""

    price: Decimal | None = None  # the most a day
    cap: Decimal | None = None  # on getting a machine, silent providers included
    allowance: Decimal | None = None  # on renewals, in `ALLOWANCE_DAYS`


USUAL = Terms()


class Payment(Struct, frozen=True):
    key: str
    amount: Decimal
    made: float
    automatic: bool
    known: bool = False  # until then it is only ever repeated, under its key


class Tenancy(Struct, frozen=True, kw_only=True):
    """It is kept from before the first payment until the lease has been ended."""

    slot: str
    address: str
    name: str
    terms: Terms = Terms()
    relay: str = ""
    pledges: dict[str, Decimal] = {}
    avoided: tuple[str, ...] = ()
    journal: bytes = b""  # the adapter's
    lease_id: str = ""
    lease: Lease | None = None
    checked: float = 0
    trouble: str = ""  # why it could not be read or ended
    renewal_trouble: str = ""
    payments: tuple[Payment, ...] = ()
    told: bool = False  # its daemon has the allowance
    ending: bool = False  # asked for, and tried again until the network agrees

    @property
    def landlord(self) -> Landlord:
        return LANDLORDS[self.address.partition(":")[0]]

    @property
    def days_left(self) -> float | None:
        """As of now, by what was last read."""
        if self.lease and self.lease.state == "ended":
            return 0
        if not self.lease or self.lease.paid_until is None:
            return None
        return max(0, self.lease.paid_until - time.time()) / DAY

    @property
    def low(self) -> bool:
        least = _LOW_DAYS_SELF_RENEWING if self.landlord.self_renewing else _LOW_DAYS
        return self.days_left is not None and self.days_left < least

    @property
    def left(self) -> str:
        """`12 days`, `5 hours`, `none` or `unknown`."""
        days = self.days_left
        if not days:
            return "unknown" if days is None else "none"
        if days >= 2:
            return plural(int(days + 0.01), "day")
        return plural(int(days * 24), "hour") if days * 24 >= 1 else "under an hour"

    @property
    def unsettled(self) -> Payment | None:
        return next((each for each in self.payments if not each.known), None)

    @property
    def allowance_left(self) -> Decimal:
        since = time.time() - ALLOWANCE_DAYS * DAY
        spent = sum(each.amount for each in self.payments if each.automatic and each.made > since)
        return max(Decimal(0), (self.terms.allowance or Decimal(0)) - spent)


def _saved(owner: Owner) -> dict[str, Tenancy]:
    return owner.store.fact(_FACT, dict[str, Tenancy], {})


def _found(place: Place | None, name: str) -> Tenancy | None:
    """From the fleet record alone, as on a new computer."""
    if not (place and place.lease and landlord_of(place.host)):
        return None
    return Tenancy(slot=place.slot, address=place.host, name=name, lease_id=place.lease)


def everything(owner: Owner) -> dict[str, Tenancy]:
    """By slot."""
    found = (_found(agent.place, agent.name) for agent in owner.store.agents())
    return {each.slot: each for each in found if each} | _saved(owner)


def get(owner: Owner, slot: str) -> Tenancy | None:
    return _saved(owner).get(slot) or everything(owner).get(slot)


def need(owner: Owner, slot: str) -> Tenancy:
    if tenancy := get(owner, slot):
        return tenancy
    raise CorralError("no_lease", "That lease has been ended. `corral lease list` shows the rest.")


def runways(owner: Owner) -> dict[str, Tenancy]:
    """By agent id, for `days_left`, `left` and `low`. It works while locked."""
    known = everything(owner)
    placed = ((agent.id, agent.place.slot) for agent in owner.store.agents() if agent.place)
    return {agent_id: known[slot] for agent_id, slot in placed if slot in known}


def agent_in(owner: Owner, slot: str) -> Agent | None:
    return next((a for a in owner.store.agents() if a.place and a.place.slot == slot), None)


def located(owner: Owner, place: Place) -> Place:
    """With what finds its lease again, for the fleet record."""
    if (tenancy := _saved(owner).get(place.slot)) and tenancy.lease:
        return replace(place, host=tenancy.lease.address, lease=tenancy.lease.id)
    return place


def save(owner: Owner, tenancy: Tenancy) -> Tenancy:
    with owner.store.writing():
        owner.store.save_fact(_FACT, _saved(owner) | {tenancy.slot: tenancy})
    return tenancy


def keep(owner: Owner, place: Place | None, name: str) -> None:
    """Call it before an agent leaves its place, which may be all that tells of the lease."""
    if (found := _found(place, name)) and found.slot not in _saved(owner):
        save(owner, found)


def update(owner: Owner, slot: str, **fields: Any) -> Tenancy:
    with owner.store.writing():
        return save(owner, replace(need(owner, slot), **fields))


def drop(owner: Owner, slot: str) -> None:
    with owner.store.writing():
        owner.store.save_fact(_FACT, {key: t for key, t in _saved(owner).items() if key != slot})
        if (agent := agent_in(owner, slot)) and agent.place:
            owner.store.update_agent(agent.id, place=replace(agent.place, lease=""))
