import asyncio
from contextlib import asynccontextmanager

import pytest

from corral.agent.home import Home
from corral.agent.listening import pairing_code
from corral.keys import vault
from corral.keys.vault_file import CHEAP_COST
from corral.keys.words import new_words
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.owner import (
    alarms,
    approvals,
    checking,
    devices,
    fleet,
    freezing,
    joining,
    roster,
    wallets,
)
from corral.owner.audit import reconciling
from corral.owner.connection import Connection
from corral.owner.context import Owner
from corral.protocol.devices import KeepRoster
from corral.protocol.messages import Approve, Unfreeze
from corral.sandbox.daemons import DaemonProcess
from support.world import USDC, playground, run, until

PASSPHRASE = "second laptop"


@pytest.fixture(autouse=True)
def _quick_stretching(monkeypatch):
    monkeypatch.setattr(vault, "FULL_COST", CHEAP_COST)


async def refusal(work):
    with pytest.raises(CorralError) as raised:
        await work
    return raised.value


@asynccontextmanager
async def joined(first, home):
    owner, file = Owner(home), home / "invitation"
    try:
        applicant = await joining.apply(owner, "Travel", PASSPHRASE)
        added = await joining.admit(first, applicant, file)
        invitation = await joining.read_invitation(owner, file, PASSPHRASE)
        assert (added.check, added.ledgers) == (invitation.check, [])
        await joining.accept(owner, invitation, PASSPHRASE)
        yield owner
    finally:
        await owner.close()


async def test_a_code_survives_mail_but_no_typo_and_an_invitation_is_for_one_computer(tmp_path):
    first, second, third = (Owner(tmp_path / name) for name in "abc")
    await first.keys.create(new_words(), PASSPHRASE)
    applicant = await joining.apply(second, " Travel  laptop", PASSPHRASE)
    assert applicant == await joining.apply(second, "Travel laptop", PASSPHRASE)
    assert not second.keys.exists
    code = applicant.code
    assert joining.Applicant.parse(f'> "{code[:70].upper()}\r\n> {code[70:]}" ') == applicant
    for wrong in ("", "é", code[:-9], code[:40] + "ab"[code[40] == "a"] + code[41:]):
        with pytest.raises(CorralError, match="whole device code"):
            joining.Applicant.parse(wrong)

    file = tmp_path / "invitation"
    file.write_text("mine")
    assert (await refusal(joining.admit(first, applicant, file))).code == "bad_file"
    assert (file.read_text(), len(devices.listed(first))) == ("mine", 1)
    file.unlink()
    await joining.admit(first, applicant, file)
    assert (await joining.apply(third, "Travel laptop", PASSPHRASE)).check != applicant.check
    error = await refusal(joining.read_invitation(third, file, PASSPHRASE))
    assert error.code == "bad_invitation"
    assert (await refusal(joining.apply(first, "Again", PASSPHRASE))).code == "vault_exists"
    for owner in (first, second, third):
        await owner.close()


async def test_a_watcher_joins_learns_denies_freezes_and_is_revoked(tmp_path, world):
    first, home, file = world.owner, tmp_path / "second", tmp_path / "invitation"
    (tmp_path / "passphrase").write_text(PASSPHRASE)
    env = {"CORRAL_HOME": str(home), "CORRAL_PASSPHRASE_FILE": str(tmp_path / "passphrase")}
    second = Owner(home)
    applicant = await joining.apply(second, "Travel", PASSPHRASE)
    adding = "device", "add", applicant.code, "--out", file, "--json", "--yes"
    assert (await world.corral(*adding)).status == 2
    assert (await world.corral(*adding, "--check", "0000")).code == "check_differs"
    added = (await world.corral(*adding, "--check", applicant.check.lower())).json
    ran = await run("corral", "device", "join", file, "--check", added["check"], "--json", env=env)
    assert ran.json["agents"] == ["scout"]

    new = DaemonProcess("new", tmp_path / "new")
    await new.ready()
    try:
        later = await fleet.pair(first, pairing_code(Home(new.home), None), "later")
        await wallets.create(first, later.id, "sandbox", {})
        assert await devices.sync(first) == []
        spend = await world.spend("500")
        ran = await run("corral", "approve", spend["id"], "--yes", "--json", env=env)
        assert ran.code == "no_words"
        await second.keys.unlock(PASSPHRASE)
        assert [agent.name for agent in second.store.agents()] == ["later", "scout"]
        assert second.keys.owner is None
        await checking.refresh(second, second.store.agents())
        plan = await wallets.plan_withdrawal(first, world.agent().id, None, "1", "USDC")
        await wallets.withdraw(first, plan)
        await reconciling.reconcile(second)
        assert [(each.severe, each.title) for each in alarms.standing(second)] == [
            (False, "Money was taken from scout's wallet elsewhere")
        ]

        connection = await second.links.get(world.agent().id)
        for command in (Unfreeze(), KeepRoster(2**61, b"")):
            assert "not_owner" in (await refusal(connection.call(command))).detail
        request = await approvals.deny(second, approvals.find(second, spend["id"]))
        assert request.state is State.DENIED
    finally:
        await new.stop()
    (frozen,) = await freezing.freeze(second, [second.agent(later.id)])
    assert (frozen.ledger, frozen.daemon) == (True, False)

    ran = await world.corral("device", "revoke", "travel", "--yes", "--json")
    assert (ran.json["acknowledged"], ran.json["queued_for"]) == (1, ["later"])
    await until(lambda: connection.ended)
    (frozen,) = await freezing.freeze(second, [second.agent(world.agent().id)])
    assert (frozen.ledger, frozen.daemon, frozen.error.code) == (False, False, "device_unlisted")
    assert not roster.unseal(roster.write(first).sealed, roster.device_secret(second.keys.device))
    assert [each.state for each in devices.listed(first)] == ["this one", "revoked"]
    await second.close()
    await world.corral("audit", "export", tmp_path / "log.json")
    log = (tmp_path / "log.json").read_text()
    assert all(f"{what} the device" in log for what in ("Added", "Revoked", "Shut"))


