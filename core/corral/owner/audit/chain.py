"""An entry of the audit log, and the hash that ties it to all before it. See docs/audit.md."""

import hashlib
import time
from typing import NamedTuple

from msgspec import json

from corral.model.text import visible

START = "0" * 64


class Entry(NamedTuple):
    """Its fields are the columns of an export. No text in it holds a control character."""

    number: int
    time: str
    kind: str
    agent: str  # its name at the time
    agent_id: str
    actor: str
    authority: str
    summary: str
    amount: str
    asset: str
    details: str  # as `canonical` gives it
    hash: str = ""

    def digest(self, previous: str) -> str:
        lines = "\n".join((previous, str(self.number), *self[1:-1]))
        return hashlib.sha256(lines.encode(errors="replace")).hexdigest()

    def after(self, previous: str) -> "Entry":
        return self._replace(hash=self.digest(previous))

    @property
    def facts(self) -> dict[str, str]:
        return json.decode(self.details, type=dict[str, str])

    def to_json(self) -> dict[str, object]:
        return self._asdict() | {"details": self.facts}


def canonical(details: dict[str, object]) -> str:
    """Text values under sorted names, with no space between them. Empty ones are left out."""
    texts = {name: visible(str(each)) for name, each in details.items() if each not in (None, "")}
    return json.encode(texts, order="sorted").decode()


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def now() -> str:
    return moment(time.time())
