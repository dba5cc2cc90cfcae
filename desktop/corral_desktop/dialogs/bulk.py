"""One change to many agents: what to change, one confirmation, and who has acknowledged."""

from collections import defaultdict
from collections.abc import Callable

from PySide6.QtCore import Slot

from corral.model.errors import CorralError
from corral.model.text import some, visible
from corral.owner import tags
from corral.owner.bulk import plans, running
from corral.owner.bulk.plans import Plan
from corral.owner.bulk.running import Outcome
from corral.owner.policy import templates
from corral.owner.policy.templates import Template
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Dialog, Field, Form
from corral_desktop.language import later, tr, trn
from corral_desktop.session import Session


def _group(names: list[str], text: str, badge: str, tone: str) -> dict[str, object]:
    many = (trn("{n} agent:", "{n} agents:", len(names)) + " ") * (len(names) > 1)
    return wording.entry(visible(many + some(names)), wording.lines(text), badge=badge, tone=tone)


class Bulk(Dialog):
    """Never `busy`: a long run must not keep the owner from the inbox, and goes on without it."""

    source = "dialogs/BulkDialog.qml"

    def __init__(self, session: Session, plan: Plan) -> None:
        super().__init__(session)
        self._plan, self._started = plan, False
        self._outcomes: list[Outcome] = []
        marks = {
            (True, False): (tr("Loosens"), "caution"),
            (False, True): (tr("Left out"), "muted"),
        }
        self.show(
            title=visible(plan.question),
            text=plan.about,
            action=visible(plan.question.removesuffix("?"))
            if len(plan.agents) > 1
            else tr("Confirm"),
            tone="accent" if plan.jobs else "danger",
            share=-1,
            groups=[
                _group(g.names, g.effect, *marks.get((g.loosens, g.skipped), ("", "muted")))
                for g in plan.groups
            ],
        )

    @Slot()
    def submit(self) -> None:
        if not self._started:
            self._started = True
            self.session.watch(self._apply())
            self.refresh()

    async def _apply(self) -> None:
        def heard(outcome: Outcome) -> None:
            self._outcomes.append(outcome)
            if not self._retired:
                self.refresh_soon()

        try:
            await running.apply(self.owner, self._plan, heard)
        except CorralError as error:
            if self._retired:
                self.session.orphaned.emit(error)
            else:
                self.report(error)

    @Slot()
    def refresh(self) -> None:
        if not self._started:
            return
        outcomes, total, alike = self._outcomes, len(self._plan.agents), defaultdict(list)
        for each in outcomes:
            why = each.message
            why = wording.without_amounts(self.session, why) if self.session.locked else why
            alike[each.state, why].append(each.name)
        if len(outcomes) < total:
            text = tr("You can close this. The rest goes on, and shows in the Overview's queue.")
        elif any(each.state != "done" for each in outcomes):
            text = tr("The rest are in the Overview's queue, where you can cancel them.")
        else:
            text = ""
        marks = {
            "failed": (tr("Failed"), "danger"),
            "queued": (tr("Queued"), "caution"),
            "done": (tr("Done"), "ok"),
        }
        self.show(
            title=running.tally(outcomes, total),
            text=text,
            action="",
            share=len(outcomes) / total,
            groups=[
                _group(names, why, *mark)
                for state, mark in marks.items()
                for (reached, why), names in alike.items()
                if reached == state
            ],
        )


def _confirming(plan: Callable[[list[Agent]], Plan]) -> Callable[[Session, list[Agent]], None]:
    return lambda session, agents: Bulk(session, plan(agents)).open()


def _who(agents: list[Agent]) -> str:
    return (
        visible(agents[0].name) if len(agents) == 1 else trn("{n} agent", "{n} agents", len(agents))
    )


def _ask_limits(
    session: Session,
    agents: list[Agent],
    title: str,
    fields: tuple[Field, ...],
    template: Callable[..., Template],
) -> None:
    async def work(answers: Answers) -> None:
        network, *typed = answers.texts
        chosen = template(session.owner, *typed)
        answers.progress(tr("Reading their wallets"))
        plan = await plans.limits(session.owner, agents, chosen, network or None)
        if not session.locked:
            Bulk(session, plan).open()

    names = dict.fromkeys(wallet.network for agent in agents for wallet in agent.wallets)
    if not names:
        raise CorralError(
            "no_wallet", tr("None of these agents has a wallet yet. Create one first.")
        )
    options = wording.networks(map(session.owner.network, names))
    options += (wording.option("", tr("Every network")),) * (len(names) > 1)
    Form(
        session,
        work,
        title=title,
        text=tr("Nothing changes until you have seen what would."),
        fields=(Field(tr("Network"), text=next(iter(names)), options=options), *fields),
        action=tr("Review"),
    ).open()


def set_limit(session: Session, agents: list[Agent]) -> None:
    used = dict.fromkeys(wallet.network for agent in agents for wallet in agent.wallets)
    assets = (asset for name in used for asset in wording.assets(session.owner.network(name)))
    options = tuple(
        {asset.symbol: wording.option(*[asset.symbol] * 2) for asset in assets}.values()
    )
    fields = (
        Field(tr("Asset"), text=options[0]["value"] if options else "", options=options),
        Field(tr("Per payment"), tr("Zero means that they always ask.")),
        Field(tr("Per period"), tr("For each agent, not for all together.")),
        Field(tr("Period"), text="1 day"),
    )
    _ask_limits(session, agents, tr("A limit for {who}", who=_who(agents)), fields, plans.one_limit)


def apply_template(session: Session, agents: list[Agent]) -> None:
    known = templates.everything(session.owner)
    options = tuple(wording.option(each.name, visible(each.name)) for each in known)
    field = Field(tr("Template"), text=known[0].name, options=options)
    _ask_limits(
        session, agents, tr("A template for {who}", who=_who(agents)), (field,), templates.find
    )


def edit_tags(session: Session, agents: list[Agent]) -> None:
    async def work(answers: Answers) -> None:
        add, remove = answers.texts
        if add.strip() or remove.strip() or not answers.option:
            tags.retag(session.owner, agents, add=add, remove=remove)
        if answers.option:
            Bulk(session, plans.save_tags([session.owner.agent(a.id) for a in agents])).open()

    in_use = [*tags.in_use(agents)]
    Form(
        session,
        work,
        title=tr("Tags of {who}", who=_who(agents)),
        text=tr("Now: {in_use}.", in_use=visible(some(in_use, 12)))
        if in_use
        else tr("Tags group agents."),
        fields=(Field(tr("Add"), tr("With commas between them.")), Field(tr("Remove"))),
        option=tr("Then save them on the ledger, for your 24 words to find"),
        action=tr("Save"),
    ).open()


ACTIONS: dict[str, Callable[[Session, list[Agent]], None]] = {
    later("Freeze"): _confirming(plans.freeze),
    later("Unfreeze"): _confirming(plans.unfreeze),
    later("Limits"): set_limit,
    later("Template"): apply_template,
    later("Upgrade"): _confirming(plans.upgrade),
    later("Tags"): edit_tags,
}
