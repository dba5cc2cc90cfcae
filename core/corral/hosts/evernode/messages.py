"""What a tenant and a host say to each other, all of it in transactions."""

import base64
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct
from nacl.signing import SigningKey

from corral.hosts.evernode.governor import setting_key
from corral.hosts.evernode.sealing import seal, unseal
from corral.hosts.evernode.tokens import Token
from corral.hotpocket.wire import public_key
from corral.ledgers.evm.rpc import read
from corral.ledgers.xahau import treasury_codec
from corral.ledgers.xahau.ids import to_hex
from corral.ledgers.xahau.outcomes import Hex, Issued, Outcome
from corral.ledgers.xahau.rpc import Json
from corral.model.amounts import Asset
from corral.model.nesting import decode_shallow

ACQUIRE, EXTEND, TERMINATE = "evnAcquireLease", "evnExtendLease", "evnTerminateLease"
_AGREEMENTS = {"evnAcquireSuccess": ACQUIRE, "evnExtendSuccess": EXTEND}
_REFUSALS = ("evnAcquireError", "evnExtendError", "evnRefund")
_EVENT, _REFERENCE = to_hex(setting_key(2)), to_hex(setting_key(3))
_ENCRYPTED = b"\1"
_Port = Annotated[int, Meta(gt=0, lt=2**16)]


class Created(Struct, frozen=True):
    """A HotPocket node, as its host describes it."""

    name: str
    domain: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9]([A-Za-z0-9.-]{0,251}[A-Za-z0-9])?\Z")]
    pubkey: Annotated[str, Meta(pattern=r"\Aed[0-9a-f]{64}\Z")]
    contract_id: str
    user_port: _Port
    peer_port: _Port
    gp_tcp_port: _Port


class _Reply(Struct):
    content: Json


class _Said(Struct):
    HookParameters: list[dict[str, dict[str, Hex]]] = []
    Memos: list[dict[str, dict[str, Hex]]] = []
    URITokenIDs: list[str] = []


class Message(NamedTuple):
    sender: str
    to: str
    event: str
    reference: str  # a request's lease, or the request that a reply answers
    memo: bytes
    given: list[str]  # the tokens that it hands over
    outcome: Outcome

    @classmethod
    def of(cls, outcome: Outcome) -> "Message":
        """One that failed has no event."""
        tx = outcome.tx
        said = read(tx, _Said) if outcome.ok else _Said()
        listed = [one for item in said.HookParameters for one in item.values()]
        named = {p.get("HookParameterName"): p.get("HookParameterValue", "") for p in listed[::-1]}
        event = bytes.fromhex(named.get(_EVENT, "")).decode(errors="replace")
        memo = next((one.get("MemoData", "") for item in said.Memos for one in item.values()), "")
        parties = str(tx.get("Account")), str(tx.get("Destination"))
        reference = named.get(_REFERENCE, "")
        return cls(*parties, event, reference, bytes.fromhex(memo), said.URITokenIDs, outcome)

    def answers(self, request: "Message", host: str) -> bool:
        """Anyone can send a reply that names our transaction, so its sender counts too."""
        expected = host, request.sender, request.outcome.hash
        fits = self.event in _REFUSALS or _AGREEMENTS.get(self.event) == request.event
        return fits and (self.sender, self.to, self.reference) == expected

    @property
    def agrees(self) -> bool:
        return self.event in _AGREEMENTS

    def value(self, evr: Asset) -> Decimal:
        """The EVR that it delivered, whatever amount it names."""
        got = self.outcome.delivered
        if isinstance(got, Issued) and f"{got.currency}.{got.issuer}" == evr.id:
            return Decimal(got.value)
        return Decimal(0)

    def created(self, key: SigningKey) -> Created:
        """Of an agreement to a purchase. Raises `ValueError` for anything else."""
        data = base64.b64decode(self.memo)
        text = unseal(key, data[1:]) if data[:1] == _ENCRYPTED else data[1:]
        content = decode_shallow(text, _Reply).content
        return msgspec.convert(content, Created, strict=False)  # ports come as text


def _event(name: str, lease: str = "") -> Json:
    values = {_EVENT: to_hex(name.encode())} | ({_REFERENCE: lease} if lease else {})
    return {
        "HookParameters": [
            {"HookParameter": {"HookParameterName": key, "HookParameterValue": value}}
            for key, value in values.items()
        ]
    }


def requirements(
    owner: SigningKey, reader: SigningKey, contract_id: str, image: str, config: Mapping[str, Any]
) -> Json:
    """With a key of its own for the reply, the paying account needs no MessageKey."""
    return {
        "owner_pubkey": public_key(owner),
        "contract_id": contract_id,
        "image": image,
        "config": config,
        "messageKey": public_key(reader).upper(),
    }


def acquiring(token: Token, host_key: str, wanted: Mapping[str, Any]) -> Json:
    """Raises `ValueError` if the host's key is none."""
    sealed = _ENCRYPTED + seal(bytes.fromhex(host_key), msgspec.json.encode(wanted))
    memo = {
        "MemoType": to_hex(ACQUIRE.encode()),
        "MemoFormat": to_hex(b"base64"),
        "MemoData": to_hex(base64.b64encode(sealed)),
    }
    return {
        "TransactionType": "URITokenBuy",
        "URITokenID": token.id,
        "Amount": msgspec.to_builtins(token.asked),
        "Memos": [{"Memo": memo}],
        **_event(ACQUIRE),
    }


def paying(to: str, evr: Asset, units: int) -> Json:
    amount = treasury_codec.amount(evr.id, units)
    return {"TransactionType": "Payment", "Destination": to, "Amount": amount}


def extending(lease: str, host: str, evr: Asset, units: int) -> Json:
    return paying(host, evr, units) | _event(EXTEND, lease)


def terminating(lease: str, host: str) -> Json:
    drop = {"TransactionType": "Payment", "Destination": host, "Amount": "1"}
    return drop | _event(TERMINATE, lease)
