"""From a host and an agent program to a supervised, funded, paired agent.

Each stage is journalled before it begins and can be repeated, so a run goes on after a kill.
"""

import asyncio
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from corral.channel.pairing import PairingCode
from corral.hosts.interface import Host, Needs, new_slot
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.text import quoted
from corral.owner import checking, computer, fleet, relays, wallets
from corral.owner.context import Owner
from corral.owner.deploy import checks, folder, records
from corral.owner.deploy.records import Deployment, Plan, Stage
from corral.owner.leases import records as lease_records
from corral.owner.leases import renting, runway
from corral.owner.leases.renting import Quote, Rented
from corral.owner.memory import stores as memory_stores
from corral.owner.records import Agent
from corral.protocol.computer import HarnessSettings, Preset

_PASSING = ("locked", "host_lost", "storage")  # no reason to undo what has been done

_NOTHING_SENT = {"no_gas", "fee_cap", "node_unreachable", "node_refused", "wrong_chain", "reverted"}


class Review(Struct, frozen=True):
    """A deployment that passed its checks. Nothing has been changed yet."""

    deployment: Deployment
    harness: HarnessSettings
    needs: Needs | None  # None once the host has been set up
    steps: list[str]  # what `deploy` reports through `progress`, in order
    notes: list[str]
    quote: Quote | None = None  # for a lease that is yet to be taken


class Deployed(Struct, frozen=True):
    agent: Agent
    host: str
    notes: list[str]


def find(owner: Owner, name: str) -> Deployment:
    """The unfinished deployment of this name."""
    if found := _unfinished(owner, " ".join(name.split())):
        return found
    raise CorralError(
        "unknown_deployment",
        f"No unfinished deployment is called {quoted(name)}. `corral deployment list` shows them.",
    )


def _unfinished(owner: Owner, name: str) -> Deployment | None:
    found = (d for d in records.unfinished(owner) if d.plan.name.casefold() == name.casefold())
    return next(found, None)


def _harness(owner: Owner, deployment: Deployment) -> HarnessSettings:
    opened = owner.keys.need_owner().open(records.SEAL, deployment.harness)
    return msgspec.json.decode(opened, type=HarnessSettings)


def _earlier(owner: Owner, host: Host, plan: Plan, harness: HarnessSettings) -> Deployment | None:
    """An earlier run of the very same deployment. Any other holder of the name is refused."""
    name = plan.name.casefold()
    agent = next((each for each in owner.store.agents() if each.name.casefold() == name), None)
    earlier = _unfinished(owner, name) or (records.of_agent(owner, agent.id) if agent else None)
    same = host.address, plan, harness
    if earlier and (earlier.host, earlier.plan, _harness(owner, earlier)) == same:
        return earlier
    if earlier and earlier.stage is not Stage.DONE:
        raise CorralError(
            "deployment_differs",
            f"{plan.name} is half deployed on {earlier.host}, with other choices. Go on with "
            "`corral deployment resume`, or undo it with `corral deployment abandon`.",
        )
    if agent:
        raise CorralError(
            "name_taken", f"You have an agent called {agent.name}. Choose another name."
        )
    return None


async def review(owner: Owner, host: Host, plan: Plan, harness: HarnessSettings) -> Review:
    """The same host, plan and harness as an earlier run go on from where that one stopped."""
    keys = owner.keys.need_owner()
    plan, harness = checks.tidied(owner, plan), computer.checked(harness)
    if None in harness.environment.values():
        raise CorralError("bad_settings", "Each of a new harness's variables needs a value.")
    memory_stores.need_store_elsewhere(owner, host.address, waived=plan.without_store)
    deployment = _earlier(owner, host, plan, harness) or Deployment(
        slot=new_slot(plan.name),
        host=host.address,
        python=host.python,
        plan=plan,
        harness=keys.seal(records.SEAL, msgspec.json.encode(harness)),
        started=time.time(),
    )
    return await review_again(owner, host, deployment)


