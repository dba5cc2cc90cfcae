"""The biomes that a mailbox follows: every version that it has verified, and their keys."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches

from msgspec.structs import replace

from corral.hermes import biomes, souls, wire
from corral.hermes.archive import Archive, Notice
from corral.hermes.biomes import BiomeDoc, Edition
from corral.hermes.bodies import slug
from corral.hermes.cards import BIOME_RECORDS, biome_of, root_in
from corral.hermes.envelopes import BiomeRef
from corral.hermes.identity import Identity
from corral.hermes.office import Office
from corral.hermes.peers import Peers
from corral.hermes.pins import Pins
from corral.hermes.wire import Rejected
from corral.ledgers.evm.ens import Listing
from corral.ledgers.evm.logs import Position
from corral.model.errors import CorralError

_MAX_WALK = 256


@dataclass
class Room:
    editions: dict[int, Edition] = field(default_factory=dict)
    keys: dict[int, bytes] = field(default_factory=dict, repr=False)

    @property
    def current(self) -> Edition:
        return self.editions[max(self.editions)]


class Rooms:
    def __init__(
        self,
        archive: Archive,
        me: Identity,
        office: Office,
        pins: Pins,
        peers: Peers,
        tell: Callable[[Notice], None],
    ) -> None:
        self._archive, self._me, self._office = archive, me, office
        self._pins, self._peers, self._tell = pins, peers, tell
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.joined: dict[str, Room] = {}
        self.load()

    def load(self) -> None:
        """Another process may have written to the same file."""
        for name, version, root in self._archive.run("SELECT name, version, root FROM editions"):
            if name not in self.joined or version not in self.joined[name].editions:
                query = "SELECT blob FROM editions WHERE name = ? AND version = ?"
                blob = self._archive.value(query, name, version)
                self._remember(wire.parse(blob, BiomeDoc)[0], root, blob)

    def room(self, name: str) -> Room:
        if name not in self.joined:
            labels = {slug(each): each for each in self.joined}
            near = get_close_matches(slug(name), labels, 1, 0.75)
            advice = f"Did you mean {labels[near[0]]}?" if near else "Join it first."
            raise CorralError("unknown_biome", f"{name} is not a biome here. {advice}")
        return self.joined[name]

    def forget(self, name: str) -> None:
        self._archive.run("DELETE FROM editions WHERE name = ?", name)
        self.joined.pop(name, None)

    def _remember(self, doc: BiomeDoc, root: str, blob: bytes) -> None:
        key = biomes.unwrap(doc, self._me.name, self._me)
        past = biomes.shared_past(doc, self._me.name, self._me)
        room = self.joined.setdefault(doc.name, Room())
        room.editions[doc.version] = Edition(doc, root, blob, key)
        room.keys = past | room.keys | ({doc.version: key} if key else {})

    def _keep(self, doc: BiomeDoc, root: str, blob: bytes) -> None:
        self._remember(doc, root, blob)
        row = doc.name, doc.version, root, blob
        self._archive.run("INSERT OR REPLACE INTO editions VALUES (?, ?, ?, ?)", *row)

    async def _listing(self, name: str) -> Listing:
        """The newest. A version that is new to us is waited for until it has its confirmations.

        Nobody goes back a version, so one that a reorg may drop must not be taken. Nor may the one
        before it be used meanwhile: a member that is being removed holds its key.
        """
        directory, network = self._office.directory, self._office.directory.rpc.network
        give_up = time.monotonic() + max(30, 5 * network.confirmations * network.block_seconds)
        while time.monotonic() < give_up:
            (listing,) = await directory.read([name], BIOME_RECORDS)
            ref, room = biome_of(name, listing.records), self.joined.get(name)
            if network.confirmations == 1 or (room and ref.version <= room.current.doc.version):
                return listing
            block = max(0, listing.block + 1 - network.confirmations)
            (confirmed,) = await directory.read([name], ["biome.root"], block)
            if confirmed.records.get("biome.root") == listing.records["biome.root"]:
                return listing
            await asyncio.sleep(network.block_seconds / 8)
        raise CorralError(
            "biome_unconfirmed",
            f"{network.label} has not confirmed the newest version of {name} yet. Try again.",
        )

    async def refresh(self, name: str, owner: str | None = None) -> tuple[Room, Listing]:
        """Catch up with ENS. The owner is pinned from the first version seen, or to `owner`."""
        async with self._locks[name]:
            listing = await self._listing(name)
            ref = biome_of(name, listing.records)
            known = self.joined[name].current if name in self.joined else None
            if known and owner not in (None, known.doc.owner_ens):
                raise Rejected("wrong_owner")
            if not known or known.ref != ref:
                if known and ref.version <= known.doc.version:
                    raise Rejected("wrong_version")
                await self._adopt(ref, known.doc.owner_ens if known else owner)
                self._tell(Notice("biome", name))
            return self.joined[name], listing

    async def _adopt(self, ref: BiomeRef, owner: str | None) -> None:
        blob = await self._office.blobs.get(ref.root)
        doc, signer = biomes.read(blob)
        biomes.check(doc, ref, owner or doc.owner_ens)
        if signer != (await self._peers.current(doc.owner_ens)).addr:
            raise Rejected("bad_signature")
        self._keep(doc, ref.root, blob)
        editions = self.joined[ref.name].editions
        with suppress(CorralError):  # the past is a bonus, and is sought again when it is needed
            for _ in range(_MAX_WALK):
                if not doc.prev or doc.version - 1 in editions:
                    break
                doc = await self._adopt_old(BiomeRef(doc.name, doc.version - 1, doc.prev), doc)

    async def inherit(self, name: str) -> None:
        """Catch up with a biome of ours whose newest version earlier keys of ours have signed."""
        async with self._locks[name]:
            listing = await self._listing(name)
            ref, room = biome_of(name, listing.records), self.joined.get(name)
            if not room or room.current.doc.version < ref.version:
                blob = await self._office.blobs.get(ref.root)
                doc, signer = biomes.read(blob)
                biomes.check(doc, ref, self._me.name)
                if signer not in self._owner_addresses(doc):
                    raise Rejected("bad_signature")
                self._keep(doc, ref.root, blob)

    def _owner_addresses(self, doc: BiomeDoc) -> list[str]:
        return [card.addr for card in self._pins.trusted(doc.owner_ens)]

    async def _adopt_old(self, ref: BiomeRef, later: BiomeDoc) -> BiomeDoc:
        blob = await self._office.blobs.get(ref.root)
        doc, signer = biomes.read(blob)
        biomes.check(doc, ref, later.owner_ens)
        linked = later.prev == ref.root
        if not linked and signer not in self._owner_addresses(doc):
            raise Rejected("bad_signature")
        self._keep(doc, ref.root, blob)
        return doc

    async def edition_for(self, ref: BiomeRef, at: Position) -> Edition:
        """The version that a post names, if that was still in force when it was posted."""
        room, listing = await self.refresh(ref.name)
        current = room.current
        if ref == current.ref:
            return current
        if ref.version >= current.doc.version:
            raise Rejected("wrong_version")
        if ref.version not in room.editions:
            following = room.editions.get(ref.version + 1, current).doc
            if following.version == ref.version + 1 and following.prev not in (None, ref.root):
                raise Rejected("wrong_version")
            await self._adopt_old(ref, following)
        edition = replace(room.editions[ref.version], key=room.keys.get(ref.version))
        if edition.root != ref.root:
            raise Rejected("wrong_version")
        if (
            edition.key != current.key
            or not edition.doc.roster.items() <= current.doc.roster.items()
        ):
            writes = await self._office.directory.writes(listing, "biome.root", at[0])
            if current.doc.version - sum(write > at for write in writes) > ref.version:
                raise Rejected("wrong_version")
        return edition

    async def animus(self, room: Room, listing: Listing) -> str | None:
        if not (root := root_in(listing.name, listing.records, "biome.animus")):
            return None
        doc, blob = room.current.doc, await self._office.blobs.get(root)
        return souls.open_animus(blob, doc, self._owner_addresses(doc), room.keys.values())
