"""An agent's skills: listing, running and adding them. Also its stored files and its journal."""

import asyncio
import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.spends import Problem, State
from corral.model.text import quoted
from corral.owner.connection import REPLY_TIMEOUT
from corral.owner.context import Owner, finishing
from corral.protocol.forms import Field, arguments_from, fields_of
from corral.protocol.messages import Command
from corral.protocol.skills import (
    MAX_ENTRIES_READ,
    MAX_RUN_SECONDS,
    PIECE,
    AddSkill,
    CustomSkill,
    Files,
    JournalEntry,
    ListFiles,
    ListSkills,
    ReadJournal,
    ReadPiece,
    RemoveSkill,
    RunSkill,
    SetQuota,
    SkillInfo,
    StoredFile,
    skill_named,
)

T = TypeVar("T")
_MAX_COMMAND = 2**20
_REFUSALS = {
    "unknown_skill": "The agent has no such skill, or not one that can be removed. See its list.",
    "bad_arguments": "The skill did not accept those values. Correct them and run it again.",
    "bad_skill": "The skill was not added. Correct it and add it again.",
    "skill_failed": "The skill failed on the agent's machine. Mend it there, then try again.",
    "skill_timeout": "The skill took too long and was stopped. Check what it did before retrying.",
    "too_much_output": "The skill gave too much output to show. Ask it for less.",
    "key_reused": "That key belongs to another payment, and nothing was paid. Use a new key.",
    "busy": "Too many runs of that skill are open, so it was not run. Try again later.",
    "quota": "The agent's storage is full. Delete some files or raise its quota.",
    "unknown_file": "The agent has no such file. See its list of files.",
    "file_damaged": "The stored file is damaged. Have the agent upload it again.",
}


class Standing(Enum):
    DONE = auto()
    OPEN = auto()  # money may yet move, so a repeat has to keep its key
    FAILED = auto()


_AGAIN = "Running it again with the same key cannot pay twice."
_IN_FLIGHT = Standing.OPEN, f"Waiting for the ledger to confirm the payment. {_AGAIN}"
_PAID = Standing.DONE, "Paid, as the agent reports."
# By a spend's state, or by that of the web charge which it was drawn for.
_VERDICTS: dict[str, tuple[Standing, str]] = {
    State.SETTLED: _PAID,
    State.PENDING: (Standing.OPEN, f"Waiting for your approval, and not paid yet. {_AGAIN}"),
    State.APPROVED: _IN_FLIGHT,
    State.SENT: _IN_FLIGHT,
    State.UNKNOWN: (Standing.OPEN, f"Waiting to learn whether it was paid. {_AGAIN}"),
    State.DENIED: (Standing.FAILED, "Not paid: it was denied."),
    State.CANCELLED: (Standing.FAILED, "Not paid: it was cancelled."),
    State.EXPIRED: (Standing.FAILED, "Not paid: its time ran out."),
    State.FAILED: (Standing.FAILED, "Not paid: the payment failed."),
    "paid": _PAID,
    "uncollected": (Standing.OPEN, f"Waiting for the site to take the money. {_AGAIN}"),
    "refunding": (
        Standing.FAILED,
        "Not paid: the site took nothing. The money is on its way back.",
    ),
    "refunded": (Standing.FAILED, "Not paid: the site took nothing. The money is back."),
}


class Form(Struct, frozen=True):
    """All the text in it comes from the agent's machine."""

    skill: SkillInfo
    fields: list[Field]

    def blank(self) -> dict[str, str]:
        """Values to start from, with a new key if the skill pays by one.

        Keep them until a run succeeds: however often they are sent, they pay once.
        """
        values = {field.name: "" for field in self.fields}
        if self.skill.source == "built-in" and "key" in values:
            values["key"] = f"owner-{os.urandom(8).hex()}"
        return values


class Outcome(Struct, frozen=True):
    """What the daemon says that a skill gave. Show it as the agent's word."""

    value: Any

    @property
    def text(self) -> str:
        if isinstance(self.value, str):
            return self.value
        return msgspec.json.format(msgspec.json.encode(self.value)).decode()

    @property
    def _spend(self) -> dict[str, Any]:
        found = self.value.get("payment", self.value) if isinstance(self.value, dict) else None
        return found if isinstance(found, dict) else {}

    @property
    def is_spend(self) -> bool:
        return {"to", "amount", "state", "problem"} <= self._spend.keys()

    @property
    def verdict(self) -> tuple[Standing, str]:
        """Our own words, chosen by the codes in the value. None of its text is repeated."""
        state = str(self.value.get("state")) if isinstance(self.value, dict) else ""
        standing, words = _VERDICTS.get(state, (Standing.DONE, ""))
        if not (words and self.is_spend):
            if standing is Standing.FAILED:
                return standing, f"The skill ran, and reports the state {quoted(state)}."
            return Standing.DONE, "The skill ran."
        with suppress(KeyError, TypeError, ValueError):  # no problem, or none that we know
            words += f" {Problem(self._spend['problem']['code']).text}"
        return standing, words


