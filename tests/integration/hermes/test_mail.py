import asyncio
import time

import msgspec
import pytest

from corral.hermes import envelopes
from corral.hermes.archive import Message
from corral.hermes.editing import Change, change_biome, create_biome, publish_name
from corral.hermes.identity import Identity
from corral.hermes.mailbox import Mailbox
from corral.hermes.office import open_office
from corral.hermes.wire import Rejected
from corral.keys.evm import EvmKey
from corral.ledgers.evm import inbox
from corral.ledgers.evm.ens import set_records
from corral.ledgers.evm.inbox_courier import Courier
from corral.ledgers.evm.rpc import Rpc
from corral.model.errors import CorralError
from corral.sandbox import chain
from corral.sandbox.bank import Bank
from corral.sandbox.ens import play_mail_network
from support.ens import network
from support.world import until

ROOM = "team.example.eth"


def texts(box, peer=None):
    return [message.text for message in box.archive.messages(peer)]


async def post(box, to, blob):
    root = await box.office.blobs.put(blob) if isinstance(blob, bytes) else blob
    await box.office.courier.send(inbox.post(box.office.settings.inbox, to, root))


@pytest.mark.parametrize("subscribe", [True, False])
async def test_concurrent_sends_a_reorg_and_a_restart(town, subscribe):
    alice, bob = await town.person("alice"), await town.person("bob", subscribe=subscribe)
    sent = await asyncio.gather(*(alice.send(" Bob.Example.ETH ", str(n)) for n in range(8)))
    await until(lambda: len(texts(bob)) == 8)
    assert bob.office.follower.subscribed == subscribe
    assert [(each.peer, each.count) for each in bob.archive.threads()] == [(alice.me.name, 8)]

    snapshot = town.anvil.call("evm_snapshot")
    await alice.send(bob.me.name, "orphaned")
    await until(lambda: "orphaned" in texts(bob))
    town.anvil.call("evm_revert", snapshot)
    await alice.send(bob.me.name, "same height")
    town.anvil.call("evm_mine")
    await until(lambda: "same height" in texts(bob))

    await bob.close()
    await post(alice, bob.me.name, sent[0].root)
    await alice.send(bob.me.name, "while away", reply_to=sent[0].root)
    bob = await town.mailbox(bob.me, "bob")
    await until(lambda: "while away" in texts(bob))
    assert len(texts(bob)) == 11 and bob.archive.dropped() == {"duplicate": 1}
    with pytest.raises(CorralError, match=r"no addr or hermes\.pubkey or hermes\.inbox record"):
        await alice.send("nobody.example.eth", "hello")


async def test_junk_and_a_flood_are_counted_and_block_nobody(town):
    alice, mallory = await town.person("alice"), await town.person("mallory")
    bob = await town.person("bob", per_minute=4)
    for junk in ("0x" + "ab" * 32, b"[" * 9000, b"x" * 300_000):
        await post(mallory, bob.me.name, junk)
    await asyncio.gather(*(post(mallory, bob.me.name, b"%d" % n) for n in range(9)))
    await alice.send(bob.me.name, "honest")
    await until(lambda: texts(bob) == ["honest"] and sum(bob.archive.dropped().values()) == 11)
    assert bob.archive.dropped().keys() == {"malformed", "oversized", "flood"}
    assert bob.waiting() == {"new": 1, "held": 0}


async def test_removal_the_shared_past_and_two_laptops(town):
    owner, alice, bob, carol = [await town.person(n) for n in ("owner", "alice", "bob", "carol")]
    founding = Change(add=[alice.me.name, bob.me.name], goal="Ship", animus="Be kind")
    first = (await create_biome(owner, town.holder, ROOM, founding)).edition
    for box in (alice, bob, carol):
        await box.join(ROOM)
    await bob.send(ROOM, "before")

    def sent():
        return int(
            town.anvil.call("eth_getTransactionCount", town.holder.key.address, "latest"), 16
        )

    count = sent()
    await change_biome(owner, town.holder, ROOM, Change(remove=["BOB.example.eth"]))
    assert sent() == count + 1
    await until(lambda: [box.biomes()[0].doc.version for box in (alice, bob)] == [2, 2])
    await post(bob, ROOM, envelopes.seal(bob.me, (first.ref, first.key), "late", int(time.time())))
    await alice.send(ROOM, "after")
    await until(lambda: "after" in texts(owner) and owner.archive.dropped() == {"wrong_version": 1})
    await until(lambda: bob.archive.dropped().get("not_in_biome"))
    assert (texts(bob), texts(carol), await alice.animus(ROOM)) == (["before"], [], "Be kind")

    laptop = await town.mailbox(owner.me, "laptop"), town.courier(town.holder.key, "laptop")
    await asyncio.gather(
        change_biome(owner, town.holder, ROOM, Change(add=[carol.me.name], share_past=True)),
        change_biome(*laptop, ROOM, Change(remove=[alice.me.name], goal="Land")),
    )
    doc = (await owner.join(ROOM)).doc
    assert (doc.version, doc.goal, list(doc.roster)) == (4, "Land", [owner.me.name, carol.me.name])
    await until(lambda: sorted(texts(carol)) == ["after", "before"])


