"""Keeping a lease paid: reading it, extending it, renewing it within the allowance, ending it."""

import secrets
import time
from contextlib import suppress
from decimal import Decimal

from msgspec.structs import replace

from corral.hosts.leasing import ALLOWANCE_DAYS, DAY
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.text import plural, quoted
from corral.owner.audit import log
from corral.owner.context import Owner, finishing
from corral.owner.leases import records, renting, sums
from corral.owner.leases.records import Payment, Tenancy
from corral.owner.memory import checkpoints
from corral.protocol.tenancy import ShowTenancy, TenancyView

MOST_DAYS = 365  # in one extension
_RENEW_TO = 20  # days left


def find(owner: Owner, text: str) -> Tenancy:
    """By the name of its agent, or by its own."""
    wanted, known = " ".join(text.split()).casefold(), records.everything(owner)
    for agent_id, tenancy in records.runways(owner).items():
        if owner.agent(agent_id).name.casefold() == wanted:
            return tenancy
    named = [each for each in known.values() if wanted in (each.slot, each.name.casefold())]
    if len(named) == 1:
        return named[0]
    which = "Several leases go" if named else "No lease goes"
    raise CorralError("no_lease", f"{which} by {quoted(text)}. `corral lease list` shows them.")


def name(owner: Owner, tenancy: Tenancy) -> str:
    agent = records.agent_in(owner, tenancy.slot)
    return agent.name if agent else tenancy.slot


def renewal(tenancy: Tenancy) -> str:
    """How it is kept paid, in a sentence."""
    landlord, allowance = tenancy.landlord, tenancy.terms.allowance
    if allowance is None:
        return "This computer knows of no allowance for it. Set one."
    if not allowance:
        return "Only by hand."
    most = f"up to {sums.show(landlord, allowance)} in {ALLOWANCE_DAYS} days"
    if not landlord.self_renewing:
        left = sums.show(landlord, tenancy.allowance_left)
        return f"By this computer, while Corral is open and unlocked: {most}, with {left} left."
    if tenancy.told:
        return f"By the agent, from its treasury and within its limits: {most}."
    return f"Not yet: its daemon has still to be told that it may pay {most}."


async def refresh(owner: Owner, slot: str) -> Tenancy:
    """From the network. A failure is kept as its `trouble`, beside what was last read."""
    try:
        async with renting.holding(owner, records.need(owner, slot)) as host:
            lease = await (await host.adapter()).lease(slot)
    except CorralError as error:
        if error.code != "locked":
            records.update(owner, slot, trouble=error.message)
        raise
    tenancy = records.update(owner, slot, lease=lease, checked=time.time(), trouble="")
    agent = records.agent_in(owner, slot)
    if tenancy.told and agent and agent.link.up:
        with suppress(CorralError):  # an agent that does not answer is seen to elsewhere
            view = await (await owner.links.get(agent.id)).ask(ShowTenancy(), TenancyView)
            why = view.hold_up.text if view.hold_up and tenancy.terms.allowance else ""
            return records.update(owner, slot, renewal_trouble=why)
    return tenancy


def parse_days(text: str) -> int:
    digits = text.strip().lower().removesuffix("s").removesuffix("day").removesuffix("d").strip()
    if digits.isascii() and digits.isdigit() and len(digits) < 9 and 0 < int(digits) <= MOST_DAYS:
        return int(digits)
    raise CorralError("bad_days", f"Give a whole number of days, from 1 to {MOST_DAYS}.")


async def review_extension(owner: Owner, slot: str, days: int) -> tuple[Payment, str]:
    """What `extend` would pay, and the question to ask first."""
    tenancy = await refresh(owner, slot)
    who, landlord = name(owner, tenancy), tenancy.landlord
    if earlier := tenancy.unsettled:
        return earlier, (
            f"An earlier payment of {sums.show(landlord, earlier.amount)} for {who} was cut off. "
            "See that one through, and pay nothing more?"
        )
    if not tenancy.lease or tenancy.lease.state == "ended" or tenancy.ending:
        raise CorralError("lease_ended", f"That lease has ended. Recover {who} onto a new one.")
    payment = _payment(sums.rounded(days * tenancy.lease.per_day), automatic=False)
    cost = sums.show(landlord, payment.amount)
    return payment, f"Pay up to {cost} of your own money for {plural(days, 'more day')} for {who}?"


