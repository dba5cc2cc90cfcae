"""Deploying for real, through sshd, with a real ledger."""

import asyncio
import os
import subprocess
import sys

import pytest
from msgspec.structs import replace

from corral.hosts.loader import Prompts, open_host
from corral.ledgers.evm.rpc import Rpc
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.owner import fleet, relays, wallets
from corral.owner.deploy import checks as deploy_checks
from corral.owner.deploy import deploying, records
from corral.owner.deploy import upkeep as deploy_upkeep
from corral.owner.deploy.records import Funding, Plan, Stage
from corral.owner.doctor import examining
from corral.protocol.computer import HarnessSettings, Preset
from corral.sandbox.bank import Bank
from support.hosts import PASSWORD, build, machine_fixture, refusal, with_file  # noqa: F401
from support.nats import running_nats
from support.world import PAYEE, USDC, Ran, playground, until

NAME = """Bob's "agent" $(id) %i"""
IDLE = HarnessSettings()


class Cut(BaseException):
    """As a kill: nothing of ours handles it."""


@pytest.fixture
async def world(tmp_path, anvil, machine, monkeypatch):
    """An owner with 1,000 USDC and no agent."""
    monkeypatch.setattr(deploy_checks, "this_build", build)
    async with playground(tmp_path, anvil, names=()) as played:
        rpc = Rpc(played.sandbox.network)
        played.address = played.owner.keys.vault.owner_address
        await Bank(rpc).give_token(played.usdc.id, played.address, 1000 * USDC)
        await rpc.close()
        yield played


@pytest.fixture
async def host(machine):
    async with open_host(machine.sshd.target("test-easy"), Prompts()) as opened:
        yield opened


def plan(**fields):
    return Plan(**{"name": "scout", "network": "sandbox", "without_store": True} | fields)


async def deploy(world, host, wanted, harness=IDLE, progress=lambda _step: None):
    review = await deploying.review(world.owner, host, wanted, harness)
    return await deploying.deploy(world.owner, host, review, progress)


def leftovers(world, machine):
    return [*world.owner.store.agents(), *records.unfinished(world.owner), *machine.traces()]


async def test_one_command_makes_an_agent_that_pays_and_another_removes_it(
    world, machine, tmp_path, monkeypatch
):
    folder = tmp_path / "my bot"
    folder.mkdir()
    (folder / "it's here.sh").write_text(
        f'corral-agent spend 5 USDC {PAYEE} --key once; echo "$(id -un) $TOKEN" >seen; sleep 600'
    )
    (tmp_path / "env").write_text("TOKEN=very-secret-token\n")
    (tmp_path / "password").write_text(PASSWORD + "\n")
    monkeypatch.setenv("CORRAL_SUDO_PASSWORD_FILE", str(tmp_path / "password"))
    command = ["deploy", machine.sshd.target("test-careful"), "--name", NAME, "--json", "--yes"]
    command.append("--without-store")
    command += ["--folder", folder, "--command", '''sh "it's here.sh"''']
    command += ["--env-file", tmp_path / "env", "--limit", "usdc", "10", "20"]
    command += ["--fund", "100", "USDC", "--fund", "1", "eth"]

    known = machine.sshd.known_hosts.read_text()
    machine.sshd.known_hosts.write_text("")
    try:
        fingerprint = machine.sshd.host_key.get_fingerprint()
        unknown = await world.corral(*command)
        assert unknown.code == "unknown_host_key" and fingerprint in unknown.out
        assert (await world.corral(*command, "--host-key", "SHA256:other")).code == "wrong_host_key"
        assert not leftovers(world, machine) and machine.sshd.known_hosts.read_text() == ""
        done = await world.corral(*command, "--host-key", fingerprint)
    finally:
        machine.sshd.known_hosts.write_text(known)
    assert done.status == 0, done.out
    assert done.json["name"] == NAME

    seen = await until(lambda: machine.sh('cat "$1"/seen', done.json["workspace"], check=False))
    assert seen.startswith("agent-bob-s-agent-id-") and seen.endswith(" very-secret-token")
    assert (world.balance(), world.balance(done.json["wallet"])) == (5 * USDC, 95 * USDC)
    # By another process: closing a database's file in this one would drop SQLite's locks.
    assert subprocess.run(["grep", "-rq", "very-secret", world.owner.home]).returncode == 1

    again = await world.corral(*command)
    assert again.json["wallet"] == done.json["wallet"]
    assert world.balance(world.address) == 900 * USDC
    findings = await examining.examine(world.owner)
    assert [each.code for each in findings if each.remedy] == ["no_store_elsewhere"], findings

    assert (await world.corral("remove", NAME, "--json", "--yes")).code == "wallet_in_use"
    removed = (await world.corral("remove", NAME, "--json", "--yes", "--withdraw")).json
    assert world.balance(world.address) == 995 * USDC
    assert int(world.anvil.call("eth_getBalance", done.json["wallet"], "latest"), 16) == 0
    assert machine.sh('cd "$1"; cat workspace/seen; test ! -e state', removed["kept_at"]) == seen
    assert not leftovers(world, machine)


