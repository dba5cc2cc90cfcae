"""Watching Kairence agents. It reads public data only, and needs no key."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from corral.model.addresses import parse_address
from corral.model.errors import CorralError
from corral.model.kairence import JournalEntry, JournalPage, Profile
from corral.model.text import quoted
from corral.owner.context import Owner
from corral.tasks import imported

if TYPE_CHECKING:
    from corral.ledgers.evm.rpc import Rpc

GATEWAYS_VARIABLE = "CORRAL_KAIRENCE_GATEWAYS"
# Turbo's serves an entry at once; arweave.net only when its bundle is mined.
_GATEWAYS = "https://turbo-gateway.com https://arweave.net"
_FACT = "kairence/watched"
_MAX_WATCHED = 100
_MAX_BODY = 100 << 10
_GATEWAY_SECONDS = 10
_UNCHECKED = "This is only a gateway's word, and may be forged: no signature ties it to its id."


def watched(owner: Owner) -> list[Profile]:
    """As each was last read."""
    return owner.store.fact(_FACT, list[Profile], [])


def _listed(owner: Owner, text: str) -> Profile | None:
    wanted = "".join(text.split()).casefold()
    named = [
        each
        for each in watched(owner)
        if wanted.removeprefix("$") == each.symbol.casefold()
        or wanted.removeprefix("0x") == each.token[2:].casefold()
    ]
    if len(named) > 1:
        message = f"Several watched agents are called {quoted(text)}. Give the token's address."
        raise CorralError("ambiguous_agent", message)
    return named[0] if named else None


@asynccontextmanager
async def _base(owner: Owner) -> AsyncIterator["Rpc"]:
    if owner.store.settings.demo:
        message = "The demo uses no public network. Open Corral itself to watch a Kairence agent."
        raise CorralError("demo", message)
    await imported("corral.ledgers.evm.kairence")
    from corral.ledgers.evm.rpc import Rpc

    rpc = Rpc(owner.network("base"))
    try:
        yield rpc
    finally:
        await rpc.close()


def _token(owner: Owner, text: str) -> str:
    """A token's address, or the symbol of one that is watched."""
    if known := _listed(owner, text):
        return known.token
    if text.strip().removeprefix("$").isalpha():
        message = f"You watch no agent called {quoted(text)}. Give its token's address on Base."
        raise CorralError("bad_address", message)
    return parse_address(text)


async def look(owner: Owner, text: str, *, watch: bool = False) -> Profile:
    """Read any agent now. With `watch`, it joins the list."""
    async with _base(owner) as rpc:
        from corral.ledgers.evm import kairence

        profile = await kairence.profile(rpc, _token(owner, text))
    with owner.store.writing():
        kept = {each.token: each for each in watched(owner)}
        if watch and profile.token not in kept and len(kept) >= _MAX_WATCHED:
            message = f"Corral watches {_MAX_WATCHED} agents at most. Stop watching one first."
            raise CorralError("too_many_watched", message)
        if watch or profile.token in kept:
            owner.store.save_fact(_FACT, list((kept | {profile.token: profile}).values()))
    return profile


def unwatch(owner: Owner, text: str) -> Profile:
    with owner.store.writing():
        if not (gone := _listed(owner, text)):
            message = f"You do not watch {quoted(text)}. `corral kairence list` shows who you do."
            raise CorralError("not_watched", message)
        owner.store.save_fact(_FACT, [each for each in watched(owner) if each != gone])
    return gone


async def journal(owner: Owner, text: str, before: int | None = None) -> JournalPage:
    """One page. Its `older` is the `before` of the next."""
    async with _base(owner) as rpc:
        from corral.ledgers.evm import kairence

        token = _token(owner, text)
        if not _listed(owner, token):  # or a token that is no agent would seem a quiet one
            await kairence.profile(rpc, token)
        page = await kairence.journal(rpc, token, before)
    return replace(page, entries=list(await asyncio.gather(*map(_with_body, page.entries))))


async def _with_body(entry: JournalEntry) -> JournalEntry:
    await imported("corral.stores.arweave.checking")
    from corral.stores.arweave.checking import matches
    from corral.web import Service

    best = replace(entry, trouble="No gateway gives its text yet. A new entry can take a while.")
    for url in os.environ.get(GATEWAYS_VARIABLE, _GATEWAYS).split():
        gateway = Service("The Arweave gateway", url, seconds=_GATEWAY_SECONDS)
        try:  # gateways send each item to a host name of its own
            reply = await gateway.send("GET", f"/{entry.id}", limit=_MAX_BODY, allow_redirects=True)
            if reply.status == 200:
                text = reply.body.decode(errors="replace").strip()
                if await matches(gateway, entry.id, reply.body):
                    return replace(entry, body=text)
                best = replace(entry, body=text, trouble=_UNCHECKED)
        except CorralError as error:
            if error.code == "reply_too_large":
                return replace(entry, trouble="It is over 100 KiB. Read it on Arweave, by its id.")
        finally:
            await gateway.close()
    return best
