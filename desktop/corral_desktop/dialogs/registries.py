"""The questions about registries and tokens. The Identity tab has loaded their use cases."""

from PySide6.QtCore import Slot

from corral.model.errors import CorralError
from corral.model.networks import XAH
from corral.model.registry import Entry, Registry, Status
from corral.model.text import visible
from corral.owner.records import Agent
from corral.owner.xahau import accounts
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Dialog, Field, Form, Question
from corral_desktop.language import later, tr, trn
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress

MARKS = {
    Status.CLAIMED: wording.Mark(tr("Not confirmed"), "circle-question-mark", "caution"),
    Status.CONFIRMED: wording.Mark(tr("Confirmed"), "badge-check", "ok"),
    Status.SUCCEEDED: wording.Mark(tr("Has a successor"), "arrow-right", "muted"),
}
_VOUCHING = tr("You say in public, for a network fee, that this agent is yours.")
_LISTED = 50


async def _offer_permanence(dialog: Dialog, found: Registry, title: str) -> Registry:
    from corral.owner.xahau import registry

    facts = (
        {"label": tr("Registry"), "text": found.address},
        {
            "label": tr("If you cancel"),
            "text": tr("It works as it is. You can decide later, under Browse."),
        },
    )
    text = tr("{permanence}\n\nThis can never be undone.", permanence=registry.PERMANENCE)
    if not await dialog.confirm(
        Question(title, text, tr("Disable for good"), "danger", facts=facts)
    ):
        return found
    return await registry.make_permanent(dialog.owner, found.address, found.network)


def install(session: Session, network: str) -> None:
    from corral.owner.xahau import registry

    async def work(answers: Answers) -> str | None:
        fee = XAH.parse(answers.texts[0])
        cost = XAH.show(await registry.install_cost(session.owner, network))
        text = tr(
            "It takes about {cost} from your address. Each agent then pays {amount}.",
            cost=cost,
            amount=XAH.show(fee),
        )
        if not await form.confirm(
            Question(tr("Install a registry?"), text, tr("Pay about {cost}", cost=cost))
        ):
            return None
        found = await registry.install(session.owner, network, fee, answers.progress)
        answers.progress(tr("Disabling its master key"))  # shown only after a yes
        found = await _offer_permanence(form, found, tr("Installed. Make it permanent?"))
        return tr(
            "Your registry is at {address}. {trust}", address=found.address, trust=found.trust
        )

    form = Form(
        session,
        work,
        title=tr("Install a registry"),
        text=tr(
            "A registry is an account with a Hook. Any agent can enter itself there, and gets the "
            "token that holds its identity and its memory."
        ),
        fields=(Field(tr("Fee to register, in XAH"), text=XAH.plain(registry.DEFAULT_FEE)),),
        action=tr("Review"),
    )
    form.open()


def register(session: Session, agent: Agent, network: str) -> None:
    from corral.owner.xahau import registry

    async def work(answers: Answers) -> None:
        answers.progress(tr("Reading the registry"))
        address, about = answers.texts
        quote = await registry.quote(session.owner, agent.id, address, about, network)
        if await form.confirm(
            Question(
                tr("Register {name}?", name=visible(agent.name)),
                quote.summary,
                tr("Pay {amount}", amount=XAH.show(quote.cost)),
            )
        ):
            answers.progress(tr("Registering"))
            await registry.register(session.owner, quote, answers.progress)

    title = tr("Register {name}", name=visible(agent.name))
    fields = (
        Field(
            tr("Registry"),
            tr("Its address. Empty: the one that you last used or installed."),
            placeholder="r…",
        ),
        Field(tr("Description"), tr("Optional. Anyone can read it.")),
    )
    form = Form(session, work, title=title, fields=fields, action=tr("Review"))
    form.open()


def confirm(session: Session, found: Registry, entry: Entry) -> None:
    from corral.owner.xahau import registry

    async def work(answers: Answers) -> None:
        answers.progress(tr("Confirming"))
        await registry.confirm(session.owner, entry.agent, found.address, found.network)

    title = tr("Confirm {name}?", name=visible(entry.name or entry.agent))
    Form(session, work, title=title, text=_VOUCHING, action=tr("Confirm")).open()