async def review_again(owner: Owner, host: Host, deployment: Deployment) -> Review:
    """Check what is left of a deployment."""
    plan, harness, needs, notes = deployment.plan, _harness(owner, deployment), None, []
    quote = None
    if isinstance(host, Rented) and plan.folder and not host.landlord.takes_folder:
        raise CorralError(
            "copy_failed",
            f"A machine on {host.landlord.label} takes no folder. Put the files into its image, or "
            "deploy to another host and then move the agent.",
        )
    if not deployment.stage.committed:
        if deployment.stage in (Stage.HOST, Stage.FOLDER):
            needs = await checks.needs(owner, plan)
        await checks.check_money(owner, plan)
        await checks.check_relay(owner, plan)
    if needs:
        if isinstance(host, Rented):
            quote = await host.quote(deployment.slot, plan.name, relay=plan.relay)
        notes = await host.check(needs)
    if plan.relay:
        chosen = (each for each in relays.listed(owner) if each.name.casefold() == plan.relay)
        notes += [each.untried for each in chosen if each.untried]
    steps = host.steps(needs) if needs and deployment.stage is Stage.HOST else []
    titles = _titles(plan, harness)
    steps += [titles[stage] for stage in _from(deployment.stage) if stage in titles]
    return Review(deployment, harness, needs, steps, notes, quote)


def _from(stage: Stage) -> list[Stage]:
    return list(Stage)[list(Stage).index(stage) : -1]


def _titles(plan: Plan, harness: HarnessSettings) -> dict[Stage, str]:
    """Of the stages after the host's own that this plan has."""
    titles = {
        Stage.FOLDER: plan.folder and "Copying the folder",
        Stage.PAIR: "Pairing",
        Stage.RELAY: plan.relay and "Joining the relay",
        Stage.WALLET: "Creating the wallet and its limits",
        Stage.FUNDS: plan.funding and "Funding the wallet",
        Stage.HARNESS: harness.preset is not Preset.NONE and "Starting the harness",
    }
    return {stage: title for stage, title in titles.items() if isinstance(title, str) and title}


async def deploy(
    owner: Owner, host: Host, reviewed: Review, progress: Progress = quietly
) -> Deployed:
    """Cancelling it is as safe as a kill. A failure before money is spent undoes it all."""
    asked = reviewed.deployment
    with records.exclusively(owner, asked.plan.name):
        # Another process may have worked on it since it was reviewed.
        now = records.get(owner, asked.slot) or _earlier(owner, host, asked.plan, reviewed.harness)
        if not now and asked.stage is not Stage.HOST:
            raise CorralError("unknown_deployment", "That deployment has been abandoned.")
        return await _Run(owner, host, reviewed, now or asked, progress).finish()


def left_standing(owner: Owner, slot: str) -> str:
    """What to do about a deployment that stopped halfway."""
    cost = " Until then its lease costs money." if lease_records.get(owner, slot) else ""
    return (
        "The deployment is saved: go on with `corral deployment resume`, or undo it with "
        f"`corral deployment abandon`.{cost}"
    )


