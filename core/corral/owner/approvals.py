"""Saying yes, saying no, and taking a yes back."""

import asyncio
import re
import time
from contextlib import suppress
from typing import Literal

from msgspec.structs import replace

from corral.ledgers.interface import Progress, Standing, quietly
from corral.model.errors import CorralError
from corral.model.networks import XAHAU, Network
from corral.model.spends import IN_FLIGHT, Outcome, Problem, State
from corral.model.text import parse_reason, quoted
from corral.owner import alarms, cards, checking, freezing
from corral.owner.audit import derived
from corral.owner.audit.log import record
from corral.owner.context import Owner, finishing
from corral.owner.records import Request
from corral.owner.rekey import records as rekey
from corral.owner.signers import book as signer_book
from corral.owner.xahau import accounts
from corral.protocol.messages import Approve, Deny, Recheck
from corral.tasks import nap

_RELAY_SECONDS = 120  # a yes at the last moment still has time to be mined
_CLOCK_SLACK = 600


def find(owner: Owner, text: str, agent_id: str | None = None) -> Request:
    """The request whose id is, or starts with, `text`."""
    prefix = text.strip().lower().removeprefix("0x")
    found = owner.store.requests_starting(prefix) if re.fullmatch("[0-9a-f]{6,64}", prefix) else []
    found = [request for request in found if agent_id in (None, request.agent_id)]
    if not found:
        raise CorralError(
            "unknown_request",
            f"No request has the id {quoted(text)}. `corral pending` lists them; the first six "
            "characters of an id are enough.",
        )
    if len(found) > 1:
        raise CorralError(
            "ambiguous_request",
            f"{len(found)} requests match {quoted(text)}. Give more of the id, or --agent.",
        )
    return found[0]


def _now(owner: Owner, request: Request) -> Request:
    if current := owner.store.request(request.agent_id, request.id):
        return current
    raise CorralError("unknown_request", "That request is gone, with its agent.")


def _record(
    owner: Owner, request: Request, kind: str, by: Literal["owner", "device"], **more: object
) -> None:
    network = owner.store.networks().get(request.reported.payment.network)
    words, details = derived.terms(request, network)
    record(owner, kind, f"{kind.capitalize()} {words}.", request.agent_id, by=by, **details, **more)


@finishing
async def approve(
    owner: Owner, shown: Request, *, acknowledged: bool = False, progress: Progress = quietly
) -> Request:
    """Sign exactly the payment that was shown and hand it to the daemon. See `outcome` next.

    `acknowledged` says that the owner has seen the card's severe alerts.
    """
    owner.keys.need_owner()
    payment, agent_id = shown.reported.payment, shown.agent_id
    if refusal := cards.undecidable(_now(owner, shown)):
        raise refusal
    progress("Checking with the ledger")
    connection = await owner.links.get(agent_id)
    await connection.call(Recheck(), timeout=10)  # a link that only looks alive gets no signature
    wallet = owner.wallet(agent_id, payment.network)
    rekey.need_moved(owner, wallet.network)
    custody = await owner.custody(payment.network, signing=True)
    view = await checking.current_view(owner, agent_id, payment.network)
    if not custody.network.has_form(payment.to):
        raise cards.bad_payee()
    if custody.network.ledger == XAHAU and not cards.card(owner, shown).obstacle:
        await accounts.require_payable(owner, payment)
    # A daemon and a node that both deny an earlier payment could have it approved twice.
    like = cards.like_payments(owner, shown)
    for other in {each.agent_id for each in like}:
        theirs = [each for each in like if each.agent_id == other]
        address = owner.wallet(other, payment.network).address
        agreed = await custody.agreed_standing(address, [each.reported.payment for each in theirs])
        checking.keep_standing(owner, custody.network, theirs, agreed)
    standing = await custody.standing(wallet.address, [payment])
    checking.keep_standing(owner, custody.network, [_now(owner, shown)], standing)

    def checked() -> cards.Card:
        card = cards.card(owner, _now(owner, shown))
        if card.obstacle:
            raise card.obstacle
        if standing.entries[0].outcome is not Outcome.UNUSED or card.payment != payment:
            raise CorralError("already_decided", "The ledger has already decided this request.")
        if card.severe and not acknowledged:
            raise CorralError(
                "needs_acknowledgement",
                f"{card.severe[0].text} Nothing was signed: check it first.",
            )
        return card

    despite, approval = [alert.code for alert in checked().severe], None
    deadline = _deadline(custody.network, standing, shown)
    if custody.network.ledger == "evm":
        from corral.owner.signers.custody import opened

        seam = await opened(owner, payment.network)
        if signer := await seam.holder(owner.keys.need_owner(), view.owner):
            terms = int(max(standing.time, time.time())), deadline, standing.era
            approval = await seam.approve_as(signer, agent_id, payment, terms, despite, progress)

    # On disk before it leaves, and decided once however many processes or clicks get here.
    with owner.store.writing():
        keys, card = owner.keys.need_owner(), checked()
        if not approval:
            approval = custody.approve(keys, wallet.address, payment, deadline, standing.era)
        owner.store.save_request(replace(card.request, approval=approval))
        warned = " ".join(alert.text for alert in card.severe)
        _record(owner, shown, "approved", "owner", digest=approval.digest, despite=warned)
    progress("Sending the approval")
    try:
        await connection.call(Approve(payment, approval), keys)
    except CorralError as error:
        if error.code == "already_decided":
            raise await _too_late(owner, _now(owner, shown), progress) from None
        raise CorralError(
            error.code,
            f"{error.message} Your approval is signed and stays live until it is used or lapses. "
            "Cancel it if you no longer want it.",
            error.detail,
        ) from None
    return _now(owner, shown)