async def test_local_survives_a_real_kill(world, machine):
    def start(*arguments):
        command = [*machine.enter, sys.executable, "-m", "corral_desktop", *arguments, "--json"]
        pipe = subprocess.PIPE
        options = {"stdout": pipe, "stdin": subprocess.DEVNULL, "text": True}
        return subprocess.Popen(
            command, env=os.environ | world.sandbox.env, start_new_session=True, **options
        )

    async def corral(*arguments):
        with start(*arguments) as process:
            out, _ = await asyncio.to_thread(process.communicate)
        return Ran(process.returncode, out, "")

    with start("deploy", "local", "--yes", "--fund", "7", "USDC") as process:
        await until(lambda: any(each.startswith("agent-") for each in machine.traces()))
        os.killpg(process.pid, 9)
    (listed,) = (await corral("deployment", "list")).json
    assert (listed["name"], listed["host"]) == ("local", "local")
    done = await corral("deployment", "resume", "Local", "--yes")
    assert world.balance(done.json["wallet"]) == 7 * USDC
    assert world.owner.store.agents()[0].route.startswith("unix:///var/lib/corral/")
    assert (await corral("upgrade", "local", "--yes")).status == 0
    removed = await corral("remove", "local", "--yes", "--withdraw", "--delete-workspace")
    assert not removed.json["kept_at"]
    assert not leftovers(world, machine)


async def test_it_resumes_from_before_and_after_every_step_and_pays_once(
    world, machine, host, tmp_path, monkeypatch
):
    owner, cuts, said = world.owner, set(), []

    def cut_once(point):
        if point not in cuts:
            cuts.add(point)
            raise Cut

    def cut_after(place, name):
        real = getattr(place, name)

        async def wrapped(*arguments):
            result = await real(*arguments)
            cut_once(name)
            return result

        monkeypatch.setattr(place, name, wrapped)

    for each in ((host, "fill"), (fleet, "pair"), (relays, "use"), (wallets, "create")):
        cut_after(*each)
    cut_after(wallets, "fund")
    (tmp_path / "bot").mkdir()
    limits = {world.usdc.id: Limit.parse(world.usdc, "1", "2")}
    wanted = plan(folder=str(tmp_path / "bot"), funding=(Funding("30", "usdc"),), limits=limits)
    wanted, harness = (
        replace(wanted, relay="Hub"),
        HarnessSettings(preset=Preset.CUSTOM, command="sleep 600"),
    )
    with running_nats(tmp_path) as node:
        await relays.add(owner, "hub", node.relay())
        steps = (await deploying.review(owner, host, wanted, harness)).steps
        done = None
        while not done:
            try:
                done = await deploy(
                    world, host, wanted, harness, lambda s: (said.append(s), cut_once(s))
                )
            except Cut:
                assert len(records.unfinished(owner)) == 1
                other = deploy(world, host, replace(wanted, limits={}), harness)
                assert (await refusal(other)).code == "deployment_differs"
        assert list(dict.fromkeys(said)) == steps and len(cuts) == len(steps) + 5
        assert owner.store.agents() == [owner.agent(done.agent.id)]
        assert done.agent.route.startswith("nats")
        view = owner.wallet(done.agent.id).view
        assert view.holdings[world.usdc.id].limit == limits[world.usdc.id]
        assert world.balance(world.address) == 970 * USDC
        assert machine.sh("ls /var/lib/corral").count("scout") == 1
        assert "relay" in [each.code for each in await examining.examine(owner)]


