"""Moving to new words: read what stays behind; write the words down; watch it happen."""

import asyncio
from typing import TYPE_CHECKING

from PySide6.QtCore import Property, QObject, Slot

from corral.keys import words
from corral.model.errors import CorralError
from corral.owner.rekey import records
from corral.tasks import imported
from corral_desktop import wording
from corral_desktop.dialogs.base import Dialog, Question
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, ViewModel

if TYPE_CHECKING:
    from corral.owner.rekey.moving import Plan, Report, Step

_STAGES = "plan", "words", "quiz", "start"


class _Paper(ViewModel):
    """What the welcome's steps for the words and the quiz ask of their view model."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.words, self._asked, self._at = words.new_words(), list[int](), 0
        self.show(steps=[tr("Review"), tr("Write down"), tr("Check"), tr("Move")])
        self.go(0)

    def go(self, by: int) -> None:
        self._at += by
        self.report()
        self.refresh()

    def refresh(self) -> None:
        stage = _STAGES[self._at]
        shown = self.words.split() if stage == "words" and not self.session.locked else []
        self.show(words=shown, asked=[at + 1 for at in self._asked], done=self._at, stage=stage)

    @Slot()
    def back(self) -> None:
        self.go(-1)

    @Slot()
    def written(self) -> None:
        self._asked = words.quiz()
        self.go(1)

    @Slot(list)
    def check(self, answers: list[str]) -> None:
        with self.reporting():
            words.check_quiz(self.words, dict(zip(self._asked, answers, strict=True)))
            self.go(1)


class Rekey(Dialog):
    source = "dialogs/RekeyDialog.qml"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._paper = _Paper(session)
        self._paper.setParent(self)
        self._plan: Plan | None = None
        self._failed: list[str] = []
        self._task: asyncio.Task[Report] | None = None
        self.show(running=False)
        self.show(text="", leftovers=[], steps=[], done=0, canGiveUp=False, finished=False)
        self.show(moving=bool(records.latest(self.owner)), byKeyring=session.by_keyring)

    def _get_paper(self) -> QObject:
        return self._paper

    paper = Property(QObject, _get_paper, constant=True)

    def open(self) -> None:
        super().open()
        self.run(self._look)

    async def _look(self, _progress: Progress) -> str | None:
        await imported("corral.owner.rekey.moving")
        from corral.owner.rekey import moving

        if self._shown["moving"]:
            return self._told(moving.report(self.owner))
        self._plan = moving.plan(self.owner)
        self.show(text=self._plan.summary)
        self._list(self._plan.leftovers)
        return None

    def _list(self, leftovers: tuple[records.Leftover, ...]) -> None:
        self.show(leftovers=[wording.entry(each.what, each.advice) for each in leftovers])

    def _told(self, report: "Report") -> str:
        """The list shows what is behind us, then what failed, then the rest."""
        past = [each for each in report.steps if each.state in ("done", "skipped")]
        failed = [each for each in report.steps if each.state == "failed"]
        waiting = [each for each in report.steps if each.state == "waiting"]
        steps = [] if report.finished else [each.label for each in (*past, *failed, *waiting)]
        self._failed = [each.key for each in failed if each.key != "finish"]
        self.show(steps=steps, done=len(past), finished=report.finished)
        self.show(canGiveUp=bool(self._failed) and not report.finished)
        self._list(report.leftovers if report.finished else ())
        if not report.finished:
            troubles = [each.trouble.removesuffix(records.RESUME) for each in failed]
            raise CorralError("unfinished", wording.lines(*troubles[:3], records.UNFINISHED))
        return report.summary

    @Slot()
    def again(self) -> None:
        """From the account of a finished move, to another."""
        self.show(moving=False, finished=False, leftovers=[])
        self.run(self._look)

    @Slot()
    def reviewed(self) -> None:
        self._paper.go(1)

    @Slot(str)
    def start(self, passphrase: str) -> None:
        async def work(progress: Progress) -> str | None:
            from corral.owner.rekey import moving

            assert self._plan
            await moving.begin(self.owner, self._plan, self._paper.words, passphrase or None)
            self.show(moving=True, leftovers=[])
            await self.session.read_vault()
            return await self._go_on(progress)

        self.run(work, tr("Sealing the new words"))

    @Slot()
    def resume(self) -> None:
        self.run(self._go_on)

    @Slot()
    def pause(self) -> None:
        """A large fleet takes long, and this dialog must not stand between the owner and Freeze."""
        if self._task:
            self._task.cancel()

    @Slot()
    def giveUp(self) -> None:
        async def work(progress: Progress) -> str | None:
            from corral.owner.rekey import moving

            text = tr("What the failed steps are for stays open to the old words.")
            question = Question(tr("Finish without them?"), text, tr("Give up"), tone="danger")
            if not await self.confirm(question):
                return self._told(moving.report(self.owner))
            for key in self._failed:
                moving.give_up(self.owner, key)
            return await self._go_on(progress)

        self.run(work)

    async def _go_on(self, progress: Progress) -> str | None:
        """Pausing or closing the window cuts it off, which loses nothing."""
        from corral.owner.rekey import moving

        def at_step(step: "Step") -> None:
            steps = moving.report(self.owner).steps
            ahead = steps[[each.key for each in steps].index(step.key) :]
            past = [each for each in steps if each.state == "done" and each not in ahead]
            failed = [each for each in steps if each not in (*past, *ahead)]
            labels = [each.label for each in (*past, *ahead, *failed)]
            self.show(steps=labels, done=len(past), progress="")

        task = self._task = self.session.watch(moving.resume(self.owner, progress, at_step))
        self.show(running=True)
        await asyncio.wait([task])
        self.show(running=False)
        if self.session.closing:
            return None
        return self._told(moving.report(self.owner) if task.cancelled() else task.result())
