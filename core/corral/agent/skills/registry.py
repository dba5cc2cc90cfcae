"""Skills by name, each with the type of its arguments."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from corral.model.errors import CorralError
from corral.model.text import quoted

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


class Arguments(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Skill(msgspec.Struct, frozen=True):
    name: str
    arguments: type[Arguments]
    run: Callable[["Daemon", Any], Awaitable[object]]


class Registry:
    def __init__(self, daemon: "Daemon", skills: Iterable[Skill]) -> None:
        self._daemon = daemon
        self._skills = {skill.name: skill for skill in skills}

    async def invoke(self, name: str, arguments: dict[str, Any]) -> object:
        skill = self._skills.get(name)
        if not skill:
            known = ", ".join(self._skills)
            raise CorralError("unknown_skill", f"There is no skill {quoted(name)}. Use: {known}.")
        try:
            given = msgspec.convert(arguments, skill.arguments)
        except msgspec.ValidationError as error:
            raise CorralError("bad_arguments", f"{name} was not run: {error}.") from None
        return await skill.run(self._daemon, given)
