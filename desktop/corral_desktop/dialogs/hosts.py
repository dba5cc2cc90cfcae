"""Reaching a host from a dialog, and the upkeep of what was deployed there."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from contextlib import aclosing
from typing import Any, TypeVar

from corral.hosts.interface import Host
from corral.hosts.leasing import landlord_of, provider_of
from corral.hosts.loader import Prompts
from corral.hosts.sandbox import is_sandbox
from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner.deploy import upkeep as deploy_upkeep
from corral.owner.deploy.records import Deployment
from corral.owner.leases.records import USUAL, Terms
from corral.owner.leases.renting import open_host
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs import leasing
from corral_desktop.dialogs.base import Answers, Dialog, Form, Question
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress

T = TypeVar("T")


def reach(dialog: Dialog, address: str, python: str, terms: Terms = USUAL) -> aclosing[Host]:
    """Whatever the host needs from the owner is asked in `dialog`."""

    async def trust(host: str, fingerprint: str) -> bool:
        text = tr(
            "This computer has never met {host}. Compare its key's fingerprint with what its "
            "provider shows. If they differ, someone else is answering.",
            host=visible(host),
        )
        return await dialog.confirm(
            Question(tr("Is this the right server?"), text, tr("It matches"), code=fingerprint)
        )

    async def secret(prompt: str) -> str | None:
        title, text = (
            visible(prompt.rstrip(": ")),
            tr("It is used for this task only, and not kept."),
        )
        return await dialog.ask(Question(title, text, tr("Continue"), secret=True))

    return open_host(dialog.owner, address, Prompts(trust, secret), python, terms)


def label(address: str) -> str:
    if is_sandbox(address):
        return tr("The sandbox on this computer")
    if landlord := landlord_of(address):
        if provider := provider_of(address):
            return tr(
                "A lease on {label}, from {provider}",
                label=landlord.label,
                provider=visible(provider),
            )
        return tr("A lease on {label}, from its best offer", label=landlord.label)
    return tr("This computer") if address == "local" else visible(address)


def options(session: Session, agent: Agent, *, stay: bool) -> list[dict[str, str]]:
    """Where an agent could go, the likeliest first. With `stay`, also where it was."""
    own = agent.place.host if agent.place else ""
    server, local = wording.option("server", tr("A server, over SSH")), sys.platform == "linux"
    if is_sandbox(own):
        return [wording.option("local", label(own)), server]
    landlord = landlord_of(own)
    usual = [each for each in leasing.OPTIONS if landlord and each["value"] == landlord.name]
    return [
        *(
            usual
            or [wording.option("own", tr("{own}, where it was", own=label(own)))]
            * bool(stay and own)
        ),
        server,
        *[wording.option("local", label("local"))] * (local and own != "local"),
        *(each for each in leasing.OPTIONS if each not in usual),
    ]


def chosen(typed: dict[str, Any]) -> tuple[str, str]:
    """The address and the Python for one of `options` that is no lease. Empty: the agent's own."""
    if typed["host"] != "server":
        return "local" if typed["host"] == "local" else "", ""
    if not typed["server"].strip():
        raise CorralError("no_host", tr("Name the server, as user@host."))
    return typed["server"].strip(), typed["python"].strip()


async def step_through(
    dialog: Dialog, steps: list[str], work: Callable[[Progress], Coroutine[Any, Any, T]]
) -> T | None:
    """For `StepList.qml`. Closing the window cuts `work` off, so it must be resumable."""

    def advance(step: str) -> None:
        if step in steps:
            dialog.show(done=steps.index(step))

    dialog.show(steps=steps, done=0, progress="")
    task = dialog.session.watch(work(advance))
    await asyncio.wait([task])
    if task.cancelled():
        return None
    result = task.result()
    dialog.show(done=len(steps))
    return result


def _removed(removed: deploy_upkeep.Removed) -> str:
    return visible(
        "\n".join([tr("{name} is removed.", name=removed.name), *removed.notes]), lines=True
    )


def upgrade(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str:
        place = deploy_upkeep.placement(session.owner, agent.id)
        answers.progress(tr("Reaching its host"))
        async with reach(form, place.host, place.python) as host:
            done = await deploy_upkeep.upgrade(session.owner, host, agent.id, answers.progress)
        return done.summary

    form = Form(
        session,
        work,
        title=tr("Upgrade {name}?", name=visible(agent.name)),
        text=tr(
            "Its host gets this computer's version of Corral, and its daemon is started if it has "
            "stopped. If the new version does not answer, the old one runs again."
        ),
        action=tr("Upgrade now"),
    )
    form.open()


def remove(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str | None:
        owner, choices = session.owner, {"withdraw": True, "delete_workspace": answers.option}
        place = deploy_upkeep.placement(owner, agent.id)
        answers.progress(tr("Checking its wallets"))
        effects = await deploy_upkeep.review_removal(owner, agent.id, **choices)
        question = Question(
            tr("This cannot be undone"), "\n".join(effects), tr("Remove"), tone="danger"
        )
        if not await form.confirm(question):
            return None
        async with reach(form, place.host, place.python) as host:
            done = await deploy_upkeep.remove(owner, host, agent.id, answers.progress, **choices)
        return _removed(done)

    form = Form(
        session,
        work,
        title=tr("Remove {name}?", name=visible(agent.name)),
        text=tr(
            "Its wallets are frozen, their money goes to your own address, and it is taken off its "
            "host."
        ),
        option=tr("Delete its workspace too, for good"),
        action=tr("Review"),
    )
    form.open()


def abandon(session: Session, deployment: Deployment) -> None:
    async def work(answers: Answers) -> str:
        if answers.option:
            return _removed(await deploy_upkeep.abandon(session.owner, None, deployment))
        answers.progress(tr("Reaching its host"))
        async with reach(form, deployment.host, deployment.python) as host:
            done = await deploy_upkeep.abandon(session.owner, host, deployment, answers.progress)
        return _removed(done)

    form = Form(
        session,
        work,
        title=tr("Abandon {name}?", name=visible(deployment.plan.name)),
        text=tr(
            "What it made on {host} is undone, and what you paid into its wallet goes back to your "
            "own address.",
            host=visible(deployment.host),
        ),
        option=tr("The host is gone: undo nothing, and only drop this from the list"),
        action=tr("Abandon it"),
        tone="danger",
    )
    form.open()
