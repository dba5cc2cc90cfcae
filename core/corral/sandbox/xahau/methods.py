"""The node's JSON-RPC methods, in API version 1."""

import logging
import re
from collections.abc import Callable
from typing import Any

from corral.ledgers.xahau import codec, ids
from corral.ledgers.xahau.addresses import account_id
from corral.ledgers.xahau.fields import ENTRY_TYPES, RESULTS
from corral.ledgers.xahau.xfl import value_text
from corral.model.errors import CorralError
from corral.sandbox.xahau import engine, signatures
from corral.sandbox.xahau.lines import FREEZE, NO_RIPPLE, Line
from corral.sandbox.xahau.node import FIRST_LEDGER, Node
from corral.sandbox.xahau.view import (
    BASE_FEE,
    BASE_RESERVE,
    OWNER_RESERVE,
    Json,
    Ledger,
    Result,
    Root,
    Unsupported,
    View,
)

_ERRORS = {
    "actNotFound": (19, "Account not found."),
    "namespaceNotFound": (20, "Namespace not found."),
    "lgrNotFound": (21, "ledgerNotFound"),
    "txnNotFound": (29, "Transaction not found."),
    "invalidParams": (31, "Invalid parameters."),
    "actMalformed": (35, "Account malformed."),
    "lgrIdxsInvalid": (57, "Ledger indexes invalid."),
}
_OBJECT_TYPES = {name.lower(): name for name in ENTRY_TYPES} | {
    "state": "RippleState",
    "paymentchannel": "PayChannel",
}
_IGNORED = {"api_version", "strict", "fail_hard"}
_LEDGER = "ledger_index ledger_hash"
_METHODS: dict[str, tuple[Callable[[Node, Json], Json], set[str]]] = {}


class _Refusal(Exception):
    def __init__(self, error: str, **fields: Any) -> None:
        self.fields = {"error": error, **fields}
        if error in _ERRORS:
            self.fields |= dict(zip(("error_code", "error_message"), _ERRORS[error], strict=True))


def answer(node: Node, method: str, params: Json) -> Json:
    try:
        if method not in _METHODS:
            raise Unsupported(f"the method {method[:40]}")
        handler, known = _METHODS[method]
        if other := [name for name in params if name not in known and params[name] is not False]:
            raise Unsupported(f"{other[0][:40]} in {method}")
        return handler(node, params) | {"status": "success"}
    except Unsupported as lack:
        message = f"Corral's stand-in for Xahau does not support {lack}."
        refusal = _Refusal("notSupported", error_code=75, error_message=message)
    except _Refusal as refused:
        refusal = refused
    except (LookupError, TypeError, ValueError, AttributeError, CorralError):
        logging.getLogger("corral").debug("The stand-in refused %s", method, exc_info=True)
        refusal = _Refusal("invalidParams")
    return refusal.fields | {"request": params | {"command": method}, "status": "error"}


def _method(params: str = "") -> Callable[[Callable[[Node, Json], Json]], None]:
    def register(handler: Callable[[Node, Json], Json]) -> None:
        _METHODS[handler.__name__] = handler, {*params.split(), *_IGNORED}

    return register


def _ledger(node: Node, params: Json) -> tuple[Ledger, Json]:
    known: dict[object, Ledger] = {"current": node.open, "validated": node.validated}
    known |= {"closed": node.validated, node.open.index: node.open}
    if "ledger_hash" in params:
        found = next(
            (one for one in node.ledgers.values() if one.hash == params["ledger_hash"]), None
        )
    else:
        wanted = params.get("ledger_index", "current")
        wanted = int(wanted) if wanted not in known else wanted
        found = known.get(wanted) or node.ledgers.get(wanted)
    if not found:
        raise _Refusal("lgrNotFound")
    if not found.hash:
        return found, {"ledger_current_index": found.index, "validated": False}
    return found, {"ledger_hash": found.hash, "ledger_index": found.index, "validated": True}


def _account(node: Node, params: Json) -> tuple[View, str, Json]:
    ledger, stamp = _ledger(node, params)
    view, address = View(ledger), params["account"]
    try:
        account_id(address)
    except CorralError:
        raise _Refusal("actMalformed") from None
    if not view.account(address):
        raise _Refusal("actNotFound", account=address, **stamp)
    return view, address, stamp


def _shown(view: View, index: str) -> Json:
    return codec.fields_of(view.get(index)) | {"index": index}


