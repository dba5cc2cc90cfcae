"""Finding an agent's memory on the ledger: as it is now, and as it last was whole."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any, NamedTuple

from corral.ledgers.xahau import ids
from corral.ledgers.xahau.client import Client, unfunded
from corral.ledgers.xahau.outcomes import Outcome
from corral.ledgers.xahau.registry import token_id
from corral.ledgers.xahau.remarks_format import (
    Cipher,
    Remarks,
    State,
    pulse_of,
    remarks_of,
    rolled_back,
)
from corral.model.errors import CorralError

_LOOK_BACK = 1000  # transactions, beyond the latest that left a whole state


class Survey(NamedTuple):
    """A token, held against its history."""

    now: Remarks
    good: Remarks  # the whole state of the highest generation
    trouble: CorralError | None  # why that is not what the token holds


def places(agent: str) -> list[str]:
    """Where an agent beats: on its token, or on its account while the token cannot be used."""
    return [token_id(agent), ids.account_root_id(agent)]


def last_pulse(entries: list[dict[str, Any] | None], now: int) -> int:
    """From the entries at `places`. A beat dated ahead of the ledger would never grow stale."""
    beats = (pulse_of(remarks_of(entry)) for entry in entries)
    return max((beat for beat in beats if beat <= now), default=0)


def not_registered() -> CorralError:
    return CorralError(
        "not_registered",
        "This agent has no identity token to keep memory on. Its owner gives it one with "
        "`corral registry register`.",
    )


def burnt() -> CorralError:
    return CorralError(
        "burnt_token",
        "This agent's identity token has been burnt, and its Remarks with it. Register the agent "
        "again; `corral remarks restore` then offers the last good state from history.",
    )


async def fetch(client: Client, agent: str) -> Remarks:
    """One request. Only to say why there is no token does it take more."""
    if token := await client.entry(token_id(agent)):
        return remarks_of(token)
    if not await client.account(agent):
        raise unfunded(agent)
    async with aclosing(_versions(client, agent)) as versions:
        looked = 0
        async for version in versions:
            if version is not None:
                raise burnt()
            if (looked := looked + 1) > _LOOK_BACK:
                break
    raise not_registered()


async def read(client: Client, agent: str, remarks_key: bytes) -> State:
    return Cipher(remarks_key, token_id(agent)).open(await fetch(client, agent))


def _left_by(outcome: Outcome, token: str) -> Remarks | None:
    """A transaction's metadata holds the whole of each entry that it changed."""
    for affected in outcome.meta.get("AffectedNodes", ()):
        for node in affected.values():
            if node.get("LedgerIndex") == token:
                fields = node.get("FinalFields")
                return remarks_of(fields if isinstance(fields, dict) else None)
    return None


async def _versions(client: Client, agent: str) -> AsyncGenerator[Remarks | None, None]:
    """Newest first, one for each transaction: None where it left the token alone."""
    token = token_id(agent)
    async for outcome in client.history(agent):
        yield _left_by(outcome, token)


async def survey(client: Client, agent: str, remarks_key: bytes) -> Survey:
    """Raises what is wrong with the token if its history has no whole state either."""
    await fetch(client, agent)  # without a token, no history is worth reading
    cipher, good, best, beyond = Cipher(remarks_key, token_id(agent)), Remarks(), 0, 0
    async with aclosing(_versions(client, agent)) as versions:
        async for version in versions:
            with suppress(CorralError):
                if version and (generation := cipher.open(version).generation) > best:
                    good, best = version, generation
            if best and (beyond := beyond + 1) > _LOOK_BACK:
                break
    now = await fetch(client, agent)  # last, so that a write in between is not taken for a fault
    try:
        if cipher.open(now).generation < best:
            raise rolled_back()
    except CorralError as error:
        if not best or error.code == "data_too_new":
            raise
        return Survey(now, good, error.bare())
    return Survey(now, now, None)
