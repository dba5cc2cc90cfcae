"""One name's mail, for the owner's side and the daemon alike."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import replace

from corral.hermes import envelopes, manifests, souls, wire
from corral.hermes.archive import Archive, Message, Notice
from corral.hermes.biomes import Edition
from corral.hermes.cards import root_in
from corral.hermes.envelopes import MAX_ENVELOPE, MAX_THREAD, Links
from corral.hermes.identity import Card, Identity
from corral.hermes.intake import PER_MINUTE, Intake
from corral.hermes.office import Office
from corral.hermes.peers import Peers
from corral.hermes.pins import Pins
from corral.hermes.reader import Reader
from corral.hermes.rooms import Rooms
from corral.hermes.wire import Rejected
from corral.ledgers.evm import inbox
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.ens import Listing
from corral.ledgers.evm.ens_names import namehash, normalise
from corral.ledgers.evm.inbox import Post
from corral.ledgers.evm.logs import Log, Watch
from corral.model.errors import CorralError
from corral.tasks import Tasks

Listener = Callable[[Message | Notice], None]
_SEND_TRIES = 3


def _links(thread: str | None, reply_to: str | None, context: str | None) -> Links:
    roots = {"replyTo": reply_to, "context": context}
    fields = {key: root.strip().lower() for key, root in roots.items() if root}
    wire.from_text(thread or "", 4 * MAX_THREAD)
    try:
        return msgspec.convert(fields | {"thread": thread or None}, Links)
    except ValueError:
        raise CorralError(
            "bad_message",
            f"A thread's name holds {MAX_THREAD} characters, and a root is 0x and 64 hex digits. "
            "Nothing was sent. Mend that.",
        ) from None


class Mailbox:
    """It sends at once, and receives from `start` on. Stored mail is read from `archive`.

    `send_transaction` defaults to the office's wallet. A changed key needs no `accept` when a
    biome that one of `vouchers` owns lists it: a daemon names its owner there.
    """

    def __init__(
        self,
        path: Path,
        me: Identity,
        office: Office,
        send_transaction: Callable[[Transaction], Awaitable[str]] | None = None,
        *,
        vouchers: Collection[str] = (),
        per_minute: int = PER_MINUTE,
        archive_key: bytes | None = None,
    ) -> None:
        self.me, self.office = me, office
        self._send_transaction = send_transaction or office.courier.send
        self._vouchers = set(map(normalise, vouchers))
        self._listeners: list[Listener] = []
        self._watches: dict[str, Watch] = {}
        self._chains: dict[tuple[str, str | None], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._tasks = Tasks()
        self._started = False
        self.archive = Archive(path, archive_key)
        self.pins = Pins(self.archive, me, self._tell)
        self.peers = Peers(office.directory, self.pins, self._vouched)
        self.rooms = Rooms(self.archive, me, office, self.pins, self.peers, self._tell)
        self._reader = Reader(
            self.archive, me, office, self.pins, self.peers, self.rooms, per_minute
        )
        self._intake = Intake(self.archive, self._receive, self.pins.knows, per_minute)

    async def __aenter__(self) -> Self:
        self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def start(self) -> None:
        """Waits for no node. Only one process at a time should start a mailbox's file."""
        self._started = True
        self._intake.resume("new")
        self._intake.resume("held")
        for name in [self.me.name, *self.rooms.joined]:
            self._tasks.spawn(self._sync(name))

    async def close(self) -> None:
        self._started = False
        await self._tasks.close()
        for watch in self._watches.values():
            self.office.follower.remove(watch)
        await self._intake.close()
        self.archive.close()

    def listen(self, listener: Listener) -> Callable[[], None]:
        """It hears of each message once that is stored, ours included. Returns its undoing."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def waiting(self) -> dict[str, int]:
        """Posts not yet opened: `new` ones, and those `held` for a changed key."""
        return {state: self._intake.waiting(state) for state in ("new", "held")}

    def has_seen(self, block: int) -> bool:
        """Whether every post up to this block, for us or our biomes, has been tried."""
        watches = [self._watches.get(name) for name in (self.me.name, *self.rooms.joined)]
        return not self._intake.busy and all(w and w.next_block > block for w in watches)

    def accept(self, card: Card) -> None:
        """Trust exactly these keys, as `pins.changes()` showed them, and open what waited."""
        self.pins.accept(card)
        if self._started:
            self._intake.resume("held")

    async def send(
        self,
        to: str,
        text: str,
        *,
        thread: str | None = None,
        reply_to: str | None = None,
        context: str | None = None,
        history: bool = True,
    ) -> Message:
        """To a biome that was joined, or else to an agent's pinned key. Returns once mined."""
        to, links = normalise(to), _links(thread, reply_to, context)
        if to == self.me.name:
            raise CorralError("own_name", "That is the sender's own name. Give another.")
        if to not in self.rooms.joined:
            sent, _ = await self._post(await self.peers.current(to), text, links, history)
            return self._store(*sent)
        for _ in range(_SEND_TRIES):
            edition = (await self.rooms.refresh(to))[0].current
            sent, tx = await self._post(edition, text, links, history)
            try:
                await self.rooms.edition_for(
                    edition.ref, await inbox.position_of(self.office.rpc, tx)
                )
            except CorralError as error:
                if error.code == "wrong_version":  # a re-key got in first, so members drop it
                    continue
            return self._store(*sent)
        raise CorralError("biome_busy", f"{to} keeps changing, and nobody got this. Try again.")

    async def _post(
        self, to: Card | Edition, text: str, links: Links, history: bool
    ) -> tuple[tuple[Message, bytes], str]:
        me, blobs, archive, thread = self.me, self.office.blobs, self.archive, links.thread
        direct = isinstance(to, Card)
        peer = to.name if isinstance(to, Card) else to.doc.name
        key = me.key_for(to.pubkey) if isinstance(to, Card) else to.need_key()
        async with self._chains[peer, thread]:
            before = after = archive.head(peer, thread) if history else None
            ts, links = int(time.time()), replace(links, history=before)
            blob = envelopes.seal(
                me, to if isinstance(to, Card) else (to.ref, key), text, ts, links
            )
            root = await blobs.put(blob)
            if history:
                entry = manifests.Entry(ts, me.name, root, thread, text)
                after = await blobs.put(
                    manifests.seal(me, key, [entry], ts, direct=direct, prev=before)
                )
                archive.set_head(peer, thread, after)
        try:
            post = inbox.post(self.office.settings.inbox, peer, root, links.reply_to)
            tx = await self._send_transaction(post)
        except CorralError:
            if history and archive.head(peer, thread) == after:
                archive.set_head(peer, thread, before)
            raise
        envelope = wire.parse(blob, envelopes.Envelope)[0]
        return (self._reader.message(root, envelope, text), envelope.nonce), tx

    def _store(self, message: Message, nonce: bytes) -> Message:
        if kept := self.archive.keep(message, nonce):
            self._tell(kept)
        return kept or self.archive.message(message.root, message.sender) or message

    async def join(self, biome: str, *, owner: str | None = None) -> Edition:
        """Follow a biome from now on. `key` is None until its owner adds us."""
        name = normalise(biome)
        room, listing = await self.rooms.refresh(name, owner and normalise(owner))
        self._watch(name, listing)
        return room.current

    def leave(self, biome: str) -> None:
        """Stop following it. Its messages stay, and so does our place on its roster."""
        name = normalise(biome)
        self.rooms.forget(name)
        if watch := self._watches.pop(name, None):
            self.office.follower.remove(watch)

    def biomes(self) -> list[Edition]:
        """The latest known version of each."""
        self.rooms.load()
        return [room.current for room in self.rooms.joined.values()]

    async def animus(self, biome: str) -> str | None:
        self.rooms.room(name := normalise(biome))
        return await self.rooms.animus(*await self.rooms.refresh(name))

    async def anima(self) -> str | None:
        """As ENS has it now."""
        (listing,) = await self.office.directory.read([self.me.name], ["hermes.anima"])
        if not (root := root_in(listing.name, listing.records, "hermes.anima")):
            return None
        earlier = [card.addr for card in self.pins.trusted(self.me.name)]
        return souls.open_anima(await self.office.blobs.get(root, MAX_ENVELOPE), self.me, earlier)

    async def recall(self, message: Message) -> list[Message]:
        """Store what its sender's history chain holds from before it, and return what was new."""
        return await self._reader.recall(message)

    async def recall_sent(self, earlier: Collection[str] = ()) -> list[Message]:
        """For a fresh install: the direct mail that our wallet, or an `earlier` one, paid for."""
        return await self._reader.recall_sent([self.me.wallet.address, *earlier])

    def _tell(self, event: Message | Notice) -> None:
        if isinstance(event, Notice) and event.kind == "biome" and self._started:
            self._on_new_version(event.name)
        for listener in list(self._listeners):
            try:
                listener(event)
            except Exception:
                logging.getLogger("corral").exception("A mail listener failed")

    def _on_new_version(self, name: str) -> None:
        self._intake.resume("held")  # the new roster may vouch for a key
        if self.me.name in self.rooms.room(name).current.doc.past and name in self._watches:
            self.office.follower.remove(self._watches.pop(name))
            self._intake.rewind(name)
            self._tasks.spawn(self._sync(name))

    def _vouched(self, card: Card) -> bool:
        docs = (room.current.doc for room in self.rooms.joined.values())
        listed = [d for d in docs if d.owner_ens in self._vouchers and card.name in d.roster]
        newest = max(listed, key=lambda doc: doc.created_at, default=None)
        known = (old.pubkey for old in self.pins.trusted(card.name))
        # An older roster must not bring back a key that was replaced.
        return bool(newest and newest.roster[card.name] == card.pubkey and card.pubkey not in known)

    async def _sync(self, name: str) -> None:
        """Until the node answers. A biome whose records are faulty is watched for better ones."""
        pause = 0.1
        while name == self.me.name or name in self.rooms.joined:
            with suppress(CorralError):
                self._watch(name, (await self.office.directory.read([name], []))[0])
                with suppress(Rejected):
                    if name in self.rooms.joined:
                        await self.rooms.refresh(name)
                return
            await asyncio.sleep(pause := min(2 * pause, 30))

    def _watch(self, name: str, listing: Listing) -> None:
        if not self._started:
            return
        settings = self.office.settings
        addresses = {settings.inbox.lower()}
        if name != self.me.name:
            addresses |= {self.office.directory.registry, listing.resolver or ""} - {""}
        if name in self._watches:
            self._watches[name].addresses = addresses
            return

        def deliver(logs: list[Log], last: int) -> None:
            self._intake.take(name, inbox.posts_in(logs, settings.inbox), last)
            changes = (log for log in logs if log.address.lower() != settings.inbox.lower())
            if any(log.block_number >= listing.block for log in changes):
                self._tasks.spawn(self._records_changed(name))

        first = self._intake.cursor(name)
        first = max(0, listing.block - settings.lookback) if first is None else first
        self._watches[name] = Watch(addresses, "0x" + namehash(name).hex(), first, deliver)
        self.office.follower.add(self._watches[name])

    async def _records_changed(self, name: str) -> None:
        await self._sync(name)
        self._tell(Notice("animus", name))

    async def _receive(self, name: str, post: Post) -> None:
        if opened := await self._reader.open(name, post):
            if not (kept := self.archive.keep(*opened)):
                raise Rejected("duplicate")
            self._tell(kept)
