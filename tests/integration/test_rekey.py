"""Moving a living fleet to new words, on anvil and the Xahau stand-in."""

import socket
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import pytest
from msgspec.structs import replace

from corral.backup import sealing
from corral.hermes.editing import Change
from corral.keys.device import DeviceKeys
from corral.keys.evm import EvmKey
from corral.keys.owner import OwnerKeys
from corral.keys.words import new_words
from corral.ledgers import life
from corral.ledgers.evm import account as evm_account
from corral.ledgers.evm import deployment
from corral.ledgers.evm.custody import EvmCustody
from corral.ledgers.evm.ens import Directory
from corral.ledgers.interface import quietly
from corral.ledgers.xahau import treasury_codec as hook
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.reading import Ledger
from corral.model.brakes import Brakes, Rule
from corral.model.changes import Arm, SetSigner, Thaw
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.owner import alarms, approvals, chat, checking, fleet, freezing, nudge_book, wallets
from corral.owner.audit import reconciling
from corral.owner.audit import sealing as audit
from corral.owner.connection import Connection
from corral.owner.context import Owner
from corral.owner.doctor import alarms as doctor
from corral.owner.mail import biomes, messages, names
from corral.owner.mail.desk import at_desk
from corral.owner.memory import book as memory_book
from corral.owner.memory import checkpoints, restore
from corral.owner.payees.book import Book, Entry
from corral.owner.policy import brake_book
from corral.owner.rekey import moving, records
from corral.owner.signers import book as signers
from corral.owner.signers import managing, receiving
from corral.owner.xahau import accounts, registry, remarks
from corral.protocol.messages import ListDevices
from corral.sandbox.world import PASSPHRASE
from support.ens import PARENT, open_town
from support.recovery import destroy, hosting, recover
from support.world import PAYEE, USDC, playground, until


class Cut(BaseException):
    """Stands for a kill: nothing in the move catches it."""


def cut_after_each_transaction(patch):
    """On an EVM network before its outcome is known, and on Xahau before anything notes it."""
    submit = Account.submit

    async def unconfirmed(*_):
        raise Cut

    async def unnoted(*arguments):
        await submit(*arguments)
        raise Cut

    patch.setattr(evm_account, "_confirm", unconfirmed)
    patch.setattr(Account, "submit", unnoted)


def closed_url():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"http://127.0.0.1:{server.getsockname()[1]}"


async def code(awaitable):
    with pytest.raises(CorralError) as raised:
        await awaitable
    return raised.value.code


async def begin(owner):
    old, plan = owner.keys.owner, moving.plan(owner)
    assert all(name.startswith("sandbox") for name in plan.networks)
    await moving.begin(owner, plan, new_words(), PASSPHRASE)
    return old


async def finish(owner):
    report = await moving.resume(owner)
    assert report.finished, [step for step in report.steps if step.trouble]


@asynccontextmanager
async def empty_laptop(world, home, *networks):
    owner = Owner(home)
    try:
        owner.keys.vault.create(
            world.owner.keys.owner.words, PASSPHRASE, cheap=True, use_keyring=False
        )
        await owner.keys.unlock(PASSPHRASE)
        for network in networks:
            owner.store.save_network(network.name, network)
            await fleet.discover(owner, network.name)
        yield owner
    finally:
        await owner.close()


async def approved(world, amount, asset="USDC", to=PAYEE):
    request = await world.request(await world.spend(amount, asset, to))
    assert request.state is State.PENDING
    sent = await approvals.approve(world.owner, request, acknowledged=True)
    done = await approvals.outcome(world.owner, sent)
    return done.state


