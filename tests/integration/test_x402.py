"""`web.fetch` against the x402 package's own server side and facilitator, all on loopback."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import vyper
from eth_account import Account
from web3 import Web3
from x402 import x402FacilitatorSync, x402ResourceServerSync
from x402.http import HTTPRequestContext, PaymentOption, RouteConfig, x402HTTPResourceServerSync
from x402.http.utils import decode_payment_signature_header
from x402.mechanisms.evm import FacilitatorWeb3Signer
from x402.mechanisms.evm.exact import ExactEvmServerScheme, register_exact_evm_facilitator
from x402.schemas import AssetAmount

from corral.agent.x402_fetcher import Demand
from corral.agent.x402_wire import MAX_BODY, Offer, Paying, Reply
from corral.ledgers.evm.wallet_codec import WALLET
from corral.model.addresses import ZERO_ADDRESS
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.owner import approvals, cards, networks, wallets
from corral.sdk import Agent
from support.world import PAYEE, until

UNIT = 10**6


class Page(BaseHTTPRequestHandler):
    """Also x402's `HTTPAdapter`."""

    def get_header(self, name):
        return self.headers.get(name)

    def get_method(self):
        return self.command

    def get_path(self):
        return self.path

    def get_url(self):
        return self.server.url + self.path

    def get_accept_header(self):
        return "application/json"

    def get_user_agent(self):
        return ""

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        shop, sent = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path in ("/moved", "/loop"):
            return self.answer(307, headers={"Location": self.path.replace("moved", "cheap")})
        if self.path == "/big":
            return self.answer(200, "€".encode() * (MAX_BODY // 3 + 1))
        if self.path == "/silent":
            return shop.closing.wait()
        signature = self.headers.get("PAYMENT-SIGNATURE")
        context = HTTPRequestContext(self, self.path, self.command, signature)
        result = shop.x402.process_http_request(context)
        if result.type == "no-payment-required":
            return self.answer(200, b"\xff\x00")
        if result.type == "payment-error":
            refusal = result.response
            return self.answer(refusal.status, json.dumps(refusal.body).encode(), refusal.headers)
        shop.signatures.append(signature)
        if shop.broken:
            return self.answer(500)
        settled = shop.x402.process_settlement(result.payment_payload, result.payment_requirements)
        assert settled.success
        return None if shop.hangs_up else self.answer(200, b"goods" + sent, settled.headers)

    do_POST = do_GET


class Shop(ThreadingHTTPServer):
    broken = hangs_up = False

    def __init__(self, world):
        super().__init__(("127.0.0.1", 0), Page)
        self.world, self.url = world, f"http://127.0.0.1:{self.server_port}"
        self.signatures, self.closing = [], threading.Event()
        web3 = self.web3 = Web3(Web3.HTTPProvider(world.anvil.url))
        web3.eth.default_account = web3.eth.accounts[0]
        source = Path(__file__).with_name("signed_token.vy").read_text()
        built = vyper.compile_code(source, output_formats=["abi", "bytecode"])
        made = self.mined(web3.eth.contract(**built).constructor().transact())
        self.token = web3.eth.contract(made.contractAddress, abi=built["abi"])
        self.mined(self.token.functions.mint(world.wallet(), 100 * UNIT).transact())

        chain, relayer = f"eip155:{web3.eth.chain_id}", Account.create()
        world.anvil.call("anvil_setBalance", relayer.address, hex(10**19))
        facilitator = x402FacilitatorSync()
        signer = FacilitatorWeb3Signer(relayer.key.to_0x_hex(), world.anvil.url)
        register_exact_evm_facilitator(facilitator, signer, networks=chain)
        server = x402ResourceServerSync(facilitator)
        server.register(chain, ExactEvmServerScheme())

        def route(units, token=self.token.address, name="Signed", seconds=60):
            price = AssetAmount(
                amount=str(units), asset=token, extra={"name": name, "version": "2"}
            )
            return RouteConfig(PaymentOption("exact", PAYEE, price, chain, seconds))

        routes = {
            "/cheap": route(UNIT),
            "/dear": route(20 * UNIT),
            "/brief": route(UNIT, seconds=10),
            "/misnamed": route(UNIT, name="Other"),
            "/plain": route(UNIT, world.usdc.id),
            "/unlisted": route(UNIT, "0x" + "7" * 40),
        }
        self.x402 = x402HTTPResourceServerSync(server, routes)
        self.x402.initialize()

    def mined(self, tx):
        return self.web3.eth.wait_for_transaction_receipt(tx, poll_latency=0.01)

    def held(self, address):
        return self.token.functions.balanceOf(address).call() / UNIT

    async def fetch(self, path, key=None, **options):
        given = {"url": self.url + path, "key": key or path, "max": "20", "asset": "SIG"}

        def call():
            with Agent(self.world.daemon().home) as agent:
                return agent.call("web.fetch", **given | options)

        return await asyncio.to_thread(call)

    async def refusal(self, path, **options):
        with pytest.raises(CorralError) as raised:
            await self.fetch(path, **options)
        return raised.value.code


@pytest.fixture
async def shop(world):
    with Shop(world) as shop:
        threading.Thread(target=shop.serve_forever, args=(0.02,)).start()
        try:
            token = await networks.add_token(world.owner, "sandbox", shop.token.address)
            limits = {token.id: Limit.parse(token, "5", "50")}
            await wallets.set_limits(world.owner, world.agent().id, None, limits)
            yield shop
        finally:
            shop.closing.set()
            shop.shutdown()


async def test_a_charge_is_paid_once_or_goes_back(world, shop):
    owner, shop.broken = world.owner, True
    left = await shop.fetch("/brief")
    first = await shop.fetch("/cheap")
    assert (first["state"], first["response"]["status"]) == ("uncollected", 500)
    assert (shop.held(left["payment"]["through"]), shop.held(world.wallet())) == (1, 98)

    await world.restart()
    shop.broken, shop.hangs_up = False, True
    assert await shop.refusal("/cheap") == "fetch_failed"
    assert shop.signatures[1] == shop.signatures[2]
    again = await shop.fetch("/cheap")
    assert (again["state"], again["payment"]["to"], shop.held(PAYEE)) == ("paid", PAYEE, 1)
    assert await shop.refusal("/dear", key="/cheap") == "key_reused"

    shop.hangs_up = False
    bought = await shop.fetch("/moved", method="post", body=" to go")
    assert (bought["state"], bought["response"]["text"]) == ("paid", "goods to go")
    assert (await world.sdk("balance"))[-1]["spent"] == "3"

    asked = await shop.fetch("/dear", reason="A report")
    assert asked["state"] == (await shop.fetch("/dear"))["state"] == "pending"
    request = await world.request(asked["payment"])
    card = cards.card(owner, request)
    assert (card.headline, card.to_label) == ("Pay a web charge (x402)", "Through")
    assert dict(card.rows)["Payee (unverified)"] == PAYEE != card.payment.to
    await approvals.approve(owner, request)
    assert (await shop.fetch("/dear"))["response"]["text"] == "goods"
    assert shop.held(PAYEE) == 22

    # The same words on a plain payment do not make it a charge.
    plain = await world.spend("20", "SIG", reason=request.reported.reason)
    assert cards.card(owner, await world.request(plain)).headline == ""

    await until(lambda: shop.held(world.wallet()) == 78)
    assert (await shop.fetch("/brief"))["state"] == "refunded"


async def test_what_is_not_paid(world, shop):
    free, big = await asyncio.gather(shop.fetch("/free"), shop.fetch("/big"))
    assert (free["state"], free["response"]["base64"]) == ("free", "/wA=")
    assert big["response"]["truncated"] and big["response"]["text"] == "€" * (MAX_BODY // 3)
    refusals = await asyncio.gather(
        shop.refusal("/cheap", max="0.99"),
        shop.refusal("/unlisted"),
        shop.refusal("/misnamed"),
        shop.refusal("/plain", asset="USDC"),
        shop.refusal("/loop"),
        shop.refusal("/silent", timeout=1),
        shop.refusal("/file", url="ftp://127.0.0.1/"),
    )
    assert refusals == ["too_expensive", *["cannot_pay"] * 3, "fetch_failed", "timeout", "bad_url"]

    boss = world.owner.keys.vault.owner_address
    world.anvil.call("anvil_impersonateAccount", boss)

    def manage(kind):
        actions = [(kind, ZERO_ADDRESS, ZERO_ADDRESS, 1, 0, 0)]
        change = WALLET.manage(world.wallet(), actions, 2**64, b"").fields() | {"from": boss}
        assert shop.mined(world.anvil.call("eth_sendTransaction", change)).status

    freeze, unfreeze, allow_list = 5, 6, 3
    manage(freeze)
    assert await shop.refusal("/cheap") == "frozen"
    assert (await world.sdk("history"), shop.held(world.wallet())) == ([], 100)
    manage(unfreeze)
    manage(allow_list)
    asked = await shop.fetch("/cheap")
    assert (asked["state"], shop.held(world.wallet())) == ("pending", 100)
    await approvals.approve(world.owner, await world.request(asked["payment"]))
    assert (await shop.fetch("/cheap"))["state"] == "paid"


def test_version_1_and_offers_that_cannot_be_paid():
    usual = {"scheme": "exact", "network": "base", "maxAmountRequired": "7", "resource": "/"}
    usual |= {"payTo": PAYEE, "maxTimeoutSeconds": 9, "asset": "0x3", "extra": {"name": "N"}}
    odd = [{"scheme": "upto"}, {"network": "solana"}, {"maxAmountRequired": "-1"}, {"extra": None}]
    body = json.dumps({"x402Version": 1, "accepts": [usual | each for each in [*odd, {}]]})
    demand = Demand(Reply(402, "", "", {}, body.encode(), False))
    assert demand.offers == [Offer(8453, "0x3", "7", PAYEE, 9, "N", "1")]
    sent = decode_payment_signature_header(demand.headers(Paying(0, {}, "0x1"))["X-PAYMENT"])
    assert (sent.x402_version, sent.network, sent.payload["signature"]) == (1, "base", "0x1")
