"""Saving, removing, importing and exporting payees."""

from pathlib import Path

from corral.model.text import visible
from corral.owner.payees import editing
from corral.owner.payees.entries import Entry
from corral.tasks import imported
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form, Question
from corral_desktop.language import tr
from corral_desktop.session import Session

_PREVIEW = 200


def save(session: Session, entry: Entry) -> None:
    """An `entry` with a name is changed. One without only fills the form in."""

    async def work(answers: Answers) -> None:
        plan = await editing.plan_entry(session.owner, *answers.texts, replacing=entry.name)
        text = wording.lines(*plan.warnings)
        if text and not await form.confirm(
            Question(tr("A look-alike?"), text, tr("Save anyway"), "danger")
        ):
            return
        await editing.apply(session.owner, plan, acknowledged=True)

    tag = "" if entry.destination_tag is None else str(entry.destination_tag)
    form = Form(
        session,
        work,
        title=tr("Change the payee") if entry.name else tr("Save a payee"),
        text=tr("Cards will show this name, so check the address with the payee itself.")
        + f" {editing.LISTS_STAY}" * bool(entry.name),
        action=tr("Save"),
        fields=(
            Field(tr("Name"), text=entry.name),
            Field(tr("Address"), tr("On an EVM network or on Xahau."), entry.address),
            Field(tr("Destination tag"), tr("Only on Xahau, if the payee gave you one."), tag),
            Field(tr("Tags"), text=", ".join(entry.tags), placeholder=tr("cloud, monthly")),
        ),
    )
    form.open()


def remove(session: Session, name: str) -> None:
    async def work(_answers: Answers) -> None:
        editing.remove(session.owner, name)

    text = tr("Cards will no longer name this address. {lists_stay}", lists_stay=editing.LISTS_STAY)
    title = tr("Remove {name}?", name=visible(name))
    Form(session, work, title=title, text=text, action=tr("Remove"), tone="danger").open()


def _path(answers: Answers) -> Path:
    return Path(answers.texts[0].strip()).expanduser()


def import_file(session: Session) -> None:
    async def work(answers: Answers) -> str | None:
        answers.progress(tr("Reading"))
        await imported("corral.owner.payees.files")
        from corral.owner.payees import files

        plan = await files.plan_import(session.owner, _path(answers))
        question = Question(
            tr("Import {summary}?", summary=plan.summary),
            wording.lines(*plan.cautions(5), plan.note).strip(),
            tr("Import anyway") if plan.warnings else tr("Import these"),
            "danger" if plan.warnings else "accent",
            code=wording.lines(*plan.lines(_PREVIEW)),
        )
        if not plan.empty and not await form.confirm(question):
            return None
        answers.progress(tr("Signing"))
        await editing.apply(session.owner, plan, acknowledged=True)
        return f"{plan.summary}."

    hint = tr("With the columns name and address, and if you like destination_tag and tags.")
    form = Form(
        session,
        work,
        title=tr("Import payees"),
        text=tr("You see what it adds and changes first. One bad row stops the whole file."),
        action=tr("Preview"),
        fields=(Field(tr("CSV file"), hint, browse="file"),),
        done=tr("The payees are imported"),
    )
    form.open()


def export_file(session: Session) -> None:
    async def work(answers: Answers) -> str | None:
        await imported("corral.owner.payees.files")
        from corral.owner.payees import files

        path = _path(answers)
        if not await form.may_write(path):
            return None
        answers.progress(tr("Writing"))
        return visible((await files.export(session.owner, path))[1])

    form = Form(
        session,
        work,
        title=tr("Export the address book"),
        action=tr("Export"),
        fields=(Field(tr("CSV file"), text=str(Path.home() / "corral-payees.csv"), browse="save"),),
        done=tr("The address book is exported"),
    )
    form.open()
