"""The agent's mail. While the agent has no name, nothing is imported, opened or run."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from corral.agent.mail.doorbell import Doorbell
from corral.agent.skills.rate import Rate
from corral.hermes.archive import Message, Notice
from corral.model.errors import CorralError
from corral.protocol.mail import SetUpMail
from corral.tasks import Tasks, imported

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.hermes.mailbox import Mailbox

_GIVEN = "local/mail"  # in no checkpoint: only the owner gives a new daemon its keys
_NAME = "mail_name"


class Mail:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._given = daemon.journal.fact(_GIVEN, list[SetUpMail], [])
        self._listeners: list[Callable[[Message], None]] = []
        self._box: Mailbox | None = None
        self._opening, self._stack = asyncio.Lock(), AsyncExitStack()
        self._tasks, self._running = Tasks(), False
        self._doorbell = Doorbell(partial(daemon.supervisor.wake, source="mail"))
        self.rate = Rate("posts")  # of the harness's own
        self.on_open: list[Callable[[], None]] = []  # told each time that mail begins to run

    @property
    def name(self) -> str:
        """Its ENS name. Empty while it has none, or no keys to it."""
        return self._given[0].name if self._given else ""

    @property
    def given(self) -> SetUpMail:
        if self._given:
            return self._given[0]
        if name := self._daemon.journal.fact(_NAME, str, ""):
            raise CorralError(
                "mail_waits",
                f"This daemon is new, and gets the keys to {name} when the owner next unlocks "
                "Corral. Mail sent meanwhile is not lost. Try again later.",
            )
        raise CorralError(
            "no_name", "This agent has no name for mail. Its owner can run `corral name give`."
        )

    def start(self) -> None:
        self._running = True
        if self._given:
            self._tasks.persist(self._settle)

    async def close(self) -> None:
        self._running = False
        await self._shut()

    async def _shut(self) -> None:
        await self._tasks.close()
        async with self._opening:
            self._box = None
            await self._stack.aclose()

    async def set_up(self, new: SetUpMail) -> None:
        for old in self._given:
            if old.name == new.name and max(new.keys.secrets) < max(old.keys.secrets):
                raise CorralError("old_epoch", "It holds the mail keys of a later epoch.")
        journal, before = self._daemon.journal, self._given
        with journal.database.transaction():
            journal.save_fact(_GIVEN, [new])
            journal.save_fact(_NAME, new.name)
        self._given = [new]
        if any(_basis(old) != _basis(new) for old in before):
            await self._shut()
        if self._running:
            box = await self.box()
            from corral.agent.mail.upkeep import follow_owner

            await follow_owner(box, new)
            self._tasks.persist(self._settle)

    async def _settle(self) -> None:
        given, box, pause = self.given, await self.box(), 1
        from corral.agent.mail.upkeep import follow_owner, renew_groups

        while given is self.given:
            if all([await follow_owner(box, given), await renew_groups(box)]):
                return
            await asyncio.sleep(pause := min(2 * pause, 300))

    async def box(self) -> "Mailbox":
        """The running mailbox. Ask each time: new keys or settings replace it."""
        async with self._opening:
            if not self._box:
                self.given  # noqa: B018 - says why there is no mail
                if not self._running:
                    raise CorralError("mail_waits", "Mail is not running yet. Try again shortly.")
                for module in ("corral.keys.eth", "corral.agent.mail.upkeep"):
                    await imported(module)
                from corral.agent.mail.upkeep import opened

                opening = opened(self.given, self._daemon.home.state, self._heard)
                self._box = await self._stack.enter_async_context(opening)
                for listener in self.on_open:
                    asyncio.get_running_loop().call_soon(listener)
            return self._box

    def listen(self, listener: Callable[[Message], None]) -> Callable[[], None]:
        """It hears of each verified message from others, once stored. Returns its undoing.

        To miss none across a restart, read `box.archive.messages(after=seq)`.
        """
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def _heard(self, event: Message | Notice) -> None:
        if isinstance(event, Message) and not event.outgoing and not event.recalled:
            if self.knows(event.sender):
                self._doorbell.ring(event, by_owner=event.sender == self.given.owner)
            for listener in list(self._listeners):
                listener(event)

    def knows(self, name: str) -> bool:
        """Whether it is the owner, one of its agents, or with us in one of the owner's biomes."""
        given, rooms = self.given, self._box.rooms.joined.values() if self._box else ()
        docs = (room.current.doc for room in rooms if room.current.key)
        return any(each.name == name for each in given.fleet) or any(
            doc.owner_ens == given.owner and name in doc.wraps for doc in docs
        )

    async def send(
        self, to: str, text: str, *, thread: str | None = None, reply_to: str | None = None
    ) -> Message:
        """To an agent, or to a biome that was joined. Returns once it is on the ledger."""
        with paid_by_owner():
            return await (await self.box()).send(to, text, thread=thread, reply_to=reply_to)

    async def anima(self) -> str:
        """As ENS has it now, so an edit counts at once. Empty if there is none."""
        return await (await self.box()).anima() or ""

    async def animus(self, biome: str) -> str:
        return await (await self.box()).animus(biome) or ""


@contextmanager
def paid_by_owner() -> Iterator[None]:
    """The ledger's own words would have the agent pay its mail wallet out of its budget."""
    try:
        yield
    except CorralError as error:
        if error.code != "no_gas":
            raise
        raise CorralError(
            "mail_fees",
            "The fees for this agent's mail have run out, so nothing was sent. Mail still "
            "arrives. Ask the owner to run `corral name fund`.",
        ) from None


def _basis(given: SetUpMail) -> object:
    return given.name, given.keys, given.settings, given.credentials, given.owner
