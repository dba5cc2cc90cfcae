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
from corral_desktop.session import Session


def _diff(lines: Iterable[tuple[str, object, object]]) -> tuple[dict[str, str], ...]:
    return tuple(
        {"label": visible(label), "text": wording.lines(f"Before: {before}", f"After: {after}")}
        for label, before, after in lines
    )


async def _change(form: Form, agent: Agent, template: Template, answers: Answers) -> str | None:
    owner = form.owner
    (plan,) = await applying.plan(owner, [agent], template)
    if plan.error:
        raise plan.error
    if not plan.lines:
        return "It has these already."
    words = ["This is looser than before."] * plan.looser
    for each in plan.limits:
        replay = await replaying.under(owner, agent.id, each.network.name, each.asset, each.limit)
        words += [f"{replay.summary} {replay.warning}".strip()] * bool(replay.verdicts)
    title = f"Change {visible(agent.name)}?"
    if not await form.confirm(Question(title, "\n".join(words), "Change", facts=_diff(plan.lines))):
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
        title=f"Apply a template to {visible(agent.name)}",
        text="It sets the limits of every wallet, and the brakes. You see what changes first.",
        fields=(Field("Template", text=names[0], options=options),),
        action="Review",
    )
    form.open()


def save_template(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str | None:
        template = await templates.of_agent(session.owner, agent, *answers.texts)
        if old := templates.named(session.owner, template.name):
            facts = _diff([(old.name, "; ".join(old.lines), "; ".join(template.lines))])
            if not await form.confirm(Question("Replace it?", "", "Replace", facts=facts)):
                return None
        templates.save(session.owner, template.name, template)
        return wording.lines(*template.lines)

    form = Form(
        session,
        work,
        title="Save as a template",
        text=f"Keeps the limits and brakes of {visible(agent.name)}, to give to other agents.",
        fields=(Field("Name"),),
        action="Save",
        done="Template saved",
    )
    form.open()


def remove_template(session: Session, name: str) -> None:
    async def work(_answers: Answers) -> None:
        templates.save(session.owner, name, None)

    title, text = f"Remove {name}?", "Agents keep the limits and brakes that it gave them."
    Form(session, work, title=title, text=text, action="Remove", tone="danger").open()


def edit_brakes(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str | None:
        wanted = Brakes(*map(Rule.parse, answers.texts))
        return await _change(form, agent, Template("", brakes=wanted), answers)

    hints = {
        Brake.BURST: "Payments that need no approval.",
        Brake.FAILURES: "Payments that fail.",
        Brake.NEAR_LIMIT: "Payments of nine tenths of its limit for one payment, or more.",
    }
    rules = brakes.of(session.owner, agent).rules
    form = Form(
        session,
        work,
        title=f"Brakes of {visible(agent.name)}",
        text="It is frozen when it goes past one of these. Write them like 20 in 10min, or off.",
        fields=tuple(Field(each.label, hints[each], str(rule)) for each, rule in rules.items()),
        action="Review",
    )
    form.open()


def raise_limit(
    session: Session, agent: Agent, network: str, asset: Asset, holding: Holding, *typed: str
) -> None:
    async def work(answers: Answers) -> None:
        wanted = raising.Raise.parse(asset, holding.usual, *answers.texts)
        facts = _diff([(asset.symbol, holding.limit.describe(asset), wanted.after)])
        text = f"Then it is back to: {holding.usual.describe(asset)}."
        if await form.confirm(Question("Raise this limit?", text, "Raise", facts=facts)):
            await raising.start(session.owner, agent.id, network, wanted, answers.progress)

    form = Form(
        session,
        work,
        title=f"Raise the {asset.symbol} limits of {visible(agent.name)} for a while",
        text="The raise lapses by itself, even with Corral shut. You can end it sooner.",
        fields=(
            Field(f"{asset.symbol} per payment", text=typed[0]),
            Field(f"{asset.symbol} per period", f"That is, {holding.usual.span}.", typed[1]),
            Field("For", f"{format_duration(raising.LONGEST)} at most.", "1 hour"),
        ),
        action="Review",
    )
    form.open()


def end_raise(session: Session, agent_id: str, network: str, asset: Asset, held: Holding) -> None:
    async def work(answers: Answers) -> None:
        await raising.end(session.owner, agent_id, network, asset, answers.progress)

    Form(
        session,
        work,
        title="End the raise now?",
        text=f"Before: {held.limit.describe(asset)}\nAfter: {held.usual.describe(asset)}\n\n"
        "What it has spent meanwhile still counts.",
        action="End the raise",
    ).open()


def edit_ceiling(session: Session, symbol: str) -> None:
    owner = session.owner

    async def work(answers: Answers) -> None:
        new = ceilings.Ceiling.parse(owner, *answers.texts)
        name = new.asset.symbol
        facts = _diff([(name, ceilings.everything(owner).get(name, "none"), new)])
        if await form.confirm(Question("Set this ceiling?", "", "Set ceiling", facts=facts)):
            ceilings.save(owner, name, new)

    old = ceilings.everything(owner).get(symbol)
    assets = (asset for network in session.networks() for asset in wording.assets(network))
    symbols = [symbol] if old else list(dict.fromkeys(asset.symbol for asset in assets))
    form = Form(
        session,
        work,
        title="A ceiling for the fleet",
        text="An alarm sounds when all your agents together spend more, with or without your "
        "approval. It stops nothing.",
        fields=(
            Field("Asset", text=symbols[0], options=tuple(wording.option(s, s) for s in symbols)),
            Field("Amount", text=old.asset.plain(old.limit.per_period) if old else ""),
            Field("Period", text=format_duration(old.limit.period) if old else "1 day"),
        ),
        action="Review",
    )
    form.open()


def remove_ceiling(session: Session, symbol: str) -> None:
    async def work(_answers: Answers) -> None:
        ceilings.save(session.owner, symbol, None)

    text = f"Before: {ceilings.find(session.owner, symbol)}\nAfter: no alarm, whatever is spent"
    title = f"Remove the {symbol} ceiling?"
    Form(session, work, title=title, text=text, action="Remove", tone="danger").open()


def deny_many(session: Session, requests: list[Request], what: str) -> None:
    async def work(answers: Answers) -> None:
        denied = await triage.deny_all(session.owner, requests, *answers.texts)
        if denied.failures:
            raise CorralError("not_denied", denied.summary)

    Form(
        session,
        work,
        title=f"Deny {what}?",
        text="None of them will be paid. Any that arrive from now on will still wait for you.",
        fields=(Field("Reason", "Optional. The agent is told, so that it can change course."),),
        action=f"Deny {len(requests)} requests",
        tone="danger",
    ).open()
