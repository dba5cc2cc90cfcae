"""Named values on the agent's identity token, which outlive its machine and all its backups."""

import unicodedata
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, field

from corral.agent.skills.registry import Arguments, Skill
from corral.model.errors import CorralError
from corral.model.registry import Remembered
from corral.model.text import parse_name, quoted

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

_LONGEST_NAME = 255  # bytes
Network = Annotated[str | None, Meta(description="A Xahau network. By default, your first.")]


class Read(Arguments, frozen=True):
    network: Network = None


class Write(Arguments, frozen=True):
    values: Annotated[dict[str, str], Meta(description="Texts by name.")] = field(
        default_factory=dict
    )
    remove: Annotated[tuple[str, ...], Meta(description="Names to remove.")] = ()
    network: Network = None


class Seal(Arguments, frozen=True):
    name: Annotated[str, Meta(description="A value that you have written.")]
    network: Network = None


def _name(text: str) -> str:
    name = unicodedata.normalize("NFC", parse_name(text).casefold())
    if len(name.encode()) > _LONGEST_NAME:
        raise CorralError("bad_name", "That name is too long. Choose a shorter one.")
    return name


def _room(memory: Remembered) -> dict[str, object]:
    return {"generation": memory.generation, "sealed": memory.sealed, "free_bytes": memory.free}


async def read(daemon: "Daemon", asked: Read) -> object:
    """All the named values that you keep on the Xahau ledger. Read them when you start: they are
    there even after your machine and all its backups were lost."""
    memory = (await (await daemon.remarks.scribe(asked.network)).read()).shown()
    return {"values": memory.values} | _room(memory)


async def write(daemon: "Daemon", asked: Write) -> object:
    """Keep named texts on the Xahau ledger, encrypted, for what you must never forget. All the
    changes of one call land together. About 7 KB fit in all; names ignore case. It takes a few
    seconds and a small fee."""
    changes: dict[str, str | None] = {}
    for text, value in [*asked.values.items(), *((name, None) for name in asked.remove)]:
        if changes.setdefault(name := _name(text), value) != value:
            raise CorralError("bad_arguments", f"{quoted(name)} is given twice. Give it once.")
    scribe = await daemon.remarks.scribe(asked.network)
    daemon.remarks.rate.take()
    return _room((await scribe.write(changes)).shown())


async def seal(daemon: "Daemon", asked: Seal) -> object:
    """Seal one of your values on the Xahau ledger for good. Nobody can ever change or remove it,
    and it takes at least 225 bytes of your room for ever."""
    scribe = await daemon.remarks.scribe(asked.network)
    daemon.remarks.rate.take()
    return _room((await scribe.write({}, [_name(asked.name)])).shown())


SKILLS = [
    Skill("remarks.read", Read, read, read_only=True),
    Skill("remarks.write", Write, write),
    Skill("remarks.seal", Seal, seal),
]
