"""A Linux machine on which the owner can become root.

Commands are constants. Whatever varies travels as JSON on standard input, to the program in
`corral_resources.host`, which is sent along each time and never stored there.
"""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from corral.channel.pairing import PairingCode
from corral.hosts.build import Build
from corral.hosts.interface import AskSecret, Needs, Part, Progress
from corral.hosts.shells import Output, Shell
from corral.model.errors import CorralError

T = TypeVar("T")
_HOMES = "/var/lib/corral"
_MARK = "corral: "
_MODULES = ("system", "builds", "service", "actions")
_PATIENCE = 3600  # seconds for one action: a large workspace, or a slow package index
# Skips to its mark, so that a password which sudo did not read is never taken for anything else.
_LOADER = (
    "import json,sys,types;r=sys.stdin.buffer;"
    "next(x for x in r if x.strip()==b'corral:');"
    "[exec(compile(s,n,'exec'),vars(sys.modules.setdefault(n,types.ModuleType(n))))"
    " for n,s in json.loads(r.readline())];"
    "sys.modules['corral_resources.host.actions'].main()"
)
_INSTALLING, _PIXI = "Installing Corral", "Installing pixi"
_USERS, _STARTING = "Creating its two users", "Starting the daemon"
# A host picks one of our sentences by its code. What it says itself is only ever detail.
_REFUSALS = {
    "not_linux": "{host} is not a Linux machine with a POSIX shell. Choose one that is.",
    "no_sudo": "Creating the agent's users takes root, and this account on {host} may not use "
    "sudo. Log in as root, or as a user who may.",
    "sudo_password_needed": "sudo on {host} wants a password. Run this in a terminal, or put the "
    "password in a file and name it in CORRAL_SUDO_PASSWORD_FILE.",
    "sudo_refused": "sudo on {host} refused: the password is wrong, or this account may not use "
    "it. Try again, or log in as root.",
    "no_python": "{host} has no Python 3.11 or newer, with venv, that every user can run. Install "
    "one (on Debian and Ubuntu: apt install python3-venv), or name one with --python.",
    "missing_tools": "{host} lacks useradd, userdel or tar. Install them.",
    "no_pixi": "Corral has pixi only for x86-64 with glibc, which {host} is not. Leave pixi out.",
    "host_disk_full": "The disk of {host} is too full. Free some space there.",
    "install_failed": "Corral's libraries could not be installed on {host}. Check that it reaches "
    "the Python package index.",
    "pixi_failed": "pixi could not be installed on {host}. Check that it reaches conda-forge, or "
    "leave pixi out.",
    "users_failed": "The agent's users could not be created or deleted on {host}. Check it.",
    "service_failed": "The agent's service could not be started or stopped on {host}. Check it.",
    "daemon_silent": "The daemon on {host} did not start. Its log there says more.",
    "rolled_back": "The new daemon on {host} did not start, so the old one runs again.",
    "copy_failed": "The folder could not be copied into the workspace on {host}.",
    "not_on_host": "That agent is no longer installed on {host}. `corral remove` clears it away.",
    "host_lost": "The connection to {host} was lost. Check it and your network.",
    "host_failed": "Something went wrong on {host}.",
}


class _Reply(msgspec.Struct):
    result: Any = None
    code: str = ""
    detail: str = ""


def _resource(name: str) -> str:
    return (files("corral_resources") / "host" / name).read_text("utf-8")


def _marked(output: Output) -> list[str]:
    """Our own lines, among whatever the login scripts print."""
    return [line[len(_MARK) :] for line in output.out.splitlines() if line.startswith(_MARK)]


def _service() -> dict[str, str]:
    return {"unit": _resource("agent.service"), "script": _resource("agent.sh")}


