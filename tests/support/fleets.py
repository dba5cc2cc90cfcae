"""Made-up agents and spends, for what reads only the owner's store."""

import hashlib
import itertools
import time

from corral.model.amounts import Asset
from corral.model.limits import Holding, Limit, WalletView
from corral.model.networks import ETH, Network
from corral.model.spends import Entry, Outcome, Payment, Spend, State
from corral.owner.records import Agent, Link, Request, Wallet
from corral.protocol.messages import DaemonInfo

USDC = Asset("0x" + "c0" * 20, "USDC", 6)
_NOWHERE = "127.0.0.1:1"
PLAY, REAL = (
    Network(
        name=name.lower(),
        label=name,
        chain_id=chain_id,
        nodes=(f"http://{_NOWHERE}",),
        assets=(ETH, USDC),
        testnet=name == "Play",
    )
    for name, chain_id in (("Play", 70001), ("Real", 70002))
)
_numbers = itertools.count(1)


def _hex(seed):
    return hashlib.sha256(str(seed).encode()).hexdigest()


def agent(name, *, balance=10**10, spent=0, limit=200, frozen=False, tags=()):
    address = "0x" + _hex(name)[:40]
    holding = Holding(balance=balance, limit=Limit(limit // 4, limit), spent=spent)
    empty = Holding(balance=0, limit=Limit(), spent=0)
    view = WalletView(
        owner=address,
        signer=address,
        frozen=frozen,
        allow_list=False,
        holdings={USDC.id: holding, ETH.id: empty},
        fees=empty,
        **dict.fromkeys(("epoch", "era", "nonce", "signer_float", "block"), 1),
        **dict.fromkeys(("last_pulse", "time"), int(time.time())),
    )
    return Agent(
        id=_hex(name),
        name=name,
        daemon_key=_hex(name),
        route=f"ws://{_NOWHERE}",
        info=DaemonInfo(version="0", signer=address),
        wallets=(Wallet(network=PLAY.name, address=address, factory=address, view=view),),
        link=Link(up=True),
        tags=tags,
    )


def paid(agent, amount, *, payee=0, ago=0, network=PLAY):
    to, when = "0x" + _hex(payee)[:40], int(time.time() - ago)
    spend_id = _hex(next(_numbers))
    payment = Payment(id=spend_id, network=network.name, asset=USDC.id, amount=amount, to=to)
    spend = Spend(payment=payment, state=State.SETTLED, created=when, deadline=when + 3600)
    return Request(agent_id=agent.id, reported=spend, entry=Entry(Outcome.PAID, 1))