def _payment(amount: Decimal, *, automatic: bool) -> Payment:
    return Payment(secrets.token_hex(8), amount, time.time(), automatic)


@finishing
async def extend(owner: Owner, slot: str, payment: Payment) -> str:
    """The same payment again pays nothing more."""
    owner.keys.need_owner()
    with renting.exclusively(owner, slot):
        paid = await _pay(owner, slot, payment)
    with suppress(CorralError):
        await refresh(owner, slot)
    tenancy = records.need(owner, slot)
    now = "It could not be read since." if tenancy.trouble else f"Time left: {tenancy.left}."
    return f"Paid {sums.show(tenancy.landlord, paid)} for {name(owner, tenancy)}'s lease. {now}"


async def _pay(owner: Owner, slot: str, payment: Payment) -> Decimal:
    tenancy = records.need(owner, slot)
    if done := next((p for p in tenancy.payments if p.key == payment.key and p.known), None):
        return done.amount
    if tenancy.unsettled and tenancy.unsettled.key != payment.key:
        raise CorralError("payment_unsettled", "Another payment is on its way. Nothing was paid.")
    since = time.time() - ALLOWANCE_DAYS * DAY
    others = tuple(each for each in tenancy.payments if each.known and each.made > since)
    records.update(owner, slot, payments=(*others, payment))
    try:
        async with renting.holding(owner, tenancy) as host:
            paid = await (await host.adapter()).extend(slot, payment.amount, payment.key)
    except CorralError as error:
        if error.code == "not_extended":
            records.update(owner, slot, payments=others)
            raise
        if error.code == "extension_unconfirmed":  # paid, to a host that says nothing of it
            records.update(owner, slot, payments=(*others, replace(payment, known=True)))
            raise
        after = "It may have been paid. Extending again sees it through, and never pays twice."
        raise CorralError(error.code, f"{error.message} {after}", error.detail) from None
    settled = replace(payment, amount=paid, made=time.time(), known=True)
    untold = tenancy.landlord.self_renewing and not tenancy.told  # paying does not mend that
    trouble = tenancy.renewal_trouble if untold else ""
    records.update(owner, slot, payments=(*others, settled), renewal_trouble=trouble)
    how = "Renewed" if payment.automatic else "Extended"
    summary = f"{how} the lease of {tenancy.name} for {sums.show(tenancy.landlord, paid)}"
    agent = records.agent_in(owner, slot)
    log.record(owner, "lease", summary, agent.id if agent else "")
    return paid


def parse_allowance(tenancy: Tenancy, text: str) -> Decimal:
    if (amount := sums.parse(tenancy.landlord, text, allow_zero=True)) is None:
        raise CorralError("bad_amount", "Give an amount, or 0 to turn renewal off.")
    return amount


@finishing
async def allow(owner: Owner, slot: str, allowance: Decimal) -> str:
    owner.keys.need_owner()
    with renting.exclusively(owner, slot):
        terms = replace(records.need(owner, slot).terms, allowance=allowance)
        tenancy = records.update(owner, slot, terms=terms, told=False)
    allowed = sums.show(tenancy.landlord, allowance)
    log.record(owner, "lease", f"Allowed {allowed} for renewing the lease of {tenancy.name}")
    warnings = await arrange(owner, slot)
    return " ".join([f"Renewal: {renewal(records.need(owner, slot))}", *warnings])