async def test_a_move_cut_off_again_and_again_leaves_the_old_words_nothing(
    anvil, tmp_path, monkeypatch
):
    async with playground(tmp_path, anvil, xahau=True) as world, hosting(tmp_path / "h") as host:
        owner, agent_id, network = world.owner, world.agent().id, world.sandbox.network
        await owner.links.get(agent_id)
        book = await registry.install(owner)
        await registry.register(owner, await registry.quote(owner, agent_id))
        await world.sdk("call", "remarks.write", values={"plan": "north", "oath": "kept"})
        await world.sdk("call", "remarks.seal", name="oath")
        Path(world.agent().info.workspace, "note").write_text("from before")
        before = await checkpoints.backup(owner, agent_id)
        Book(owner).write([], [Entry("Ada", PAYEE, None, ())])
        await chat.send(owner, agent_id, "hello")
        url, careful = b"json://127.0.0.1:9/", Brakes(Rule(77, 600))
        sealed = owner.keys.owner.seal(nudge_book.PURPOSE, url)
        nudge_book.take(owner.store, {"": nudge_book.Setting(1, "json", sealed, 3600)})
        brake_book.write(owner.store, owner.keys.owner, agent_id, careful)
        await checking.refresh(owner, [world.agent()])
        await audit.seal(owner)
        main, era = (
            accounts.address(owner),
            (await checking.current_view(owner, agent_id, None)).era,
        )

        old = await begin(owner)
        assert [finding.code for finding in doctor.findings(owner)] == ["rekey"]
        assert await code(wallets.change(owner, agent_id, None, [Thaw()])) == "moving_words"
        with monkeypatch.context() as patch:
            cut_after_each_transaction(patch)
            cuts = 0
            while records.unfinished(owner):
                with suppress(Cut):
                    await moving.resume(owner)
                if (cuts := cuts + 1) == 3:  # the wallet is promised, and not yet accepted
                    patch.undo()
                    owner.keys.lock()
                    (frozen,) = await freezing.freeze(owner, [world.agent()])
                    assert frozen.ledger
                    await owner.keys.unlock(PASSPHRASE)
                    cut_after_each_transaction(patch)
                assert cuts < 50, records.need(owner).troubles
            assert cuts > 20
        assert [each.trouble for each in await reconciling.reconcile(owner)] == ["", ""]
        assert not alarms.standing(owner)
        kept = nudge_book.read(owner.store)[""].sealed
        assert owner.keys.owner.open(nudge_book.PURPOSE, kept) == url
        owner.store.save_fact(f"brakes/{agent_id}", {})  # as on a laptop with only the new words
        assert brake_book.learn(owner.store, owner.keys.device, world.agent()).brakes == careful
        assert not (await audit.verify(owner)).fault
        assert Book(owner).named("Ada")
        assert [each.author for each in chat.messages(owner, agent_id)] == [chat.Author.OWNER]
        assert (await checking.current_view(owner, agent_id, None)).era > era + 1
        custody, xahau = await owner.custody(network.name), await accounts.custody(owner)
        assert await custody.balance(old.evm.address) < 10**15
        assert await custody.balance(old.evm.address, world.usdc) == 0

        anvil.call("anvil_setBalance", old.evm.address, hex(10**18))
        thief = EvmCustody(network, old.evm.address, tmp_path / "thief")
        assert await code(thief.change(old, world.wallet(), [Thaw()], quietly)) == "reverted"
        await thief.close()
        treasury, masters = world.treasury(), old.xahau
        for key in (
            *(masters.key(), masters.treasury(0)),
            *(masters.identity(treasury), masters.key("registry/0")),
        ):
            with closing(Account(xahau.client, key, tmp_path / "thief")) as account:
                assert await code(account.do(hook.invoke(world.treasury(), "F", {}))) == "wrong_key"
        config = await (await Ledger.latest(xahau.client)).known_config(treasury)
        assert config.approver.hex().upper() == owner.keys.owner.xahau.approver.public
        daemon = world.agent().route, bytes.fromhex(world.agent().daemon_key)
        assert await code(Connection.open(*daemon, DeviceKeys.generate(old, "x"))) == "other_owner"

        await freezing.unfreeze(owner, [world.agent()])
        assert await approved(world, "60") is State.SETTLED
        assert world.balance() == 60 * USDC
        assert accounts.address(owner) == main
        assert await approved(world, "120", "XAH", main) is State.SETTLED
        await world.sdk("call", "remarks.write", values={"plan": "south"})
        memory = await remarks.read(owner, agent_id)
        assert (memory.values, memory.sealed) == ({"plan": "south", "oath": "kept"}, ("oath",))
        Path(world.agent().info.workspace, "note").write_text("from after")
        after = await checkpoints.backup(owner, agent_id)
        newest = (await restore.find(owner, agent_id, after.id)).checkpoint
        with pytest.raises(CorralError, match="do not open"):
            sealing.unseal(newest, memory_book.secret(old, agent_id))

        late = await xahau.create(owner.keys.owner, "late", [], quietly)
        assert late.address == owner.keys.owner.xahau.treasury(1).address
        await begin(owner)
        await finish(owner)
        assert (await registry.make_permanent(owner, book.address)).permanent
        destroy(world)
        async with empty_laptop(world, tmp_path / "laptop", world.xahau, network) as restored:
            assert not records.latest(restored)
            await recover(restored, host, agent_id, force=True, checkpoint=before.id)
            agent = restored.agent(agent_id)
            assert Path(agent.info.workspace, "note").read_text() == "from before"
            view = await checking.current_view(restored, agent_id, world.xahau.name)
            assert view.signer == agent.info.signer
            assert (await remarks.read(restored, agent_id)).values["plan"] == "south"


