"""The host functions through which a running Hook sees the ledger, keeps state and emits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from corral.ledgers.xahau import codec, ids
from corral.ledgers.xahau.addresses import account_id, address_of
from corral.ledgers.xahau.fields import BY_CODE, ENTRY_TYPES, FIELDS, TRANSACTION_TYPES, Field
from corral.model.errors import CorralError
from corral.sandbox.xahau.host_memory import (
    ABSENT,
    INVALID,
    TOO_BIG,
    TOO_SMALL,
    TOO_SOON,
    Basics,
    insist,
    to_float,
)
from corral.sandbox.xahau.installed import (
    HostError,
    Installed,
    Place,
    States,
    hooks_of,
    parameters_of,
)
from corral.sandbox.xahau.rule import members, value_of
from corral.sandbox.xahau.view import BASE_FEE, Json, Result, Unsupported, View

_MAX_SLOTS = 255
_NOT_EMITTED, _BAD_FIELD = -11, -17
_TRANSACTION = Field(10001 << 16 | 257, "Transaction", "STObject")
_ENTRY = Field(10002 << 16 | 257, "LedgerEntry", "STObject")


@dataclass(frozen=True)
class Occasion:
    """The transaction that Hooks run for."""

    view: View
    tx: Json
    hash: str
    fee_of: Callable[[Json], int]  # both raise Result for a transaction that is not sound
    check: Callable[[Json], object]
    find: Callable[[str], Json | None]


class Host(Basics):
    def __init__(
        self, on: Occasion, hook: Installed, states: States, meta: Json | None, callback: bool
    ) -> None:
        """`meta` is None for a strong run, which comes before the transaction is applied."""
        super().__init__()
        self.on, self.hook, self.states, self.callback = on, hook, states, callback
        self.strong, self.again = meta is None, False
        self.emitted: dict[str, Json] = {}
        self._meta, self._view, self._tx = meta, on.view, on.tx
        self._lapsed = on.tx["TransactionType"] == "EmitFailure"
        self._slots: dict[int, tuple[Field, Any]] = {}
        self._reserved = self._ledger_nonces = 0
        self._nonces: list[str] = []
        self._barred = False

    def fee_base(self) -> int:
        return BASE_FEE

    def ledger_seq(self) -> int:
        return self._view.ledger.index

    def ledger_last_time(self) -> int:
        return self._view.ledger.parent_time

    def ledger_last_hash(self, out: int, room: int) -> int:
        return self.write(out, room, bytes.fromhex(self._view.ledger.parent_hash))

    def ledger_nonce(self, out: int, room: int) -> int:
        insist(self._ledger_nonces < 256, -12)
        seed = f"{self._view.ledger.parent_hash}{self.on.hash}{self._ledger_nonces}"
        self._ledger_nonces += 1
        return self.write(out, room, ids.sha512_half(f"{seed}{self.hook.account}".encode()))

    def hook_account(self, out: int, room: int) -> int:
        return self.write(out, room, account_id(self.hook.account))

    def hook_pos(self) -> int:
        return self.hook.position

    def hook_hash(self, out: int, room: int, position: int) -> int:
        hashes = {hook.position: hook.hash for hook in hooks_of(self._view, self.hook.account)}
        hashes[2**32 - 1] = self.hook.hash
        insist(position in hashes, ABSENT)
        return self.write(out, room, bytes.fromhex(hashes[position]))

    def hook_again(self) -> int:
        insist(not self.again, -8)
        insist(self.strong, TOO_SOON)
        self.again = True
        return 1

    def _key(self, at: int, size: int) -> bytes:
        insist(size >= 1, TOO_SMALL)
        insist(size <= 32, TOO_BIG)
        return self.read(at, size)

    def hook_param(self, out: int, room: int, at: int, size: int) -> int:
        insist(value := self.hook.parameters.get(ids.to_hex(self._key(at, size)), ""), ABSENT)
        return self.write(out, room, bytes.fromhex(value)[:room])  # a node cuts it short too

    def otxn_param(self, out: int, room: int, at: int, size: int) -> int:
        first = parameters_of({"HookParameters": self._tx.get("HookParameters", [])[::-1]})
        insist(value := first.get(ids.to_hex(self._key(at, size)), ""), ABSENT)
        return self.write(out, room, bytes.fromhex(value))

    def otxn_type(self) -> int:
        if self._lapsed:
            raise Unsupported("otxn_type in the callback of a lapsed emission (use otxn_slot)")
        return TRANSACTION_TYPES[self._tx["TransactionType"]]

    def otxn_id(self, out: int, room: int, flags: int) -> int:
        own = self._tx["TransactionHash"] if self._lapsed and not flags else self.on.hash
        return self.write(out, room, bytes.fromhex(own))

    def otxn_burden(self) -> int:
        return int(self._tx.get("EmitDetails", {}).get("EmitBurden", "1"), 16)

    def otxn_generation(self) -> int:
        return int(self._tx.get("EmitDetails", {}).get("EmitGeneration", 0))

    def _give(self, out: int, room: int, field: Field, value: Any) -> int:
        insist(out or not room, INVALID)
        return self.answer(out, room, codec.encode_value(field, value)[field.kind == "AccountID" :])

    def otxn_field(self, out: int, room: int, code: int) -> int:
        insist(code in BY_CODE, _BAD_FIELD)
        insist((field := BY_CODE[code]).name in self._tx, ABSENT)
        if self._lapsed:
            raise Unsupported("otxn_field in the callback of a lapsed emission (use otxn_slot)")
        return self._give(out, room, field, self._tx[field.name])

    def _fill(self, number: int, field: Field, value: Any) -> int:
        insist(number <= _MAX_SLOTS, INVALID)
        number = number or next(n for n in range(1, _MAX_SLOTS + 2) if n not in self._slots)
        insist(number <= _MAX_SLOTS, -6)
        self._slots[number] = field, value
        return number

    def _slot(self, number: int, kind: str = "", error: int = 0) -> tuple[Field, Any]:
        insist(number in self._slots, ABSENT)
        insist(kind in ("", self._slots[number][0].kind), error)
        return self._slots[number]

    def otxn_slot(self, number: int) -> int:
        if self._lapsed:
            entry = self._view.get(ids.emitted_id(self._tx["TransactionHash"]))
            return self._fill(number, _ENTRY, entry)
        return self._fill(number, _TRANSACTION, self._tx)

    def meta_slot(self, number: int) -> int:
        insist(self._meta, TOO_SOON)
        return self._fill(number, FIELDS["TransactionMetaData"], self._meta)

    def slot_set(self, at: int, size: int, number: int) -> int:
        insist(size in (32, 34), INVALID)
        key = self.read(at, size)
        if size == 32:
            insist(tx := self.on.find(ids.to_hex(key)), ABSENT)
            return self._fill(number, _TRANSACTION, tx)
        insist(entry := self._view.get(ids.to_hex(key[2:])), ABSENT)
        insist(int.from_bytes(key[:2]) in (0, ENTRY_TYPES[entry["LedgerEntryType"]]), ABSENT)
        return self._fill(number, _ENTRY, codec.fields_of(entry))

    def slot(self, out: int, room: int, number: int) -> int:
        return self._give(out, room, *self._slot(number))

    def slot_clear(self, number: int) -> int:
        return 1 if self._slots.pop(number, None) else ABSENT

    def slot_size(self, number: int) -> int:
        return len(codec.encode_value(*self._slot(number)))

    def slot_count(self, number: int) -> int:
        return len(self._slot(number, "STArray", -22)[1])

    def slot_subarray(self, parent: int, position: int, number: int) -> int:
        insist(position < self.slot_count(parent), ABSENT)
        ((name, member),) = self._slots[parent][1][position].items()
        return self._fill(number, FIELDS[name], member)

    def slot_subfield(self, parent: int, code: int, number: int) -> int:
        fields = self._slot(parent, "STObject", -23)[1]
        insist(code in BY_CODE, _BAD_FIELD)
        insist((field := BY_CODE[code]).name in fields, ABSENT)
        return self._fill(number, field, fields[field.name])

    def slot_type(self, number: int, flags: int) -> int:
        insist(flags <= 1, INVALID)
        field, value = self._slot(number, "Amount" if flags else "", -32)
        return int(isinstance(value, str)) if flags else field.code

    def slot_float(self, number: int) -> int:
        amount = self._slot(number, "Amount", -32)[1]
        return to_float(value_of(amount).scaleb(-6 if isinstance(amount, str) else 0))

    def _place(self, *spans: int) -> Place:
        key, namespace, account = self._key(*spans[:2]), *map(self.read, spans[2::2], spans[3::2])
        insist((len(namespace), len(account)) in ((0, 0), (32, 0), (32, 20)), INVALID)
        return (
            address_of(account) if account else self.hook.account,
            ids.to_hex(namespace) or self.hook.settings["HookNamespace"],
            key.rjust(32, b"\0"),
        )

    def state(self, *spans: int) -> int:
        return self.state_foreign(*spans, 0, 0, 0, 0)

    def state_foreign(self, out: int, room: int, *spans: int) -> int:
        data = self.states.read(self._place(*spans))
        return ABSENT if data is None else self.answer(out, room, data)

    def state_set(self, *spans: int) -> int:
        return self.state_foreign_set(*spans, 0, 0, 0, 0)

    def state_foreign_set(self, at: int, size: int, *spans: int) -> int:
        place, data = self._place(*spans), self.read(at, size)
        insist(size <= 256, TOO_BIG)
        if place[0] != self.hook.account:
            insist(not self._barred, -35)
            insist(hooks := hooks_of(self._view, place[0]), -2)
            self._barred = place not in self.states.written and not any(
                grant["HookHash"] == self.hook.hash
                and grant.get("Authorize") in (None, self.hook.account)
                for hook in hooks
                if hook.settings["HookNamespace"] == place[1]
                for grant in members(hook.settings, "HookGrants", "HookGrant")
            )
            insist(not self._barred, -34)
        self.states.write(place, data)
        return size

    def etxn_reserve(self, count: int) -> int:
        insist(not self._reserved, -8)
        insist(count >= 1, TOO_SMALL)
        insist(count <= 255, TOO_BIG)
        self._reserved = count
        return count

    def etxn_generation(self) -> int:
        return self.otxn_generation() + 1

    def etxn_burden(self) -> int:
        insist(self._reserved, TOO_SOON)
        insist((burden := self.otxn_burden() * self._reserved) < 1 << 63, -10)
        return burden

    def _nonce(self) -> bytes:
        insist(len(self._nonces) < 256, -12)
        run = self.hook.position << 2 | self.strong << 1 | self.callback
        parent, count = bytes.fromhex(self.on.hash), len(self._nonces).to_bytes(2)
        hook = account_id(self.hook.account) + bytes.fromhex(self.hook.hash)
        nonce = ids.sha512_half(b"ETX\0" + parent + count + hook + run.to_bytes(4))
        self._nonces.append(ids.to_hex(nonce))
        return nonce

    def etxn_nonce(self, out: int, room: int) -> int:
        return self.write(out, room, self._nonce())

    def _details(self) -> Json:
        return {
            "EmitGeneration": self.etxn_generation(),
            "EmitBurden": f"{self.etxn_burden():x}",
            "EmitParentTxnID": self.on.hash,
            "EmitHookHash": self.hook.hash,
        }

    def etxn_details(self, out: int, room: int) -> int:
        calls_back = "HookCallbackFee" in self.hook.settings
        insist(room >= (138 if calls_back else 116), TOO_SMALL)
        details = self._details() | {"EmitNonce": ids.to_hex(self._nonce())}
        details |= {"EmitCallback": self.hook.account} if calls_back else {}
        return self.write(out, room, codec.encode({"EmitDetails": details}))

    def etxn_fee_base(self, at: int, size: int) -> int:
        insist(self._reserved, TOO_SOON)
        try:
            return self.on.fee_of(codec.decode(self.read(at, size)))
        except (CorralError, Result):
            return -37

    def emit(self, out: int, room: int, at: int, size: int) -> int:
        insist(room >= 32, TOO_SMALL)
        insist(self._reserved, TOO_SOON)
        insist(len(self.emitted) < self._reserved, -13)
        try:
            self.on.check(tx := codec.decode(self.read(at, size)))
        except (CorralError, Result):
            raise HostError(_NOT_EMITTED) from None
        details, last = tx.get("EmitDetails", {}), tx.get("LastLedgerSequence", 0)
        sound = (
            (tx["Account"], tx["Sequence"]) == (self.hook.account, 0)
            and tx["SigningPubKey"] in ("", "00" * 33)
            and not tx.keys() & {"TxnSignature", "Signers", "TicketSequence"}
            and details.items() >= self._details().items()
            and details["EmitGeneration"] < 10
            and details.get("EmitNonce") in self._nonces
            and details.get("EmitCallback") in (None, self.hook.account)
            and 1 <= last - self.ledger_seq() <= 5
            and tx.get("FirstLedgerSequence", last + 1) <= last
            and int(tx["Fee"]) >= self.on.fee_of(tx)
        )
        insist(sound, _NOT_EMITTED)
        tx_hash = ids.transaction_hash(codec.encode(tx))
        self.write(out, room, bytes.fromhex(tx_hash))
        self.emitted[tx_hash] = tx
        return 32
