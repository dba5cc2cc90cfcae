"""An encrypted, authenticated stream of messages over any wire. docs/channel.md has the bytes."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from noise.connection import Keypair, NoiseConnection  # type: ignore[import-untyped]
from noise.exceptions import NoiseInvalidMessage, NoiseValueError  # type: ignore[import-untyped]

from corral.channel.carrier import MAX_FRAME, Wire, terms_of
from corral.model.errors import CorralError

PROTOCOL_VERSION = 1
MAX_MESSAGE = 4 * 1024 * 1024
MAX_HELLO = 16 * 1024
HANDSHAKE_TIMEOUT = 10.0

_NOISE = b"Noise_XK_25519_ChaChaPoly_SHA256"
_MAGIC = b"corral"
_HEADER_SIZE = len(_MAGIC) + 2
_BEAT, _MORE, _LAST = b"\0", b"\1", b"\2"
_FRAGMENT = MAX_FRAME - 1 - 16  # less the kind and the authentication tag
_MIN_INTERVAL_MS = 20  # a peer cannot ask for a flood of beats
LONGEST_HEARTBEAT = 60.0  # a daemon's own interval, so the app chooses any shorter one
_MAX_UNREAD = 64  # messages
# ValueError is how `cryptography` refuses a low-order public key.
_NOISE_ERRORS = (InvalidTag, NoiseInvalidMessage, NoiseValueError, ValueError)


def new_secret() -> bytes:
    return os.urandom(32)


def public_key(secret: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


class Session:
    """Made by `connect` or `accept`. It owns its wire, and closes it on any failure.

    Only the reader task decrypts and only the writer task encrypts, so nothing that callers do,
    cancellation included, can disturb the order of nonces or fragments.
    """

    def __init__(
        self, wire: Wire, noise: NoiseConnection, peer_key: bytes, own_ms: int, peer_ms: int
    ) -> None:
        self.id: bytes = noise.get_handshake_hash()
        self.peer_key = peer_key
        self.terms = terms_of(wire)
        self._wire = wire
        self._noise = noise
        self._loop = asyncio.get_running_loop()

        self._inbox: deque[bytes] = deque()
        self._inbox_bytes = 0
        self._arrived = asyncio.Event()
        self._taken = asyncio.Event()
        self._receive_error: CorralError | None = None

        self._outbox: deque[tuple[bytes, asyncio.Future[None]]] = deque()
        self._writable = asyncio.Event()
        self._send_error: CorralError | None = None

        # Time is counted in ticks, so a pause of this process is not taken for the peer's silence.
        self._tick_ms = max(min(own_ms, peer_ms), _MIN_INTERVAL_MS) / 2
        self._patience_ms = 2.5 * own_ms
        self._ticks_unheard = 0
        self._ticks_unsent = 0
        self._timer = self._loop.call_later(self._tick_ms / 1000, self._tick)

        self._tasks = [self._loop.create_task(self._read()), self._loop.create_task(self._write())]
        self._closing: asyncio.Task[None] | None = None

    async def send(self, message: bytes) -> None:
        """Return once the wire has taken it. If cancelled, it is sent whole or not at all."""
        if len(message) > MAX_MESSAGE:
            self._end(_oversized())
        if self._send_error:
            raise _again(self._send_error)
        sent = self._loop.create_future()
        self._outbox.append((message, sent))
        self._writable.set()
        await sent

    async def receive(self) -> bytes:
        """Messages that arrived before a failure come first. Cancelling this loses none."""
        while not self._inbox:
            if self._receive_error:
                raise _again(self._receive_error)
            self._arrived.clear()
            await self._arrived.wait()
        message = self._inbox.popleft()
        self._inbox_bytes -= len(message)
        self._taken.set()
        return message

    async def close(self) -> None:
        self._inbox.clear()
        closed = CorralError("unreachable", "The connection was closed. Connect again to go on.")
        await asyncio.shield(self._end(closed))

    def _inbox_full(self) -> bool:
        return len(self._inbox) >= _MAX_UNREAD or self._inbox_bytes >= MAX_MESSAGE

    async def _read(self) -> None:
        try:
            while True:
                message = await self._read_message()
                self._inbox.append(message)
                self._inbox_bytes += len(message)
                self._arrived.set()
                while self._inbox_full():
                    self._taken.clear()
                    await self._taken.wait()
        except CorralError as error:
            self._end(error)
        except _NOISE_ERRORS:
            self._end(_bad_frame())

    async def _read_message(self) -> bytes:
        message = bytearray()
        while True:
            plain = self._noise.decrypt(await self._wire.receive())
            self._ticks_unheard = 0
            if plain == _BEAT:
                continue
            if plain[:1] not in (_MORE, _LAST):
                raise _bad_frame()
            message += plain[1:]
            if len(message) > MAX_MESSAGE:
                raise _oversized()
            if plain[:1] == _LAST:
                return bytes(message)

    async def _write(self) -> None:
        try:
            while True:
                await self._writable.wait()
                self._writable.clear()
                while self._outbox:
                    await self._write_message(*self._outbox[0])
                    self._outbox.popleft()
                if self._ticks_unsent >= 2:
                    await self._write_frame(_BEAT)
        except CorralError as error:
            # The reader ends the session, once it has the peer's last words.
            self._stop_sending(error)

    async def _write_message(self, message: bytes, sent: asyncio.Future[None]) -> None:
        if sent.cancelled():
            return
        for start in range(0, len(message) or 1, _FRAGMENT):
            end = start + _FRAGMENT
            await self._write_frame((_MORE if end < len(message) else _LAST) + message[start:end])
        if not sent.done():
            sent.set_result(None)

    async def _write_frame(self, plain: bytes) -> None:
        await self._wire.send(self._noise.encrypt(plain))
        self._ticks_unsent = 0
        if self._inbox_full():
            # We have stopped listening, so a wire that takes frames is the only sign of life.
            self._ticks_unheard = 0

    def _tick(self) -> None:
        self._ticks_unheard += 1
        self._ticks_unsent += 1
        if self._ticks_unheard * self._tick_ms >= self._patience_ms:
            self._end(_silent())
            return
        if self._ticks_unsent >= 2:
            self._writable.set()
        self._timer = self._loop.call_later(self._tick_ms / 1000, self._tick)

    def _stop_sending(self, error: CorralError) -> None:
        self._send_error = error
        while self._outbox:
            _, sent = self._outbox.popleft()
            if not sent.done():
                sent.set_exception(_again(error))

    def _end(self, error: CorralError) -> asyncio.Task[None]:
        if not self._closing:
            self._timer.cancel()
            for task in self._tasks:
                task.cancel()
            self._stop_sending(error)
            self._receive_error = error
            self._arrived.set()
            self._closing = self._loop.create_task(self._wire.close())
        return self._closing


async def connect(
    wire: Wire, secret: bytes, daemon_key: bytes, hello: bytes, *, heartbeat: float = 10
) -> Session:
    """Open a session as the app. Only the holder of `daemon_key` can read `hello`."""
    async with _handshake(wire):
        if len(hello) > MAX_HELLO:
            raise _oversized()
        own_ms = _milliseconds(max(heartbeat, terms_of(wire).heartbeat))
        noise = _start_noise(secret, daemon_key)
        await wire.send(_header() + noise.write_message())
        version, reply = _split_header(await wire.receive())
        if version != PROTOCOL_VERSION:
            raise _version_mismatch(app=PROTOCOL_VERSION, daemon=version)
        if not reply:
            raise _wrong_key()
        peer_ms, _ = _split_interval(noise.read_message(reply))
        await wire.send(bytes(noise.write_message(own_ms.to_bytes(4) + hello)))
    return Session(wire, noise, daemon_key, own_ms, peer_ms)


async def accept(
    wire: Wire, secret: bytes, *, heartbeat: float = LONGEST_HEARTBEAT
) -> tuple[Session, bytes]:
    """Open a session as the daemon. Whether `peer_key` is welcome is for the caller to decide."""
    async with _handshake(wire):
        own_ms = _milliseconds(max(heartbeat, terms_of(wire).heartbeat))
        version, opening = _split_header(await wire.receive())
        if version != PROTOCOL_VERSION:
            await wire.send(_header())
            raise _version_mismatch(app=version, daemon=PROTOCOL_VERSION)
        noise = _start_noise(secret, None)
        state = noise.noise_protocol.handshake_state  # the library forgets it when it is done
        try:
            noise.read_message(opening)
        except InvalidTag:
            await wire.send(_header())
            raise _wrong_key() from None
        await wire.send(_header() + noise.write_message(own_ms.to_bytes(4)))
        peer_ms, hello = _split_interval(noise.read_message(await wire.receive()))
        if len(hello) > MAX_HELLO:
            raise _oversized()
    return Session(wire, noise, state.rs.public_bytes, own_ms, peer_ms), hello


@asynccontextmanager
async def _handshake(wire: Wire) -> AsyncIterator[None]:
    """Bound a handshake in time; however it fails, close the wire and use our own words."""
    try:
        async with asyncio.timeout(HANDSHAKE_TIMEOUT + terms_of(wire).delay):
            yield
    except BaseException as error:
        await wire.close()
        if isinstance(error, TimeoutError):
            raise _silent() from None
        if isinstance(error, _NOISE_ERRORS):
            raise _bad_frame() from None
        raise


def _start_noise(secret: bytes, daemon_key: bytes | None) -> NoiseConnection:
    noise = NoiseConnection.from_name(_NOISE)
    noise.set_prologue(_header())
    noise.set_keypair_from_private_bytes(Keypair.STATIC, secret)
    if daemon_key is None:
        noise.set_as_responder()
    else:
        noise.set_as_initiator()
        noise.set_keypair_from_public_bytes(Keypair.REMOTE_STATIC, daemon_key)
    noise.start_handshake()
    return noise


def _header() -> bytes:
    return _MAGIC + PROTOCOL_VERSION.to_bytes(2)


def _split_header(frame: bytes) -> tuple[int, bytes]:
    if len(frame) < _HEADER_SIZE or not frame.startswith(_MAGIC):
        raise CorralError(
            "bad_frame", "The other end does not speak Corral's protocol. Check the route."
        )
    return int.from_bytes(frame[len(_MAGIC) : _HEADER_SIZE]), frame[_HEADER_SIZE:]


def _milliseconds(heartbeat: float) -> int:
    return max(round(min(heartbeat * 1000, 2**32 - 1)), _MIN_INTERVAL_MS)


def _split_interval(payload: bytearray) -> tuple[int, bytes]:
    if len(payload) < 4:
        raise _bad_frame()
    return int.from_bytes(payload[:4]), bytes(payload[4:])


def _again(error: CorralError) -> CorralError:
    """A copy for each caller, since an exception gathers the traceback of every raise."""
    return CorralError(error.code, error.message, error.detail)


def _version_mismatch(*, app: int, daemon: int) -> CorralError:
    older, newer = ("app", "daemon") if app < daemon else ("daemon", "app")
    return CorralError(
        "version_mismatch",
        f"The {older} is older than the {newer} (protocol {min(app, daemon)} against "
        f"{max(app, daemon)}). Upgrade the {older} the way that you installed it.",
    )


def _wrong_key() -> CorralError:
    return CorralError(
        "wrong_key",
        "The daemon holds another key than the one that the app was paired with. "
        "Check the route; if you reinstalled the daemon, pair it again.",
    )


def _bad_frame() -> CorralError:
    return CorralError(
        "bad_frame",
        "A frame was altered, replayed or out of order, so it was refused and the connection "
        "closed. If this repeats, check what lies between the app and the daemon.",
    )


def _oversized() -> CorralError:
    return CorralError(
        "bad_frame",
        "A message was past the size limit, so it was refused and the connection closed. "
        "Send less at a time.",
    )


def _silent() -> CorralError:
    return CorralError(
        "unreachable",
        "The other end stopped answering. Check the network, and that both machines are awake.",
    )
