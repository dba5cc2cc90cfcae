"""One session with one daemon: commands out, replies and events in."""

import asyncio
import itertools
import time
from collections.abc import Callable
from typing import TypeVar

import msgspec

from corral.channel import carrier
from corral.channel.session import LONGEST_HEARTBEAT, Session, connect
from corral.keys.device import DeviceKeys
from corral.keys.owner import OwnerKeys
from corral.model.errors import CorralError
from corral.protocol.messages import (
    Call,
    Command,
    DaemonInfo,
    Event,
    Events,
    FromDaemon,
    Hello,
    Refusal,
    Reply,
    Welcome,
    signed_part,
)
from corral.protocol.relays import Relay

T = TypeVar("T")
HEARTBEAT = 10.0
_BEATS_A_SECOND = 16  # in the whole fleet, as far as daemons let the interval grow
_SLICE = 10  # events
_BURST = 0.002  # seconds of work on one daemon's news, after which it rests as long
REPLY_TIMEOUT = 30.0
_INCOMING = msgspec.json.Decoder(FromDaemon)
# A daemon picks one of our sentences by its code. It never gets to speak in the app's voice.
_REFUSALS = {
    "code_used": "That pairing code has been used. Run `corral-agent pair` there for a new one.",
    "code_expired": "That pairing code has expired. Run `corral-agent pair` there for a new one.",
    "code_wrong": "The daemon does not know that pairing code. Run `corral-agent pair` there "
    "for a new one.",
    "other_owner": "That daemon belongs to another owner's 24 words. Start a daemon in a new "
    "home, or restore those words.",
    "device_revoked": "This device has been revoked. To use this computer again, join or restore "
    "in a new CORRAL_HOME.",
    "unknown_request": "The daemon has no such request. Nothing was paid.",
    "request_expired": "That request has expired. Nothing was paid; the agent can ask again.",
    "already_decided": "That request has already been decided. See the history.",
    "answer_too_large": "The answer is more than Logos Messaging can carry now without holding up "
    "approvals. Try again in 10 minutes, or reach the agent another way.",
    "terms_differ": "The daemon holds other terms for that request. Nothing was paid; deny it.",
}


def _refused(refusal: Refusal) -> CorralError:
    if message := _REFUSALS.get(refusal.code):
        return CorralError(refusal.code, message)
    return CorralError(
        "daemon_refused",
        "The daemon could not do that. Its log on the agent's machine says more.",
        f"{refusal.code}: {refusal.detail}",
    )


def _decode(decode: Callable[[bytes], T], data: bytes) -> T:
    try:
        return decode(data)
    except (ValueError, RecursionError):
        raise CorralError(
            "bad_message",
            "The daemon sent a message that this app cannot read. Run the same version of "
            "Corral on both machines.",
        ) from None


class Connection:
    def __init__(self, session: Session, info: DaemonInfo) -> None:
        self._session = session
        self._numbers = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Reply | None]] = {}
        self._worked = 0.0
        self.info = info
        self.ended: CorralError | None = None
        self.over = asyncio.Event()  # set once `run` has seen the end

    @classmethod
    async def open(
        cls,
        route: str,
        daemon_key: bytes,
        device: DeviceKeys,
        secret: bytes = b"",
        relay: Relay | None = None,
        fleet: int = 1,
    ) -> "Connection":
        hello = msgspec.json.encode(Hello(device.certificate, secret))
        wire = await carrier.dial(route, relay)
        beat = min(max(HEARTBEAT, fleet / _BEATS_A_SECOND), LONGEST_HEARTBEAT)
        session = await connect(wire, device.noise_secret, daemon_key, hello, heartbeat=beat)
        try:
            async with asyncio.timeout(REPLY_TIMEOUT + session.terms.delay):
                first = await session.receive()
            welcome = _decode(lambda data: msgspec.json.decode(data, type=Welcome), first)
            if not welcome.info:
                raise _refused(welcome.refusal or Refusal("silent"))
        except BaseException as error:
            await session.close()
            raise _silent() if isinstance(error, TimeoutError) else error from None
        return cls(session, welcome.info)

    async def run(
        self, on_events: Callable[[list[Event]], None], on_info: Callable[[DaemonInfo], None]
    ) -> None:
        """Read until the session ends, and leave the reason in `ended`."""
        try:
            while True:
                match _decode(_INCOMING.decode, await self._session.receive()):
                    case Events(events):
                        for start in range(0, len(events) or 1, _SLICE):
                            await self._paced(on_events, events[start : start + _SLICE])
                    case Welcome(DaemonInfo() as info):
                        self.info = info
                        await self._paced(on_info, info)
                    case Reply(number) as reply if number in self._waiting:
                        self._waiting.pop(number).set_result(reply)
        except CorralError as error:
            self.ended = error
        finally:
            self.ended = self.ended or _silent()
            self.over.set()
            while self._waiting:
                self._waiting.popitem()[1].set_result(None)
            await self._session.close()

    async def _paced(self, take: Callable[[T], None], news: T) -> None:
        """However much one daemon says, half of the time is left for the others."""
        begun = time.monotonic()
        take(news)
        self._worked += time.monotonic() - begun
        if self._worked > _BURST:
            rest, self._worked = min(self._worked, 10 * _BURST), 0
            await asyncio.sleep(rest)

    async def call(
        self, command: Command, keys: OwnerKeys | None = None, *, timeout: float = REPLY_TIMEOUT
    ) -> None:
        await self.ask(command, object, keys, timeout=timeout)

    async def ask(
        self,
        command: Command,
        kind: type[T],
        keys: OwnerKeys | None = None,
        *,
        timeout: float = REPLY_TIMEOUT,
    ) -> T:
        """The command's result. Events that it caused have been handled by then."""
        if self.ended:
            raise self.ended
        number, body = next(self._numbers), msgspec.json.encode(command)
        self._session.terms.admit(len(body))
        signature = keys.sign(signed_part(self._session.id, number, body)) if keys else b""
        answer = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(timeout + self._session.terms.delay):
                call = Call(number, msgspec.Raw(body), signature)
                await self._session.send(msgspec.json.encode(call))
                reply = await asyncio.shield(answer)
        except TimeoutError:
            await self.close()
            raise _silent() from None
        finally:
            self._waiting.pop(number, None)
        if not reply:
            raise self.ended or _silent()
        if reply.refusal:
            raise _refused(reply.refusal)
        return _decode(lambda data: msgspec.json.decode(data, type=kind), bytes(reply.result))

    async def close(self) -> None:
        await self._session.close()


def _silent() -> CorralError:
    return CorralError(
        "unreachable", "The daemon stopped answering. Check its machine and your connection."
    )
