"""An agent's machine: how it is doing, what runs there, and the soul that it runs with."""

import re
import time
from collections.abc import AsyncIterator
from typing import TypeVar

from corral.model.errors import CorralError
from corral.model.text import quoted, roughly
from corral.owner.context import Owner, finishing
from corral.protocol import computer as wire
from corral.protocol.computer import (
    Computer,
    Harness,
    HarnessSettings,
    HarnessState,
    LogPage,
    Preset,
    Run,
    Schedules,
)
from corral.protocol.messages import Authority, Command

T = TypeVar("T")
_VARIABLE = re.compile(
    r"""(?:export\s+)?(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(?![\s"'])(.*?))(?:(?<!\s)\s++#.*)?"""
)
_NOT_ISOLATED = (
    "This daemon has no separate user for a harness, which could therefore read its signer. "
    "Set the machine up with `corral deploy`, or start it there with `corral-agent keep`. "
    "For play money, `corral-agent run --same-user` will do."
)
_REFUSALS = {
    "not_isolated": f"Nothing was changed. {_NOT_ISOLATED}",
    "no_harness": "This agent has no harness to restart. Choose one in its settings.",
    "no_value": "A variable was given without a value, and the daemon has none for it. Nothing "
    "was changed; give its value.",
}


async def _ask(owner: Owner, agent_id: str, command: Command, kind: type[T]) -> T:
    keys = owner.keys.need_owner() if command.authority is Authority.OWNER else None
    try:
        return await (await owner.links.get(agent_id)).ask(command, kind, keys)
    except CorralError as error:
        code = error.detail.partition(":")[0]
        if error.code == "daemon_refused" and code in _REFUSALS:
            raise CorralError(code, _REFUSALS[code]) from None
        raise


async def inspect(owner: Owner, agent_id: str) -> Computer:
    """The one use case here that works while locked."""
    return await _ask(owner, agent_id, wire.ReadComputer(), Computer)


async def schedules(owner: Owner, agent_id: str) -> Schedules:
    return await _ask(owner, agent_id, wire.ReadSchedules(), Schedules)


async def log(owner: Owner, agent_id: str, offset: int | None = None) -> LogPage:
    """What follows `offset`, or else the last page."""
    return await _ask(owner, agent_id, wire.ReadLog(offset), LogPage)


async def follow_log(
    owner: Owner, agent_id: str, offset: int | None = None
) -> AsyncIterator[LogPage]:
    """Pages as they are written. After an error, go on from the last one's `offset`."""
    while True:
        page = await _ask(owner, agent_id, wire.ReadLog(offset, wire.MAX_LOG_WAIT), LogPage)
        offset = page.offset
        if page.text:
            yield page


@finishing
async def restart(owner: Owner, agent_id: str) -> None:
    """Returns once the old harness has ended. `boot.sh` and the new one follow."""
    await _ask(owner, agent_id, wire.RestartHarness(), object)


async def settings(owner: Owner, agent_id: str) -> HarnessSettings:
    """Every variable's value is None."""
    return await _ask(owner, agent_id, wire.ReadHarness(), HarnessSettings)


@finishing
async def configure(owner: Owner, agent_id: str, settings: HarnessSettings) -> None:
    """Replace the settings. If that changes them, the harness starts afresh."""
    await _ask(owner, agent_id, wire.SetHarness(checked(settings)), object)


async def soul(owner: Owner, agent_id: str) -> str:
    return await _ask(owner, agent_id, wire.ReadSoul(), str)


@finishing
async def set_soul(owner: Owner, agent_id: str, text: str) -> None:
    """If that changes it, the harness starts afresh."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    _check_text("A soul", text, wire.MAX_SOUL)
    await _ask(owner, agent_id, wire.SetSoul(text), object)


def parse_preset(text: str) -> Preset:
    try:
        return Preset(re.sub(r"[\s_-]", "", text.lower()).removesuffix("agent"))
    except ValueError:
        raise CorralError(
            "bad_settings", f"There is no preset {quoted(text)}. Choose one of {', '.join(Preset)}."
        ) from None


def parse_variables(text: str) -> dict[str, str]:
    """`NAME=value` lines, as in a `.env` file. A refusal never repeats a line."""
    variables = {}
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not (found := _VARIABLE.fullmatch(line.strip())):
            raise CorralError(
                "bad_settings", f"Line {number} of the variables is not NAME=value. Mend it."
            )
        variables[found[1]] = found[2] or found[3] or found[4] or ""
    return variables


def checked(settings: HarnessSettings) -> HarnessSettings:
    """Tidied, or refused. It needs no daemon, so a form can call it before anything is made."""
    command, wake_command = settings.command.strip(), settings.wake_command.strip()
    for line in (command, wake_command):
        _check_text("A command", line, wire.MAX_COMMAND)
    if settings.preset == Preset.CUSTOM and not (command or wake_command):
        raise CorralError("bad_settings", "A custom harness needs a command. Give one.")
    if settings.preset == Preset.NONE and (command or wake_command):
        raise CorralError("bad_settings", "A command needs a preset. Choose custom for your own.")
    environment = {name.strip(): value for name, value in settings.environment.items()}
    if len(environment) > wire.MAX_VARIABLES:
        raise CorralError(
            "too_long", f"A harness takes {wire.MAX_VARIABLES} variables at most. Remove some."
        )
    for name, value in environment.items():
        if not re.match(wire.VARIABLE_NAME, name):  # not quoted: it may be a misplaced secret
            raise CorralError(
                "bad_settings",
                "A variable's name takes letters, digits and _, and starts with no digit. Mend it.",
            )
        _check_text(f"The value of {name}", value or "", wire.MAX_VALUE)
    return HarnessSettings(
        preset=settings.preset, command=command, wake_command=wake_command, environment=environment
    )


def _check_text(what: str, text: str, most: int) -> None:
    if len(text) > most:
        raise CorralError("too_long", f"{what} holds {most:,} characters at most. Shorten it.")
    if re.search("[\0\ud800-\udfff]", text):
        raise CorralError("bad_settings", f"{what} must be plain UTF-8 text. Save it as that.")


def describe_harness(harness: Harness) -> str:
    now = time.time()
    match harness.state:
        case HarnessState.OFF:
            return "No harness is set."
        case HarnessState.REFUSED:
            return f"Not started. {_NOT_ISOLATED}"
        case HarnessState.BOOTING:
            return f"Starting, for {roughly(now - harness.since)} so far."
        case HarnessState.RUNNING:
            text = f"Running for {roughly(now - harness.since)}."
        case HarnessState.READY:
            text = "Ready: it runs when woken."
        case HarnessState.WAITING:
            status = harness.last_status
            cause = "could not start" if status is None else wire.ending(status)
            wait = roughly((harness.next_start or now) - now)
            text = f"The harness {cause}, and starts again in {wait}. Its log says more."
    return text + (" boot.sh failed: see the log." if harness.boot_failed else "")


def describe_isolation(harness: Harness) -> str:
    if harness.isolated:
        return "Isolated: the agent's programs cannot read the signer."
    return "Not isolated: a program run by this daemon can read its signer."


def describe_run(run: Run) -> str:
    if run.status is None:
        return "did not finish"
    return ("succeeded" if run.status == 0 else wire.ending(run.status)) + (
        ", and woke the agent" if run.woke else ""
    )
