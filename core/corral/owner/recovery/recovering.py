"""Bringing a stopped agent back, and moving a living one: what is checked and said beforehand."""

import asyncio
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from corral.hosts.build import this_build
from corral.hosts.interface import Host, Needs, new_slot
from corral.hosts.leasing import landlord_of
from corral.hosts.loader import Opener
from corral.hosts.sandbox import is_sandbox
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.text import roughly
from corral.owner import wallets
from corral.owner.context import Owner
from corral.owner.deploy import records as deploy_records
from corral.owner.doctor import mail as mail_doctor
from corral.owner.leases import records as lease_records
from corral.owner.leases.renting import Quote, Rented
from corral.owner.memory.restore import Found, find
from corral.owner.records import Agent, Place
from corral.owner.recovery import records, sites
from corral.owner.recovery.records import STEPS, Kind, Run, Step
from corral.owner.recovery.run import Runner, Superseded, answers, check_pulse
from corral.owner.xahau import remarks_recovery


class Review(Struct, frozen=True):
    """A recovery or a move that passed its checks. Nothing has been changed yet."""

    agent_id: str
    run: Run | None  # None: there is nothing to do
    found: Found | None
    notes: list[str]  # what will be lost comes first
    quote: Quote | None = None  # for a lease that is yet to be taken

    @property
    def steps(self) -> list[str]:
        """What `carry_out` reports through `progress`, in order."""
        return [step.label for step in self.run.left] if self.run else []


class Outcome(Struct, frozen=True):
    agent: Agent
    changed: bool
    summary: str
    seconds: dict[Step, float] = {}
    notes: list[str] = []


def choose_host(
    owner: Owner, agent_id: str, address: str = "", python: str = ""
) -> tuple[str, str]:
    """The address and the Python to open. By default: an unfinished run's, or the agent's own.

    In a sandbox `local` is the sandbox, so that play never installs anything.
    """
    agent, run = owner.agent(agent_id), records.unfinished(owner).get(agent_id)
    places = [each.place for each in (agent, *owner.store.agents()) if each.place]
    sandbox = next((place.host for place in places if is_sandbox(place.host)), "")
    if address.strip():
        return (sandbox if address.strip().lower() == "local" and sandbox else address), python
    if run and run.place:
        return run.place.host, python or run.place.python
    if place := agent.place:
        landlord = landlord_of(place.host)  # the network, not the provider that has failed it
        return landlord.name if landlord else place.host, python or place.python
    return sandbox, python


async def review(
    owner: Owner,
    host: Host | None,
    agent_id: str,
    *,
    move: bool = False,
    force: bool = False,
    checkpoint: str = "",
    progress: Progress = quietly,
) -> Review:
    """An unfinished run goes on from where it stopped. `host` may be None until one is needed."""
    owner.keys.need_owner()
    progress(Step.PULSE.label)
    now = await sites.follow(owner, agent_id)
    agent = owner.agent(agent_id)
    if run := records.unfinished(owner).get(agent_id):
        again = _again(agent, run, host, move, checkpoint)
        if run.place and Step.HOST in run.left:
            return replace(again, quote=await _quote(host, agent, run.place.slot))
        return again
    if not move and await answers(owner, agent_id, now):
        return Review(agent_id, None, None, [])
    await check_pulse(owner, agent_id, now, move=move, force=force)
    if not host:
        raise _no_host(agent)
    found, notes = None, ["Nothing is lost. Its programs stand still while it is copied."]
    if not move:
        found, notes = await _source(owner, agent_id, checkpoint, progress)
        if now.silence <= agent.rhythm.stopped_after:
            notes.append(
                f"Its last beat was only {roughly(now.silence)} ago. If it is still running, it "
                "stops when it sees the new signer."
            )
    if any(request.live for request in owner.store.inbox(agent_id)):
        notes.append("Approvals that you have signed, and that are not paid yet, become void.")
    for wallet in agent.wallets:
        network = owner.network(wallet.network)
        await wallets.require_funds(owner, network.name, network.coin, network.fee_float)
    size = found.checkpoint.head.size if found else 0
    if agent.place and lease_records.get(owner, agent.place.slot):
        notes.append("Its old lease ends afterwards, and that machine is wiped.")
    slot = new_slot(agent.name)
    quote = await _quote(host, agent, slot)
    notes += await host.check(Needs(await asyncio.to_thread(this_build), workspace_bytes=size))
    kind = Kind.MOVE if move else Kind.RECOVER if found else Kind.LEDGER
    run = Run(
        agent_id=agent_id,
        kind=kind,
        step=STEPS[kind][0],
        old=agent.site,
        epoch=now.epoch,
        place=Place(host.address, host.python, slot),
        force=force,
        checkpoint=found.id if found else "" if move else remarks_recovery.LEDGER,
    )
    return Review(agent_id, run, found, notes, quote)


