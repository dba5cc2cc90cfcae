"""Recovering or moving an agent: say where; read what is lost; watch it happen."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from typing import Any

from PySide6.QtCore import Slot

from corral.hosts.interface import Host
from corral.model.errors import CorralError
from corral.model.networks import XAHAU
from corral.model.sizes import format_size
from corral.model.text import visible
from corral.owner.leases.records import USUAL, Terms
from corral.owner.memory import checkpoints
from corral.owner.memory import health as memory_health
from corral.owner.records import Agent
from corral.owner.recovery import records as recovery_records
from corral.owner.recovery import recovering
from corral.owner.recovery.records import Kind, Run
from corral.owner.xahau.remarks_recovery import LEDGER, loss_text
from corral_desktop import wording
from corral_desktop.dialogs import hosts, leasing
from corral_desktop.dialogs.base import Answers, Form, Question
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress

_SAVED = tr("The run is saved: go on with it, or drop it.")


class Recover(leasing.Shopping):
    """Its notes and its steps are whatever the review gives. No host is asked before Review."""

    source = "dialogs/RecoverDialog.qml"

    def __init__(
        self, session: Session, agent_id: str, *, move: bool = False, host: str = ""
    ) -> None:
        super().__init__(session)
        self._agent_id, agent = agent_id, session.agents[agent_id]
        if run := self._unfinished():
            move = run.kind is Kind.MOVE
        self._move, name = move, visible(agent.name)
        kept = (each for each in checkpoints.timeline(self.owner, agent_id) if each.copies)
        on_xahau = any(self.owner.network(each.network).ledger == XAHAU for each in agent.wallets)
        options = hosts.options(session, agent, stay=not move)
        host = host or options[0]["value"]
        self.show(
            title=tr("Move {name}", name=name) if move else tr("Recover {name}", name=name),
            move=move,
            text=self._foreword(agent, on_xahau=on_xahau),
            ledger=LEDGER,
            ledgerText=loss_text("It"),
            hosts=options,
            host=host,
            checkpoints=[
                wording.option("", tr("The newest that is whole")),
                *[wording.option(LEDGER, tr("None: its memory on Xahau alone"))] * on_xahau,
                *(
                    wording.option(c.id, f"{wording.checkpoint(c)} · {format_size(c.size)}")
                    for c in kept
                ),
            ],
            early=not (move or agent.recoverable),
            steps=[step.label for step in run.left] if run else [],
            done=0,
        )
        if run:
            self.report(
                CorralError("unfinished", (run.trouble or tr("It is not done.")) + f" {_SAVED}")
            )

    def again(self, landlord: str, name: str) -> Callable[[], None]:
        back = partial(Recover, self.session, self._agent_id, move=self._move, host=landlord)
        return lambda: back().open()

    def open(self) -> None:
        if not self._unfinished():
            self.shop(str(self._shown["host"]))
        super().open()

    def _unfinished(self) -> Run | None:
        return recovery_records.unfinished(self.owner).get(self._agent_id)

    def _foreword(self, agent: Agent, *, on_xahau: bool) -> str:
        if self._move:
            return tr("It keeps its files, its wallets and its requests. Nothing is lost.")
        newest = memory_health.health(self.owner, agent.id).newest
        if on_xahau and not newest:
            return tr(
                "No copy of a checkpoint is known here. Unless one is found, {loss}",
                loss=loss_text("it"),
            )
        source = (
            tr(
                "It comes back from a checkpoint, the newest of which was made {ago}.",
                ago=wording.ago(newest.made),
            )
            if newest
            else tr("It comes back from a checkpoint.")
        )
        return f"{source} " + tr(
            "What it did after that is lost. Its money and its spent budget are on the ledger, and "
            "are kept."
        )

    def refresh(self) -> None:
        if not self.busy:
            self.show(saved=bool(self._unfinished()))

    def _reach(
        self, address: str, python: str, terms: Terms = USUAL
    ) -> AbstractAsyncContextManager[Host | None]:
        address, python = recovering.choose_host(self.owner, self._agent_id, address, python)
        return hosts.reach(self, address, python, terms) if address else nullcontext()

    @Slot("QVariantMap")
    def proceed(self, typed: dict[str, Any]) -> None:
        async def work(progress: Progress) -> str | None:
            resuming = bool(self._unfinished())
            address, python, terms = "", "", Terms()
            if not resuming:
                self.show(steps=[])
                if self._shown["landlord"]:
                    address, terms = self.lease_chosen(typed["lease"])
                else:
                    address, python = hosts.chosen(typed)
            async with self._reach(address, python, terms) as host:
                reviewed = await recovering.review(
                    self.owner,
                    host,
                    self._agent_id,
                    move=self._move,
                    force=typed["force"],
                    checkpoint="" if resuming else typed["checkpoint"],
                    progress=progress,
                )
                asks = reviewed.quote or (reviewed.run and not resuming)
                if asks and not await self._agreed(reviewed, host):
                    return None
                done = await hosts.step_through(
                    self,
                    reviewed.steps,
                    lambda advance: recovering.carry_out(
                        self.owner, host, reviewed, advance, partial(hosts.reach, self)
                    ),
                )
            if done and not done.changed:
                self.show(steps=[])
            return wording.lines(done.summary, *done.notes) if done else None

        async def worded(progress: Progress) -> str | None:
            try:
                return await work(progress)
            except CorralError as error:
                raise self._reworded(error) from None

        self.run(worded, tr("Checking"))

    def _reworded(self, error: CorralError) -> CorralError:
        """Here the next step is a button, where the use case names a command."""
        if (run := self._unfinished()) and run.trouble and error.message.startswith(run.trouble):
            return CorralError(error.code, f"{run.trouble} {_SAVED}", error.detail)
        if not run:
            self.show(steps=[])
        if error.code == "pulse_fresh":
            self.show(early=True)
            return CorralError(
                error.code,
                tr(
                    "It has not missed two beats, and may be running. Nothing was done. Wait, or "
                    "tick that you know it is gone."
                ),
            )
        return error

    async def _agreed(self, reviewed: recovering.Review, host: Host | None) -> bool:
        found, name = reviewed.found, visible(self.owner.agent(self._agent_id).name)
        facts = {
            tr("Checkpoint"): f"{found.id} · {wording.moment(found.made)}" if found else "",
            tr("Host"): hosts.label(host.address) if host else "",
            **leasing.costs(reviewed.quote),
            tr("Old signer"): tr("It will be revoked on the ledger. Your address pays the fees."),
        }
        title = tr("Move {name}?", name=name) if self._move else tr("Recover {name}?", name=name)
        action = tr("Move now") if self._move else tr("Recover now")
        text = wording.lines(*reviewed.notes, *leasing.notices(reviewed.quote))
        question = Question(title, text, action, facts=wording.facts(facts))
        return await self.confirm(question)

    @Slot()
    def drop(self) -> None:
        async def work(_progress: Progress) -> str | None:
            text = tr("Its new daemon is taken off its host, unless the wallet names that already.")
            if not await self.confirm(
                Question(tr("Drop this run?"), text, tr("Drop it"), tone="danger")
            ):
                return None
            async with self._reach("", "") as host:
                done = await recovering.abandon(self.owner, host, self._agent_id)
            self.show(steps=[])
            return wording.lines(done.summary, *done.notes)

        self.run(work)


def back_up(session: Session, agent: Agent) -> None:
    async def work(answers: Answers) -> str:
        done = await checkpoints.backup(session.owner, agent.id, answers.progress)
        return wording.lines(done.summary, *done.warnings)

    text = visible(memory_health.health(session.owner, agent.id).summary)
    Form(
        session,
        work,
        title=tr("Back up {name}?", name=visible(agent.name)),
        text=text,
        action=tr("Back up"),
    ).open()
