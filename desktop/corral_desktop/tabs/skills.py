"""The agent's skills, and what it keeps with them: its files and its journal."""

from pathlib import Path

from PySide6.QtCore import QObject, Slot

from corral.model.sizes import format_size, parse_size
from corral.model.text import visible
from corral.owner import skills
from corral.protocol.skills import MAX_ENTRIES_READ
from corral_desktop import wording
from corral_desktop.dialogs import skill_forms
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.language import later, tr
from corral_desktop.session import Session
from corral_desktop.tabs.base import Look, Tab

_SECTIONS = {"skills": tr("Skills"), "files": tr("Stored files"), "journal": tr("Journal")}


class Skills(Tab):
    def __init__(self, session: Session, parent: QObject, agent_id: str) -> None:
        super().__init__(session, parent, agent_id)
        self._forms: dict[str, skills.Form] = {}
        self._typed: dict[str, dict[str, str]] = {}  # by skill, until a run succeeds
        self._sought = ""
        self.show(sought="", sections=[wording.option(*each) for each in _SECTIONS.items()])
        self.showSection("skills")

    @Slot(str)
    def showSection(self, section: str) -> None:
        self._section, self._wanted = section, MAX_ENTRIES_READ
        self.show(section=section, entries=[], summary="", hasMore=False, loaded=False)
        self.reload()

    @Slot()
    def more(self) -> None:
        self._wanted += MAX_ENTRIES_READ
        self.reload()

    def looks(self) -> list[Look]:
        read = {"skills": self._skills, "files": self._files, "journal": self._journal}
        return [] if self.session.locked else [Look(read[self._section])]

    async def _skills(self) -> None:
        forms = await skills.forms(self.owner, self.agent_id)
        self._forms = {form.skill.name: form for form in sorted(forms, key=_place)}
        self.search(self._sought)

    @Slot(str)
    def search(self, text: str) -> None:
        self._sought, words = text, text.casefold().split()
        found = [
            form
            for name, form in self._forms.items()
            if all(word in f"{name} {form.skill.description}".casefold() for word in words)
        ]
        self.show(
            sought=text,
            entries=list(map(_skill, found)),
            summary=tr("No skill matches that. Try fewer words.")
            if self._forms and not found
            else tr("Each runs as the agent would run it, within the same limits."),
        )

    async def _files(self) -> None:
        stored = await skills.files(self.owner, self.agent_id)
        files = sorted(stored.files, key=lambda file: -file.time)
        used = tr(
            "{size} of {quota} used.",
            size=format_size(stored.used),
            quota=format_size(stored.quota),
        )
        self.show(
            summary=used if files else tr("It has stored no files.") + f" {used}",
            hasMore=len(files) > self._wanted,
            entries=[
                wording.entry(
                    visible(file.label),
                    f"{format_size(file.size)} · {wording.moment(file.time)} · {file.address[:12]}",
                    key=file.address,
                    actions=(later("Save"),),
                )
                for file in files[: self._wanted]
            ],
        )

    async def _journal(self) -> None:
        entries = await skills.journal(self.owner, self.agent_id, self._wanted + 1)
        self.show(
            summary=tr("In its own words, newest first.")
            if entries
            else tr("It has written nothing yet."),
            hasMore=len(entries) > self._wanted,
            entries=[
                wording.entry(wording.moment(each.time), visible(each.text, lines=True))
                for each in entries[::-1][: self._wanted]
            ],
        )

    @Slot(str, str)
    def act(self, action: str, key: str) -> None:
        if action == "Run":
            form = self._forms[key]
            skill_forms.run(self.session, self.agent_id, form, self._typed.setdefault(key, {}))
        elif action == "Remove":
            skill_forms.remove(self.session, self.agent_id, key)
        else:
            self._save(key)

    @Slot()
    def addSkill(self) -> None:
        skill_forms.add(self.session, self.agent_id)

    def _save(self, address: str) -> None:
        async def work(answers: Answers) -> str:
            path = Path(answers.texts[0].strip()).expanduser().absolute()
            await skills.fetch(self.owner, self.agent_id, address, path, progress=answers.progress)
            return tr("Saved as {path}", path=path)

        field = Field(tr("Save as"), tr("No file is ever replaced."), browse="save")
        Form(
            self.session, work, title=tr("Save this file"), fields=(field,), action=tr("Save file")
        ).open()

    @Slot()
    def setQuota(self) -> None:
        async def work(answers: Answers) -> None:
            await skills.set_quota(self.owner, self.agent_id, parse_size(answers.texts[0]))

        field = Field(tr("Quota"), tr("Lowering it deletes nothing."), placeholder="500 MB")
        Form(
            self.session, work, title=tr("Room for files"), fields=(field,), action=tr("Set quota")
        ).open()


def _place(form: skills.Form) -> tuple[bool, bool, bool, str]:
    """The wallet's first, led by paying; then the owner's own; then the rest."""
    name, built_in = form.skill.name, form.skill.source == "built-in"
    return name != "wallet.send", not name.startswith("wallet."), built_in, name


def _skill(form: skills.Form) -> dict[str, object]:
    skill = form.skill
    return wording.entry(
        visible(skill.name),
        visible(" ".join(skill.description.split())),
        key=skill.name,
        badge=tr("Broken") if skill.problem else tr("Can spend") if skill.can_spend else "",
        tone="danger" if skill.problem else "caution",
        output=visible(skill.problem),
        actions=(later("Remove"),) * (skill.source == "config")
        + (later("Run"),) * (not skill.problem),
    )
