"""The daemon's end of a session with one of the owner's devices."""

import asyncio
import logging
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

import msgspec

from corral.agent.commands import HANDLERS
from corral.channel.carrier import Wire
from corral.channel.session import Session, accept
from corral.keys.device import verify
from corral.model.errors import CorralError
from corral.protocol import messages
from corral.protocol.messages import (
    Authority,
    Call,
    Command,
    DaemonInfo,
    Events,
    Hello,
    Refusal,
    Reply,
    Subscribe,
    Welcome,
    signed_part,
)
from corral.tasks import Tasks, nap

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

_SEND_TIMEOUT = 60
_CALLS_AT_ONCE = 64
_CALL = msgspec.json.Decoder(Call)
_COMMAND = msgspec.json.Decoder(reduce(or_, HANDLERS, Subscribe))
log = logging.getLogger(__name__)


async def serve_owner(daemon: "Daemon", wire: Wire) -> None:
    session, hello = await accept(wire, daemon.identity.noise_secret)
    try:
        try:
            device = daemon.admission.admit(
                msgspec.json.decode(hello, type=Hello), session.peer_key
            )
        except CorralError as error:
            await session.send(msgspec.json.encode(Welcome(refusal=Refusal(error.code))))
            return
        await _OwnerSession(daemon, session, device.id).run()
    except (msgspec.DecodeError, RecursionError, TimeoutError):
        log.debug("A device sent nonsense or stopped reading")
    finally:
        await session.close()


class _OwnerSession:
    def __init__(self, daemon: "Daemon", session: Session, device: str) -> None:
        self._daemon = daemon
        self._session = session
        self._device = device
        self._authority = daemon.admission.authority
        self._sequence: int | None = None  # of the last event sent, once subscribed
        self._info: DaemonInfo | None = None
        self._flushing = asyncio.Lock()

    async def run(self) -> None:
        changed, tasks = asyncio.Event(), Tasks()
        self._daemon.journal.listeners.add(changed.set)
        try:
            await self._flush()
            tasks.spawn(self._push(changed))
            last, room = 0, asyncio.Semaphore(_CALLS_AT_ONCE)
            while True:
                call = _CALL.decode(await self._session.receive())
                if call.number <= last:
                    return
                last = call.number
                # Each in its own task, so that a slow skill never holds up a freeze.
                await room.acquire()
                tasks.spawn(self._answer(call)).add_done_callback(lambda _task: room.release())
        finally:
            self._daemon.journal.listeners.discard(changed.set)
            await tasks.close()

    async def _push(self, changed: asyncio.Event) -> None:
        try:
            while True:
                await nap(changed, None)
                await self._flush()
        except (CorralError, TimeoutError):
            await self._session.close()

    async def _flush(self) -> None:
        async with self._flushing:
            self._check_device()
            while self._sequence is not None and (
                events := self._daemon.journal.events_after(self._sequence)
            ):
                self._sequence = events[-1].cursor.sequence
                await self._send(Events(events))
            if (info := self._daemon.info()) != self._info:
                self._info = info
                await self._send(Welcome(info))

    async def _send(self, message: messages.FromDaemon) -> None:
        async with asyncio.timeout(_SEND_TIMEOUT + self._session.terms.delay):
            await self._session.send(msgspec.json.encode(message))

    async def _answer(self, call: Call) -> None:
        try:
            reply = self._reply(call.number, msgspec.json.encode(await self._obey(call)))
        except CorralError as error:
            reply = Reply(call.number, refusal=Refusal(error.code, error.message[:4096]))
        except Exception:
            log.exception("A command failed")
            reply = Reply(call.number, refusal=Refusal("internal"))
        with suppress(CorralError, TimeoutError):  # the reading loop ends the session
            await self._flush()  # so that a reply never overtakes the events that it caused
            await self._send(reply)

    def _reply(self, number: int, result: bytes) -> Reply:
        try:
            self._session.terms.admit(len(result))
        except CorralError:
            return Reply(number, refusal=Refusal("answer_too_large"))
        return Reply(number, msgspec.Raw(result))

    async def _obey(self, call: Call) -> object:
        daemon = self._daemon
        self._check_device()
        try:
            command: Command = _COMMAND.decode(call.command)
        except msgspec.ValidationError as error:
            raise CorralError("unknown_command", str(error)) from None
        signed = signed_part(self._session.id, call.number, bytes(call.command))
        if command.authority is Authority.OWNER and not verify(
            daemon.admission.authority, signed, call.signature
        ):
            raise CorralError("not_owner", "That takes the owner's signature.")
        if not isinstance(command, Subscribe):
            return await HANDLERS[type(command)](daemon, command)
        daemon.spending.expire()
        self._sequence = daemon.journal.resume_point(command.cursor)
        return None

    def _check_device(self) -> None:
        if self._daemon.admission.authority != self._authority:
            raise CorralError("other_owner", "The owner has moved to new words.")
        if self._device in self._daemon.admission.revoked:
            raise CorralError("device_revoked", "The owner has revoked this device.")