async def _too_late(owner: Owner, request: Request, progress: Progress) -> CorralError:
    """The daemon took another device's decision first, and this one's signature exists."""
    if request.reported.state is State.DENIED:
        return CorralError("decided_elsewhere", await _void(owner, request, progress))
    # Both signatures are for one id, which pays once. To cancel would undo the other's yes too.
    return CorralError(
        "decided_elsewhere", "Another of your devices approved this first. It is paid only once."
    )


async def _void(owner: Owner, request: Request, progress: Progress = quietly) -> str:
    """Make an approval that lost to a denial worthless. Gives what came of that."""
    agent, key = owner.agent(request.agent_id), f"overruled/{request.id}"
    first = "Another of your devices denied this first."
    with owner.store.writing():
        owner.store.save_request(replace(_now(owner, request), lost=True))
    try:
        if (await cancel(owner, request, progress)).live:
            return f"{first} Your approval is being cancelled on the ledger."
    except CorralError as error:
        text = f"{first} Your approval could not be cancelled. {error.message}"
        title = f"{agent.name} was denied a payment that you had signed"
        alarms.raise_alarm(owner, alarms.Alarm(key, title, text, True, agent.id, freeze=True))
        return text
    alarms.clear(owner, key)
    return f"{first} Your approval is cancelled on the ledger, and nothing was paid."


async def void_overruled(owner: Owner) -> bool:
    """For approvals whose daemon's answer never came. Gives whether none is left live."""
    for request in [each for each in owner.store.unsettled() if each.overruled]:
        text = await _void(owner, request)
        if _now(owner, request).state is State.DENIED:
            title = f"Your approval for {owner.agent(request.agent_id).name} came too late"
            alarm = alarms.Alarm(f"overruled/{request.id}", title, text, agent_id=request.agent_id)
            alarms.raise_alarm(owner, alarm)
    return not any(each.overruled for each in owner.store.unsettled())


def _deadline(network: Network, standing: Standing, request: Request) -> int:
    now = time.time()
    # Test chains travel in time. Elsewhere, a node that does is after a longer-lived signature.
    if standing.time > now + _CLOCK_SLACK and not network.testnet:
        raise CorralError(
            "clock",
            f"{network.label}'s node and this computer disagree about the time, so nothing was "
            "signed. Check this computer's clock, or choose another node.",
        )
    lifetime = min(cards.APPROVAL_LIFETIME, request.reported.deadline - now + _RELAY_SECONDS)
    return int(max(standing.time, now) + lifetime)  # an idle chain's last block can be old