async def test_names_biomes_and_a_daemon_that_is_away(anvil, tmp_path):
    async with playground(tmp_path, anvil, ("scout", "scribe")) as world:
        owner, network = world.owner, world.sandbox.network
        async with open_town(tmp_path / "town", anvil) as town:  # ENS's own contracts
            directory = Directory(town.rpc, town.settings.registry)
            giving = await directory.control("eth"), "example", owner.keys.vault.owner_address
            await town.holder.send(directory.subname(*giving))
        await names.set_up(owner, replace(town.settings, network=network), PARENT)
        for agent in owner.store.agents():
            await names.give(owner, agent.id)
        await names.set_anima(owner, world.agent().id, "Be brief.")
        await biomes.create(owner, "council", Change(add=["scout", "scribe"], animus="Vet them."))
        await messages.send(owner, "council", "Before.")
        world.kill("scribe")

        old = await begin(owner)
        anvil.call("anvil_setBalance", old.evm.address, "0x0")
        poor = await moving.resume(owner)
        assert f"{poor.new} has too little ETH" in poor.steps[0].trouble
        anvil.call("anvil_setBalance", poor.new, hex(10**19))
        ran = await world.corral("rekey", "resume", "--json")
        failed = [step["key"] for step in ran.json["steps"] if step["state"] == "failed"]
        assert (ran.status, failed) == (1, ["daemons", "mail"])
        assert "scribe" in alarms.standing(owner)[0].text

        await world.restart("scribe")
        await owner.start()
        await until(lambda: records.need(owner).finished)
        async with at_desk(owner) as desk:
            for name in ("", "owner.", "scout.", "council."):
                assert (
                    await desk.office.directory.control(name + PARENT)
                ).owner == poor.new.lower()
            room = desk.box.rooms.room(f"council.{PARENT}")
            assert room.current.doc.roster[desk.setup.name] == desk.box.me.pubkey
            assert len(set(room.keys.values())) == 2
            assert await desk.box.animus(f"council.{PARENT}") == "Vet them."
        assert await names.anima(owner, world.agent().id) == "Be brief."
        await messages.send(owner, "council", "After.")

        async def heard():
            return "After." in str(await world.sdk("call", "mail.read", agent="scribe"))

        await until(heard)
        async with empty_laptop(world, tmp_path / "laptop", network) as restored:
            assert await names.find(restored)
            async with at_desk(restored) as desk:
                await desk.catch_up()
                assert {each.text for each in desk.box.archive.messages()} == {"Before.", "After."}


