"""JSON-RPC to a Xahau network's nodes, with the failover that every ledger's client has."""

import asyncio
from collections.abc import Sequence
from typing import Any

import aiohttp
import msgspec

from corral.ledgers.evm.rpc import Fault, Request, Rpc, read
from corral.model.errors import CorralError
from corral.model.networks import node_host

Json = dict[str, Any]
_MAX_REPLY = 16 * 2**20
_UNWELL = {
    "slowDown": "is limiting requests",
    "tooBusy": "is limiting requests",
    **dict.fromkeys(["noNetwork", "noCurrent", "noClosed", "amendmentBlocked"], "is out of step"),
}


class _Reply(msgspec.Struct):
    result: Json


class _Identity(msgspec.Struct):
    network_id: int = 0


def request(method: str, **params: Any) -> Request:
    given = {name: value for name, value in params.items() if value is not None}
    return method, [given | {"api_version": 1}]


def lacks(answer: Any, *errors: str) -> bool:
    """Whether the node answered with one of these errors."""
    return isinstance(answer, Fault) and answer.message.partition(":")[0] in errors


async def _post(http: aiohttp.ClientSession, node: str, call: Request) -> Json | Fault:
    body, cause = msgspec.json.encode({"method": call[0], "params": call[1]}), "did not answer"
    try:
        async with http.post(node, data=body, allow_redirects=False) as reply:
            cause = f"answered HTTP {reply.status}"
            if reply.status == 200:
                cause = "did not answer as a Xahau node does"
                data = bytearray()
                while len(data) <= _MAX_REPLY and (chunk := await reply.content.readany()):
                    data += chunk
                result = msgspec.json.decode(data, type=_Reply).result
                if "error" not in result:
                    return result
                if (error := str(result["error"])) not in _UNWELL:
                    words = result.get("error_message") or result.get("error_exception") or ""
                    return Fault(message=f"{error}: {words}")
                cause = _UNWELL[error]
    except (aiohttp.ClientError, TimeoutError, ValueError, RecursionError):
        pass  # Their texts hold the URL, which may hold an API key.
    raise CorralError(
        "node_unreachable",
        f"The node at {node_host(node)} {cause}. Check the connection and try again, or name "
        "another node with `corral network add`.",
    )


def _network_id(answer: Any) -> int:
    return read(read(answer, Json).get("info"), _Identity).network_id


async def ask_network_id(node: str) -> int:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=20)) as http:
        return _network_id(await _post(http, node, request("server_info")))


class XahauRpc(Rpc):
    unanswered = 0  # how often a node has failed, perhaps after acting on what it was sent

    async def batch(self, requests: Sequence[Request], *, signing: bool = False) -> list[Any]:
        """An answer or a `Fault` for each request, all from one node in one round trip's time.

        A node's network id is checked when it is first used, and again before anything is signed.
        """
        return await self._any_node(requests, signing)

    async def _ask(self, node: str, requests: Sequence[Request], signing: bool) -> list[Any]:
        checks = [request("server_info")] if signing or node not in self._checked else []
        posts = (_post(self._http, node, call) for call in [*checks, *requests])
        answers = await asyncio.gather(*posts, return_exceptions=True)
        for answer in answers:
            if isinstance(answer, BaseException):
                self.unanswered += 1
                raise answer
        if checks and (found := _network_id(answers.pop(0))) != self.network.chain_id:
            self._checked.discard(node)
            raise CorralError(
                "wrong_chain",
                f"The node at {node_host(node)} serves network {found}, but {self.network.label} "
                f"is network {self.network.chain_id}. Nothing was signed. Correct the node's URL.",
            )
        self._checked.add(node)
        return answers
