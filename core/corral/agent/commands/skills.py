"""Chat and Skills: running and adding skills, and reading what the agent keeps."""

import asyncio
from typing import TYPE_CHECKING

import msgspec

from corral.agent.commands.handler import Handlers
from corral.model.errors import CorralError
from corral.protocol.skills import (
    MAX_RUN_SECONDS,
    AddSkill,
    ListFiles,
    ListSkills,
    ReadJournal,
    ReadPiece,
    RemoveSkill,
    RunSkill,
    Say,
    SetQuota,
)

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

_MAX_RESULT = 3 * 2**20  # a reply has to fit in one message


async def _list_skills(daemon: "Daemon", _: ListSkills) -> object:
    return await daemon.skills.listed()


async def _run_skill(daemon: "Daemon", command: RunSkill) -> object:
    try:
        async with asyncio.timeout(MAX_RUN_SECONDS):
            result = msgspec.json.encode(
                await daemon.skills.invoke(command.name, command.arguments)
            )
    except TimeoutError:
        raise CorralError("skill_timeout", "It took too long.") from None
    except CorralError as error:
        raise _with_detail(error) from None
    if len(result) > _MAX_RESULT:
        raise CorralError("too_much_output", "Its result is over 3 MiB.")
    return msgspec.Raw(result)


async def _add_skill(daemon: "Daemon", command: AddSkill) -> object:
    try:
        return await daemon.skills.custom.add(command.skill)
    except CorralError as error:
        raise _with_detail(error) from None


def _with_detail(error: CorralError) -> CorralError:
    """A refusal carries one text, and what a failed skill printed is what the owner needs."""
    return CorralError(error.code, f"{error.message} {error.detail}".strip())


async def _remove_skill(daemon: "Daemon", command: RemoveSkill) -> None:
    daemon.skills.custom.remove(command.name)


async def _say(daemon: "Daemon", command: Say) -> None:
    daemon.journal.announce(command.said)


async def _list_files(daemon: "Daemon", _: ListFiles) -> object:
    return daemon.skills.shelf.files()


async def _read_piece(daemon: "Daemon", command: ReadPiece) -> bytes:
    shelf = daemon.skills.shelf
    return await shelf.piece(shelf.find(command.address), command.index)


async def _set_quota(daemon: "Daemon", command: SetQuota) -> None:
    daemon.skills.shelf.set_quota(command.size)


async def _read_journal(daemon: "Daemon", command: ReadJournal) -> object:
    return daemon.skills.notebook.read(command.limit, command.before)


HANDLERS: Handlers = {
    ListSkills: _list_skills,
    RunSkill: _run_skill,
    AddSkill: _add_skill,
    RemoveSkill: _remove_skill,
    Say: _say,
    ListFiles: _list_files,
    ReadPiece: _read_piece,
    SetQuota: _set_quota,
    ReadJournal: _read_journal,
}