class _Run:
    def __init__(
        self, owner: Owner, host: Host, review: Review, record: Deployment, progress: Progress
    ) -> None:
        self._owner, self._host, self._review, self._progress = owner, host, review, progress
        self._record, self._plan = record, record.plan
        self._notes = list(review.notes)

    def _save(self, **fields: Any) -> None:
        self._record = records.save(self._owner, replace(self._record, **fields))

    async def finish(self) -> Deployed:
        work: dict[Stage, Callable[[], Awaitable[None]]] = {
            Stage.HOST: self._provide,
            Stage.FOLDER: self._copy,
            Stage.PAIR: self._pair,
            Stage.RELAY: self._join_relay,
            Stage.WALLET: self._create_wallet,
            Stage.FUNDS: self._fund,
            Stage.HARNESS: self._start_harness,
        }
        if self._record.stage is Stage.DONE:
            self._notes.append("It was deployed already, so nothing was changed or paid.")
        titles = _titles(self._plan, self._review.harness)
        for stage in _from(self._record.stage):
            if stage is Stage.HOST or stage in titles:
                self._save(stage=stage, trouble="")
                if stage in titles:
                    self._progress(titles[stage])
                try:
                    await work[stage]()
                except CorralError as error:
                    raise await self._stopped(error) from None
        self._save(stage=Stage.DONE, trouble="")
        self._notes += await memory_stores.record(self._owner)
        self._notes += renting.reports(self._host)
        self._notes += await runway.arrange(self._owner, self._record.slot)
        return Deployed(self._owner.agent(self._record.agent_id), self._record.host, self._notes)

    async def _stopped(self, error: CorralError) -> CorralError:
        after = ""
        leased = lease_records.get(self._owner, self._record.slot)
        with suppress(CorralError):
            self._save(trouble=error.message)
            if not self._record.stage.committed and error.code not in _PASSING:
                await undo(self._owner, self._host, self._record, retrying=True)
                after = "No agent was made, and no money moved."
                if leased:
                    after = "No agent was made, and no lease is left."
        after = after or left_standing(self._owner, self._record.slot)
        message = " ".join([error.message, *renting.reports(self._host), after])
        return CorralError(error.code, message, error.detail)

    async def _provide(self) -> None:
        assert self._review.needs
        await self._host.provide(self._record.slot, self._review.needs, self._progress)

    async def _copy(self) -> None:
        with tempfile.TemporaryDirectory(prefix="corral-") as scratch:
            archive = Path(scratch, "workspace.tar.gz")
            await asyncio.to_thread(folder.pack, Path(self._plan.folder), archive)
            await self._host.fill(self._record.slot, archive)

    async def _pair(self) -> None:
        if self._owner.store.agent(self._record.agent_id):
            return
        code = await self._host.pairing_code(self._record.slot)
        key = PairingCode.parse(code).daemon_key.hex()
        # Or a host could have this deployment take over, and on failure drop, another agent.
        if any(key in (agent.id, agent.daemon_key) for agent in self._owner.store.agents()):
            raise CorralError("host_failed", "The host gave the key of another of your agents.")
        self._save(agent_id=key)
        await fleet.pair(self._owner, code, self._plan.name)

    async def _join_relay(self) -> None:
        await relays.use(self._owner, self._record.agent_id, self._plan.relay, quietly)

    async def _create_wallet(self) -> None:
        owner, agent_id, plan = self._owner, self._record.agent_id, self._plan
        if not owner.agent(agent_id).wallet(plan.network):
            await wallets.create(owner, agent_id, plan.network, plan.limits)
            return
        await owner.links.update(agent_id)
        await wallets.set_limits(owner, agent_id, plan.network, plan.limits)

    async def _fund(self) -> None:
        owner, agent_id = self._owner, self._record.agent_id
        network = owner.network(self._plan.network)
        for each in self._plan.funding:
            asset, sending = network.asset(each.asset), self._record.sending
            if each.asset not in sending:
                owner.keys.need_owner()
                await wallets.require_funds(owner, network.name, asset, asset.parse(each.amount))
                self._save(sending=(*sending, each.asset))
                try:
                    await wallets.fund(owner, agent_id, network.name, each.amount, each.asset)
                except CorralError as error:
                    if error.code in _NOTHING_SENT:
                        self._save(sending=sending)
                    raise
                continue
            view = await checking.current_view(owner, agent_id, network.name)
            if not view.holdings[asset.id].balance:
                self._notes.append(
                    f"The transfer of {each.amount} {each.asset} was cut off and has not arrived. "
                    "It was not sent again, in case it is on its way. Look at the wallet, and use "
                    "`corral fund` if it stays empty."
                )

    async def _start_harness(self) -> None:
        await computer.configure(self._owner, self._record.agent_id, self._review.harness)


async def undo(owner: Owner, host: Host, deployment: Deployment, *, retrying: bool = False) -> None:
    """For one that is not `committed`: it has no wallet, and its workspace is only a copy."""
    # Back to the start first, so that a run which is cut off in here resumes from nothing.
    records.save(owner, replace(deployment, stage=Stage.HOST))
    if owner.store.agent(deployment.agent_id):
        await fleet.forget(owner, deployment.agent_id)
    await host.remove(deployment.slot, (), retrying=retrying)
    records.drop(owner, deployment.slot)
