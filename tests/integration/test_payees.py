import vyper
from msgspec.structs import replace

from corral.ledgers.evm.contracts import contract
from corral.owner import cards, simulating
from corral.owner.payees import allowing
from support.world import PAYEE, USDC

TWIN = PAYEE[:10] + "9" * 8 + PAYEE[18:]
TAKES_A_TENTH = """
balanceOf: public(HashMap[address, uint256])

@external
def mint(receiver: address, amount: uint256):
    self.balanceOf[receiver] += amount

@external
def transfer(receiver: address, amount: uint256) -> bool:
    self.balanceOf[msg.sender] -= amount
    self.balanceOf[receiver] += amount * 9 // 10
    return True
"""


async def test_a_payee_is_named_listed_paid_and_foreseen(world, tmp_path):
    owner = world.owner
    (tmp_path / "book.csv").write_text(f"name,address,tags\nAcme Hosting,{PAYEE},cloud\n")
    importing = "payees", "import", tmp_path / "book.csv", "--json"
    assert (await world.corral(*importing)).code == "not_confirmed"
    assert len((await world.corral(*importing, "--yes")).json["added"]) == 1
    listed = (await world.corral("allow", "add", "scout", "acme hosting", "-y", "--json")).json
    assert listed["payees"] == [{"name": "Acme Hosting", "address": PAYEE, "destination_tag": None}]
    owner.keys.lock()
    current = await allowing.tighten(owner, await allowing.read(owner, world.agent().id), on=True)
    assert current.on
    assert (
        "Acme Hosting" in allowing.warnings(owner, allowing.plan_adding(owner, current, [TWIN]))[0]
    )

    request = await world.request(await world.spend("1", to=TWIN))
    card = cards.card(owner, request)
    assert (card.payee_name, card.savable) == ("", True)
    assert "allow-list" in card.why
    assert [(alert.code, alert.compare) for alert in card.alerts] == [("look_alike", PAYEE)]
    assert "starts and ends like your payee Acme Hosting" in (await world.corral("pending")).out
    assert (await world.spend("1"))["state"] == "settled"
    history = (await world.corral("history", "--json")).json
    assert [each["payee"] for each in history] == ["Acme Hosting", None]
    await world.corral("withdraw", "scout", "2", "USDC", "Acme Hosting", "--yes")
    assert world.balance() == 3 * USDC

    async def foreseen(request):
        simulation = await simulating.simulate(owner, cards.card(owner, request))
        return cards.card(owner, request, simulation=simulation)

    large = await world.request(await world.spend("100"))
    card = await foreseen(large)
    assert card.foresight == "It would go through: wallet -100 USDC, payee +100 USDC."
    assert (card.payee_name, card.alerts, world.balance()) == ("Acme Hosting", [], 3 * USDC)

    giving = contract("play_token").transfer(world.usdc.id, PAYEE, 40 * USDC).fields()["data"]
    call = replace(card.payment, to=world.usdc.id, call=giving)
    card = await foreseen(replace(large, reported=replace(large.reported, payment=call)))
    assert card.foresight == "It would go through: wallet -40 USDC."

    code = vyper.compile_code(TAKES_A_TENTH, output_formats=["bytecode_runtime"])
    world.anvil.call("anvil_setCode", world.usdc.id, code["bytecode_runtime"])
    mint = contract("play_token").mint(world.usdc.id, world.wallet(), 100 * USDC).fields()
    world.anvil.call("anvil_impersonateAccount", world.wallet())
    world.anvil.call("eth_sendTransactionSync", mint | {"from": world.wallet()})
    (alert,) = (await foreseen(large)).alerts
    assert alert.text == "The payee would end up with only 90 USDC of this."

    world.anvil.call("anvil_setCode", PAYEE, "0x60006000fd")  # it refuses everything
    card = await foreseen(await world.request(await world.spend("1", "ETH")))
    assert [alert.code for alert in card.alerts] == ["would_fail"]
