"""What every kind of job works with while the agent has a mailbox."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from corral.agent.skills.rate import Rate
from corral.agent.work.book import Book, J, Job
from corral.agent.work.thinking import Thought
from corral.hermes import bodies
from corral.hermes.archive import Message
from corral.model.errors import CorralError
from corral.protocol.work import Topic
from corral.tasks import Tasks

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.hermes.biomes import BiomeDoc
    from corral.hermes.mailbox import Mailbox

log = logging.getLogger(__name__)
Drivers = dict[type[Job], Callable[["Desk", Any], Awaitable[None]]]
_RATES = ((60, 20, 60), (86400, 300, 1000))  # in so many seconds: from one asker, and from all
_LETTER_LIFE = 86400
_LONGEST_PAUSE = 60


class Desk:
    def __init__(
        self, daemon: "Daemon", book: Book, mailbox: "Mailbox", owner: str, drivers: Drivers
    ) -> None:
        self.daemon, self.work, self.book, self.mailbox = daemon, daemon.work, book, mailbox
        self.me, self.owner = mailbox.me.name, owner
        self._drivers = drivers
        self._live: dict[tuple[type[Job], str], Any] = {}
        self._writing: set[str] = set()
        self.tasks = Tasks()
        self.answers: dict[str, Rate] = defaultdict(lambda: Rate("answers"))  # by peer

    def start(self) -> None:
        for kind in self._drivers:
            for job in self.book.unfinished(kind):
                self._drive(job)
        for peer in self.book.owed():
            self._write(peer)

    # Who may ask

    def seated(self, name: str, doc: "BiomeDoc") -> bool:
        """On the roster, with the key that is pinned to the name."""
        pin = self.mailbox.pins.pinned(name)
        return pin is not None and doc.roster.get(name) == pin.pubkey

    def biomes(self) -> "dict[str, BiomeDoc]":
        """Those that the owner stands behind. Joining a stranger's gives its members no say."""
        trusted = {self.owner, *self.work.settings.peers}
        docs = (room.current.doc for room in self.mailbox.rooms.joined.values())
        return {d.name: d for d in docs if {d.name, d.owner_ens} & trusted and self.me in d.roster}

    def allows(self, name: str) -> bool:
        if name in (self.owner, *self.work.settings.peers):
            return True
        return any(self.seated(name, doc) for doc in self.biomes().values())

    async def still_allows(self, name: str, biome: str | None) -> bool:
        """Asked after a thought, which takes long: a member that was removed hears no more."""
        for doc in self.biomes().values():
            if name in doc.roster:
                with suppress(CorralError):  # a retry would cost another thought
                    await self.mailbox.rooms.refresh(doc.name)
        if name in (self.me, self.owner):
            return True
        if not biome:
            return self.allows(name)
        return biome in (now := self.biomes()) and self.seated(name, now[biome])

    def has_room(self, asker: str) -> bool:
        for seconds, each, everyone in _RATES:
            begun = self.book.begun(seconds)
            others = sum(count for name, count in begun.items() if name != self.owner)
            if begun.get(asker, 0) >= each or (asker != self.owner and others >= everyone):
                return False
        return True

    def admits(self, message: Message) -> bool:
        """Whether this may begin a job. What may not is counted, and costs no answer."""
        if not self.allows(message.sender):
            self.mailbox.archive.count_drop("not_allowed")
        elif not self.has_room(message.sender):
            self.mailbox.archive.count_drop("too_many_questions")
        else:
            return True
        return False

    def need_room(self) -> None:
        if not self.has_room(self.me):
            raise CorralError("too_fast", "This agent has begun too much of late. Try again later.")

    # Jobs

    def job(self, kind: type[J], job_id: str) -> J | None:
        """The very object that its driver holds, if it has one."""
        return self._live.get((kind, job_id)) or self.book.job(kind, job_id)

    def save(self, job: Job) -> None:
        self.book.save(job)
        if job.open and (type(job), job.id) not in self._live:
            self.book.tidy(type(job))
            self._drive(job)
        self.work.changed()

    def _drive(self, job: Job) -> None:
        async def run() -> None:
            pause = 0.25
            try:
                while job.open:
                    try:
                        await self._drivers[type(job)](self, job)
                        job.open = False
                    except CorralError as error:
                        log.warning("A %s waits: %s", type(job).__name__.lower(), error.code)
                        await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))
                        job.open = time.time() < job.created + job.life
                self.save(job)
            finally:
                del self._live[type(job), job.id]

        self._live[type(job), job.id] = job
        self.tasks.spawn(run())

    async def think(
        self,
        job: Job,
        topic: Topic,
        instructions: str,
        question: str,
        deadline: float,
        biome: str | None = None,
    ) -> str | None:
        souls = {"Your Anima": await self.mailbox.anima()}
        if biome:
            with suppress(CorralError):  # a newcomer may not hold its key
                souls[f"The Animus of {biome}"] = await self.mailbox.animus(biome)
        thought = Thought(
            job=job.id,
            topic=topic,
            asker=job.asker,
            instructions=f"You are {self.me}. {instructions}",
            souls="\n\n".join(f"# {title}\n{text}" for title, text in souls.items() if text),
            question=question,
            deadline=deadline,
        )
        return await self.work.thinker.think(thought)

    # Letters

    def post(self, key: str, to: str, body: bodies.Body | str) -> None:
        """Sent in order and at least once, across restarts. Every reader takes a repeat calmly."""
        self.book.owe(key, to, body if isinstance(body, str) else bodies.encode(body))
        self._write(to)

    def _write(self, peer: str) -> None:
        async def run() -> None:
            pause = 0.25
            try:
                while letter := self.book.next_letter(peer):
                    number, created, text = letter
                    try:
                        await self.mailbox.send(peer, text, history=False)
                    except CorralError as error:
                        log.warning("Mail to %s was not sent: %s", peer, error.code)
                        if error.code != "too_long" and time.time() < created + _LETTER_LIFE:
                            await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))
                            continue
                    self.book.settle_letter(number)
            finally:
                self._writing.discard(peer)

        if peer not in self._writing:
            self._writing.add(peer)
            self.tasks.spawn(run())
