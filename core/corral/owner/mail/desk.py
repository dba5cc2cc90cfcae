"""The owner's mailbox and the key that holds its names, open while anyone is using them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from filelock import FileLock, Timeout
from msgspec import json
from msgspec.structs import replace

from corral.hermes.identity import Card
from corral.hermes.mailbox import Mailbox
from corral.hermes.office import Office, open_office
from corral.ledgers import loader
from corral.ledgers.evm.ens_names import normalise
from corral.ledgers.evm.inbox_courier import Courier
from corral.ledgers.evm.logs import head_of
from corral.model.mail import MailNetwork
from corral.model.stores import Credentials
from corral.owner.context import Owner
from corral.owner.mail import keys as mail_keys
from corral.owner.mail import records
from corral.owner.mail.records import Book, Index, Setup

CREDENTIALS = "mail-credentials"
_PATIENCE = 60  # seconds to read old blocks


class Desk:
    def __init__(self, owner: Owner, setup: Setup, office: Office, stack: AsyncExitStack) -> None:
        self.owner, self.setup, self.office, self.stack = owner, setup, office, stack
        self.keys = owner.keys.need_owner()
        self.fleet = mail_keys.Fleet(self.keys)
        self.holder = Courier(office.rpc, self.keys.evm, owner.home)
        stack.push_async_callback(self.holder.close)
        path, me = (
            records.archive_path(owner, setup),
            mail_keys.own_identity(self.keys, setup.name),
        )
        self._reading = FileLock(path.with_suffix(".lock"))
        stack.callback(self._reading.release)
        self.box = Mailbox(path, me, office, archive_key=records.archive_key(self.keys))
        stack.push_async_callback(self.box.close)
        self.users = 0
        self.indexes: dict[str, Index] = {}  # by root
        self._pinned: set[Card] = set()
        for former in self.keys.former:
            self.box.pins.add_former(mail_keys.own_identity(former, setup.name).card)

    @property
    def book(self) -> Book:
        return records.need_book(self.owner)

    def name(self, typed: str) -> str:
        """From an ENS name, one word for a subname of ours, or what an agent is called."""
        wanted, named = " ".join(typed.split()).casefold(), self.book.index.agents
        for agent in self.owner.store.agents() if "." not in typed else ():
            if agent.name.casefold() == wanted and agent.id in named:
                return named[agent.id].name
        return normalise(records.full_name(self.setup, typed))

    def pin_fleet(self) -> None:
        """Keys that the words give need nobody's yes."""
        for agent_id, named in self.book.index.agents.items():
            # Once each, or this would undo a change of keys that is under way.
            if (card := self.fleet.identity(agent_id, named).card) not in self._pinned:
                self._pinned.add(card)
                for earlier in self.fleet.earlier(agent_id, named):
                    self.box.pins.add_former(earlier)  # or a new laptop could not open older mail
                if card != self.box.pins.pinned(card.name):
                    self.box.accept(card)

    def receive(self) -> bool:
        """Take mail in from now on. False while another process does that."""
        if not self._reading.is_locked:
            with suppress(Timeout):
                self._reading.acquire(blocking=False)
                self.box.start()
        return self._reading.is_locked

    async def catch_up(self) -> None:
        head = await head_of(self.office.rpc)
        if not self.receive():
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                while not self.box.has_seen(head):
                    await asyncio.sleep(0.01)


_open: dict[tuple[Owner, bytes, bytes], Desk] = {}


def settings_of(owner: Owner, setup: Setup) -> MailNetwork:
    """With the network's nodes as the owner has them now."""
    then = setup.settings.network
    now = owner.store.networks().get(then.name, then)
    return replace(setup.settings, network=now if now.chain_id == then.chain_id else then)


def credentials_of(owner: Owner, setup: Setup) -> Credentials | None:
    if not setup.credentials:
        return None
    plain = owner.keys.need_owner().open(CREDENTIALS, setup.credentials)
    return json.decode(plain, type=Credentials)


def edition_of(owner: Owner, setup: Setup) -> bytes:
    """A desk serves for as long as this stays the same."""
    return json.encode([setup, settings_of(owner, setup)])


@asynccontextmanager
async def at_desk(owner: Owner, setup: Setup | None = None) -> AsyncIterator[Desk]:
    await loader.load()
    keys, setup = owner.keys.need_owner(), setup or records.need_book(owner).setup
    key = owner, keys.authority_public, edition_of(owner, setup)
    if key not in _open:
        async with AsyncExitStack() as stack:  # opening waits for nothing, so it has no rival
            wallet = mail_keys.own_identity(keys, setup.name).wallet
            login = credentials_of(owner, setup)
            opening = open_office(settings_of(owner, setup), wallet, owner.home, login)
            _open[key] = Desk(owner, setup, await stack.enter_async_context(opening), stack)
            _open[key].stack = stack.pop_all()
    desk = _open[key]
    desk.users += 1
    try:
        yield desk
    finally:
        desk.users -= 1
        if not desk.users:
            await _open.pop(key).stack.aclose()
