"""HTTP requests to outside services, bounded in time and size. It imports aiohttp: load it late."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import aiohttp
import msgspec

from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def excerpt(self) -> str:
        """For an error's detail."""
        return f"HTTP {self.status}: {self.body[:300].decode(errors='replace')}"


class Service:
    """`label` names it in errors, so it holds no secret. Redirects are not followed unless asked
    for, since a key in `headers` would go with them. Nothing is ever sent twice."""

    def __init__(
        self, label: str, url: str, headers: Mapping[str, str] | None = None, seconds: float = 30
    ) -> None:
        self.label = label
        self.url = url.rstrip("/")
        self._headers = headers
        self._timeout = aiohttp.ClientTimeout(total=seconds, sock_connect=10)
        self._session: aiohttp.ClientSession | None = None

    async def send(self, method: str, path: str, *, limit: int = 8 << 20, **options: Any) -> Reply:
        """A reply of any status. After `service_unreachable` the request may have taken effect."""
        self._session = self._session or aiohttp.ClientSession(
            headers=self._headers, timeout=self._timeout
        )
        body = bytearray()
        try:
            async with self._session.request(
                method, self.url + path, **{"allow_redirects": False, **options}
            ) as response:
                async for piece in response.content.iter_any():
                    body += piece
                    if len(body) > limit:
                        message = f"{self.label} sent more than Corral takes. Check its address."
                        raise CorralError("reply_too_large", message)
        except (aiohttp.ClientError, TimeoutError):
            raise CorralError(
                "service_unreachable",
                f"{self.label} does not answer. Check its address and your connection.",
            ) from None
        return Reply(response.status, response.headers, bytes(body))

    def read(self, reply: Reply, kind: Any) -> Any:
        """The JSON of a reply that succeeded, as `kind`."""
        if reply.status // 100 != 2:
            raise self.refusal(reply)
        try:
            return decode_shallow(reply.body, kind)
        except (ValueError, msgspec.DecodeError) as error:
            raise CorralError(
                "bad_reply",
                f"{self.label} answered in a form that Corral does not know. Check its address, "
                "and that Corral is up to date.",
                str(error),
            ) from None

    def refusal(self, reply: Reply) -> CorralError:
        if reply.status in (401, 403):
            message = f"{self.label} does not accept the key. Check it and give it again."
            return CorralError("service_denied", message)
        if reply.status == 429:
            message = f"{self.label} is limiting requests. Try again in a minute."
            return CorralError("rate_limited", message)
        if reply.status >= 500:
            message = f"{self.label} has a fault of its own. Try again later."
            return CorralError("service_failed", message, reply.excerpt)
        return CorralError("service_refused", f"{self.label} refused the request.", reply.excerpt)

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None
