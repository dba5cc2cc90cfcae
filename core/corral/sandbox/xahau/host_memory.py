"""A running Hook's memory, and the host functions that need nothing else."""

from decimal import ROUND_HALF_EVEN, Context, Decimal
from typing import NoReturn

from corral.ledgers.xahau import codec, ids, xfl
from corral.ledgers.xahau.addresses import account_id, address_of
from corral.ledgers.xahau.fields import ENTRY_TYPES, Field
from corral.model.errors import CorralError
from corral.sandbox.xahau import signatures
from corral.sandbox.xahau.installed import HostError
from corral.sandbox.xahau.lines import DOWN
from corral.sandbox.xahau.view import Unsupported

OUT_OF_BOUNDS, TOO_BIG, TOO_SMALL, ABSENT, INVALID, TOO_SOON = -1, -3, -4, -5, -7, -9
_BAD_FLOAT, _OVERFLOW = -10024, -30
ACCEPTED, ROLLED_BACK, CRASHED = 3, 2, 1
# By util_keylet's number: the entry's type, its id's letter, and the sizes of what goes into it.
_KEYLETS = {
    1: ("Hook", "H", [20]),
    2: ("HookState", "v", [20, 32, 32]),
    3: ("AccountRoot", "a", [20]),
    9: ("RippleState", "r", [20, 20, 20]),
    14: ("SignerList", "S", [20]),
    16: ("DepositPreauth", "p", [20, 20]),
    17: ("", "", [32]),
    22: ("EmittedTxn", "E", [32]),
    24: ("HookDefinition", "D", [32]),
}


class Exit(Exception):
    """The Hook is over: how, with what code and with what words."""


def insist(condition: object, error: int) -> None:
    if not condition:
        raise HostError(error)


def _number(bits: int) -> Decimal:
    insist(xfl.is_xfl(bits), _BAD_FLOAT)
    return xfl.from_xfl(bits)


def to_float(value: Decimal) -> int:
    exponent = (value := DOWN.plus(value)).adjusted() - (xfl.DIGITS - 1)
    insist(not value or exponent < xfl.EXPONENTS.stop, _OVERFLOW)
    return xfl.to_xfl(value) if exponent >= xfl.EXPONENTS.start else 0


