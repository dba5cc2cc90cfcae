"""Opening the agent's mailbox, and keeping it as its owner said. Slow to import."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from corral.hermes.editing import Change, change_biome
from corral.hermes.identity import Card, Identity
from corral.hermes.mailbox import Listener, Mailbox
from corral.hermes.office import open_office
from corral.keys.evm import EvmKey
from corral.model.errors import CorralError
from corral.protocol.mail import SetUpMail

log = logging.getLogger(__name__)


@asynccontextmanager
async def opened(given: SetUpMail, state: Path, listener: Listener) -> AsyncIterator[Mailbox]:
    me = Identity(given.name, EvmKey(given.keys.wallet), given.keys.secrets)
    async with open_office(given.settings, me.wallet, state, given.credentials) as office:
        box = Mailbox(state / "mail.db", me, office, vouchers=[given.owner])
        box.listen(listener)
        _pin(box, given)
        async with box:
            yield box


def _pin(box: Mailbox, given: SetUpMail) -> None:
    for contact in (*given.fleet, *given.accepted):
        card = Card(contact.name, contact.addr, contact.pubkey)
        # A laptop that is behind must not bring back a key that was replaced.
        if card.name != given.name and card not in box.pins.trusted(card.name):
            box.accept(card)


async def follow_owner(box: Mailbox, given: SetUpMail) -> bool:
    """False if some of it has to be tried again."""
    _pin(box, given)
    for name in given.biomes:
        try:
            if name not in box.rooms.joined:
                await box.join(name, owner=given.owner)
        except CorralError as error:
            log.warning("Cannot join %s yet: %s", name, error.message)
    return box.rooms.joined.keys() >= set(given.biomes)


async def renew_groups(box: Mailbox) -> bool:
    """Take the groups that it made in an earlier epoch from that wallet, and re-key them."""
    done, courier = True, box.office.courier
    for doc in (edition.doc for edition in box.biomes()):
        if doc.owner_ens == box.me.name and doc.owner_pubkey != box.me.pubkey:
            try:
                address = courier.key.address
                for step in await box.office.directory.claim(doc.name, address, {}, retake=True):
                    await courier.send(step)
                await change_biome(box, courier, doc.name, Change(rotate=True))
            except CorralError as error:
                log.warning("Cannot re-key %s yet: %s", doc.name, error.message)
                done = False
    return done
