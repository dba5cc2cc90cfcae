"""The REST interface of a Logos Messaging (Waku) node. Apart, since aiohttp is slow to import."""

import msgspec

from corral.model.errors import CorralError
from corral.web import Reply, Service

_AUTO = "/relay/v1/auto"
_JSON = {"Content-Type": "application/json"}
_MAX_READ = 16 << 20  # a default cache, full of the largest messages
_RATE_LIMITED = "has used up its messages for now. Wait up to 10 minutes, then try again"
# The node tells its failures apart only by their text: a spent rate limit is a 500.
_CAUSES = (
    (b"NonceLimitReached", "rate_limited", _RATE_LIMITED),
    (b"NoPeersToPublish", "relay_unreachable", "has no peers. Check its network settings"),
    (b"sharding", "relay_refused", "has no automatic sharding. Start it with a network's preset"),
    (b"RLN", "relay_refused", "cannot prove its right to send. Check its RLN membership and clock"),
)


class _Message(msgspec.Struct):
    payload: bytes


class Node:
    """It never unsubscribes: a node would leave the whole shard, and so deafen its other users."""

    def __init__(self, url: str) -> None:
        self._service = Service(f"The Logos Messaging node at {url}", url, seconds=10)

    async def subscribe(self, address: bytes) -> None:
        await self._post("subscriptions", [_topic(address)])

    async def publish(self, address: bytes, payload: bytes) -> None:
        """With no timestamp the node stamps it, so our clock cannot get it refused."""
        message = {"payload": payload, "contentTopic": _topic(address), "ephemeral": True}
        await self._post("messages", message)

    async def read(self, address: bytes) -> list[bytes]:
        """What has come since the last read by anyone, in no order."""
        path = "messages/" + _topic(address).replace("/", "%2F")
        reply = await self._send("GET", path)
        if reply.status == 404:  # it has restarted
            await self.subscribe(address)
            reply = await self._send("GET", path)
        if reply.status != 200:
            raise self._refusal(reply)
        return [message.payload for message in self._service.read(reply, list[_Message])]

    async def close(self) -> None:
        await self._service.close()

    async def _post(self, path: str, body: object) -> None:
        reply = await self._send("POST", path, data=msgspec.json.encode(body), headers=_JSON)
        if reply.status != 200:
            raise self._refusal(reply)

    async def _send(self, method: str, path: str, **options: object) -> Reply:
        try:
            return await self._service.send(method, f"{_AUTO}/{path}", limit=_MAX_READ, **options)
        except CorralError as error:
            if error.code != "service_unreachable":
                raise
            problem = "does not answer. Check that it runs, with --rest=true"
            raise self._error("relay_unreachable", problem, error.detail) from None

    def _refusal(self, reply: Reply) -> CorralError:
        for sign, code, problem in _CAUSES:
            if sign in reply.body:
                return self._error(code, problem, reply.excerpt)
        if reply.status in (401, 403):
            return self._error("relay_denied", "refuses this computer. Use a node of your own")
        if reply.status == 404:
            problem = "does not relay. Check its address, and start it with --relay=true"
            return self._error("relay_refused", problem)
        return self._service.refusal(reply)

    def _error(self, code: str, problem: str, detail: str = "") -> CorralError:
        return CorralError(code, f"{self._service.label} {problem}.", detail)


def _topic(address: bytes) -> str:
    return f"/corral/1/{address.hex()}/bin"
