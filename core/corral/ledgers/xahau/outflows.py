"""What has left treasuries, from their accounts' transactions."""

import asyncio
import re
from collections.abc import AsyncGenerator, Mapping
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from corral.ledgers.evm.rpc import malformed, read
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.outcomes import Hash, Hex, Issued, Outcome
from corral.model.networks import ISSUED_DECIMALS, XAH, Network
from corral.model.outflows import Outflow, Stretch, Way

_AT_ONCE = 8
_UPKEEP = ("Invoke", "SetHook", "TrustSet")  # what the owner's side sends besides payments


class _Details(Struct):
    EmitParentTxnID: Hash


class _Parameter(Struct):
    HookParameterName: Hex = ""
    HookParameterValue: Hex = ""


class _Fields(Struct):
    Account: str
    TransactionType: str
    Destination: str = ""
    DestinationTag: int | None = None
    EmitDetails: _Details | None = None
    HookParameters: list[dict[str, _Parameter]] = []

    def parameter(self, name: bytes) -> bytes:
        """The first of that name, which is the one that a Hook reads."""
        given = (each for item in self.HookParameters for each in item.values())
        named = (p.HookParameterValue for p in given if bytes.fromhex(p.HookParameterName) == name)
        return bytes.fromhex(next(named, ""))


async def stretches(network: Network, starts: Mapping[str, int]) -> AsyncGenerator[Stretch, None]:
    """From each treasury's ledger in `starts` to the last validated one, which is final."""
    client = Client(network)
    try:
        server = await client.server()
        last = server.ledger
        # Asked for more than it has, a node lists what it has and says nothing of the rest.
        kept = re.search(r"(\d{1,12})-\d+\Z", server.complete_ledgers)
        oldest = int(kept[1]) if kept else last
        due = [wallet for wallet, start in starts.items() if start <= last]
        for at in range(0, len(due), _AT_ONCE):
            wallets = due[at : at + _AT_ONCE]
            reads = (_outflows(client, each, max(starts[each], oldest), last) for each in wallets)
            results = await asyncio.gather(*reads, return_exceptions=True)
            for wallet, found in zip(wallets, results, strict=True):
                if isinstance(found, BaseException):
                    raise found
                yield Stretch([wallet], found, last, last, gap=starts[wallet] < oldest)
    finally:
        await client.close()


async def _outflows(client: Client, treasury: str, first: int, last: int) -> list[Outflow]:
    found, invokes = [], {}
    async for outcome in client.history(treasury, first, last, oldest_first=True):
        tx = read(outcome.tx, _Fields)
        if outcome.emitted:
            invokes[outcome.hash] = outcome
        if not outcome.ok or tx.Account != treasury or tx.TransactionType in _UPKEEP:
            continue
        flow = _paid(treasury, outcome, tx)
        if tx.EmitDetails:
            asked_in = tx.EmitDetails.EmitParentTxnID
            if not (parent := invokes.pop(asked_in, None) or await client.transaction(asked_in)):
                raise malformed()
            invoke = read(parent.tx, _Fields)
            if invoke.parameter(b"op") == b"T":
                flow = replace(flow, way=Way.FEES)
            else:
                flow = replace(flow, way=Way.SPEND, id=invoke.parameter(b"terms")[:32].hex())
        found.append(flow)
    return found


def _paid(treasury: str, outcome: Outcome, tx: _Fields) -> Outflow:
    """What was delivered counts: a payment's Amount is only an upper bound."""
    flow = Outflow(wallet=treasury, way=Way.OWNER, tx=outcome.hash, block=outcome.ledger)
    flow = replace(flow, to=tx.Destination, tag=tx.DestinationTag)
    match outcome.delivered:
        case Issued(currency, issuer, value):
            units = int(Decimal(value).scaleb(ISSUED_DECIMALS))
            return replace(flow, asset=f"{currency}.{issuer}", amount=units)
        case int(drops):
            return replace(flow, asset=XAH.id, amount=drops)
    return flow