def _page(indexes: list[str], params: Json) -> tuple[list[str], Json]:
    limit = min(max(int(params.get("limit", 200)), 10), 400)
    rest = indexes[indexes.index(params["marker"]) if "marker" in params else 0 :]
    return rest[:limit], {"limit": limit, "marker": rest[limit]} if rest[limit:] else {}


def _hash(text: str) -> str:
    if not re.fullmatch("[0-9A-Fa-f]{64}", text):
        raise ValueError
    return text.upper()


@_method()
def ledger_accept(node: Node, _params: Json) -> Json:
    node.close()
    return {"ledger_current_index": node.open.index}


@_method()
def ledger_current(node: Node, _params: Json) -> Json:
    return {"ledger_current_index": node.open.index}


@_method()
def ledger_closed(node: Node, _params: Json) -> Json:
    return {"ledger_hash": node.validated.hash, "ledger_index": node.validated.index}


@_method(_LEDGER)
def ledger(node: Node, params: Json) -> Json:
    found, stamp = _ledger(node, params)
    header = {"closed": bool(found.hash), "ledger_index": str(found.index)}
    header |= {"parent_hash": found.parent_hash}
    if found.hash:
        header |= {"close_time": found.time, "parent_close_time": found.parent_time}
        header |= {"ledger_hash": found.hash}
    return stamp | {"ledger": header}


@_method()
def server_info(node: Node, _params: Json) -> Json:
    validated = {"age": 0, "hash": node.validated.hash, "seq": node.validated.index}
    costs = {"base_fee": BASE_FEE, "reserve_base": BASE_RESERVE, "reserve_inc": OWNER_RESERVE}
    for name, drops in costs.items():
        validated |= {f"{name}_{coin}": drops / 10**6 for coin in ("native", "xrp")}
    info = {
        "build_version": "corral-stand-in",
        "complete_ledgers": f"{FIRST_LEDGER}-{node.validated.index}",
        "load_factor": 1,
        "network_id": engine.NETWORK_ID,
        "peers": 0,
        "server_state": "full",
        "validated_ledger": validated,
    }
    return {"info": info, "native_currency_code": "XAH"}


def _priced(node: Node, blob: str, *, signed: bool) -> tuple[Json, int]:
    try:
        tx = codec.decode(bytes.fromhex(blob))
        cost = engine.fee_of(engine.rule_for(View(node.open), tx))
        if signed and not signatures.is_signed(tx):
            raise _Refusal("invalidTransaction", error_exception="The signature is not valid.")
    except (CorralError, Result):
        raise _Refusal("invalidTransaction", error_exception="It is not a transaction.") from None
    return tx, cost


@_method("tx_blob")
def fee(node: Node, params: Json) -> Json:
    cost = _priced(node, params["tx_blob"], signed=False)[1] if "tx_blob" in params else BASE_FEE
    drops = dict.fromkeys(("base_fee", "minimum_fee", "open_ledger_fee"), str(cost))
    return {
        "drops": drops | {"base_fee_no_hooks": str(BASE_FEE), "median_fee": str(500 * cost)},
        "current_queue_size": "0",
        "fee_hooks_feeunits": str(cost),
        "ledger_current_index": node.open.index,
    }


@_method("tx_blob")
def submit(node: Node, params: Json) -> Json:
    tx, _ = _priced(node, params["tx_blob"], signed=True)
    tx_hash = ids.transaction_hash(blob := codec.encode(tx))
    refusal = node.submit(tx, tx_hash)
    record = node.records[tx_hash]
    result, *reason = refusal.args if refusal else [(record.meta or {})["TransactionResult"]]
    sequence = View(node.open).account(tx["Account"]).get("Sequence", 0)
    return {
        "accepted": True,
        "account_sequence_available": sequence,
        "account_sequence_next": sequence,
        "applied": not refusal,
        "broadcast": not refusal,
        "engine_result": result,
        "engine_result_code": RESULTS[result],
        "engine_result_message": reason[0] if reason else result,
        "kept": True,
        "open_ledger_cost": str(engine.fee_of(engine.rule_for(View(node.open), tx))),
        "queued": False,
        "tx_blob": ids.to_hex(blob),
        "tx_json": record.to_json(),
        "validated_ledger_index": node.validated.index,
    }


@_method("transaction min_ledger max_ledger")
def tx(node: Node, params: Json) -> Json:
    if not (record := node.records.get(_hash(params["transaction"]))):
        if "min_ledger" not in params:
            raise _Refusal("txnNotFound")
        # A node counts only the ledgers that hold a transaction as searched.
        low, high = params["min_ledger"], params["max_ledger"]
        searched = {one.place[0] for one in node.history if one.validated}
        whole = sum(low <= index <= high for index in searched) == high - low + 1
        raise _Refusal("txnNotFound", searched_all=whole)
    meta = {"meta": record.meta} if record.validated else {}
    return record.to_json() | meta | {"validated": record.validated}


