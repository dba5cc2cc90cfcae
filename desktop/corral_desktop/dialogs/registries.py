"""The questions about registries and tokens. The Identity tab has loaded their use cases."""

from PySide6.QtCore import Slot

from corral.model.errors import CorralError
from corral.model.networks import XAH
from corral.model.registry import Entry, Registry, Status
from corral.model.text import plural, visible
from corral.owner.records import Agent
from corral.owner.xahau import accounts
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Dialog, Field, Form, Question
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress

MARKS = {
    Status.CLAIMED: wording.Mark("Not confirmed", "circle-question-mark", "caution"),
    Status.CONFIRMED: wording.Mark("Confirmed", "badge-check", "ok"),
    Status.SUCCEEDED: wording.Mark("Has a successor", "arrow-right", "muted"),
}
_VOUCHING = "You say in public, for a network fee, that this agent is yours."
_LISTED = 50


async def _offer_permanence(dialog: Dialog, found: Registry, title: str) -> Registry:
    from corral.owner.xahau import registry

    facts = (
        {"label": "Registry", "text": found.address},
        {
            "label": "If you cancel",
            "text": "It works as it is. You can decide later, under Browse.",
        },
    )
    text = f"{registry.PERMANENCE}\n\nThis can never be undone."
    if not await dialog.confirm(Question(title, text, "Disable for good", "danger", facts=facts)):
        return found
    return await registry.make_permanent(dialog.owner, found.address, found.network)


def install(session: Session, network: str) -> None:
    from corral.owner.xahau import registry

    async def work(answers: Answers) -> str | None:
        fee = XAH.parse(answers.texts[0])
        cost = XAH.show(await registry.install_cost(session.owner, network))
        text = f"It takes about {cost} from your address. Each agent then pays {XAH.show(fee)}."
        if not await form.confirm(Question("Install a registry?", text, f"Pay about {cost}")):
            return None
        found = await registry.install(session.owner, network, fee, answers.progress)
        answers.progress("Disabling its master key")  # shown only after a yes
        found = await _offer_permanence(form, found, "Installed. Make it permanent?")
        return f"Your registry is at {found.address}. {found.trust}"

    form = Form(
        session,
        work,
        title="Install a registry",
        text="A registry is an account with a Hook. Any agent can enter itself there, and gets "
        "the token that holds its identity and its memory.",
        fields=(Field("Fee to register, in XAH", text=XAH.plain(registry.DEFAULT_FEE)),),
        action="Review",
    )
    form.open()


def register(session: Session, agent: Agent, network: str) -> None:
    from corral.owner.xahau import registry

    async def work(answers: Answers) -> None:
        answers.progress("Reading the registry")
        address, about = answers.texts
        quote = await registry.quote(session.owner, agent.id, address, about, network)
        if await form.confirm(Question(f"{title}?", quote.summary, f"Pay {XAH.show(quote.cost)}")):
            answers.progress("Registering")
            await registry.register(session.owner, quote, answers.progress)

    title = f"Register {visible(agent.name)}"
    fields = (
        Field(
            "Registry",
            "Its address. Empty: the one that you last used or installed.",
            placeholder="r…",
        ),
        Field("Description", "Optional. Anyone can read it."),
    )
    form = Form(session, work, title=title, fields=fields, action="Review")
    form.open()


def confirm(session: Session, found: Registry, entry: Entry) -> None:
    from corral.owner.xahau import registry

    async def work(answers: Answers) -> None:
        answers.progress("Confirming")
        await registry.confirm(session.owner, entry.agent, found.address, found.network)

    title = f"Confirm {visible(entry.name or entry.agent)}?"
    Form(session, work, title=title, text=_VOUCHING, action="Confirm").open()


def mend(session: Session, agent: Agent) -> None:
    from corral.owner.xahau import remarks

    async def work(answers: Answers) -> str | None:
        answers.progress("Reading the token's history")
        offer = await remarks.last_good(session.owner, agent.id)
        if not offer.trouble:
            return offer.summary
        if not await form.confirm(Question("Write it back?", offer.summary, "Write it back")):
            return None
        answers.progress("Writing it back")
        await remarks.restore(session.owner, agent.id)
        return "The last good state is on the token again."

    text = "If the memory was overwritten or rolled back, you are offered its last good state."
    form = Form(session, work, title="Check the ledger's history", text=text, action="Check")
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
        self.run(lambda _progress: self._read(address, agent), "Reading the registry")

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
            f"{found.address} asks {XAH.show(found.fee)} to register. {found.trust}": True,
            f"It holds {plural(len(entries), 'agent')}.": not agent.strip(),
            f"These are the first {_LISTED}; look up any other.": len(entries) > _LISTED,
            f"Corral cannot read {plural(found.unreadable, 'record')}.": found.unreadable,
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
                Question(f"Confirm {agent}?", _VOUCHING, "Confirm")
            ):
                await registry.confirm(self.owner, agent, self._found.address, self._network)
                await self._read(*self._asked)

        self.run(work, "Confirming")

    @Slot()
    def makePermanent(self) -> None:
        async def work(_progress: Progress) -> None:
            if self._found:
                await _offer_permanence(self, self._found, "Make this registry permanent?")
                await self._read(*self._asked)

        self.run(work, "Disabling its master key")


def _listed(entry: Entry, own: str) -> dict[str, object]:
    lines = [
        entry.agent if entry.name else "",
        f"Owner: {'you' if entry.owner == own else entry.owner}. {entry.ownership}.",
        entry.descriptor and f"It says, unverified: “{visible(entry.descriptor)}”",
    ]
    return wording.entry(
        visible(entry.name or entry.agent),
        "\n".join(filter(None, lines)),
        key=entry.agent,
        badge=MARKS[entry.status].status,
        tone=MARKS[entry.status].tone,
        actions=("Confirm",) * (entry.owner == own and entry.status is Status.CLAIMED),
    )
