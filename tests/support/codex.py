"""A stand-in for a Logos Storage node, behind a proxy that knows two tokens."""

import hashlib
import re
from contextlib import contextmanager

import base58
from aiohttp import web

from corral.model.stores import Credentials
from corral.stores.spec import codex_store
from support.threaded import serving_aside

API = "/api/storage/v1"
BLOCK = 65536


def _cid(codec, data):
    return (
        "z"
        + base58.b58encode(b"\x01" + codec + b"\x12\x20" + hashlib.sha256(data).digest()).decode()
    )


class Node:
    """`answer` replaces every reply while it is set."""

    owner, daemon = Credentials("owner-secret"), Credentials("daemon-secret")

    def __init__(self):
        self.manifests, self.trees = {}, {}
        self.quota, self.uploads, self.answer = 1 << 30, 0, None
        self.application = web.Application(client_max_size=1 << 30, middlewares=[self._proxy])
        self.application.add_routes(
            [
                web.post(f"{API}/data", self._upload),
                web.get(f"{API}/data", self._list),
                web.get(f"{API}/data/{{cid}}", self._download),
                web.delete(f"{API}/data/{{cid}}", self._delete),
            ]
        )

    @web.middleware
    async def _proxy(self, request, handler):
        if self.answer:
            return web.Response(status=self.answer[0], text=self.answer[1])
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in (self.owner.secret, self.daemon.secret):
            raise web.HTTPUnauthorized
        if token == self.daemon.secret and request.method != "POST":
            raise web.HTTPForbidden
        if not re.fullmatch("z[1-9A-HJ-NP-Za-km-z]{40,}", request.match_info.get("cid", "z" * 50)):
            raise web.HTTPBadRequest
        return await handler(request)

    async def _upload(self, request):
        data, kind = await request.read(), request.headers.get("Content-Type")
        named = re.search('filename="(.*)"', request.headers.get("Content-Disposition", ""))
        name = named and named[1]
        if name and (len(name) > 255 or re.search(r'[/\\:*?"<>|^]|[ .]$|^ ', name)):
            raise web.HTTPUnprocessableEntity(text="The filename is not valid.")
        if not data:
            raise web.HTTPInternalServerError(text="Empty leaves")
        tree = _cid(b"\x83\x9a\x03", data)
        if (
            sum(-(-len(each) // BLOCK) * BLOCK for each in (data, *self.trees.values()))
            > self.quota
        ):
            raise web.HTTPInternalServerError(text=f"Unable to store block {tree}")
        manifest = {"treeCid": tree, "datasetSize": len(data), "blockSize": BLOCK}
        manifest |= {"protected": False, "filename": name, "mimetype": kind}
        cid = _cid(b"\x81\x9a\x03", repr(manifest).encode())
        self.manifests[cid], self.trees[tree] = manifest, data
        self.uploads += 1
        return web.Response(text=cid)

    async def _list(self, _):
        files = [{"cid": cid, "manifest": each} for cid, each in self.manifests.items()]
        return web.json_response({"content": files})

    async def _download(self, request):
        if not (manifest := self.manifests.get(request.match_info["cid"])):
            raise web.HTTPNotFound(text="The requested CID could not be retrieved.")
        if manifest["treeCid"] not in self.trees:
            raise web.HTTPInternalServerError
        return web.Response(body=self.trees[manifest["treeCid"]])

    async def _delete(self, request):
        if manifest := self.manifests.pop(request.match_info["cid"], None):
            self.trees.pop(manifest["treeCid"], None)  # even if another file has the same content
        return web.Response(status=204)


@contextmanager
def running_codex():
    node = Node()
    with serving_aside(node.application) as (node.url,):
        node.spec = codex_store(node.url)
        yield node
