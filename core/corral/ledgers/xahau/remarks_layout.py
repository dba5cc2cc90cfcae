"""Named values, cut into pieces and spread over a token's slots.

A slot holds pieces one after another, each behind its number, the number of the piece that
follows it, and its length. Pieces are linked and not placed by position, so an edit leaves all
the others where they are.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from corral.model.errors import CorralError

SLOTS = 31
ROOM = 228  # bytes in a slot: a Remark's 256, less the nonce and the tag
MAX_VALUES = 200
_HEADER = 3
_NUMBERS = range(1, 256)  # 0 ends a record


class Piece(NamedTuple):
    slot: int
    number: int
    data: bytes


Layout = dict[str, list[Piece]]  # by name; a record's pieces join to its name and its value


def _record(name: str, value: str) -> bytes:
    return bytes([len(name.encode())]) + name.encode() + value.encode()


def _joined(pieces: list[Piece]) -> bytes:
    return b"".join(piece.data for piece in pieces)


def values_of(layout: Layout) -> dict[str, str]:
    records = {name: _joined(layout[name]) for name in sorted(layout)}
    return {name: record[1 + record[0] :].decode() for name, record in records.items()}


def slots_of(layout: Layout, names: Collection[str]) -> set[int]:
    return {piece.slot for name in names for piece in layout[name]}


def pack(layout: Layout) -> dict[int, bytes]:
    slots: dict[int, bytes] = {}
    for pieces in (layout[name] for name in sorted(layout)):
        following = [piece.number for piece in pieces[1:]]
        for piece, after in zip(pieces, [*following, 0], strict=True):
            header = bytes([piece.number, after, len(piece.data)])
            slots[piece.slot] = slots.get(piece.slot, b"") + header + piece.data
    return slots


def unpack(slots: Mapping[int, bytes]) -> Layout:
    """Raises ValueError or LookupError for anything that `pack` would not have written."""
    loose: dict[int, tuple[Piece, int]] = {}
    for slot, rest in slots.items():
        while rest:
            number, after, size = rest[:_HEADER]
            loose[number] = Piece(slot, number, rest[_HEADER : _HEADER + size]), after
            rest = rest[_HEADER + size :]
    layout: Layout = {}
    for number in loose.keys() - {after for _, after in loose.values()}:
        pieces = []
        while number:
            piece, number = loose.pop(number)
            pieces.append(piece)
        record = _joined(pieces)
        layout[record[1 : 1 + record[0]].decode()] = pieces
    values_of(layout)
    if pack(layout) != slots:
        raise ValueError("stray pieces")
    return layout


def free(layout: Layout, usable: Collection[int]) -> int:
    """About how many more bytes these slots take."""
    pieces = [[piece for piece in each if piece.slot in usable] for each in layout.values()]
    used = sum(len(_joined(each)) + _HEADER for each in pieces if each)
    return max(0, len(usable) * (ROOM - _HEADER) - used)


def arrange(
    old: Layout,
    values: Mapping[str, str],
    usable: Collection[int],
    sealed: Collection[str] = (),
    sealing: Collection[str] = (),
) -> Layout:
    """`values` in the `usable` slots, changed from `old` as little as can be.

    The `sealed` records stay as they are. Those of `sealing` get slots of their own.
    """
    if len(values) > MAX_VALUES:
        raise CorralError(
            "memory_full",
            f"Memory on the ledger holds {MAX_VALUES} values. Nothing was written; remove some.",
        )
    fixed = {name: old[name] for name in sealed}
    records = {name: _record(name, value) for name, value in values.items() if name not in fixed}
    for kept in (old, {}):  # where edits have left too many scraps, all is laid out afresh
        try:
            return _Placing(fixed, usable).place(records, kept, sealing)
        except _FullError:
            continue
    raise CorralError(
        "memory_full",
        f"That makes {sum(map(len, records.values()))} bytes of names and values, and with a few "
        f"bytes more for each, they must fit in {free({}, usable)}. Nothing was written. Shorten "
        "or remove a value, or keep it in a file.",
    )


class _FullError(Exception):
    pass


class _Placing:
    def __init__(self, fixed: Layout, usable: Collection[int]) -> None:
        self._layout = dict(fixed)
        self._room = dict.fromkeys(sorted(usable), ROOM)
        self._numbers = set(_NUMBERS) - {piece.number for each in fixed.values() for piece in each}
        self._touched: set[int] = set()

    def place(self, records: dict[str, bytes], old: Layout, sealing: Collection[str]) -> Layout:
        before = pack(old)
        own: dict[str, dict[int, int]] = {}
        for name in sorted(sealing):
            count = -(-len(records[name]) // (ROOM - _HEADER))
            emptiest = sorted(self._room, key=lambda slot: len(before.get(slot, b"")))[:count]
            own[name] = {slot: self._room.pop(slot) for slot in emptiest}
        plans = {
            name: self._reusing(record, old.get(name, []))
            for name, record in sorted(records.items())
            if name not in own
        }
        staying = {part for plan in plans.values() for part in plan}
        self._touched = {p.slot for each in old.values() for p in each if p not in staying}
        for name, room in own.items():
            self._layout[name] = self._cut(records[name], room)
        for name, plan in plans.items():
            self._layout[name] = [
                piece
                for part in plan
                for piece in ([part] if isinstance(part, Piece) else self._cut(part, self._room))
            ]
        return self._layout

    def _reusing(self, record: bytes, old: list[Piece]) -> list[Piece | bytes]:
        """The old pieces that still occur in it, and the new bytes between them."""
        plan: list[Piece | bytes] = []
        for piece in old:
            at = record.find(piece.data)
            # A scrap may occur anywhere by chance, so it counts only where it is expected.
            if piece.slot in self._room and (at == 0 or (at > 0 and len(piece.data) >= 32)):
                plan += [record[:at], piece]
                record = record[at + len(piece.data) :]
                self._room[piece.slot] -= _HEADER + len(piece.data)
                self._numbers.remove(piece.number)
        return [*plan, record]

    def _cut(self, data: bytes, room: dict[int, int]) -> list[Piece]:
        pieces = []
        while data:
            # A slot that is being sent anyway costs least; after those, the emptiest.
            slots = [slot for slot in room if room[slot] > _HEADER]
            if not slots or not self._numbers:
                raise _FullError
            slot = max(slots, key=lambda slot: (slot in self._touched, room[slot]))
            size = room[slot] - _HEADER
            pieces.append(piece := Piece(slot, min(self._numbers), data[:size]))
            data = data[size:]
            room[slot] -= _HEADER + len(piece.data)
            self._numbers.remove(piece.number)
            self._touched.add(slot)
        return pieces
