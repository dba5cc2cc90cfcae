"""After deploying: upgrading an agent, removing it, and abandoning a run that did not finish."""

import asyncio
from contextlib import suppress

from msgspec import Struct

from corral.hosts.build import Build, this_build
from corral.hosts.interface import Host, Part
from corral.hosts.leasing import landlord_of
from corral.ledgers.interface import Progress, quietly
from corral.model.amounts import Asset
from corral.model.changes import Withdraw
from corral.model.errors import CorralError
from corral.owner import checking, fleet, freezing, wallets
from corral.owner.context import Owner, finishing
from corral.owner.deploy import deploying, records
from corral.owner.deploy.records import Deployment, Stage
from corral.owner.leases import records as lease_records
from corral.owner.leases import runway
from corral.owner.records import Place
from corral.protocol.messages import Recheck
from corral.protocol.recovery import ReturnFloat

ANSWER_SECONDS = 30.0
_LEDGER_SECONDS = 900.0


class Upgraded(Struct, frozen=True):
    name: str
    build: str
    changed: bool

    @property
    def summary(self) -> str:
        return f"{self.name} {'now' if self.changed else 'already'} runs Corral {self.build}."


class Held(Struct, frozen=True):
    network: str
    asset: Asset
    amount: int


class Removed(Struct, frozen=True):
    name: str
    withdrawn: list[Held]
    kept_at: str  # on the host
    notes: list[str]


def placement(owner: Owner, agent_id: str) -> Place:
    """Where an agent lives: open its `host`, with its `python`."""
    if place := owner.agent(agent_id).place:
        return place
    raise CorralError(
        "not_deployed",
        f"{owner.agent(agent_id).name} was not deployed by Corral, so Corral does not "
        "manage its machine. `corral forget` drops it from here.",
    )


@finishing
async def upgrade(
    owner: Owner,
    host: Host,
    agent_id: str,
    progress: Progress = quietly,
    build: Build | None = None,
) -> Upgraded:
    """To this very build, unless another is given. It also starts a daemon that has stopped."""
    owner.keys.need_owner()
    place, name = placement(owner, agent_id), owner.agent(agent_id).name
    build = build or await asyncio.to_thread(this_build)
    with records.working_on(owner, agent_id):
        changed = await host.upgrade(place.slot, build, progress)
        progress("Waiting for it to answer")
        if error := await _silence(owner, agent_id):
            progress("Going back to the old version")
            if not await host.roll_back(place.slot):
                raise error
            raise CorralError(
                "rolled_back",
                f"{name} did not answer on the new version, so the old one runs again. "
                f"{error.message}",
                error.detail,
            )
        await host.settle(place.slot)
    return Upgraded(name, build.id, changed)


async def _silence(owner: Owner, agent_id: str) -> CorralError | None:
    """Why the daemon does not answer, unless it does in time."""
    error = CorralError("unreachable", "The daemon did not answer in time.")
    with suppress(TimeoutError):
        async with asyncio.timeout(ANSWER_SECONDS):
            while True:
                try:
                    await (await owner.links.get(agent_id)).call(Recheck())
                except CorralError as failure:
                    error = failure
                    await asyncio.sleep(0.5)
                else:
                    return None
    return error


async def holdings(owner: Owner, agent_id: str) -> list[Held]:
    """What `remove` would have to withdraw, from the ledger."""
    held = []
    for wallet in owner.agent(agent_id).wallets:
        view = await checking.current_view(owner, agent_id, wallet.network)
        for asset in owner.network(wallet.network).assets:
            if amount := view.holdings[asset.id].balance:
                held.append(Held(wallet.network, asset, amount))
    return held


def describe(held: list[Held]) -> str:
    return ", ".join(f"{each.asset.show(each.amount)} on {each.network}" for each in held)


async def review_removal(
    owner: Owner, agent_id: str, *, withdraw: bool, delete_workspace: bool
) -> list[str]:
    """What `remove` would do, for the owner to confirm."""
    if (agent := owner.agent(agent_id)).starter:
        raise CorralError(
            "starter_exists",
            f"{agent.name} has a starter. Nothing was changed. Use `corral starter remove` first.",
        )
    held = await holdings(owner, agent_id)
    if held and not withdraw:
        raise CorralError(
            "wallet_in_use",
            f"{owner.agent(agent_id).name} still holds {describe(held)}. Nothing was changed. "
            "Withdraw that first, or add --withdraw to send it to your own address.",
        )
    leased = bool(agent.place and landlord_of(agent.place.host))
    kept = "kept in its checkpoints" if leased else "kept on the host"
    return [
        *[f"{describe(held)} will go to your own address."] * bool(held),
        *["Its lease will end, and its machine will be wiped."] * leased,
        f"Its workspace will be {'deleted for good' if delete_workspace else kept}.",
        "Its service, its users and its history on this computer will be deleted.",
    ]