async def _ask(owner: Owner, agent_id: str, command: Command, kind: type[T]) -> T:
    keys = owner.keys.need_owner()
    link = await owner.links.get(agent_id)
    timeout = REPLY_TIMEOUT + (MAX_RUN_SECONDS if isinstance(command, RunSkill) else 0)
    try:
        return await link.ask(command, kind, keys, timeout=timeout)
    except CorralError as error:
        if error.code != "daemon_refused":
            raise
        code, _, said = error.detail.partition(": ")
        message = _REFUSALS.get(code, "The agent's machine refused that. See what it said.")
        raise CorralError(code if code in _REFUSALS else "skill_refused", message, said) from None


async def forms(owner: Owner, agent_id: str) -> list[Form]:
    """Any certified device may look."""
    skills = await (await owner.links.get(agent_id)).ask(ListSkills(), list[SkillInfo])
    return [Form(skill, fields_of(skill.schema)) for skill in skills]


async def form(owner: Owner, agent_id: str, name: str) -> Form:
    skill = skill_named([each.skill for each in await forms(owner, agent_id)], name)
    return Form(skill, fields_of(skill.schema))


@finishing
async def run(owner: Owner, agent_id: str, form: Form, typed: Mapping[str, str]) -> Outcome:
    """Run it as the agent would, under the same limits. Raises "not_paid" if its spend failed."""
    owner.keys.need_owner()
    command = RunSkill(form.skill.name, arguments_from(form.fields, typed))
    if len(msgspec.json.encode(command)) > _MAX_COMMAND:
        raise CorralError("too_long", "The skill was not run: its values are over 1 MiB.")
    await owner.links.get(agent_id)  # if this fails, nothing has been sent
    try:
        outcome = Outcome(await _ask(owner, agent_id, command, object))
    except CorralError as error:
        if error.code in (*_REFUSALS, "skill_refused", "unknown_request") or form.skill.read_only:
            raise
        key = command.arguments.get("key") if form.skill.source == "built-in" else None
        advice = (
            f"Repeat it with the same key, {quoted(str(key))}: that cannot pay twice."
            if key
            else "Check what it did before you repeat it."
        )
        raise CorralError(
            "outcome_unknown", f"No answer came, so the skill may or may not have run. {advice}"
        ) from None
    if outcome.is_spend and not form.skill.read_only:
        standing, words = outcome.verdict
        if standing is Standing.FAILED:
            raise CorralError("not_paid", f"{words} Another try needs a new key.")
    return outcome


async def add(owner: Owner, agent_id: str, **skill: object) -> SkillInfo:
    """`skill` holds the fields of a `CustomSkill`. The daemon tries it before it keeps it."""
    try:
        command = AddSkill(msgspec.convert(skill, CustomSkill))
    except msgspec.ValidationError as error:
        raise CorralError("bad_skill", f"The skill was not added: {error}.") from None
    return await _ask(owner, agent_id, command, SkillInfo)


async def remove(owner: Owner, agent_id: str, name: str) -> None:
    await _ask(owner, agent_id, RemoveSkill(name), object)


async def journal(
    owner: Owner, agent_id: str, limit: int = MAX_ENTRIES_READ, before: int | None = None
) -> list[JournalEntry]:
    """The latest entries, oldest first."""
    entries: list[JournalEntry] = []
    while (wanted := min(limit - len(entries), MAX_ENTRIES_READ)) > 0:
        page = await _ask(owner, agent_id, ReadJournal(wanted, before), list[JournalEntry])
        entries[:0] = page
        if len(page) < wanted:
            break
        before = page[0].number
    return entries


async def files(owner: Owner, agent_id: str) -> Files:
    return await _ask(owner, agent_id, ListFiles(), Files)


async def set_quota(owner: Owner, agent_id: str, size: int) -> None:
    """Lowering it deletes nothing."""
    await _ask(owner, agent_id, SetQuota(size), object)


async def fetch(
    owner: Owner,
    agent_id: str,
    address: str,
    path: Path,
    *,
    overwrite: bool = False,
    progress: Progress = quietly,
) -> StoredFile:
    """Save a stored file at `path`, whole and true to its address, or not at all."""
    start = address.strip().lower()
    found = [
        each for each in (await files(owner, agent_id)).files if each.address.startswith(start)
    ]
    if len(found) != 1 or not start:
        raise CorralError("unknown_file", f"No one file has the address {quoted(address)}.")
    if path.is_dir() or (path.exists() and not overwrite):
        raise CorralError("file_exists", f"{path} exists, and was kept. Choose another name.")
    file, content = found[0], hashlib.sha256()
    draft = path.with_name(f".corral-{os.urandom(8).hex()}")
    damaged = CorralError("file_damaged", "What arrived is not that file, so it was not saved.")
    try:
        draft.touch(mode=0o600)
        with draft.open("wb") as saved:
            for index in range(file.pieces):
                if index % 64 == 0:
                    progress(f"Fetching the file: {100 * index // file.pieces}%")
                piece = await _ask(owner, agent_id, ReadPiece(file.address, index), bytes)
                if len(piece) != min(PIECE, file.size - index * PIECE):
                    raise damaged
                content.update(piece)
                await asyncio.to_thread(saved.write, piece)
        if content.hexdigest() != file.address:
            raise damaged
        draft.replace(path)
    except OSError as error:
        raise CorralError(
            "bad_file", f"{path} cannot be written: {error.strerror}. Choose another place."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()
    return file