async def test_the_cli_moves_under_an_open_app_and_a_lost_laptop_is_no_loss(world, tmp_path):
    owner, agent_id, file = world.owner, world.agent().id, tmp_path / "words"
    assert (await world.corral("rekey", "resume", "--json")).code == "no_move"
    plan = moving.plan(owner)
    assert await code(moving.begin(owner, plan, new_words(), "not it")) == "wrong_passphrase"
    assert await code(moving.begin(owner, plan, owner.keys.owner.words, PASSPHRASE)) == "same_words"
    await owner.start()
    await owner.links.get(agent_id)
    ran = await world.corral("rekey", "start", "--words-file", file, "--yes")
    assert ran.status == 0, ran.out + ran.err
    assert OwnerKeys(file.read_text().strip()).evm.address in ran.out
    await until(lambda: not owner.keys.unlocked)
    await owner.keys.unlock(PASSPHRASE)
    assert await approved(world, "60") is State.SETTLED

    def cut(step):
        if step.key == "records":
            raise Cut

    await begin(owner)
    with pytest.raises(Cut):
        await moving.resume(owner, at_step=cut)
    async with empty_laptop(world, tmp_path / "laptop", world.sandbox.network) as restored:
        assert records.unfinished(restored)
        await finish(restored)
        assert await (await restored.links.get(agent_id)).ask(ListDevices(), list[bytes])
        assert memory_book.in_use(restored.store) == memory_book.in_use(owner.store) != []


async def test_a_failing_node_a_strange_signer_and_a_chain_without_the_shared_deployer(
    anvil, tmp_path
):
    anvil.call("anvil_setCode", deployment._SHARED_DEPLOYER, "0x")
    async with playground(tmp_path, anvil) as world:
        owner, agent_id, network = world.owner, world.agent().id, world.sandbox.network
        assert world.agent().wallets[0].factory != deployment.shared_address()
        stranger = OwnerKeys(new_words()).evm.address
        await wallets.change(
            owner, agent_id, None, [SetSigner(stranger, 0, 1), Arm(stranger, 0, 0, 9)]
        )
        await begin(owner)
        owner.store.save_network(network.name, replace(network, nodes=(closed_url(),)))
        assert (await moving.resume(owner)).steps[0].state == "failed"
        owner.store.save_network(network.name, network)

        # The device has no coin, and the wallet still obeys the old words.
        anvil.call("anvil_setBalance", owner.keys.device.evm.address, "0x0")
        assert (await freezing.freeze(owner, [world.agent()]))[0].ledger
        report = await moving.resume(owner)
        assert sum(stranger in each.what for each in report.leftovers) == 2
        assert not (await life.read(network, world.wallet(), agreed=True)).starter
        async with empty_laptop(world, tmp_path / "laptop", network) as restored:
            assert restored.wallet(agent_id).view.owner == report.new


async def test_a_stronger_key_keeps_its_wallet_and_lists_the_new_words(world, tmp_path):
    owner, agent_id, network = world.owner, world.agent().id, world.sandbox.network
    key = EvmKey.generate()

    async def sign():
        (signing,) = signers.waiting(owner)
        await receiving.receive(owner, key.sign_typed(signing.to_sign.full).hex())

    signer = await managing.add(owner, "offline", "drawer", address=key.address)
    await managing.hand_over(owner, agent_id, network.name, signer)
    await sign()
    old = await begin(owner)
    assert not (await moving.resume(owner)).finished
    await sign()
    await finish(owner)
    custody, factory = await owner.custody(network.name), owner.wallet(agent_id).factory
    assert not await custody.lists(factory, key.address, old.evm.address)
    async with empty_laptop(world, tmp_path / "laptop", network) as restored:
        assert restored.wallet(agent_id).view.owner == key.address
