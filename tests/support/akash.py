"""The Akash Console, its provider proxy and some providers, whose containers are real daemons.

Routes, replies and refusals follow apps/api and apps/provider-proxy of akash-network/console.
"""

import asyncio
import base64
import hashlib
import json
import re
import secrets
import shutil
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from urllib.parse import parse_qs, urlsplit

import msgspec
from aiohttp import web
from ruamel.yaml import YAML

from corral.hosts.leasing import Account
from corral.keys.owner import OwnerKeys
from support.containers import HOME, IMAGE, Container
from support.web import serving

KEY = "ac.sk.production." + "5e" * 32
OWNER = "akash1" + "w" * 38
CHEAP, DEAR = "akash1" + "c" * 38, "akash1" + "d" * 38
UACT, BLOCKS_A_DAY = 10**6, 14400
_PUBLIC = ("/v1/pricing", "/v1/blocks", "/v1/providers/", "/v1/deployment/", "/provider-proxy")


@dataclass
class Provider:
    per_day: str  # dollars
    late: int = 0  # looks at the bids before its own shows
    silent: bool = False  # it takes the manifest and starts nothing
    down: bool = False  # it bids, and then answers nothing
    host: str = "127.0.0.1"

    @property
    def price(self):
        return (Decimal(self.per_day) * UACT / BLOCKS_A_DAY).quantize(
            Decimal("1e-18"), "ROUND_DOWN"
        )


@dataclass
class Deployment:
    dseq: str
    sdl: dict
    manifest: str
    funds: Decimal
    settled_at: int
    transferred: Decimal = Decimal(0)
    open: bool = True
    looks: int = 0
    provider: str = ""
    auto_top_up: bool = True
    daemon: Container | None = field(default=None, repr=False)


def _refuse(status, message):
    kinds = {400: web.HTTPBadRequest, 401: web.HTTPUnauthorized, 402: web.HTTPPaymentRequired}
    kind = (kinds | {404: web.HTTPNotFound, 503: web.HTTPServiceUnavailable})[status]
    body = {"error": kind.__name__, "message": message, "code": "error", "type": "client_error"}
    raise kind(text=json.dumps(body), content_type="application/json")


def _need(condition, message, status=400):
    if not condition:
        _refuse(status, message)


def _fields(body, **kinds):
    fitting = isinstance(body, dict) and all(isinstance(body.get(n), k) for n, k in kinds.items())
    _need(fitting, "Validation error")
    return [body[name] for name in kinds]


def _coin(amount):
    return {"denom": "uact", "amount": f"{amount:.18f}"}


def _read_sdl(text):
    try:
        sdl = YAML(typ="safe").load(text)
        assert sdl["version"] in ("2.0", "2.1")
        ((name, service),) = sdl["services"].items()
        assert re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", name)
        assert set(service) <= {"image", "command", "args", "env", "expose", "params"}
        assert any(to.get("global") for each in service["expose"] for to in each["to"])
        ((place, use),) = sdl["deployment"][name].items()
        price = sdl["profiles"]["placement"][place]["pricing"][use["profile"]]
        assert price["amount"] > 0 and use["count"] == 1
        resources = sdl["profiles"]["compute"][use["profile"]]["resources"]
        assert resources["cpu"]["units"] and re.fullmatch(r"\d+[MG]i", resources["memory"]["size"])
        mounts = service.get("params", {}).get("storage", {})
        lasting = {s["name"] for s in resources["storage"] if s.get("attributes")}
        assert lasting == set(mounts)
    except (AssertionError, KeyError, TypeError, ValueError) as error:
        _refuse(400, f"Invalid SDL: {error!r}")
    return {"name": name, "service": service, "place": place, "most": price["amount"]}


