"""Adding, listing and revoking the owner's computers."""

from pathlib import Path

from PySide6.QtCore import Slot

from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner import devices, joining
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form, Question
from corral_desktop.dialogs.listings import Listing
from corral_desktop.language import later, tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress

_BADGES = {"revoked": tr("Revoked"), "this one": tr("This device")}


class Devices(Listing):
    async def read(self) -> None:
        self.refresh()
        await devices.ask_around(self.owner)
        self.refresh()

    @Slot()
    def refresh(self) -> None:
        self.show(
            text=tr("This one, those that you added, and each other that an agent has met."),
            entries=[self._entry(each) for each in devices.listed(self.owner)],
        )

    def _entry(self, each: devices.Listed) -> dict[str, object]:
        device = each.certificate
        unfinished = not each.heard or each.heard.queued or each.ledgers
        return wording.entry(
            visible(device.name),
            wording.lines(
                tr("{id} · added {when}", id=device.id[:8], when=wording.moment(device.issued)),
                visible(each.note),
            ),
            key=device.id,
            badge=_BADGES.get(each.state, ""),
            actions=(later("Revoke"),)
            * bool(unfinished and not (each.this_one or self.session.watcher)),
        )

    @Slot(str, str)
    def act(self, _action: str, device_id: str) -> None:
        async def work(progress: Progress) -> str | None:
            device = devices.find(self.owner, device_id)
            name = visible(device.name)
            text = tr(
                "It is shut out of every agent and wallet for good, for a fee on each network."
            )
            text = f"{text}\n\n{devices.AFTER_REVOKING}"
            if not await self.confirm(
                Question(tr("Revoke {name}?", name=name), text, tr("Revoke"), tone="danger")
            ):
                return None
            heard, troubles = await devices.revoke(self.owner, device, progress)
            self.show(resultTone="caution" if heard.queued or troubles else "ok")
            return visible(
                " ".join([tr("{name} is revoked.", name=name), heard.summary, *troubles])
            )

        self.run(work)


def _path(text: str) -> Path:
    if not text.strip():
        raise CorralError("bad_file", tr("Name a file."))
    return Path(text.strip()).expanduser()


def add(session: Session) -> None:
    async def work(answers: Answers) -> str | None:
        applicant, folder = joining.Applicant.parse(answers.texts[0]), _path(answers.texts[1])
        name, file = visible(applicant.name), folder / joining.file_name(applicant)
        text = tr(
            "Go on only if that computer shows exactly this check value. It can then watch, deny "
            "and freeze. Listing it costs a fee on each network, and it gets a little for its own."
        )
        if not await form.confirm(
            Question(tr("Add {name}?", name=name), text, tr("They match"), code=applicant.check)
        ):
            return None
        added = await joining.admit(session.owner, applicant, file, answers.progress)
        form.show(resultTone="caution" if added.ledgers else "ok")
        return wording.lines(
            tr(
                "Take {file} to {name}, and open it there. It must show this check value:",
                file=file,
                name=name,
            ),
            added.check,
            *map(visible, added.ledgers),
        )

    form = Form(
        session,
        work,
        title=tr("Add a computer"),
        text=tr(
            "On the other computer, start Corral and choose “Join as a second computer”. It shows "
            "a code: send that here in any way you like. Your 24 words stay here."
        ),
        action=tr("Continue"),
        done=tr("Computer added"),
        fields=(
            Field(tr("Its code"), placeholder="corraldevice_…"),
            Field(tr("Folder for its invitation"), text=str(Path.home()), browse="folder"),
        ),
    )
    form.open()


def update(session: Session) -> None:
    async def give(answers: Answers) -> str:
        troubles = await devices.sync(session.owner, answers.progress, top_up=True)
        carry = ""
        if answers.texts[0].strip():
            joining.invite(session.owner, _path(answers.texts[0]))
            carry = tr("Open the file on the other computer, under Settings.")
        form.show(resultTone="caution" if troubles else "ok")
        return wording.lines(*map(visible, troubles)) + carry or tr("Their fees are topped up.")

    async def take(answers: Answers) -> str:
        await joining.update(session.owner, _path(answers.texts[0]))
        return tr("This computer knows all that the file does.")

    text = tr(
        "Your computers hear of new agents through the agents that they know. A file is needed "
        "only when none of those is left."
    )
    if session.watcher:
        field = Field(tr("File from your other computer"), browse="file")
        form = Form(
            session,
            take,
            title=tr("Update from a file"),
            text=text,
            action=tr("Update"),
            fields=(field,),
        )
    else:
        field = Field(tr("Also write a file"), hint=tr("Optional."), browse="save")
        text = tr("This tops up what they hold for the fees of a freeze.") + f" {text}"
        form = Form(
            session,
            give,
            title=tr("Update your other computers"),
            text=text,
            action=tr("Update"),
            fields=(field,),
        )
    form.open()