async def outcome(owner: Owner, request: Request, patience: float = 120) -> Request:
    """Wait for the owner's own node to confirm an approved request, or for it to be held up."""
    block = owner.network(request.reported.payment.network).block_seconds
    changed, give_up = asyncio.Event(), time.monotonic() + patience
    unsubscribe = owner.store.subscribe(lambda _change: changed.set())
    try:
        while True:
            with suppress(CorralError):
                await checking.confirm(owner, owner.agent(request.agent_id))
            asked, request = request, _now(owner, request)
            said = request.reported
            given_up = said.state not in (*IN_FLIGHT, State.SETTLED, State.PENDING)
            held_up = said.problem not in (None, Problem.NODE)
            # The ledger may show it paid a moment before the daemon has named the transaction.
            done = request.state not in IN_FLIGHT and (said.tx or asked.entry)
            if done or given_up or held_up or time.monotonic() > give_up:
                return request
            changed.clear()
            if request == asked:
                await nap(changed, block)
    finally:
        unsubscribe()


@finishing
async def deny(owner: Owner, request: Request, reason: str = "") -> Request:
    reason = parse_reason(reason)
    if refusal := cards.undecidable(_now(owner, request)):
        raise refusal
    try:
        await (await owner.links.get(request.agent_id)).call(Deny(request.id, reason))
    except CorralError as error:
        if error.code == "already_decided":
            denied = _now(owner, request).reported.state is State.DENIED
            raise CorralError(
                "decided_elsewhere",
                "Another of your devices denied this first. Nothing was paid."
                if denied
                else "Another of your devices approved this first, so it is not denied. If it is "
                "not paid yet, cancel it there, or freeze the agent.",
            ) from None
        if error.code != "unreachable":
            raise
        raise CorralError(
            "unreachable",
            "The agent is unreachable, so it has not been told. Nothing is paid without your "
            "approval; deny it later, or let it expire.",
        ) from None
    _record(owner, request, "denied", "device", denial=reason)
    await void_signings(owner, request)
    return _now(owner, request)


async def void_signings(owner: Owner, request: Request) -> None:
    """What went out to be signed by hand could come back signed to anyone, so its id is used up."""
    if not (out := signer_book.out_for(owner, request)):
        return
    payment, agent = request.reported.payment, owner.agent(request.agent_id)
    try:
        custody = await owner.custody(payment.network, signing=True)
        address = owner.wallet(agent.id, payment.network).address
        await freezing.with_any_key(owner, lambda keys: custody.cancel(keys, address, payment))
    except CorralError as error:
        title = f"{agent.name} was denied a payment that was out for signing"
        text = f"Whoever has it signed can still have it paid. {error.message}"
        alarm = alarms.Alarm(f"overruled/{request.id}", title, text, True, agent.id, freeze=True)
        alarms.raise_alarm(owner, alarm)
    signer_book.drop(owner, *(each.id for each in out))


@finishing
async def cancel(owner: Owner, request: Request, progress: Progress = quietly) -> Request:
    """Use up the id on the ledger, so that a signed approval can pay nothing."""
    payment, agent = request.reported.payment, owner.agent(request.agent_id)
    with owner.store.writing():
        request = _now(owner, request)
        if request.live:
            owner.store.save_request(replace(request, withheld=True))
            _record(owner, request, "cancelled", "device")
    await checking.confirm(owner, agent)
    if _now(owner, request).live:
        progress("Cancelling on the ledger")
        custody = await owner.custody(payment.network, signing=True)
        address = owner.wallet(agent.id, payment.network).address
        try:
            await freezing.with_any_key(owner, lambda keys: custody.cancel(keys, address, payment))
        except CorralError:
            await checking.confirm(owner, agent)
            if _now(owner, request).live:
                raise
        await checking.confirm(owner, agent)
        with suppress(CorralError):
            connection = await owner.links.get(agent.id)
            if _now(owner, request).reported.state is State.PENDING:
                await connection.call(Deny(request.id, "The owner cancelled the approval."))
            await connection.call(Recheck())
    request = _now(owner, request)
    if request.state is State.SETTLED:
        raise CorralError("already_paid", "Too late to cancel: this payment has been made.")
    if not request.approval:
        raise CorralError("not_approved", "You have signed no approval for this. Deny it instead.")
    return request
