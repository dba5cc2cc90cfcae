"""The short questions about an agent's pulse and its starter."""

from contextlib import nullcontext

from corral.model.errors import CorralError
from corral.model.life import Rhythm
from corral.model.stores import Credentials
from corral.model.text import format_duration, parse_duration, visible
from corral.owner.memory import checkpoints
from corral.owner.memory import stores as memory_stores
from corral.owner.records import Agent
from corral.owner.recovery import pulse as recovery_pulse
from corral.owner.recovery import recovering, starter
from corral.owner.recovery import sites as recovery_sites
from corral_desktop import wording
from corral_desktop.dialogs import hosts, stores
from corral_desktop.dialogs.base import Answers, Field, Form, Question
from corral_desktop.language import tr
from corral_desktop.session import Session


def set_pace(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> None:
        rhythm = Rhythm(*map(parse_duration, answers.texts)).checked()
        cost = await recovery_pulse.cost(session.owner, agent.id, rhythm)
        text = tr(
            "It will have {description}. {summary}",
            description=rhythm.description,
            summary=cost.summary,
        )
        if await form.confirm(Question(tr("Set this pace?"), text, tr("Set the pace"))):
            await recovery_pulse.set_rhythm(session.owner, agent.id, rhythm, answers.progress)

    every, after = map(format_duration, (agent.rhythm.every, agent.rhythm.stopped_after))
    form = Form(
        session,
        work,
        title=tr("Change the pulse"),
        fields=(
            Field(
                tr("Beat every"),
                tr("Each beat costs a fee. Recover is offered once two are missed."),
                every,
            ),
            Field(tr("Stopped after"), tr("Without a beat. A starter waits this long."), after),
        ),
        action=tr("Review"),
    )
    form.open()


def term_fields(session: Session, agent: Agent) -> tuple[Field, ...]:
    """Three of terms, then three of a login if any store may need one."""
    wallet = recovery_sites.pulse_wallet(session.owner, agent.id)
    network, old = session.owner.network(wallet.network), agent.starter
    coin, reserve = network.coin, old.reserve if old else network.fee_float
    terms = (
        Field(
            tr("Reserve in {symbol}", symbol=coin.symbol),
            tr("For the new daemon's fees."),
            coin.plain(reserve),
        ),
        Field(
            tr("Bounty in {symbol}", symbol=coin.symbol), text=coin.plain(old.bounty if old else 0)
        ),
        Field(
            tr("Bounty goes to"),
            text=old.bounty_to if old else "",
            placeholder=tr("Your own address"),
        ),
    )
    remote = tuple(
        wording.option(each.name, each.name)
        for each in memory_stores.listed(session.owner)
        if each.written_by == "daemons" and each.kind != "folder"
    )
    if not remote:
        return terms
    return (
        *terms,
        Field(tr("Store that it reads"), text=remote[0]["value"], options=remote),
        Field(
            tr("Its access key or user"),
            tr("Give it a login that can only read. Yours is never sent."),
        ),
        Field(tr("Its secret or token"), secret=True),
    )


def given_terms(texts: list[str]) -> tuple[starter.Terms, dict[str, Credentials]]:
    login = stores.login(*texts[4:]) if texts[4:] else None
    return starter.Terms(*(text.strip() for text in texts[:3])), {texts[3]: login} if login else {}


def name_starter(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str | None:
        address, python, code = (text.strip() for text in answers.texts[:3])
        owner, (terms, logins) = session.owner, given_terms(answers.texts[3:])
        if bool(address) == bool(code):
            raise CorralError("no_host", tr("Give either a server or a pairing code."))
        trust = Question(
            tr("Trust this starter?"), f"{starter.TRUST}\n\n{starter.WAITS}", tr("Trust it")
        )
        if not await form.confirm(trust):
            return None
        place = recovering.choose_host(owner, agent.id, address, python)
        async with hosts.reach(form, *place) if address else nullcontext(code) as machine:
            done = await starter.name(owner, agent.id, machine, terms, logins, answers.progress)
        return visible(done.summary)

    demo = session.owner.store.settings.demo
    form = Form(
        session,
        work,
        title=tr("Name a starter for {name}", name=visible(agent.name)),
        fields=(
            Field(
                tr("Server"),
                tr("Not the agent's own machine."),
                "local" * demo,
                tr("user@host, or local"),
            ),
            Field(tr("Python (optional)"), placeholder=tr("The host's own")),
            Field(
                tr("Or a pairing code"), tr("Of a fresh daemon that you run yourself."), secret=True
            ),
            *term_fields(session, agent),
        ),
        action=tr("Review"),
    )
    form.open()


def arm_starter(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str:
        terms, logins = given_terms(answers.texts)
        done = await starter.arm(session.owner, agent.id, terms, logins, answers.progress)
        return visible(done.summary)

    Form(
        session,
        work,
        title=tr("Arm the starter"),
        text=tr("It gets today's stores and these terms, once it has opened a real checkpoint."),
        fields=term_fields(session, agent),
        action=tr("Arm it"),
    ).open()


def remove_starter(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str:
        place = agent.starter.site.place if agent.starter else None
        async with hosts.reach(form, place.host, place.python) if place else nullcontext() as host:
            notes = await starter.dismiss(session.owner, host, agent.id, answers.progress)
        return wording.lines(tr("The starter is removed."), *notes)

    form = Form(
        session,
        work,
        title=tr("Remove the starter?"),
        text=tr(
            "It is disarmed on the ledger, for a fee, and the reserve is free again. If the agent "
            "then stops, it waits for you."
        ),
        action=tr("Remove it"),
        tone="danger",
    )
    form.open()


def destroy(session: Session, agent: Agent, *, on_ledger: bool = False) -> None:
    """For an agent in a sandbox only. One with memory `on_ledger` can lose its backups too."""

    async def work(answers: Answers) -> None:
        assert agent.place
        await checkpoints.backup(session.owner, agent.id, answers.progress)
        answers.progress(tr("Destroying it"))
        async with hosts.reach(form, agent.place.host, "") as host:
            await host.remove(agent.place.slot, ())
        if answers.option:
            from corral.owner.memory import copies as memory_copies

            answers.progress(tr("Deleting its backups"))
            await memory_copies.erase(session.owner, agent.id)

    form = Form(
        session,
        work,
        title=tr("Destroy {name}'s machine?", name=visible(agent.name)),
        text=tr(
            "After one more checkpoint, its daemon is ended and its whole disk is deleted. Once it "
            "has missed two beats, Recover appears beside its name."
        ),
        option=tr("And all its backups, so that only its memory on Xahau is left") * on_ledger,
        action=tr("Destroy it"),
        tone="danger",
    )
    form.open()
