"""Evernode on the Xahau stand-in: a governor's state, and hosts that act as sashimono does.

The hosts' side of every format is written here apart from the adapter's. They read each validated
ledger and submit straight to the node, so something else has to close its ledgers.
"""

import asyncio
import base64
import hashlib
import hmac
import json
import math
import os
import re
import struct
import uuid
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from unittest import mock

import msgspec
from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from nacl.public import SealedBox
from nacl.signing import SigningKey, VerifyKey

from corral.hosts.evernode import open_host
from corral.hosts.evernode.governor import GOVERNORS, NAMESPACE
from corral.hosts.leasing import Account
from corral.keys.owner import OwnerKeys
from corral.keys.words import new_words
from corral.ledgers.xahau import codec, ids
from corral.ledgers.xahau.addresses import account_id
from corral.ledgers.xahau.clock import EPOCH
from corral.ledgers.xahau.signing import Key
from corral.ledgers.xahau.xfl import to_xfl
from corral.model.errors import CorralError
from corral.sandbox import bank_xahau
from corral.sandbox.xahau import server
from corral.sandbox.xahau.engine import NETWORK_ID
from corral.sandbox.xahau.installed import write_state
from corral.sandbox.xahau.node import GENESIS, GENESIS_SEED, Node
from corral.sandbox.xahau.view import View
from support.instance import running_instance
from support.world import playground

GOVERNOR = GOVERNORS[NETWORK_ID]
MOMENT, BASE_TIME = 3600, 1702531862
EVENT, REFERENCE = (f"45565201{n:056X}" for n in (2, 3))


def evr(value):
    return {"currency": "EVR", "issuer": GENESIS, "value": f"{Decimal(str(value)):f}"}


def hexed(text):
    return ids.to_hex(text.encode())


def open_secp256k1(key, sealed):
    ephemeral, iv, mac, body = sealed[:65], sealed[65:81], sealed[81:113], sealed[113:]
    theirs = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256K1(), ephemeral)
    keys = hashlib.sha512(key.exchange(ec.ECDH(), theirs).lstrip(b"\0")).digest()
    if hmac.digest(keys[32:], iv + ephemeral + body, "sha256") != mac:
        raise ValueError("bad MAC")
    cipher, unpadder = Cipher(algorithms.AES(keys[:32]), modes.CBC(iv)), padding.PKCS7(128)
    unpadder = unpadder.unpadder()
    return unpadder.update(cipher.decryptor().update(body)) + unpadder.finalize()


class Refusal(Exception):
    pass


@dataclass
class Running:
    """An instance."""

    expires: int
    request: dict
    stack: AsyncExitStack


@dataclass
class Host:
    """`acquiring` and `extending` say what it does with each such request.

    Both can be `reply`, `refuse` (with a refund), `keep` (refusing without one) or `silent`.
    Acquiring can also be `late` (until `Evernode.catch_up`), `impersonated` (it is silent, and a
    stranger replies) or `garbled`.
    """

    key: Key
    price: str
    secret: object  # opens requests
    acquiring: str = "reply"
    extending: str = "reply"
    described: dict = field(default_factory=dict)  # overrides in its reply
    running: dict = field(default_factory=dict)  # by lease
    received: list = field(default_factory=list)  # (event, amount)

    @property
    def address(self):
        return self.key.address

    def open(self, sealed):
        if isinstance(self.secret, SigningKey):
            return SealedBox(self.secret.to_curve25519_private_key()).decrypt(sealed)
        return open_secp256k1(self.secret, sealed)


