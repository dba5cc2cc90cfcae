"""Skills that the owner adds, by config or by installing a package. None runs in the daemon."""

import asyncio
import re
from collections import Counter
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from corral.agent.skills.worker import working
from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.model.text import quoted
from corral.protocol.skills import CustomSkill, Description, SkillInfo, tool_name

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

ENTRY_POINTS = "corral.skills"
_FACT = "custom_skills"
_NAME = re.compile(r"[a-z][a-z0-9_.-]{0,39}")  # harnesses add a prefix, and models allow 64
_MOST = 64
_MAX_DESCRIBED = 2**14
_IMPORT_SECONDS = 10
_RUNS_OF_ONE, _RUNS_IN_ALL = 4, 16


class _Described(msgspec.Struct):
    description: Description
    schema: dict[str, Any]


class _Configured(msgspec.Struct):
    skill: CustomSkill
    info: SkillInfo


def _entry_points() -> list[CustomSkill]:
    """Only the packages' metadata is read here; nothing of theirs is imported."""
    from importlib.metadata import entry_points

    return [
        CustomSkill(name=entry.name.lower(), function=entry.value.partition("[")[0].strip())
        for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda each: each.name)[:_MOST]
    ]


class CustomSkills:
    def __init__(self, daemon: "Daemon", built_in: frozenset[str]) -> None:
        self._daemon = daemon
        self._built_in = built_in
        self._packaged: dict[str, CustomSkill] | None = None
        self._described: dict[str, SkillInfo] = {}
        self._describing = asyncio.Lock()
        self._running = Counter[str]()

    def _configured(self) -> dict[str, _Configured]:
        return self._daemon.journal.fact(_FACT, dict[str, _Configured], {})

    async def _installed(self) -> dict[str, CustomSkill]:
        if self._packaged is None:
            found = await asyncio.to_thread(_entry_points)
            self._packaged = {tool_name(skill.name): skill for skill in found}
        return self._packaged

    async def listed(self) -> list[SkillInfo]:
        async with self._describing:
            installed = await self._installed()
            new = [name for name in installed if name not in self._described]
            infos = await asyncio.gather(*(self._try_describing(installed[name]) for name in new))
            self._described.update(zip(new, infos, strict=True))
        configured = {name: each.info for name, each in self._configured().items()}
        return list((self._described | configured).values())

    async def _try_describing(self, skill: CustomSkill) -> SkillInfo:
        try:
            return await self._describe(skill, "package")
        except CorralError as error:
            return SkillInfo(
                name=skill.name, source="package", problem=error.detail or error.message
            )

    def _check_name(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise _bad("A name has up to 40 letters, digits, dots and dashes, a letter first.")
        if tool_name(name) in self._built_in:
            raise _bad("A built-in skill has that name. Choose another.")

    async def _describe(self, skill: CustomSkill, source: str) -> SkillInfo:
        self._check_name(skill.name)
        async with working(self._daemon, "custom", "describe", skill=skill) as worker:
            output = await worker.finish(_IMPORT_SECONDS)
        if len(output) > _MAX_DESCRIBED:
            raise _bad("Its description and schema are over 16 KiB. Shorten them.")
        try:
            found = decode_shallow(output, _Described)
        except ValueError as error:
            raise _bad(f"It could not be described: {error}.") from None
        if not found.description.strip():
            raise _bad("It needs a description, so that the agent knows when to use it.")
        if found.schema.get("type") != "object":
            raise _bad('Its schema needs "type": "object" at the top.')
        return SkillInfo(
            name=skill.name, description=found.description, schema=found.schema, source=source
        )

    async def add(self, skill: CustomSkill) -> SkillInfo:
        skill = replace(skill, name=skill.name.strip().lower())
        if bool(skill.command) == bool(skill.function):
            raise _bad("It needs either a command or a function.")
        if skill.command and skill.schema is None:
            skill = replace(skill, schema={"type": "object", "properties": {}})
        info = await self._describe(skill, "config")
        configured = self._configured() | {tool_name(skill.name): _Configured(skill, info)}
        if len(configured) > _MOST:
            raise _bad(f"There are {_MOST} configured skills already. Remove one.")
        self._daemon.journal.save_fact(_FACT, configured)
        return info

    def remove(self, name: str) -> None:
        configured = self._configured()
        if not configured.pop(tool_name(name), None):
            raise CorralError("unknown_skill", f"No configured skill is called {quoted(name)}.")
        self._daemon.journal.save_fact(_FACT, configured)

    async def run(self, name: str, arguments: dict[str, Any]) -> object:
        tool = tool_name(name)
        configured = self._configured().get(tool)
        skill = configured.skill if configured else (await self._installed()).get(tool)
        if not skill:
            raise CorralError(
                "unknown_skill", f"There is no skill {quoted(name)}. meta.skills lists them."
            )
        if self._running[tool] >= _RUNS_OF_ONE or self._running.total() >= _RUNS_IN_ALL:
            raise CorralError("busy", "Too many runs are open, so it was not run. Try again later.")
        self._running[tool] += 1
        try:
            job = working(self._daemon, "custom", "run", skill=skill, arguments=arguments)
            async with job as worker:
                output = await worker.finish(skill.timeout)
        finally:
            self._running[tool] -= 1
        try:
            return decode_shallow(output)
        except ValueError:
            return output.decode(errors="replace").rstrip("\n")


def _bad(message: str) -> CorralError:
    return CorralError("bad_skill", message)
