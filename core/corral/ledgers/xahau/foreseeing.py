"""What an approved payment would do, worked out from one validated ledger: no node runs it."""

import asyncio

from corral.ledgers.xahau import ids
from corral.ledgers.xahau.reading import Ledger, understood
from corral.model.networks import XAH
from corral.model.simulations import Movement, Party, Simulation
from corral.model.spends import Payment

_DEPOSIT_AUTH, _GLOBAL_FREEZE = 0x1000000, 0x400000
_NO_FEE = 10**9


async def foresee(ledger: Ledger, treasury: str, payment: Payment) -> Simulation:
    asset, amount, to = payment.asset, payment.amount, payment.to
    issuer = asset.rpartition(".")[2] if asset != XAH.id else to
    objection, (held, coin), payee, issuing, hooks = await asyncio.gather(
        ledger.objection(asset, amount, to, payment.tag),
        asyncio.gather(ledger.balance(treasury, asset), ledger.coin(treasury)),
        ledger.account(to),
        ledger.account(issuer),
        ledger.entry(ids.hooks_id(to)),
    )
    if objection:
        return Simulation(False, why=objection.text)
    if ledger.short([payment], held, coin):
        return Simulation(False, why="The treasury is short of this amount and its reserves.")
    with understood():
        terms = issuing if issuing and issuer != to else {}
        if terms.get("TransferRate", _NO_FEE) > _NO_FEE:
            return Simulation(False, why="The issuer takes a cut, which a treasury cannot pay.")
        if terms.get("Flags", 0) & _GLOBAL_FREEZE:
            return Simulation(False, why="The issuer has frozen this currency.")
        if payee and payee.get("Flags", 0) & _DEPOSIT_AUTH:
            return Simulation(None, why="The payee takes money only from those that it has named.")
    if hooks:
        return Simulation(None, why="The payee has a Hook, which can turn a payment away.")
    moved = Movement(Party.WALLET, asset, -amount), Movement(Party.PAYEE, asset, amount)
    return Simulation(True, moved)
