"""What only the owner edits: the soul, the harness and its secret variables."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import Property, QObject, Slot

from corral.model.text import visible
from corral.owner import computer
from corral.protocol.computer import HarnessSettings, Preset
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.draft import Draft
from corral_desktop.language import later, tr
from corral_desktop.session import Session
from corral_desktop.tabs.base import Look, Tab
from corral_desktop.viewmodel import Progress

PRESETS = {
    Preset.NONE: tr("None"),
    Preset.HERMES: "Hermes Agent",
    Preset.OPENCLAW: "OpenClaw",
    Preset.CUSTOM: tr("A command of your own"),
}
PRESET_OPTIONS = tuple(wording.option(str(preset), label) for preset, label in PRESETS.items())
_AFRESH = tr("A change starts the harness afresh.")


class Soul(Tab):
    def __init__(self, session: Session, parent: QObject, agent_id: str) -> None:
        super().__init__(session, parent, agent_id)
        self._soul = Draft(session, self, self._keep_soul)
        self._settings = HarnessSettings()
        self.show(facts=[], variables=[])

    def looks(self) -> list[Look]:
        return [] if self.session.locked else [Look(self._read)]

    async def _read(self) -> None:
        settings = self._settings = await computer.settings(self.owner, self.agent_id)
        self._soul.arrived(await computer.soul(self.owner, self.agent_id))
        facts = {
            tr("Runs"): PRESETS[settings.preset],
            tr("Command"): settings.command,
            tr("When woken"): settings.wake_command,
        }
        self.show(
            facts=[{"label": k, "text": visible(v, lines=True)} for k, v in facts.items() if v],
            variables=[
                wording.entry(name, key=name, actions=(later("Remove"),))
                for name in settings.environment
            ],
        )

    def _get_soul(self) -> QObject:
        return self._soul

    soul = Property(QObject, _get_soul, constant=True)

    async def _keep_soul(self, text: str, _progress: Progress) -> str:
        await computer.set_soul(self.owner, self.agent_id, text)
        return tr("The soul is saved.")

    def _change(
        self,
        change: Callable[[HarnessSettings, list[str]], HarnessSettings],
        title: str,
        action: str,
        *fields: Field,
    ) -> None:
        async def work(answers: Answers) -> None:
            now = await computer.settings(self.owner, self.agent_id)
            await computer.configure(self.owner, self.agent_id, change(now, answers.texts))

        Form(self.session, work, title=title, text=_AFRESH, action=action, fields=fields).open()

    @Slot()
    def editHarness(self) -> None:
        def change(now: HarnessSettings, texts: list[str]) -> HarnessSettings:
            return replace(now, preset=Preset(texts[0]), command=texts[1], wake_command=texts[2])

        shown = self._settings
        self._change(
            change,
            tr("Change the harness"),
            tr("Save harness"),
            Field(tr("Harness"), text=str(shown.preset), options=PRESET_OPTIONS),
            Field(
                tr("Command"), tr("A shell line. Leave it empty for a preset's own."), shown.command
            ),
            Field(
                tr("When woken"), tr("Runs for a chat message or a wake job."), shown.wake_command
            ),
        )

    @Slot()
    def addVariable(self) -> None:
        def change(now: HarnessSettings, texts: list[str]) -> HarnessSettings:
            return replace(now, environment=now.environment | {texts[0].strip(): texts[1].strip()})

        self._change(
            change,
            tr("Set a secret variable"),
            tr("Save variable"),
            Field(
                tr("Name"), tr("A name that is in use gets the new value."), placeholder="API_KEY"
            ),
            Field(tr("Value"), tr("It is never shown again."), secret=True),
        )

    @Slot(str)
    def removeVariable(self, name: str) -> None:
        def change(now: HarnessSettings, _texts: list[str]) -> HarnessSettings:
            return replace(now, environment={k: v for k, v in now.environment.items() if k != name})

        self._change(change, tr("Remove {name}?", name=name), tr("Remove variable"))
