"""One Arweave gateway. It may lag or lie, so nothing that it says is final."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from corral.model.errors import CorralError
from corral.stores.arweave import items
from corral.stores.arweave.payments import Upload
from corral.stores.interface import MAX_BLOB, Store, is_name
from corral.stores.remote import Remote

_MAX_PAGES = 5000
_QUERY = """query ($owners: [String!], $tags: [TagFilter!], $after: String) {
  transactions(owners: $owners, tags: $tags, after: $after, first: 100, sort: HEIGHT_ASC) {
    pageInfo { hasNextPage }
    edges { cursor node { id owner { address } tags { name value } } }
  }
}"""


class _Tag(Struct):
    name: str
    value: str


class _Owner(Struct):
    address: str


class _Node(Struct):
    id: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{43}\Z")]
    owner: _Owner
    tags: list[_Tag]


class _Edge(Struct):
    cursor: str
    node: _Node


class _PageInfo(Struct, rename="camel"):
    has_next_page: bool


class _Page(Struct, rename="camel"):
    page_info: _PageInfo
    edges: list[_Edge]


class _Data(Struct):
    transactions: _Page


class _Answer(Struct):
    data: _Data


class Gateway(Remote):
    def __init__(self, store: Store, url: str) -> None:
        super().__init__(store, url, seconds=60)

    async def uploads(self, owner: str, folder: str) -> set[Upload]:
        """Anyone can copy our tags, so only what `owner` signed counts."""
        filters = {"owners": [owner], "tags": [{"name": items.FOLDER, "values": [folder]}]}
        found: set[Upload] = set()
        cursors: list[str | None] = [None]
        while len(cursors) <= _MAX_PAGES:
            request = {"query": _QUERY, "variables": {**filters, "after": cursors[-1]}}
            reply = await self.send("POST", "/graphql", json=request, limit=MAX_BLOB)
            page = self.read(reply, _Answer).data.transactions
            nodes = (edge.node for edge in page.edges if edge.node.owner.address == owner)
            found.update(filter(None, (_upload(node, folder) for node in nodes)))
            if not (page.page_info.has_next_page and page.edges):
                return found
            if page.edges[-1].cursor in cursors:
                break
            cursors.append(page.edges[-1].cursor)
        raise CorralError("bad_reply", f"The list of {self.url} has no end. Use another gateway.")

    async def data(self, item: str) -> bytes | None:
        """None while it does not have that item."""
        reply = await self.send("GET", f"/raw/{item}", limit=MAX_BLOB)
        if reply.status not in (200, 202, 404):
            raise self.refusal(reply)
        return reply.body if reply.status == 200 else None


def _upload(node: _Node, folder: str) -> Upload | None:
    tags = {tag.name: tag.value for tag in node.tags}
    name, digest = tags.get(items.NAME, ""), tags.get(items.HASH, "")
    ours = tags.get(items.FORMAT) == items.VERSION and re.fullmatch("[0-9a-f]{64}", digest)
    if ours and is_name(name) and items.folder_of(name) == folder:
        return Upload(node.id, folder, name, digest)
    return None
