"""A card in the words and shapes of `CardBody.qml`. Under lock, nothing here names an amount."""

from corral.model.addresses import ZERO_ADDRESS, address_ends, is_lez
from corral.model.draws import is_draw
from corral.model.networks import XAHAU
from corral.model.spends import State
from corral.model.text import visible
from corral.owner.card_alerts import Alert, Severity
from corral.owner.cards import Card
from corral_desktop import wording
from corral_desktop.language import tr
from corral_desktop.session import Session

TONES = {Severity.NOTE: "muted", Severity.CAUTION: "caution", Severity.SEVERE: "danger"}
_STAGES = {State.APPROVED: 1, State.UNKNOWN: 1, State.SENT: 3, State.SETTLED: 4}
_OUTCOMES = {
    State.SENT: tr("The network has it. Waiting for your own node to confirm it."),
    State.UNKNOWN: tr("It is not yet known whether this was sent. It can be paid once at most."),
    State.SETTLED: tr("Paid, as your own node confirms."),
    State.DENIED: tr("You denied this. Nothing was paid."),
    State.CANCELLED: tr("Cancelled. Nothing was paid."),
    State.EXPIRED: tr("It ran out of time. Nothing was paid; the agent can ask again."),
    State.FAILED: tr("This payment was not made."),
}
_SHIELDED = {
    State.SENT: tr("Its daemon says that it is sent, and waits for a block."),
    State.SETTLED: tr("Paid, says its daemon. Nobody else can see a shielded payment."),
}
_WATCHING = tr("Approve is off: this computer does not hold your 24 words. Use the one that does.")
_BLANK: dict[str, object] = {
    **dict.fromkeys(("agent", "network", "status", "symbol", "tone", "verb", "amount"), ""),
    **dict.fromkeys(("outcome", "payee", "tag", "why", "fee", "after", "reason", "blocked"), ""),
    "headline": "",
    "payeeName": "",
    "savable": False,
    "foresight": "",
    "budget": [],
    "warnings": [],
    "fields": [],
    "rows": [],
    "limitAt": 1.0,
    "stage": -1,
    "testnet": False,
    "to": wording.address(),
    "approveLabel": tr("Approve"),
}


def describe(session: Session, card: Card | None, *, unfolded: bool) -> dict[str, object]:
    if not card:
        return _BLANK
    request, payment = card.request, card.payment
    pending = request.state is State.PENDING
    twin = next(filter(None, (_twin(card, alert) for alert in card.alerts)), "")
    verb = (
        tr("Asks to pay")
        if pending
        else tr("Paid")
        if request.state is State.SETTLED
        else tr("Payment of")
    )
    text = _BLANK | wording.request_mark(request)._asdict()
    text |= {
        "agent": visible(card.agent.name),
        "network": visible(card.network.label if card.network else payment.network),
        "testnet": bool(card.network and card.network.testnet),
        "headline": wording.kind(payment) if session.locked else visible(card.headline),
        "verb": verb if payment.call is None else tr("Handed over with it"),
        "amount": wording.amount(session, request),
        "stage": _STAGES.get(request.state, -1) if request.approval else -1,
        "outcome": _outcome(card, session.locked),
        "payee": card.to_label,
        "payeeName": visible(card.payee_name),
        "savable": card.savable and not session.locked,
        "to": wording.address(payment.to, unlike=twin),
        "tag": _tag(card),
    }
    watching = {"blocked": _WATCHING} if session.watcher and pending else {}
    if session.locked:
        unlock = tr("Unlock to see the amount and to approve.") if pending else ""
        return text | {"blocked": unlock} | watching
    text["reason"] = visible(request.reported.reason, lines=True)
    text["rows"] = [{"label": visible(k), "text": visible(v, lines=True)} for k, v in card.rows]
    if unfolded:
        tx = [("transaction", request.reported.tx)] if request.reported.tx else []
        text["fields"] = [{"label": k, "text": v} for k, v in (*card.signed_fields, *tx)]
    return text | _decision(card) | watching if pending else text


