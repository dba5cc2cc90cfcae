"""What the verbs of `corral` share: the owner's side, unlocked as far as each one needs."""

import os
import re
from argparse import Namespace
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from corral.cli.terminal import Handler, Result, interactive, note
from corral.model.errors import CorralError
from corral.model.text import quoted
from corral.owner.context import Owner
from corral.owner.home import default_home
from corral.owner.records import Agent

if TYPE_CHECKING:
    from corral.keys.vault import Vault

_PATIENCE = 6  # seconds for daemons to answer before a list is printed without them
_MAX_FILE = 2**16


def with_owner(verb: Callable[[Owner, Namespace], Awaitable[Result | int]]) -> Handler:
    def handler(args: Namespace) -> Result | int:
        import asyncio

        async def main() -> Result | int:
            owner = Owner(default_home())
            try:
                await _hear_other_devices(owner)
                result = await verb(owner, args)
                await _tell_other_devices(owner)
                return result
            finally:
                await owner.close()

        return asyncio.run(main())

    return handler


async def _hear_other_devices(owner: Owner) -> None:
    """First, so that a computer that joined also acts on the agents that were added since."""
    if owner.store.fact("joined", bool, False) and not owner.store.watched_elsewhere:
        from corral.owner import roster

        with suppress(CorralError):  # the verb says so, if it needs the keys too
            await device(owner)
            await roster.collect(owner, dial=True)


async def _tell_other_devices(owner: Owner) -> None:
    if "keys" not in vars(owner) or not owner.keys.unlocked:  # asking would import them
        return
    facts = "devices", "nudges", "stamps"
    shared = any(owner.store.fact(name, dict[str, object], {}) for name in facts)
    if shared or any(agent.info.roster for agent in owner.store.agents()):
        from corral.owner import devices

        with suppress(CorralError):  # it stays queued, and `corral device list` shows that
            await devices.sync(owner)


def read_text(path: str, what: str) -> str:
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_FILE + 1)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise CorralError(
            "bad_file", f"The file for {what} cannot be read: {cause}. Check it."
        ) from None
    if len(text) > _MAX_FILE:
        raise CorralError(
            "too_long", f"The file for {what} is over 64 KiB. Check that it is the right one."
        )
    return text


def given_passphrase(variable: str = "CORRAL_PASSPHRASE_FILE") -> str | None:
    """From a file, never from an argument or a variable, which other programs can see."""
    path = os.environ.get(variable)
    return re.sub(r"[\r\n]\s*\Z", "", read_text(path, variable)) if path else None


def current_passphrase(owner: Owner, vault: "Vault | None" = None) -> str | None:
    if (vault or owner.keys.vault).sealing == "keyring":
        return None
    if (passphrase := given_passphrase()) is not None:
        return passphrase
    if not interactive():
        raise CorralError(
            "locked",
            "The vault is locked and there is no terminal to ask in. Put the passphrase in a "
            "file and name it in CORRAL_PASSPHRASE_FILE.",
        )
    from getpass import getpass

    return getpass("Passphrase: ")


async def unlock(owner: Owner) -> None:
    if not owner.keys.opened:
        await owner.keys.unlock(current_passphrase(owner))


async def device(owner: Owner) -> None:
    """Enough to watch, deny and freeze."""
    if not await owner.keys.find_device():
        await unlock(owner)


async def for_tightening(owner: Owner) -> None:
    """The device's key, and the owner's too where it needs no asking: either can pay the fee."""
    await device(owner)
    if owner.keys.vault.sealing == "keyring" or given_passphrase() is not None:
        await unlock(owner)


async def catch_up(owner: Owner, agents: Sequence[Agent], *, dial: bool = False) -> None:
    """Hear from these daemons, unless an open window is doing so already."""
    if not agents:
        owner.keys.vault.owner_address  # noqa: B018 - says so if there is no vault, or a bad one
    elif dial or not owner.store.watched_elsewhere:
        await device(owner)
        await owner.links.visit(agents, _PATIENCE + len(agents) / 50)
        from corral.owner.policy.sounding import sound

        sound(owner)


def warn_unreachable(owner: Owner, agents: Sequence[Agent]) -> None:
    silent = [agent.name for agent in agents if not owner.agent(agent.id).link.up]
    if silent:
        more = f" and {len(silent) - 5} more" if len(silent) > 5 else ""
        note(f"Unreachable, so shown as last heard: {', '.join(silent[:5])}{more}.")


def named(owner: Owner, text: str) -> Agent:
    agents, wanted = owner.store.agents(), " ".join(text.split()).casefold()
    for agent in agents:
        if wanted in (agent.name.casefold(), agent.id):
            return agent
    from difflib import get_close_matches

    if near := get_close_matches(wanted, [agent.name.casefold() for agent in agents], 1):
        raise CorralError(
            "unknown_agent", f"You have no agent called {quoted(text)}; try {near[0]}."
        )
    hint = "`corral status` lists them"
    if not agents:
        hint = "`corral discover` finds those that your words own, and `corral pair` adds a new one"
    raise CorralError("unknown_agent", f"You have no agent called {quoted(text)}; {hint}.")


def chosen(owner: Owner, text: str | None) -> list[Agent]:
    """The agent of this name, or without a name all of them."""
    return owner.store.agents() if text is None else [named(owner, text)]
