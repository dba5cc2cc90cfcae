"""What the doctor reports."""

from enum import StrEnum

from msgspec import Struct


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"  # it works, but will not for long, or could not be checked
    PROBLEM = "problem"


class Finding(Struct, frozen=True):
    level: Level
    subject: str  # `Vault`, a network's label, an agent's name
    code: str  # stable, for scripts
    message: str
    remedy: str = ""  # unless the message has it
    agent_id: str = ""
