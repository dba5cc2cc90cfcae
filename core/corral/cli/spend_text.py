"""Spends for people to read, from their JSON form."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from corral.cli.terminal import Result, clip, fields, table
from corral.model.addresses import ZERO_ADDRESS
from corral.model.text import format_duration, roughly

Shown = Mapping[str, Any]
_MEANINGS = {
    "pending": "waits for the owner",
    "approved": "cleared, and not sent yet",
    "sent": "waits for the ledger to confirm it",
    "unknown": "signed, but it is not known yet whether it arrived",
    "settled": "paid",
}
_CAUSES = {
    "no_limit": "it has no allowance of this asset",
    "per_payment": "over the limit for one payment",
    "per_period": "over what is left of the period's limit",
    "payee": "the payee is not on the allow-list",
    "call": "a contract call always needs the owner",
}
REFUSED = ("denied", "cancelled", "expired", "failed")


def _payee(spend: Shown) -> str:
    return f"{name}: {_address(spend)}" if (name := spend.get("payee")) else _address(spend)


def _address(spend: Shown) -> str:
    if spend["x402"]:
        return f"{spend['x402']['payee']} (x402, unverified)"
    if spend["tag"] is not None:
        return f"{spend['to']} (tag {spend['tag']})"
    if spend["call"] is None:
        return str(spend["to"])
    return "a new contract" if spend["to"] == ZERO_ADDRESS else f"{spend['to']} (call)"


def _problem(problem: Shown) -> tuple[str, str]:
    from corral.model.spends import Problem  # its import would add half to a harness's command

    return "Progress" if Problem(problem["code"]).is_progress else "Problem", problem["message"]


def one(spend: Shown, *, ok: bool | None = None) -> Result:
    state, pending = spend["state"], spend["state"] == "pending"
    text = fields(
        [
            ("State", f"{state}: {_MEANINGS.get(state, 'nothing was paid')}"),
            ("Why it asks", _CAUSES.get(spend["cause"]) if pending else None),
            *([_problem(spend["problem"])] if spend["problem"] else []),
            ("Owner's reason", spend["denial"]),
            ("Amount", f"{spend['amount']} {spend['asset']} on {spend['network']}"),
            ("To", _payee(spend)),
            ("Expires in", roughly(spend["deadline"] - time.time()) if pending else None),
            ("Id", spend["id"]),
            ("Transaction", spend["tx"]),
        ]
    )
    return Result(spend, text, ok=state not in REFUSED if ok is None else ok)


def many(spends: Sequence[Shown], empty: str, *, deadlines: bool = False) -> Result:
    now = time.time()
    rows = (
        (
            spend["id"][:8],
            spend["agent"],
            f"{spend['amount']} {spend['asset']}",
            _payee(spend),
            spend["state"],
            roughly(spend["deadline"] - now if deadlines else now - spend["created"]),
            clip(spend["reason"]),
        )
        for spend in spends
    )
    when = "LEFT>" if deadlines else "AGE>"
    headings = ["ID", "AGENT", "AMOUNT>", "TO", "STATE", when, "REASON (UNVERIFIED)"]
    return Result(spends, table(headings, rows, empty))


def holdings(rows: Sequence[Shown]) -> str:
    return table(
        ["ASSET", "BALANCE>", "A PAYMENT>", "A PERIOD>", "PERIOD", "SPENT>", "LEFT>"],
        (
            (
                *(row[name] for name in ("asset", "balance", "per_payment", "per_period")),
                *(format_duration(row["period"]), row["spent"], row["left"]),
            )
            for row in rows
        ),
    )
