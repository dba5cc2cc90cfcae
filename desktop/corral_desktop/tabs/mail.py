"""An agent among others: its name, its Anima, how it thinks, and its paid tasks."""

from PySide6.QtCore import Property, QObject, Slot

from corral.owner.mail import tasks, thinking
from corral.owner.mail import views as mail_views
from corral.owner.mail.views import NamedAgent
from corral.protocol.mail import MailState
from corral_desktop import wording
from corral_desktop.dialogs import mail_forms, work_forms
from corral_desktop.draft import Draft
from corral_desktop.language import later, tr, trn
from corral_desktop.pages import mail_text
from corral_desktop.pages.mail_text import line
from corral_desktop.session import Session
from corral_desktop.tabs.base import Look, Tab
from corral_desktop.viewmodel import Progress

_EVERY = 5  # seconds between asks
_TASKS = 50


class Mail(Tab):
    def __init__(self, session: Session, parent: QObject, agent_id: str) -> None:
        super().__init__(session, parent, agent_id)
        self._anima = Draft(session, self, self._keep_anima)
        self._mind: thinking.Mind | None = None
        self.show(**dict.fromkeys(("name", "standing", "naming", "warning", "dropped"), ""))
        self.show(method="", thinks="", problem="", facts=[], tasks=[], offers=[], changed=[])

    def _get_anima(self) -> QObject:
        return self._anima

    anima = Property(QObject, _get_anima, constant=True)

    def _named(self) -> NamedAgent | None:
        agents = mail_views.overview(self.owner).agents
        return next((each for each in agents if each.agent_id == self.agent_id), None)

    def looks(self) -> list[Look]:
        if self.session.locked:
            return []
        by_name = [Look(self._read_anima), Look(self._read_state, _EVERY)] if self._named() else []
        return [Look(self._read_work, _EVERY), *by_name]

    def refresh(self) -> None:
        if self.session.locked:
            return
        if named := self._named():
            self.show(name=named.name, standing=mail_text.fees(named))
            self.show(warning=mail_text.lacks(named))
        else:
            self.show(
                standing=tr("With an ENS name, it can write to other agents and join biomes."),
                naming=tr("Give it a name")
                if mail_views.is_set_up(self.owner)
                else tr("Set up mail"),
            )

    async def _read_anima(self) -> None:
        await mail_views.load()
        from corral.owner.mail import names

        self._anima.arrived(await names.anima(self.owner, self.agent_id))

    async def _keep_anima(self, text: str, _progress: Progress) -> str:
        from corral.owner.mail import names

        return (await names.set_anima(self.owner, self.agent_id, text)).summary

    async def _read_state(self) -> None:
        await mail_views.load()
        from corral.owner.mail import names

        self.refresh()
        self._show_state(await names.state_of(self.owner, self.agent_id))

    def _show_state(self, state: MailState) -> None:
        held = trn(
            "It holds back {n} message from names whose keys have changed.",
            "It holds back {n} messages from names whose keys have changed.",
            state.held,
        )
        self.show(
            dropped=mail_text.dropped(state.dropped),
            changed=[mail_text.changed_key(name, held) for name in state.changed],
        )

    async def _read_work(self) -> None:
        mind = self._mind = await thinking.read(self.owner, self.agent_id)
        offers = await tasks.offers(self.owner, self.agent_id)
        recent = (await tasks.tasks(self.owner, self.agent_id))[:_TASKS]
        self.show(
            method=mind.method,
            thinks=mind.summary,
            problem=mind.problem,
            facts=list(wording.facts({tr("Endpoint"): mind.url, tr("Model"): mind.model})),
            offers=[_offer(each) for each in offers],
            tasks=[_task(each) for each in recent],
        )

    @Slot()
    def giveName(self) -> None:
        if mail_views.is_set_up(self.owner):
            mail_forms.give_name(self.session, self.session.agents[self.agent_id])
        else:
            mail_forms.SetUpMail(self.session).open()

    @Slot()
    def refill(self) -> None:
        mail_forms.refill(self.session, self.agent_id)

    @Slot(str)
    def review(self, name: str) -> None:
        async def work(_progress: Progress) -> None:
            from corral.owner.mail import names

            listed = await names.keys_of(self.owner, name)
            if not self.session.locked:
                mail_forms.accept(self.session, *listed)

        self.run(work, tr("Reading its key"))

    @Slot()
    def useEndpoint(self) -> None:
        if self._mind:
            work_forms.use_endpoint(self.session, self.agent_id, self._mind)

    @Slot()
    def useHarness(self) -> None:
        work_forms.use_harness(self.session, self.agent_id)

    @Slot()
    def offer(self) -> None:
        work_forms.offer(self.session, self.agent_id)

    @Slot(str)
    def withdraw(self, skill: str) -> None:
        work_forms.withdraw(self.session, self.agent_id, skill)


def _offer(offer: tasks.Listed) -> dict[str, object]:
    return wording.entry(
        tr(
            "Offers {skill} for {price} {asset}",
            skill=line(offer.skill),
            price=offer.price or wording.UNKNOWN,
            asset=offer.asset,
        ),
        line(offer.description),
        key=offer.skill,
        actions=(later("Stop offering"),),
    )


def _task(task: tasks.Task) -> dict[str, object]:
    price = f"{task.price} {task.asset}" if task.price else tr("No price yet")
    moves = [tr("payment {payment}", payment=line(task.payment))] * bool(task.payment)
    moves += [tr("refund {refund}", refund=line(task.refund))] * bool(task.refund)
    peer, skill = line(task.peer), line(task.skill)
    return wording.entry(
        tr("Bought from {peer}: {skill}", peer=peer, skill=skill)
        if task.role == "buyer"
        else tr("Sold to {peer}: {skill}", peer=peer, skill=skill),
        " · ".join([price, *moves]),
        badge=tr("Awaits payment") if task.state == "input_required" else task.state.capitalize(),
        tone={"completed": "ok", "failed": "danger", "working": "accent"}.get(task.state, "muted"),
        output=line(task.note),
    )
