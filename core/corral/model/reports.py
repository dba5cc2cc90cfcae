"""Spends as both commands and the SDK print them."""

from corral.model.draws import claimed_payee
from corral.model.spends import Spend, State


def spend_json(agent: str, spend: Spend, amount: str, symbol: str) -> dict[str, object]:
    payment, claim = spend.payment, claimed_payee(spend)
    after = " This key stays failed: to try again, use a new one." * (spend.state is State.FAILED)
    return {
        "id": payment.id,
        "agent": agent,
        "network": payment.network,
        "amount": amount,
        "asset": symbol,
        "to": payment.to,
        "call": payment.call,
        "x402": claim and {"payee": claim[0], "site": claim[1]},
        "tag": payment.tag,
        "state": spend.state.value,
        "tx": spend.tx,
        "reason": spend.reason,
        "cause": spend.cause and spend.cause.value,
        "denial": spend.denial or None,
        "problem": spend.problem
        and {"code": spend.problem.value, "message": spend.problem.text + after},
        "created": int(spend.created),
        "deadline": int(spend.deadline),
    }
