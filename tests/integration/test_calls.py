import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
import vyper
from eth_abi import encode

from corral.cli.terminal import Parser, Verbs
from corral.cli.verbs import calls as verbs
from corral.ledgers.evm import abi, abi_arguments
from corral.ledgers.evm.calls_reading import read_call
from corral.model.addresses import ZERO_ADDRESS
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.networks import ETH, Network
from corral.model.spends import Payment, State
from corral.owner import approvals, cards
from support.world import PAYEE, USDC

TOKEN = Asset("0x" + "3" * 40, "USDC", 6)
NETWORK = Network(name="n", label="N", chain_id=1, nodes=(), assets=(ETH, TOKEN))
WALLET, OTHER = "0x" + "4" * 40, "0x" + "5" * 40


def data(text, *given):
    function = abi.parse_signature(text)
    return function.selector + abi_arguments.encoded(function.inputs, list(given), [TOKEN])


def reading(call, to=TOKEN.id, functions=None):
    payment = Payment(
        id="0" * 64, network="n", asset=ETH.id, amount=0, to=to, call="0x" + call.hex()
    )
    return read_call(payment, NETWORK, WALLET, functions or {}, {})


@pytest.mark.parametrize(
    "text",
    [
        "f(uint256,(address,bytes)[])(bool)",
        "function f(uint a, tuple(address to, bytes data)[] calldata b) view returns (bool);",
        " f( uint256 , (address payable, bytes) [ ] ) -> bool",
    ],
)
def test_signatures_as_they_are_written(text):
    function = abi.parse_signature(text)
    assert function.written() == "f(uint256,(address,bytes)[])"
    assert [each.written() for each in function.outputs] == ["bool"]


@pytest.mark.parametrize(
    "text",
    ["", "f", "f(", "f(uint7)", "f(uint256 address)", "f(())", "f(uint[0])", "f" + "(" * 3000],
)
def test_what_is_no_signature(text):
    with pytest.raises(CorralError, match="not a function's signature"):
        abi.parse_signature(text)


def test_arguments_are_never_rounded_or_guessed():
    same = 2500000, 2.5e6, " 2_500_000", "2,500,000", "2.5e6", "0x2625A0", "2.5 usdc", "2,5USDC"
    assert {data("f(uint256)", each)[4:] for each in same} == {(2500000).to_bytes(32)}
    assert data("f(int8,uint8)", "-128", "max")[4:] == encode(["int8", "uint8"], [-128, 255])
    for bad in ("2.5", "2,500", "1.000", 1e30, -1, True, None, "1e-3", "1.5e0", 2**256, "1 DAI"):
        with pytest.raises(CorralError, match="whole number"):
            data("f(uint256)", bad)
    struct = "f((address to,bool[] flags),bytes2)"
    expected = encode(["(address,bool[])", "bytes2"], [(ZERO_ADDRESS, [True, False]), b"\xab\xcd"])
    assert data(struct, {"flags": '["True", 0]', "to": ZERO_ADDRESS}, "0xABCD")[4:] == expected
    with pytest.raises(CorralError, match="4 hex digits"):
        data(struct, [PAYEE, []], "0xab")


def test_only_exact_bytes_are_decoded():
    transfer = data("transfer(address,uint256)", WALLET, "12.5 USDC")
    rows = dict(reading(transfer).rows)
    assert (rows["· to"], rows["· amount"]) == (f"{WALLET} (the agent's wallet)", "12.5 USDC")
    assert dict(reading(transfer, OTHER).rows)["· amount"] == "12500000"
    for changed in (transfer + b"\0", transfer[:-1], transfer[:4] + b"\1" + transfer[5:], b""):
        assert not reading(changed).function

    assert reading(data("approve(address,uint256)", OTHER, "max") + b"\0").grants
    assert not reading(data("approve(address,uint256)", OTHER, 0)).grants
    assert reading(data("approve(address,uint256)", OTHER, 0), OTHER).grants  # may be token 0
    assert not reading(data("setApprovalForAll(address,bool)", OTHER, False), OTHER).grants

    # Three arrays of 200, each of whose elements points at the next: eight million values.
    pointers = [200, *[200 * 32] * 200]
    nested = b"".join(word.to_bytes(32) for word in [32, *pointers * 3])
    assert abi.unpack(abi.parse_signature("f(uint[][][])").inputs, nested) is None


def test_cards_import_nothing_heavy():
    heavy = "{'eth_abi', 'eth_utils', 'aiohttp'}"
    code = f"import sys, corral.owner.cards; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


