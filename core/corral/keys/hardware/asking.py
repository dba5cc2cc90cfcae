"""Asking a hardware wallet, without holding up the event loop while its owner reads."""

import asyncio
import threading
from concurrent.futures import Future
from typing import Any, Literal

from corral.keys.hardware import errors
from corral.keys.typed import Typed
from corral.tasks import imported

Make = Literal["trezor", "ledger"]
PATIENCE = 300
_in_use = {"trezor": threading.Lock(), "ledger": threading.Lock()}


async def _ask(make: Make, function: str, *arguments: object) -> Any:
    work = getattr(await imported(f"corral.keys.hardware.{make}"), function)
    if not _in_use[make].acquire(blocking=False):
        cause = f"The {make.title()} still waits for an answer to something else"
        raise errors.not_ready(cause, "Confirm or refuse that on it, or unplug it.")
    answer: Future[Any] = Future()
    answer.set_running_or_notify_cancel()

    def run() -> None:
        try:
            try:
                result = work(*arguments)
            finally:
                _in_use[make].release()
        except Exception as error:
            answer.set_exception(error)
        else:
            answer.set_result(result)

    # Not a pool's thread: a read from USB cannot be broken off, and would keep Corral from ending.
    threading.Thread(target=run, name=make, daemon=True).start()
    try:
        return await asyncio.wait_for(asyncio.wrap_future(answer), PATIENCE)
    except TimeoutError:
        cause = f"The {make.title()} got no answer in five minutes"
        raise errors.not_ready(cause, "Refuse it there, and try again.") from None


async def address(make: Make, account: int) -> str:
    """Shown on the device, and given once it is confirmed there."""
    return str(await _ask(make, "address", account))


async def sign(make: Make, account: int, holder: str, typed: Typed) -> bytes:
    """The device gets every field, never only a hash. It has to hold the address `holder`."""
    signature: bytes = await _ask(make, "sign", account, holder, typed.full)
    if typed.signer(signature) != holder:
        cause = f"The {make.title()}'s signature does not fit what it was sent"
        raise errors.not_ready(cause, "Update its firmware and try again.")
    return signature
