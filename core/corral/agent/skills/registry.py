"""Skills by name, each with its description and the type of its arguments."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from corral.model.errors import CorralError
from corral.model.text import quoted
from corral.protocol.skills import SkillInfo, tool_name

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


class Arguments(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Skill(msgspec.Struct, frozen=True):
    """`run`'s docstring is the description, which models read."""

    name: str
    arguments: type[Arguments]
    run: Callable[["Daemon", Any], Awaitable[object]]
    read_only: bool = False

    def info(self) -> SkillInfo:
        return SkillInfo(
            name=self.name,
            description=" ".join((inspect.getdoc(self.run) or "").split()),
            schema=schema_of(self.arguments),
            # No payment is made without an idempotency key, so only a skill that takes one can pay.
            can_spend="key" in self.arguments.__struct_fields__,
            read_only=self.read_only,
        )


def schema_of(arguments: type[msgspec.Struct]) -> dict[str, Any]:
    """As plain as it can be: several model APIs refuse `$ref` at the root, and null as a type."""
    (root,), definitions = msgspec.json.schema_components([arguments])
    schema = definitions.pop(root["$ref"].rpartition("/")[2])
    del schema["title"]
    for field in schema["properties"].values():
        kinds = [kind for kind in field.get("anyOf", ()) if kind != {"type": "null"}]
        if len(kinds) == 1:
            del field["anyOf"]
            field.update(kinds[0] | field)
        if field.get("default", ...) is None:
            del field["default"]
    return schema | {"$defs": definitions} if definitions else schema


class Registry:
    def __init__(self, daemon: "Daemon", skills: Iterable[Skill]) -> None:
        self._daemon = daemon
        self._skills = {tool_name(skill.name): skill for skill in skills}

    async def listed(self) -> list[SkillInfo]:
        return [skill.info() for skill in self._skills.values()]

    async def invoke(self, name: str, arguments: dict[str, Any]) -> object:
        skill = self._skills.get(tool_name(name))
        if not skill:
            raise CorralError("unknown_skill", f"There is no skill {quoted(name)}.")
        try:
            given = msgspec.convert(arguments, skill.arguments)
        except msgspec.ValidationError as error:
            raise CorralError("bad_arguments", f"{skill.name} was not run: {error}.") from None
        return await skill.run(self._daemon, given)
