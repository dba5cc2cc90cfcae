"""A store on an IPFS node, through Kubo's RPC API. Each blob is one block with a named pin."""

import base64
import hashlib

import aiohttp
from msgspec import DecodeError, Struct, json

from corral.model.errors import CorralError
from corral.model.stores import Credentials
from corral.stores.interface import MAX_BLOB, Listed, Store, checked, is_name
from corral.stores.remote import Remote

_RAW_SHA256 = bytes.fromhex("01551220")  # CID version 1, raw block, SHA-256, 32 bytes
_MAX_LISTING = 256 << 20
_SIGNS = {
    "blob_missing": ("not found", "could not find", "not pinned", "invalid path"),
    "store_full": ("no space left", "quota exceeded"),
}


class _Added(Struct, rename="pascal"):
    hash: str


class _Pin(Struct, rename="pascal"):
    cid: str
    name: str = ""


class IpfsStore(Store):
    """A pin has one name, so equal data put under two names is one blob, listed by the later."""

    def __init__(self, url: str, credentials: Credentials | None) -> None:
        self.label = url
        self._node = Remote(self, f"{url}/api/v0", credentials)

    async def put(self, name: str, data: bytes) -> str:
        self.check_size(len(data))
        options = {
            "pin-name": checked(name),
            "cid-version": "1",
            "hash": "sha2-256",
            "raw-leaves": "true",
            "chunker": f"size-{MAX_BLOB}",
        }
        form = aiohttp.FormData()
        form.add_field("file", data, filename="blob")
        answer = await self._call("add", options, form)
        address = await self.locate(name, hashlib.sha256(data).digest())
        try:
            if json.decode(answer, type=_Added).hash == address:
                return address
        except DecodeError:
            pass
        raise self._refusal(answer)

    async def get(self, address: str) -> bytes:
        # Left to itself, a node searches the network for a missing block without end.
        return await self._call("cat", {"arg": checked(address), "timeout": "30s"})

    async def locate(self, name: str, sha256: bytes) -> str:
        return "b" + base64.b32encode(_RAW_SHA256 + sha256).decode().lower().rstrip("=")

    async def list(self, folder: str) -> list[Listed]:
        prefix = checked(folder) + "/"
        options = {"type": "recursive", "name": prefix, "stream": "true"}
        answer = await self._call("pin/ls", options, limit=_MAX_LISTING)
        try:
            pins = json.Decoder(_Pin).decode_lines(answer)
        except DecodeError:
            raise self._refusal(answer) from None
        named = (Listed(pin.name, pin.cid) for pin in pins if pin.name.startswith(prefix))
        return sorted(blob for blob in named if is_name(blob.name))

    async def delete(self, address: str) -> None:
        for command, options in (("pin/rm", {}), ("block/rm", {"force": "true"})):
            try:
                await self._call(command, {"arg": checked(address), **options})
            except CorralError as error:
                if error.code != "blob_missing":
                    raise

    async def close(self) -> None:
        await self._node.close()

    async def _call(
        self,
        command: str,
        options: dict[str, str],
        form: aiohttp.FormData | None = None,
        limit: int = MAX_BLOB,
    ) -> bytes:
        reply = await self._node.send("POST", f"/{command}", params=options, data=form, limit=limit)
        if reply.status in (401, 403, 429):
            raise self._node.refusal(reply)
        if reply.status == 500:
            raise self._refusal(reply.body)
        if reply.status == 404:
            raise CorralError(
                "store_unreachable",
                f"What answers at {self.label} is not the API of an IPFS node. Check the address. "
                "That of a Logos Storage node ends in /api/storage/v1.",
            )
        if reply.status != 200:
            raise self.error("store_unreachable", f"HTTP {reply.status}: not Kubo's API")
        return reply.body

    def _refusal(self, answer: bytes) -> CorralError:
        text = answer[:500].decode(errors="replace")
        if "deadline exceeded" in text:
            return self.error("blob_missing", "No peer gave it in time.")
        signed = (code for code, signs in _SIGNS.items() if any(sign in text for sign in signs))
        return self.error(next(signed, "store_failed"), text)
