"""Templates, raises, brakes and ceilings. Each change shows its before and after first."""

from collections.abc import Iterable

from corral.model.amounts import Asset
from corral.model.brakes import Brake, Brakes, Rule
from corral.model.errors import CorralError
from corral.model.limits import Holding
from corral.model.text import format_duration, visible
from corral.owner.policy import applying, brakes, ceilings, raising, replaying, templates, triage
from corral.owner.policy.templates import Template
from corral.owner.records import Agent, Request
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form, Question
from corral_desktop.language import tr, trn
from corral_desktop.session import Session


def _diff(lines: Iterable[tuple[str, object, object]]) -> tuple[dict[str, str], ...]:
    return tuple(
        {
            "label": visible(label),
            "text": wording.lines(
                tr("Before: {before}", before=before), tr("After: {after}", after=after)
            ),
        }
        for label, before, after in lines
    )


async def _change(form: Form, agent: Agent, template: Template, answers: Answers) -> str | None:
    owner = form.owner
    (plan,) = await applying.plan(owner, [agent], template)
    if plan.error:
        raise plan.error
    if not plan.lines:
        return tr("It has these already.")
    words = [tr("This is looser than before.")] * plan.looser
    for each in plan.limits:
        replay = await replaying.under(owner, agent.id, each.network.name, each.asset, each.limit)
        words += [f"{replay.summary} {replay.warning}".strip()] * bool(replay.verdicts)
    title = tr("Change {name}?", name=visible(agent.name))
    if not await form.confirm(
        Question(title, "\n".join(words), tr("Change"), facts=_diff(plan.lines))
    ):
        return None
    (applied,) = await applying.apply(owner, [plan], answers.progress)
    if applied.error:
        raise applied.error
    return applied.summary if applied.queued else None