async def test_recovery_waits_for_a_yes_and_keeps_old_mail(town):
    owner, alice = await town.person("owner"), await town.person("alice")
    bob = await town.person("bob", vouchers=[owner.me.name])
    await create_biome(owner, town.holder, ROOM, Change(add=[alice.me.name, bob.me.name]))
    await bob.join(ROOM)
    await bob.send(alice.me.name, "to the old key")
    await alice.send(bob.me.name, "from the old key")
    await until(lambda: len(texts(bob)) == 2)

    reborn = Identity.of_epochs(alice.me.name, [alice.me.wallet, town.funded()])
    await publish_name(owner.office, town.holder, reborn, "# Scout")
    await alice.send(bob.me.name, "from a thief")
    new = await town.mailbox(reborn, "new")
    await new.send(bob.me.name, "back")
    await until(lambda: bob.waiting()["held"] == 1 and bob.archive.dropped())
    outcome = await change_biome(owner, town.holder, ROOM, Change(rotate=True))
    assert outcome.waiting == [reborn.name] and (await new.join(ROOM)).key is None

    (change,) = owner.pins.changes()
    owner.accept(change.offered)
    await change_biome(owner, town.holder, ROOM, Change())
    await until(lambda: new.biomes()[0].key and "back" in texts(bob))
    await new.recall_sent([alice.me.wallet.address])
    assert (
        sorted(texts(new)) == sorted(texts(bob)) == ["back", "from the old key", "to the old key"]
    )
    assert await new.anima() == "# Scout"


async def test_a_fresh_install_walks_history_past_the_logs(town):
    alice, bob = await town.person("alice"), await town.person("bob")
    for text in "abc":
        await alice.send(bob.me.name, text, thread="t")
    town.settings = msgspec.structs.replace(town.settings, lookback=0)
    fresh = await town.mailbox(bob.me, "fresh")
    await until(lambda: "c" in texts(fresh))
    await fresh.recall(next(m for m in fresh.archive.messages() if m.text == "c"))
    assert sorted(texts(fresh)) == ["a", "b", "c"]


async def test_every_bad_input_gets_its_safe_result(town, vectors):
    scenario, boxes = vectors["scenario"], {}
    biome = scenario["biome"]["name"]
    for name, keys in vectors["keys"]["identities"].items():
        key = EvmKey(bytes.fromhex(keys["walletKey"][2:]))
        boxes[name] = await town.person(name.split(".")[0], key)
    carrier, bob = boxes["mallory.example.eth"], boxes["bob.example.eth"]
    blobs, directory = carrier.office.blobs, carrier.office.directory
    for text in vectors["blobs"].values():
        await blobs.put(text.encode())
    final = scenario["biome"]["finalRecords"]
    for name, records in (("biomes.example.eth", {}), (biome, final)):
        for step in await directory.claim(name, town.holder.key.address, records):
            await town.holder.send(step)
    resolver = (await directory.control(biome)).resolver
    for box in boxes.values():
        await box.join(biome)

    async def arrive(box, name, root):
        head = int(town.anvil.call("eth_blockNumber"), 16)
        await box._receive(name, inbox.Post("", root, "", 1798890708, (head + 1, 0)))

    async def attempt(case, box, root):
        records = {"animus": {"biome.animus": root}, "anima": {"hermes.anima": root}}
        match case["kind"]:
            case "dm" | "biome-message":
                await arrive(box, box.me.name if case["kind"] == "dm" else biome, root)
            case "biome-doc":
                await town.holder.send(
                    set_records(biome, resolver, {"biome.root": root} | case["records"])
                )
                await box.join(biome)
            case "animus":
                await town.holder.send(set_records(biome, resolver, final | records["animus"]))
                await box.animus(biome)
            case "anima":
                await town.holder.send(set_records(box.me.name, resolver, records["anima"]))
                await box.anima()
            case "biome-manifest":
                for name in boxes:
                    await box.peers.current(name)
                like = {"root": root, "peer": biome, "text": "", "ts": 0, "biome_version": 3}
                await box.recall(Message(sender="owner.example.eth", history=root, **like))

    await arrive(bob, bob.me.name, scenario["dms"][0]["root"])
    for case in vectors["bad-input"]["cases"]:
        results = []
        for text in case["blobs"]:
            try:
                await attempt(case, boxes[case["reader"]], await blobs.put(text.encode()))
                results.append("deliver")
            except Rejected as error:
                results.append("duplicate" if error.code == "duplicate" else "reject")
        safe = {
            "accept": ["deliver"],
            "reject the first, deliver the second": ["reject", "deliver"],
            "drop as a duplicate of dms[0]": ["duplicate"],
        }
        assert results == safe.get(case["safe"], ["reject"]), case["name"]


async def test_the_stand_in_serves_on_py_evm(tmp_path):
    async with chain.serving() as url:
        rpc, key = Rpc(network(url, chain.CHAIN_ID)), EvmKey.generate()
        await Bank(rpc).give_coin(key.address, 10**20)
        settings = await play_mail_network(Courier(rpc, key, tmp_path), "a.eth", tmp_path / "b")
        await rpc.close()
        me = Identity.derive("me.a.eth", key)
        async with (
            open_office(settings, key, tmp_path) as office,
            Mailbox(tmp_path / "mail.db", me, office) as box,
        ):
            await publish_name(office, office.courier, me)
            await create_biome(box, office.courier, "room.a.eth", Change())
            await box.send("room.a.eth", "hello")
            await change_biome(box, office.courier, "room.a.eth", Change(rotate=True))
            async with Mailbox(tmp_path / "fresh.db", me, office) as fresh:
                await fresh.join("room.a.eth")
                await until(lambda: texts(fresh) == ["hello"])
