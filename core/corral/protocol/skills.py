"""The messages behind Chat and Skills: skills, stored files, the agent's journal."""

import time
from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct

from corral.model.errors import CorralError
from corral.model.spends import Time
from corral.model.text import quoted
from corral.protocol.messages import Authority, Command, Count, Said, Short

MAX_DESCRIPTION = 2000
MAX_ENTRY = 8000
MAX_ENTRIES_READ = 50  # so that the longest entries still fit in one message
MAX_LABEL = 200
MAX_CUSTOM_SECONDS = 300
MAX_RUN_SECONDS = 600
_MAX_SKEW = 600
PIECE = 2**19  # files are stored, and travel, in pieces of this many bytes

Description = Annotated[str, Meta(max_length=MAX_DESCRIPTION)]
FileAddress = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


def tool_name(name: str) -> str:
    """The spelling that model APIs accept. Two names that agree in it are the same skill."""
    return name.strip().lower().replace(".", "_").replace("-", "_")


def parse_text(text: str, most: int) -> str:
    """A message or a journal entry."""
    if not (text := text.strip()):
        raise CorralError("empty_text", "There is no text in that. Write something.")
    if len(text) > most:
        raise CorralError("too_long", f"That is over {most:,} characters. Shorten or split it.")
    return text.encode(errors="replace").decode()


def time_after(earlier: Sequence[Said]) -> float:
    """Now, or a little later, so that an answer follows its question though two clocks differ."""
    now = time.time()
    return min(max([now, *(said.time + 0.001 for said in earlier)]), now + _MAX_SKEW)


class SkillInfo(Struct, frozen=True, kw_only=True):
    name: Short
    description: Description = ""
    schema: dict[str, Any] = {}  # JSON Schema of the arguments
    can_spend: bool = True
    read_only: bool = False
    source: Short = "built-in"  # or "config", "package"
    problem: Short = ""  # why it cannot be run


def skill_named(skills: Sequence[SkillInfo], name: str) -> SkillInfo:
    for skill in skills:
        if tool_name(skill.name) == tool_name(name):
            return skill
    raise CorralError("unknown_skill", f"There is no skill {quoted(name)}. See the list of skills.")


class CustomSkill(Struct, frozen=True, kw_only=True):
    """Either `command` or `function`. A function can supply its own description and schema."""

    name: Short
    command: tuple[Short, ...] = ()
    function: Short = ""  # module:name
    description: Description = ""
    schema: dict[str, Any] | None = None
    timeout: Annotated[int, Meta(ge=1, le=MAX_CUSTOM_SECONDS)] = 60


class StoredFile(Struct, frozen=True):
    address: FileAddress  # SHA-256 of the content
    label: Annotated[str, Meta(max_length=MAX_LABEL)]
    size: Count
    time: Time

    @property
    def pieces(self) -> int:
        return -(-self.size // PIECE)


class Files(Struct, frozen=True):
    files: list[StoredFile]
    used: Count
    quota: Count


class JournalEntry(Struct, frozen=True):
    number: Count
    time: Time
    text: Annotated[str, Meta(max_length=MAX_ENTRY)]


class ListSkills(Command, frozen=True):
    authority = Authority.DEVICE


class RunSkill(Command, frozen=True):
    name: Short
    arguments: dict[str, Any]


class AddSkill(Command, frozen=True):
    """Replaces a configured skill of the same name. Answered with its `SkillInfo`."""

    skill: CustomSkill


class RemoveSkill(Command, frozen=True):
    name: Short


class Say(Command, frozen=True):
    said: Said


class ListFiles(Command, frozen=True):
    pass


class ReadPiece(Command, frozen=True):
    address: FileAddress
    index: Count


class SetQuota(Command, frozen=True):
    size: Count


class ReadJournal(Command, frozen=True):
    limit: Annotated[int, Meta(ge=1, le=MAX_ENTRIES_READ)]
    before: Count | None = None
