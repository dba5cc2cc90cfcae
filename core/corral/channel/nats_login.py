"""Logging in to one of a relay's servers. Apart, since nats-py is slow to import."""

import asyncio
import logging
import random
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import nkeys  # type: ignore[import-untyped]
from nats.aio.client import Client, RawCredentials
from nats.errors import Error, SecureConnWantedError

from corral.channel.carrier import CLOSE_TIMEOUT, MAX_FRAME
from corral.model.errors import CorralError
from corral.protocol.relays import Login, Relay

FAILURES = (Error, OSError)
_SERVER_TIMEOUT = 3
_ROOM_FOR_HEADER = 16

# The way that nats-py starts TLS makes asyncio warn, on the user's terminal, at every hang-up.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received()" not in str(record.msg))


async def log_in(relay: Relay, on_trouble: Callable[[Client, CorralError], None]) -> Client:
    """The client never reconnects, so a relay cannot send it to servers of its own choosing."""
    options = await asyncio.to_thread(_options, relay)
    errors = []
    for server in random.sample(relay.servers, len(relay.servers)):
        try:
            return await _attempt(server, options, on_trouble)
        except (*FAILURES, ValueError) as error:
            errors.append(explain(error))
    # A server that refuses says more than one that is down.
    raise min(errors, key=lambda error: error.code == "relay_unreachable")


async def _attempt(
    server: str, options: dict[str, Any], on_trouble: Callable[[Client, CorralError], None]
) -> Client:
    client, connecting = Client(), True

    async def failed(error: Exception) -> None:
        if connecting:
            raise error  # or the library would go on trying this server
        on_trouble(client, explain(error))

    async def closed() -> None:
        on_trouble(client, explain(ConnectionError("closed")))

    try:
        async with asyncio.timeout(_SERVER_TIMEOUT):
            await client.connect(
                f"nats://{server}",
                allow_reconnect=False,
                connect_timeout=_SERVER_TIMEOUT,
                error_cb=failed,
                closed_cb=closed,
                **options,
            )
        if client.max_payload < MAX_FRAME + _ROOM_FOR_HEADER:
            raise CorralError("bad_relay", "The relay's max_payload is too small. Make it 128KB.")
    except BaseException:
        connecting = False
        await log_out(client)
        raise
    connecting = False
    return client


async def log_out(client: Client) -> None:
    # The library asserts if it is closed before it has a socket.
    with suppress(*FAILURES, AssertionError, AttributeError):
        async with asyncio.timeout(CLOSE_TIMEOUT):
            await client.close()


def _options(relay: Relay) -> dict[str, Any]:
    try:
        tls = ssl.create_default_context(cadata=relay.ca or None) if relay.tls else None
        return {"tls": tls, **_credentials(relay.login)}
    except (ssl.SSLError, ValueError, TypeError, nkeys.NkeysError):
        raise CorralError(
            "bad_relay", "The relay's certificate or seed is damaged. Copy the file again."
        ) from None


def _credentials(login: Login) -> dict[str, object]:
    if login.seed:
        nkeys.from_seed(bytearray(login.seed.encode())).wipe()
    if login.jwt:
        text = f"BEGIN NATS USER JWT\n{login.jwt}\nBEGIN USER NKEY SEED\n{login.seed}\n"
        return {"user_credentials": RawCredentials(text)}
    given = {"user": login.user, "password": login.password, "token": login.token}
    return {
        name: value for name, value in (given | {"nkeys_seed_str": login.seed}).items() if value
    }


def explain(error: Exception) -> CorralError:
    if isinstance(error, ssl.SSLError | SecureConnWantedError):
        return CorralError(
            "relay_untrusted",
            "The relay has no TLS certificate that can be trusted, so no login was sent. Check "
            "its name, and give its authority's certificate if it has its own.",
            str(error)[:200],
        )
    # The server's own text is left out: it may quote the login.
    if any(word in str(error).lower() for word in ("authoriz", "authentic", "permissions")):
        return CorralError(
            "relay_denied",
            "The relay refused the login. Check the credentials, and that they may publish and "
            "subscribe to corral.>",
        )
    return CorralError(
        "relay_unreachable",
        "No server of the relay answers. Check their addresses and your network, and that they "
        "run.",
        (error.strerror or "") if isinstance(error, OSError) else "",
    )
