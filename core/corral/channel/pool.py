"""One connection for each host or relay, shared by every wire that goes through it."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from corral.model.errors import CorralError

K = TypeVar("K", bound=Hashable)
C = TypeVar("C")
Release = Callable[[], Awaitable[None]]
# A failure answers for this long, so a fleet that redials a dead host knocks twice a second.
FAILURE_STANDS = 0.5


@dataclass
class _Share(Generic[C]):
    opening: asyncio.Task[C | CorralError]
    users: int = 0


class Pool(Generic[K, C]):
    """A connection opens for its first user and closes after its last."""

    def __init__(
        self,
        connect: Callable[[K], Coroutine[Any, Any, C]],
        is_closed: Callable[[C], bool],
        close: Callable[[C], Awaitable[None]],
    ) -> None:
        self._connect = connect
        self._is_closed = is_closed
        self._close = close
        self._shares: dict[tuple[asyncio.AbstractEventLoop, K], _Share[C]] = {}

    async def take(self, key: K) -> tuple[C, Release]:
        """The caller awaits the release once."""
        slot = asyncio.get_running_loop(), key
        share = self._shares.get(slot)
        if not share or ((held := _opened(share)) is not None and self._is_closed(held)):
            share = self._shares[slot] = _Share(asyncio.create_task(self._open(slot)))
        share.users += 1
        release = partial(self._release, slot, share)
        try:
            result = await asyncio.shield(share.opening)
            if isinstance(result, CorralError):
                raise CorralError(result.code, result.message, result.detail)
        except BaseException:
            await release()
            raise
        return result, release

    async def _open(self, slot: tuple[asyncio.AbstractEventLoop, K]) -> C | CorralError:
        loop, key = slot
        share = self._shares[slot]
        try:
            return await self._connect(key)
        except CorralError as error:
            share.users += 1
            loop.call_later(FAILURE_STANDS, self._forget, slot, share)
            return error

    def _forget(self, slot: tuple[asyncio.AbstractEventLoop, K], share: _Share[C]) -> None:
        if self._shares.get(slot) is share:
            del self._shares[slot]

    async def _release(self, slot: tuple[asyncio.AbstractEventLoop, K], share: _Share[C]) -> None:
        share.users -= 1
        if not share.users:
            self._forget(slot, share)
            share.opening.cancel()
            if (held := _opened(share)) is not None:
                await self._close(held)


def _opened(share: _Share[C]) -> C | None:
    task = share.opening
    if not task.done() or task.cancelled() or task.exception():
        return None
    result = task.result()
    return None if isinstance(result, CorralError) else result