class Evernode:
    def __init__(self, node, folder):
        self.node, self.folder, self.hosts = node, folder, {}
        self.genesis = Key.from_seed(GENESIS_SEED)
        self._seen, self._late, self._issuers = len(node.history), [], {}
        view = View(node.open)
        view.open_account(GOVERNOR)
        view.commit("0" * 64)
        self.write(
            {
                b"EVR\1" + (1).to_bytes(28): account_id(GENESIS),
                b"EVR\1" + (3).to_bytes(28): struct.pack("<H", MOMENT),
                b"EVR\1" + (6).to_bytes(28): struct.pack("<H", 1),
                b"EVR3" + bytes(28): struct.pack("<QIB", BASE_TIME, 0, 1),
            }
        )
        self.send(self.genesis, "AccountSet", SetFlag=8)
        node.close()

    @property
    def now(self):
        return self.node.validated.time + EPOCH

    def write(self, state):
        view = View(self.node.open)
        for key, data in state.items():
            write_state(view, (GOVERNOR, ids.to_hex(NAMESPACE), key), data)
        view.commit("0" * 64)

    def send(self, key, kind, **fields):
        """Applied to the open ledger. The node is not asked to check its signature."""
        tx = {
            "TransactionType": kind,
            "Account": key.address,
            "Sequence": View(self.node.open).account(key.address)["Sequence"],
            "Fee": "10000",
            "NetworkID": NETWORK_ID,
            "SigningPubKey": key.public,
            **fields,
        }
        blob = codec.encode(tx)
        refusal = self.node.submit(codec.decode(blob), ids.transaction_hash(blob))
        assert not refusal, refusal
        assert (result := self.node.history[-1].meta["TransactionResult"]) == "tesSUCCESS", result

    def account(self, key=None, xah=100, money=0):
        """With a trust line, unless `money` is None."""
        key = key or Key.from_entropy(os.urandom(16))
        self.send(self.genesis, "Payment", Destination=key.address, Amount=str(xah * 10**6))
        if money is not None:
            self.send(key, "TrustSet", LimitAmount=evr(10**12))
        if money:
            self.give(key.address, money)
        return key

    def give(self, address, money):
        self.send(self.genesis, "Payment", Destination=address, Amount=evr(money))

    def balance(self, address):
        line = View(self.node.open).get(ids.trust_line_id(address, GENESIS, "EVR"))
        return abs(Decimal(line["Balance"]["value"]))

    def token(self, lease):
        return View(self.node.open).get(lease)

    def register(self, address, price="0.01", *, reputation=250, age=0, short=False, **sizes):
        """Only the governor's two records. `age` is of its last heartbeat, in seconds."""
        sizes = {"slots": 2, "taken": 0, "ram": 8000, "version": (0, 12, 1)} | sizes
        token = hashlib.sha256(address.encode()).digest()
        record = struct.pack(
            "<32s2s50xIIQ3s22xBx8xQ",
            *(token, b"DE", sizes["slots"], sizes["taken"], self.now - age),
            *(bytes(sizes["version"]), reputation, to_xfl(Decimal(price))),
        )
        hardware = struct.pack("<20s40xH6xII48x", account_id(address), 4, sizes["ram"], 50000)
        self.write(
            {
                b"EVR\3" + bytes(8) + account_id(address): record[:125] if short else record,
                b"EVR\2" + token[4:]: hardware,
            }
        )

    def host(self, price="0.01", *, secp256k1=False, offers=2, listed=None, **conduct):
        """`listed` has options for `register`."""
        if secp256k1:
            secret = ec.generate_private_key(ec.SECP256K1())
            public = secret.public_key().public_bytes(Encoding.X962, PublicFormat.CompressedPoint)
        else:
            secret = SigningKey.generate()
            public = b"\xed" + bytes(secret.verify_key)
        host = Host(self.account(), price, secret, **conduct)
        self.hosts[host.address] = host
        self.send(host.key, "AccountSet", MessageKey=ids.to_hex(public))
        self.register(host.address, **{"price": price} | (listed or {}))
        for _ in range(offers):
            self._offer(host)
        self.node.close()
        return host

    def _offer(self, host):
        terms = 1, 0, bytes(16), to_xfl(Decimal(host.price)), len(self._issuers), bytes(17)
        uri = base64.b64encode(b"evrleaseLTV" + struct.pack(">HH16sQI17s", *terms))
        self.send(host.key, "URITokenMint", URI=ids.to_hex(uri), Flags=1, Amount=evr(host.price))
        self._issuers[ids.uritoken_id(host.address, uri)] = host

    async def destroy(self, host, lease):
        if running := host.running.get(lease):
            await running.stack.aclose()
            host.running.pop(lease, None)  # only now, since tests wait for this
        if self.token(lease):
            self.send(host.key, "URITokenBurn", URITokenID=lease)
            self._offer(host)

    def reply(self, key, request, event, form, data, amount="1"):
        named = (EVENT, hexed(event)), (REFERENCE, request.hash)
        memo = {"MemoType": hexed(event), "MemoFormat": hexed(form), "MemoData": ids.to_hex(data)}
        parameters = [
            {"HookParameter": {"HookParameterName": name, "HookParameterValue": value}}
            for name, value in named
        ]
        fields = {"Amount": amount, "Memos": [{"Memo": memo}], "HookParameters": parameters}
        self.send(key, "Payment", Destination=request.tx["Account"], **fields)

    def _refuse(self, host, request, what, conduct, reason):
        words = json.dumps({"type": f"{what.upper()}_ERR", "reason": str(reason)}).encode()
        refund = "1" if conduct == "keep" else request.tx["Amount"]
        self.reply(host.key, request, f"evn{what}Error", "text/json", words, refund)

    async def watch(self):
        while True:
            history = self.node.history
            while self._seen < len(history) and (record := history[self._seen]).validated:
                self._seen += 1
                if record.meta["TransactionResult"] == "tesSUCCESS":
                    await self._hear(record)
            for host in list(self.hosts.values()):
                for lease, running in list(host.running.items()):
                    if running.expires < self.now:
                        await self.destroy(host, lease)
            await asyncio.sleep(0.01)

    async def catch_up(self):
        while self._late:
            await self._acquire(*self._late.pop(0), "reply")

    async def _hear(self, record):
        tx = record.tx
        listed = [item["HookParameter"] for item in tx.get("HookParameters", [])]
        named = {one["HookParameterName"]: one.get("HookParameterValue", "") for one in listed}
        event, lease = bytes.fromhex(named.get(EVENT, "")).decode(), named.get(REFERENCE)
        if (tx["TransactionType"], event) == ("URITokenBuy", "evnAcquireLease"):
            host = self._issuers[tx["URITokenID"]]
            host.received.append((event, Decimal(tx["Amount"]["value"])))
            if host.acquiring == "late":
                self._late.append((host, record))
            elif host.acquiring != "silent":
                await self._acquire(host, record, host.acquiring)
        elif tx["TransactionType"] == "Payment" and (host := self.hosts.get(tx["Destination"])):
            held = self.token(lease).get("Owner") == tx["Account"] and lease in host.running
            if event == "evnExtendLease":
                host.received.append((event, Decimal(tx["Amount"]["value"])))
                self._extend(host, record, host.running[lease] if held else None)
            elif event == "evnTerminateLease":
                host.received.append((event, 0))
                if held:
                    await self.destroy(host, lease)

    def _request(self, host, tx):
        memo = {name: bytes.fromhex(value) for name, value in tx["Memos"][0]["Memo"].items()}
        assert (memo["MemoType"], memo["MemoFormat"]) == (b"evnAcquireLease", b"base64")
        if self.token(tx["URITokenID"]).get("Owner") != tx["Account"]:
            raise Refusal("invalid_acquire_lease")
        if float(tx["Amount"]["value"]) != float(host.price):
            raise Refusal("invalid_acquire_lease")
        data = base64.b64decode(memo["MemoData"], validate=True)
        request = json.loads(host.open(data[1:]) if data[0] == 1 else data[1:])
        assert "'" not in json.dumps(request)  # sashimono puts it between quotes for a shell
        assert re.fullmatch("ed[0-9a-f]{64}", request["owner_pubkey"])
        assert re.fullmatch("[0-9A-Fa-f]{66}", request["messageKey"])
        assert isinstance(request["config"], dict)
        if uuid.UUID(request["contract_id"]).version != 4:
            raise Refusal("contractid_bad_format")
        if "/" not in request["image"]:
            raise Refusal("docker_image_invalid")
        return request

    async def _acquire(self, host, record, conduct):
        lease = record.tx["URITokenID"]
        try:
            request = self._request(host, record.tx)
            if conduct in ("refuse", "keep"):
                raise Refusal("max_alloc_reached")
        except Refusal as refusal:
            await self.destroy(host, lease)
            return self._refuse(host, record, "Acquire", conduct, refusal)
        stack, port, key = AsyncExitStack(), "1", "ed" + "0" * 64
        content = {"name": lease, "contract_id": request["contract_id"], "domain": "127.0.0.1"}
        content |= dict.fromkeys(("user_port", "peer_port", "gp_tcp_port", "gp_udp_port"), port)
        content["pubkey"] = key
        if self.folder and conduct == "reply":
            started = running_instance(self.folder / lease[:8], request["owner_pubkey"])
            place = await stack.enter_async_context(started)
            content |= {
                n: str(getattr(place, n)) for n in ("user_port", "peer_port", "gp_tcp_port")
            }
            content |= {"pubkey": place.node_key, "domain": place.domain}
        host.running[lease] = Running(self.now + MOMENT, request, stack)
        text = json.dumps({"type": "create_res", "content": content | host.described}).encode()
        reader = VerifyKey(bytes.fromhex(request["messageKey"])[1:]).to_curve25519_public_key()
        sealed = SealedBox(reader).encrypt(b"[" * 300 if conduct == "garbled" else text)
        sender = self.account() if conduct == "impersonated" else host.key
        return self.reply(
            sender, record, "evnAcquireSuccess", "base64", base64.b64encode(b"\1" + sealed)
        )

    def _extend(self, host, record, running):
        moments = math.floor(float(record.tx["Amount"]["value"]) / float(host.price))
        if host.extending == "silent":
            return
        if host.extending not in ("reply", "short") or not running or moments < 1:
            self._refuse(host, record, "Extend", host.extending, "invalid_extend_lease")
            return
        running.expires += MOMENT if host.extending == "short" else moments * MOMENT
        moment = (running.expires - BASE_TIME) // MOMENT
        self.reply(host.key, record, "evnExtendSuccess", "hex", moment.to_bytes(4))


