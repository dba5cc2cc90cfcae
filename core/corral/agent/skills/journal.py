"""The agent's own diary."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from corral.agent.skills.registry import Arguments, Skill
from corral.protocol.skills import MAX_ENTRIES_READ, MAX_ENTRY, parse_text

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


class Write(Arguments, frozen=True):
    text: Annotated[str, Meta(max_length=MAX_ENTRY, description="The entry.")]


class Read(Arguments, frozen=True):
    limit: Annotated[int, Meta(ge=1, le=MAX_ENTRIES_READ, description="How many to give.")] = 20
    before: Annotated[
        Annotated[int, Meta(ge=0, le=2**31)] | None,
        Meta(description="Only entries with a lower number than this."),
    ] = None


async def write(daemon: "Daemon", asked: Write) -> object:
    """Add an entry to your journal. The owner can read it, and it cannot be changed later."""
    return daemon.skills.notebook.write(parse_text(asked.text, MAX_ENTRY))


async def read(daemon: "Daemon", asked: Read) -> object:
    """The latest entries of your journal, oldest first."""
    return daemon.skills.notebook.read(asked.limit, asked.before)


SKILLS = [Skill("journal.write", Write, write), Skill("journal.read", Read, read, read_only=True)]
