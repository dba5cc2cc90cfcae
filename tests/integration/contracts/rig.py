"""The committed contracts on anvil, driven without any of the app's code.

Gas is free and the clock moves only when told to, so balances and deadlines are exact.
"""

import json
import runpy
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from eth_abi import decode, encode
from eth_account import Account
from eth_utils import keccak
from eth_utils.abi import (
    collapse_if_tuple,
    event_abi_to_log_topic,
    function_abi_to_4byte_selector,
    get_abi_input_types,
    get_abi_output_types,
)

from support.anvil import AnvilError

ROOT = Path(__file__).parents[3]
CONTRACTS = ROOT / "resources" / "corral_resources" / "contracts"
CHAIN_ID = 31337
DAY = 86_400
START = 25_000 * DAY
NEVER = 2**64
EVERYTHING = UNKNOWN = 2**256 - 1
FUNDS = 10_000
ANVIL_ARGS = (
    *("--auto-impersonate", "--base-fee", 0, "--gas-price", 0, "--disable-min-priority-fee"),
    *("--timestamp", START - DAY, "--gas-limit", 50_000_000, "--accounts", 1),
)


def address(number):
    return f"0x{number:040x}"


def key(name):
    return Account.from_key(keccak(text=name))


def ident(number):
    return number.to_bytes(32)


ZERO = COIN = address(0)
FEES = address(0xFEE)
OWNER_KEY, HEIR_KEY, SIGNER_KEY = map(key, ["owner", "heir", "signer"])
OWNER, HEIR, SIGNER = (each.address.lower() for each in [OWNER_KEY, HEIR_KEY, SIGNER_KEY])
PAYEE, STRANGER, DEVICE, STARTER, NEW_SIGNER, HUNTER = (
    key(str(number)).address.lower() for number in range(6)
)

# fmt: off
KINDS = [
    "set_limit", "raise_limit", "allow_list", "payee", "freeze", "unfreeze", "set_signer",
    "withdraw", "propose_owner", "accept_owner", "arm", "device", "collect", "cancel",
]
# fmt: on
TYPES = {
    "Action": "uint8 kind,address asset,address account,uint256 amount,uint256 cap,uint256 time",
    "Approval": "bytes32 id,address asset,uint256 amount,address payee,uint256 deadline,"
    "uint256 era",
    "Call": "bytes32 id,address asset,uint256 amount,address target,bytes data,uint256 deadline,"
    "uint256 era",
    "Batch": "Action[] actions,uint256 nonce,uint256 deadline,uint256 era",
    "Create": "address owner,bytes32 salt,Action[] actions,uint256 deadline",
    "Record": "address owner,bytes32 page,uint256 revision,bytes data,uint256 deadline",
}


class Action(NamedTuple):
    kind: int
    asset: str = ZERO
    account: str = ZERO
    amount: int = 0
    cap: int = 0
    time: int = 0


class Holding(NamedTuple):
    balance: int
    limit: tuple
    spent: int
    reserve: int
    raised_until: int


def act(kind, **fields):
    return Action(KINDS.index(kind) + 1, **fields)


def limit(asset, per_payment, per_period, period=DAY):
    return act("set_limit", asset=asset, amount=per_payment, cap=per_period, time=period)


def arm(asset, reserve, bounty=0, stale_after=3600):
    return act("arm", account=STARTER, asset=asset, amount=reserve, cap=bounty, time=stale_after)


def typed(at, kind, *values, chain_id=CHAIN_ID):
    names = [kind, "Action"] if "Action[]" in TYPES[kind] else [kind]
    types = {
        name: [
            dict(zip(["type", "name"], field.split(), strict=True))
            for field in TYPES[name].split(",")
        ]
        for name in names
    }
    message = {field["name"]: value for field, value in zip(types[kind], values, strict=True)}
    if "actions" in message:
        message["actions"] = [action._asdict() for action in message["actions"]]
    domain = {"name": "Corral", "version": "1", "chainId": chain_id, "verifyingContract": at}
    return domain, types, message


def sign(signing_key, data):
    return bytes(signing_key.sign_typed_data(*data).signature)


@cache
def compiler():
    return runpy.run_path(str(ROOT / "packaging" / "compile_contracts.py"))


@cache
def artifact(name):
    ours = CONTRACTS / f"{name}.json"
    if ours.exists():
        return json.loads(ours.read_bytes())
    return compiler()["compile_contract"](Path(__file__).with_name(f"{name}.vy"))


def code(name):
    return bytes.fromhex(artifact(name)["code"][2:])


class Reverted(Exception):
    pass


def reason(data):
    return decode(["string"], data[4:])[0] if data[:4].hex() == "08c379a0" else ""


def refused(why):
    return pytest.raises(Reverted, check=lambda error: error.args == (why,))


