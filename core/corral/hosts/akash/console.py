"""The Akash Console's API. The key goes into one header, to one address, and nowhere else."""

import asyncio
import re
from decimal import Decimal
from itertools import count
from typing import Annotated, Any, TypeVar

import msgspec
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from corral.channel.websocket import OPTIONS
from corral.hosts.akash import sdl, wire
from corral.hosts.leasing import Account
from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.web import Reply, Service

T = TypeVar("T")
_API = "https://console-api.akash.network"
_PROXY = "wss://console-provider-proxy.akash.network"
_LOOPBACK = re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(/|\Z)")
_LABEL = "The Akash Console"
_SECONDS = 120  # it waits for a block, and then for a provider
_PAGE, _PAGES = 100, 100
_LOG_LINES, _LOG_SECONDS = 200, 30
_MONTH = Decimal("30.437")  # days

# After these the request has had no effect on the chain.
REFUSED = ("service_denied", "service_refused", "rate_limited", "insufficient_funds", "no_lease")
PASSING = ("service_unreachable", "service_failed", "rate_limited")


def short_of_money(detail: str = "") -> CorralError:
    message = "Your Akash Console account has too little money. Add credits there, and try again."
    return CorralError("insufficient_funds", message, detail)


class Console:
    def __init__(self, account: Account) -> None:
        self._key, url = account.key.strip(), account.url.strip().rstrip("/") or _API
        self.local = bool(_LOOPBACK.match(url))
        if not re.fullmatch(r"[!-~]{8,512}", self._key):
            message = (
                "That is no Akash Console API key. Make one in the Console, and give it whole."
            )
            raise CorralError("service_denied", message)
        if not (self.local or url.startswith("https://")):
            message = "The Console's address must start with https://, or the key would be exposed."
            raise CorralError("bad_url", message)
        self._proxy = _PROXY if url == _API else f"ws{url.removeprefix('http')}/provider-proxy"
        self._service = Service(_LABEL, url, {"x-api-key": self._key}, _SECONDS)

    async def aclose(self) -> None:
        await self._service.close()

    async def balance(self) -> Decimal:
        """The Console caches it for a short while."""
        found = await self._data("GET", "/v1/balances", wire.Balances)
        return Decimal(int(found.balance)) / wire.UACT

    async def estimate(self) -> Decimal:
        """Dollars a day."""
        size = {"memory": sdl.MEMORY_GIB << 30, "storage": sdl.DISK_GIB << 30}
        reply = await self._send("POST", "/v1/pricing", json={"cpu": sdl.CPUS * 1000} | size)
        return round(Decimal(str(self._read(reply, wire.Estimate).akash)) / _MONTH, 4)

    async def clock(self) -> tuple[int, float]:
        """The chain's height, and the seconds that a block has taken of late."""
        reply = await self._send("GET", "/v1/blocks", params={"limit": 20})
        blocks = self._service.read(reply, Annotated[list[wire.Block], msgspec.Meta(min_length=2)])
        seconds = (blocks[0].time - blocks[-1].time).total_seconds() / (len(blocks) - 1)
        return blocks[0].height, min(max(seconds, 0.01), 2 * wire.BLOCK_SECONDS)

    async def open_deployments(self) -> list[wire.DeploymentId]:
        found = []
        for number in count():
            query = {"skip": number * _PAGE, "limit": _PAGE}
            page = await self._data("GET", "/v1/deployments", wire.Page, params=query)
            found += [each.deployment.id for each in page.deployments]
            if not page.pagination.has_more or number == _PAGES:
                break
        return found

    async def placements(self, deployment: wire.DeploymentId) -> list[str]:
        """None are known until the Console has indexed it."""
        reply = await self._send("GET", f"/v1/deployment/{deployment.owner}/{deployment.dseq}")
        if reply.status == 404:
            return []
        return [each.group_spec.name for each in self._read(reply, wire.Indexed).other.groups]

    async def create(self, text: str, deposit: Decimal) -> wire.Created:
        body = {"data": {"sdl": text, "deposit": float(deposit)}}
        created = await self._data("POST", "/v1/deployments", wire.Created, json=body)
        if code := created.outcome.code:
            raise CorralError("service_refused", "Akash refused the order.", f"code {code}")
        return created

    async def stop_topping_up(self, dseq: str) -> None:
        body = {"data": {"autoTopUpEnabled": False}}
        await self._data("PATCH", f"/v2/deployment-settings/{dseq}", object, json=body)

    async def bids(self, dseq: str) -> list[wire.Bid]:
        listed = await self._data("GET", "/v1/bids", list[wire.ListedBid], params={"dseq": dseq})
        return [each.bid for each in listed]

    async def accept(self, bid: wire.BidId, manifest: str) -> None:
        """Safe to repeat: with a lease in place, the Console only sends the manifest again."""
        body = {"manifest": manifest, "leases": [msgspec.to_builtins(bid)]}
        await self._data("POST", "/v1/leases", object, json=body)

    async def deployment(self, dseq: str) -> wire.Deployment:
        reply = await self._send("GET", f"/v1/deployments/{dseq}")
        if reply.status == 404:
            message = f"This Console account has no deployment {dseq}. Give the key that made it."
            raise CorralError("no_lease", message)
        return self._read(reply, wire.Data[wire.Deployment]).data

    async def deposit(self, dseq: str, amount: Decimal) -> None:
        """Each call pays."""
        body = {"data": {"dseq": dseq, "deposit": float(amount)}}
        await self._data("POST", "/v1/deposit-deployment", object, json=body)

    async def close(self, dseq: str) -> None:
        await self._data("DELETE", f"/v1/deployments/{dseq}", object)

    async def logs(self, lease: wire.BidId) -> str:
        """By the Console's proxy, which holds the provider to the certificate that it has on chain.

        The two get a token that reads logs at this provider for a minute, and never the key.
        """
        scope = {"provider": lease.provider, "access": "scoped", "scope": ["logs"]}
        body = {"data": {"ttl": 60, "leases": {"access": "granular", "permissions": [scope]}}}
        token = await self._data("POST", "/v1/create-jwt-token", wire.Token, json=body)
        reply = await self._send("GET", f"/v1/providers/{lease.provider}")
        request = {
            "type": "websocket",
            "url": f"{self._read(reply, wire.Provider).host_uri}/lease/{lease.dseq}/{lease.gseq}"
            f"/{lease.oseq}/logs?follow=false&tail={_LOG_LINES}&service={sdl.SERVICE}",
            "providerAddress": lease.provider,
            "auth": {"type": "jwt", "token": token.token},
        }
        try:
            async with connect(self._proxy, proxy=None, **OPTIONS) as socket:
                await socket.send(msgspec.json.encode(request), text=True)
                return await _read_log(socket)
        except (OSError, WebSocketException) as error:
            message = f"{_LABEL} does not pass on the provider's logs. Try again later."
            raise CorralError("service_unreachable", message, type(error).__name__) from None

    async def _send(self, method: str, path: str, **options: Any) -> Reply:
        reply = await self._service.send(method, path, **options)
        # An error page may quote the request, and parts of it go into an error's detail.
        return reply._replace(body=reply.body.replace(self._key.encode(), b"(the key)"))

    def _read(self, reply: Reply, kind: type[T]) -> T:
        lacking = reply.status == 400 and b"insufficient funds" in reply.body.lower()
        if reply.status == 402 or lacking:
            raise short_of_money(reply.excerpt)
        found: T = self._service.read(reply, kind)
        return found

    async def _data(self, method: str, path: str, kind: type[T], **options: Any) -> T:
        reply = await self._send(method, path, **options)
        return self._read(reply, wire.Data[kind]).data  # type: ignore[valid-type]


async def _read_log(socket: Any) -> str:
    lines: list[str] = []
    try:
        async with asyncio.timeout(_LOG_SECONDS):
            while len(lines) < _LOG_LINES:
                frame = decode_shallow(await socket.recv(decode=False), wire.Proxied)
                if frame.error:
                    raise ValueError(frame.error)
                if frame.closed:
                    break
                lines.append(decode_shallow(frame.message.encode(), wire.LogLine).message)
    except (TimeoutError, ValueError, msgspec.DecodeError) as error:
        message = "The provider gives no logs now. Try again in a minute."
        raise CorralError("no_logs", message, str(error)[:300]) from None
    return "\n".join(lines)
