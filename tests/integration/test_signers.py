"""Wallets that a hardware wallet, an offline key or a Safe owns: a real ledger, a real daemon."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from msgspec.structs import replace

from corral.keys.evm import EvmKey
from corral.keys.words import new_words
from corral.ledgers.evm import wallet_codec
from corral.ledgers.evm.custody import EvmCustody
from corral.ledgers.interface import Order, quietly
from corral.model.changes import Thaw, Withdraw
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.model.spends import Approval, State
from corral.owner import approvals, checking, fleet, freezing, wallets
from corral.owner.context import Owner
from corral.owner.signers import book, cosigning, directory, managing, papers, receiving
from corral.owner.signers.papers import Paper
from corral.sandbox.world import PASSPHRASE
from corral.tasks import Tasks
from support.hardware import plugged_in
from support.recovery import hosting, lose, pass_time, recover, spare_fixture  # noqa: F401
from support.safe import Safe
from support.world import PAYEE, USDC, run


async def refused(code, work):
    with pytest.raises(CorralError) as caught:
        await work
    assert caught.value.code == code, caught.value.message
    return caught.value


async def needed(work):
    return (await refused("signature_needed", work)).signing


@asynccontextmanager
async def laptop(world, folder, words=None, *, online=True):
    other = Owner(folder)
    try:
        other.keys.vault.create(words or new_words(), PASSPHRASE, cheap=True, use_keyring=False)
        await other.keys.unlock(PASSPHRASE)
        if online:
            other.store.save_network("sandbox", world.sandbox.network)
        yield other
    finally:
        await other.close()


def view(world):
    return checking.current_view(world.owner, world.agent().id, None)


async def asked(world, amount):
    return await world.request(await world.spend(amount))


async def settled(world, request):
    return (await approvals.outcome(world.owner, request)).state is State.SETTLED


async def test_a_hardware_wallet_owns_and_the_words_only_watch_and_tighten(
    world, spare, tmp_path, monkeypatch
):
    owner, agent, words = world.owner, world.agent(), world.owner.keys.need_owner()
    with plugged_in("trezor", monkeypatch) as trezor, plugged_in("ledger", monkeypatch) as ledger:
        ledger.seed = b"another"
        key = await managing.add(owner, "trezor")
        before, trezor.refuses = await view(world), True
        await refused("device_refused", managing.hand(owner, key, None))
        assert (await view(world)).nonce == before.nonce
        assert not book.for_new(owner, world.sandbox.network)
        trezor.refuses = False
        await managing.hand(owner, key, None)
        assert (await view(world)).owner == key.address

        # The words by themselves, past the app.
        bare = EvmCustody(world.sandbox.network, words.evm.address, owner.home)
        taking = [Withdraw(world.usdc.id, PAYEE, None)]
        await refused("reverted", bare.change(words, world.wallet(), taking, quietly))
        await bare.close()

        request, trezor.refuses = await asked(world, "75"), True
        await refused("device_refused", approvals.approve(owner, request))
        trezor.refuses, prompts = False, len(trezor.shown)

        async def by_itself():
            return await asyncio.gather(approvals.approve(owner, request), return_exceptions=True)

        (outcome,) = await Tasks().persist(by_itself)
        assert (outcome.code, len(trezor.shown)) == ("not_asked", prompts)
        assert await settled(world, await approvals.approve(owner, request))
        assert int.from_bytes(trezor.shown[-1]["amount"]) == world.balance() == 75 * USDC
        plan = await wallets.plan_withdrawal(owner, agent.id, None, "5", "USDC")
        await wallets.withdraw(owner, plan)
        assert world.balance(key.address) == 5 * USDC  # and not back within the words' reach

        # Whoever has the words can write the page of keys, but not choose who gets new wallets.
        network, factory = world.sandbox.network, owner.wallet(agent.id).factory
        ours = book.signers(owner)
        planted = book.Signer("board", "safe", PAYEE, chain_id=network.chain_id, for_new=True)
        book.save_signers(owner, [*ours, planted])
        await directory.write(owner, network.name, factory)
        book.save_signers(owner, ours)
        await directory.learn(owner, words, network, factory)
        assert book.for_new(owner, network).address == key.address
        await directory.write(owner, network.name, factory)

        # A new laptop, from the words alone, with the agent's machine gone as well.
        await lose(world)
        async with laptop(world, tmp_path / "new", words.words) as new:
            trezor.locked = True
            (found,) = await fleet.discover(new, "sandbox")
            assert book.for_new(new, network) == replace(key, for_new=True)
            assert (await freezing.freeze(new, [found]))[0].ledger
            await refused("device_locked", freezing.unfreeze(new, [found]))
            trezor.locked = False
            await freezing.unfreeze(new, [found])
            await recover(new, spare, found.id, force=True)
            assert (await view(world)).epoch == before.epoch + 1

            custody = await new.custody("sandbox", signing=True)
            made = await custody.create(words, "another", [], quietly)
            assert (await custody.views(made.factory, [made.address]))[0].owner == key.address

            second = await managing.add(new, "ledger")
            await managing.hand(new, second, found)
            assert (await view(world)).owner == second.address
            with pytest.raises(CorralError, match="owns the wallet"):
                managing.remove(new, second)
            new.keys.lock()
            assert (await freezing.freeze(new, [found]))[0].ledger
            await new.keys.unlock(PASSPHRASE)
            await managing.hand(new, None, None)
            ledger.locked = trezor.locked = True
            await wallets.change(new, found.id, None, [Thaw()])
            assert not (await view(world)).frozen


async def test_an_offline_key_signs_files(world, spare, tmp_path):
    owner, agent = world.owner, world.agent()
    async with laptop(world, tmp_path / "cold", online=False) as cold:
        cold_key, file = cold.keys.need_owner().evm, tmp_path / "request.json"

    def signed(signing):
        return cold_key.sign_typed(Paper.of(signing).content).hex()

    # Each step in a process of its own, as after a restart.
    key = await managing.add(owner, "offline", "cold", address=cold_key.address.lower())
    (handed,) = (await world.corral("signer", "hand", "Cold", "--all", "--yes", "--json")).json
    assert (await view(world)).owner != key.address
    await world.corral("signature", "export", handed["signature"]["id"], file)
    there = world.sandbox.env | {"CORRAL_HOME": str(cold.home)}
    printed = await run("corral", "sign", file, "--yes", env=there)
    assert "Become its owner" in printed.out
    assert (await world.corral("signature", "add", "-", "--json", stdin=printed.out)).json["done"]
    assert (await view(world)).owner == key.address

    request = await asked(world, "75")
    signing = await needed(approvals.approve(owner, request))
    assert (await needed(approvals.approve(owner, request))).id == signing.id
    await refused("own_wallet", cosigning.review(owner, Paper.of(signing)))
    changed = json.loads(json.dumps(signing.typed.full).replace(str(75 * USDC), str(76 * USDC)))
    for wrong in cold_key.sign_typed(changed), EvmKey.generate().sign_typed(signing.typed.full):
        await refused("signature_differs", receiving.receive(owner, wrong.hex()))
    assert await settled(world, (await receiving.receive(owner, signed(signing))).request)
    await refused("signature_differs", receiving.receive(owner, signed(signing)))
    assert world.balance() == 75 * USDC

    limits = {world.usdc.id: Limit.parse(world.usdc, "60", "300")}
    overtaken = await needed(wallets.set_limits(owner, agent.id, None, limits))
    await freezing.freeze(owner, [agent])
    await refused("signing_stale", receiving.receive(owner, signed(overtaken)))
    await receiving.receive(owner, signed(await needed(freezing.unfreeze(owner, [agent]))))
    raising = await needed(wallets.set_limits(owner, agent.id, None, limits))
    await receiving.receive(owner, signed(raising))
    assert (await view(world)).holdings[world.usdc.id].limit == limits[world.usdc.id]

    request = await asked(world, "80")
    late = await needed(approvals.approve(owner, request))
    pass_time(world, 1800)
    await refused("signing_expired", receiving.receive(owner, signed(late)))
    denied = await needed(approvals.approve(owner, request))
    assert denied.id != late.id
    assert (await approvals.deny(owner, request)).state is State.DENIED
    assert not book.out_for(owner, request)
    terms = denied.typed.number("deadline"), denied.typed.number("era"), "0x" + signed(denied)
    paying = wallet_codec.paying(world.wallet(), Order(request.reported.payment, Approval(*terms)))
    assert "used" in (await (await owner.custody("sandbox")).rpc.one(paying.call())).message

    # A contract call: here the token's own `transfer`, from the side account.
    terms = {"address": world.usdc.id, "function": "transfer(address,uint256)", "amount": "1"}
    terms |= {"key": "call", "asset": "USDC", "arguments": [key.address, "1 USDC"]}
    request = await world.request(await world.sdk("call", "contract.call", **terms))
    calling = await needed(approvals.approve(owner, request, acknowledged=True))
    assert calling.typed.kind == "Call"
    assert await settled(world, (await receiving.receive(owner, signed(calling))).request)
    assert world.balance(key.address) == USDC

    await lose(world)
    await refused("signature_needed", recover(owner, spare, agent.id, force=True))
    received = await receiving.receive(owner, signed(*book.waiting(owner)))
    assert "repeat its recovery" in received.summary
    await recover(owner, spare, agent.id, force=True)
    assert (await view(world)).signer == world.agent().info.signer != agent.info.signer

    (back,) = await managing.hand(owner, None, None)
    assert (await receiving.receive(owner, signed(back.waits))).done
    assert (await view(world)).owner == owner.keys.vault.owner_address
    assert world.balance() == 75 * USDC


async def test_two_of_a_safes_three_owners_approve_each_from_their_own_app(
    world, tmp_path, monkeypatch
):
    alice, agent = world.owner, world.agent()
    async with AsyncExitStack() as stack:
        bob, carol = [await stack.enter_async_context(laptop(world, tmp_path / n)) for n in "bc"]
        stack.enter_context(plugged_in("ledger", monkeypatch))
        members = [each.keys.vault.owner_address for each in (alice, bob)]
        members.append((await managing.add(carol, "ledger")).address)
        safe = Safe(world.anvil, members, 2)

        def adding(address):
            return managing.add(alice, "safe", "board", address=address, network="sandbox")

        await refused("not_a_safe", adding(world.usdc.id))
        await refused(
            "safe_cannot_sign", adding(Safe(world.anvil, members, 2, handler=False).address)
        )
        board = await adding(safe.address)

        def review(person, signing):
            return cosigning.review(person, papers.read(Paper.of(signing).code))

        async def signature(person, signing):
            return await cosigning.sign(person, await review(person, signing))

        safe.set_threshold(1)
        await refused("not_stronger", managing.hand(alice, board, agent))
        safe.set_threshold(2)
        (handed,) = await managing.hand(alice, board, None)
        assert "Its fee budget" in dict((await review(bob, handed.waits)).reading.rows)
        assert (await receiving.receive(alice, await signature(bob, handed.waits))).done
        assert (await view(world)).owner == safe.address

        request = await asked(world, "75")
        signing = await needed(approvals.approve(alice, request))
        assert book.waiting_for(alice, request).tally == "1 of 2"
        (hers,) = signing.signatures.values()
        assert "had signed already: 1 of 2" in (await receiving.receive(alice, hers.hex())).summary
        await refused("already_signed", review(alice, signing))
        card = dict((await review(bob, signing)).reading.rows)
        assert (card["Amount"], card["Balance after"]) == ("75 USDC", "9925 USDC")
        assert (card["To"].replace(" ", ""), card["Signatures"][:6]) == (PAYEE, "1 of 2")
        lasting = signing.typed.message | {"deadline": str(2**33)}
        forever = replace(signing, typed=replace(signing.typed, message=lasting))
        await refused("deadline_too_far", review(bob, forever))

        his = await signature(bob, signing)
        safe.set_threshold(3)
        assert (await receiving.receive(alice, his)).signing.tally == "2 of 3"
        safe.remove(members[1], 2)
        assert (await needed(approvals.approve(alice, request))).tally == "1 of 2"
        await refused("signature_differs", receiving.receive(alice, his))
        await refused("not_a_member", review(bob, signing))

        # Nor does the ledger take them, should a daemon get hold of them.
        payment, typed = request.reported.payment, signing.typed
        both = sorted([(members[0].lower(), hers), (members[1].lower(), bytes.fromhex(his[2:]))])
        for too_few in hers, hers * 2, b"".join(each for _, each in both):
            approval = Approval(typed.number("deadline"), typed.number("era"), "0x" + too_few.hex())
            paying = wallet_codec.paying(world.wallet(), Order(payment, approval))
            answer = await (await alice.custody("sandbox")).rpc.one(paying.call())
            assert answer.reverted and "signature" in answer.message
        assert world.balance() == 0

        received = await receiving.receive(alice, await signature(carol, signing))
        assert await settled(world, received.request)
        assert world.balance() == 75 * USDC
        await refused("already_decided", review(carol, signing))

        # A new agent's wallet is the Safe's from its first block.
        async with hosting(tmp_path / "more") as host:
            await host.provide("second", None, quietly)
            second = await fleet.pair(alice, await host.pairing_code("second"), "second")
            limits = {world.usdc.id: Limit.parse(world.usdc, "1", "2")}
            creating = await needed(wallets.create(alice, second.id, "sandbox", limits))
            await receiving.receive(alice, await signature(carol, creating))
            made = alice.wallet(second.id).view
            assert (made.owner, made.holdings[world.usdc.id].limit.per_period) == (
                safe.address,
                2 * USDC,
            )
