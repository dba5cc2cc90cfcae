"""A store on one Logos Storage (Codex) node, through its REST API. An address is a CID.

The node copies nothing to others by itself, and has no access control: credentials are for a
proxy in front of it.
"""

import hashlib
import re
from typing import Annotated

from msgspec import Meta, Struct

from corral.model.errors import CorralError
from corral.model.stores import Credentials
from corral.stores.interface import MAX_BLOB, MAX_NAME, Listed, Store, checked, is_name
from corral.stores.remote import Remote
from corral.web import Reply

_CID = r"\Az[1-9A-HJ-NP-Za-km-z]{40,100}\Z"
_MAX_LISTING = 256 << 20
# Each blob starts with this and a line with its name. A node takes no empty file, and files of
# equal content share their blocks, so that deleting one would break the other.
_HEADER = b"corral-blob\x01"


class _Manifest(Struct):
    filename: str | None = None


class _File(Struct):
    cid: Annotated[str, Meta(pattern=_CID)]
    manifest: _Manifest


class _Files(Struct):
    content: list[_File]


class CodexStore(Store):
    """`folder/file` is kept under the file name `~folder~file~`, since a node allows no slash."""

    expires = True

    def __init__(self, url: str, credentials: Credentials | None) -> None:
        self.label = url
        self._node = Remote(self, url, credentials)
        self._addresses: dict[str, list[str]] = {}  # by name, as last listed

    async def put(self, name: str, data: bytes) -> str:
        self.check_size(len(data))
        headers = {
            "Content-Type": "application/octet-stream",
            "Content-Disposition": f'attachment; filename="~{checked(name).replace("/", "~")}~"',
        }
        blob = _HEADER + f"{name}\n".encode() + data
        reply = await self._node.send("POST", "/data", data=blob, headers=headers)
        if reply.status == 500 and b"Unable to store block" in reply.body:
            raise self.error("store_full", reply.excerpt)
        address = self._body(reply).decode(errors="replace").strip()
        if not re.match(_CID, address):
            raise self.error("store_failed", "It answered an upload with no CID.")
        self._addresses.pop(name, None)
        return address

    async def get(self, address: str) -> bytes:
        limit = MAX_BLOB + len(_HEADER) + MAX_NAME + 1
        reply = await self._node.send("GET", _path(address), limit=limit)
        if reply.status in (400, 404):
            raise self.error("blob_missing")
        if not (blob := self._body(reply)).startswith(_HEADER):
            raise self.error("blob_missing", "What it has there is no blob that Corral knows.")
        self.check_size(len(data := blob.partition(b"\n")[2]))
        return data

    async def locate(self, name: str, sha256: bytes) -> str:
        """Whoever can add can reuse a name, so among several the content decides."""
        if name not in self._addresses:
            await self._look()
        *others, last = self._addresses.get(name, [name])
        for address in others:
            try:
                if hashlib.sha256(await self.get(address)).digest() == sha256:
                    return address
            except CorralError as error:
                if error.code not in ("blob_missing", "blob_too_large"):
                    raise
        return last

    async def list(self, folder: str) -> list[Listed]:
        prefix = checked(folder) + "/"
        await self._look()
        found = (Listed(name, cid) for name, cids in self._addresses.items() for cid in cids)
        return sorted(blob for blob in found if blob.name.startswith(prefix))

    async def delete(self, address: str) -> None:
        reply = await self._node.send("DELETE", _path(address))
        if reply.status != 400:  # that is no CID, so nothing is there
            self._body(reply)

    async def close(self) -> None:
        await self._node.close()

    async def _look(self) -> None:
        reply = await self._node.send("GET", "/data", limit=_MAX_LISTING)
        self._body(reply)
        self._addresses = {}
        for file in self._node.read(reply, _Files).content:
            found = re.fullmatch("~(.+)~", file.manifest.filename or "")
            if found and is_name(name := found[1].replace("~", "/")):
                self._addresses.setdefault(name, []).append(file.cid)

    def _body(self, reply: Reply) -> bytes:
        if reply.status == 404:
            raise self.error("store_unreachable", "HTTP 404: not the API of Logos Storage")
        if reply.status // 100 != 2:
            raise self._node.refusal(reply)
        return reply.body


def _path(address: str) -> str:
    return "/data/" + (address if re.match(_CID, address) else checked(address).replace("/", "~"))
