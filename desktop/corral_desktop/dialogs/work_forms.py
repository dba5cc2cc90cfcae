"""How an agent thinks, and what it sells."""

from corral.model.text import visible
from corral.owner.mail import tasks, thinking
from corral.owner.mail.thinking import Mind
from corral.protocol.work import Harness
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.language import tr
from corral_desktop.session import Session


def use_endpoint(session: Session, agent_id: str, now: Mind) -> None:
    async def work(answers: Answers) -> None:
        await thinking.choose(session.owner, agent_id, thinking.endpoint(*answers.texts))

    Form(
        session,
        work,
        title=tr("Think with an endpoint"),
        text=tr(
            "Any OpenAI-compatible service. It gets each question, with the Anima and the Animus."
        ),
        fields=(
            Field("URL", text=visible(now.url), placeholder="https://api.example.com/v1"),
            Field(tr("Model"), text=visible(now.model)),
            Field(
                tr("API key (optional)"),
                tr("It is never shown again, so give it anew."),
                secret=True,
            ),
        ),
        action=tr("Save endpoint"),
    ).open()


def use_harness(session: Session, agent_id: str) -> None:
    async def work(_answers: Answers) -> None:
        await thinking.choose(session.owner, agent_id, Harness())

    Form(
        session,
        work,
        title=tr("Think with the harness?"),
        text=tr(
            "Each question then wakes it, and it may spend within its limits. An endpoint's key or "
            "a script is forgotten."
        ),
        action=tr("Use the harness"),
    ).open()


def offer(session: Session, agent_id: str) -> None:
    async def work(answers: Answers) -> None:
        await tasks.offer(session.owner, agent_id, *answers.texts)

    Form(
        session,
        work,
        title=tr("Offer a task"),
        text=tr("Other agents pay when it accepts a task, and are refunded if that is cancelled."),
        fields=(
            Field(tr("Name"), tr("A name that you have used replaces that offer.")),
            Field(tr("Price")),
            Field(tr("Asset"), text="USDC"),
            Field(tr("Description"), tr("Buyers choose by this.")),
        ),
        action=tr("Save offer"),
    ).open()


def withdraw(session: Session, agent_id: str, skill: str) -> None:
    async def work(_answers: Answers) -> None:
        await tasks.withdraw(session.owner, agent_id, skill)

    Form(
        session,
        work,
        title=tr("Stop offering {skill}?", skill=visible(skill[:80])),
        text=tr("Tasks that it has accepted go on."),
        action=tr("Stop offering"),
    ).open()
