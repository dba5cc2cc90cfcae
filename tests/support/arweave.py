"""Stand-ins for Turbo and two Arweave gateways. They check data items without the SDK."""

import base64
import hashlib
import io
import re
from collections import defaultdict
from contextlib import contextmanager
from types import SimpleNamespace

from aiohttp import web
from eth_account import Account
from eth_account.messages import encode_defunct

from corral.keys.evm import address_of
from corral.stores.spec import parse_store
from support.threaded import serving_aside

FREE = 100 * 1024
PER_BYTE, PER_ITEM = 2000, 10**6


def _text(data):
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def _sha(data):
    return hashlib.sha384(data).digest()


def _long(stream):
    """As Avro writes it."""
    value, shift = 0, 0
    while (byte := stream.read(1)[0]) & 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return (value | byte << shift) >> 1


def _parsed(raw):
    read = io.BytesIO(raw).read
    kind, signature, key = read(2), read(65), read(65)
    target = read(32) if read(1) == b"\1" else b""
    anchor = read(32) if read(1) == b"\1" else b""
    count, size = int.from_bytes(read(8), "little"), int.from_bytes(read(8), "little")
    encoded, data = read(size), read()
    digest = _sha(b"list8")
    for part in (b"dataitem", b"1", b"3", key, target, anchor, encoded, data):
        digest = _sha(digest + _sha(_sha(b"blob%d" % len(part)) + _sha(part)))
    payer = Account.recover_message(encode_defunct(digest), signature=signature)
    avro = io.BytesIO(encoded)
    if kind != b"\3\0" or payer != address_of(key[1:]) or size > 4096 or _long(avro) != count:
        raise web.HTTPBadRequest(reason="Invalid Data Item!")
    tags = [{k: avro.read(_long(avro)).decode() for k in ("name", "value")} for _ in range(count)]
    return SimpleNamespace(id=_text(signature), owner=_text(key), payer=payer, tags=tags, data=data)


class Service:
    """`answer`, a status and a text, replaces every reply while it is set."""

    def __init__(self, *routes):
        self.answer = None
        self.application = web.Application(client_max_size=1 << 30, middlewares=[self._fail])
        self.application.add_routes(routes)

    @web.middleware
    async def _fail(self, request, handler):
        if self.answer:
            return web.Response(status=self.answer[0], text=self.answer[1])
        return await handler(request)


class Gateway(Service):
    """It lists the first `indexed` items and serves the first `served`. None is all of them."""

    def __init__(self, items):
        super().__init__(web.post("/graphql", self._query), web.get("/raw/{id}", self._raw))
        self._items, self.indexed, self.served = items, None, None
        self.lies = False  # it ignores `owners`, and alters data

    async def _query(self, request):
        asked = await request.json()
        given, first = asked["variables"], re.search(r"first: (\d+)", asked["query"])
        found = [
            {
                "cursor": str(at),
                "node": {"id": it.id, "owner": {"address": it.owner}, "tags": it.tags},
            }
            for at, it in enumerate(self._items[: self.indexed])
            if at > int(given["after"] or -1)
            and (self.lies or it.owner in given["owners"])
            and all(
                any({"name": tag["name"], "value": value} in it.tags for value in tag["values"])
                for tag in given["tags"]
            )
        ]
        size = min(100, int(first[1]) if first else 10)
        page = {"pageInfo": {"hasNextPage": len(found) > size}, "edges": found[:size]}
        return web.json_response({"data": {"transactions": page}})

    async def _raw(self, request):
        for item in self._items[: self.served]:
            if item.id == request.match_info["id"]:
                return web.Response(body=item.data + b"!" * self.lies)
        raise web.HTTPNotFound


class Turbo(Service):
    """Like the real one, it charges again for an item that it already has."""

    owner = daemon = None

    def __init__(self, credit):
        super().__init__(
            web.post("/v1/tx/ethereum", self._upload),
            web.get("/v1/tx/{id}/status", self._status),
            web.get(r"/v1/price/bytes/{size:\d+}", self._price),
            web.get("/v1/account/balance/ethereum", self._balance),
        )
        self.credit, self.items, self.paid = defaultdict(lambda: credit), [], 0
        self.gateways = [Gateway(self.items), Gateway(self.items)]
        self.refusal = None  # a status for uploads alone
        self.hangs_up = False  # once it has taken an item and the money

    async def _upload(self, request):
        raw = await request.read()
        if self.refusal or request.content_type != "application/octet-stream":
            return web.Response(status=self.refusal or 400)
        item = _parsed(raw)
        price = PER_ITEM + len(raw) * PER_BYTE if len(raw) > FREE else 0
        if price > self.credit[item.payer]:
            raise web.HTTPPaymentRequired(reason="Insufficient balance")
        self.credit[item.payer] -= price
        self.paid += price
        self.items.append(item)
        if self.hangs_up:
            request.transport.abort()
        return web.json_response({"id": item.id, "owner": item.owner, "winc": str(price)})

    async def _status(self, request):
        if all(item.id != request.match_info["id"] for item in self.items):
            raise web.HTTPNotFound(text="TX doesn't exist")
        return web.json_response({"status": "CONFIRMED", "info": "new"})

    async def _price(self, request):
        price = PER_ITEM + int(request.match_info["size"]) * PER_BYTE
        return web.json_response({"winc": str(price), "adjustments": []})

    async def _balance(self, request):
        if not (credit := self.credit[request.query["address"]]):
            raise web.HTTPNotFound(text="User Not Found")
        return web.json_response({"winc": str(credit), "effectiveBalance": str(credit)})


@contextmanager
def running_arweave(credit=0):
    """Every address starts with `credit`."""
    turbo = Turbo(credit)
    with serving_aside(*(each.application for each in (turbo, *turbo.gateways))) as turbo.urls:
        url, *gateways = turbo.urls
        turbo.where = f"arweave?upload={url}&payment={url}&gateway={','.join(gateways)}"
        turbo.spec = parse_store(turbo.where)
        yield turbo