@asynccontextmanager
async def evernode(node, folder=None):
    """EVR is the genesis account's, and the governor is at the testnet's address.

    With a `folder`, each lease runs a HotPocket stand-in there, ready for a bundle.
    """
    network = Evernode(node, folder)
    watching = asyncio.create_task(network.watch())
    try:
        yield network
    finally:
        watching.cancel()
        await asyncio.wait([watching])
        for host in network.hosts.values():
            for running in host.running.values():
                await running.stack.aclose()
        if not watching.cancelled():
            watching.result()


@asynccontextmanager
async def evernode_world(folder, anvil, names=("scout",)):
    """A playground with Xahau, and Evernode on that. Its network is `sandbox-xahau`."""
    async with AsyncExitStack() as stack:
        with mock.patch.object(server, "Node", return_value=(node := Node())):
            world = await stack.enter_async_context(playground(folder, anvil, names, xahau=True))
        yield world, await stack.enter_async_context(evernode(node, folder / "instances"))


class Tenant:
    """The owner's side as the adapter sees it, for one slot."""

    def __init__(self, network, home, keys):
        self.network, self.home, self.keys = network, home, keys
        self.account, self.price_cap, self.cap = Account(), None, Decimal(100)
        self.pledges, self.avoid, self.journal, self.lease = {}, set(), None, ""
        self.address = keys.xahau.key().address

    def host(self, address="evernode"):
        return aclosing(open_host(address, self))

    def avoided(self, _slot):
        return set(self.avoid)

    def pledge(self, _slot, key, _address, amount):
        if sum((self.pledges | {key: amount}).values()) > self.cap:
            raise CorralError("over_cap", "Over the cap.")
        self.pledges[key] = amount

    def recall(self, _slot, kind):
        return msgspec.json.decode(self.journal, type=kind) if self.journal else None

    def note(self, _slot, value):
        self.journal = msgspec.json.encode(value)

    def lease_id(self, _slot):
        return self.lease


@asynccontextmanager
async def tenancy(folder, *, instances=False, money=100):
    """Evernode with no hosts yet, and an owner with XAH and `money` in EVR."""
    async with AsyncExitStack() as stack:
        with mock.patch.object(server, "Node", return_value=(node := Node())):
            network = await stack.enter_async_context(bank_xahau.serving())
        net = await stack.enter_async_context(evernode(node, instances and folder / "instances"))
        network = msgspec.structs.replace(network, block_seconds=0.06)
        tenant = Tenant(network, folder / "owner", OwnerKeys(new_words()))
        net.account(tenant.keys.xahau.key(), money=money)
        node.close()
        yield net, tenant