async def arrange(owner: Owner, slot: str) -> list[str]:
    """Hand a daemon that renews its own lease its allowance. Warns if that must wait."""
    tenancy, agent = records.get(owner, slot), records.agent_in(owner, slot)
    if not (tenancy and agent and tenancy.landlord.self_renewing) or tenancy.told:
        return []
    if tenancy.terms.allowance is None:  # its daemon may have one from another computer
        return []
    try:
        with renting.exclusively(owner, slot):
            tenancy, keys = records.need(owner, slot), owner.keys.need_owner()
            async with renting.holding(owner, tenancy) as host:
                allowance = tenancy.terms.allowance or Decimal(0)
                command = await (await host.adapter()).renewal(slot, allowance)
            if command:
                await (await owner.links.get(agent.id)).call(command, keys)
            records.update(owner, slot, told=True, renewal_trouble="")
    except CorralError as error:
        records.update(owner, slot, renewal_trouble=error.message)
        return [f"{agent.name} has not been given its allowance for the lease yet. {error.message}"]
    return []


@finishing
async def renew(owner: Owner, slot: str) -> None:
    """Pay what is due within the allowance, by a fresh reading. A failure is kept, not raised."""
    try:
        with renting.exclusively(owner, slot):
            tenancy = await refresh(owner, slot)
            if payment := tenancy.unsettled or _due(tenancy):
                await _pay(owner, slot, payment)
                await refresh(owner, slot)
            elif not tenancy.landlord.self_renewing:
                records.update(owner, slot, renewal_trouble="")
    except CorralError as error:
        if error.code != "deployment_busy" and error.message != records.need(owner, slot).trouble:
            records.update(owner, slot, renewal_trouble=error.message)


def _due(tenancy: Tenancy) -> Payment | None:
    lease, days, terms = tenancy.lease, tenancy.days_left, tenancy.terms
    if tenancy.landlord.self_renewing or not terms.allowance or not lease or not lease.per_day:
        return None
    if lease.state == "ended" or days is None or days >= records.RENEW_BELOW:
        return None
    wanted = lease.per_day * Decimal(_RENEW_TO - days)
    if tenancy.allowance_left < lease.per_day:
        raise CorralError("allowance_spent", "Its allowance is spent. Raise it, or extend by hand.")
    return _payment(sums.rounded(min(wanted, tenancy.allowance_left), down=True), automatic=True)


def is_lived_in(owner: Owner, tenancy: Tenancy) -> bool:
    gone = tenancy.ending or (tenancy.lease and tenancy.lease.state == "ended")
    return bool(records.agent_in(owner, tenancy.slot) and not gone)


def ending_text(owner: Owner, tenancy: Tenancy, *, force: bool = False) -> str:
    if not records.agent_in(owner, tenancy.slot):
        return "Its machine is wiped. No agent that this computer knows lives there."
    last = " Corral takes a last checkpoint first." * (is_lived_in(owner, tenancy) and not force)
    return f"Its machine is wiped, and the agent is stopped until you recover it.{last}"


async def last_checkpoint(owner: Owner, agent_id: str, progress: Progress, waiver: str) -> None:
    """Before a machine is wiped. `waiver` says how to go without."""
    progress("Taking a last checkpoint")
    try:
        await checkpoints.backup(owner, agent_id)
    except CorralError as error:
        message = f"{error.message} With no last checkpoint, the lease was left as it is. {waiver}"
        raise CorralError("no_last_checkpoint", message, error.detail) from None


@finishing
async def end(owner: Owner, slot: str, progress: Progress = quietly, *, force: bool = False) -> str:
    """`force` goes without a last checkpoint."""
    owner.keys.need_owner()
    tenancy, agent = records.need(owner, slot), records.agent_in(owner, slot)
    who = name(owner, tenancy)
    if agent and is_lived_in(owner, tenancy) and not force:
        await last_checkpoint(owner, agent.id, progress, "You can end it without one (--force).")
    progress("Ending the lease")
    async with renting.holding(owner, tenancy) as host:
        await host.remove(slot, ())
    return f"The lease of {who} has ended."
