"""A cluster on a test ledger, driven by plain keys."""

import hashlib
import itertools
import os

from corral.ledgers.xahau import cluster_hooks
from corral.ledgers.xahau import cluster_transactions as txs
from corral.ledgers.xahau.signing import Key
from corral.model.clusters import Kind, Terms
from support.xahau import XAH, payment

RIGHT, WRONG = "aa" * 32, "bb" * 32
_labels = itertools.count()


def commission(seats=3, moments=3, **more):
    terms = {"moment_ledgers": 12, "rate": 2 * XAH} | more
    return Terms(kind=Kind.COMMISSION, seats=seats, moments=moments, **terms)


def persistence(seats=2):
    return Terms(kind=Kind.PERSISTENCE, seats=seats, moment_ledgers=12)


def node_key(key):
    return "ed" + hashlib.sha256(key.address.encode()).hexdigest()


def verdict(outcome):
    refusals = (run.words.decode() for run in outcome.executions if not run.accepted)
    return "ok" if outcome.ok else next(refusals, outcome.result)


async def together(xahau, sends):
    """Pairs of key and transaction, all in one ledger."""
    labelled = [(xahau.sender(key), f"together-{next(_labels)}", tx) for key, tx in sends]
    for sender, label, tx in labelled:
        await sender.send(label, tx, fee_cap=100 * XAH)
    await xahau.close_ledger()
    return [(await sender.wait(label, 10)).validated() for sender, label, _ in labelled]


async def accounts(xahau, count):
    keys = [Key.from_entropy(os.urandom(16)) for _ in range(count)]
    await together(xahau, [(xahau.genesis, payment(key.address, 1000 * XAH)) for key in keys])
    return keys


class Rig:
    def __init__(self, xahau, terms, key, founder):
        self.xahau, self.terms, self.key, self.founder = xahau, terms, key, founder
        self.address = key.address

    @classmethod
    async def founded(cls, xahau, terms, *, funded=True):
        rig = cls(xahau, terms, *await accounts(xahau, 2))
        await xahau.must(rig.key, (await cluster_hooks.installation(xahau.client, terms.kind))[0])
        await xahau.must(rig.key, txs.found(terms, rig.founder.address))
        rig.endowment = await xahau.balance(rig.address)
        if funded and terms.budget:
            await xahau.must(rig.founder, txs.fund(rig.address, terms.budget))
        return rig

    async def read(self):
        return await cluster_hooks.read(self.xahau.client, self.address)

    async def send(self, key, tx):
        return verdict(await self.xahau.send(key, tx))

    async def do(self, key, verb, *more):
        return await self.send(key, verb(self.address, *more))

    def bid(self, key, payout=None, endpoint="", node=None):
        declared = (payout or key).address, node or node_key(key), endpoint
        return txs.join(self.address, self.terms.stake, *declared)

    async def join(self, keys):
        return [*map(verdict, await together(self.xahau, [(key, self.bid(key)) for key in keys]))]

    async def report(self, hashes):
        """By key. Takes two ledgers."""
        now = await self.read()
        tokens = {key: now.member(key.address).token for key in hashes}
        remarks = [(key, txs.checkpoint(tokens[key], now.moment, hashes[key])) for key in hashes]
        assert all(outcome.ok for outcome in await together(self.xahau, remarks))
        reports = [(key, txs.report(self.address)) for key in hashes]
        return [*map(verdict, await together(self.xahau, reports))]

    async def next_moment(self):
        await self.xahau.close_ledger((await self.read()).ledgers_to_rotation)
        assert await self.do(self.founder, txs.rotate) == "ok"
        return await self.read()

    async def moment(self, hashes):
        assert set(await self.report(hashes)) <= {"ok"}
        return await self.next_moment()


def seated(reading, keys):
    """Positions in `keys`. A real node orders a ledger's transactions as it likes."""
    held = {member.account for member in reading.seated}
    return [at for at, key in enumerate(keys) if key.address in held]
