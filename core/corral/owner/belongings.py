"""The address book, templates, ceilings and tags, as they travel in the roster.

That shares them between computers, and lets the words find them again. Of two changes to one
entry the later stays, and a removal is a change.
"""

from collections.abc import Mapping, Sequence
from typing import TypeVar, get_args

from msgspec import Struct

from corral.model.text import plural
from corral.owner import alarms, policy, stamps
from corral.owner.audit.log import record
from corral.owner.context import Owner
from corral.owner.payees.book import Book, Lot
from corral.owner.policy import ceilings, templates
from corral.owner.policy.ceilings import Ceiling
from corral.owner.policy.templates import Template
from corral.owner.records import Agent
from corral.owner.stamps import Kind

T = TypeVar("T")
MOST_PAYEES = 2000  # removed ones included. A roster has to fit one message
_TOO_LARGE = alarms.Alarm(
    "book-unshared",
    "Your address book is kept on this computer only",
    f"Your agents carry a sealed copy of up to {MOST_PAYEES:,} payees, and it has had more. "
    "Export it, and keep the file somewhere safe.",
)


class Belongings(Struct, frozen=True):
    changed: dict[Kind, dict[str, int]] = {}
    book: list[Lot] = []
    templates: dict[str, Template] = {}
    ceilings: dict[str, Ceiling] = {}


def gather(owner: Owner) -> Belongings:
    changed = {kind: stamps.read(owner, kind) for kind in get_args(Kind) if kind != "payee"}
    payees, lots = stamps.read(owner, "payee", MOST_PAYEES + 1), []
    if len(payees) > MOST_PAYEES:
        alarms.raise_alarm(owner, _TOO_LARGE)
    else:
        changed["payee"], lots = payees, Book(owner).lots()
    return Belongings(changed, lots, templates.own(owner), ceilings.everything(owner))


def _merged(ours: Mapping[str, T], theirs: Mapping[str, T], later: set[str]) -> dict[str, T]:
    kept = {key: each for key, each in ours.items() if key not in later}
    return kept | {key: each for key, each in theirs.items() if key in later}


def take(owner: Owner, theirs: Belongings, agents: Sequence[Agent]) -> None:
    """Within a write, from a roster that the owner signed. `agents` have its tags."""
    store = owner.store
    later = {kind: stamps.adopt(owner, kind, keys) for kind, keys in theirs.changed.items()}
    if "payee" in later:
        Book(owner).merge(theirs.book, theirs.changed["payee"], later["payee"])
    if keys := later.get("template"):
        store.save_fact("templates", _merged(templates.own(owner), theirs.templates, keys))
        store.touch(policy.TOPIC)
    if keys := later.get("ceiling"):
        store.save_fact("ceilings", _merged(ceilings.everything(owner), theirs.ceilings, keys))
        store.touch(policy.TOPIC)
        for symbol in keys:
            alarms.clear(owner, f"ceiling/{symbol}")
    for agent in agents:
        if agent.id in later.get("tags", ()):
            store.update_agent(agent.id, tags=agent.tags)
    if count := sum(map(len, later.values())):
        what = f"{plural(count, 'change')} to payees, templates, ceilings or tags"
        record(owner, "device", f"Learned of {what} from another device.", by="app")
