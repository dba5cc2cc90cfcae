"""Reads the agent's mail for work, and keeps each job going across restarts."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from corral.agent.skills.rate import Rate
from corral.agent.work import buying, deal, quorum, selector, selling
from corral.agent.work.book import Book, Job
from corral.agent.work.buying import Purchase
from corral.agent.work.desk import Desk, Drivers
from corral.agent.work.selling import Sale
from corral.agent.work.thinking import Thinker
from corral.hermes import bodies
from corral.hermes.archive import Message
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.protocol.work import (
    MAX_OFFERS,
    MAX_PEERS,
    ChangeWork,
    Endpoint,
    TaskView,
    WorkSettings,
    WorkStatus,
)
from corral.tasks import Tasks, nap

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

_DRIVERS: Drivers = {
    quorum.Round: quorum.coordinate,
    quorum.Ballot: quorum.vote,
    selector.Routing: selector.route,
    selector.Consultation: selector.advise,
    Sale: selling.sell,
    Purchase: buying.buy,
}


class Work:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._tasks = Tasks()
        self._waiters: set[asyncio.Event] = set()
        self._desk: Desk | None = None
        self.discovery_rate = Rate("searches")
        self.settings = daemon.journal.fact("work", WorkSettings, WorkSettings())
        self.thinker = Thinker(lambda: self.settings.thinking, daemon.supervisor.wake, self.changed)
        self._opened = asyncio.Event()
        daemon.mail.on_open.append(self._opened.set)
        daemon.mail.listen(lambda _: self.changed())

    @cached_property
    def _book(self) -> Book:
        return Book(self._daemon.home.state)

    def start(self) -> None:
        self._daemon.journal.listeners.add(self.changed)
        self._tasks.persist(self._serve)

    async def close(self) -> None:
        self._daemon.journal.listeners.discard(self.changed)
        await self._tasks.close()
        if book := vars(self).pop("_book", None):
            book.close()

    def changed(self) -> None:
        for waiter in self._waiters:
            waiter.set()

    async def until(self, holds: Callable[[], object], seconds: float | None) -> None:
        """Looks again after each change to a job, a spend or the mailbox."""
        waiter = asyncio.Event()
        self._waiters.add(waiter)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not holds():
                        await nap(waiter, None)
        finally:
            self._waiters.discard(waiter)

    async def desk(self) -> Desk:
        mailbox = await self._daemon.mail.box()
        await self.until(lambda: self._desk and self._desk.mailbox is mailbox, 10)
        if not self._desk:
            raise CorralError("no_mail", "This agent's mail is not open yet. Try again shortly.")
        return self._desk

    async def _serve(self) -> None:
        """A desk for as long as each mailbox lasts. New keys or settings bring another."""
        mail = self._daemon.mail
        await self.until(lambda: mail.name, None)
        while True:
            mailbox = await mail.box()
            desk = self._desk = Desk(self._daemon, self._book, mailbox, mail.given.owner, _DRIVERS)
            try:
                desk.start()
                desk.tasks.persist(partial(self._read, desk))
                self.changed()
                while await mail.box() is mailbox:
                    await nap(self._opened, None)
            finally:
                self._desk = None
                await desk.tasks.close()

    async def _read(self, desk: Desk) -> None:
        """From where it left off, or from the start if the mailbox is not the one that it read."""
        archive, (seq, root) = desk.mailbox.archive, desk.book.place()
        if [each.root for each in archive.messages(after=seq - 1, limit=1)] != [root]:
            seq = 0
        while True:
            await self.until(lambda: archive.messages(after=seq, limit=1), None)
            for message in archive.messages(after=seq):
                direct = message.biome_version is None and not message.outgoing
                if direct and not message.recalled:
                    try:
                        await self._take(desk, message)
                    except Exception as error:
                        if isinstance(error, CorralError) and error.code == "storage":
                            raise
                        logging.getLogger("corral").exception("A message was passed over")
                desk.book.set_place(seq := message.seq, message.root)
                await asyncio.sleep(0)

    async def _take(self, desk: Desk, message: Message) -> None:
        if rpc := deal.read_rpc(message.text):
            await (selling.on_call if rpc.method else buying.on_response)(desk, message, rpc)
            return
        if time.time() - message.ts > Job.life:
            return
        match body := bodies.decode(message.text):
            case bodies.Request():
                if biome := (body.target_biome or self.settings.coordinates).strip().lower():
                    quorum.on_request(desk, message, body, biome)
                else:
                    selector.on_request(desk, message, body)
            case bodies.Deliberate():
                quorum.on_deliberate(desk, message, body)
            case bodies.Verdict():
                quorum.on_verdict(desk, message.sender, body)
            case bodies.ExpertRequest():
                selector.on_expert_request(desk, message, body)
            case bodies.ExpertReply():
                selector.on_reply(desk, message.sender, body)

    # For the owner

    def status(self) -> WorkStatus:
        settings = self.settings
        if isinstance(settings.thinking, Endpoint):
            settings = replace(settings, thinking=replace(settings.thinking, key=""))
        return WorkStatus(settings, self.thinker.fault)

    def change(self, asked: ChangeWork) -> None:
        now = self.settings
        gone = (asked.withdraw, asked.offer and asked.offer.skill)
        offers = [offer for offer in now.offers if offer.skill not in gone]
        if asked.offer:
            self._daemon.spending.wallet(asked.offer.network)
            offers.append(asked.offer)
        peers = {*now.peers, *asked.allow} - set(asked.disallow)
        if len(peers) > MAX_PEERS or len(offers) > MAX_OFFERS:
            raise CorralError("too_many", "There are too many peers or offers.")
        settings = WorkSettings(
            thinking=asked.thinking or now.thinking,
            peers=tuple(sorted(peers)),
            coordinates=now.coordinates if asked.coordinates is None else asked.coordinates,
            offers=tuple(offers),
        )
        self._daemon.journal.save_fact("work", settings)
        self.settings = settings
        if asked.thinking:
            self.thinker.fault = ""

    def tasks(self, limit: int = 200) -> list[Purchase | Sale]:
        jobs: list[Purchase | Sale] = [*self._book.latest(Purchase, limit)]
        jobs += self._book.latest(Sale, limit)
        return sorted(jobs, key=lambda job: -job.created)[:limit]

    def view(self, job: Purchase | Sale) -> TaskView:
        standing, bought = job.standing, isinstance(job, Purchase)
        if isinstance(job, Purchase):
            record = self._daemon.journal.by_key(deal.payment_key(job.id))
            peer, price, note = job.seller, job.price, job.why or standing.note
            payment = record.spend.state if record else ""
            owed = payment == State.SETTLED and standing.state.undone
            refund = State.SETTLED if job.refunded else "owed" if owed else ""
        else:
            peer, price, note = job.asker, standing.price, standing.note
            payment, refund = State.SETTLED if job.paid else "", standing.refund or ""
        terms, network = price or job.order.bid, ""
        with suppress(CorralError):
            network = deal.wallet_on(self._daemon, terms.chain_id).network.name
        return TaskView(
            id=job.id,
            role="buyer" if bought else "seller",
            peer=peer,
            skill=job.order.skill,
            state=standing.state,
            network=network,
            asset=terms.asset,
            amount=int(price.amount) if price else None,
            payment=payment,
            refund=refund,
            note=note,
        )