class Basics:
    """Each method that is named after an import is that host function."""

    def __init__(self) -> None:
        self.memory = memoryview(b"")
        self._guards: dict[int, int] = {}

    def read(self, at: int, size: int) -> bytes:
        insist(at < len(self.memory) and at + size <= len(self.memory), OUT_OF_BOUNDS)
        return bytes(self.memory[at : at + size])

    def write(self, at: int, room: int, data: bytes) -> int:
        self.read(at, room)
        insist(len(data) <= room, TOO_SMALL)
        self.memory[at : at + len(data)] = data
        return len(data)

    def answer(self, at: int, room: int, data: bytes) -> int:
        """Without a buffer, short data comes back as a number."""
        if at:
            return self.write(at, room, data)
        insist(len(data) <= 8 and int.from_bytes(data) < 1 << 63, TOO_BIG)
        return int.from_bytes(data)

    def _g(self, guard: int, most: int) -> int:
        self._guards[guard] = self._guards.get(guard, 0) + 1
        if self._guards[guard] > most:
            raise Exit(ROLLED_BACK, -16, b"")
        return 1

    def accept(self, at: int, size: int, code: int) -> NoReturn:
        raise Exit(ACCEPTED, code, self.read(at, min(size, 256)) if at else b"")

    def rollback(self, at: int, size: int, code: int) -> NoReturn:
        raise Exit(ROLLED_BACK, code, self.read(at, min(size, 256)) if at else b"")

    def trace(self, *_arguments: int) -> int:
        return 0  # as on a node that does not log at trace level

    trace_num = trace_float = trace

    def util_sha512h(self, out: int, room: int, at: int, size: int) -> int:
        return self.write(out, room, ids.sha512_half(self.read(at, size)))

    def util_raddr(self, out: int, room: int, at: int, size: int) -> int:
        insist(size == 20, INVALID)
        return self.write(out, room, address_of(self.read(at, size)).encode())

    def util_accid(self, out: int, room: int, at: int, size: int) -> int:
        insist(size <= 49, TOO_BIG)
        try:
            account = account_id(self.read(at, size).partition(b"\0")[0].decode("latin-1"))
        except CorralError:
            return INVALID
        return self.write(out, room, account)

    def util_verify(self, *spans: int) -> int:
        data, signature, key = map(self.read, spans[::2], spans[1::2])
        insist(len(key) == 33 and key[0] in (2, 3, 0xED), -41)
        insist(data and len(signature) >= 30, TOO_SMALL)
        return int(signatures.verifies(data, signature, key, canonical=False))

    def util_keylet(self, out: int, room: int, number: int, *spans: int) -> int:
        if number not in _KEYLETS:
            raise Unsupported(f"util_keylet of type {number}")
        kind, space, sizes = _KEYLETS[number]
        used = 2 * len(sizes)
        insist(all(spans[:used]) and not any(spans[used:]), INVALID)
        parts = list(map(self.read, spans[:used:2], spans[1:used:2]))
        if kind == "RippleState":
            parts = [*sorted(parts[:2]), _currency(parts[2])]
        insist(list(map(len, parts)) == sizes, INVALID)
        parts += [bytes(4)] * (kind == "SignerList")
        index = bytes.fromhex(ids.entry_id(space, *parts)) if space else parts[0]
        return self.write(out, room, ENTRY_TYPES.get(kind, 0).to_bytes(2) + index)

    def _spans(self, at: int, size: int) -> list[tuple[Field, int, int]]:
        insist(size >= 2, TOO_SMALL)
        try:
            return list(codec.spans(self.read(at, size)))
        except CorralError:
            raise HostError(-18) from None

    def sto_subfield(self, at: int, size: int, code: int) -> int:
        for field, start, end in self._spans(at, size):
            if field.code == code:
                if field.kind != "STArray":
                    start += len(field.header)
                    end -= field.kind == "STObject"
                if field.kind in ("Blob", "AccountID", "Vector256"):
                    start += 1 + (self.memory[at + start] > 192) + (self.memory[at + start] > 240)
                return start << 32 | end - start
        return ABSENT

    def sto_subarray(self, at: int, size: int, position: int) -> int:
        wrapped = self.read(at, size)[:1] >= b"\xf0"
        if wrapped and self.memory[at] == 0xF0:
            raise Unsupported("sto_subarray on an array with a two-byte header (use slots)")
        items = self._spans(at + wrapped, size - 2 * wrapped)
        insist(position < len(items), ABSENT)
        _, start, end = items[position]
        return start + wrapped << 32 | end - start

    def float_set(self, exponent: int, mantissa: int) -> int:
        exponent -= exponent >> 31 << 32
        if not mantissa:
            return 0
        insist(exponent + len(str(abs(mantissa))) - xfl.DIGITS in xfl.EXPONENTS, _BAD_FLOAT)
        return to_float(Decimal(f"{mantissa}e{exponent}"))

    def float_one(self) -> int:
        return to_float(Decimal(1))

    def float_negate(self, a: int) -> int:
        return to_float(-_number(a))

    def float_sign(self, a: int) -> int:
        return int(_number(a) < 0)

    def float_mantissa(self, a: int) -> int:
        return a % (1 << 54) if _number(a) else 0

    def float_sum(self, a: int, b: int) -> int:
        return to_float(Context(xfl.DIGITS, ROUND_HALF_EVEN).add(_number(a), _number(b)))

    def float_multiply(self, a: int, b: int) -> int:
        return to_float(DOWN.multiply(_number(a), _number(b)))

    def float_compare(self, a: int, b: int, mode: int) -> int:
        left, right = _number(a), _number(b)
        insist(0 < mode < 7, INVALID)
        return int(bool(mode & (1 if left == right else 2 if left < right else 4)))

    def float_int(self, a: int, places: int, absolute: int) -> int:
        if not (value := _number(a)):
            return 0
        insist(places <= 15, INVALID)
        insist(value > 0 or absolute, -33)
        insist((whole := int(abs(value).scaleb(places))) < 10**xfl.DIGITS, TOO_BIG)
        return whole

    def float_sto(self, out: int, room: int, *rest: int) -> int:
        currency, issuer, (a, code) = self.read(*rest[:2]), self.read(*rest[2:4]), rest[4:]
        value, bare = _number(a), code in (0, 2**32 - 1)
        insist((len(issuer), bool(currency)) == ((0, False) if bare else (20, True)), INVALID)
        if code == 0:
            insist(abs(value) < 10**xfl.DIGITS, _OVERFLOW)
            if abs(value) < 1 and value:
                return 0
            return self.write(out, room, ((value > 0) << 62 | int(abs(value))).to_bytes(8))
        data = (1 << 63 | a).to_bytes(8)
        if not bare:
            data = Field(code, "", "").header + data + _currency(currency) + issuer
        return self.write(out, room, data)

    def float_sto_set(self, at: int, size: int) -> int:
        data = self.read(at, size)
        if size > 8:  # a node then takes the first bytes for a header, whether they are or not
            data = data[1 + (not data[0] >> 4) + (not data[0] & 15) :]
        insist(len(data) >= 8, -23)
        bits = int.from_bytes(data[:8])
        exponent = (bits >> 54 & 0xFF) - 97 if bits >> 63 else 0
        return to_float(Decimal(f"{'' if bits >> 62 & 1 else '-'}{bits % (1 << 54)}e{exponent}"))


def _currency(code: bytes) -> bytes:
    insist(len(code) in (3, 20), INVALID)
    return code if len(code) == 20 else bytes(12) + code + bytes(5)
