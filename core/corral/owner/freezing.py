"""Stopping agents from spending. It works with every daemon gone, and with the vault locked."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct

from corral.keys.device import DeviceKeys
from corral.keys.owner import OwnerKeys
from corral.ledgers.interface import Progress, quietly
from corral.model.addresses import is_lez
from corral.model.changes import Thaw
from corral.model.errors import CorralError
from corral.owner import checking, wallets
from corral.owner.abreast import Lanes
from corral.owner.audit.log import record
from corral.owner.bulk import orders
from corral.owner.context import Owner, finishing
from corral.owner.records import Agent
from corral.owner.rekey import records as rekey
from corral.owner.rekey import stopping
from corral.protocol.messages import Freeze, Unfreeze

_DAEMON_PATIENCE = 3
_latest: "WeakKeyDictionary[Owner, asyncio.Task[Any] | None]" = WeakKeyDictionary()


class Frozen(Struct, frozen=True):
    """Whether an agent is frozen, and how that is known."""

    agent: Agent
    ledger: bool  # the owner's own node shows every wallet frozen: nothing can spend
    daemon: bool  # its daemon says that it has stopped: worthless if the machine is taken over
    error: CorralError | None = None

    @property
    def summary(self) -> str:
        if self.ledger:
            return "Frozen, as the ledger confirms." + self._shielded
        why = f" {self.error.message}" if self.error else ""
        if self.daemon:
            return f"Its daemon says it has stopped, but no ledger confirms a freeze yet.{why}"
        return f"Not frozen yet. Only an open window keeps trying: open it, or repeat this.{why}"

    @property
    def _shielded(self) -> str:
        wallet = next((each for each in self.agent.wallets if is_lez(each.address)), None)
        if wallet and wallet.view and wallet.view.frozen and not wallet.trouble:
            return " For its LEZ account there is only its daemon's word."
        unheard = " But not its LEZ account: that waits for Corral's next look at its daemon."
        return unheard * bool(wallet)


async def with_any_key(
    owner: Owner, act: Callable[[OwnerKeys | DeviceKeys], Awaitable[None]]
) -> None:
    """The device's key first: it never has to queue behind the owner's other transactions."""
    device = owner.keys.need_device()
    try:
        await act(device)
    except CorralError:
        if not (keys := owner.keys.owner):
            raise
        await act(keys)


async def _stop_daemon(owner: Owner, agent: Agent) -> bool:
    with suppress(CorralError, TimeoutError):
        async with asyncio.timeout(_DAEMON_PATIENCE):
            await (await owner.links.get(agent.id)).call(Freeze())
            return True
    return False


def frozen_since(owner: Owner, agent_id: str, when: float) -> bool:
    """Whether this computer has ordered a freeze. On a frozen wallet that leaves no trace."""
    return when < owner.store.fact(f"frozen_at/{agent_id}", float, 0.0) <= time.time()


def overtaken(agent: Agent) -> CorralError:
    return CorralError(
        "order_overtaken",
        f"{agent.name} has been frozen since you confirmed this, so it was called off. Order it "
        "again if you still want it.",
    )


def under_way(owner: Owner) -> bool:
    """Whether this process is freezing now, so that a retry would pay the same fee again."""
    return _latest.get(owner) in owner.in_hand


@finishing
async def freeze(
    owner: Owner, agents: Sequence[Agent], progress: Progress = quietly
) -> list[Frozen]:
    owner.keys.need_device()
    _latest[owner] = asyncio.current_task()
    with owner.store.writing():
        orders.drop_unfreezes(owner, (agent.id for agent in agents))
        for agent in agents:
            if (now := owner.store.agent(agent.id)) and not now.freeze_queued:  # else a retry
                record(owner, "freeze", "Ordered a freeze.", agent.id, by="device")
            owner.store.update_agent(agent.id, freeze_queued=True, thaw_queued=False)
            owner.store.save_fact(f"frozen_at/{agent.id}", time.time())
    progress("Freezing on the ledger")
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for wallet in (wallet for agent in agents for wallet in agent.wallets):
        groups[wallet.network, wallet.factory].append(wallet.address)
    errors, told = await asyncio.gather(
        asyncio.gather(*(_on_ledger(owner, *group, groups[group]) for group in groups)),
        asyncio.gather(*(_stop_daemon(owner, agent) for agent in agents)),
    )
    failures = {network: error for (network, _), error in zip(groups, errors, strict=True) if error}
    with suppress(CorralError):
        await checking.refresh(owner, agents)
    results = []
    for agent, daemon in zip((owner.agent(each.id) for each in agents), told, strict=True):
        ledger = bool(agent.wallets) and not agent.freeze_queued
        error = next((failures[w.network] for w in agent.wallets if w.network in failures), None)
        results.append(Frozen(agent, ledger, daemon, None if ledger else error))
    return results


async def _on_ledger(
    owner: Owner, network: str, factory: str, addresses: list[str]
) -> CorralError | None:
    async def act(keys: OwnerKeys | DeviceKeys) -> None:
        if isinstance(keys, DeviceKeys) and not await custody.knows_device(
            factory, keys.evm.address
        ):
            if not owner.keys.vault.has_words:  # so no unlock would help
                raise CorralError(
                    "device_unlisted",
                    "The ledger does not list this computer: it was revoked, or is not listed "
                    "yet. Freeze from the one that has your 24 words.",
                )
            raise CorralError(
                "locked", "The ledger does not know this device yet. Unlock Corral to freeze."
            )
        await custody.freeze(keys, factory, addresses)

    try:
        custody = await owner.custody(network, signing=True)
        if rekey.waits(owner, network):
            await stopping.freeze(owner, custody, factory, addresses)
        else:
            await with_any_key(owner, act)  # even if a node says that they are frozen already
    except CorralError as error:
        return error
    return None


@finishing
async def unfreeze(
    owner: Owner, agents: Sequence[Agent], progress: Progress = quietly, *, queued_at: float = 0
) -> None:
    """A freeze that comes after the owner confirmed this wins, however late this runs."""
    keys, confirmed, lanes = owner.keys.need_owner(), queued_at or time.time(), Lanes(owner)

    def need_standing(agent: Agent) -> None:
        if frozen_since(owner, agent.id, confirmed):
            raise overtaken(agent)

    async def release_daemon(agent: Agent) -> None:
        stands = None
        with suppress(CorralError, TimeoutError):
            async with asyncio.timeout(_DAEMON_PATIENCE):
                connection = await owner.links.get(agent.id)
                waited = time.time() - queued_at if queued_at else 0
                if not frozen_since(owner, agent.id, confirmed):
                    stands = await connection.ask(Unfreeze(waited), bool, keys)
        need_standing(agent)
        owner.store.update_agent(agent.id, thaw_queued=stands is None)
        if queued_at and stands is False:  # only then: a daemon has no veto on the owner at hand
            raise overtaken(agent)

    async def thaw(agent: Agent) -> None:
        # First, or a daemon that is still carrying out the freeze would freeze the wallet again.
        await release_daemon(agent)
        async with lanes.of(agent.id):
            for wallet in agent.wallets:
                if (await checking.current_view(owner, agent.id, wallet.network)).frozen:
                    need_standing(agent)
                    progress(f"Unfreezing {agent.name}")
                    try:
                        await wallets.change(owner, agent.id, wallet.network, [Thaw()])
                    finally:  # that freeze may have found the wallet frozen, and done nothing
                        if frozen_since(owner, agent.id, confirmed):
                            await freeze(owner, [agent])
        need_standing(agent)

    with owner.store.writing():
        for agent in agents:
            need_standing(agent)
            owner.store.update_agent(agent.id, freeze_queued=False, thaw_queued=True)
            owner.store.save_fact(f"thawed_at/{agent.id}", confirmed)
            record(owner, "freeze", "Ordered an unfreeze.", agent.id)
    for result in await asyncio.gather(*map(thaw, agents), return_exceptions=True):
        if result is not None:
            raise result
