"""What an adapter is lent of the owner's side."""

from decimal import Decimal
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from corral.hosts.leasing import Account, Landlord
from corral.keys.owner import OwnerKeys
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.owner import relay_book
from corral.owner.audit import tables as audit_tables
from corral.owner.context import Owner
from corral.owner.leases import records, sums
from corral.owner.leases.records import Terms
from corral.protocol.relays import Relay

T = TypeVar("T")
_FACT, _SEAL = "lease_accounts", "lease-account"


class Saved(msgspec.Struct, frozen=True):
    account: Account  # without its key
    key: bytes = b""  # sealed by the words, not by the device: it can spend


def saved(owner: Owner) -> dict[str, Saved]:
    """By landlord."""
    return owner.store.fact(_FACT, dict[str, Saved], {})


def save(owner: Owner, landlord: Landlord, account: Account | None) -> None:
    keys = owner.keys.need_owner()
    with owner.store.writing():
        book = {name: each for name, each in saved(owner).items() if name != landlord.name}
        if account:
            key = keys.seal(_SEAL, account.key.encode()) if account.key else b""
            book[landlord.name] = Saved(replace(account, key=""), key)
        owner.store.save_fact(_FACT, book)


def reseal(owner: Owner) -> None:
    keys = owner.keys.need_owner()
    book = {n: replace(s, key=keys.resealed(_SEAL, s.key)) for n, s in saved(owner).items()}
    owner.store.save_fact(_FACT, book)


class OwnerTenant:
    """`trial` stands in for the saved account, so that a new one is tried before it is kept."""

    def __init__(self, owner: Owner, landlord: Landlord, trial: Account | None = None) -> None:
        self._owner, self._landlord, self._trial = owner, landlord, trial
        self.home = owner.home
        self.terms, self.relay_name = Terms(), ""

    @property
    def account(self) -> Account:
        if self._trial:
            return self._trial
        if not (found := saved(self._owner).get(self._landlord.name)):
            raise CorralError(
                "not_set_up",
                f"{self._landlord.label} is not set up on this computer. Use `corral lease setup "
                f"{self._landlord.name}`, or Add agent, On a leased machine.",
            )
        key = self.keys.open(_SEAL, found.key).decode() if found.key else ""
        return replace(found.account, key=key)

    @property
    def keys(self) -> OwnerKeys:
        return self._owner.keys.need_owner()

    @property
    def network(self) -> Network:
        return self._owner.network(self.account.network)

    @property
    def relay(self) -> Relay | None:
        if not self.relay_name:
            return None
        book = relay_book.read(self._owner.store, self._owner.keys.need_device())
        return {name.casefold(): each for name, each in book.items()}.get(self.relay_name)

    @property
    def price_cap(self) -> Decimal | None:
        return self.terms.price

    def treasury(self, slot: str) -> str:
        if not (agent := records.agent_in(self._owner, slot)):
            raise CorralError("no_wallet", "No agent lives on that lease.")
        if not (wallet := agent.wallet(self.account.network)):
            raise CorralError(
                "no_wallet",
                f"To pay its own rent, {agent.name} needs a wallet on {self.network.label}. Add "
                "one on its Wallet tab, or with `corral wallet create`.",
            )
        return wallet.address

    def expect(self, wallet: str, asset: str, to: str, units: int) -> None:
        network = self.network.name
        for agent in self._owner.store.agents():
            if (held := agent.wallet(network)) and held.address == wallet:
                audit_tables.expect(self._owner, agent.id, network, asset, to, units)

    def avoided(self, slot: str) -> set[str]:
        return set(records.need(self._owner, slot).avoided)

    def pledge(self, slot: str, key: str, address: str, amount: Decimal) -> None:
        with self._owner.store.writing():
            tenancy = records.need(self._owner, slot)
            pledges, cap = tenancy.pledges | {key: amount}, tenancy.terms.cap or Decimal(0)
            # Whatever an ending lease turns out to have cost is only being counted.
            more = amount > tenancy.pledges.get(key, 0) and not tenancy.ending
            if more and sum(pledges.values()) > cap:
                raise CorralError(
                    "over_cap",
                    f"Paying {sums.show(self._landlord, amount)} for {address} would pass your cap "
                    f"of {sums.show(self._landlord, cap)}, so that was not paid. Raise the cap, or "
                    "choose another host.",
                )
            records.update(self._owner, slot, pledges=pledges)

    def recall(self, slot: str, kind: type[T]) -> T | None:
        tenancy = records.get(self._owner, slot)
        if not tenancy or tenancy.journal in (b"", b"null"):
            return None
        return msgspec.json.decode(tenancy.journal, type=kind)

    def note(self, slot: str, value: object) -> None:
        records.update(self._owner, slot, journal=msgspec.json.encode(value))

    def lease_id(self, slot: str) -> str:
        tenancy = records.get(self._owner, slot)
        return tenancy.lease_id if tenancy else ""
