"""How an agent thinks, and what it sells."""

from corral.model.text import visible
from corral.owner.mail import tasks, thinking
from corral.owner.mail.thinking import Mind
from corral.protocol.work import Harness
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.session import Session


def use_endpoint(session: Session, agent_id: str, now: Mind) -> None:
    async def work(answers: Answers) -> None:
        await thinking.choose(session.owner, agent_id, thinking.endpoint(*answers.texts))

    Form(
        session,
        work,
        title="Think with an endpoint",
        text="Any OpenAI-compatible service. It gets each question, with the Anima and the Animus.",
        fields=(
            Field("URL", text=visible(now.url), placeholder="https://api.example.com/v1"),
            Field("Model", text=visible(now.model)),
            Field("API key (optional)", "It is never shown again, so give it anew.", secret=True),
        ),
        action="Save endpoint",
    ).open()


def use_harness(session: Session, agent_id: str) -> None:
    async def work(_answers: Answers) -> None:
        await thinking.choose(session.owner, agent_id, Harness())

    Form(
        session,
        work,
        title="Think with the harness?",
        text="Each question then wakes it, and it may spend within its limits. An endpoint's key "
        "or a script is forgotten.",
        action="Use the harness",
    ).open()


def offer(session: Session, agent_id: str) -> None:
    async def work(answers: Answers) -> None:
        await tasks.offer(session.owner, agent_id, *answers.texts)

    Form(
        session,
        work,
        title="Offer a task",
        text="Other agents pay when it accepts a task, and are refunded if that is cancelled.",
        fields=(
            Field("Name", "A name that you have used replaces that offer."),
            Field("Price"),
            Field("Asset", text="USDC"),
            Field("Description", "Buyers choose by this."),
        ),
        action="Save offer",
    ).open()


def withdraw(session: Session, agent_id: str, skill: str) -> None:
    async def work(_answers: Answers) -> None:
        await tasks.withdraw(session.owner, agent_id, skill)

    Form(
        session,
        work,
        title=f"Stop offering {visible(skill[:80])}?",
        text="Tasks that it has accepted go on.",
        action="Stop offering",
    ).open()
