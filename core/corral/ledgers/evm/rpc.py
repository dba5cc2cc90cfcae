"""JSON-RPC to a network's nodes. The next node is tried when one does not answer."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

import aiohttp
import msgspec

from corral.model.errors import CorralError
from corral.model.networks import Network, node_host

T = TypeVar("T")
Request = tuple[str, list[Any]]
CHAIN_ID: Request = ("eth_chainId", [])
_BATCH = 9  # public nodes take 10 calls at once, and one may be the chain id
_TIMEOUT = aiohttp.ClientTimeout(total=20, sock_connect=5)
_MAX_REPLY = 16 * 2**20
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
    cause = "did not answer"
    try:
        async with http.post(node, data=msgspec.json.encode(body), allow_redirects=False) as reply:
            cause = f"answered HTTP {reply.status}"
            if reply.status == 200:
                cause = "did not answer a JSON-RPC batch in full"
                data = bytearray()
                while len(data) <= _MAX_REPLY and (chunk := await reply.content.readany()):
                    data += chunk
                answers = {one.id: one for one in msgspec.json.decode(data, type=list[_Answer])}
                if not any(
                    a.error and _THROTTLED.search(a.error.message) for a in answers.values()
                ):
                    return [answers[n].error or answers[n].result for n in range(len(requests))]
                cause = "is limiting requests"
    except (aiohttp.ClientError, TimeoutError, ValueError, KeyError, RecursionError):
        pass  # Their texts hold the URL, which may hold an API key.
    raise CorralError(
        "node_unreachable",
        f"The node at {node_host(node)} {cause}. Check the connection and try again, or name "
        "another node with `corral network add`.",
    )


def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(timeout=_TIMEOUT, headers={"Content-Type": "application/json"})


async def ask_chain_id(node: str) -> int:
    async with _session() as http:
        return int(read((await _post(http, node, [CHAIN_ID]))[0], Quantity))


class Rpc:
    def __init__(self, network: Network) -> None:
        self.network = network
        self._nodes = list(network.nodes)
        self._checked: set[str] = set()
        self._opened: aiohttp.ClientSession | None = None

    @property
    def _http(self) -> aiohttp.ClientSession:
        """Opened on first use, so that whatever fails to be built around it leaves nothing open."""
        self._opened = self._opened or _session()
        return self._opened

    async def batch(self, requests: Sequence[Request], *, signing: bool = False) -> list[Any]:
        """An answer or a `Fault` for each request. They may come from different blocks.

        A node's chain id is checked when it is first used, and again before anything is signed.
        """
        answers = []
        for start in range(0, len(requests), _BATCH):
            answers += await self._any_node(requests[start : start + _BATCH], signing)
        return answers

    async def one(self, request: Request) -> Any:
        return (await self.batch([request]))[0]

    async def _any_node(self, requests: Sequence[Request], signing: bool) -> list[Any]:
        errors = []
        for node in list(self._nodes):
            try:
                return await self._ask(node, requests, signing)
            except CorralError as error:
                errors.append(error)
                self._nodes.sort(key=node.__eq__)
        raise errors[0]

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

    async def close(self) -> None:
        await self._http.close()
