"""Publishing names, souls and biomes. `courier` is always that of whoever holds the ENS name."""

import asyncio
import random
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from corral.hermes import biomes, souls
from corral.hermes.biomes import Edition
from corral.hermes.cards import BIOME_RECORDS, biome_of, card_of
from corral.hermes.identity import Card, Identity
from corral.hermes.mailbox import Mailbox
from corral.hermes.office import Office
from corral.hermes.pins import KeyChanged
from corral.hermes.rooms import Room
from corral.hermes.wire import Rejected, b64
from corral.ledgers.evm.ens import Listing, set_records
from corral.ledgers.evm.ens_names import normalise
from corral.ledgers.evm.inbox_courier import Courier, Overtaken
from corral.model.errors import CorralError

_TRIES = 8


class Change(Struct, frozen=True, kw_only=True):
    """A wish, not a document: it is applied to whichever version is the newest."""

    add: Collection[str] = ()
    remove: Collection[str] = ()
    goal: str | None = None
    rules: Mapping[str, Any] | None = None
    animus: str | None = None
    share_past: bool = False  # those in `add` get every earlier key
    keep_key: bool = False  # overruled when a key leaves the roster
    rotate: bool = False  # a new key, even if nothing else changes


class Outcome(Struct, frozen=True):
    edition: Edition
    tx: str | None  # None: it was so already
    waiting: list[
        str
    ]  # members whose changed key nobody has accepted; no new version wraps for them


async def publish_name(
    office: Office, courier: Courier, who: Identity, anima: str | None = None
) -> list[str]:
    """List `who` in ENS, or its new keys, or its new Anima. The name stays with `courier`'s key.

    One transaction, and one before it if the subname is new. After a change of keys, give the
    Anima again: its signature is checked against the new address.
    """
    records = who.records(office.settings.inbox)
    if anima is not None:
        blob = souls.seal_anima(who, anima, int(time.time()))
        records["hermes.anima"] = await office.blobs.put(blob)
    (listing,) = await office.directory.read([who.name], list(records))
    records["addr"] = records["addr"].lower()
    changed = {key: value for key, value in records.items() if listing.records.get(key) != value}
    steps = await office.directory.claim(who.name, courier.key.address, changed)
    return [await courier.send(step) for step in steps]


async def create_biome(box: Mailbox, courier: Courier, name: str, change: Change) -> Outcome:
    """`box` is the owner's, and joins it."""
    name, directory = normalise(name), box.office.directory
    await box.peers.current(box.me.name)
    members = await _pinned_keys(box, _names(change.add))
    first = biomes.create(
        box.me, name, members, int(time.time()), goal=change.goal or "", rules=change.rules
    )
    for step in await directory.claim(name, courier.key.address, {}):
        await courier.send(step)
    records = await _upload(box, first, change.animus)
    for attempt in range(_TRIES):
        before = await courier.count()
        (listing,) = await directory.read([name], BIOME_RECORDS)
        if listing.records.get("biome.root", first.root) != first.root:
            raise CorralError("biome_exists", f"{name} is a biome already. Choose another name.")
        write = set_records(name, listing.resolver, records)
        try:
            tx = await courier.send_unless_overtaken(write, listing.block, before)
        except Overtaken:
            await _back_off(courier, attempt)
            continue
        await box.join(name, owner=box.me.name)
        return Outcome(first, tx, [])
    raise Overtaken


async def change_biome(box: Mailbox, courier: Courier, name: str, change: Change) -> Outcome:
    """One transaction, which lands only on the version that it was made from.

    If another laptop got in first, the change is made again on top of that laptop's.
    """
    name = normalise(name)
    await box.join(name, owner=box.me.name)
    for attempt in range(_TRIES):
        try:
            return await _change(box, courier, name, change)
        except Overtaken:
            await _back_off(courier, attempt)
    raise Overtaken


async def republish(box: Mailbox, courier: Courier, name: str) -> None:
    """Write our newest version again if a reorg has dropped it. Nobody goes back a version."""
    room = box.rooms.joined.get(name)
    if not room or room.current.doc.owner_ens != box.me.name:
        return
    edition, before = room.current, await courier.count()
    (listing,) = await box.office.directory.read([name], BIOME_RECORDS)
    if biome_of(name, listing.records).version < edition.doc.version:
        write = set_records(name, listing.resolver, edition.records)
        with suppress(Overtaken):  # the node was only behind
            await courier.send_unless_overtaken(write, listing.block, before)


