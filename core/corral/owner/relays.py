"""The owner's relays, and which agents are reached through them."""

import asyncio
import time
from contextlib import suppress

from msgspec import Struct

from corral.channel import carrier
from corral.channel.relays import (
    is_relayed,
    leads_through,
    logos_relay,
    route_through,
    shares_server,
    split_route,
)
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.text import parse_name, quoted
from corral.model.untried import untried
from corral.owner import fleet_record, relay_book
from corral.owner.context import Owner, finishing
from corral.owner.records import Agent
from corral.protocol.relays import JoinRelay, LeaveRelay, Relay

_ARRIVAL = 10.0  # seconds for a daemon to turn up at a relay that it has joined
_JOIN_TIMEOUT = 60.0
_JOIN_REFUSALS = {
    "relay_unreachable": "cannot reach any of the relay's servers. Check its network and firewall",
    "relay_denied": "was refused by the relay. Check the credentials",
    "relay_untrusted": "does not trust the relay's certificate. Add the relay with its authority's",
}


class Listed(Struct, frozen=True):
    """A relay without its secrets."""

    name: str
    kind: str  # nats or waku
    servers: tuple[str, ...]
    tls: bool
    login: str  # none, password, token, nkey or creds
    agents: tuple[str, ...]  # names
    agent_node: str  # where an agent's machine finds its own Logos node
    untried: str


class Switched(Struct, frozen=True):
    agent: Agent
    summary: str
    warning: str = ""


def _book(owner: Owner) -> dict[str, Relay]:
    return relay_book.read(owner.store, owner.keys.need_device())


def _find(owner: Owner, name: str) -> tuple[str, Relay]:
    for known, relay in _book(owner).items():
        if known.casefold() == " ".join(name.split()).casefold():
            return known, relay
    raise CorralError(
        "unknown_relay", f"You have no relay called {quoted(name)}; `corral relay list` has them."
    )


def _listed(owner: Owner, name: str, relay: Relay) -> Listed:
    agents = (agent.name for agent in owner.store.agents() if leads_through(agent.route, relay))
    return Listed(
        name,
        relay.kind,
        relay.addresses,
        relay.tls,
        relay.login.kind,
        tuple(agents),
        relay.agent_node,
        untried(relay.kind),
    )


def listed(owner: Owner) -> list[Listed]:
    return [_listed(owner, name, relay) for name, relay in _book(owner).items()]


@finishing
async def add(owner: Owner, name: str, relay: Relay) -> Listed:
    """Kept only if it can be used now. Under a known name it replaces the settings."""
    owner.keys.need_owner()
    name = parse_name(name)
    await carrier.check(relay)
    with owner.store.writing():
        book = _book(owner)
        for known, old in list(book.items()):
            if known.casefold() == name.casefold():
                _refuse_stranding(owner, known, book.pop(known), relay)
            elif shares_server(old, relay.servers):
                raise CorralError(
                    "relay_exists", f"You have that relay as {known}. Use that name to change it."
                )
        relay_book.write(owner.store, owner.keys.need_device(), book | {name: relay})
    for agent in owner.store.agents():
        if leads_through(agent.route, relay):
            owner.links.retry(agent.id)
    return _listed(owner, name, relay)


def remove(owner: Owner, name: str) -> Listed:
    owner.keys.need_owner()
    with owner.store.writing():
        name, relay = _find(owner, name)
        _refuse_stranding(owner, name, relay, None)
        rest = {known: each for known, each in _book(owner).items() if known != name}
        relay_book.write(owner.store, owner.keys.need_device(), rest)
    return _listed(owner, name, relay)


def _refuse_stranding(owner: Owner, name: str, old: Relay, new: Relay | None) -> None:
    for agent in owner.store.agents():
        if leads_through(agent.route, old) and not (new and leads_through(agent.route, new)):
            raise CorralError(
                "relay_in_use",
                f"{agent.name} is reached through {name}, so nothing was changed. Move it first, "
                "with `corral relay use`.",
            )


