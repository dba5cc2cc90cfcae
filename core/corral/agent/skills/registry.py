"""Skills by name, each with its description and the type of its arguments."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from corral.agent.skills.custom import CustomSkills
from corral.agent.skills.notebook import Notebook
from corral.agent.skills.rate import Rate
from corral.agent.skills.shelf import Shelf
from corral.model.errors import CorralError
from corral.model.schemas import schema_of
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


class Registry:
    """The skills, and what they keep between calls."""

    def __init__(self, daemon: "Daemon", skills: Iterable[Skill]) -> None:
        self._daemon = daemon
        self._skills = {tool_name(skill.name): skill for skill in skills}
        self.custom = CustomSkills(daemon, frozenset(self._skills))
        self.shelf = Shelf(daemon.home.state, daemon.journal)
        self.notebook = Notebook(daemon.home.state)
        self.message_rate = Rate("messages")

    async def listed(self) -> list[SkillInfo]:
        return [skill.info() for skill in self._skills.values()] + await self.custom.listed()

    async def invoke(self, name: str, arguments: dict[str, Any]) -> object:
        skill = self._skills.get(tool_name(name))
        if not skill:
            return await self.custom.run(name, arguments)
        try:
            given = msgspec.convert(arguments, skill.arguments)
        except msgspec.ValidationError as error:
            number = re.match(r"Expected `str`, got `(int|float)`", str(error))
            hint = ' Write it as text, such as "5": numbers in JSON can lose digits.' * bool(number)
            raise CorralError(
                "bad_arguments", f"{skill.name} was not run: {error}.{hint}"
            ) from None
        return await skill.run(self._daemon, given)
