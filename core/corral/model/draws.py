"""How both sides tell the draw for an x402 charge from a payment. Quick to import.

A draw goes to an account of the daemon's, not to whoever is paid in the end. Its id has a fixed
second half, which no key given to `wallet.send` can hash to.
"""

import re

from corral.model.spends import Payment, Spend

_DRAW = b"corral/x402/draw".hex()
_CLAIM = re.compile(r"x402 charge: (0x[0-9a-fA-F]{40}) at (\S{1,300}), ")


def draw_id(spend_id: str) -> str:
    return spend_id[: -len(_DRAW)] + _DRAW


def is_draw(payment: Payment) -> bool:
    return payment.call is None and payment.id.endswith(_DRAW)


def draw_reason(payee: str, site: str, reason: str) -> str:
    return f"x402 charge: {payee} at {site}, through an account of the daemon's. {reason}".strip()


def claimed_payee(spend: Spend) -> tuple[str, str] | None:
    """The payee and the site that a draw is for, on the daemon's word."""
    claim = _CLAIM.match(spend.reason) if is_draw(spend.payment) else None
    return (claim[1], claim[2]) if claim else None