async def test_a_transfer_in_doubt_is_never_sent_again(world, host, monkeypatch):
    async def lost(*_arguments):
        raise CorralError("node_error", "The node hung up.")

    wanted = plan(funding=(Funding("30", "USDC"),))
    with monkeypatch.context() as patch:
        patch.setattr(wallets, "fund", lost)
        assert "deployment resume" in (await refusal(deploy(world, host, wanted))).message
    assert deploying.find(world.owner, "scout").trouble == "The node hung up."
    assert "unfinished" in [each.code for each in await examining.examine(world.owner)]
    done = await deploy(world, host, wanted)
    assert "not sent again" in done.notes[-1] and world.balance(world.address) == 1000 * USDC


async def test_bad_input_leaves_no_half_made_agent(world, machine, host, tmp_path, monkeypatch):
    async def refused(**fields):
        error = await refusal(deploy(world, host, plan(**fields)))
        assert not leftovers(world, machine)
        return error.code

    assert await refused(name="two\x1bfaced") == "bad_name"
    assert await refused(network="nowhere") == "unknown_network"
    assert await refused(folder=str(tmp_path / "absent")) == "bad_folder"
    assert await refused(folder=str(tmp_path)) == "bad_folder"  # it holds the vault
    assert await refused(funding=(Funding("1001", "USDC"),)) == "insufficient_funds"
    assert await refused(funding=(Funding("100", "ETH"),)) == "insufficient_funds"
    assert await refused(relay="none such") == "unknown_relay"
    with running_nats(tmp_path) as node:
        await relays.add(world.owner, "hub", node.relay())
        review = await deploying.review(world.owner, host, plan(relay="hub"), IDLE)
    assert await refused(relay="hub") == "relay_unreachable"

    # The relay died after the check, so a paired daemon has to be taken back.
    error = await refusal(deploying.deploy(world.owner, host, review))
    assert error.code == "relay_unreachable" and "No agent was made" in error.message
    assert not leftovers(world, machine)

    # So did the disk fill.
    (tmp_path / "big").mkdir()
    (tmp_path / "big/zeros").write_bytes(bytes(8 * 2**20))
    review = await deploying.review(world.owner, host, plan(folder=str(tmp_path / "big")), IDLE)
    with machine.mounted("/var/lib/corral", "-t", "tmpfs", "-o", "size=4m,mode=755", "small"):
        assert (await refusal(deploying.deploy(world.owner, host, review))).code == "host_disk_full"
        assert not leftovers(world, machine)

    known = machine.sshd.known_hosts.read_text()
    stranger = machine.folder.joinpath("authorized_keys").read_text()
    machine.sshd.known_hosts.write_text(f"{known.split()[0]} {stranger}")
    try:
        await host.aclose()
        assert await refused() == "host_key_changed"
    finally:
        machine.sshd.known_hosts.write_text(known)


async def test_abandoning_takes_back_the_funding_and_a_mute_upgrade_is_undone(
    world, machine, host, monkeypatch
):
    owner = world.owner

    def stop(step):
        if step == "Starting the harness":
            raise Cut

    harness = HarnessSettings(preset=Preset.CUSTOM, command="sleep 600")
    with pytest.raises(Cut):
        await deploy(world, host, plan(funding=(Funding("30", "USDC"),)), harness, stop)
    record = deploying.find(owner, " SCOUT ")
    assert record.stage is Stage.HARNESS and world.balance(world.address) == 970 * USDC
    with records.exclusively(owner, "Scout"):
        assert (await refusal(deploy_upkeep.abandon(owner, host, record))).code == "deployment_busy"

    # It starts and listens, and then never says a word.
    mute = "async def serve_owner(daemon, wire):\n    await wire.close()\n"
    monkeypatch.setattr(deploy_upkeep, "ANSWER_SECONDS", 1)
    newer = with_file("corral/agent/owner_session.py", mute)
    error = await refusal(deploy_upkeep.upgrade(owner, host, record.agent_id, build=newer))
    assert error.code == "rolled_back" and "did not answer" in error.message
    assert await owner.links.update(record.agent_id)

    await deploy_upkeep.abandon(owner, host, record)
    assert world.balance(world.address) == 1000 * USDC
    assert not leftovers(world, machine)
