"""One funded wallet with its owner's `Custody` and its signer's `Treasury`, on either ledger."""

import os
from contextlib import asynccontextmanager
from dataclasses import dataclass

from corral.keys.evm import EvmKey
from corral.keys.owner import OwnerKeys
from corral.keys.words import new_words
from corral.keys.xahau import local_key
from corral.ledgers import loader
from corral.ledgers.interface import Custody, Found, Order, SetRegularKey, Treasury, quietly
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

    async def pay(self, order, treasury=None):
        """As a daemon would, to the order's end."""
        treasury = treasury or self.treasury
        order = order if isinstance(order, Order) else Order(order)
        news = await treasury.assess(order, ()) or await treasury.send(order)

        async def ended():
            (news,) = await treasury.track([order], deep=True)
            return news if news.step not in (None, Step.SEND, Step.LOSE) else None

        return await until(ended) if news.step in (Step.SEND, Step.LOSE) else news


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
