import asyncio
from decimal import Decimal
from pathlib import Path

import pytest

from corral.agent.supervisor import fence
from corral.hosts.leasing import LANDLORDS, Account
from corral.hosts.loader import Prompts
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.owner import alarms, approvals, computer, fleet, fleet_record
from corral.owner.context import Owner
from corral.owner.deploy import deploying, upkeep
from corral.owner.deploy import records as deploy_records
from corral.owner.deploy.records import Funding, Plan
from corral.owner.doctor import leases as doctor
from corral.owner.leases import machine, markets, records, renting, runway, watch
from corral.owner.leases.records import USUAL, Terms
from corral.owner.memory import checkpoints
from corral.owner.recovery import recovering
from corral.protocol.computer import HarnessSettings
from corral.sandbox.world import PASSPHRASE
from corral.sdk import Agent
from support.akash import CHEAP, DEAR, KEY, running_akash
from support.containers import IMAGE
from support.evernode import evernode_world
from support.recovery import recover
from support.world import PAYEE, until

AKASH, ETH = LANDLORDS["akash"], 10**18
PRYING = """cd "$CORRAL_AGENT_HOME"
daemon=$$
until grep -qe --fence "/proc/$daemon/cmdline"; do
    daemon=$(cut -d' ' -f4 "/proc/$daemon/stat") || exit
done
{
    cat soul.md >/dev/null && echo soul
    corral-agent balance >/dev/null && echo sdk
    cat state/identity.json >/dev/null && echo signer
    true <"/proc/$daemon/mem" && echo memory
    ln state/identity.json workspace/link && echo link
    true >>../keep.sh && echo keeper
    true >>../../contract_fs/mnt/rw/state/contract.py && echo contract
} >workspace/finding
mv workspace/finding workspace/found
"""


@pytest.fixture
async def akash(tmp_path):
    (tmp_path / "akash").mkdir()
    async with running_akash(tmp_path / "akash") as running:
        yield running


def reach(owner, address="akash", terms=USUAL):
    return renting.open_host(owner, address, Prompts(), terms=terms)