def apply_template(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str | None:
        return await _change(form, agent, templates.find(session.owner, *answers.texts), answers)

    names = [template.name for template in templates.everything(session.owner)]
    options = tuple(wording.option(name, name) for name in names)
    form = Form(
        session,
        work,
        title=tr("Apply a template to {name}", name=visible(agent.name)),
        text=tr("It sets the limits of every wallet, and the brakes. You see what changes first."),
        fields=(Field(tr("Template"), text=names[0], options=options),),
        action=tr("Review"),
    )
    form.open()


def save_template(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str | None:
        template = await templates.of_agent(session.owner, agent, *answers.texts)
        if old := templates.named(session.owner, template.name):
            facts = _diff([(old.name, "; ".join(old.lines), "; ".join(template.lines))])
            if not await form.confirm(Question(tr("Replace it?"), "", tr("Replace"), facts=facts)):
                return None
        templates.save(session.owner, template.name, template)
        return wording.lines(*template.lines)

    form = Form(
        session,
        work,
        title=tr("Save as a template"),
        text=tr(
            "Keeps the limits and brakes of {name}, to give to other agents.",
            name=visible(agent.name),
        ),
        fields=(Field(tr("Name")),),
        action=tr("Save"),
        done=tr("Template saved"),
    )
    form.open()


def remove_template(session: Session, name: str) -> None:
    async def work(_answers: Answers) -> None:
        templates.save(session.owner, name, None)

    title, text = (
        tr("Remove {name}?", name=name),
        tr("Agents keep the limits and brakes that it gave them."),
    )
    Form(session, work, title=title, text=text, action=tr("Remove"), tone="danger").open()


def edit_brakes(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str | None:
        wanted = Brakes(*map(Rule.parse, answers.texts))
        return await _change(form, agent, Template("", brakes=wanted), answers)

    hints = {
        Brake.BURST: tr("Payments that need no approval."),
        Brake.FAILURES: tr("Payments that fail."),
        Brake.NEAR_LIMIT: tr("Payments of nine tenths of its limit for one payment, or more."),
    }
    rules = brakes.of(session.owner, agent).rules
    form = Form(
        session,
        work,
        title=tr("Brakes of {name}", name=visible(agent.name)),
        text=tr(
            "It is frozen when it goes past one of these. Write them like 20 in 10min, or off."
        ),
        fields=tuple(Field(each.label, hints[each], str(rule)) for each, rule in rules.items()),
        action=tr("Review"),
    )
    form.open()


def raise_limit(
    session: Session, agent: Agent, network: str, asset: Asset, holding: Holding, *typed: str
) -> None:
    async def work(answers: Answers) -> None:
        wanted = raising.Raise.parse(asset, holding.usual, *answers.texts)
        facts = _diff([(asset.symbol, holding.limit.describe(asset), wanted.after)])
        text = tr("Then it is back to: {terms}.", terms=holding.usual.describe(asset))
        if await form.confirm(Question(tr("Raise this limit?"), text, tr("Raise"), facts=facts)):
            await raising.start(session.owner, agent.id, network, wanted, answers.progress)

    form = Form(
        session,
        work,
        title=tr(
            "Raise the {symbol} limits of {name} for a while",
            symbol=asset.symbol,
            name=visible(agent.name),
        ),
        text=tr("The raise lapses by itself, even with Corral shut. You can end it sooner."),
        fields=(
            Field(tr("{symbol} per payment", symbol=asset.symbol), text=typed[0]),
            Field(
                tr("{symbol} per period", symbol=asset.symbol),
                tr("That is, {span}.", span=holding.usual.span),
                typed[1],
            ),
            Field(
                tr("For"), tr("{time} at most.", time=wording.duration(raising.LONGEST)), "1 hour"
            ),
        ),
        action=tr("Review"),
    )
    form.open()


def end_raise(session: Session, agent_id: str, network: str, asset: Asset, held: Holding) -> None:
    async def work(answers: Answers) -> None:
        await raising.end(session.owner, agent_id, network, asset, answers.progress)

    Form(
        session,
        work,
        title=tr("End the raise now?"),
        text=tr(
            "Before: {terms}\nAfter: {terms2}\n\nWhat it has spent meanwhile still counts.",
            terms=held.limit.describe(asset),
            terms2=held.usual.describe(asset),
        ),
        action=tr("End the raise"),
    ).open()


def edit_ceiling(session: Session, symbol: str) -> None:
    owner = session.owner

    async def work(answers: Answers) -> None:
        new = ceilings.Ceiling.parse(owner, *answers.texts)
        name = new.asset.symbol
        facts = _diff([(name, ceilings.everything(owner).get(name, tr("none")), new)])
        if await form.confirm(
            Question(tr("Set this ceiling?"), "", tr("Set ceiling"), facts=facts)
        ):
            ceilings.save(owner, name, new)

    old = ceilings.everything(owner).get(symbol)
    assets = (asset for network in session.networks() for asset in wording.assets(network))
    symbols = [symbol] if old else list(dict.fromkeys(asset.symbol for asset in assets))
    form = Form(
        session,
        work,
        title=tr("A ceiling for the fleet"),
        text=tr(
            "An alarm sounds when all your agents together spend more, with or without your "
            "approval. It stops nothing."
        ),
        fields=(
            Field(
                tr("Asset"), text=symbols[0], options=tuple(wording.option(s, s) for s in symbols)
            ),
            Field(tr("Amount"), text=old.asset.plain(old.limit.per_period) if old else ""),
            Field(tr("Period"), text=format_duration(old.limit.period) if old else "1 day"),
        ),
        action=tr("Review"),
    )
    form.open()


def remove_ceiling(session: Session, symbol: str) -> None:
    async def work(_answers: Answers) -> None:
        ceilings.save(session.owner, symbol, None)

    text = tr(
        "Before: {ceiling}\nAfter: no alarm, whatever is spent",
        ceiling=ceilings.find(session.owner, symbol),
    )
    title = tr("Remove the {symbol} ceiling?", symbol=symbol)
    Form(session, work, title=title, text=text, action=tr("Remove"), tone="danger").open()


def deny_many(session: Session, requests: list[Request], title: str) -> None:
    async def work(answers: Answers) -> None:
        denied = await triage.deny_all(session.owner, requests, *answers.texts)
        if denied.failures:
            raise CorralError("not_denied", denied.summary)

    Form(
        session,
        work,
        title=title,
        text=tr("None of them will be paid. Any that arrive from now on will still wait for you."),
        fields=(
            Field(tr("Reason"), tr("Optional. The agent is told, so that it can change course.")),
        ),
        action=trn("Deny {n} request", "Deny {n} requests", len(requests)),
        tone="danger",
    ).open()
