"""The rules that a node holds a Hook's code to, and the worst case from which it sets the fee."""

from dataclasses import dataclass, field
from typing import NamedTuple

import wasmtime

MAX_BYTES = MAX_INSTRUCTIONS = 0xFFFF
_MAX_DEPTH = 16
_MAX_GUARDS = 1024
ENGINE = wasmtime.Engine()
# What a Hook may import, by its parameters: i is 32 bits wide and L is 64.
_BY_PARAMETERS = {
    "": "etxn_burden etxn_generation float_one fee_base ledger_seq ledger_last_time hook_again "
    "hook_pos otxn_burden otxn_generation otxn_type",
    "i": "etxn_reserve slot_clear slot_count slot_size slot_float otxn_slot meta_slot",
    "ii": "_g sto_validate etxn_details etxn_fee_base etxn_nonce float_sto_set ledger_last_hash "
    "ledger_nonce hook_account slot_type xpop_slot",
    "iii": "sto_subfield sto_subarray hook_hash hook_skip slot slot_set slot_subarray "
    "slot_subfield otxn_field otxn_id",
    "i" * 4: "util_raddr util_accid util_sha512h emit hook_param state state_set otxn_param",
    "i" * 5: "sto_erase trace",
    "i" * 6: "util_verify ledger_keylet hook_param_set",
    "i" * 7: "sto_emplace",
    "i" * 8: "state_foreign state_foreign_set",
    "i" * 9: "util_keylet",
    "iiL": "accept rollback trace_num trace_float",
    "iL": "float_set",
    "L": "float_negate float_invert float_mantissa float_sign float_log",
    "LL": "float_multiply float_sum float_divide",
    "Li": "float_root",
    "Lii": "float_int",
    "Liii": "float_mulratio",
    "LLi": "float_compare",
    "iiiiiiLi": "float_sto",
}
SIGNATURES = {
    name: (parameters, "i" if name == "_g" else "L")
    for parameters, names in _BY_PARAMETERS.items()
    for name in names.split()
}
_WIDTHS = {0x7F: "i", 0x7E: "L"}
_NUMBERS_AFTER = (
    dict.fromkeys([0x00, 0x01, 0x05, 0x0F, 0x1A, 0x1B, 0xD1, *range(0x45, 0xC5)], 0)
    | dict.fromkeys([0x0C, 0x0D, 0x3F, 0x41, 0x42, 0xD0, 0xD2, *range(0x20, 0x27)], 1)
    | dict.fromkeys(range(0x28, 0x3F), 2)
)


class GuardError(Exception):
    """Why a node would refuse this code."""


class Checked(NamedTuple):
    hook: int  # the most instructions that it can run, and so its fee in drops
    cbak: int  # 0 without a callback
    imports: tuple[str, ...]


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise GuardError(fault)


class _Bytes:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def __bool__(self) -> bool:
        return self._at < len(self._data)

    def take(self, size: int) -> bytes:
        self._at += size
        _require(self._at <= len(self._data), "it ends early")
        return self._data[self._at - size : self._at]

    def byte(self) -> int:
        return self.take(1)[0]

    def number(self) -> int:
        value = shift = 0
        while (byte := self.byte()) & 0x80:
            value, shift = value | (byte & 0x7F) << shift, shift + 7
        return value | byte << shift

    def sized(self) -> bytes:
        return self.take(self.number())

    def each(self) -> range:
        return range(self.number() if self else 0)

    def widths(self) -> str:
        return "".join(_WIDTHS.get(kind, "?") for kind in self.sized())


@dataclass
class _Block:
    bound: int  # how often it may run in one execution, whatever encloses it
    instructions: int = 0
    inner: list["_Block"] = field(default_factory=list)

    def worst(self, outer_bound: int) -> int:
        once = self.instructions + sum(block.worst(self.bound) for block in self.inner)
        return max(1, int(once * (self.bound / outer_bound)))  # in floating point, as on a node


