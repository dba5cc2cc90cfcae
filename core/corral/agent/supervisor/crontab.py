"""Reading `cron.tab` and `wake.tab`: five fields, in UTC, then what to do."""

import codecs
import hashlib
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from corral.model.text import quoted
from corral.protocol.computer import MAX_JOBS, BadLine
from corral.protocol.local import WAKE_FILE

_MAX_LINE = 1000
_NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_VARIABLE = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)\s*=\s*(['\"]?)(.*)\2")
_FORM = "Write minute, hour, day, month and weekday, then what to do"


@dataclass(frozen=True)
class Entry:
    """With both a command and `wakes`, it wakes only when the command's output changes."""

    line: int
    text: str
    when: str
    command: str = ""
    wakes: bool = False
    message: str = ""
    env: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        """The same job, wherever its line is moved and whenever it is set to run."""
        job = self.command, self.wakes, self.message, sorted(self.env.items())
        return hashlib.sha256(repr(job).encode()).hexdigest()

    def next_after(self, moment: float) -> int | None:
        found = next(CronSim(self.when, datetime.fromtimestamp(moment, UTC)), None)
        return int(found.timestamp()) if found else None


def parse(file: str, data: bytes) -> tuple[list[Entry], list[BadLine]]:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    entries: list[Entry] = []
    bad: list[BadLine] = []
    env: dict[str, str] = {}
    for number, raw in enumerate(re.split(r"\r{0,2}\n|\r", text), 1):
        line = raw.strip()
        if not line or line.startswith("#"):
            continue
        try:
            if "\0" in line or "\ufffd" in line:
                raise ValueError("It is not UTF-8 text. Save the file as UTF-8.")
            if len(line) > _MAX_LINE:
                raise ValueError(f"It is over {_MAX_LINE} characters. Move it into a script.")
            if variable := _VARIABLE.fullmatch(line):
                if variable[1] == "CRON_TZ" and variable[3].upper() not in ("UTC", "ETC/UTC"):
                    raise ValueError("Times are always UTC. Remove this line and convert them.")
                env = env | {variable[1]: variable[3]}
            elif len(entries) == MAX_JOBS:
                raise ValueError(f"A file holds {MAX_JOBS} jobs at most. Remove some.")
            else:
                entries.append(_entry(file, number, line, env))
        except ValueError as error:
            bad.append(BadLine(number, str(error)))
    return entries, bad[:MAX_JOBS]


def _entry(file: str, number: int, line: str, env: dict[str, str]) -> Entry:
    when, action = _split(line)
    if file != WAKE_FILE:
        return Entry(number, line, when, command=action, env=env)
    match action.split(None, 1):
        case [word, message] if word.lower() == "always":
            return Entry(number, line, when, wakes=True, message=message)
        case [word, command] if word.lower() == "changed":
            return Entry(number, line, when, command=command, wakes=True, env=env)
    raise ValueError("After the time, write `always MESSAGE` or `changed COMMAND`.")


def _split(line: str) -> tuple[str, str]:
    count = 1 if line.startswith("@") else 5
    parts = line.split(None, count)
    when = " ".join(parts[:count])
    if count == 1 and not (when := _NAMES.get(when.lower(), "")):
        raise ValueError(
            f"{quoted(parts[0])} is not one of {', '.join(_NAMES)}. What should run at each "
            "start goes in boot.sh."
        )
    if len(parts) <= count:
        raise ValueError(f"It is too short. {_FORM}.")
    if re.match(r"(?=[0-9*?])[0-9*?,/-]+(\s|$)", parts[count]):
        raise ValueError(f"It has too many time fields. {_FORM}.")
    try:
        CronSim(when, datetime.now(UTC))
    except CronSimError as error:
        raise ValueError(f"{error} in {quoted(when)}. {_FORM}.") from None
    return when, parts[count]
