"""Gets each post opened once, through restarts, and lets no sender's junk delay another's mail."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from weakref import WeakValueDictionary

import msgspec

from corral.hermes.archive import Archive
from corral.hermes.pins import KeyChanged
from corral.hermes.wire import Rejected
from corral.ledgers.evm.inbox import Post
from corral.ledgers.evm.logs import REORG_DEPTH
from corral.model.errors import CorralError
from corral.tasks import Tasks

PER_MINUTE = 300
_STRANGERS_AT_ONCE = 16
_RETRIES_AT_ONCE = 4
_BLOB_PATIENCE = 600  # seconds; Hermes posts before 0G has made a blob final
_MAX_HELD = 10_000
_LONGEST_PAUSE = 60
_FINAL = {"missing_records", "bad_record", "blob_too_large", "not_in_biome", "unknown_biome"}
_LATE = {"blob_missing", "store_failed"}


class Allowance:
    """So many posts for each minute of the ledger's time, so that catching up is no flood."""

    def __init__(self, per_minute: int) -> None:
        self._limit = per_minute
        self._used: Counter[tuple[str, int]] = Counter()

    def take(self, who: str, post: Post) -> bool:
        if len(self._used) > 10_000:
            self._used = Counter(dict(self._used.most_common(1000)))
        self._used[who, post.time // 60] += 1
        return self._used[who, post.time // 60] <= self._limit


class Intake:
    """Each gas payer has a lane of its own, in order. What has to wait leaves its lane."""

    def __init__(
        self,
        archive: Archive,
        handle: Callable[[str, Post], Awaitable[None]],
        known: Callable[[str], bool],
        per_minute: int,
    ) -> None:
        self._archive, self._handle, self._known = archive, handle, known
        self._allowance = Allowance(per_minute)
        self._lanes: dict[str, deque[tuple[str, Post]]] = {}
        self._strangers = asyncio.Semaphore(_STRANGERS_AT_ONCE)
        self._retries = asyncio.Semaphore(_RETRIES_AT_ONCE)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._tasks = Tasks()
        self._saved: dict[str, int] = {}

    def cursor(self, name: str) -> int | None:
        block = self._archive.value("SELECT block FROM cursors WHERE name = ?", name)
        return None if block is None else max(0, block - REORG_DEPTH)

    def rewind(self, name: str) -> None:
        """Have everything that was posted to this name looked at again."""
        self._saved.pop(name, None)
        with self._archive.transaction():
            self._archive.run("DELETE FROM cursors WHERE name = ?", name)
            self._archive.run("DELETE FROM posts WHERE name = ? AND state = 'done'", name)

    def take(self, name: str, posts: Iterable[Post], last: int) -> None:
        posts, run, admitted = list(posts), self._archive.run, []
        if not posts and name in self._saved and last < self._saved[name] + REORG_DEPTH:
            return
        with self._archive.transaction(durable=False):
            for post in posts:
                row = name, post.tx, post.root, post.position[0], msgspec.json.encode(post)
                if run("INSERT OR IGNORE INTO posts VALUES (?,?,?,?,'new',?) RETURNING 1", *row):
                    if self._allowance.take(post.payer, post):
                        admitted.append(post)
                    else:
                        self._mark(name, post, "done", "flood")
            run("INSERT OR REPLACE INTO cursors VALUES (?, ?)", name, last)
            old = name, last - 3 * REORG_DEPTH
            run("DELETE FROM posts WHERE name = ? AND state = 'done' AND block < ?", *old)
        self._saved[name] = last
        for post in admitted:
            self._queue(name, post)

    def resume(self, state: str) -> None:
        """`new` after a restart; `held` once a key has been accepted."""
        query = "SELECT name, body FROM posts WHERE state = ? ORDER BY rowid"
        for name, body in self._archive.run(query, state):
            post = msgspec.json.decode(body, type=Post)
            self._mark(name, post, "new")
            self._queue(name, post)

    def waiting(self, state: str) -> int:
        return int(self._archive.value("SELECT count(*) FROM posts WHERE state = ?", state))

    @property
    def busy(self) -> bool:
        """Whether any post has yet to be tried for the first time."""
        return bool(self._lanes)

    async def close(self) -> None:
        await self._tasks.close()

    def _mark(self, name: str, post: Post, state: str, dropped: str = "") -> None:
        with self._archive.transaction(durable=False):
            query = "UPDATE posts SET state = ? WHERE name = ? AND tx = ? AND root = ?"
            self._archive.run(query, state, name, post.tx, post.root)
            if dropped:
                self._archive.count_drop(dropped)

    def _queue(self, name: str, post: Post) -> None:
        if post.payer not in self._lanes:
            self._lanes[post.payer] = deque()
            self._tasks.spawn(self._work(post.payer))
        self._lanes[post.payer].append((name, post))

    async def _work(self, payer: str) -> None:
        try:
            while self._lanes[payer]:
                name, post = self._lanes[payer].popleft()
                async with nullcontext() if self._known(payer) else self._strangers:
                    if not await self._try(name, post, patient=True):
                        self._tasks.spawn(self._retry(name, post))
                await asyncio.sleep(0)
        finally:
            del self._lanes[payer]

    async def _retry(self, name: str, post: Post) -> None:
        give_up, pause, done = time.monotonic() + _BLOB_PATIENCE, 0.25, False
        turn = self._turns.setdefault(post.payer, asyncio.Lock())  # one place in line each
        while not done:
            await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))
            async with turn, self._retries:
                done = await self._try(name, post, patient=time.monotonic() < give_up)

    async def _try(self, name: str, post: Post, *, patient: bool) -> bool:
        """False to try again. A full disk, or a node or store that is down, costs no mail."""
        try:
            return await self._decide(name, post, patient=patient)
        except CorralError:
            return False

    async def _decide(self, name: str, post: Post, *, patient: bool) -> bool:
        try:
            await self._handle(name, post)
        except KeyChanged:
            full = self.waiting("held") >= _MAX_HELD
            self._mark(name, post, *(("done", "flood") if full else ("held",)))
        except CorralError as error:
            final = isinstance(error, Rejected) or error.code in _FINAL
            if not final and (patient or error.code not in _LATE):
                return False
            self._mark(name, post, "done", error.code)
        else:
            self._mark(name, post, "done")
        return True
