"""The bound on unfinished handshakes that every listener keeps."""

from collections import Counter
from collections.abc import Callable, Hashable

from corral.channel.carrier import Wire, terms_of

MAX_STRANGERS = 128
# A dialler's share of the handshake. Its last frame either completes it or ends the connection.
HANDSHAKE_FRAMES = 2


class Lobby:
    """The callers that have not finished a handshake, oldest first, with where each came from.

    A full lobby never turns a newcomer away, or holding it full would lock the owner out. It
    drops the oldest caller of the origin that has the most.
    """

    def __init__(self) -> None:
        self._waiting: dict[Hashable, tuple[Hashable, Callable[[], None]]] = {}

    def enter(self, caller: Hashable, origin: Hashable, drop: Callable[[], None]) -> None:
        self._waiting[caller] = origin, drop
        if len(self._waiting) > MAX_STRANGERS:
            [(busiest, _)] = Counter(each for each, _ in self._waiting.values()).most_common(1)
            self._drop(next(c for c, (each, _) in self._waiting.items() if each == busiest))

    def leave(self, caller: Hashable) -> None:
        self._waiting.pop(caller, None)

    def clear(self) -> None:
        for caller in list(self._waiting):
            self._drop(caller)

    def _drop(self, caller: Hashable) -> None:
        self._waiting.pop(caller)[1]()


class Newcomer:
    """A wire whose caller leaves the lobby with its last handshake frame."""

    def __init__(self, wire: Wire, lobby: Lobby, caller: Hashable) -> None:
        self.terms = terms_of(wire)
        self._wire = wire
        self._lobby = lobby
        self._caller = caller
        self._received = 0

    async def send(self, frame: bytes) -> None:
        await self._wire.send(frame)

    async def receive(self) -> bytes:
        frame = await self._wire.receive()
        self._received += 1
        if self._received == HANDSHAKE_FRAMES:
            self._lobby.leave(self._caller)
        return frame

    async def close(self) -> None:
        self._lobby.leave(self._caller)
        await self._wire.close()