class LinuxHost:
    def __init__(self, shell: Shell, ask_secret: AskSecret | None = None, python: str = "") -> None:
        self.address = shell.address
        self._shell = shell
        self._ask_secret = ask_secret
        self.python = python
        self._as_root: list[str] = []
        self._password = b""

    async def reach(self) -> None:
        if not self._as_root:
            await self._become_root()

    async def check(self, needs: Needs) -> list[str]:
        found = await self._do(
            "check",
            dict[str, str],
            requirements=needs.build.requirements,
            pixi_pins=_resource("pixi.json") if needs.pixi else "",
            workspace_bytes=needs.workspace_bytes,
        )
        if found.get("boot") != "none":
            return []
        return [
            f"{self._name} has neither systemd nor cron, so the agent will not start by itself "
            "after a reboot. Install cron there to mend that."
        ]

    def steps(self, needs: Needs) -> list[str]:
        return [_INSTALLING, *[_PIXI] * needs.pixi, _USERS, _STARTING]

    async def provide(self, slot: str, needs: Needs, progress: Progress) -> None:
        await self._install(slot, needs.build, progress)
        if needs.pixi:
            progress(_PIXI)
            await self._do(
                "install_pixi",
                object,
                pins=_resource("pixi.json"),
                requirements=_resource("pixi-installer.txt"),
                script=_resource("pixi.script"),
            )
        progress(_USERS)
        await self._do("create_users", object, slot=slot)
        progress(_STARTING)
        await self._do("start", object, (), slot=slot, **_service())

    async def pairing_code(self, slot: str) -> str:
        route = self._shell.route(f"{_HOMES}/{slot}/owner.sock")
        code = await self._do("pairing_code", str, slot=slot, route=route)
        # This computer dials the code's route, so a host does not get to choose it.
        if PairingCode.parse(code).route != route:
            raise self._refusal("host_failed", "the pairing code names another route")
        return code

    async def fill(self, slot: str, archive: Path) -> None:
        with archive.open("rb") as file:
            await self._do("fill", object, iter(partial(file.read, 2**18), b""), slot=slot)

    async def upgrade(self, slot: str, build: Build, progress: Progress) -> bool:
        await self._do("require", object, slot=slot)
        await self._install(slot, build, progress)
        progress("Restarting the daemon")
        return await self._do("switch", bool, (), slot=slot, **_service())

    async def settle(self, slot: str) -> None:
        await self._do("settle", object, slot=slot)

    async def roll_back(self, slot: str) -> bool:
        return await self._do("roll_back", bool, slot=slot)

    async def remove(self, slot: str, keep: Sequence[Part], *, retrying: bool = False) -> str:
        return await self._do("remove", str, slot=slot, keep=keep, prune=not retrying)

    async def aclose(self) -> None:
        await self._shell.close()

    @property
    def _name(self) -> str:
        return "This computer" if self.address == "local" else self.address

    def _refusal(self, code: str, detail: str = "") -> CorralError:
        code = code if code in _REFUSALS else "host_failed"
        name = self._name if _REFUSALS[code].startswith("{") else self._name.replace("This", "this")
        return CorralError(code, _REFUSALS[code].format(host=name), detail.strip()[-800:])

    async def _install(self, slot: str, build: Build, progress: Progress) -> None:
        progress(_INSTALLING)
        fields = {"slot": slot, "build": build.id, "requirements": build.requirements}
        await self._do("install", object, [build.code], builder=_resource("builder.txt"), **fields)

    async def _run(self, command: Sequence[str], data: Iterable[bytes]) -> Output:
        try:
            async with asyncio.timeout(_PATIENCE):
                output = await self._shell.run(command, data)
        except TimeoutError:
            raise self._refusal("host_lost", "timed out") from None
        if output.status is None:
            raise self._refusal("host_lost", output.err)
        return output

    async def _become_root(self) -> None:
        probe = await self._run(["sh", "-s", "--", self.python], [_resource("probe.sh").encode()])
        found = dict(line.partition(" ")[::2] for line in _marked(probe))
        if found.get("system") != "Linux":
            raise self._refusal("not_linux", found.get("system", probe.err))
        if found.get("root") not in ("already", "sudo", "password"):
            raise self._refusal("no_sudo")
        if "python" not in found:
            raise self._refusal("no_python")
        sudo = [] if found["root"] == "already" else ["sudo", "-n", "--"]
        if found["root"] == "password":
            prompt = f"Password for sudo on {self.address}: "
            password = await self._ask_secret(prompt) if self._ask_secret else None
            if password is None:
                raise self._refusal("sudo_password_needed")
            sudo, line = ["sudo", "-k", "-S", "-p", "", "--"], f"{password}\n".encode()
            # Tried alone first: sudo would take whatever follows a wrong one for more guesses.
            tried = await self._run([*sudo, "true"], [line])
            if tried.status:
                raise self._refusal("sudo_refused", tried.err)
            self._password = line
        self._as_root = [*sudo, found["python"], "-I", "-c", _LOADER]

    async def _do(self, action: str, kind: type[T], data: Iterable[bytes] = (), **fields: Any) -> T:
        await self.reach()
        package = "corral_resources.host"
        modules = [(package, "")] + [(f"{package}.{m}", _resource(f"{m}.py")) for m in _MODULES]
        lines = b"corral:", *map(msgspec.json.encode, (modules, fields | {"action": action})), b""
        output = await self._run(self._as_root, chain([self._password + b"\n".join(lines)], data))
        try:
            reply = msgspec.json.decode(_marked(output)[-1], type=_Reply)
            if reply.code:
                raise self._refusal(reply.code, reply.detail)
            return msgspec.convert(reply.result, kind)
        except (IndexError, ValueError, RecursionError):
            raise self._refusal("host_failed", output.err) from None
