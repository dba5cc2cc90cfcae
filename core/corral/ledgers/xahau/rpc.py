"""JSON-RPC to a Xahau network's nodes."""

import asyncio
from collections.abc import Sequence
from typing import Any

import aiohttp
import msgspec

from corral.ledgers import nodes
from corral.ledgers.evm.rpc import Fault, read
from corral.ledgers.nodes import Request
from corral.model.errors import CorralError
from corral.model.networks import node_host

Json = dict[str, Any]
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
    body, garbled = {"method": call[0], "params": call[1]}, "did not answer as a Xahau node does"
    result = (await nodes.post(http, node, body, _Reply, garbled)).result
    if "error" not in result:
        return result
    if (error := str(result["error"])) in _UNWELL:
        raise nodes.unreachable(node, _UNWELL[error])
    words = result.get("error_message") or result.get("error_exception") or ""
    return Fault(message=f"{error}: {words}")


def _network_id(answer: Any) -> int:
    return read(read(answer, Json).get("info"), _Identity).network_id


async def ask_network_id(node: str) -> int:
    async with nodes.session() as http:
        return _network_id(await _post(http, node, request("server_info")))


class XahauRpc(nodes.Nodes):
    unanswered = 0  # how often a node has failed, perhaps after acting on what it was sent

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
