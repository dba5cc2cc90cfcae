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
from corral.model.errors import CorralError
from corral.model.networks import ISSUED_DECIMALS, XAH, Network
from corral.model.outflows import Outflow, Stretch, Way

_AT_ONCE = 8
_MOST = 2000  # transactions in a stretch, and then the rest of that ledger
# The owner's, besides payments. None moves money, or lets another key do so.
_UPKEEP = ("Invoke", "SetHook", "TrustSet", "URITokenBurn", "OfferCancel", "CheckCancel")
_DISABLE_MASTER = 4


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
    RegularKey: str = ""
    SetFlag: int = 0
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
        due = [(wallet, start) for wallet, start in starts.items() if start <= last]
        failure = None
        while due:
            now, due = due[:_AT_ONCE], due[_AT_ONCE:]
            reads = (_stretch(client, wallet, max(start, oldest), last) for wallet, start in now)
            results = await asyncio.gather(*reads, return_exceptions=True)
            for (wallet, start), stretch in zip(now, results, strict=True):
                if isinstance(stretch, BaseException):
                    failure = stretch
                    continue
                yield replace(stretch, gap=start < oldest)
                if stretch.last < last:
                    due.append((wallet, stretch.last + 1))
            if isinstance(failure, CorralError) and failure.code == "node_unreachable":
                break
        if failure:  # only now: one account's odd history hides no other's
            raise failure
    finally:
        await client.close()


async def _stretch(client: Client, treasury: str, first: int, last: int) -> Stretch:
    """It ends early in a long history, so that no flood of transactions is too long to read."""
    found, invokes, count, ledger = list[Outflow](), dict[str, Outcome](), 0, first
    async for outcome in client.history(treasury, first, last, oldest_first=True):
        if count >= _MOST and outcome.ledger > ledger:
            last = ledger
            break
        count, ledger = count + 1, max(ledger, outcome.ledger)
        tx = read(outcome.tx, _Fields)
        if outcome.emitted:
            invokes[outcome.hash] = outcome
        if not outcome.ok or tx.Account != treasury or tx.TransactionType in _UPKEEP:
            continue
        if (tx.TransactionType, tx.SetFlag) == ("AccountSet", _DISABLE_MASTER):
            continue  # the key that takes its place is an outflow of its own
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
    return Stretch([treasury], found, last, last)


def _paid(treasury: str, outcome: Outcome, tx: _Fields) -> Outflow:
    """What was delivered counts: a payment's Amount is only an upper bound."""
    flow = Outflow(wallet=treasury, way=Way.OWNER, tx=outcome.hash, block=outcome.ledger)
    flow = replace(flow, to=tx.Destination or tx.RegularKey, tag=tx.DestinationTag)
    match outcome.delivered:
        case Issued(currency, issuer, value):
            units = int(Decimal(value).scaleb(ISSUED_DECIMALS))
            return replace(flow, asset=f"{currency}.{issuer}", amount=units)
        case int(drops):
            return replace(flow, asset=XAH.id, amount=drops)
    return flow
