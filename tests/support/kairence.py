"""Kairence on anvil, behind a node as strict as Base's public ones, and two Arweave gateways."""

import asyncio
from base64 import urlsafe_b64encode
from contextlib import contextmanager
from pathlib import Path

import vyper
from aiohttp import web
from eth_abi import encode
from eth_utils import keccak, to_checksum_address
from msgspec.structs import replace
from turbo_sdk import EthereumSigner
from turbo_sdk.bundle import create_data, sign

from corral.ledgers.evm.kairence import JOURNAL, JOURNAL_BIRTH, KDIEM, MULTICALL, REGISTRY, USDC
from corral.model.addresses import ZERO_ADDRESS
from support.anvil import AnvilError, running_anvil

KAI, OLD, SAFE, SIGNER = (
    to_checksum_address("0x" + pair * 20) for pair in ("a1", "b2", "c3", "d4")
)
FIRST_BLOCK = JOURNAL_BIRTH + 400_000
UPLOADER = EthereumSigner("07" * 32)


def _text(data):
    return urlsafe_b64encode(data).decode().rstrip("=")


class Kairence:
    """KAI has a Safe and a signer. OLD has neither."""

    def __init__(self, anvil):
        self.anvil = anvil
        self.human = to_checksum_address(anvil.call("eth_accounts")[0])
        self.bodies = {"turbo": {}, "arweave": {}}
        self.headers = {}
        self.trips = 0
        self.throttled = False
        source = Path(__file__).with_suffix(".vy").read_text()
        code = vyper.compile_code(source, output_formats=["bytecode_runtime"])["bytecode_runtime"]
        for address in (MULTICALL, REGISTRY, JOURNAL, USDC.id, KDIEM.id, KAI, OLD, SAFE):
            anvil.call("anvil_setCode", address, code)
        self.send(REGISTRY, "register(address,address,address)", KAI, SIGNER, SAFE)
        self.send(REGISTRY, "register(address,address,address)", OLD, ZERO_ADDRESS, ZERO_ADDRESS)
        self.send(KAI, "describe(string,string)", "<b>Kai</b>", "KAI")
        self.send(OLD, "describe(string,string)", "Elder", "USDC")
        self.send(USDC.id, "mint(address,uint256)", SAFE, 1250_500_000)
        self.send(USDC.id, "mint(address,uint256)", SIGNER, 3_000_000)
        self.send(KAI, "mint(address,uint256)", SAFE, 1234567_123456789012345678)
        self.send(SAFE, "setDailyLimit(address,uint256)", USDC.id, 10_000_000)
        self.send(SAFE, "withdraw(address,uint256)", USDC.id, 2_500_000)
        anvil.call("anvil_setBalance", SIGNER, hex(10**16))

    def send(self, to, signature, *values):
        types = signature[:-1].partition("(")[2].split(",")
        data = keccak(text=signature)[:4] + encode(types, values)
        call = {"from": self.human, "to": to, "data": "0x" + data.hex()}
        assert self.anvil.call("eth_sendTransactionSync", call)["status"] == "0x1"

    def post(self, text, at="turbo", token=KAI):
        """Gives its id."""
        tags = [{"name": "App-Name", "value": "Kairence"}, {"name": "Agent-Token", "value": token}]
        item = create_data(bytearray(text.encode()), UPLOADER, tags)
        name = _text(raw_name := sign(item, UPLOADER))
        self.headers[name] = {
            "signature": _text(item.raw_signature),
            "anchor": _text(item.raw_anchor),
            "recipient": "",
            "owner": {"key": _text(item.raw_owner)},
            "tags": tags,
        }
        if at:
            self.bodies[at][name] = text
        self.send(JOURNAL, "post(address,bytes32)", token, raw_name)
        return name

    def _answer(self, call):
        if call["method"] == "eth_getLogs":
            (asked,) = call["params"]
            first, last = int(asked["fromBlock"], 16), int(asked["toBlock"], 16)
            if last - first >= 10_000:
                return {"error": {"code": -32614, "message": "limited to a 10,000 range"}}
            if last < FIRST_BLOCK:  # anvil has no blocks before its first
                return {"result": []}
            asked["fromBlock"] = hex(max(first, FIRST_BLOCK))
        try:
            return {"result": self.anvil.call(call["method"], *call["params"])}
        except AnvilError as error:
            return {"error": {"code": 3, "message": str(error)}}

    def application(self):
        async def node(request):
            self.trips += 1
            calls = await request.json()
            if self.throttled or len(calls) > 10:
                return web.Response(status=429)
            answers = [{"id": c["id"]} | await asyncio.to_thread(self._answer, c) for c in calls]
            return web.json_response(answers)

        async def gateway(request):
            raise web.HTTPFound(f"/sandboxed{request.path}")

        async def item(request):
            body = self.bodies[request.match_info["gateway"]].get(request.match_info["id"])
            return web.Response(status=404 if body is None else 200, text=body or "Not Found")

        async def index(request):
            header = self.headers.get((await request.json())["variables"]["id"])
            return web.json_response({"data": {"transaction": header}})

        application = web.Application()
        application.router.add_post("/{gateway}/graphql", index)
        application.router.add_post("/", node)
        application.router.add_get("/sandboxed/{gateway}/{id}", item)
        application.router.add_get("/{gateway}/{id}", gateway)
        return application


def point_at(owner, url, monkeypatch):
    owner.store.save_network("base", replace(owner.network("base"), nodes=(url,)))
    monkeypatch.setenv("CORRAL_KAIRENCE_GATEWAYS", f"{url}/turbo {url}/arweave")


@contextmanager
def running_kairence():
    with running_anvil("--chain-id", 8453, "--number", FIRST_BLOCK) as anvil:
        yield Kairence(anvil)
