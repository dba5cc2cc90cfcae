"""The transactions that a cluster's Hook understands, without sender, sequence or fee."""

from collections.abc import Mapping
from typing import Any

from corral.ledgers.xahau.cluster_state import pack_application, pack_terms
from corral.ledgers.xahau.hooks import hook_parameters
from corral.ledgers.xahau.ids import to_hex
from corral.model.clusters import Terms

Tx = dict[str, Any]
REMARK = b"_checkpoint"


def _parameters(values: Mapping[str, bytes]) -> Tx:
    return {"HookParameters": hook_parameters(values)}


def _invoke(cluster: str, verb: bytes, slot: int | None = None) -> Tx:
    given = {"DO": verb} | ({} if slot is None else {"SLOT": bytes([slot])})
    return {"TransactionType": "Invoke", "Destination": cluster} | _parameters(given)


def found(terms: Terms, founder: str) -> Tx:
    """The cluster's own account sends it. From then until it closes, that account sends nothing."""
    return {"TransactionType": "Invoke"} | _parameters({"TERMS": pack_terms(terms, founder)})


def fund(cluster: str, drops: int) -> Tx:
    return {"TransactionType": "Payment", "Destination": cluster, "Amount": str(drops)}


def join(cluster: str, stake: int, payout: str, node_key: str, endpoint: str) -> Tx:
    """The ledger adds one owner reserve for the token, which stays with the cluster."""
    return {
        "TransactionType": "Remit",
        "Destination": cluster,
        "Amounts": [{"AmountEntry": {"Amount": str(stake)}}],
        "MintURIToken": {"URI": to_hex(f"corral:cluster:{cluster}".encode())},
    } | _parameters({"JOIN": pack_application(payout, node_key, endpoint)})


def checkpoint(token: str, moment: int, state_hash: str) -> Tx:
    """Remarks do not wake the token's holder, so `report` follows."""
    value = moment.to_bytes(4, "little") + bytes.fromhex(state_hash)
    remark = {"RemarkName": to_hex(REMARK), "RemarkValue": to_hex(value)}
    return {"TransactionType": "SetRemarks", "ObjectID": token, "Remarks": [{"Remark": remark}]}


def report(cluster: str) -> Tx:
    return _invoke(cluster, b"R")


def rotate(cluster: str) -> Tx:
    """Anyone may have an ended moment counted. Every other transaction does so in passing."""
    return _invoke(cluster, b"T")


def claim(cluster: str) -> Tx:
    return _invoke(cluster, b"C")


def leave(cluster: str, slot: int | None = None) -> Tx:
    """With `slot`, it pays out another member, who has no further part in the cluster."""
    return _invoke(cluster, b"L", slot)


def cancel(cluster: str) -> Tx:
    return _invoke(cluster, b"X")


def refund(cluster: str) -> Tx:
    """Sends the founder what is left in escrow, once the cluster has ended."""
    return _invoke(cluster, b"F")
