"""The agent's machine, its harness and its soul, as the owner's devices ask about them.

Any device may see how the machine is doing. All else takes the owner: logs, schedules and the
soul are the agent's memory and may hold secrets, and the rest instructs the agent.
"""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from corral.protocol.messages import Authority, Command, Count, Short

LOW_DISK = 10**9
MAX_SOUL = 64_000
MAX_COMMAND = 4096
MAX_VARIABLES = 100
MAX_VALUE = 16_000
MAX_JOBS = 50
MAX_LOG_WAIT = 20
VARIABLE_NAME = r"\A[A-Za-z_][A-Za-z0-9_]{0,127}\Z"

Moment = Annotated[int, Meta(ge=0, le=2**34)]  # Unix seconds
Status = Annotated[int, Meta(ge=-255, le=255)]  # of an exit; below zero, minus a signal


def ending(status: int) -> str:
    return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"


class Preset(StrEnum):
    NONE = "none"
    HERMES = "hermes"
    OPENCLAW = "openclaw"
    CUSTOM = "custom"


class HarnessSettings(Struct, frozen=True, kw_only=True):
    """Both commands are shell lines; an empty one means the preset's own.

    The values of `environment` are secrets. A daemon sends each back as None, and takes None to
    mean the value that it has, so that settings can be read, edited and saved.
    """

    preset: Preset = Preset.NONE
    command: Annotated[str, Meta(max_length=MAX_COMMAND)] = ""
    wake_command: Annotated[str, Meta(max_length=MAX_COMMAND)] = ""
    environment: Annotated[
        dict[
            Annotated[str, Meta(pattern=VARIABLE_NAME)],
            Annotated[str, Meta(max_length=MAX_VALUE)] | None,
        ],
        Meta(max_length=MAX_VARIABLES),
    ] = {}

    def __repr__(self) -> str:
        return f"HarnessSettings({self.preset}, variables={list(self.environment)})"


class HarnessState(StrEnum):
    OFF = "off"  # no harness is set
    REFUSED = "refused"  # one is set, but the daemon has no other user to run it as
    BOOTING = "booting"
    RUNNING = "running"
    READY = "ready"  # it has no lasting program, and runs when woken
    WAITING = "waiting"  # to be started again


class Harness(Struct, frozen=True, kw_only=True):
    preset: Preset
    state: HarnessState
    since: Moment
    isolated: bool
    user: Short = ""
    restarts: Count = 0
    last_status: Status | None = None
    next_start: Moment | None = None
    boot_failed: bool = False


class Part(Struct, frozen=True):
    name: Short
    version: Short


class Computer(Struct, frozen=True, kw_only=True):
    harness: Harness
    parts: Annotated[list[Part], Meta(max_length=200)]
    cpu_count: Count
    cpu_percent: Annotated[float, Meta(ge=0, le=100)]
    memory_total: Count
    memory_free: Count
    disk_total: Count
    disk_free: Count

    @property
    def disk_low(self) -> bool:
        return self.disk_free < LOW_DISK


class Run(Struct, frozen=True, kw_only=True):
    started: Moment
    seconds: Annotated[float, Meta(ge=0, le=2**34)]
    status: Status | None  # None if it could not start, or ran out of time
    output: Short  # the end of it
    woke: bool = False


class Job(Struct, frozen=True, kw_only=True):
    line: Count
    text: Short
    next_run: Moment | None
    running: bool
    runs: Annotated[list[Run], Meta(max_length=10)]  # newest first


class BadLine(Struct, frozen=True):
    line: Count  # 0 for the whole file
    problem: Short


class Schedule(Struct, frozen=True):
    file: Short
    jobs: Annotated[list[Job], Meta(max_length=MAX_JOBS)]
    bad_lines: Annotated[list[BadLine], Meta(max_length=MAX_JOBS)]


class Schedules(Struct, frozen=True):
    cron: Schedule
    wake: Schedule


class LogPage(Struct, frozen=True):
    text: Annotated[str, Meta(max_length=2**17)]
    offset: Count  # to ask from next
    skipped: Count = 0  # bytes before `text` that are no longer kept


class ReadComputer(Command, frozen=True):
    authority = Authority.DEVICE


class ReadSchedules(Command, frozen=True):
    pass


class ReadLog(Command, frozen=True):
    """From `offset`, or else the last page. With nothing new, it waits up to `wait` seconds."""

    offset: Count | None = None
    wait: Annotated[float, Meta(ge=0, le=MAX_LOG_WAIT)] = 0


class RestartHarness(Command, frozen=True):
    pass


class ReadHarness(Command, frozen=True):
    pass


class SetHarness(Command, frozen=True):
    settings: HarnessSettings


class ReadSoul(Command, frozen=True):
    pass


class SetSoul(Command, frozen=True):
    text: Annotated[str, Meta(max_length=MAX_SOUL)]
