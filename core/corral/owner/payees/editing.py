"""Changing the address book: a plan to show first, then all of it or none."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from corral.model.addresses import address_ends
from corral.model.errors import CorralError
from corral.model.tags import folded
from corral.model.text import quoted
from corral.owner.aside import aside
from corral.owner.audit.log import record
from corral.owner.context import Owner, finishing
from corral.owner.payees.book import Book, need
from corral.owner.payees.entries import Entry, parse_entry, shape

MAX_ENTRIES = 200_000
LISTS_STAY = "Allow-lists hold addresses, and stay as they are."
_AUDITED = 50  # changes of one plan that get an entry each


class Draft(NamedTuple):
    entry: Entry
    line: int = 0  # of a file

    @property
    def where(self) -> str:
        return f"Line {self.line}: " if self.line else ""


class Plan(Struct, frozen=True):
    revision: int  # of the book that it was made against
    added: list[Entry]
    changed: list[tuple[Entry, Entry]]  # from, to
    same: int
    warnings: list[str]  # these have to be acknowledged
    note: str = ""

    @property
    def empty(self) -> bool:
        return not (self.added or self.changed)

    @property
    def summary(self) -> str:
        return f"{len(self.added):,} new, {len(self.changed):,} changed, {self.same:,} unchanged"

    def lines(self, most: int) -> list[str]:
        """Changes first, since they matter most."""
        lines = [f"Change {_difference(old, new)}" for old, new in self.changed[:most]]
        lines += (f"Add {e.name}: {e.destination}" for e in self.added[: most - len(lines)])
        more = len(self.added) + len(self.changed) - len(lines)
        return [*lines, f"and {more:,} more"] if more else lines

    def cautions(self, most: int) -> list[str]:
        more = len(self.warnings) - most
        return [*self.warnings[:most], *([f"and {more:,} more warnings"] * (more > 0))]


def _difference(old: Entry, new: Entry) -> str:
    parts = []
    if old.name != new.name:
        parts.append(f"name to {new.name}")
    if old.place != new.place:
        parts.append(f"from {old.destination} to {new.destination}")
    if old.tags != new.tags:
        parts.append(
            f"tags from {', '.join(old.tags) or 'none'} to {', '.join(new.tags) or 'none'}"
        )
    return f"{old.name}: {'; '.join(parts)}"


class Faults:
    """The bad rows of a file, or the one fault of a single entry."""

    _SHOWN = 10

    def __init__(self) -> None:
        self._found: list[tuple[int, CorralError]] = []

    def add(self, line: int, error: CorralError) -> None:
        if not line:
            raise error
        self._found.append((line, error))
        if len(self._found) > self._SHOWN:
            self.refuse()

    def refuse(self) -> None:
        if lines := [f"Line {n}: {error.message}" for n, error in self._found[: self._SHOWN]]:
            more = ["There are more."] * (len(self._found) > self._SHOWN)
            raise CorralError("bad_rows", "\n".join(["Nothing was imported.", *lines, *more]))


def _clash(new: Entry, other: Entry, where: str) -> CorralError:
    if folded(new.name) == folded(other.name):
        return CorralError("name_taken", f"{quoted(other.name)} is {where} already. Rename one.")
    if new.place == other.place:
        text = f"That address is {where} already, as {quoted(other.name)}. Keep one of them."
        return CorralError("address_taken", text)
    text = f"{quoted(new.name)} could pass for {quoted(other.name)}, {where}. Rename one."
    return CorralError("name_alike", text)


def _distinct(drafts: Iterable[Draft]) -> list[Draft]:
    """A row that is merely repeated counts once."""
    seen: dict[object, Draft] = {}
    kept, faults = [], Faults()
    for draft in drafts:
        entry = draft.entry
        marks = ("name", folded(entry.name)), ("shape", shape(entry.name)), entry.place
        if not (first := next((seen[mark] for mark in marks if mark in seen), None)):
            seen |= dict.fromkeys(marks, draft)
            kept.append(draft)
        elif first.entry != entry:
            faults.add(draft.line, _clash(entry, first.entry, f"on line {first.line}"))
    faults.refuse()
    return kept


def _plan(owner: Owner, book: Book, edits: Sequence[tuple[Entry | None, Draft]]) -> Plan:
    """Each draft takes the place of the entry beside it, if there is one."""
    replaced = {old for old, _ in edits if old}
    added, changed, warnings, faults = [], [], [], Faults()
    by_ends: dict[str, Entry] = {}
    for old, draft in edits:
        if (new := draft.entry) == old:
            continue
        others = book.named(new.name), book.at(*new.place), book.shaped(new.name)
        if other := next((each for each in others if each and each not in replaced), None):
            faults.add(draft.line, _clash(new, other, "in the book"))
        if old:
            changed.append((old, new))
        else:
            added.append(new)
        if old and old.place == new.place:
            continue
        if old and draft.line:
            moved = f"{old.name} would move from {old.destination} to {new.destination}."
            warnings.append(draft.where + moved)
        first = by_ends.setdefault(address_ends(new.address), new)
        twins = [*book.resembling(new.address), *[first] * (first.place[0] != new.place[0])]
        if twin := _twin(owner, new.address, twins):
            warnings.append(
                f"{draft.where}{new.address} starts and ends like {twin}, but is another address."
            )
    faults.refuse()
    if book.count() + len(added) > MAX_ENTRIES:
        raise CorralError("book_full", f"The book holds {MAX_ENTRIES:,} payees. Remove some first.")
    return Plan(book.revision, added, changed, len(edits) - len(added) - len(changed), warnings)


def _twin(owner: Owner, address: str, known: Sequence[Entry]) -> str:
    if known:
        return f"{known[0].name} ({known[0].address})"
    paid = owner.store.payees_like(address.lower())
    twin = next((each for each in paid if each != address.lower()), "")
    return f"{twin}, which was paid before" if twin and not paid.get(address.lower()) else ""


def plan_rows(owner: Owner, drafts: Iterable[Draft], absent: Iterable[str] = ()) -> Plan:
    """A row changes the entry of its name, or else of its address. Others stay as they are.

    `absent` names the fields that the rows say nothing of, which an entry then keeps.
    """
    owner.keys.need_device()
    book, rows, unsaid = Book(owner), _distinct(drafts), set(absent)
    revision = book.revision
    namesakes = [book.named(draft.entry.name) for draft in rows]
    claimed, edits = set(namesakes), []
    for (new, line), old in zip(rows, namesakes, strict=True):
        if not old and (tenant := book.at(*new.place)) not in claimed:
            old = tenant
        if old and "tags" in unsaid:
            new = replace(new, tags=old.tags)
        if old and "destination_tag" in unsaid and new.place == (old.place[0], None):
            new = replace(new, destination_tag=old.destination_tag)
        edits.append((old, Draft(new, line)))
    if unsaid:  # what they kept may have brought two rows to one place
        _distinct(draft for _, draft in edits)
    return replace(_plan(owner, book, edits), revision=revision)


async def plan_entry(
    owner: Owner, name: str, address: str, destination_tag: str, tags: str, *, replacing: str = ""
) -> Plan:
    """A new entry, or with `replacing` a change to the one of that name."""

    def work(twin: Owner) -> Plan:
        twin.keys.need_device()
        old = need(twin, replacing) if replacing else None
        draft = Draft(parse_entry(name, address, destination_tag, tags))
        return _plan(twin, Book(twin), [(old, draft)])

    return await aside(owner, work)


@finishing
async def apply(owner: Owner, plan: Plan, *, acknowledged: bool = False) -> None:
    """`acknowledged` says that the owner has seen the plan's warnings."""
    owner.keys.need_owner()
    if plan.warnings and not acknowledged:
        text = f"{plan.warnings[0]} Nothing was saved: check it first."
        raise CorralError("needs_acknowledgement", text)

    def work(twin: Owner) -> None:
        book = Book(twin)
        with twin.store.writing():
            if book.revision != plan.revision:
                raise CorralError(
                    "book_changed", "The book has changed meanwhile. Nothing was saved; try again."
                )
            gone = [old.name for old, _ in plan.changed]
            book.write(gone, [*plan.added, *(new for _, new in plan.changed)])
            for line in plan.lines(_AUDITED):
                record(twin, "payees", f"Address book: {line}.")

    if not plan.empty:
        await aside(owner, work)


def remove(owner: Owner, name: str) -> None:
    """Also a row that is not signed. Allow-lists are left as they are."""
    book = Book(owner)
    with owner.store.writing():
        entry = book.named(name) if book.holds(name) else need(owner, name)
        book.write([name], [])
        what = f"{entry.name}: {entry.destination}" if entry else f"the unsigned row {quoted(name)}"
        record(owner, "payees", f"Address book: Remove {what}.")