def mend(session: Session, agent: Agent) -> None:
    from corral.owner.xahau import remarks

    async def work(answers: Answers) -> str | None:
        answers.progress(tr("Reading the token's history"))
        offer = await remarks.last_good(session.owner, agent.id)
        if not offer.trouble:
            return offer.summary
        if not await form.confirm(
            Question(tr("Write it back?"), offer.summary, tr("Write it back"))
        ):
            return None
        answers.progress(tr("Writing it back"))
        await remarks.restore(session.owner, agent.id)
        return tr("The last good state is on the token again.")

    text = tr("If the memory was overwritten or rolled back, you are offered its last good state.")
    form = Form(
        session, work, title=tr("Check the ledger's history"), text=text, action=tr("Check")
    )
    form.open()


class Browser(Dialog):
    """A whole registry, or one agent in whichever holds it."""

    source = "dialogs/RegistryDialog.qml"

    def __init__(self, session: Session, network: str, address: str) -> None:
        super().__init__(session)
        self._network = network
        self._found: Registry | None = None
        self.show(address=address, text="", entries=[], changeable=False)
        if address:
            self.look(address, "")

    @Slot(str, str)
    def look(self, address: str, agent: str) -> None:
        self.run(lambda _progress: self._read(address, agent), tr("Reading the registry"))

    async def _read(self, address: str, agent: str) -> None:
        from corral.owner.xahau import registry

        self._asked = address, agent
        try:
            if agent.strip():
                found, entry = await registry.look_up(self.owner, agent, address, self._network)
                entries: tuple[Entry, ...] = (entry,)
            else:
                found = await registry.browse(self.owner, address, self._network)
                entries = found.entries
        except CorralError:
            self.show(text="", entries=[], changeable=False)
            raise
        self._found, own = found, accounts.address(self.owner)
        notes = {
            tr(
                "{address} asks {amount} to register. {trust}",
                address=found.address,
                amount=XAH.show(found.fee),
                trust=found.trust,
            ): True,
            trn("It holds {n} agent.", "It holds {n} agents.", len(entries)): not agent.strip(),
            tr("These are the first {listed}; look up any other.", listed=_LISTED): len(entries)
            > _LISTED,
            trn(
                "Corral cannot read {n} record.",
                "Corral cannot read {n} records.",
                found.unreadable,
            ): found.unreadable,
        }
        self.show(
            text=" ".join(note for note, applies in notes.items() if applies),
            entries=[_listed(entry, own) for entry in entries[:_LISTED]],
            changeable=not found.permanent,
        )

    @Slot(str)
    def vouch(self, agent: str) -> None:
        from corral.owner.xahau import registry

        async def work(_progress: Progress) -> None:
            if self._found and await self.confirm(
                Question(tr("Confirm {agent}?", agent=agent), _VOUCHING, tr("Confirm"))
            ):
                await registry.confirm(self.owner, agent, self._found.address, self._network)
                await self._read(*self._asked)

        self.run(work, tr("Confirming"))

    @Slot()
    def makePermanent(self) -> None:
        async def work(_progress: Progress) -> None:
            if self._found:
                await _offer_permanence(self, self._found, tr("Make this registry permanent?"))
                await self._read(*self._asked)

        self.run(work, tr("Disabling its master key"))


def _listed(entry: Entry, own: str) -> dict[str, object]:
    lines = [
        entry.agent if entry.name else "",
        (tr("Owner: you.") if entry.owner == own else tr("Owner: {owner}.", owner=entry.owner))
        + f" {entry.ownership}.",
        entry.descriptor
        and tr("It says, unverified: “{descriptor}”", descriptor=visible(entry.descriptor)),
    ]
    return wording.entry(
        visible(entry.name or entry.agent),
        "\n".join(filter(None, lines)),
        key=entry.agent,
        badge=MARKS[entry.status].status,
        tone=MARKS[entry.status].tone,
        actions=(later("Confirm"),) * (entry.owner == own and entry.status is Status.CLAIMED),
    )
