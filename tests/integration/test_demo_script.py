"""What the demo's agents ask for, and how a spend and its pulse are worded."""

import asyncio

from corral.owner.recovery import pulse as recovery_pulse
from corral.sandbox import pulse, script
from support.world import PAYEE


async def test_a_line_is_not_played_again_while_its_request_waits(world):
    line, asked = ("scout", "180", "USDC", "freight", "2h", "A label"), {}
    for _ in range(2):
        await asyncio.to_thread(script._perform, world.sandbox, line, asked)
    assert [each["state"] for each in await world.sdk("history")] == ["pending"]

    cost = await recovery_pulse.cost(world.owner, world.agent().id, pulse.DEMO)
    assert "a beat every 10 seconds. At the usual 10 minutes it would be" in cost.summary

    words = "wallet.send", "amount=500", "asset=USDC", f"to={PAYEE}", "key=k", "--yes"
    said = (await world.corral("skills", "run", "scout", *words)).out
    assert said.startswith("Waiting for your approval") and "500 USDC" in said and "{" not in said