@finishing
async def remove(
    owner: Owner,
    host: Host,
    agent_id: str,
    progress: Progress = quietly,
    *,
    withdraw: bool = False,
    delete_workspace: bool = False,
) -> Removed:
    """Freeze, take the money home, clear the host and forget the agent. It can be repeated."""
    owner.keys.need_owner()
    place, agent = placement(owner, agent_id), owner.agent(agent_id)
    deployment = records.of_agent(owner, agent_id)
    with records.working_on(owner, agent_id):
        await review_removal(owner, agent_id, withdraw=withdraw, delete_workspace=delete_workspace)
        await host.reach()
        tenancy = lease_records.get(owner, place.slot)
        if tenancy and runway.is_lived_in(owner, tenancy) and not delete_workspace:
            waiver = "You can remove it and delete its workspace (--delete-workspace)."
            await runway.last_checkpoint(owner, agent_id, progress, waiver)
        returned = await _stop_spending(owner, agent_id, progress) if agent.wallets else set()
        held = await _empty(owner, agent_id, progress)
        notes = [f"Withdrew {describe(held)} to your own address."] if held else []
        floats = [each for each in _floats(owner, agent_id) if each.network not in returned]
        keep: list[Part] = [] if delete_workspace else ["workspace"]
        # Only the signer's own key can move its float. A run that was cut off may have sent one.
        if floats or (deployment and deployment.stage is Stage.WALLET):
            keep.append("state")
        progress("Clearing the host")
        kept_at = await host.remove(place.slot, keep)
        if kept_at and not delete_workspace:
            notes.append(f"Its workspace is kept in {kept_at} on {place.host}.")
        if kept_at and floats:
            notes.append(
                f"Its signer {agent.info.signer} still holds {describe(floats)} for fees, so its "
                f"key is kept in {kept_at}/state."
            )
        if tenancy:
            lost = f" Its signer's {describe(floats)} for fees went with the machine."
            notes.append(f"Its lease has ended.{lost * bool(floats)}")
        if agent.wallets:
            notes.append("The wallet stays yours, frozen: `corral discover` finds it again.")
        await fleet.forget(owner, agent_id)
        records.drop(owner, place.slot)
    return Removed(agent.name, held, kept_at, notes)


async def _stop_spending(owner: Owner, agent_id: str, progress: Progress) -> set[str]:
    """So that nothing is spent meanwhile, or from what arrives later.

    Gives the networks on which the daemon has sent its fee float back to the wallet.
    """
    progress("Freezing the wallet")
    (frozen,) = await freezing.freeze(owner, [owner.agent(agent_id)])
    if not frozen.ledger:
        raise CorralError("not_frozen", f"Nothing was removed or withdrawn. {frozen.summary}")
    with suppress(CorralError):
        connection, keys = await owner.links.get(agent_id), owner.keys.need_owner()
        return await connection.ask(ReturnFloat(), set[str], keys, timeout=_LEDGER_SECONDS)
    return set()


async def _empty(owner: Owner, agent_id: str, progress: Progress) -> list[Held]:
    held = await holdings(owner, agent_id)
    for network in dict.fromkeys(each.network for each in held):
        progress("Withdrawing its funds")
        home = wallets.home_address(owner, owner.wallet(agent_id, network))
        changes = [Withdraw(each.asset.id, home, None) for each in held if each.network == network]
        await wallets.change(owner, agent_id, network, changes)
    return held


def _floats(owner: Owner, agent_id: str) -> list[Held]:
    return [
        Held(wallet.network, owner.network(wallet.network).coin, wallet.view.signer_float)
        for wallet in owner.agent(agent_id).wallets
        if wallet.view and wallet.view.signer_float
    ]


@finishing
async def abandon(
    owner: Owner, host: Host | None, deployment: Deployment, progress: Progress = quietly
) -> Removed:
    """What it paid in goes back to the owner. Without a host, only the journal's entry goes."""
    owner.keys.need_owner()
    name = deployment.plan.name
    with records.exclusively(owner, name):
        deployment = deploying.find(owner, name)
        if not host:
            if lease_records.get(owner, deployment.slot):
                raise CorralError(
                    "lease_in_use",
                    f"{name} has a lease, which would go on costing money. Abandon it with its "
                    "host, so that the lease ends.",
                )
            records.drop(owner, deployment.slot)
            note = f"Whatever it made on {deployment.host}, or on a ledger, is still there."
            return Removed(name, [], "", [note])
        if not (deployment.stage.committed and owner.store.agent(deployment.agent_id)):
            progress("Clearing the host")
            if deployment.stage.committed:  # its agent was forgotten by hand
                kept_at = await host.remove(deployment.slot, ["workspace", "state"])
                records.drop(owner, deployment.slot)
                notes = [f"Its files are kept in {kept_at}."] if kept_at else []
                return Removed(name, [], kept_at, notes)
            await deploying.undo(owner, host, deployment)
            return Removed(name, [], "", [])
    unused = bool(landlord_of(deployment.host))  # and so not worth a last checkpoint
    return await remove(
        owner, host, deployment.agent_id, progress, withdraw=True, delete_workspace=unused
    )
