"""Signing the log as it grows.

The latest seal lies outside owner.db. A new one is made only after the log is seen to hold the
last, so a log that was rewritten or cut short is never signed as if nothing had happened.
"""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from msgspec import DecodeError, json

from corral.keys.device import read_certificate
from corral.keys.files import write_private
from corral.model.errors import CorralError
from corral.owner import alarms
from corral.owner.audit import chain, seals
from corral.owner.audit.chain import Entry
from corral.owner.audit.log import record
from corral.owner.audit.seals import Checker, Seal, Verdict
from corral.owner.context import Owner
from corral.tasks import imported

_FILE = "audit.seal"
_SEALED = "audit_sealed"
_PAGE = 250  # a few milliseconds' work, so that the window goes on painting


def last_seal(home: Path) -> Seal | None:
    try:
        seal = json.decode((home / _FILE).read_bytes(), type=Seal)
    except (FileNotFoundError, DecodeError, UnicodeError):
        return None
    seals.need_known(seal.format)
    return seal


async def pages(owner: Owner, after: int, last: int) -> AsyncIterator[list[Entry]]:
    while after < last and (page := owner.store.entries_after(after, min(_PAGE, last - after))):
        yield page
        after = page[-1].number
        await asyncio.sleep(0)


async def seal(owner: Owner, *, afresh: bool = False) -> Seal:
    """One for the log as it is now. `afresh` dates it now even if nothing has been added."""
    device, store = owner.keys.need_device(), owner.store
    ours = read_certificate(device.certificate).authority.hex()
    await imported("eth_keys")
    sealed_before = store.fact(_SEALED, bool, False)
    old, (number, head) = last_seal(owner.home), store.audit_head()
    fault = "Its last signature is gone or damaged." if sealed_before and not old else ""
    if old and old.owner != ours and not old.is_by(device):
        fault = "Its last signature is not by a device of yours."
    elif old and (old.number, old.head) == (number, head) and not afresh:
        return old
    elif old:
        checker = Checker(old.number, old.head)
        async for page in pages(owner, old.number, number):
            checker.take(page)
        if checker.fault or (checker.number, checker.head) != (number, head):
            fault = f"It no longer leads on from the {old.number:,} entries signed at {old.time}."
    with store.writing():  # waits for the disk, so that no power cut takes back what is sealed
        if fault:
            record(owner, seals.ALTERED, f"Found this log altered. {fault}", by="app")
            _alarm(owner, fault)
            number, head = store.audit_head()
    new = seals.sign(device, number, head, old.since if old and not fault else chain.now())
    try:
        write_private(owner.home / _FILE, json.encode(new))
    except OSError as error:
        raise CorralError(
            "storage", f"Corral cannot sign its audit log in {owner.home}: {error.strerror}."
        ) from None
    if not sealed_before:
        store.save_fact(_SEALED, True)
    return new


def _alarm(owner: Owner, fault: str) -> None:
    text = (
        f"{fault} Unless you put back an older copy of Corral's data, something else writes to "
        "it. Check this computer, and keep your earlier exports."
    )
    alarms.clear(owner, "audit")
    alarms.raise_alarm(owner, alarms.Alarm("audit", "The audit log was altered", text, True))


async def verify(owner: Owner) -> Verdict:
    """This computer's own log, from its first entry."""
    signed, checker = await seal(owner, afresh=True), Checker()
    async for page in pages(owner, 0, signed.number):
        checker.take(page)
    checker.take([signed.as_entry()])
    return checker.verdict()
