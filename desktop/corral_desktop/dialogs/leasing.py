"""Choosing a leased host, setting its network up, and the forms for a lease that is held."""

import asyncio
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Slot

from corral.hosts.leasing import ALLOWANCE_DAYS, LANDLORDS, Account, Landlord
from corral.model.errors import CorralError
from corral.model.networks import XAHAU
from corral.model.text import visible
from corral.owner.leases import machine, markets, renting, runway, sums, watch
from corral.owner.leases.records import Tenancy, Terms
from corral.owner.leases.renting import Quote
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Dialog, Field, Form, Question
from corral_desktop.language import tr
from corral_desktop.session import Session

OPTIONS = [
    wording.option(each.name, tr("A lease on {label}", label=each.label))
    for each in LANDLORDS.values()
]
_MOST_OFFERS = 50


class Shopping(Dialog):
    """A dialog with `LeaseChoice.qml`. A network is asked only once it is set up and chosen."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._asking: asyncio.Task[None] | None = None
        self.shop("")

    def again(self, landlord: str, name: str) -> Callable[[], None]:
        """What opens a dialog like this one, once this one has gone."""
        raise NotImplementedError

    @Slot(str)
    def shop(self, name: str) -> None:
        """Any other name than a landlord's puts the choice away."""
        if self._asking:
            self._asking.cancel()
        landlord = LANDLORDS.get(name)
        ready = landlord in markets.ready(self.owner)
        self.show(
            landlord=landlord.name if landlord else "",
            landlordLabel=landlord.label if landlord else "",
            leaseAsset=landlord.asset if landlord else "",
            leaseNotices=" ".join(markets.notices(landlord)) if landlord else "",
            leaseReady=ready,
            takesFolder=not landlord or landlord.takes_folder,
            offers=[wording.option("", tr("Asking for prices…"))],
            offersTrouble="",
        )
        if landlord and ready:
            self._asking = self.session.watch(self._ask_offers(landlord))

    async def _ask_offers(self, landlord: Landlord) -> None:
        try:
            offers = (await markets.offers(self.owner, landlord))[:_MOST_OFFERS]
            trouble = (
                ""
                if offers
                else tr("{label} has no offer that can run an agent.", label=landlord.label)
            )
        except CorralError as error:
            offers, trouble = [], wording.message(error)
        best = (
            tr("The best: {terms}", terms=markets.describe(landlord, offers[0]))
            if offers
            else tr("None")
        )
        named = (each for each in offers if each.address != landlord.name)
        options = (wording.option(each.address, markets.describe(landlord, each)) for each in named)
        self.show(offers=[wording.option("", best), *options], offersTrouble=trouble)

    def retire(self) -> None:
        if self._asking:
            self._asking.cancel()
        super().retire()

    @Slot(str)
    def setUpLandlord(self, name: str) -> None:
        landlord = LANDLORDS[str(self._shown["landlord"])]
        with self.reporting():
            set_up(self.session, landlord, self.again(landlord.name, name))

    def lease_chosen(self, typed: dict[str, Any]) -> tuple[str, Terms]:
        """The address and the terms in what `LeaseChoice.typed` gave."""
        if not self._shown["leaseReady"]:
            raise CorralError(
                "not_set_up", tr("Set up {name} first.", name=self._shown["landlordLabel"])
            )
        address = typed["offer"] or str(self._shown["landlord"])
        return address, renting.typed_terms(
            address, typed["price"], typed["cap"], typed["allowance"]
        )


def costs(quote: Quote | None) -> dict[str, str]:
    return quote.facts if quote else {}


def notices(quote: Quote | None) -> list[str]:
    return markets.notices(quote.landlord) if quote else []