async def deploy(world, address="akash", terms=USUAL, **choices):
    usual = {
        "network": world.agent().wallets[0].network,
        "limits": {"ETH": Limit(ETH // 100, ETH // 10, 86400)},
        "funding": (Funding("1", "ETH"),),
    }
    plan = Plan(name="tenant", without_store=True, **usual | choices)
    async with reach(world.owner, address, terms) as host:
        review = await deploying.review(world.owner, host, plan, HarnessSettings())
        return await deploying.deploy(world.owner, host, review)


async def refusal(work):
    with pytest.raises(CorralError) as raised:
        await work
    return raised.value


def calls(owner):
    return [alarm.title for alarm in alarms.standing(owner) if alarm.key.startswith("lease/")]


async def approve_a_spend(world, agent_id, home):
    def ask():
        with Agent(home) as client:
            return client.spend("0.5", "ETH", PAYEE)

    owner, spend = world.owner, await asyncio.to_thread(ask)
    await owner.links.get(agent_id)
    request = await until(lambda: owner.store.request(agent_id, spend["id"]))
    await approvals.outcome(owner, await approvals.approve(owner, request))
    await until(lambda: int(world.anvil.call("eth_getBalance", PAYEE, "latest"), 16) == ETH // 2)


async def test_an_agent_lives_on_akash_is_kept_paid_and_outlives_its_lease(world, akash):
    owner = world.owner
    await markets.set_up(owner, AKASH, akash.account)
    akash.providers[CHEAP].silent = True
    done = await deploy(world, terms=Terms(allowance=Decimal(4)))
    agent_id, slot = done.agent.id, done.agent.place.slot
    assert f"akash:{CHEAP} took the lease and stayed silent." in done.notes
    (held,) = akash.open
    assert (done.agent.place.host, done.agent.place.lease) == (f"akash:{DEAR}", held.dseq)
    await approve_a_spend(world, agent_id, held.daemon.home)
    for folder in (owner.home, held.daemon.home):
        files = (each for each in folder.rglob("*") if each.is_file())
        assert not any(KEY.encode() in each.read_bytes() for each in files)

    def days():
        return round(records.runways(owner)[agent_id].days_left)

    before = akash.balance
    await watch.tend(owner)
    assert (days(), akash.balance, calls(owner)) == (14, before, [])
    await akash.pass_days(6)
    await asyncio.gather(watch.tend(owner), watch.tend(owner))
    assert days() == 20
    await akash.pass_days(16)
    await watch.tend(owner)
    await akash.pass_days(8)
    await watch.tend(owner)
    assert 3.9e6 < before - akash.balance <= 4e6
    assert (days(), calls(owner)) == (3, ["tenant's lease on Akash runs out soon"])
    assert "allowance is spent" in watch.concerns(owner)[0].text
    alarms.dismiss(owner, f"lease/{slot}")

    # The Console takes a deposit, and then cannot be asked whether it did.
    before = akash.balance
    payment, question = await runway.review_extension(owner, slot, 10)
    assert "2.1 USD" in question
    akash.faults["POST /v1/deposit-deployment"] = ["lost"]
    akash.faults["GET /v1/deployments/{dseq}"] = [None, 429]
    assert "never pays twice" in (await refusal(runway.extend(owner, slot, payment))).message
    again, question = await runway.review_extension(owner, slot, 30)
    assert again == payment and "cut off" in question
    await runway.extend(owner, slot, again)
    await runway.extend(owner, slot, again)
    watch.sound(owner)
    assert (before - akash.balance, days(), watch.concerns(owner)) == (2_100_000, 13, [])
    assert "daemon-key" in await machine.logs(owner, slot)
    assert {each.level for each in await doctor.findings(owner, 15)} == {"ok"}

    # Locked, it pays nothing; and a lease that has run out is told of, dismissed before or not.
    await checkpoints.backup(owner, agent_id)
    await akash.pass_days(7)
    await runway.refresh(owner, slot)
    records.update(owner, slot, renewal_trouble="")
    owner.keys.lock()
    asked = len(akash.requests)
    await watch.tend(owner)
    assert (len(akash.requests), calls(owner)) == (asked, ["Unlock Corral to renew tenant's lease"])
    await owner.keys.unlock(PASSPHRASE)
    await akash.pass_days(7)
    await watch.tend(owner)
    assert calls(owner) == ["tenant's lease on Akash has ended"]

    akash.providers[CHEAP].silent = False
    async with reach(owner, recovering.choose_host(owner, agent_id)[0]) as host:
        back = await recover(owner, host, agent_id, force=True)
    (held,) = akash.open
    (tenancy,) = records.everything(owner).values()
    assert back.changed and (tenancy.lease.id, tenancy.terms.allowance) == (held.dseq, 4)
    watch.sound(owner)
    assert not calls(owner)

    async with reach(owner, back.agent.place.host) as host:
        removed = await upkeep.remove(owner, host, agent_id, withdraw=True)
    assert any("lease has ended" in note for note in removed.notes)
    assert not akash.open and not records.everything(owner)


async def test_no_failed_attempt_leaves_a_lease(world, akash):
    owner, whole = world.owner, akash.balance
    assert (await refusal(deploy(world))).code == "not_set_up"
    for code, account in {
        "service_denied": Account(key=KEY[:-1] + "0", url=akash.url, image=IMAGE),
        "bad_account": Account(key=KEY, url="http://console.invalid", image=IMAGE),
    }.items():
        assert (await refusal(markets.set_up(owner, AKASH, account))).code == code
    assert not markets.ready(owner)
    await markets.set_up(owner, AKASH, Account(key=f' "{KEY}"\r\n', url=akash.url, image=IMAGE))
    elsewhere = Account(url=f"{akash.url}/other")
    assert "no new address" in (await refusal(markets.set_up(owner, AKASH, elsewhere))).message

    assert (await refusal(deploy(world, terms=Terms(Decimal("0.1"))))).code == "too_dear"
    assert (await refusal(deploy(world, terms=Terms(cap=Decimal(1))))).code == "over_cap"
    assert (await refusal(deploy(world, folder=str(akash.folder)))).code == "copy_failed"
    assert not akash.deployments

    akash.providers[CHEAP].silent = True
    error = await refusal(deploy(world, terms=Terms(cap=Decimal("2.6"))))
    assert (
        error.code == "over_cap" and CHEAP in error.message and "no lease is left" in error.message
    )
    assert (akash.open, akash.balance, records.everything(owner)) == ([], whole, {})

    # One that cannot be closed at once is told of, and closed when the Console is back.
    akash.faults["DELETE /v1/deployments/{dseq}"] = [503] * 10
    assert "costs money" in (await refusal(deploy(world))).message
    watch.sound(owner)
    assert akash.open and calls(owner) == ["An unused lease on Akash may still cost money"]
    (stuck,) = deploy_records.unfinished(owner)
    assert (await refusal(upkeep.abandon(owner, None, stuck))).code == "lease_in_use"
    await watch.tend(owner)
    assert (akash.open, akash.balance, calls(owner)) == ([], whole, [])

    akash.providers[DEAR].silent = True
    async with reach(owner) as host:
        error = await refusal(recover(owner, host, world.agent().id, move=True))
    assert error.code == "no_offers" and "no new lease is left" in error.message
    assert not akash.open and not recovering.records.unfinished(owner)


async def test_the_cli_moves_onto_a_lease_and_the_words_find_it_again(world, akash, tmp_path):
    (tmp_path / "key").write_text(f"{KEY}\n")
    options = "--key-file", tmp_path / "key", "--url", akash.url, "--image", IMAGE
    assert "custodial" in (await world.corral("lease", "setup", "Akash", *options)).out
    assert "a day" in (await world.corral("lease", "offers", "akash")).out
    network = world.owner.network(world.agent().wallets[0].network)
    move = "move", "scout", "--host", "akash", "--json"
    assert (await world.corral(*move, "--yes")).code == "price_not_agreed"
    assert not akash.deployments
    assert (await world.corral(*move, "--yes", "--max-price", "$0,25")).json["state"] == "alive"
    extended = (await world.corral("lease", "extend", "Scout", "7 days", "--yes", "--json")).json
    assert (extended["per_day"], round(extended["days_left"])) == ("0.15", 21)

    other = Owner(tmp_path / "laptop")
    try:
        await other.keys.create(world.owner.keys.owner.words, PASSPHRASE)
        other.store.save_network(network.name, network)
        (found,) = await fleet.discover(other, network.name)
        await watch.tend(other)
        assert calls(other) == ["scout's lease cannot be read"]
        await markets.set_up(other, AKASH, akash.account)
        await watch.tend(other)
        assert not calls(other) and records.runways(other)[found.id].left == "21 days"
    finally:
        await other.close()

    assert (await world.corral("lease", "end", "scout", "--yes", "--json")).json["state"] == "ended"
    assert not akash.open
    assert (await world.corral("lease", "list", "--json")).json == []


async def test_an_agent_lives_on_evernode_moves_there_and_is_recovered_there(tmp_path, anvil):
    async with evernode_world(tmp_path, anvil) as (world, network):
        owner, evernode = world.owner, LANDLORDS["evernode"]
        silent, good = network.host("0.01", acquiring="keep"), network.host("0.012")
        await markets.set_up(owner, evernode, Account(network=world.xahau.name))
        offers = await markets.offers(owner, evernode)
        assert [each.per_day for each in offers] == [Decimal("0.24"), Decimal("0.288")]

        done = await deploy(world, "evernode", network=world.xahau.name, limits={}, funding=())
        agent, (lease,) = done.agent, good.running
        assert done.notes[-1] == f"evernode:{silent.address} took the lease and stayed silent."
        assert network.token(lease)["Owner"] == agent.wallets[0].address
        owner.keys.lock()
        await watch.tend(owner)
        tenancy = records.runways(owner)[agent.id]
        assert (round(tenancy.days_left), calls(owner)) == (7, [])
        assert runway.renewal(tenancy).startswith("By the agent")

        await owner.keys.unlock(PASSPHRASE)
        payment, _ = await runway.review_extension(owner, tenancy.slot, 3)
        assert "Paid 0.864 EVR" in await runway.extend(owner, tenancy.slot, payment)
        assert round(records.runways(owner)[agent.id].days_left) == 10
        assert await machine.send(owner, tenancy.slot, " survey the north\n") == 1
        assert (await refusal(machine.send(owner, tenancy.slot, "é" * 2**14))).code == "bad_input"
        recorded = await fleet_record.read(owner, agent.wallets[0])

        Path(agent.info.workspace, "boot.sh").write_text(PRYING)
        Path(agent.info.workspace, "note").write_text("kept")
        other = network.host("0.013")
        async with reach(owner, f"evernode:{other.address}") as host:
            moved = (await recover(owner, host, agent.id, move=True)).agent
        await until(lambda: not good.running)
        assert Path(moved.info.workspace, "note").read_text() == "kept"
        assert network.token(moved.place.lease)["Owner"] == agent.wallets[0].address

        # Its own programs have the workspace, and nothing else of the instance.
        await until((found := Path(moved.info.workspace, "found")).exists)
        isolated = (await computer.inspect(owner, agent.id)).harness.isolated
        assert isolated == fence.available() == (found.read_text().split() == ["soul", "sdk"])

        await runway.end(owner, moved.place.slot)
        await until(lambda: not other.running)
        assert not records.everything(owner)
        async with reach(owner, f"evernode:{good.address}") as host:
            back = (await recover(owner, host, agent.id, force=True)).agent
        assert Path(back.info.workspace, "note").read_text() == "kept"
        assert list(good.running) == [back.place.lease] and len(records.everything(owner)) == 1
        assert recorded.place.lease == lease
        assert (await fleet_record.read(owner, agent.wallets[0])).place == back.place
