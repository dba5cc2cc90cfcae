"""Telling daemons their names, keys, fellows and biomes, and giving mail wallets their fees."""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from corral.hermes.identity import Card
from corral.keys.evm import EvmKey
from corral.ledgers.evm.account import transact
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.queries import connected
from corral.ledgers.evm.rpc import Quantity, Rpc, read
from corral.model.errors import CorralError
from corral.model.mail import MailNetwork
from corral.model.networks import Network
from corral.owner.mail import records
from corral.owner.mail.desk import Desk, credentials_of
from corral.owner.records import Agent
from corral.protocol.mail import Contact, MailKeys, SetUpMail

_PATIENCE = 10


def contact(card: Card) -> Contact:
    return Contact(card.name, card.addr, card.pubkey)


def owed(desk: Desk) -> list[tuple[Agent, SetUpMail]]:
    """What each daemon has yet to hear. An agent's new daemon has heard nothing."""
    book, me = desk.book, desk.box.me
    agents = [agent for agent in desk.owner.store.agents() if agent.id in book.index.agents]
    fleet = {each.id: desk.fleet.identity(each.id, book.index.agents[each.id]) for each in agents}
    contacts = tuple(contact(each.card) for each in (me, *fleet.values()))
    rosters = {e.doc.name: e.doc.roster for e in desk.box.biomes() if e.doc.owner_ens == me.name}
    found = []
    for agent in agents:
        who = fleet[agent.id]
        command = SetUpMail(
            name=who.name,
            keys=MailKeys(who.wallet.secret, who.secrets),
            settings=desk.office.settings,
            credentials=credentials_of(desk.owner, desk.setup),
            owner=me.name,
            fleet=contacts,
            accepted=tuple(book.accepted.values()),
            biomes=tuple(sorted(name for name, roster in rosters.items() if who.name in roster)),
        )
        if book.handed.get(agent.id) != _mark(agent, command):
            found.append((agent, command))
    return found


def _mark(agent: Agent, command: SetUpMail) -> str:
    return f"{agent.daemon_key}:{command.digest}"


async def epoch_of(desk: Desk, agent_id: str) -> int:
    """The ledger's, and only if it names this agent's daemon: keys never cross an epoch."""
    from corral.owner.recovery.sites import agreed_life

    if not (agent := desk.owner.agent(agent_id)).pulse_wallet:
        return 1
    now = await agreed_life(desk.owner, agent_id)
    if now.signer != agent.info.signer:
        raise CorralError(
            "signer_replaced",
            f"{agent.name}'s wallet names another daemon than the one known here, so it was "
            "given no mail keys. Run `corral recover` to find the new one.",
        )
    return now.epoch


async def _give(desk: Desk, agent: Agent, command: SetUpMail) -> None:
    if await epoch_of(desk, agent.id) != max(command.keys.secrets):
        raise CorralError(
            "keys_outdated", f"{agent.name} needs new mail keys. Run `corral name sync`."
        )
    connection = await desk.owner.links.get(agent.id)
    if desk.owner.agent(agent.id).daemon_key == agent.daemon_key:
        await connection.call(command, desk.keys)
        records.note(desk.owner, handed={agent.id: _mark(agent, command)})


async def hand_over(desk: Desk, needed: Collection[str] = ()) -> list[str]:
    """The agents that could not be told yet. Failing to tell one in `needed` is an error."""

    async def give(agent: Agent, command: SetUpMail) -> None:
        if agent.id in needed:
            return await _give(desk, agent, command)
        with suppress(CorralError, TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                await _give(desk, agent, command)
        return None

    for outcome in await asyncio.gather(*(give(*e) for e in owed(desk)), return_exceptions=True):
        if outcome:
            raise outcome
    return [agent.name for agent, _ in owed(desk)]


def untold(names: list[str]) -> list[str]:
    later = "will hear of it when Corral is open and unlocked, or on `corral name sync`"
    return [f"Not reached: {', '.join(names)}. Each {later}."] if names else []


def fee_networks(settings: MailNetwork) -> list[Network]:
    storage = [settings.zero_g.network] if settings.zero_g and not settings.store else []
    return [settings.network, *storage]


async def balance(rpc: Rpc, address: str) -> int:
    return int(read(await rpc.one(("eth_getBalance", [address, "latest"])), Quantity))


async def top_up(desk: Desk, address: str, former: EvmKey | None = None) -> list[str]:
    """To the network's fee float, from the owner's own account, and say what was sent.

    Never from an agent's wallet and never unasked: a float is all that a mail wallet can lose.
    """
    sent, home = [], desk.owner.home
    for network in fee_networks(desk.office.settings):
        async with connected(network) as rpc:
            if former and (left := await balance(rpc, former.address) - network.fee_cap // 4) > 0:
                with suppress(CorralError):  # whoever took the old machine may be quicker
                    await transact(rpc, former, home, Transaction(address, value=left))
            if (short := network.fee_float - await balance(rpc, address)) > network.fee_cap // 4:
                await transact(rpc, desk.keys.evm, home, Transaction(address, value=short))
                sent.append(f"{network.coin.show(short)} on {network.label}")
    return sent
