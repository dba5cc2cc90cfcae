"""Long work on the store, off the event loop."""

from collections.abc import Callable
from typing import TypeVar

from corral.owner.context import Owner

T = TypeVar("T")


async def aside(owner: Owner, work: Callable[[Owner], T]) -> T:
    """On a thread, with a twin of `owner`: a connection to SQLite belongs to one thread."""
    import asyncio

    keys = owner.keys

    def run() -> T:
        twin = Owner(owner.home)
        twin.keys = keys
        try:
            return work(twin)
        finally:
            twin.store.close()

    try:
        return await asyncio.to_thread(run)
    finally:
        owner.store.poll()
