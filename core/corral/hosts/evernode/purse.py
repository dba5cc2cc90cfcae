"""The owner's accounts as a tenant: the main one, which buys, and the treasuries, which renew.

Every transaction has a label, under which the outbox sends it at most once.
"""

from decimal import Decimal

from corral.hosts.evernode import messages
from corral.hosts.evernode.governor import Governor
from corral.hosts.evernode.standing import standing
from corral.hosts.evernode.tokens import whole
from corral.hosts.leasing import Tenant
from corral.keys.xahau import XahauKeys
from corral.ledgers.xahau import treasury_setup
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.client import unfunded
from corral.ledgers.xahau.outcomes import Outcome
from corral.ledgers.xahau.reading import Ledger
from corral.ledgers.xahau.rpc import Json
from corral.ledgers.xahau.signing import Key
from corral.model.errors import CorralError
from corral.model.networks import XAH

_FEE_ROOM = 10_000  # drops, for one lease's few transactions


async def attempted(account: Account, label: str, tx: Json) -> Outcome | None:
    """None if it failed, or if its payee's Hooks make it cost too much to try."""
    try:
        outcome = await account.submit(label, tx)
    except CorralError as error:
        if error.code != "fee_too_high":
            raise
        return None
    return outcome if outcome.ok else None


class Purse:
    def __init__(self, tenant: Tenant, governor: Governor) -> None:
        self._tenant, self._governor = tenant, governor
        self._client, self._evr = governor.client, governor.evr
        self._accounts: dict[str, Account] = {}

    @property
    def _keys(self) -> XahauKeys:
        return self._tenant.keys.xahau_on(self._client.network.chain_id)

    def _account(self, key: Key) -> Account:
        if key.address not in self._accounts:
            self._accounts[key.address] = Account(self._client, key, self._tenant.home)
        return self._accounts[key.address]

    @property
    def main(self) -> Account:
        return self._account(self._keys.key())

    async def own(self, address: str) -> Account:
        if address == self.main.address:
            return self.main
        config = await (await Ledger.latest(self._client)).config(address)
        if config and (key := self._keys.treasury(config.number)).address == address:
            return self._account(key)
        raise CorralError(
            "other_owner", f"Your words do not control {address}, so nothing was paid or changed."
        )

    async def takes_evr(self) -> bool:
        """Whether the main account has its trust line. Refuses one with too little XAH."""
        ledger, address = await Ledger.latest(self._client), self.main.address
        if not await ledger.account(address):
            raise unfunded(address)
        line = await ledger.line(address, self._evr.id)
        needed = ledger.entry_reserve * (1 if line else 2) + _FEE_ROOM
        if (held := await ledger.coin(address)) < needed:
            raise self._short(XAH.show(held), f"{XAH.show(needed)} in reserves and fees")
        return bool(line)

    async def trust(self) -> None:
        if not await self.takes_evr():
            await self.main.do(treasury_setup.trusting(self._evr))

    async def require(self, amount: Decimal) -> None:
        held = await (await Ledger.latest(self._client)).balance(self.main.address, self._evr.id)
        if whole(held) < amount:
            raise self._short(self._evr.show(held), f"{amount.normalize():f} EVR")

    def _short(self, held: str, needed: str) -> CorralError:
        return CorralError(
            "too_little_money",
            f"Your address {self.main.address} on {self._client.network.label} has {held} to "
            f"spend, and this takes {needed}. Nothing was paid for it. Send it more.",
        )

    async def extend(
        self, label: str, lease: str, host: str, holder: str, units: int
    ) -> Outcome | None:
        """None if the host was not paid. Only the holder may pay, so a treasury is paid first."""
        payer = await self.own(holder)
        if not payer.sender.get(label):
            found = await standing(self._governor, lease)
            if not found or found.token.holder != holder:
                return None
            if not self.main.sender.get(label):
                await self.require(whole(units))
            if payer is not self.main:
                if not await attempted(self.main, label, messages.paying(holder, self._evr, units)):
                    return None
                self._tenant.expect(holder, self._evr.id, host, units)
        return await attempted(payer, label, messages.extending(lease, host, self._evr, units))

    async def went_through(self, label: str) -> bool:
        """Of the main account's transaction, which this never signs. Raises while in doubt."""
        if not self.main.sender.get(label):
            return False
        sending = await self.main.sender.wait(label)
        return (sending.in_flight or bool(sending.outcome)) and sending.validated().ok

    async def hand_over(self, lease: str, holder: str, treasury: str) -> None:
        await self.own(treasury)
        remit = {"TransactionType": "Remit", "Destination": treasury, "URITokenIDs": [lease]}
        await (await self.own(holder)).do(remit)

    async def end(self, lease: str) -> None:
        if not (found := await standing(self._governor, lease)):
            return
        holder = await self.own(found.token.holder)
        if holder is not self.main:
            self._tenant.expect(holder.address, XAH.id, found.token.host, 1)
        try:
            await holder.do(messages.terminating(lease, found.token.host))
        except CorralError as error:
            if error.code not in ("reverted", "fee_too_high"):
                raise
            # A host can turn a payment away, but it cannot keep a tenant from burning the token.
            await holder.do({"TransactionType": "URITokenBurn", "URITokenID": lease})

    def close(self) -> None:
        for account in self._accounts.values():
            account.close()
