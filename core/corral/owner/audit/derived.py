"""The entries that follow from what daemons and ledgers say. The store adds them as it saves."""

from collections.abc import Iterator

from corral.model.amounts import Asset
from corral.model.networks import Network
from corral.model.spends import IN_FLIGHT, Outcome, State
from corral.owner.records import Agent, Request

OPEN = "open"
# By stage: its kind, who says so, and the summary.
_STAGES = {
    "paid": ("paid", "ledger", "Paid {}."),
    "other terms": ("failed", "ledger", "Its id paid for something other than {}."),
    "used up": ("cancelled", "ledger", "The payment of {} is cancelled on the ledger."),
    "untraceable": ("unknown", "agent", "Cannot tell whether {} was paid. Ask the payee."),
    "lapsed": ("expired", "ledger", "The approval of {} lapsed unused."),
    "void": ("cancelled", "ledger", "A freeze or a new signer voided the approval of {}."),
    State.DENIED: ("denied", "agent", "Reports the payment of {} as denied."),
    State.CANCELLED: ("cancelled", "agent", "Reports the payment of {} as cancelled."),
    State.EXPIRED: ("expired", "agent", "Reports that the request for {} expired."),
    State.FAILED: ("failed", "agent", "Reports that the payment of {} failed."),
}
_BY_LEDGER = {
    Outcome.PAID: "paid",
    Outcome.OTHER_TERMS: "other terms",
    Outcome.CANCELLED: "used up",
    Outcome.UNTRACEABLE: "untraceable",
}


def asset_of(network: Network | None, asset_id: str) -> Asset:
    known = network.asset_by_id(asset_id) if network else None
    return known or Asset(asset_id, f"units of {asset_id}", 0)


def money(network: Network | None, asset_id: str, units: int) -> dict[str, str]:
    asset = asset_of(network, asset_id)
    return {"amount": asset.plain(units), "asset": asset.symbol}


def terms(request: Request, network: Network | None) -> tuple[str, dict[str, object]]:
    """In words, and as an entry's details."""
    payment = request.reported.payment
    amount = money(network, payment.asset, payment.amount)
    call = " in a contract call" if payment.call is not None else ""
    named = {"request": payment.id, "network": payment.network, "to": payment.to}
    words = f"{amount['amount']} {amount['asset']} to {payment.to}{call}"
    return words, {**amount, **named, "tag": payment.tag}


def stage(request: Request) -> str:
    """A request gets an entry when it is first heard of, and one for each change of this."""
    if request.entry:
        return _BY_LEDGER[request.entry.outcome]
    if request.lapsed:
        return "lapsed" if request.lapsed is State.EXPIRED else "void"
    said = request.reported.state
    return OPEN if said in IN_FLIGHT or said in (State.PENDING, State.SETTLED) else said


def of_request(
    request: Request, network: Network | None, before: str | None
) -> Iterator[tuple[str, str, str, dict[str, object]]]:
    """Kind, who says so, summary and details. `before` is its last stage, if it had one."""
    spend, now = request.reported, stage(request)
    words, details = terms(request, network)
    if before is None:
        asks = "Asks to pay" if spend.cause or spend.state is State.PENDING else "Sets out to pay"
        said = {"reason": spend.reason, "cause": spend.cause, "created": int(spend.created)}
        yield "request", "agent", f"{asks} {words}.", details | said
    if now != OPEN:
        kind, who, summary = _STAGES[now]
        said = {"tx": spend.tx, "problem": spend.problem, "denial": spend.denial}
        yield kind, who, summary.format(words), details | said
    elif before is not None:
        yield "reopened", _STAGES[before][1], f"The payment of {words} is open again.", details


def of_agent(old: Agent, new: Agent) -> Iterator[tuple[str, str, str]]:
    """Kind, who says so and summary. It shows what a daemon or another laptop did, too."""
    if old.daemon_key != new.daemon_key:
        yield "recovery", "app", f"Follows its new daemon, whose signer is {new.info.signer}."
    if (trip := new.info.trip) and trip != old.info.trip:
        yield "brakes", "agent", f"Its {trip.brake.label.lower()} brake tripped: {trip.why}."
    for wallet in new.wallets:
        before = old.wallet(wallet.network)
        if not (before and before.view and wallet.view):
            continue
        was, now, its = before.view, wallet.view, f"Its wallet on {wallet.network}"
        if was.frozen != now.frozen:
            yield "freeze", "ledger", f"{its} is {'frozen' if now.frozen else 'no longer frozen'}."
        if was.signer != now.signer:
            yield "signer", "ledger", f"{its} has a new signer, {now.signer}."
        if was.owner != now.owner:
            yield "wallet", "ledger", f"{its} has a new owner, {now.owner}."
