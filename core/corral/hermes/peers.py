"""Who stands behind a name: ENS, held to the pins."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from corral.hermes.cards import AGENT_RECORDS, card_of
from corral.hermes.identity import Card
from corral.hermes.pins import KeyChanged, Pins
from corral.hermes.wire import Rejected
from corral.ledgers.evm.ens import Directory, Listing
from corral.ledgers.evm.ens_names import plausible
from corral.ledgers.evm.logs import Position
from corral.model.errors import CorralError


class Peers:
    def __init__(self, directory: Directory, pins: Pins, vouched: Callable[[Card], bool]) -> None:
        self._directory = directory
        self._pins = pins
        self._vouched = vouched

    def trust(self, listing: Listing) -> Card:
        card = card_of(listing.name, listing.records)
        pin = self._pins.pinned(card.name)
        if pin and pin.pubkey != card.pubkey and self._vouched(card):
            self._pins.accept(card)
        self._pins.check(card, listing.block)
        return card

    async def listings(self, names: Sequence[str]) -> list[Listing]:
        if not all(map(plausible, names)):
            raise Rejected("malformed")
        return await self._directory.read(names, AGENT_RECORDS)

    async def current(self, name: str) -> Card:
        return self.trust((await self.listings([name]))[0])

    async def author(self, name: str, signer: str, pubkey: bytes | None, at: Position) -> Card:
        """The card behind a post. Keys that have been replaced count only for earlier posts."""

        def fits(card: Card) -> bool:
            return card.addr == signer and pubkey in (None, card.pubkey)

        (listing,) = await self.listings([name])
        now = card_of(name, listing.records)
        if fits(now):
            return self.trust(listing)
        then = await self._card_at(listing, at)
        if not then or not fits(then):
            raise Rejected("wrong_key" if now.addr == signer else "bad_signature")
        with suppress(KeyChanged):
            self.trust(listing)
        self._pins.check_former(then, at[0])
        return then

    async def _card_at(self, listing: Listing, at: Position) -> Card | None:
        try:
            (old,) = await self._directory.read([listing.name], AGENT_RECORDS, at[0])
        except CorralError as error:
            if error.code != "node_error":
                raise
            # Most nodes keep old logs but not old state.
            pin = self._pins.pinned(listing.name)
            writes = await self._directory.writes(listing, "hermes.pubkey", at[0]) if pin else []
            return pin if any(write > at for write in writes) else None
        return card_of(old.name, old.records)
