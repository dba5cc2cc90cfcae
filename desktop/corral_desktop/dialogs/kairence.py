"""The Kairence agents that the owner watches."""

import re

from PySide6.QtCore import Slot

from corral.model.kairence import Funds, JournalEntry, Profile
from corral.model.text import visible
from corral.model.untried import untried
from corral.owner import kairence
from corral_desktop import wording
from corral_desktop.dialogs.base import Dialog
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress


class Watched(Dialog):
    source = "dialogs/KairenceDialog.qml"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._token = ""
        self._entries: list[JournalEntry] | None = None  # None: not read yet
        self._older: int | None = None
        self.show(untried=untried("kairence"))
        self._choose_first()

    def _choose_first(self) -> None:
        self.choose(next((each.token for each in kairence.watched(self.owner)), ""))

    def refresh(self) -> None:
        watched = kairence.watched(self.owner)
        profile = next((each for each in watched if each.token == self._token), None)
        entries = [] if self.session.locked else self._entries or []
        note = tr("There are no entries.") if self._entries == [] else ""
        self.show(
            agents=[wording.option(p.token, visible(f"{p.symbol} · {p.name}")) for p in watched],
            token=profile.token if profile else "",
            age=tr("As of {when}. Days are UTC.", when=wording.moment(profile.time))
            if profile
            else "",
            facts=list(wording.facts(profile.facts)) if profile else [],
            funds=[self._funds(profile, each) for each in profile.funds] if profile else [],
            entries=[_entry(each) for each in entries],
            journalNote=tr("Searched back to block {older}.", older=self._older)
            if self._older
            else note,
            hasOlder=self._older is not None,
        )

    def _funds(self, profile: Profile, funds: Funds) -> list[str]:
        amounts = funds.in_safe, funds.with_signer, funds.daily_limit, profile.left(funds)
        shown = (wording.UNKNOWN if n is None else _short(funds.asset.grouped(n)) for n in amounts)
        hidden = [wording.HIDDEN] * len(amounts)
        return [visible(funds.asset.symbol), *(hidden if self.session.locked else shown)]

    def _read(self, text: str, *, watch: bool) -> None:
        async def work(progress: Progress) -> None:
            profile = await kairence.look(self.owner, text, watch=watch)
            self._token, self._entries, self._older = profile.token, None, None
            self.refresh()
            await self._read_journal(progress, profile.block + 1)

        self.run(work, tr("Asking Base"))

    async def _read_journal(self, progress: Progress, before: int | None) -> None:
        progress(tr("Reading its journal"))
        page = await kairence.journal(self.owner, self._token, before)
        self._entries, self._older = [*(self._entries or []), *page.entries], page.older

    @Slot(str)
    def choose(self, token: str) -> None:
        if not self.busy:
            if token != self._token:
                self._token, self._entries, self._older = token, None, None
            if token:
                self._read(token, watch=False)
            self.refresh()

    @Slot(str)
    def watch(self, text: str) -> None:
        self._read(text, watch=True)

    @Slot()
    def older(self) -> None:
        self.run(lambda progress: self._read_journal(progress, self._older))

    @Slot()
    def unwatch(self) -> None:
        with self.reporting():
            kairence.unwatch(self.owner, self._token)
        self._choose_first()


def _short(amount: str) -> str:
    return re.sub(r"(\.[0-9]{6})[0-9]+", r"\1…", amount)


def _entry(entry: JournalEntry) -> dict[str, str]:
    return {
        "label": tr("Block {block} · Arweave id {id}", block=entry.block, id=entry.id),
        "text": visible(entry.body or "", lines=True),
        "trouble": entry.trouble,
    }
