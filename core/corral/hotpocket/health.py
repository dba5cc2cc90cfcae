"""Asking many nodes how they are. Connections are kept, so a later round takes one round trip."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from ipaddress import ip_address

from nacl.signing import SigningKey

from corral.hotpocket.client import Connection
from corral.model.clusters import VOTES, Node, parse_endpoint
from corral.model.errors import CorralError
from corral.model.text import visible

_PATIENCE = 4


class Probe:
    def __init__(self, *, local: bool) -> None:
        """Strangers choose the addresses, so only public ones are dialled unless `local`."""
        self._local = local
        self._user = SigningKey.generate()
        self._open: dict[tuple[str, str], Connection] = {}

    async def ask(self, nodes: Iterable[tuple[str, str]]) -> dict[str, Node]:
        """`nodes` are keys with their endpoints. Connections to any others are closed."""
        wanted = list(dict.fromkeys(nodes))
        await self.retain(wanted)
        answers = await asyncio.gather(*(self._ask(*node) for node in wanted))
        return {key: answer for (key, _), answer in zip(wanted, answers, strict=True)}

    async def close(self) -> None:
        await self.retain([])

    async def retain(self, nodes: Iterable[tuple[str, str]]) -> None:
        for gone in self._open.keys() - set(nodes):
            await self._open.pop(gone).close()

    async def read(self, key: str, endpoint: str, content: bytes) -> bytes:
        async with self._connection(key, endpoint) as node:
            return await node.read(content, _PATIENCE)

    @asynccontextmanager
    async def _connection(self, key: str, endpoint: str) -> AsyncIterator[Connection]:
        try:
            kept = self._open.get((key, endpoint))
            if not kept or kept.closed:
                host, port = parse_endpoint(endpoint)
                address = await dialable(host, port, local=self._local)
                kept = await Connection.open(address, port, key, self._user, _PATIENCE)
                self._open[key, endpoint] = kept
            yield kept
        except CorralError:
            if broken := self._open.pop((key, endpoint), None):
                await broken.close()
            raise

    async def _ask(self, key: str, endpoint: str) -> Node:
        try:
            async with self._connection(key, endpoint) as node:
                status = await node.status(_PATIENCE)
        except CorralError as error:
            return Node(vote="unreachable", trouble=error.message)
        return Node(
            vote=status.vote_status if status.vote_status in VOTES else "unknown",
            ledger=status.ledger_seq_no,
            ledger_hash=status.ledger_hash.hex(),
            round_seconds=status.round_time / 1000,
            peers=tuple(map(visible, status.peers)),
            unl=tuple(each.hex() for each in status.current_unl),
        )


async def dialable(host: str, port: int, *, local: bool) -> str:
    """A public address of `host`, or with `local` one on loopback."""
    lookup = asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    try:
        found = await asyncio.wait_for(lookup, _PATIENCE)
    except (OSError, UnicodeError):
        raise CorralError("node_unreachable", "The node's name does not resolve.") from None
    # Nodes listen on IPv4 unless their host says otherwise.
    for *_, (address, *_) in sorted(found, key=lambda each: each[0] != socket.AF_INET):
        if (parsed := ip_address(address)).is_global or (local and parsed.is_loopback):
            return str(address)
    raise CorralError("node_private", "The node's address is private, so it was not dialled.")
