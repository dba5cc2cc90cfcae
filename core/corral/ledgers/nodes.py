"""Asking a network's nodes, on any ledger."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import aiohttp
from msgspec import json
from msgspec.structs import replace

from corral.model.errors import CorralError
from corral.model.networks import Network, node_host

T = TypeVar("T")
Request = tuple[str, list[Any]]
_TIMEOUT = aiohttp.ClientTimeout(total=20, sock_connect=5)
_MAX_REPLY = 16 * 2**20


def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(timeout=_TIMEOUT, headers={"Content-Type": "application/json"})


def unreachable(node: str, cause: str) -> CorralError:
    return CorralError(
        "node_unreachable",
        f"The node at {node_host(node)} {cause}. Check the connection and try again, or name "
        "another node with `corral network add`.",
    )


async def post(
    http: aiohttp.ClientSession, node: str, body: object, kind: type[T], garbled: str
) -> T:
    """The reply as a `kind`. `garbled` says what the node did if it is none."""
    cause = "did not answer"
    try:
        async with http.post(node, data=json.encode(body), allow_redirects=False) as reply:
            cause = f"answered HTTP {reply.status}"
            if reply.status == 200:
                cause, data = garbled, bytearray()
                while len(data) <= _MAX_REPLY and (chunk := await reply.content.readany()):
                    data += chunk
                return json.decode(data, type=kind)
    except (aiohttp.ClientError, TimeoutError, ValueError, RecursionError):
        pass  # Their texts hold the URL, which may hold an API key.
    raise unreachable(node, cause)


class Nodes(ABC):
    """The next node is tried when one does not answer."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._nodes = list(network.nodes)
        self._checked: set[str] = set()
        self._opened: aiohttp.ClientSession | None = None

    @property
    def _http(self) -> aiohttp.ClientSession:
        """Opened on first use, so that whatever fails to be built around it leaves nothing open."""
        self._opened = self._opened or session()
        return self._opened

    @abstractmethod
    async def _ask(self, node: str, requests: Sequence[Request], signing: bool) -> list[Any]:
        """Checks which network a node serves when it is first used, and again with `signing`."""

    async def batch(self, requests: Sequence[Request], *, signing: bool = False) -> list[Any]:
        """An answer or a `Fault` for each request, all from one node."""
        errors = []
        for node in list(self._nodes):
            try:
                return await self._ask(node, requests, signing)
            except CorralError as error:
                errors.append(error)
                self._nodes.sort(key=node.__eq__)
        raise errors[0]

    async def one(self, request: Request) -> Any:
        return (await self.batch([request]))[0]

    async def close(self) -> None:
        await self._http.close()


async def ask_each(
    network: Network,
    ask: Callable[[Network], Awaitable[T]],
    gist: Callable[[T], object],
    about: str,
    *,
    agreed: bool = True,
) -> list[T]:
    """Every node's own answer, if all have the same `gist`. Without `agreed`, any one node's."""
    views = [replace(network, nodes=(node,)) for node in network.nodes] if agreed else [network]
    answers = [await ask(view) for view in views]
    if any(gist(each) != gist(answers[0]) for each in answers):
        raise CorralError(
            "nodes_disagree",
            f"The nodes of {network.label} disagree about {about}, so nothing was done. Try again "
            "in a minute.",
        )
    return answers
