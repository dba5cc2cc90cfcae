"""A starter in a dstack enclave: its compose file, naming it, and its attestation."""

import asyncio
from pathlib import Path

from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner.records import Agent
from corral.owner.recovery import enclave, starter
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form, Question
from corral_desktop.dialogs.life_forms import given_terms, term_fields
from corral_desktop.language import tr
from corral_desktop.session import Session

_IMAGE = Field(
    tr("Image"), tr("Yours, built from packaging/Containerfile."), placeholder="NAME@sha256:…"
)


def _write(file: str, text: str) -> None:
    try:
        with Path(file).expanduser().open("x", encoding="utf-8", newline="\n") as new:
            new.write(text)
    except (OSError, ValueError) as error:
        message = tr(
            "The file could not be made. Choose a new name, in a folder that you can write to."
        )
        raise CorralError("storage", message, str(error)) from None


def save_compose(session: Session, _agent: Agent) -> None:
    async def work(answers: Answers) -> str:
        image, file = answers.texts
        await asyncio.to_thread(_write, file.strip(), enclave.compose_file(session.owner, image))
        return enclave.NEXT

    Form(
        session,
        work,
        title=tr("A compose file for dstack"),
        text=tr(
            "A starter in an enclave gets its key there, and anyone can press its Start for the "
            "bounty. {caveat}",
            caveat=enclave.CAVEAT,
        ),
        fields=(_IMAGE, Field(tr("Save as"), placeholder="docker-compose.yaml", browse="save")),
        action=tr("Save it"),
        done=tr("The compose file is saved"),
    ).open()


def name_starter(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str | None:
        owner, (terms, logins) = session.owner, given_terms(answers.texts[2:])
        found = await enclave.examine(owner, *answers.texts[:2])
        text = "\n\n".join([enclave.CHECKED, enclave.UNCHECKED, f"{starter.TRUST} {starter.WAITS}"])
        facts = wording.facts(found.facts)
        if not await form.confirm(
            Question(tr("Trust this starter?"), text, tr("Trust it"), facts=facts)
        ):
            return None
        done = await starter.name(owner, agent.id, found, terms, logins, answers.progress)
        return visible(done.summary)

    page = Field(
        tr("Its page"), tr("From your dstack provider."), placeholder="https://ID-7421.GATEWAY"
    )
    form = Form(
        session,
        work,
        title=tr("Name an enclave starter for {name}", name=visible(agent.name)),
        text=tr("Deploy its compose file first. {caveat}", caveat=enclave.CAVEAT),
        fields=(page, _IMAGE, *term_fields(session, agent)),
        action=tr("Review"),
    )
    form.open()


def attest(session: Session, agent: Agent) -> None:
    async def work(_answers: Answers) -> str:
        found = await enclave.of_agent(session.owner, agent.id)
        facts = "\n".join(f"{label}: {value}" for label, value in found.facts.items())
        return "\n\n".join([facts, enclave.CHECKED, enclave.UNCHECKED])

    Form(
        session,
        work,
        title=tr("Check the attestation"),
        text=tr("Corral asks the starter for its quote, and compares that with what you named."),
        action=tr("Check it"),
        done=tr("It is the starter that you named"),
    ).open()
