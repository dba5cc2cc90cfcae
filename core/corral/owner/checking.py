"""Asking the owner's own node what is true: balances, limits and what became of each spend."""

import time
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from corral.ledgers.interface import Standing
from corral.model.addresses import is_lez
from corral.model.errors import CorralError
from corral.model.limits import WalletView
from corral.model.networks import Network
from corral.model.spends import Outcome, State, Step
from corral.owner import intake_allowance
from corral.owner.context import Owner
from corral.owner.records import Agent, Request, Wallet

_FINAL_AFTER = 1800  # seconds of the ledger's time; Ethereum finalises in about 15 minutes
_LAG = 60
AT_ONCE = 128  # wallets
_NEVER_SHOWN = 86400  # after which a payment that only a daemon knows of is no longer looked up


async def refresh(owner: Owner, agents: Sequence[Agent]) -> None:
    """Read these agents' wallets. One network that fails holds up no other, and then raises."""
    groups: dict[tuple[str, str], list[tuple[str, Wallet]]] = defaultdict(list)
    for agent in agents:
        for wallet in agent.wallets:
            groups[wallet.network, wallet.factory].append((agent.id, wallet))
    failure = None
    failed: dict[tuple[str, str], CorralError] = {}
    # A round trip's worth at a time, so that a window paints in between.
    for (network, factory), members in (
        (group, every[start : start + AT_ONCE])
        for group, every in groups.items()
        for start in range(0, len(every), AT_ONCE)
    ):
        views: Sequence[WalletView | None] = [None] * len(members)
        trouble = "The node knows no such wallet. Check that it serves the right network."
        try:
            if (network, factory) in failed:
                raise failed[network, factory]
            custody = await owner.custody(network)
            views = await custody.views(factory, [wallet.address for _, wallet in members])
        except CorralError as error:
            trouble, failed[network, factory] = error.message, error.bare()
            failure = failure if is_lez(factory) else error  # there, only one daemon is silent
        with owner.store.writing(durable=False):
            for (agent_id, wallet), view in zip(members, views, strict=True):
                _keep_view(owner, agent_id, wallet.network, view, trouble)
    if failure:
        raise failure


def _keep_view(
    owner: Owner, agent_id: str, network: str, view: WalletView | None, trouble: str
) -> None:
    agent = owner.store.agent(agent_id)
    if not agent or not (old := agent.wallet(network)):
        return
    if view and old.view and view.block < old.view.block and time.time() < old.checked + _LAG:
        new = replace(old, trouble="")  # from a node that is behind the one that answered before
    elif view:
        new = replace(old, view=view, checked=time.time(), trouble="")
    else:
        new = replace(old, trouble=trouble)
    wallets = tuple(new if wallet is old else wallet for wallet in agent.wallets)
    # LEZ queues its own freeze, so that a silent daemon costs no fees on the other ledgers.
    held = all(is_lez(w.address) or (w.view and w.view.frozen and not w.trouble) for w in wallets)
    queued = agent.freeze_queued and not held
    owner.store.update_agent(agent_id, wallets=wallets, freeze_queued=queued)


async def current_view(owner: Owner, agent_id: str, network: str | None) -> WalletView:
    agent, wallet = owner.agent(agent_id), owner.wallet(agent_id, network)
    await refresh(owner, [replace(agent, wallets=(wallet,))])
    wallet = owner.wallet(agent_id, network)
    if wallet.trouble or not wallet.view:
        raise CorralError("node_error", wallet.trouble)
    return wallet.view


async def confirm(owner: Owner, agent: Agent) -> None:
    """Hold this agent's reports, and the owner's approvals, against its ledgers."""
    watched = owner.store.watched(agent.id)
    for wallet in agent.wallets:
        network = owner.network(wallet.network)
        requests = [
            each
            for each in watched
            if (payment := each.reported.payment).network == network.name
            and network.has_form(payment.to)  # a daemon can report anything
        ]
        if requests:
            custody = await owner.custody(wallet.network)
            payments = [request.reported.payment for request in requests]
            try:
                standing = await custody.standing(wallet.address, payments)
            except CorralError:
                if is_lez(wallet.address):  # the other ledgers need no daemon
                    continue
                raise
            keep_standing(owner, custody.network, requests, standing)


def keep_standing(
    owner: Owner, network: Network, requests: Sequence[Request], standing: Standing
) -> None:
    with owner.store.writing(durable=False):
        for asked, entry in zip(requests, standing.entries, strict=True):
            old = owner.store.request(asked.agent_id, asked.id)
            if not old or old.approval != asked.approval:
                continue
            used = entry.outcome is not Outcome.UNUSED
            lapse = standing.lapse(old.approval) if old.approval and not used else None
            new = replace(
                old,
                entry=entry if used and standing.confirms(entry.block, network) else None,
                lapsed=lapse and (State.EXPIRED if lapse is Step.EXPIRE else State.CANCELLED),
            )
            if new != old:
                new = replace(new, decided_at=standing.time)
            elif new.entry or new.lapsed:
                new = replace(new, final=standing.time > new.decided_at + _FINAL_AFTER)
            elif not new.approval and not used:
                new = replace(new, decided_at=new.decided_at or standing.time)
                new = replace(new, final=standing.time > new.decided_at + _NEVER_SHOWN)
            if new != old:
                owner.store.save_request(new)
            if paid := (new.state is State.SETTLED) - (old.state is State.SETTLED):
                share = intake_allowance.weight(new.reported)
                intake_allowance.add(owner.store, new.agent_id, -paid * share)