@finishing
async def use(
    owner: Owner,
    agent_id: str,
    relay_name: str | None,
    progress: Progress = quietly,
    agent_node: str = "",
) -> Switched:
    """Reach an agent through that relay, or with None as before it had one.

    The route changes only once the daemon has answered on the new one. Doing it again hands the
    daemon the relay's present settings, and mends the records on the ledgers. `agent_node` is for
    an agent whose Logos node is not where the relay says.
    """
    keys, agent = owner.keys.need_owner(), owner.agent(agent_id)
    key, remembered = bytes.fromhex(agent.daemon_key), f"direct_route/{agent_id}"
    direct = owner.store.fact(remembered, str, "") if is_relayed(agent.route) else agent.route
    relay, way, route = None, "directly", direct
    if relay_name is not None:
        name, relay = _find(owner, relay_name)
        if agent_node.strip():
            if not relay.node:
                message = f"{name} is a NATS relay, so the agent needs no node. Leave that out."
                raise CorralError("bad_relay", message)
            relay = logos_relay(relay.node, agent_node)
        way, route = f"through {name}", route_through(relay, key)
        progress(f"Telling {agent.name} to dial out to {name}")
        await _join(owner, agent, relay, direct)
    elif not direct:
        raise CorralError(
            "no_direct_route",
            f"{agent.name} has only ever been reached through a relay. Pair it again with a code "
            "from `corral-agent pair --route ssh://USER@HOST`.",
        )
    progress(f"Checking that {agent.name} answers {way}")
    await _await_arrival(owner, route, key, _ARRIVAL if relay else 0)
    with owner.store.writing():
        owner.store.save_fact(remembered, direct)
        owner.store.update_agent(agent_id, durable=True, route=route)
    with suppress(CorralError):  # the switch stands; a relay that is not left does no harm
        connection = await owner.links.renew(agent_id)
        if is_relayed(agent.route) and not (relay and leads_through(agent.route, relay)):
            await connection.call(LeaveRelay(tuple(split_route(agent.route)[0])), keys)
    warning = await _record(owner, owner.agent(agent_id), progress)
    summary = f"{agent.name} is now reached {way}. {untried(relay.kind) if relay else ''}"
    return Switched(owner.agent(agent_id), summary.strip(), warning)


async def _join(owner: Owner, agent: Agent, relay: Relay, direct: str) -> None:
    await carrier.check(relay)
    try:
        connection = await owner.links.open(agent.route, bytes.fromhex(agent.daemon_key))
    except CorralError:
        if direct in ("", agent.route):
            raise
        # The way out of a relay that has died.
        connection = await owner.links.open(direct, bytes.fromhex(agent.daemon_key))
    reading = asyncio.create_task(connection.run(lambda _events: None, lambda _info: None))
    theirs = logos_relay(relay.agent_node) if relay.node else relay
    try:
        await connection.call(JoinRelay(theirs), owner.keys.need_owner(), timeout=_JOIN_TIMEOUT)
    except CorralError as error:
        # New settings for the relay in use end this very session; the check that follows decides.
        if error.code == "unreachable" and leads_through(agent.route, relay):
            return
        code = error.detail.partition(":")[0]
        if error.code == "daemon_refused" and relay.node:
            raise CorralError(
                "relay_unreachable",
                f"{agent.name}'s machine has no working Logos Messaging node at {theirs.node}. "
                "Start one there, or give the address of the agent's node. Its route is unchanged.",
                error.detail,
            ) from None
        if error.code == "daemon_refused" and code in _JOIN_REFUSALS:
            message = f"{agent.name}'s machine {_JOIN_REFUSALS[code]}. Its route is unchanged."
            raise CorralError(code, message) from None
        raise
    finally:
        await connection.close()
        await reading


async def _await_arrival(owner: Owner, route: str, key: bytes, patience: float) -> None:
    give_up = time.monotonic() + patience
    while True:
        try:
            return await (await owner.links.open(route, key)).close()
        except CorralError as error:
            if error.code != "unreachable" or time.monotonic() >= give_up:
                message = f"{error.message} The agent's route is unchanged."
                raise CorralError(error.code, message, error.detail) from None
        await asyncio.sleep(0.1)


async def _record(owner: Owner, agent: Agent, progress: Progress) -> str:
    """Let the 24 words find the new route. Gives a warning if a ledger lags."""
    progress("Recording the route")
    try:
        await fleet_record.write(owner, agent.id)
    except CorralError as error:
        return f"Your 24 words may still lead to the old route. {error.message} Then repeat this."
    return ""