class Chain:
    def __init__(self, node):
        self.node = node
        self.now = START

    def ask(self, fields):
        try:
            return bytes.fromhex(self.node.call("eth_call", fields, "latest")[2:])
        except AnvilError as error:
            if error.data is None:
                raise
            raise Reverted(reason(bytes.fromhex(error.data[2:]))) from None

    def send(self, by, to, data=b"", value=0):
        fields = {"from": by, "to": to, "data": "0x" + data.hex(), "value": hex(value)}
        fields |= {"gas": hex(15_000_000), "gasPrice": "0x0"}
        self.node.call("evm_setNextBlockTimestamp", self.now)
        receipt = self.node.call("eth_sendTransactionSync", fields)
        if receipt["status"] != "0x1":
            self.ask(fields)
            raise AssertionError("The transaction failed, but not when it was replayed.")
        return receipt

    def wait(self, seconds):
        self.now += seconds
        self.node.call("evm_mine", self.now)

    def deploy(self, name, arguments=b""):
        receipt = self.send(STRANGER, None, code(name) + arguments)
        return Contract(self, artifact(name)["abi"], receipt["contractAddress"], receipt)

    def balance(self, asset, holder):
        if asset == COIN:
            return int(self.node.call("eth_getBalance", holder, "latest"), 16)
        return self.token(asset).balanceOf(holder)

    def token(self, asset):
        return Contract(self, artifact("play_token")["abi"], asset)

    def fund(self, asset, holder, amount):
        if asset == COIN:
            self.node.call("anvil_setBalance", holder, hex(self.balance(COIN, holder) + amount))
        else:
            self.token(asset).mint(holder, amount)


class Contract:
    """A view gives its result. Any other function is sent, and gives its receipt."""

    def __init__(self, chain, abi, at, receipt=None):
        self.chain, self.abi, self.at, self.receipt = chain, abi, at, receipt

    def _entry(self, name):
        return next(entry for entry in self.abi if entry.get("name") == name)

    def data(self, name, *arguments):
        entry = self._entry(name)
        return function_abi_to_4byte_selector(entry) + encode(get_abi_input_types(entry), arguments)

    def result(self, name, answer):
        values = decode(get_abi_output_types(self._entry(name)), answer)
        return values[0] if len(values) == 1 else values

    def events(self, name, receipt):
        """The fields that are not indexed."""
        entry = self._entry(name)
        topic = "0x" + event_abi_to_log_topic(entry).hex()
        types = [collapse_if_tuple(field) for field in entry["inputs"] if not field["indexed"]]
        return [
            decode(types, bytes.fromhex(log["data"][2:]))
            for log in receipt["logs"]
            if log["address"] == self.at and log["topics"][0] == topic
        ]

    def __getattr__(self, name):
        if not any(entry.get("name") == name for entry in self.abi):
            raise AttributeError(name)

        def call(*arguments, by=STRANGER, value=0):
            data = self.data(name, *arguments)
            if self._entry(name)["stateMutability"] != "view":
                return self.chain.send(by, self.at, data, value)
            return self.result(name, self.chain.ask({"to": self.at, "data": "0x" + data.hex()}))

        return call


class Wallet(Contract):
    def __init__(self, chain, at, receipt=None):
        super().__init__(chain, artifact("wallet")["abi"], at, receipt)

    def do(self, *actions, by=OWNER, value=0):
        return self.manage(actions, NEVER, b"", by=by, value=value)

    def pay(self, number, asset, amount, payee=PAYEE, by=SIGNER):
        return self.spend(ident(number), asset, amount, payee, by=by)

    def approval(self, number, asset, amount, payee=PAYEE, deadline=NEVER, by=OWNER_KEY):
        """The arguments of `pay_approved`."""
        terms = ident(number), asset, amount, payee, deadline
        return *terms, sign(by, typed(self.at, "Approval", *terms, self.era()))

    def call_approval(self, number, asset, amount, target, data, deadline=NEVER, by=OWNER_KEY):
        """The arguments of `call_approved`."""
        terms = ident(number), asset, amount, target, data, deadline
        return *terms, sign(by, typed(self.at, "Call", *terms, self.era()))

    def batch(self, *actions, deadline=NEVER, by=OWNER_KEY):
        """The arguments of a relayed `manage`."""
        data = typed(self.at, "Batch", actions, self.nonce(), deadline, self.era())
        return actions, deadline, sign(by, data)

    def holding(self, asset):
        return Holding(*self.report([asset])[1][0][:5])

    def frozen(self):
        return self.report([])[0][2]


def create_wallet(factory, number, *actions, owner=OWNER):
    receipt = factory.create_wallet(owner, ident(number), actions, NEVER, b"", by=owner)
    return Wallet(factory.chain, factory.created(owner, ident(number)), receipt)


def gas(receipt):
    return int(receipt["gasUsed"], 16)


class World:
    """One wallet with FUNDS of each asset, 50 a payment and 200 a day, and fees of 5 and 10."""

    def __init__(self, node):
        self.chain = chain = Chain(node)
        blueprints = encode(["bytes", "bytes"], [code("wallet"), code("side")])
        self.factory = chain.deploy("factory", blueprints)
        self.puppet = chain.deploy("puppet")
        self.odd_token = chain.deploy("odd_token")
        self.odd_token.set_quirk(1)
        token = chain.deploy("play_token").at
        self.assets = {"coin": COIN, "token": token, "silent token": self.odd_token.at}
        limits = [limit(asset, 50, 200) for asset in self.assets.values()]
        self.wallet = create_wallet(
            self.factory, 0, *limits, limit(FEES, 5, 10), act("set_signer", account=SIGNER)
        )
        for asset in self.assets.values():
            chain.fund(asset, self.wallet.at, FUNDS)
        self._snapshot = node.call("evm_snapshot")

    def reset(self):
        assert self.chain.node.call("evm_revert", self._snapshot)
        self._snapshot = self.chain.node.call("evm_snapshot")
        self.chain.now = START
