"""Setting mail up, names and their keys, and a first message.

The use cases are slow to import, so each is imported only after `mail_views.load`.
"""

from collections.abc import Callable

from corral.model.text import visible
from corral.owner.mail import views as mail_views
from corral.owner.records import Agent
from corral.stores.spec import parse_store
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.dialogs.stores import login
from corral_desktop.language import tr
from corral_desktop.session import Session


class SetUpMail(Form):
    source = "dialogs/MailSetupDialog.qml"

    def __init__(self, session: Session) -> None:
        super().__init__(session, self._set_up, title=tr("Set up mail"), action=tr("Set up mail"))
        choices = [each for each in session.networks() if each.ledger == "evm"]
        choices.sort(key=lambda each: (each.name != "sepolia", not each.testnet))
        self.show(networks=list(wording.networks(choices)), account=session.address)

    async def _set_up(self, answers: Answers) -> str:
        await mail_views.load()
        from corral.owner.mail import names

        network, parent, store, key_id, secret, registry, inbox, wrapper = map(
            str.strip, answers.texts
        )
        settings = names.mail_network(
            self.owner,
            network,
            registry=registry,
            inbox=inbox,
            wrapper=wrapper,
            store=parse_store(store) if store else None,
        )
        done = await names.set_up(
            self.owner,
            settings,
            parent,
            credentials=login(key_id, secret),
            progress=answers.progress,
        )
        return wording.lines(done.summary, *done.warnings)


def give_name(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str:
        await mail_views.load()
        from corral.owner.mail import names

        done = await names.give(session.owner, agent.id, answers.texts[0], answers.progress)
        return wording.lines(*done.warnings)

    parent = mail_views.overview(session.owner).parent
    label = "-".join(agent.name.lower().split())
    Form(
        session,
        work,
        title=tr("Name {name}", name=visible(agent.name)),
        text=tr(
            "The name is public, and the agent keeps it for good. Your account pays the network "
            "fees, and gives the agent a small float for the fees of its mail."
        ),
        fields=(Field(tr("Name"), tr("One word. It goes before .{parent}", parent=parent), label),),
        action=tr("Give it this name"),
    ).open()


def refill(session: Session, agent_id: str | None) -> None:
    async def work(answers: Answers) -> str:
        answers.progress(tr("Sending the fees"))
        await mail_views.load()
        from corral.owner.mail import names

        return wording.lines((await names.fund(session.owner, agent_id)).summary)

    Form(
        session,
        work,
        title=tr("Refill the fees for mail?"),
        text=tr("Your account tops the mail wallet up to the network's fee float."),
        action=tr("Refill now"),
    ).open()


def accept(session: Session, name: str, offered: str) -> None:
    async def work(answers: Answers) -> str:
        answers.progress(tr("Accepting the key"))
        await mail_views.load()
        from corral.owner.mail import names

        done = await names.accept(session.owner, name, offered)
        return wording.lines(done.summary, *done.warnings)

    Form(
        session,
        work,
        title=tr("Accept the new key of {name}?", name=visible(name)),
        text=tr(
            "Whoever holds it will read every biome of yours that this name is in. Ask its holder "
            "by some other way whether this is the new key's mark:\n\n{offered}",
            offered=offered,
        ),
        action=tr("Accept new key"),
        tone="danger",
    ).open()


def write(session: Session, sent: Callable[[str], None]) -> None:
    async def work(answers: Answers) -> None:
        answers.progress(tr("Sending it"))
        await mail_views.load()
        from corral.owner.mail import messages

        sent((await messages.send(session.owner, *answers.texts)).peer)

    Form(
        session,
        work,
        title=tr("Write to an agent"),
        text=tr("Any agent that speaks Hermes can get it. Each message costs a network fee."),
        fields=(
            Field(tr("To"), tr("An ENS name, or the name of one of your agents.")),
            Field(tr("Message")),
        ),
        action=tr("Send message"),
    ).open()