def _loop_bound(code: _Bytes, guard: int) -> int:
    opening = []
    for opcode in (0x41, 0x41, 0x10):
        _require(code.byte() == opcode, "a loop does not open with a guard of two constants")
        opening.append(code.number())
    _require(opening[2] == guard and opening[1], "a loop does not open with a guard")
    return opening[1]


def _worst_case(code: _Bytes, imports: list[str]) -> int:
    for _ in code.each():
        code.number()
        _require(0x7C <= code.byte() <= 0x7F, "a local is not a number")
    guard, guards, root = imports.index("_g"), 0, _Block(1)
    blocks = [root]
    while blocks:
        blocks[-1].instructions += 1
        match opcode := code.byte():
            case 0x02 | 0x03 | 0x04:
                code.number()
                guards += opcode == 0x03
                block = _Block(_loop_bound(code, guard) if opcode == 0x03 else blocks[-1].bound)
                blocks[-1].inner.append(block)
                blocks.append(block)
                _require(len(blocks) <= _MAX_DEPTH + 1, f"blocks nest deeper than {_MAX_DEPTH}")
            case 0x0B:
                blocks.pop()
            case 0x0E:
                for _ in range(code.number() + 1):
                    code.number()
            case 0x10:
                callee = code.number()
                _require(callee < len(imports), "it calls a function of its own: inline that")
                guards += callee == guard
            case 0x1C:
                code.sized()
            case 0x43 | 0x44:
                code.take(4 if opcode == 0x43 else 8)
            case 0xFC:
                _require(code.number() <= 7, "it uses bulk memory or table instructions")
            case _:
                _require(opcode in _NUMBERS_AFTER, f"instruction {opcode:#x} is not allowed")
                for _ in range(_NUMBERS_AFTER[opcode]):
                    code.number()
    _require(guards <= _MAX_GUARDS, f"it has more than {_MAX_GUARDS} guards")
    worst = root.worst(1)
    _require(worst < MAX_INSTRUCTIONS, f"it may run {worst} instructions, over {MAX_INSTRUCTIONS}")
    return worst


def check(wasm: bytes) -> Checked:
    _require(63 <= len(wasm) <= MAX_BYTES, f"it is not between 63 and {MAX_BYTES} bytes long")
    try:
        wasmtime.Module.validate(ENGINE, wasm)
    except wasmtime.WasmtimeError:
        raise GuardError("it is not valid WebAssembly") from None
    module, found = _Bytes(wasm[8:]), {0: b""}
    while module:
        _require((number := module.byte()) > max(found), "it has a custom or misplaced section")
        found[number] = module.sized()
    typed, imported, functions, exported, bodies = (
        _Bytes(found.get(number, b"")) for number in (1, 2, 3, 7, 10)
    )
    types = []
    for _ in typed.each():
        _require(typed.byte() == 0x60, "it declares a type that is not a function's")
        types.append((typed.widths(), typed.widths()))
    imports, used = [], set()
    for _ in imported.each():
        source, name = imported.sized(), imported.sized().decode()
        known = source == b"env" and name in SIGNATURES and imported.byte() == 0
        _require(known, f"it imports {name[:40]!r}, which nodes do not offer")
        used.add(kind := imported.number())
        _require(types[kind] == SIGNATURES[name], f"it imports {name} with the wrong type")
        imports.append(name)
    _require("_g" in imports, "it does not import _g")
    kinds = [functions.number() for _ in functions.each()]
    entries = {}
    for _ in exported.each():
        export, sort, index = exported.sized(), exported.byte(), exported.number() - len(imports)
        if export in (b"hook", b"cbak"):
            shaped = sort == 0 and index >= 0 and types[kinds[index]] == ("i", "L")
            _require(shaped, "hook and cbak must take an i32 and return an i64")
            entries[export] = index
    _require(b"hook" in entries, "it does not export hook")
    _require(len(used | {kinds[entries[b"hook"]]}) == len(types), "it has a function of its own")
    worst = [_worst_case(_Bytes(bodies.sized()), imports) for _ in bodies.each()]
    callback = worst[entries[b"cbak"]] if b"cbak" in entries else 0
    return Checked(worst[entries[b"hook"]], callback, tuple(imports))
