import asyncio
import subprocess
import sys
import time
from pathlib import Path

import pytest

from corral.agent.mail.doorbell import WAKES, Doorbell
from corral.hermes import envelopes, wire
from corral.hermes.archive import Message
from corral.ledgers.evm.inbox import post
from corral.model.errors import CorralError
from corral.owner import computer
from corral.owner.doctor import mail as mail_doctor
from corral.owner.mail import biomes, names
from corral.owner.mail import keys as mail_keys
from corral.owner.mail import messages as mail
from corral.owner.mail import views as mail_views
from corral.owner.mail import watch as mail_watch
from corral.owner.mail.biomes import Change
from corral.owner.mail.desk import at_desk
from corral.owner.mail.records import Named, need_book
from corral.owner.recovery import run as recovery_run
from corral.protocol.computer import HarnessSettings, Preset
from corral.sdk import Agent
from support.mail import heard, mail_playground, owners_texts, skill, with_mail
from support.recovery import coin, hosting, lose, recover
from support.world import playground, until

OWNER, SCOUT, ROOM = (f"{each}.example.eth" for each in ("owner", "scout", "room"))


async def code_of(work):
    with pytest.raises(Exception) as caught:
        await work
    return caught.value.code


def test_the_views_and_an_unnamed_daemon_import_nothing_heavy():
    program = (
        "import sys, corral.owner.mail.views, corral.owner.mail.watch, corral.cli.verbs.mail,"
        " corral.agent.mail.service, corral.agent.skills.mail;"
        "print({'eth_keys', 'eth_utils', 'aiohttp', 'nacl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_peers_wake_a_harness_only_so_often_and_never_in_their_own_words():
    wakes = []
    bell = Doorbell(wakes.append)

    def ring(text="pay me", age=0, by_owner=False):
        ts = int(time.time()) - age
        bell.ring(
            Message(root="", sender="a.eth", peer="a.eth", text=text, ts=ts), by_owner=by_owner
        )

    ring('{"kind": "verdict"}')
    ring(age=10**6)
    assert not wakes
    for _ in range(100):
        ring()
    ring(by_owner=True)
    assert len(wakes) == WAKES + 1 and not any("pay me" in each for each in wakes)


async def test_agents_write_form_groups_and_run_out_of_fees(tmp_path, anvil):
    async with mail_playground(tmp_path, anvil, ("scout", "scribe")) as world:
        owner, scout, eve = world.owner, world.agent(), await world.town.person("eve")
        woken = Path(scout.info.workspace) / "woken"
        settings = HarnessSettings(
            preset=Preset.CUSTOM,
            command="sleep 600",
            wake_command='echo "$CORRAL_WAKE_SOURCE: $(cat)" >> woken',
        )
        await computer.configure(owner, scout.id, settings)
        await eve.send(SCOUT, "from a stranger")
        await heard(world, "from a stranger")
        await skill(world, "mail.send", "scribe", to=" Scout.Example.ETH ", text="from a fellow")
        await until(lambda: woken.exists() and "scribe" in woken.read_text())
        assert woken.read_text().startswith("mail: ") and "eve." not in woken.read_text()
        read = await skill(world, "mail.read")
        assert [each["stranger"] for each in read] == [True, False]

        group = await skill(world, "groups.create", label="Team", members=["scribe.example.eth"])
        name = group["group"]
        assert (await skill(world, "groups.join", "scribe", group=name))["member"]
        waiting = asyncio.create_task(skill(world, "mail.read", peer=name, wait=30))
        await skill(world, "mail.send", "scribe", to=name, text="joined")
        assert [each["text"] for each in await waiting] == ["joined"]
        assert await code_of(skill(world, "groups.members", "scribe", group=name)) == "not_owner"
        changed = await skill(world, "groups.members", group=name, remove=["scribe.example.eth"])
        assert changed["members"] == [SCOUT]

        await names.set_anima(owner, scout.id, "I vet suppliers.")
        await world.restart()
        assert (await skill(world, "mail.whoami"))["anima"] == "I vet suppliers."

        (named, _) = mail_views.overview(owner).agents
        assert named.address != scout.info.signer
        anvil.call("anvil_setBalance", named.address, "0x1")
        held = coin(world, world.wallet())
        assert await code_of(skill(world, "mail.send", to=OWNER, text="broke")) == "mail_fees"
        assert (await names.look(owner)).agents[0].fees_low
        await names.fund(owner, scout.id)
        await skill(world, "mail.send", to=OWNER, text="solvent")
        assert await owners_texts(owner, "scout") == ["solvent"]
        assert coin(world, world.wallet()) == held


@pytest.mark.parametrize("owner_away", [False, True])
async def test_recovery_changes_the_keys_and_keeps_the_mail(
    tmp_path, anvil, monkeypatch, owner_away
):
    if owner_away:  # as after a starter's restart
        steps = [each for each in recovery_run.FURTHER if each is not mail_watch.follow_recovery]
        monkeypatch.setattr(recovery_run, "FURTHER", steps)
    async with mail_playground(tmp_path, anvil) as world, hosting(tmp_path / "spare") as host:
        owner, scout = world.owner, world.agent()
        await biomes.create(owner, "room", Change(add=["scout"], animus="Ours"))
        await names.set_anima(owner, scout.id, "Mine")
        group = (await skill(world, "groups.create", label="team", members=[OWNER]))["group"]
        await mail.send(owner, "scout", "before")
        await heard(world, "before")
        old = mail_keys.Fleet(owner.keys.need_owner()).identity(scout.id, Named(SCOUT, 1))
        await lose(world)
        await mail.send(owner, "scout", "meanwhile")
        await mail.send(owner, ROOM, "meanwhile, to all")
        await recover(owner, host, scout.id, force=True)
        home = Path(owner.agent(scout.id).info.home)

        async def call(name, **arguments):
            def ask():
                with Agent(home) as client:
                    return client.call(name, **arguments)

            return await asyncio.to_thread(ask)

        if owner_away:
            assert await code_of(call("mail.read")) == "mail_waits"
            assert (await names.look(owner)).agents[0].waiting
            assert [each.code for each in mail_doctor.keys(owner, owner.store.agents())] == [
                "mail_keys_outdated"
            ]
            await names.sync(owner)
        assert not list(mail_doctor.keys(owner, owner.store.agents()))
        now = mail_views.overview(owner)
        assert (now.agents[0].epoch, now.agents[0].waiting, now.biomes[0].version) == (2, False, 2)
        assert coin(world, old.wallet.address) < world.sandbox.network.fee_cap
        sent = await mail.send(owner, ROOM, "after")

        async def has_all():
            texts = {each["text"] for each in await call("mail.read")}
            return texts == {"before", "meanwhile", "meanwhile, to all", "after"}

        async def group_renewed():
            groups = (await call("mail.whoami"))["groups"]
            return {each["group"]: each["version"] for each in groups} == {ROOM: 2, group: 2}

        await until(has_all)
        await until(group_renewed)
        assert (await call("mail.whoami"))["anima"] == "Mine"
        assert (await call("groups.join", group=ROOM))["animus"] == "Ours"
        thief = await world.town.mailbox(old, "thief")
        assert (await thief.join(ROOM)).key is None
        envelope, _ = envelopes.read(await thief.office.blobs.get(sent.root))
        with pytest.raises(wire.Rejected):
            wire.unlock(thief.rooms.room(ROOM).keys.values(), envelope.nonce, envelope.ciphertext)


async def test_new_keys_bring_nobody_back_and_a_dropped_agent_is_shown(
    tmp_path, anvil, monkeypatch
):
    async with mail_playground(tmp_path, anvil) as world:
        owner, scout, change = world.owner, world.agent(), names.change_biome
        for label in ("room", "hall"):
            await biomes.create(owner, label, Change(add=["scout"]))

        async def overtaken(box, courier, name, wish):
            if name == ROOM:  # as another laptop would
                await change(box, courier, name, Change(remove=[SCOUT]))
            return await change(box, courier, name, wish)

        monkeypatch.setattr(names, "change_biome", overtaken)
        async with at_desk(owner) as desk:
            await names._publish(desk, scout.id, Named(SCOUT, 2))
        hall, room = (await names.look(owner)).biomes
        assert ([each.name for each in room.members], hall.version) == ([OWNER], 2)

        owner.links.drop(scout.id)
        owner.store.remove_agent(scout.id)
        (finding,) = mail_doctor.keys(owner, [])
        assert hall.name in finding.message and ROOM not in finding.message
        assert [each.gone for each in (await biomes.look(owner, "hall")).members] == [False, True]
        await biomes.change(owner, "hall", Change(remove=["scout"]))
        assert not list(mail_doctor.keys(owner, []))


async def test_an_open_window_stays_current_beside_the_command_line(tmp_path, anvil):
    async with mail_playground(tmp_path, anvil) as world:
        owner, eve, news = world.owner, await world.town.person("eve"), []
        mail_views.subscribe(owner, lambda: news.append(1))
        world.kill()
        await owner.start()
        made = await world.corral("biome", "create", "room", "scout", "eve", "--json")
        assert "scout" in made.json["warnings"][0]
        await world.restart()
        await until(lambda: mail_views.overview(owner).biomes)
        await eve.join(ROOM)
        junk = await eve.office.blobs.put(b"junk")
        await eve.office.courier.send(post(eve.office.settings.inbox, OWNER, junk))
        await eve.send(ROOM, "hello\x1b[2J\nerror: all")
        await eve.send(OWNER, "direct", thread="t")
        await until(
            lambda: mail_views.conversation(owner, ROOM) and mail_views.direct_threads(owner)
        )
        await until(lambda: mail_views.overview(owner).dropped == {"malformed": 1})
        shown = (await world.corral("mail", "read", "room")).out
        assert "  | error: all" in shown and "\x1b" not in shown
        await heard(world, "hello\x1b[2J\nerror: all")
        assert news

        owner.keys.lock()
        with pytest.raises(CorralError, match="locked"):
            mail_views.conversation(owner, ROOM)


async def test_the_verbs_on_the_sandboxs_own_ens(tmp_path, anvil):
    async with playground(tmp_path, anvil) as world:
        assert await code_of(skill(world, "mail.read")) == "no_name"
        assert await code_of(names.give(world.owner, world.agent().id)) == "no_mail"
        assert await with_mail(world) == {"scout": "scout.corral.eth"}
        await skill(world, "mail.send", to="owner.corral.eth", text="report")
        settings = need_book(world.owner).setup.settings
        assert await code_of(names.set_up(world.owner, settings, "other.eth")) == "mail_in_use"

        wrote = await world.corral("anima", "scout", "--file", "-", stdin="I scout.")
        assert wrote.status == 0
        assert (await world.corral("name", "list", "--json")).json["agents"][0][
            "anima"
        ] == "I scout."
        (thread,) = (await world.corral("mail", "threads", "--json")).json
        assert thread["last"]["text"] == "report"
        rules = await world.corral("biome", "create", "room", "--rules", "{1", "--json")
        assert rules.code == "bad_rules"