def set_up(session: Session, landlord: Landlord, then: Callable[[], None] | None = None) -> None:
    async def work(answers: Answers) -> str | None:
        answers.progress(tr("Checking {label}", label=landlord.label))
        account = Account(**dict(zip(fields, answers.texts, strict=True)))
        done = await markets.set_up(session.owner, landlord, account)
        if not then:
            return visible(done)
        form.close()
        then()
        return None

    old = markets.settings(session.owner, landlord)
    if landlord.custodial:
        kept = tr("Empty keeps the saved one.") if landlord in markets.ready(session.owner) else ""
        fields = {
            "key": Field(
                tr("API key"), tr("From the Console's settings.") + f" {kept}", secret=True
            ),
            "image": Field(
                tr("Image"), tr("Corral's image, in a public registry."), old.image, "name@sha256:…"
            ),
            "url": Field(
                tr("Address of the API (optional)"),
                "",
                old.url,
                tr("{label}'s own", label=landlord.label),
            ),
        }
    else:
        ledgers = wording.networks(each for each in session.networks() if each.ledger == XAHAU)
        if not ledgers:
            raise CorralError("unknown_network", tr("Add a Xahau network in Settings first."))
        fields = {
            "network": Field(
                tr("Network"), "", old.network or ledgers[0]["value"], options=ledgers
            ),
            "governor": Field(
                tr("Governor (optional)"), "", old.governor, tr("That network's own")
            ),
            "image": Field(tr("Image (optional)"), "", old.image, tr("The usual one")),
        }
    form = Form(
        session,
        work,
        title=tr("Set up {label}", label=landlord.label),
        text=" ".join(markets.notices(landlord)),
        fields=tuple(fields.values()),
        action=tr("Check and save"),
    )
    form.open()


def extend(session: Session, tenancy: Tenancy) -> None:
    async def work(answers: Answers) -> str | None:
        owner, days = session.owner, runway.parse_days(answers.texts[0])
        answers.progress(tr("Reading the lease"))
        payment, question = await runway.review_extension(owner, tenancy.slot, days)
        if not await form.confirm(Question(tr("Pay for it?"), visible(question), tr("Pay"))):
            return None
        answers.progress(tr("Paying"))
        done = await runway.extend(owner, tenancy.slot, payment)
        watch.sound(owner)
        return visible(done)

    fields = (Field(tr("Days"), tr("You see the cost before anything is paid."), "30"),)
    form = Form(session, work, title=tr("Extend the lease"), fields=fields, action=tr("Review"))
    form.open()


def allow(session: Session, tenancy: Tenancy) -> None:
    async def work(answers: Answers) -> str:
        amount = runway.parse_allowance(tenancy, answers.texts[0])
        done = await runway.allow(session.owner, tenancy.slot, amount)
        await watch.tend(session.owner)
        return visible(done)

    landlord, lease = tenancy.landlord, tenancy.lease
    usual = sums.about(landlord, ALLOWANCE_DAYS * lease.per_day if lease else None)
    field = Field(
        tr(
            "Most in {allowance_days} days, in {asset}",
            allowance_days=ALLOWANCE_DAYS,
            asset=landlord.asset,
        ),
        tr("The rent for that long is {usual}. 0 turns renewal off.", usual=usual),
        sums.plain(landlord, tenancy.terms.allowance) or "",
    )
    Form(
        session, work, title=tr("Allowance for renewals"), fields=(field,), action=tr("Save")
    ).open()


def send(session: Session, tenancy: Tenancy) -> None:
    async def work(answers: Answers) -> str:
        number = await machine.send(session.owner, tenancy.slot, answers.texts[0])
        return tr("Its contract took that as input {number}.", number=number)

    field = Field(tr("Input"), machine.INPUT_TERMS)
    Form(
        session, work, title=tr("Send its contract an input"), fields=(field,), action=tr("Send")
    ).open()


def end(session: Session, tenancy: Tenancy) -> None:
    async def work(answers: Answers) -> str:
        try:
            slot = tenancy.slot
            return visible(await runway.end(owner, slot, answers.progress, force=answers.option))
        finally:
            watch.sound(owner)

    owner = session.owner
    Form(
        session,
        work,
        title=tr("End the lease of {name}?", name=visible(runway.name(owner, tenancy))),
        text=runway.ending_text(owner, tenancy),
        option=tr("Take no last checkpoint") * runway.is_lived_in(owner, tenancy),
        action=tr("End it"),
        tone="danger",
        done=tr("The lease"),
    ).open()
