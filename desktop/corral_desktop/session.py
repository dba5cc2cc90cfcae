"""The owner's side as view models see it: its changes as signals, and the work in hand.

asyncio and the keys are imported where they are used, since the first frame needs neither.
"""

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from corral.model.networks import PRESETS, XAHAU, Network
from corral.owner.context import Owner
from corral.owner.records import Agent, Request, Wallet
from corral.owner.store import AgentRemoved, Change, MemoryChanged, Noted, Touched

if TYPE_CHECKING:
    from asyncio import Task

T = TypeVar("T")
_WARM = ("corral.owner.approvals", "corral.owner.fleet", "corral.owner.networks", "segno")


class Session(QObject):
    agentChanged = Signal(object)
    agentRemoved = Signal(str)
    requestChanged = Signal(object)
    noted = Signal(str)  # the id of the agent
    memoryChanged = Signal(str)  # likewise
    touched = Signal(str)  # the topic that a feature gave to `Store.touch`
    settingsChanged = Signal()  # networks included
    closed = Signal()
    lockChanged = Signal()
    keysChanged = Signal()
    ticked = Signal()  # each second
    dialogOpened = Signal(object)
    dialogClosed = Signal(object)
    orphaned = Signal(object)  # the error of work whose dialog has gone

    def __init__(self, owner: Owner) -> None:
        super().__init__()
        self.owner = owner
        self.agents = {agent.id: agent for agent in owner.store.agents()}
        self.locked = True
        self.has_device = False  # enough to hear from daemons, deny and freeze
        self.by_keyring = False
        self.watcher = False  # this computer has joined without the words
        self.address = ""
        self.closing = False
        self._in_hand: set[Task[None]] = set()
        self._watching: set[Task[Any]] = set()
        self._unsubscribe = owner.store.subscribe(self._changed)
        self._clock = QTimer(self, interval=1000)
        self._clock.timeout.connect(self.ticked)

    async def start(self) -> None:
        from corral.tasks import imported

        self._clock.start()
        self.owner.keys.listeners.append(self._keys_changed)
        await self.owner.start()
        for module in _WARM:
            await imported(module)

    async def read_vault(self) -> None:
        import asyncio

        vault = self.owner.keys.vault
        sealing, self.address, self.watcher = await asyncio.to_thread(
            lambda: (vault.sealing, vault.owner_address, not vault.has_words)
        )
        self.by_keyring = sealing == "keyring"
        self.keysChanged.emit()

    async def close(self) -> None:
        import asyncio

        self.closing = True
        self._clock.stop()
        for task in self._watching:
            task.cancel()
        if tasks := self._in_hand | self._watching:
            await asyncio.wait(tasks)
        self._unsubscribe()
        await self.owner.close()
        self.closed.emit()

    def finish(self, work: Coroutine[Any, Any, None]) -> None:
        """Run something that closing the window waits for."""
        _spawn(work, self._in_hand)

    def watch(self, work: Coroutine[Any, Any, T]) -> "Task[T]":
        """Run something that closing the window cancels."""
        return _spawn(work, self._watching)

    def treasury(self, agent_id: str) -> Wallet | None:
        """The agent's wallet on Xahau."""
        agent = self.agents.get(agent_id)
        wallets = agent.wallets if agent else ()
        return next((w for w in wallets if self.owner.network(w.network).ledger == XAHAU), None)

    def networks(self, *, free_for: Agent | None = None) -> list[Network]:
        """Those to offer. The demo's keys are thrown away, so it offers no public network."""
        store = self.owner.store
        hidden = {preset.name for preset in PRESETS if store.settings.demo}
        hidden |= {wallet.network for wallet in free_for.wallets} if free_for else set()
        return [network for name, network in store.networks().items() if name not in hidden]

    def lock(self) -> None:
        if not self.locked:
            self.owner.keys.lock()

    def _keys_changed(self) -> None:
        keys, was_locked = self.owner.keys, self.locked
        self.locked, self.has_device = not keys.opened, keys.device is not None
        if self.locked != was_locked:
            self.lockChanged.emit()
        self.keysChanged.emit()

    def _changed(self, change: Change) -> None:
        match change:
            case Request():
                self.requestChanged.emit(change)
            case Agent():
                self.agents[change.id] = change
                self.agentChanged.emit(change)
            case AgentRemoved():
                self.agents.pop(change.id, None)
                self.agentRemoved.emit(change.id)
            case Noted():
                self.noted.emit(change.agent_id)
            case MemoryChanged():
                self.memoryChanged.emit(change.agent_id)
            case Touched():
                self.touched.emit(change.topic)
            case _:
                self.settingsChanged.emit()


def _spawn(work: Coroutine[Any, Any, T], tasks: "set[Task[Any]]") -> "Task[T]":
    import asyncio

    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task
