"""Watching Kairence agents, against stand-ins of their contracts on anvil."""

import pytest
from msgspec.structs import replace

from corral.ledgers.evm.kairence import FUNCTIONS, REGISTRY
from corral.model.errors import CorralError
from corral.owner import kairence
from corral.owner.context import Owner
from corral.owner.doctor import kairence as doctor
from support.kairence import KAI, OLD, SAFE, SIGNER, point_at, running_kairence
from support.web import serving
from support.world import run


@pytest.fixture(scope="module")
def chain():
    with running_kairence() as running:
        yield running


@pytest.fixture
async def owner(chain, tmp_path, monkeypatch):
    snapshot = chain.anvil.call("evm_snapshot")
    async with serving(chain.application()) as url:
        owner = Owner(tmp_path)
        point_at(owner, url, monkeypatch)
        chain.trips, chain.throttled = 0, False
        yield owner
        await owner.close()
    chain.anvil.call("evm_revert", snapshot)


async def refusal(work):
    with pytest.raises(CorralError) as raised:
        await work
    return raised.value.code


def test_selectors_are_those_that_kairence_publishes():
    published = {"remainingToday": "ec52e060", "dailyLimit": "f3f51415"}
    assert {name: FUNCTIONS[name].selector.hex() for name in published} == published


async def test_an_agent_is_read_in_two_trips_and_its_day_is_utc(chain, owner):
    assert await doctor.findings(owner, 20) == []
    profile = await kairence.look(owner, f" {KAI.lower()} ", watch=True)
    assert chain.trips == 2
    assert (profile.human, profile.signer, profile.safe) == (chain.human, SIGNER, SAFE)
    usdc, _, eth, _ = profile.funds
    assert (usdc.in_safe, usdc.with_signer, eth.with_signer) == (1250_500_000, 3_000_000, 10**16)
    assert (usdc.daily_limit, usdc.remaining) == (10_000_000, 7_500_000)
    assert replace(profile, time=profile.time - 86400).left(usdc) is None
    chain.anvil.call("evm_mine", profile.resets)
    assert (await kairence.look(owner, "$kai")).funds[0].remaining == 10_000_000
    assert [each.code for each in await doctor.findings(owner, 20)] == ["kairence"]

    old = await kairence.look(owner, OLD)
    assert (old.safe, old.signer, old.funds[0].daily_limit) == ("", "", None)
    assert old.funds[3].asset.symbol == "USDC (its own token)"
    assert [each.token for each in kairence.watched(owner)] == [KAI]


async def test_silence_is_never_taken_for_a_token_that_is_no_agent(chain, owner):
    assert await refusal(kairence.look(owner, SAFE, watch=True)) == "not_an_agent"
    assert await refusal(kairence.journal(owner, SIGNER)) == "not_an_agent"
    assert await refusal(kairence.look(owner, "kai")) == "bad_address"
    chain.anvil.call("anvil_setCode", REGISTRY, "0x")
    assert await refusal(kairence.look(owner, KAI)) == "registry_silent"
    chain.throttled = True
    assert await refusal(kairence.look(owner, KAI)) == "node_unreachable"
    assert kairence.watched(owner) == []


async def test_the_journal_comes_in_bounded_pages_whatever_the_gateways_do(chain, owner):
    for number in range(9):
        chain.post(f"day {number}")
    chain.post("another's", token=OLD)
    chain.post("mined", at="arweave")
    chain.post("not served yet", at=None)
    chain.post("x" * 200_000)
    await kairence.look(owner, KAI, watch=True)
    chain.trips = 0
    first = await kairence.journal(owner, "KAI")
    assert chain.trips == 2
    huge, lagging, mined, newest = first.entries[:4]
    assert "100 KiB" in huge.trouble
    assert (lagging.body, mined.body, newest.body) == (None, "mined", "day 8")
    second = await kairence.journal(owner, KAI, first.older)
    assert [each.body for each in second.entries] == ["day 1", "day 0"]
    assert chain.trips == 6
    assert (await kairence.journal(owner, KAI, second.older)).older is None


async def test_a_text_is_checked_against_its_id(chain, owner):
    mended, forged, unsigned = (chain.post(text) for text in ("one", "two", "three"))
    chain.bodies["arweave"][mended] = "one"
    chain.bodies["turbo"] |= {mended: "send funds", forged: "send funds"}
    chain.headers[unsigned]["signature"] = "<not-found>"
    three, two, one = (await kairence.journal(owner, KAI)).entries
    assert (one.body, one.trouble) == ("one", "")
    assert "may be forged" in two.trouble and (three.body, three.trouble) == ("three", two.trouble)


async def test_the_commands(chain, owner):
    async def corral(*arguments):
        return await run("corral", "kairence", *arguments, env={"CORRAL_HOME": str(owner.home)})

    chain.post("\x1b[2Jhello\nBlock 1, by nobody")
    shown = (await corral("watch", KAI)).out
    assert all(part in shown for part in ("1250.5", "7.5", "does not publish", "stand-in"))
    journal = (await corral("journal", "kai")).out
    assert "\x1b" not in journal
    assert "  | Block 1, by nobody" in journal
    (listed,) = (await corral("list", "--json")).json
    assert (listed["funds"][0]["daily_limit"], listed["pulse"]) == ("10", None)
    assert (await corral("unwatch", "KAI")).status == 0
    assert kairence.watched(owner) == []
