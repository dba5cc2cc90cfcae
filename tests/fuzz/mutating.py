"""Changes to an input that keep its outer form, so that they reach past the first check."""

import json
from contextlib import suppress

import bson
from msgspec import msgpack

MOST = 2**16
_MARK = "@mark@"
_NUMBERS = [0, 1, -1, 255, 2**31, 2**53, 2**63 - 1, -(2**63), 2**64 - 1, 0.5, 1e308]
_TEXTS = ["", " ", "0", "-1", "zz", "0x", "\0", "é", "\u202e", "٣", "²", "9" * 5000, "a" * 300]
_VALUES = [None, True, [], {}, [[]], [None], {"": {}}, *_NUMBERS, *_TEXTS]
_PIECES = [each.encode() for each in (*_TEXTS, *"\n\r\t\"'\\,.:/@#%[]{}()=-_İß\u0301\ufeff")]
_PIECES += [b"\xff", b"\xff" * 8, bytes(8), b"\x80", b"\xed\xa0\x80"]
# For each form: how to read it, how to write it, and values that no encoder would write.
_FORMS = [
    (
        json.loads,
        lambda value: json.dumps(value).encode(),
        [b"[" * 3000 + b"]" * 3000, b'"\\ud800"', b'"\xff"', b"1e999", b"9" * 5000, b"NaN"],
    ),
    (bson.decode, bson.encode, []),
    (msgpack.decode, msgpack.encode, [b"\x91" * 30000 + b"\0", b"\xa1\xff", b"\xc4\0"]),
]


def mutated(data, chance):
    return (reshaped(data, chance) or _scrambled(data, chance))[:MOST]


def reshaped(data, chance):
    """JSON, BSON or MessagePack with one value changed. Otherwise, and at times, None."""
    for read, write, raw in _FORMS if chance.random() < 0.8 else ():
        with suppress(Exception):
            places = list(_places(tree := read(data)))
            holder, key = chance.choice(places)
            _change(holder, key, chance, places)
            changed = write(tree)
            mark = write([_MARK])[1:].removesuffix(b"]") if raw else b""
            return changed.replace(mark, chance.choice(raw)) if raw else changed
    return None


def _places(tree):
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield tree, key
            yield from _places(tree[key])


def _change(holder, key, chance, places):
    old = holder[key]
    match chance.randrange(8):
        case 0:
            del holder[key]
        case 1:
            holder[key] = _MARK
        case 2 if isinstance(holder, dict):
            holder[chance.choice(["extra", _MARK])] = chance.choice([_MARK, 0])
        case 2:
            holder.append(chance.choice([_MARK, old]))
        case 3:
            other, its_key = chance.choice(places)
            holder[key] = other[its_key]
        case 4 | 5 if isinstance(old, str):
            holder[key] = _scrambled(old.encode(), chance).decode(errors="replace")
        case 4 | 5 if isinstance(old, bytes):
            holder[key] = _scrambled(old, chance)
        case _:
            holder[key] = chance.choice(_VALUES)


def _scrambled(data, chance):
    for _ in range(chance.choice([1, 1, 2, 4])):
        start = chance.randint(0, len(data))
        end = start + chance.choice([0, 1, 1, 2, 8, len(data)])
        old, piece = data[start:end][:64], chance.choice(_PIECES)
        new = [b"", chance.randbytes(len(old)), old * 2, old * 200, piece, piece, piece[:4] * 2000]
        data = data[:start] + chance.choice(new) + data[end:]
    return data
