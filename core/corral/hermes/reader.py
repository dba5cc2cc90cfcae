"""From a post, or a history chain, to messages whose sender is proven."""

import time
from collections.abc import Collection

from msgspec.structs import replace

from corral.hermes import envelopes, manifests, wire
from corral.hermes.archive import Archive, Message
from corral.hermes.envelopes import MAX_ENVELOPE, Envelope
from corral.hermes.identity import Identity
from corral.hermes.intake import Allowance
from corral.hermes.office import Office
from corral.hermes.peers import Peers
from corral.hermes.pins import Pins
from corral.hermes.rooms import Rooms
from corral.hermes.wire import Rejected
from corral.ledgers.evm import inbox
from corral.ledgers.evm.inbox import Post
from corral.ledgers.evm.logs import head_of, scan
from corral.model.errors import CorralError


class Reader:
    def __init__(
        self,
        archive: Archive,
        me: Identity,
        office: Office,
        pins: Pins,
        peers: Peers,
        rooms: Rooms,
        per_minute: int,
    ) -> None:
        self._archive, self._me, self._office = archive, me, office
        self._pins, self._peers, self._rooms = pins, peers, rooms
        self._allowance = Allowance(per_minute)

    def message(self, root: str, envelope: Envelope, text: str) -> Message:
        outgoing = envelope.sender == self._me.name
        return Message(
            root=root,
            sender=envelope.sender,
            peer=envelope.to if outgoing or envelope.biome else envelope.sender,
            text=text,
            ts=envelope.ts,
            outgoing=outgoing,
            biome_version=envelope.biome.version if envelope.biome else None,
            thread=envelope.thread,
            reply_to=envelope.reply_to,
            context=envelope.context,
            history=envelope.history,
        )

    async def open(self, name: str, post: Post) -> tuple[Message, bytes] | None:
        """The message and its nonce; None for our own post coming back."""
        ours = post.payer == self._me.card.addr
        if ours and self._archive.message(post.root, self._me.name):
            return None
        envelope, signer = envelopes.read(await self._office.blobs.get(post.root, MAX_ENVELOPE))
        if (
            envelope.to != name
            or (envelope.biome.name if envelope.biome else self._me.name) != name
        ):
            raise Rejected("misaddressed")
        envelopes.check_time(envelope, post.time, time.time())
        who = envelope.sender, signer, envelope.ephemeral_pub_key, post.position
        if envelope.biome:
            self._rooms.room(name)
            edition = await self._rooms.edition_for(envelope.biome, post.position)
            if envelope.sender not in edition.doc.roster:
                raise Rejected("not_a_member")
            key = edition.need_key()
            await self._peers.author(*who)
            text = wire.to_text(wire.unlock([key], envelope.nonce, envelope.ciphertext))
        else:
            sender = await self._peers.author(*who)
            text = envelopes.open_direct(envelope, signer, sender, name, self._me)
        if ours and self._archive.message(post.root, self._me.name):
            return None
        # Copies are turned away first, or anyone could use up a sender's allowance with them.
        query = "SELECT 1 FROM messages WHERE sender = ? AND nonce = ?"
        if self._archive.value(query, envelope.sender, envelope.nonce):
            raise Rejected("duplicate")
        if not self._allowance.take(envelope.sender, post):
            raise Rejected("flood")
        return self.message(post.root, envelope, text), envelope.nonce

    async def recall(self, message: Message) -> list[Message]:
        if not message.history:
            return []
        if message.biome_version is None:
            cards = self._pins.trusted(message.peer)
            keys = [key for card in cards for key in self._me.keys_for(card.pubkey)]
        else:
            keys = list(self._rooms.room(message.peer).keys.values())
        signers = [card.addr for card in self._pins.trusted(message.sender)]
        chain = manifests.walk(
            message.history, self._office.blobs.get, keys, message.sender, signers
        )
        like = replace(message, reply_to=None, context=None, history=None, recalled=True)
        like = replace(like, biome_version=None if message.biome_version is None else 0)
        found = []
        try:
            async for entry in chain:
                # An author's signature proves only the author's own words.
                if entry.sender == message.sender and entry.body is not None:
                    ts = min(entry.ts, message.ts)
                    found.append(
                        replace(like, root=entry.root, text=entry.body, ts=ts, thread=entry.thread)
                    )
        except Rejected as error:
            self._archive.count_drop(error.code)
            raise
        with self._archive.transaction():
            return [kept for old in reversed(found) if (kept := self._archive.keep(old, None))]

    async def recall_sent(self, payers: Collection[str]) -> list[Message]:
        settings, found = self._office.settings, []
        topics = [inbox.MESSAGE, None, ["0x" + payer[2:].lower().zfill(64) for payer in payers]]
        head = await head_of(self._office.rpc)
        span = max(0, head - settings.lookback), head
        query = {"address": settings.inbox, "topics": topics}
        async for logs, _ in scan(self._office.rpc, query, *span):
            for post in inbox.posts_in(logs, settings.inbox):
                try:
                    found.append(await self._open_sent(post))
                except CorralError as error:
                    if error.code in ("node_unreachable", "store_unreachable"):
                        raise
        return [message for message in found if message]

    async def _open_sent(self, post: Post) -> Message | None:
        envelope, signer = envelopes.read(await self._office.blobs.get(post.root, MAX_ENVELOPE))
        if envelope.biome or envelope.sender != self._me.name:
            return None
        await self._peers.author(envelope.sender, signer, envelope.ephemeral_pub_key, post.position)
        cards = self._pins.trusted(envelope.to) or [await self._peers.current(envelope.to)]
        keys = (key for card in cards for key in self._me.keys_for(card.pubkey))
        text = wire.to_text(wire.unlock(keys, envelope.nonce, envelope.ciphertext))
        message = replace(self.message(post.root, envelope, text), recalled=True)
        return self._archive.keep(message, envelope.nonce)
