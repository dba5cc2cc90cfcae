"""The messages behind Chat and Skills: skills, stored files, the agent's journal."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from corral.model.spends import Time
from corral.protocol.messages import Authority, Command, Count, Said, Short

MAX_DESCRIPTION = 2000
MAX_ENTRY = 8000
MAX_ENTRIES_READ = 50  # so that the longest entries still fit in one message
MAX_LABEL = 200
MAX_CUSTOM_SECONDS = 300
MAX_RUN_SECONDS = 600
PIECE = 2**20  # files are stored, and travel, in pieces of this many bytes

Description = Annotated[str, Meta(max_length=MAX_DESCRIPTION)]
FileAddress = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


def tool_name(name: str) -> str:
    """The spelling that model APIs accept. Two names that agree in it are the same skill."""
    return name.strip().lower().replace(".", "_").replace("-", "_")


class SkillInfo(Struct, frozen=True, kw_only=True):
    name: Short
    description: Description = ""
    schema: dict[str, Any] = {}  # JSON Schema of the arguments
    can_spend: bool = True
    read_only: bool = False
    source: Short = "built-in"  # or "config", "package"
    problem: Short = ""  # why it cannot be run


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