@_method(f"{_LEDGER} account signer_lists")
def account_info(node: Node, params: Json) -> Json:
    view, address, stamp = _account(node, params)
    data = _shown(view, ids.account_root_id(address))
    if params.get("signer_lists"):
        index = ids.signer_list_id(address)
        data["signer_lists"] = [_shown(view, index)] if view.get(index) else []
    flags = {flag.name: view.has(address, flag) for flag in Root}
    return stamp | {"account_data": data, "account_flags": flags}


@_method(f"{_LEDGER} account type limit marker")
def account_objects(node: Node, params: Json) -> Json:
    """A page is cut before it is filtered, so it can be empty and still have a marker."""
    view, address, stamp = _account(node, params)
    kind = _OBJECT_TYPES[params["type"].replace("_", "")] if "type" in params else None
    page, more = _page(sorted(view.where("_owners", address)), params)
    found = [_shown(view, index) for index in page if view.get(index, kind)]
    return stamp | more | {"account": address, "account_objects": found}


@_method(f"{_LEDGER} account peer limit marker")
def account_lines(node: Node, params: Json) -> Json:
    view, address, stamp = _account(node, params)
    page, more = _page(sorted(view.where("_owners", address)), params)
    lines = []
    for entry in filter(None, (view.get(index, "RippleState") for index in page)):
        (peer,) = set(entry["_owners"]) - {address}
        line = Line(view, address, peer, entry["Balance"]["currency"])
        shown: Json = {
            "account": peer,
            "currency": line.currency,
            "quality_in": 0,
            "quality_out": 0,
        }
        shown["balance"] = value_text(line.balance)
        for suffix, side in (("", line), ("_peer", line.other)):
            shown[f"limit{suffix}"] = value_text(side.limit)
            shown[f"no_ripple{suffix}"] = side.has(NO_RIPPLE)
            shown |= {f"freeze{suffix}": True} if side.has(FREEZE) else {}
        lines += [shown] if params.get("peer", peer) == peer else []
    return stamp | more | {"account": address, "lines": lines}


@_method(f"{_LEDGER} account namespace_id limit marker")
def account_namespace(node: Node, params: Json) -> Json:
    view, address, stamp = _account(node, params)
    namespace = _hash(params["namespace_id"])
    if not (indexes := sorted(view.where("_namespaces", (address, namespace)))):
        raise _Refusal("namespaceNotFound")
    page, more = _page(indexes, params)
    found = [_shown(view, index) for index in page]
    return (
        stamp | more | {"account": address, "namespace_id": namespace, "namespace_entries": found}
    )


@_method(f"{_LEDGER} index hook_state")
def ledger_entry(node: Node, params: Json) -> Json:
    found, stamp = _ledger(node, params)
    if state := params.get("hook_state"):
        key, namespace = (bytes.fromhex(_hash(state[name])) for name in ("key", "namespace_id"))
        index = ids.hook_state_id(state["account"], key, namespace)
    else:
        index = _hash(params["index"])
    if index not in found.entries:
        raise _Refusal("entryNotFound", **stamp)
    return stamp | {"index": index, "node": _shown(View(found), index)}


@_method("account ledger_index_min ledger_index_max forward limit marker")
def account_tx(node: Node, params: Json) -> Json:
    account_id(address := params["account"])
    low = max(params.get("ledger_index_min", -1), FIRST_LEDGER)
    high = params.get("ledger_index_max", -1)
    high = node.validated.index if high < 0 else min(high, node.validated.index)
    if high < low:
        raise _Refusal("lgrIdxsInvalid")
    found = [one for one in node.history if address in one.parties and low <= one.place[0] <= high]
    if not params.get("forward"):
        found.reverse()
    if marker := params.get("marker"):
        found = found[[one.place for one in found].index((marker["ledger"], marker["seq"])) :]
    limit = min(max(int(params.get("limit") or 200), 1), 200)
    page = [{"meta": one.meta, "tx": one.to_json(), "validated": True} for one in found[:limit]]
    result = {"account": address, "ledger_index_min": low, "ledger_index_max": high, "limit": limit}
    if found[limit:]:
        result["marker"] = dict(zip(("ledger", "seq"), found[limit].place, strict=True))
    return result | {"transactions": page, "validated": True}