async def test_deploy_call_query_and_collect(world, tmp_path, monkeypatch):
    owner, source = world.owner, Path(__file__).with_name("till.vy").read_text()
    till = vyper.compile_code(source, output_formats=["abi", "bytecode"])

    def skill(name, **arguments):
        return world.sdk("call", f"contract.{name}", **arguments)

    async def approved(spend):
        request = await approvals.approve(owner, await world.request(spend), acknowledged=True)
        return await approvals.outcome(owner, request)

    async def verb(*argv):
        parser = Parser(prog="corral")
        verbs.add(Verbs(parser))
        args = parser.parse_args([*map(str, argv), "--yes"])
        return (await asyncio.to_thread(args.handler, args)).value

    for name, value in world.sandbox.env.items():
        monkeypatch.setenv(name, value)
    side = (await skill("account"))["address"]

    terms = {"code": till["bytecode"], "constructor": "(address)", "arguments": [world.usdc.id]}
    terms |= {"amount": "0.01", "key": "till"}
    asked = await skill("deploy", **terms)
    assert (asked["state"], asked["cause"], asked["deployed"]) == ("pending", "call", None)
    card = cards.card(owner, await world.request(asked))
    assert (card.headline, card.to_label, card.amount) == ("Deploy a contract", "", "0.01 ETH")
    assert (await approved(asked)).state is State.SETTLED
    address = (await skill("deploy", **terms, wait=30))["deployed"]

    # Far within the limits, and still the owner's to decide.
    terms = {"address": address.lower(), "function": "buy(uint price, string note)", "key": "buy"}
    terms |= {
        "arguments": {"price": "2 USDC", "note": "a\u202e\nb"},
        "amount": "3",
        "asset": "usdc",
    }
    asked = await skill("call", **terms)
    request = await world.request(asked)
    card = cards.card(owner, request)
    assert (asked["state"], card.headline) == ("pending", "Call an unlisted contract")
    assert [alert.code for alert in card.severe] == ["not_decoded"]
    monkeypatch.setattr("corral.owner.calls._loaded", False)
    waiting = cards.card(owner, request, instant=True)
    assert waiting.loading and waiting.obstacle

    file = tmp_path / "till.json"
    file.write_text(json.dumps(till), encoding="utf-16")
    await verb("abi", "add", "Till", address, file)
    with pytest.raises(CorralError, match="not an ABI"):
        await verb("abi", "add", "Till", address, __file__)
    card = cards.card(owner, request, instant=True)
    assert (card.headline, card.alerts, card.obstacle) == ("Call buy on Till", [], None)
    assert dict(card.rows)["· note"] == '"a<U+202E>\\nb"'
    assert (await approved(asked)).state is State.SETTLED
    assert (await skill("call", **terms, wait=30))["state"] == "settled"
    assert (world.balance(address), world.balance(world.wallet())) == (2 * USDC, 9998 * USDC)

    buyer = await skill("query", address=address, function="buyer() returns (address)")
    held = await skill(
        "query", address=world.usdc.id, function="balanceOf(address)(uint)", arguments=[address]
    )
    assert (buyer, held) == ({"result": side}, {"result": "2000000"})
    for code, name, given in [
        ("key_reused", "call", terms | {"amount": "4"}),
        ("not_a_contract", "call", terms | {"address": PAYEE, "key": "new"}),
        ("bad_arguments", "call", terms | {"asset": None, "key": "new"}),
        ("too_long", "deploy", {"code": "00" * 24577, "key": "new"}),
        ("not_a_contract", "query", {"address": PAYEE, "function": "f()"}),
        ("bad_result", "query", {"address": address, "function": "note()(uint256)"}),
        ("reverted", "query", {"address": address, "function": "missing()"}),
    ]:
        with pytest.raises(CorralError) as refusal:
            await skill(name, **given)
        assert refusal.value.code == code

    failing = terms | {"arguments": [0, ""], "key": "fails"}
    await approved(await skill("call", **failing))
    assert (await skill("call", **failing, wait=30))["problem"]["code"] == "rejected"
    assert world.balance(world.wallet()) == 9998 * USDC

    assert (await skill("account"))["balances"] == {"ETH": "0.01", "USDC": "0"}
    world.kill()
    before = int(world.anvil.call("eth_getBalance", world.wallet(), "latest"), 16)
    await verb("side", "collect", "scout")
    assert int(world.anvil.call("eth_getBalance", world.wallet(), "latest"), 16) == before + 10**16
    with pytest.raises(CorralError, match="holds none"):
        await verb("side", "collect", "scout", world.usdc.id)
    await verb("abi", "remove", "till")
    assert await verb("abi", "list") == []
