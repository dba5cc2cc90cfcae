"""Sending so that nothing is sent twice and no outcome is guessed.

A transaction is on disk before any node sees it, and only those same bytes are sent again. One
label is signed anew only where at most one of its transactions can ever be applied.
"""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from corral.database import Database
from corral.ledgers.evm.rpc import Fault, read
from corral.ledgers.xahau import codec, ids
from corral.ledgers.xahau.client import Account, Client, unfunded
from corral.ledgers.xahau.outcomes import Drops, Outcome, validated
from corral.ledgers.xahau.rpc import Json, lacks, request
from corral.ledgers.xahau.signing import Key
from corral.model.errors import CorralError

LIFETIME = 20  # ledgers
_MIGRATIONS = [
    [
        "CREATE TABLE sendings (label TEXT PRIMARY KEY, open INTEGER NOT NULL, body BLOB NOT NULL)",
        "CREATE INDEX open_sendings ON sendings (open)",
    ]
]
_MAYBE_APPLIED = ("tefPAST_SEQ", "tefALREADY", "tefMAX_LEDGER")
_WRONG_KEY = ("tefBAD_AUTH", "tefBAD_AUTH_MASTER", "tefMASTER_DISABLED")


class State(StrEnum):
    UNKNOWN = "unknown"  # no node is known to have it; it may be applied all the same
    SENT = "sent"
    REFUSED = "refused"  # one node's word, so it is watched until its last ledger; never resent
    VALIDATED = "validated"  # final; the outcome says whether it succeeded
    EXPIRED = "expired"  # final: it was never applied and never can be


class Sending(Struct):
    label: str
    intent: str  # the hash of what was asked for
    sequence: int
    blob: str
    hashes: list[str]  # all signed for this sequence, the blob's last
    first_ledger: int
    last_ledger: int
    state: State = State.UNKNOWN
    refusal: str = ""  # the node's result or error
    outcome: Outcome | None = None
    past: bool = False  # it can be applied no more, and the node's history does not say if it was

    @property
    def hash(self) -> str:
        return self.outcome.hash if self.outcome else self.hashes[-1]

    @property
    def in_flight(self) -> bool:
        return self.state in (State.UNKNOWN, State.SENT)

    @property
    def final(self) -> bool:
        return self.state in (State.VALIDATED, State.EXPIRED)

    @property
    def open(self) -> bool:
        """Whether watching it can still tell anything."""
        return not self.final and not self.past

    def validated(self) -> Outcome:
        """The outcome, which may be a `tec` failure, or the error that says why there is none."""
        if self.outcome:
            return self.outcome
        if self.past:
            raise CorralError(
                "outcome_unknown",
                f"Transaction {self.hash} is older than this node's history, so it may have been "
                "applied. Look it up on a node with full history before you repeat it.",
            )
        if self.in_flight:
            raise CorralError(
                "outcome_unknown",
                f"Transaction {self.hash} is not in a validated ledger yet, and may still be "
                "applied. Do not repeat it by other means; check again shortly.",
            )
        if self.refusal in _WRONG_KEY:
            code, cause, step = "wrong_key", "This key may not sign for the account", "Use its key"
        elif self.refusal == "terINSUF_FEE_B":
            code, cause, step = "no_fee_money", "The account cannot pay the fee", "Send it XAH"
        elif self.refusal:
            code, cause, step = "refused", "The node refused the transaction", "Check it"
        else:
            code, cause, step = "expired", "The transaction ran out of time", "Check the node"
        raise CorralError(code, f"{cause}, so no money moved. {step} and try again.", self.refusal)


class _Drops(Struct):
    open_ledger_fee: Drops


class _Quote(Struct):
    drops: _Drops
    ledger_current_index: int


