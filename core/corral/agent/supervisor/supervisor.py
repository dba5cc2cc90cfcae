"""Keeping the harness running, with the settings and the soul that the owner gave."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

from msgspec.structs import replace

from corral.agent.home import Home
from corral.agent.journal import Journal
from corral.agent.supervisor.backoff import Backoff
from corral.agent.supervisor.log import Log
from corral.agent.supervisor.machine import Machine
from corral.agent.supervisor.presets import RECIPES
from corral.agent.supervisor.schedules import Scheduler
from corral.agent.supervisor.shell import Shell, errand, finish, sh
from corral.agent.supervisor.user import HarnessUser
from corral.agent.supervisor.waking import Waker
from corral.keys.files import write_private
from corral.model.errors import CorralError
from corral.protocol.computer import (
    Computer,
    Harness,
    HarnessSettings,
    HarnessState,
    Preset,
    ending,
)
from corral.tasks import Tasks

BOOT_LIMIT = 900
_ERRAND_LIMIT = 120
# It need not be executable: an agent's tools for writing files seldom make it so.
_BOOT = r"""[ -e boot.sh ] || exit 0
read -r first < boot.sh
case $first in *"$(printf '\r')"* | "$(printf '\357\273\277')"*)
  echo "boot.sh has Windows line ends or a byte-order mark. Save it as plain UTF-8, with LF."
  exit 1