async def _back_off(courier: Courier, attempt: int) -> None:
    await asyncio.sleep(random.uniform(0.5, 1 + attempt) * courier.rpc.network.block_seconds)


def _names(typed: Collection[str]) -> list[str]:
    return list(dict.fromkeys(map(normalise, typed)))


async def _pinned_keys(box: Mailbox, names: list[str]) -> dict[str, bytes]:
    return {each.name: box.peers.trust(each).pubkey for each in await box.peers.listings(names)}


async def _upload(box: Mailbox, edition: Edition, animus: str | None) -> dict[str, str]:
    await box.office.blobs.put(edition.blob)
    return edition.records | await _animus_record(box, edition, animus)


async def _animus_record(box: Mailbox, edition: Edition, text: str | None) -> dict[str, str]:
    if text is None:
        return {}
    blob = souls.seal_animus(box.me, edition.doc.name, edition.need_key(), text, int(time.time()))
    return {"biome.animus": await box.office.blobs.put(blob)}


async def _carried(box: Mailbox, room: Room, listing: Listing) -> str | None:
    """The Animus to republish. One that is lost or forged must not block a removal."""
    try:
        return await box.rooms.animus(room, listing)
    except CorralError as error:
        if isinstance(error, Rejected) or error.code in ("blob_missing", "bad_record"):
            return None
        raise


async def review(box: Mailbox, roster: Mapping[str, bytes]) -> tuple[dict[str, bytes], list[str]]:
    """The keys that were accepted since the roster was made, and the names whose change waits."""
    accepted, waiting = {}, []
    for listing in await box.peers.listings(list(roster)):
        name = listing.name
        try:
            if not box.pins.pinned(name):
                # On a second laptop, the roster that the owner signed is the pin.
                card = card_of(name, listing.records)
                if card.pubkey != roster[name]:
                    box.pins.accept(Card(name, "", roster[name]))
            if (pubkey := box.peers.trust(listing).pubkey) != roster[name]:
                accepted[name] = pubkey
        except (KeyChanged, Rejected):
            if listing.records.get("hermes.pubkey") != b64(roster[name]):
                waiting.append(name)
        except CorralError as error:  # a member that has lost its records cannot block a removal
            if error.code not in ("missing_records", "bad_record"):
                raise
    return accepted, waiting


async def _change(box: Mailbox, courier: Courier, name: str, change: Change) -> Outcome:
    before = await courier.count()
    room, listing = await box.rooms.refresh(name)
    current, doc = room.current, room.current.doc
    add, remove = _names(change.add), set(_names(change.remove))
    if remove.intersection(add):
        raise CorralError("bad_change", "A name cannot be both added and removed. Choose one.")
    staying = {ens: key for ens, key in doc.roster.items() if ens not in remove}
    newcomers = await _pinned_keys(box, add)
    accepted, waiting = await review(box, staying)
    if box.me.name in waiting:
        raise KeyChanged(box.me.name)
    same = (
        staying | accepted | newcomers == doc.roster
        and staying.keys() - doc.wraps.keys() <= set(waiting)
        and change.goal in (None, doc.goal)
        and change.rules in (None, doc.rules)
        and not (change.rotate or (change.share_past and add))
    )
    if same:
        edition, records = current, await _animus_record(box, current, change.animus)
    else:
        edition = biomes.revise(
            *(box.me, current, int(time.time())),
            add=accepted | newcomers,
            remove=remove,
            withhold=waiting,
            goal=change.goal,
            rules=change.rules,
            rekey=change.rotate or not change.keep_key,
            past=dict.fromkeys(newcomers, room.keys) if change.share_past else None,
        )
        animus = await _carried(box, room, listing) if change.animus is None else change.animus
        records = await _upload(box, edition, animus)
    if not records:
        return Outcome(current, None, waiting)
    write = set_records(name, listing.resolver, records)
    tx = await courier.send_unless_overtaken(write, listing.block, before)
    with suppress(CorralError):  # it is done, whether or not the node says so yet
        await box.rooms.refresh(name)
    return Outcome(edition, tx, waiting)