async def _quote(host: Host | None, agent: Agent, slot: str) -> Quote | None:
    if not isinstance(host, Rented):
        return None
    return await host.quote(slot, agent.name, leaving=agent.place.slot if agent.place else "")


async def _source(
    owner: Owner, agent_id: str, wanted: str, progress: Progress
) -> tuple[Found | None, list[str]]:
    """The checkpoint to come back from, or None for the ledger alone, and what to say of it."""
    if wanted.strip().lower() == remarks_recovery.LEDGER:
        return None, await remarks_recovery.instead(owner, agent_id, None)
    try:
        found = await find(owner, agent_id, wanted or None, progress)
    except CorralError as error:
        if wanted or error.code not in remarks_recovery.NO_CHECKPOINT:
            raise
        return None, await remarks_recovery.instead(owner, agent_id, error)
    return found, [found.loss, *found.warnings, *await remarks_recovery.warnings(owner, agent_id)]


def _no_host(agent: Agent) -> CorralError:
    return CorralError(
        "no_host", f"Corral does not know where to put {agent.name}. Name a host, as user@host."
    )


def _again(agent: Agent, run: Run, host: Host | None, move: bool, checkpoint: str) -> Review:
    other_host = run.place and (not host or host.address != run.place.host)
    other_checkpoint = checkpoint and not run.checkpoint.startswith(checkpoint.strip().lower())
    if other_host or other_checkpoint or (move and run.kind is not Kind.MOVE):
        raise CorralError(
            "recovery_differs",
            f"{agent.name} has an unfinished recovery or move, with other choices. Go on with "
            "plain `corral recover`, or drop it with `corral recover --abandon`.",
        )
    note = f"This goes on from where it stopped: {run.step.label.lower()}."
    if run.kind is Kind.STARTER:
        note = "Its starter has brought it back. This hands that machine its other wallets too."
    return Review(agent.id, run, None, [note])


async def carry_out(
    owner: Owner,
    host: Host | None,
    reviewed: Review,
    progress: Progress = quietly,
    opener: Opener | None = None,
) -> Outcome:
    """Cancelling it is as safe as a kill. `opener` is for the host that a move leaves."""
    agent = owner.agent(reviewed.agent_id)
    if not reviewed.run:
        return Outcome(agent, False, f"{agent.name} is alive, so nothing was done.")
    with deploy_records.working_on(owner, agent.id), records.running(owner, agent.id):
        # Another process may have worked on it since it was reviewed.
        run = records.unfinished(owner).get(agent.id) or reviewed.run
        if run.place != reviewed.run.place:
            raise CorralError("recovery_differs", f"{agent.name} is being recovered already.")
        runner = Runner(owner, host, run, reviewed.found, progress, opener)
        try:
            run = await runner.finish()
        except Superseded as why:
            notes = await runner.give_up()
            with suppress(CorralError):
                await sites.follow(owner, agent.id)
                await owner.links.get(agent.id)
            return Outcome(owner.agent(agent.id), False, f"{agent.name} {why}", notes=notes)
    done = "has moved" if run.kind is Kind.MOVE else "is alive again"
    summary = f"{agent.name} {done}, in {sum(run.seconds.values()):.1f} s."
    agent = owner.agent(agent.id)
    mail = [f"{f.message} {f.remedy}" for f in mail_doctor.keys(owner, [agent]) if f.agent_id]
    return Outcome(agent, True, summary, run.seconds, [*runner.notes, *mail])


async def abandon(owner: Owner, host: Host | None, agent_id: str) -> Outcome:
    """Drop an unfinished run. Its daemon goes too, unless the wallet names that one already."""
    owner.keys.need_owner()
    name = owner.agent(agent_id).name
    with deploy_records.working_on(owner, agent_id):
        if not (run := records.unfinished(owner).get(agent_id)):
            raise CorralError("no_recovery", f"{name} has no unfinished recovery or move.")
        notes = await Runner(owner, host, run, None, quietly).give_up()
    return Outcome(owner.agent(agent_id), True, "The unfinished run was dropped.", notes=notes)
