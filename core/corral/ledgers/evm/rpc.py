"""JSON-RPC to an EVM network's nodes."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

import aiohttp
import msgspec

from corral.ledgers import nodes
from corral.model.errors import CorralError
from corral.model.networks import node_host

T = TypeVar("T")
Request = nodes.Request
CHAIN_ID: Request = ("eth_chainId", [])
_BATCH = 9  # public nodes take 10 calls at once, and one may be the chain id
_THROTTLED = re.compile("rate limit|too many requests", re.IGNORECASE)
_EXECUTION = re.compile("revert|invalid opcode|out of gas|exceeds allowance|EVM error", re.I)


class Fault(msgspec.Struct, frozen=True):
    """A node's answer of no to one call."""

    code: int = 0
    message: str = ""

    @property
    def reverted(self) -> bool:
        return self.code == 3 or bool(_EXECUTION.search(self.message))


class _Answer(msgspec.Struct):
    id: int
    result: Any = None
    error: Fault | None = None


class Reverted(CorralError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(
            "reverted",
            "The ledger would refuse this, so nothing was sent and no money moved. "
            "Check the wallet's state and balances, then try again.",
            fault.message[:300],
        )


class Quantity(int):
    """A number that nodes write in hex."""


def _quantity(_kind: type, text: Any) -> Quantity:
    return Quantity(text, 16)


def read(answer: Any, kind: type[T]) -> T:
    """One answer of a batch as a `kind`, or the error that it stands for."""
    if isinstance(answer, Fault):
        if answer.reverted:
            raise Reverted(answer)
        raise CorralError(
            "node_error",
            "The network's node refused a request. Try again, or choose another node.",
            answer.message[:300],
        )
    try:
        return msgspec.convert(answer, kind, dec_hook=_quantity)
    except msgspec.ValidationError:
        raise malformed() from None


def malformed() -> CorralError:
    return CorralError(
        "node_error",
        "The network's node gave an answer that makes no sense. It may be behind or have been "
        "reset. Try again, or choose another node.",
    )


async def _post(http: aiohttp.ClientSession, node: str, requests: Sequence[Request]) -> list[Any]:
    body = [
        {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        for number, (method, params) in enumerate(requests)
    ]
    partly = "did not answer a JSON-RPC batch in full"
    answers = {one.id: one for one in await nodes.post(http, node, body, list[_Answer], partly)}
    if any(a.error and _THROTTLED.search(a.error.message) for a in answers.values()):
        raise nodes.unreachable(node, "is limiting requests")
    if not answers.keys() >= set(range(len(requests))):
        raise nodes.unreachable(node, partly)
    return [answers[n].error or answers[n].result for n in range(len(requests))]


async def ask_chain_id(node: str) -> int:
    async with nodes.session() as http:
        return int(read((await _post(http, node, [CHAIN_ID]))[0], Quantity))


class Rpc(nodes.Nodes):
    async def batch(self, requests: Sequence[Request], *, signing: bool = False) -> list[Any]:
        """An answer or a `Fault` for each request. They may come from different blocks."""
        answers = []
        for start in range(0, len(requests), _BATCH):
            answers += await super().batch(requests[start : start + _BATCH], signing=signing)
        return answers

    async def _ask(self, node: str, requests: Sequence[Request], signing: bool) -> list[Any]:
        if node in self._checked and not signing:
            return await _post(self._http, node, requests)
        self._checked.discard(node)
        found, *answers = await _post(self._http, node, [CHAIN_ID, *requests])
        if (chain := read(found, Quantity)) != self.network.chain_id:
            raise CorralError(
                "wrong_chain",
                f"The node at {node_host(node)} serves chain {chain}, but {self.network.label} "
                f"is chain {self.network.chain_id}. Nothing was signed. Correct the node's URL.",
            )
        self._checked.add(node)
        return answers