class Akash:
    """`faults["POST /v1/leases"]` lists what befalls the next such requests: a status, "garbage",
    "dropped" (cut off with no effect), "lost" (cut off once done), or an Event (done, and the reply
    held until it is set). `pass_days` runs the chain on.
    """

    def __init__(self, folder):
        self.folder, self.url = folder, ""
        self.balance = Decimal(20 * UACT)
        self.providers = {DEAR: Provider("0.21"), CHEAP: Provider("0.15", late=1)}
        self.fixed_deposit = None  # dollars, on an account where the Console chooses
        self.deployments, self.faults, self.requests, self.proxied = {}, {}, [], []
        self.height, self._tokens = 20_000_000, {}

    @property
    def account(self):
        return Account(key=KEY, url=self.url, image=IMAGE)

    @property
    def open(self):
        return [each for each in self.deployments.values() if each.open]

    @property
    def daemons(self):
        return [each.daemon for each in self.open if each.daemon]

    async def pass_days(self, days):
        self.height += int(days * BLOCKS_A_DAY)
        for each in self.open:
            if self._owed(each) > each.funds:
                await self.end(each)

    async def end(self, deployment):
        self._settle(deployment)
        self.balance += deployment.funds
        deployment.funds, deployment.open = Decimal(0), False
        if deployment.daemon:
            await deployment.daemon.stop()
            shutil.rmtree(deployment.daemon.home, ignore_errors=True)

    def _owed(self, deployment):
        price = self.providers[deployment.provider].price if deployment.provider else 0
        return price * (self.height - deployment.settled_at)

    def _settle(self, deployment):
        owed = min(self._owed(deployment), deployment.funds)
        deployment.funds -= owed
        deployment.transferred += owed
        deployment.settled_at = self.height

    def _draw(self, dollars):
        amount = Decimal(round(dollars * UACT))
        _need(amount > 0, "Deposit too low")
        _need(amount <= self.balance, "Not enough balance to cover the deployment deposit.", 402)
        self.balance -= amount
        return amount

    def _find(self, dseq):
        _need(str(dseq).isdecimal(), "Validation error")
        _need(dseq in self.deployments, "Deployment not found", 404)
        return self.deployments[dseq]

    def _bid(self, deployment, provider, state):
        ids = {"owner": OWNER, "dseq": deployment.dseq, "gseq": 1, "oseq": 1, "bseq": 0}
        price = _coin(self.providers[provider].price)
        return {"id": ids | {"provider": provider}, "state": state, "price": price} | {
            "created_at": str(self.height)
        }

    def _bidders(self, deployment):
        return [
            address
            for address, each in self.providers.items()
            if deployment.looks > each.late + 1 and each.price <= deployment.sdl["most"]
        ]

    def _status(self, deployment):
        provider, daemon = self.providers[deployment.provider], deployment.daemon
        if provider.down or not deployment.open:
            return None
        name, up = deployment.sdl["name"], int(bool(daemon and daemon.process.poll() is None))
        counts = dict.fromkeys(("available", "ready_replicas", "available_replicas"), up)
        counts |= dict.fromkeys(("total", "observed_generation", "replicas", "updated_replicas"), 1)
        ports = [
            {"host": provider.host, "port": port, "externalPort": real, "proto": "TCP"}
            for port, real in (daemon.ports.items() if daemon else ())
        ]
        return {
            "services": {name: {"name": name, "uris": None} | counts},
            "forwarded_ports": {name: ports} if ports else None,
            "ips": None,
        }

    def _shown(self, deployment):
        state = "active" if deployment.open else "closed"
        leases = [
            self._bid(deployment, provider, state)
            | {"closed_on": "0", "status": self._status(deployment)}
            for provider in filter(None, [deployment.provider])
        ]
        digest = base64.b64encode(hashlib.sha256(deployment.manifest.encode()).digest()).decode()
        head = {"id": {"owner": OWNER, "dseq": deployment.dseq}, "state": state, "hash": digest}
        escrow = {
            "owner": OWNER,
            "state": "open" if deployment.open else "closed",
            "funds": [_coin(deployment.funds)],
            "transferred": [_coin(deployment.transferred)],
            "settled_at": str(deployment.settled_at),
            "deposits": [],
        }
        xid = {"scope": "deployment", "xid": f"{OWNER}/{deployment.dseq}"}
        return {
            "deployment": head | {"created_at": "20000000"},
            "leases": leases,
            "escrow_account": {"id": xid, "state": escrow},
        }

    async def balances(self, _request, _body):
        held = float(sum(each.funds for each in self.open))
        balance = float(self.balance)
        return {"data": {"balance": balance, "deployments": held, "total": balance + held}}

    async def pricing(self, _request, body):
        _fields(body, cpu=int | float, memory=int | float, storage=int | float)
        return {"spec": body, "akash": 5.48, "aws": 27.1, "gcp": 29.3, "azure": 31.9}

    async def blocks(self, request, _body):
        """They come fast where waiting is in vain, and slowly enough for a daemon to start."""
        leased = [self.providers[each.provider] for each in self.open if each.provider]
        newest = leased[-1] if self.open and self.open[-1].provider else None
        vain = newest and (newest.silent or newest.down or newest.host != "127.0.0.1")
        seconds, now = 0.01 if vain else 0.5 if newest else 0.05, time.time()
        return [
            {
                "height": self.height - back,
                "datetime": datetime.fromtimestamp(now - back * seconds, UTC).isoformat(),
                "proposer": dict.fromkeys(
                    ("address", "operatorAddress", "moniker", "avatarUrl"), ""
                ),
                "transactionCount": 0,
                "totalTransactionCount": 0,
            }
            for back in range(min(int(request.query.get("limit", 20)), 100))
        ]

    async def listed(self, request, _body):
        skip, limit = int(request.query.get("skip", 0)), int(request.query.get("limit", 1000))
        shown, total = (
            [self._shown(each) for each in self.open[skip : skip + limit]],
            len(self.open),
        )
        paging = {"total": total, "skip": skip, "limit": limit, "hasMore": total > skip + limit}
        return {"data": {"deployments": shown, "pagination": paging}}

    async def indexed(self, request, _body):
        deployment = self._find(request.match_info["dseq"])
        groups = [{"group_spec": {"name": deployment.sdl["place"]}}]
        return {"dseq": deployment.dseq, "other": self._shown(deployment) | {"groups": groups}}

    async def create(self, _request, body):
        (data,) = _fields(body, data=dict)
        sdl = _read_sdl(*_fields(data, sdl=str))
        deposit = self.fixed_deposit or _fields(data, deposit=int | float)[0]
        _need(deposit >= 0.5, "Failed to create deployment: Deposit too low")
        dseq = str(max([int(time.time() * 1000), *(int(each) + 1 for each in self.deployments)]))
        manifest = json.dumps([{"name": sdl["place"], "services": [sdl["service"]]}])
        self.deployments[dseq] = Deployment(dseq, sdl, manifest, self._draw(deposit), self.height)
        signed = {"code": 0, "transactionHash": secrets.token_hex(32), "rawLog": ""}
        answer = {"data": {"dseq": dseq, "manifest": manifest, "signTx": signed}}
        return web.json_response(answer, status=201)

    async def settings(self, request, body):
        deployment = self._find(request.match_info["dseq"])
        (deployment.auto_top_up,) = _fields(*_fields(body, data=dict), autoTopUpEnabled=bool)
        return {"data": {"dseq": deployment.dseq, "autoTopUpEnabled": deployment.auto_top_up}}

    async def bids(self, request, _body):
        deployment = self._find(request.query.get("dseq"))
        deployment.looks += 1
        state = "open" if deployment.open and not deployment.provider else "closed"
        escrow = self._shown(deployment)["escrow_account"]
        bids = [self._bid(deployment, each, state) for each in self._bidders(deployment)]
        return {
            "data": [{"bid": b | {"resources_offer": []}, "escrow_account": escrow} for b in bids]
        }

    async def lease(self, _request, body):
        manifest, (lease,) = _fields(body, manifest=str, leases=list)
        dseq, gseq, oseq, address = _fields(lease, dseq=str, gseq=int, oseq=int, provider=str)
        deployment = self._find(dseq)
        _need(deployment.open, "Failed to create lease: Deployment closed")
        if not deployment.provider:
            bidding = (gseq, oseq) == (1, 1) and address in self._bidders(deployment)
            _need(bidding, "Cannot create lease: The selected bid is no longer open.")
            self._settle(deployment)
            deployment.provider = address
        provider, service = self.providers[address], deployment.sdl["service"]
        _need(not provider.down, "Provider service is temporarily unavailable", 503)
        _need(address == deployment.provider, "no lease for deployment", 404)
        _need(manifest == deployment.manifest, "manifest version validation failed")
        if not (provider.silent or deployment.daemon) and service["image"] == IMAGE:
            assert (
                "command" not in service and service["params"]["storage"]["home"]["mount"] == HOME
            )
            environment = dict(each.split("=", 1) for each in service.get("env", ()))
            ports = [each["port"] for each in service["expose"] if each["as"] != 80]
            deployment.daemon = Container(self.folder / dseq, service["args"], ports, environment)
        return {"data": self._shown(deployment)}

    async def shown(self, request, _body):
        return {"data": self._shown(self._find(request.match_info["dseq"]))}

    async def deposit(self, _request, body):
        dseq, dollars = _fields(*_fields(body, data=dict), dseq=str, deposit=int | float)
        deployment = self._find(dseq)
        _need(deployment.open, "Deployment closed")
        deployment.funds += self._draw(dollars)
        return {"data": self._shown(deployment)}

    async def close(self, request, _body):
        if (deployment := self._find(request.match_info["dseq"])).open:
            await self.end(deployment)
        return {"data": {"success": True}}

    async def token(self, _request, body):
        ttl, leases = _fields(*_fields(body, data=dict), ttl=int, leases=dict)
        _need(ttl > 0 and leases.get("access") == "granular", "Invalid leases")
        self._tokens[token := secrets.token_urlsafe()] = leases["permissions"]
        return web.json_response({"data": {"token": token}}, status=201)

    async def provider(self, request, _body):
        _need((address := request.match_info["address"]) in self.providers, "Not found", 404)
        return {"owner": address, "hostUri": f"https://{address}.example:8443"}

    async def proxy(self, request, _body):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            self.proxied.append((dict(request.headers), message.data))
            for frame in self._log_frames(message.data):
                await socket.send_json({"type": "websocket"} | frame)
        return socket

    def _log_frames(self, text):
        if not isinstance(text, str):
            return [{"message": "Message is not a JSON string", "error": "Invalid message format"}]
        asked = json.loads(text)
        url, address = urlsplit(asked["url"]), asked["providerAddress"]
        query, path = parse_qs(url.query), re.fullmatch(r"/lease/(\d+)/1/1/logs", url.path)
        deployment = self.deployments.get(path and path[1])
        granted = self._tokens.get(asked["auth"]["token"], ())
        allowed = any(each["provider"] == address and "logs" in each["scope"] for each in granted)
        fitting = (asked["type"], url.scheme, query["follow"]) == ("websocket", "https", ["false"])
        if not (fitting and allowed and deployment) or self.providers[address].down:
            return [dict.fromkeys(("message", "error"), "Received error from provider websocket")]
        lines = deployment.daemon.log.read_text().splitlines() if deployment.daemon else []
        said = [{"name": "agent-0", "message": line} for line in lines[-int(query["tail"][0]) :]]
        end = {"message": "", "closed": True, "code": 1006 if lines else 4000, "reason": ""}
        return [*({"message": json.dumps(each) + "\n"} for each in said), end]

    def _route(self, name, handler):
        async def handle(request):
            body = await request.json() if request.can_read_body else None
            self.requests.append((name, str(request.rel_url), body))
            fault = (self.faults.get(name) or [None]).pop(0)
            if isinstance(fault, int):
                return web.Response(status=fault, text=f"refused: {dict(request.headers)}")
            if fault == "garbage":
                return web.Response(text='{"data": <html>')
            key = request.headers.get("x-api-key")
            _need(
                key == KEY or (not key and request.path.startswith(_PUBLIC)), "Invalid API key", 401
            )
            answer = {} if fault == "dropped" else await handler(request, body)
            if isinstance(fault, asyncio.Event):
                await fault.wait()
            elif fault:
                request.transport.abort()
            return answer if isinstance(answer, web.StreamResponse) else web.json_response(answer)

        return web.route(*name.split(), handle)

    def application(self):
        routes = {
            "GET /v1/balances": self.balances,
            "POST /v1/pricing": self.pricing,
            "GET /v1/blocks": self.blocks,
            "GET /v1/deployments": self.listed,
            "POST /v1/deployments": self.create,
            "GET /v1/deployments/{dseq}": self.shown,
            "DELETE /v1/deployments/{dseq}": self.close,
            "GET /v1/deployment/{owner}/{dseq}": self.indexed,
            "PATCH /v2/deployment-settings/{dseq}": self.settings,
            "GET /v1/bids": self.bids,
            "POST /v1/leases": self.lease,
            "POST /v1/deposit-deployment": self.deposit,
            "POST /v1/create-jwt-token": self.token,
            "GET /v1/providers/{address}": self.provider,
            "GET /provider-proxy": self.proxy,
        }
        application = web.Application()
        application.add_routes(self._route(*each) for each in routes.items())
        return application


@asynccontextmanager
async def running_akash(folder):
    akash = Akash(folder)
    try:
        async with serving(akash.application()) as akash.url:
            yield akash
    finally:
        await asyncio.gather(*(daemon.stop() for daemon in akash.daemons))
    for log in folder.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


class Tenant:
    """The owner's side as the adapter sees it."""

    keys, price_cap = OwnerKeys("abandon " * 23 + "art"), None

    def __init__(self, account):
        self.account, self.notes, self.pledges, self.silent, self.id = account, {}, {}, set(), ""

    def avoided(self, _slot):
        return self.silent

    def pledge(self, _slot, key, _address, amount):
        self.pledges[key] = amount

    def recall(self, slot, kind):
        return msgspec.json.decode(self.notes[slot], type=kind) if slot in self.notes else None

    def note(self, slot, value):
        self.notes[slot] = msgspec.json.encode(value)

    def lease_id(self, _slot):
        return self.id