async def test_two_laptops_agree_on_one_outcome(tmp_path, world, monkeypatch):
    first, agent_id, call = world.owner, world.agent().id, Connection.call
    before_sending = []

    async def intercepted(connection, command, *arguments, **options):
        if isinstance(command, Approve) and before_sending:
            await before_sending.pop()()
        await call(connection, command, *arguments, **options)

    monkeypatch.setattr(Connection, "call", intercepted)
    async with joined(first, tmp_path / "second") as second:
        device = second.keys.device.id
        assert (await refusal(second.keys.reseal(new_words(), PASSPHRASE))).code == "wrong_words"
        await second.keys.reseal(first.keys.owner.words, PASSPHRASE)
        assert second.keys.device.id == device
        await second.links.get(agent_id)

        async def asked(amount):
            spend = await world.spend(str(amount))
            await until(lambda: second.store.request(agent_id, spend["id"]))
            return await world.request(spend)

        async def on_both(request, state):
            async def agreed():
                for owner in (first, second):
                    await checking.confirm(owner, owner.agent(agent_id))
                both = [owner.store.request(agent_id, request.id) for owner in (first, second)]
                return all(each.state is state and not each.live for each in both)

            await until(agreed)

        # The denial lands between the signature and its delivery.
        request = await asked(101)
        before_sending.append(lambda: approvals.deny(second, request))
        assert "nothing was paid" in (await refusal(approvals.approve(first, request))).message
        await on_both(request, State.DENIED)
        assert first.store.request(agent_id, request.id).entry  # the ledger has used up its id

        # The same, but the daemon's answer never comes.
        async def denied_unheard():
            await approvals.deny(second, request)
            raise CorralError("unreachable", "Gone.")

        request = await asked(102)
        before_sending.append(denied_unheard)
        assert "stays live" in (await refusal(approvals.approve(first, request))).message
        await first.start()
        await until(lambda: any("too late" in alarm.title for alarm in alarms.standing(first)))
        await on_both(request, State.DENIED)
        assert world.balance() == 0

        # The other's approval lands there. It lapses sooner, so that the signatures differ.
        async def approved_elsewhere():
            with monkeypatch.context() as patch:
                patch.setattr(approvals.cards, "APPROVAL_LIFETIME", 1000)
                await approvals.approve(second, request)

        request = await asked(103)
        before_sending.append(approved_elsewhere)
        assert "only once" in (await refusal(approvals.approve(first, request))).message
        await on_both(request, State.SETTLED)
        assert "settled" in (await refusal(approvals.deny(second, request))).message
        paid = 103

        for amount, other in ((104, approvals.deny), (105, approvals.approve)):
            request = await asked(amount)
            results = await asyncio.gather(
                approvals.approve(second, request), other(first, request), return_exceptions=True
            )
            lost = [each for each in results if isinstance(each, Exception)]
            assert {each.code for each in lost} <= {"already_decided", "decided_elsewhere"}
            denied = other is approvals.deny and results[1] not in lost
            assert len(lost) == 1 or (other is approvals.approve and not lost)
            await on_both(request, State.DENIED if denied else State.SETTLED)
            paid += 0 if denied else amount
        assert world.balance() == paid * USDC


async def test_open_windows_keep_in_step_and_a_watcher_freezes_on_xahau_too(tmp_path, anvil):
    async with (
        playground(tmp_path, anvil, xahau=True) as world,
        joined(world.owner, tmp_path / "second") as second,
    ):
        first, agent_id = world.owner, world.agent().id
        await first.start()
        await second.start()
        await fleet.rename(first, agent_id, "ranger")
        await until(lambda: second.agent(agent_id).name == "ranger")

        world.kill()
        await fleet.rename(first, agent_id, "rover")
        joining.invite(first, tmp_path / "news")
        await joining.update(second, tmp_path / "news")
        await joining.update(second, tmp_path / "second" / "invitation")  # an older one
        assert second.agent(agent_id).name == "rover"
        (frozen,) = await freezing.freeze(second, second.store.agents())
        assert [wallet.view.frozen for wallet in frozen.agent.wallets] == [True, True]