esac
case $first in '#!'*) exec ${first#??} boot.sh; esac
exec /bin/sh boot.sh"""


class Supervisor:
    """It runs nothing where the agent's code could read the signer, unless `same_user` says so."""

    def __init__(
        self, home: Home, journal: Journal, user: HarnessUser, *, same_user: bool = False
    ) -> None:
        self._home, self._journal, self._user = home, journal, user
        self.allowed = user.isolated or same_user
        self.log = Log(home.state / "log")
        self.scheduler = Scheduler(home.state / "jobs", user, self.log, self.wake)
        self._settings = journal.fact("harness", HarnessSettings, HarnessSettings())
        self._waker = Waker(journal, self.log)
        self._machine = Machine(home.path)
        self._tasks = Tasks()
        # Set once the pulse has tried the ledger, so that a replaced agent does not run twice.
        self.still_wanted = asyncio.Event()
        self._changing = asyncio.Lock()
        self._closed = False
        self.harness = self._at_rest()

    @property
    def settings(self) -> HarnessSettings:
        """Without the secrets."""
        return replace(self._settings, environment=dict.fromkeys(self._settings.environment))

    @property
    def soul(self) -> str:
        return self._journal.fact("soul", str, "")

    def wake(
        self, text: str, source: str = "schedule", wanted: Callable[[], bool] = lambda: True
    ) -> bool:
        """Queue `text` for the harness, while `wanted`. False if there is none, or no room."""
        has_harness = self.allowed and self._settings.preset != Preset.NONE
        return has_harness and self._waker.add(text, source, wanted)

    async def computer(self) -> Computer:
        return await self._machine.report(self.harness, self._shell() if self.allowed else None)

    async def configure(self, settings: HarnessSettings) -> None:
        if settings.preset != Preset.NONE and not self.allowed:
            raise CorralError("not_isolated", "Use `corral-agent keep`, or `run --same-user`.")
        environment = {
            name: self._settings.environment.get(name) if value is None else value
            for name, value in settings.environment.items()
        }
        if None in environment.values():
            raise CorralError("no_value", "A variable has no value.")
        if (settings := replace(settings, environment=environment)) != self._settings:
            if self._settings.preset == Preset.NONE:
                self._waker.forget()
            self._journal.save_fact("harness", settings)
            self._settings = settings
            await self._start_afresh("The settings have changed.")

    async def set_soul(self, text: str) -> None:
        if text != self.soul:
            self._journal.save_fact("soul", text)
            await self._start_afresh("The soul has changed.")

    async def restart(self) -> None:
        if self._settings.preset == Preset.NONE:
            raise CorralError("no_harness", "No harness is set.")
        if not self.allowed:
            raise CorralError("not_isolated", "Use `corral-agent keep`, or `run --same-user`.")
        await self._start_afresh("The owner asked for a restart.")

    async def _start_afresh(self, why: str) -> None:
        async def cycle() -> None:
            async with self._changing:
                await self._tasks.close()
                self.log.note(why)
                self.start()

        await asyncio.shield(cycle())  # an owner who hangs up must not leave the harness stopped

    def start(self) -> None:
        self.harness = self._at_rest()
        if not self.allowed or self._closed:
            return
        shell, booted, recipe = self._shell(), asyncio.Event(), RECIPES[self._settings.preset]
        self._tasks.spawn(self._keep(shell, booted, self._settings.command or recipe.command))
        self._tasks.spawn(self.scheduler.run(shell, booted))
        if self._settings.preset != Preset.NONE:
            self._enter(HarnessState.BOOTING)
            wake_command = self._settings.wake_command or recipe.wake_command
            self._tasks.spawn(self._waker.run(shell, wake_command))

    async def close(self) -> None:
        self._closed = True
        async with self._changing:
            await self._tasks.close()

    def _at_rest(self) -> Harness:
        preset = self._settings.preset
        return Harness(
            preset=preset,
            state=HarnessState.OFF if preset == Preset.NONE else HarnessState.REFUSED,
            since=int(time.time()),
            isolated=self._user.isolated,
            user=self._user.name,
        )

    def _enter(self, state: HarnessState, next_start: int | None = None, **more: Any) -> None:
        self.harness = replace(
            self.harness, state=state, since=int(time.time()), next_start=next_start, **more
        )

    def _shell(self) -> Shell:
        recipe = RECIPES[self._settings.preset]
        given = {name: value or "" for name, value in self._settings.environment.items()}
        env = recipe.env | given | {"CORRAL_SOUL": str(self._home.soul)}
        if recipe.home:
            env[recipe.home_variable] = str(self._home.workspace / recipe.home)
        return Shell(self._user, env, list(given.values()))

    async def _keep(self, shell: Shell, booted: asyncio.Event, command: str) -> None:
        await self.still_wanted.wait()
        backoff = Backoff()
        while True:
            status, lasted = None, 0.0
            try:
                async with AsyncExitStack() as running:
                    await self._boot(shell, running)
                    booted.set()
                    began = time.monotonic()
                    status = await self._run_harness(shell, running, command)
                    lasted = time.monotonic() - began
                    how = ending(status)
            except CorralError as error:
                how = f"could not start. {error.message.removesuffix('.')}"
            except OSError as error:
                how = f"could not start: {error.strerror}"
            delay = backoff.after(lasted)
            self.log.note(f"The harness {how}. Next start in {delay:g} s.")
            self._enter(HarnessState.WAITING, int(time.time() + delay), last_status=status)
            await asyncio.sleep(delay)
            self._enter(HarnessState.BOOTING, restarts=self.harness.restarts + 1)

    async def _run_harness(self, shell: Shell, running: AsyncExitStack, command: str) -> int:
        running.callback(self._waker.set_up, False)
        if not command:
            off = self._settings.preset == Preset.NONE
            self._enter(HarnessState.OFF if off else HarnessState.READY)
            self._waker.set_up(True)
            return await asyncio.Future()
        self.log.note("Starting the harness.")
        child = await running.enter_async_context(shell.started(sh(command), self.log.write))
        self._enter(HarnessState.RUNNING)
        self._waker.set_up(True, child)
        try:
            return await child.wait()
        finally:
            self._waker.set_up(False)  # at once: what it started may take a while to end

    async def _boot(self, shell: Shell, running: AsyncExitStack) -> None:
        """What boot.sh leaves in the background lasts as long as `running`."""
        soul, preset = self.soul, self._settings.preset
        write_private(self._home.soul, soul.encode())
        if self._user.group is not None:
            os.chown(self._home.soul, -1, self._user.group)
        self._home.soul.chmod(0o440 if self._user.isolated else 0o400)

        script = await running.enter_async_context(shell.started(sh(_BOOT), self.log.write))
        status = await finish(script, BOOT_LIMIT)
        self.harness = replace(self.harness, boot_failed=status != 0)
        if status != 0:
            await script.stop()
            how = "ran out of time" if status is None else ending(status)
            self.log.note(f"boot.sh {how}. Going on without it.")
        self._machine.forget()

        # After boot.sh, which may install the harness, and could otherwise undo these.
        if soul and preset != Preset.NONE:
            place = errand("place_soul", RECIPES[preset].soul)
            if await shell.run(place, _ERRAND_LIMIT, self.log.write) != 0:
                raise CorralError("no_soul", "The soul could not be put in its place.")
        if RECIPES[preset].home:
            status = await shell.run(errand("register", preset), _ERRAND_LIMIT, self.log.write)
            if status != 0:
                self.log.note("The MCP server could not be registered with the harness.")
