"""A card's warnings about who is paid, and about what a simulation shows."""

from enum import IntEnum

from msgspec import Struct

from corral.model.amounts import Asset
from corral.model.simulations import Party, Simulation
from corral.model.spends import Payment
from corral.owner.context import Owner
from corral.owner.payees.book import Book


class Severity(IntEnum):
    NOTE = 1
    CAUTION = 2
    SEVERE = 3  # has to be acknowledged


class Alert(Struct, frozen=True):
    severity: Severity
    code: str
    text: str
    compare: str = ""  # the address that the payee resembles


def look_alikes(owner: Owner, address: str, subject: str) -> list[Alert]:
    """None for an address that the owner has saved, or has approved a payment to."""
    book, paid = Book(owner), owner.store.payees_like(address.lower())
    if paid.get(address.lower()) or book.any_at(address):
        return []
    if saved := book.resembling(address):
        text = f"{subject} starts and ends like your payee {saved[0].name}, but is another address."
        return [Alert(Severity.SEVERE, "look_alike", text, saved[0].address)]
    if not (twin := next((each for each in paid if each != address.lower()), None)):
        return []
    text = f"{subject} starts and ends like one that was paid before, but is another address."
    if not twin.startswith("0x"):  # paid addresses are kept without their letter case
        text += " The earlier one is shown in lower case."
    return [Alert(Severity.SEVERE, "look_alike", text, twin)]


def unfamiliar(owner: Owner, payment: Payment) -> list[Alert]:
    book, payee = Book(owner), payment.to.lower()
    entry = book.at(payment.to, payment.tag)
    if not entry and (other := book.any_at(payment.to)):
        # At an exchange, the tag alone says whose money it becomes.
        wanted = "no tag" if other.destination_tag is None else f"tag {other.destination_tag}"
        given = "none" if payment.tag is None else f"tag {payment.tag}"
        text = f"You saved this address as {other.name} with {wanted}, but this has {given}."
        return [Alert(Severity.SEVERE, "other_tag", f"{text} It may reach someone else.")]
    if payee in owner.store.payees_like(payee):
        return []
    if entry:
        return [
            Alert(Severity.NOTE, "first_payment", f"This is the first payment to {entry.name}.")
        ]
    text = "No agent of yours has paid this address. It is not in your address book."
    return [Alert(Severity.NOTE, "new_payee", text)]


def foreseen(simulation: Simulation | None, payment: Payment, asset: Asset) -> list[Alert]:
    if not simulation or simulation.passes is None:
        return []
    if not simulation.passes:
        return [Alert(Severity.CAUTION, "would_fail", f"This would fail. {simulation.why}")]
    if payment.call is not None:
        return []
    moved = {each.party: each.units for each in simulation.movements}
    got, lost, alerts = moved.get(Party.PAYEE, 0), -moved.get(Party.WALLET, 0), []
    if got < payment.amount:
        text = f"The payee would end up with only {asset.show(max(0, got))} of this."
        alerts.append(Alert(Severity.CAUTION, "short_delivery", text))
    if lost > payment.amount:
        text = f"The token would take {asset.show(lost)} from the wallet, more than is asked."
        alerts.append(Alert(Severity.SEVERE, "takes_more", text))
    return alerts
