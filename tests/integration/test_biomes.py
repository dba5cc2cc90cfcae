import asyncio

import pytest

from corral.hermes import envelopes, wire
from corral.hermes.editing import publish_name
from corral.hermes.identity import Identity
from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.owner.mail import biomes, names
from corral.owner.mail import messages as mail
from corral.owner.mail import views as mail_views
from corral.owner.mail.biomes import Change
from corral.sandbox.world import PASSPHRASE
from support.mail import heard, mail_playground, owners_texts, skill, texts
from support.world import until

ROOM, SCOUT, SCRIBE, EVE = (f"{each}.example.eth" for each in ("room", "scout", "scribe", "eve"))


async def refusal(work):
    with pytest.raises(CorralError) as caught:
        await work
    return caught.value


def members(biome):
    return {each.name: each for each in biome.members}


async def test_the_owner_decides_who_reads_a_room(tmp_path, anvil):
    async with mail_playground(tmp_path, anvil, ("scout", "scribe")) as world:
        owner, eve = world.owner, await world.town.person("eve")
        wish = Change(add=[" Scout ,EVE.example.eth"], goal="Plan", animus="Be brief, quince")
        made = await biomes.create(owner, " Room ", wish)
        assert members(made.biome)[SCOUT].agent_id == world.agent().id
        assert not members(made.biome)[EVE].agent_id and not made.warnings
        await eve.join(ROOM)
        await mail.send(owner, "room", "first persimmon")
        await heard(world, "first persimmon")

        await biomes.change(owner, ROOM, Change(add=["scribe"]))
        await skill(world, "mail.send", to=ROOM, text="second")
        await heard(world, "second", "scribe")
        assert await texts(world, "scribe") == ["second"]
        await biomes.change(owner, ROOM, Change(add=["scribe"], share_past=True))
        await heard(world, "first persimmon", "scribe")

        await until(lambda: len(eve.archive.messages(ROOM)) == 2)
        before = int(anvil.call("eth_blockNumber"), 16)
        removed = await biomes.change(owner, ROOM, Change(remove=[EVE, "scribe"]))
        assert int(anvil.call("eth_blockNumber"), 16) == before + 1
        assert removed.biome.animus == "Be brief, quince"
        sent = await skill(world, "mail.send", to=ROOM, text="third")
        await until(lambda: eve.archive.dropped().get("not_in_biome"))
        envelope, _ = envelopes.read(await eve.office.blobs.get(sent["root"]))
        keys = eve.rooms.room(ROOM).keys.values()
        assert len(keys) == 3
        with pytest.raises(wire.Rejected):
            wire.unlock(keys, envelope.nonce, envelope.ciphertext)
        assert await owners_texts(owner, ROOM) == ["first persimmon", "second", "third"]
        assert "third" not in await texts(world, "scribe")
        assert (await names.state_of(owner, world.agent().id)).dropped == {}

        on_disk = b"".join(each.read_bytes() for each in owner.home.rglob("*") if each.is_file())
        assert not any(secret in on_disk for secret in (b"persimmon", b"quince", *keys))

        for code, wish in [
            ("not_a_member", Change(remove=["scuot"])),
            ("owner_stays", Change(remove=["owner"])),
            ("missing_records", Change(add=["nobody.example.eth"])),
            ("bad_ens_name", Change(add=["a b.eth"])),
        ]:
            assert (await refusal(biomes.change(owner, ROOM, wish))).code == code
        assert (await refusal(biomes.create(owner, "room", Change()))).code == "biome_exists"
        assert (await refusal(biomes.create(owner, "scout", Change()))).code == "name_taken"


async def test_changed_keys_wait_and_a_second_laptop_finds_everything(tmp_path, anvil):
    async with mail_playground(tmp_path, anvil) as world:
        owner, town = world.owner, world.town
        eve, bob, _ = [await town.person(each) for each in ("eve", "bob", "amy")]
        await biomes.create(owner, "room", Change(add=["scout", "eve"]))
        await mail.send(owner, "bob", "from the old laptop")
        await bob.send("owner.example.eth", "to any laptop")

        await publish_name(eve.office, town.holder, Identity.derive(EVE, town.funded()))
        rotated = await biomes.change(owner, "room", Change(rotate=True))
        shown = members(rotated.biome)[EVE]
        assert shown.key_changed and not shown.holds_key and EVE in rotated.warnings[0]
        (change,) = mail_views.overview(owner).key_changes
        assert (await refusal(names.accept(owner, EVE, change.pinned))).code == "keys_differ"
        await names.accept(owner, EVE, change.offered.upper())
        assert members(mail_views.overview(owner).biomes[0])[EVE].holds_key

        other = Owner(tmp_path / "other")
        try:
            words = owner.keys.need_owner().words
            other.keys.vault.create(words, PASSPHRASE, cheap=True, use_keyring=False)
            await other.keys.unlock(PASSPHRASE)
            other.store.save_network("sandbox", world.sandbox.network)
            other.store.save_agent(world.agent())
            assert await names.find(other)
            found = mail_views.overview(other)
            assert [each.name for each in (*found.agents, *found.biomes)] == [SCOUT, ROOM]
            assert await owners_texts(other, "bob") == ["from the old laptop", "to any laptop"]

            await asyncio.gather(
                biomes.change(owner, ROOM, Change(add=["bob"], remove=["eve"])),
                biomes.change(other, ROOM, Change(add=["amy"], goal="Both")),
            )
        finally:
            await other.close()
        room = await biomes.look(owner, ROOM)
        labels = {name.partition(".")[0] for name in members(room)}
        assert (labels, room.goal) == ({"owner", "scout", "bob", "amy"}, "Both")
