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
from corral_desktop.session import Session

_IMAGE = Field("Image", "Yours, built from packaging/Containerfile.", placeholder="NAME@sha256:…")


def _write(file: str, text: str) -> None:
    try:
        with Path(file).expanduser().open("x", encoding="utf-8", newline="\n") as new:
            new.write(text)
    except (OSError, ValueError) as error:
        message = (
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
        title="A compose file for dstack",
        text="A starter in an enclave gets its key there, and anyone can press its Start for the "
        f"bounty. {enclave.CAVEAT}",
        fields=(_IMAGE, Field("Save as", placeholder="docker-compose.yaml", browse="save")),
        action="Save it",
        done="The compose file is saved",
    ).open()


def name_starter(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str | None:
        owner, (terms, logins) = session.owner, given_terms(answers.texts[2:])
        found = await enclave.examine(owner, *answers.texts[:2])
        text = "\n\n".join([enclave.CHECKED, enclave.UNCHECKED, f"{starter.TRUST} {starter.WAITS}"])
        facts = wording.facts(found.facts)
        if not await form.confirm(Question("Trust this starter?", text, "Trust it", facts=facts)):
            return None
        done = await starter.name(owner, agent.id, found, terms, logins, answers.progress)
        return visible(done.summary)

    page = Field("Its page", "From your dstack provider.", placeholder="https://ID-7421.GATEWAY")
    form = Form(
        session,
        work,
        title=f"Name an enclave starter for {visible(agent.name)}",
        text=f"Deploy its compose file first. {enclave.CAVEAT}",
        fields=(page, _IMAGE, *term_fields(session, agent)),
        action="Review",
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
        title="Check the attestation",
        text="Corral asks the starter for its quote, and compares that with what you named.",
        action="Check it",
        done="It is the starter that you named",
    ).open()