def _tag(card: Card) -> str:
    if card.payment.tag is not None:
        return tr("Destination tag {tag}", tag=card.payment.tag)
    return tr("No destination tag") if card.network and card.network.ledger == XAHAU else ""


def _twin(card: Card, alert: Alert) -> str:
    """The address that the payee resembles, if this alert is about the payee."""
    about_payee = alert.compare and address_ends(alert.compare) == address_ends(card.payment.to)
    return alert.compare if about_payee else ""


def _outcome(card: Card, locked: bool) -> str:
    spend = card.request.spend
    parts = [_OUTCOMES.get(spend.state, "")]
    if spend.state is State.UNKNOWN and card.request.reported.state is State.PENDING:
        parts = [tr("Your approval is signed. The agent has not yet said that it has it.")]
    if spend.state is State.SETTLED and is_draw(card.payment):
        parts = [tr("The money left the wallet. Your node cannot confirm who was paid in the end.")]
    elif spend.state is State.SETTLED and card.payment.call is not None:
        parts = [tr("Done, as your own node confirms.")]
    elif is_lez(card.payment.to):
        parts = [_SHIELDED.get(spend.state, parts[0])]
    if spend.problem:
        parts.append(spend.problem.text)
    if spend.state is State.DENIED and spend.denial and not locked:
        parts.append(tr("Your reason: “{denial}”", denial=visible(spend.denial)))
    return " ".join(parts).strip()


def _decision(card: Card) -> dict[str, object]:
    blocked = wording.message(card.obstacle) if card.obstacle else ""
    if card.obstacle and card.obstacle.code == "unreachable":
        redial = wording.redial(card.agent)
        blocked = f"{blocked} {redial}" if redial else tr("Getting in touch with the agent…")
    known = card.holding and card.holding.balance is not None
    after = card.balance_after or (
        tr("The wallet holds too little") if known else tr("Not checked")
    )
    if known and card.wallet and card.wallet.trouble:
        after = tr("{balance}, as of {ago}", balance=after, ago=wording.ago(card.wallet.checked))
    approve = tr("Approve {amount}", amount=card.amount)
    if not card.payment.amount and card.payment.call is not None:
        deploys = card.payment.to == ZERO_ADDRESS
        approve = tr("Approve contract deployment") if deploys else tr("Approve contract call")
    return _budget(card) | {
        "why": card.why,
        "fee": tr("At most {fee_cap}", fee_cap=card.fee_cap) if card.fee_cap else tr("Not checked"),
        "after": after,
        "foresight": card.foresight,
        "warnings": [
            {
                "text": alert.text,
                "tone": TONES[alert.severity],
                "compare": wording.address(
                    alert.compare, unlike=_twin(card, alert) and card.payment.to
                ),
            }
            for alert in card.alerts
        ],
        "blocked": blocked,
        "approveLabel": approve,
    }


def _budget(card: Card) -> dict[str, object]:
    if not card.holding or not card.holding.limit.per_period or card.payment.call is not None:
        return {}
    limit, show = card.holding.limit, card.asset.grouped
    spent, amount = card.holding.spent, card.payment.amount
    whole = max(limit.per_period, spent + card.reserved + amount)
    budget = f"{card.asset.show(limit.per_period)} {limit.span}"
    return {
        "budget": [
            wording.part(spent, whole, "muted", tr("Spent {amount}", amount=show(spent))),
            wording.part(
                card.reserved, whole, "accent", tr("Reserved {amount}", amount=show(card.reserved))
            ),
            wording.part(
                amount, whole, "caution", tr("This request {amount}", amount=show(amount))
            ),
            wording.part(0, whole, "limit", tr("Budget {budget}", budget=budget)),
        ],
        "limitAt": limit.per_period / whole,
    }
