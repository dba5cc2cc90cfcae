"""What a sandbox and the demo do for their agents."""

import asyncio
import re

from corral.ledgers import loader
from corral.owner import networks
from corral.owner.context import Owner
from corral.owner.mail import biomes, quorum, thinking, views
from corral.protocol.work import Harness
from corral.sandbox import biome_demo, mail
from corral.sandbox.chain import Chain
from corral.sandbox.world import PASSPHRASE
from support.recovery import hosting, lose, recover
from support.world import until


async def test_a_vote_and_its_script_outlive_the_agent_and_the_laptop(world, tmp_path):
    owner, scout = world.owner, world.agent()
    await mail.add_to(world.sandbox)
    owner.store.poll()
    await biomes.create(owner, "room", biomes.Change(add=["scout"]))
    assert re.fullmatch(r"0\.0{0,3}\d{1,3} ETH", views.overview(owner).agents[0].fees)
    asked = await quorum.ask(owner, "room", "Lunch?")
    done = [each async for each in quorum.follow(owner, asked.id)][-1]
    assert done.tally.agree == 1

    async def scripted():
        return (await thinking.read(owner, scout.id)).method == "script"

    await thinking.choose(owner, scout.id, Harness())  # as the ledger alone would leave it
    other = Owner(tmp_path / "other")
    async with hosting(tmp_path / "spare") as host, world.sandbox.acting() as demo:
        keeping = asyncio.create_task(biome_demo.keep_scripted(demo))
        try:
            await lose(world)
            await recover(owner, host, scout.id, force=True)
            await until(scripted)

            words = owner.keys.need_owner().words
            other.keys.vault.create(words, PASSPHRASE, cheap=True, use_keyring=False)
            await other.keys.unlock(PASSPHRASE)
            other.store.save_network("sandbox", world.sandbox.network)
            other.store.save_agent(owner.agent(scout.id))
            await quorum.catch_up(other)
            assert quorum.questions(other) == [done]
        finally:
            keeping.cancel()
            await asyncio.wait([keeping])
            await other.close()


async def test_only_a_development_chain_is_play_money_by_default(world, monkeypatch):
    for chain, play in ((1337, True), (84532, True), (1, False), (137, False)):

        async def served(*_, chain=chain):
            return chain

        monkeypatch.setattr(loader, "chain_id", served)
        added = await networks.add(world.owner, f"own {chain}", [world.anvil.url])
        assert added.testnet is play


def test_the_built_in_chain_overrides_code_for_one_call_as_a_simulation_needs():
    chain, address = Chain(), "0x" + "12" * 20

    def call(*overrides):
        params = [{"to": address}, "latest", *overrides]
        return chain.answer({"method": "eth_call", "params": params})

    assert call({address: {"code": "0x602a6000526001601ff3"}})["result"] == "0x2a"
    assert call()["result"] == "0x"
    assert "error" in call({address: {"balance": "0x1"}})
