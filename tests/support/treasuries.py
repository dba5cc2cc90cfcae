"""One funded wallet with its owner's `Custody` and its signer's `Treasury`, on any ledger."""

import os
import sqlite3
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

from msgspec.structs import replace

from corral.keys.evm import EvmKey
from corral.keys.owner import OwnerKeys
from corral.keys.words import new_words
from corral.keys.xahau import local_key
from corral.ledgers import loader
from corral.ledgers.interface import Custody, Found, Order, SetRegularKey, Treasury, quietly
from corral.ledgers.lez.custody import LezCustody
from corral.model.changes import SetFeeBudget, SetLimit, SetSigner
from corral.model.limits import Limit
from corral.model.networks import XAHAU, Network
from corral.model.spends import Payment, Step
from support.world import until


@dataclass
class Held:
    """Amounts are in whole coins. The limits are 5 a payment and 12 a day."""

    network: Network
    keys: OwnerKeys
    custody: Custody
    signer: EvmKey
    found: Found = None
    treasury: Treasury = None

    @property
    def address(self):
        return self.found.address

    def units(self, coins):
        return self.network.coin.parse(str(coins))

    def limit(self, per_payment, per_period, period="1d"):
        coin = self.network.coin
        return SetLimit(coin.id, Limit.parse(coin, str(per_payment), str(per_period), period))

    def account_of(self, key):
        return local_key(key).address if self.network.ledger == XAHAU else key.address

    def naming(self, signer, epoch):
        named = signer.address, self.network.fee_float, epoch
        if self.network.ledger == XAHAU:
            return SetRegularKey(*named, local_key(signer).public)
        return SetSigner(*named)

    def payment(self, coins, to=None, **more):
        terms = {
            "id": os.urandom(32).hex(),
            "network": self.network.name,
            "asset": self.network.coin.id,
            "amount": self.units(coins),
            "to": to or self.account_of(EvmKey.generate()),
        }
        return Payment(**terms | more)

    async def approved(self, payment, lifetime=3600):
        standing = await self.custody.standing(self.address, [])
        terms = payment, standing.time + lifetime, standing.era
        return Order(payment, self.custody.approve(self.keys, self.address, *terms))

    async def change(self, *changes):
        await self.custody.change(self.keys, self.address, changes, quietly)

    async def view(self):
        return (await self.custody.views(self.found.factory, [self.address]))[0]

    async def spent(self):
        return (await self.view()).holdings[self.network.coin.id].spent

    async def elsewhere(self, signer, home):
        """Another daemon's `Treasury` of this wallet."""
        return await loader.open_treasury(self.network, self.address, signer, home)

    async def pay(self, order, treasury=None):
        """As a daemon would, to the order's end."""
        treasury = treasury or self.treasury
        order = order if isinstance(order, Order) else Order(order)
        news = await treasury.assess(order, ()) or await treasury.send(order)

        async def ended():
            (news,) = await treasury.track([order], deep=True)
            return news if news.step not in (None, Step.SEND, Step.LOSE) else None

        return await until(ended) if news.step in (None, Step.SEND, Step.LOSE) else news


@asynccontextmanager
async def holding(network, home, give):
    """`give(address, units)` pays out the network's coin."""
    keys = OwnerKeys(new_words())
    owner = keys.xahau.key().address if network.ledger == XAHAU else keys.evm.address
    held = Held(network, keys, await loader.open_custody(network, owner, home), EvmKey.generate())
    try:
        await give(owner, held.units(200))
        fees = SetFeeBudget(Limit(network.fee_float, network.fee_budget))
        changes = [held.naming(held.signer, 0), fees, held.limit(5, 12)]
        held.found = await held.custody.create(keys, "scout", changes, quietly)
        await give(held.address, held.units(1000))
        held.treasury = await loader.open_treasury(network, held.address, held.signer, home)
        yield held
    finally:
        if held.treasury:
            await held.treasury.close()
        await held.custody.close()


class Shielded(Held):
    """On LEZ, where the owner reaches the account through the daemon that has it now."""

    def account_of(self, _key):
        return self.sequencer.payee()

    def checkpoint(self, home):
        home.mkdir()
        source, copy = sqlite3.connect(self.home / "lez.db"), sqlite3.connect(home / "lez.db")
        with closing(source), closing(copy):
            source.backup(copy)

    async def elsewhere(self, signer, home, **known):
        """No ledger keeps its ids, so it starts from a checkpoint and is handed the keys."""
        if not home.exists():
            self.checkpoint(home)
        self.keeper = await super().elsewhere(signer, home)
        await self.keeper.obey(replace(self.custody.opening(self.keys, "scout"), **known))
        return self.keeper


@asynccontextmanager
async def shielding(sequencer, home, deposits=(1000,)):
    network, keys = sequencer.network, OwnerKeys(new_words())
    custody = LezCustody(network, lambda _name, command, _keys: held.keeper.obey(command))
    held = Shielded(network, keys, custody, EvmKey.generate())
    held.sequencer, held.home = sequencer, home
    held.keeper = held.treasury = await loader.open_treasury(network, "", held.signer, home)
    try:
        changes = [held.naming(held.signer, 0), held.limit(5, 12)]
        held.found = await custody.create(keys, "scout", changes, quietly)
        for amount in deposits:
            sequencer.pay(held.address, amount)
        yield held
    finally:
        await held.treasury.close()
