"""The relays to which this daemon dials out. The journal lists them, and the daemon follows it."""

import asyncio
from collections.abc import Sequence

from corral.agent.journal import Journal
from corral.channel import carrier
from corral.channel.relays import route_through, shares_server
from corral.channel.session import public_key
from corral.protocol.relays import Relay
from corral.tasks import nap


def joined(journal: Journal) -> tuple[Relay, ...]:
    return journal.fact("relays", tuple[Relay, ...], ())


def _without(journal: Journal, servers: Sequence[str]) -> list[Relay]:
    return [relay for relay in joined(journal) if not shares_server(relay, servers)]


async def join(journal: Journal, relay: Relay) -> None:
    """It replaces older settings for the same relay, but only once it has been seen to work."""
    await carrier.check(relay)
    journal.save_fact("relays", [*_without(journal, relay.servers), relay])


def leave(journal: Journal, servers: Sequence[str]) -> None:
    journal.save_fact("relays", _without(journal, servers))


async def follow(
    journal: Journal, changed: asyncio.Event, secret: bytes, on_wire: carrier.OnWire
) -> None:
    """Listen at each joined relay until cancelled, and look again whenever `changed` is set."""
    listeners: dict[Relay, carrier.Listener] = {}
    try:
        while True:
            wanted = set(joined(journal))
            for relay in listeners.keys() - wanted:
                await listeners.pop(relay).close()
            for relay in wanted - listeners.keys():
                route = route_through(relay, public_key(secret))
                listeners[relay] = carrier.stay(route, on_wire, relay, secret)
            await nap(changed, None)
    finally:
        await asyncio.gather(*(listener.close() for listener in listeners.values()))