class Sender:
    """Sends from `account`, by default the key's own. One process at a time may use its outbox."""

    def __init__(self, client: Client, key: Key, home: Path, account: str | None = None) -> None:
        self.client, self._key, self.account = client, key, account or key.address
        path = home / "outbox" / f"xahau-{client.network.chain_id}-{self.account}.db"
        self._database = Database(path, _MIGRATIONS)
        self._lock = asyncio.Lock()

    def get(self, label: str) -> Sending | None:
        return next(iter(self._select("label = ?", label)), None)

    def unfinished(self) -> list[Sending]:
        return sorted(self._select("open = ?", True), key=lambda sending: sending.sequence)

    def _select(self, where: str, value: object) -> list[Sending]:
        rows = self._database.run(f"SELECT body FROM sendings WHERE {where}", value)
        return [msgspec.json.decode(body, type=Sending) for (body,) in rows]

    def _save(self, sending: Sending, *, durable: bool = False) -> None:
        row = sending.label, sending.open, msgspec.json.encode(sending)
        with self._database.transaction(durable=durable):
            self._database.run("INSERT OR REPLACE INTO sendings VALUES (?, ?, ?)", *row)

    def forget(self, label: str) -> None:
        """Drop a sending that is no longer open, after which its label would send again."""
        self._database.run("DELETE FROM sendings WHERE label = ? AND NOT open", label)

    async def prepare(self, tx: Mapping[str, Any], fee_cap: int | None = None) -> Json:
        """`tx` as it would be signed now, with the fee that its Hooks make it cost."""
        return (await self._prepare(tx, fee_cap))[0]

    async def _prepare(self, tx: Mapping[str, Any], fee_cap: int | None) -> tuple[Json, int]:
        network = self.client.network
        if tx.keys() & {"Sequence", "TicketSequence", "Fee", "NetworkID"}:
            raise ValueError("the sender chooses the sequence, the fee and the network")
        fields = {**tx, "Account": self.account, "NetworkID": network.chain_id}
        draft = codec.encode(fields | {"Sequence": 0, "Fee": "0", "SigningPubKey": ""})
        calls = [
            request("account_info", account=self.account, ledger_index="current"),
            request("fee", tx_blob=ids.to_hex(draft)),
        ]
        info, quoted = await self.client.rpc.batch(calls, signing=True)
        if lacks(info, "actNotFound"):
            raise unfunded(self.account)
        sequence = read(read(info, Json).get("account_data"), Account).sequence
        quote, cap = read(quoted, _Quote), network.fee_cap if fee_cap is None else fee_cap
        if (fee := int(quote.drops.open_ledger_fee)) > cap:
            raise CorralError(
                "fee_too_high",
                f"The fee would be {fee} drops, over the cap of {cap}. Nothing was signed. The "
                "network is busy or a Hook on the way is costly; try again later.",
            )
        taken = {sending.sequence for sending in self.unfinished() if sending.in_flight}
        while sequence in taken:
            sequence += 1
        now = quote.ledger_current_index
        last = min(tx.get("LastLedgerSequence", now + LIFETIME), now + LIFETIME)
        return fields | {"Sequence": sequence, "Fee": str(fee), "LastLedgerSequence": last}, now

    async def send(self, label: str, tx: Mapping[str, Any], fee_cap: int | None = None) -> Sending:
        """Sign and submit, unless `label` is under way or validated. An error means not signed."""
        intent = ids.to_hex(ids.sha512_half(codec.encode(tx)))
        async with self._lock:
            if (old := self.get(label)) and (old.state is State.REFUSED or old.past):
                await self._look(old)
            if old and old.state is not State.EXPIRED:
                if old.intent != intent:
                    raise CorralError(
                        "label_reused",
                        "That key already stands for a different transaction, so this one was "
                        "not sent. Give it a key of its own.",
                    )
                if old.state is not State.REFUSED:
                    return old
            fields, now = await self._prepare(tx, fee_cap)
            blob, tx_hash = self._key.sign(fields)
            last = fields["LastLedgerSequence"]
            new = Sending(label, intent, fields["Sequence"], blob, [tx_hash], now, last)
            if old and old.state is State.REFUSED:
                if old.sequence != new.sequence:
                    return old
                new.hashes = [*(other for other in old.hashes if other != tx_hash), tx_hash]
                new.first_ledger, new.last_ledger = old.first_ledger, max(last, old.last_ledger)
            self._save(new, durable=True)
            await self._submit(new, first=True)
            return new

    async def _submit(self, sending: Sending, *, first: bool = False) -> None:
        unanswered = self.client.rpc.unanswered
        try:
            answer = await self.client.rpc.one(request("submit", tx_blob=sending.blob))
        except CorralError:
            return
        if isinstance(answer, Fault):
            refused = lacks(answer, "invalidTransaction", "notSupported")
            result = answer.message[:300]
        else:
            result = str(answer.get("engine_result"))[:60]
            refused = result.startswith(("tem", "tef", "tel", "terINSUF_FEE_B", "terNO_"))
        only_copy = first and self.client.rpc.unanswered == unanswered
        if result.startswith(("tes", "tec", "terQUEUED")):
            sending.state = State.SENT
        # A refusal of a repeat says nothing of the copy that another node may hold.
        elif only_copy and refused and result not in _MAYBE_APPLIED:
            sending.state, sending.refusal = State.REFUSED, result
        self._save(sending)

    async def _look(self, sending: Sending) -> None:
        info = request("account_info", account=self.account, ledger_index="validated")
        calls = [request("tx", transaction=tx_hash) for tx_hash in sending.hashes]
        root, *answers = await self.client.rpc.batch([info, *calls])
        found = (validated(answer) for answer in answers if not lacks(answer, "txnNotFound"))
        if outcome := next(filter(None, found), None):
            return self._finish(sending, outcome)
        if lacks(root, "actNotFound") or read(root, Json).get("validated") is not True:
            return None
        ledger = read(root.get("ledger_index"), int)
        if read(root.get("account_data"), Account).sequence <= sending.sequence:
            return self._finish(sending, None) if ledger >= sending.last_ledger else None
        # The sequence is spent. That the hash was not found proves nothing: find what spent it.
        first = max(sending.first_ledger - LIFETIME, 0)
        async for other in self.client.history(self.account, first, ledger):
            start, count = (read(other.tx.get(n, 0), int) for n in ("Sequence", "TicketCount"))
            spent = range(start, start + 1 + count * other.ok)
            if other.tx.get("Account") == self.account and start and sending.sequence in spent:
                return self._finish(sending, other if other.hash in sending.hashes else None)
        sending.past = ledger >= sending.last_ledger
        return self._save(sending)

    def _finish(self, sending: Sending, outcome: Outcome | None) -> None:
        sending.state, sending.outcome = State.VALIDATED if outcome else State.EXPIRED, outcome
        sending.past = False
        self._save(sending)

    async def refresh(self) -> None:
        """Learn what became of every unfinished sending, and send again those still in flight."""
        async with self._lock:
            for sending in self.unfinished():
                await self._look(sending)
                if sending.in_flight and not sending.past:
                    await self._submit(sending)

    async def wait(self, label: str, seconds: float = 120) -> Sending:
        """The sending once it is no longer in flight, or as it stands when the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._awaited(label):
                    with suppress(CorralError):
                        await self.refresh()
                    if self._awaited(label):
                        await self.client.pause()
        return self._known(label)

    def _awaited(self, label: str) -> bool:
        return (sending := self._known(label)).in_flight and sending.open

    def _known(self, label: str) -> Sending:
        if not (sending := self.get(label)):
            raise KeyError(label)
        return sending

    async def submit(
        self, label: str, tx: Mapping[str, Any], fee_cap: int | None = None
    ) -> Outcome:
        """`send`, `wait` and `Sending.validated` in one."""
        await self.send(label, tx, fee_cap)
        return (await self.wait(label)).validated()

    def close(self) -> None:
        self._database.close()
