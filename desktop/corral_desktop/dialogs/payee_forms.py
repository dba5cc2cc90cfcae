"""Saving, removing, importing and exporting payees."""

import asyncio
from pathlib import Path

from corral.model.text import visible
from corral.owner.payees import editing
from corral.owner.payees.entries import Entry
from corral.tasks import imported
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form, Question
from corral_desktop.session import Session

_PREVIEW = 200


def save(session: Session, entry: Entry) -> None:
    """An `entry` with a name is changed. One without only fills the form in."""

    async def work(answers: Answers) -> None:
        plan = await editing.plan_entry(session.owner, *answers.texts, replacing=entry.name)
        text = wording.lines(*plan.warnings)
        if text and not await form.confirm(
            Question("A look-alike?", text, "Save anyway", "danger")
        ):
            return
        await editing.apply(session.owner, plan, acknowledged=True)

    tag = "" if entry.destination_tag is None else str(entry.destination_tag)
    form = Form(
        session,
        work,
        title="Change the payee" if entry.name else "Save a payee",
        text="Cards will show this name, so check the address with the payee itself. "
        + editing.LISTS_STAY * bool(entry.name),
        action="Save",
        fields=(
            Field("Name", text=entry.name),
            Field("Address", "On an EVM network or on Xahau.", entry.address),
            Field("Destination tag", "Only on Xahau, if the payee gave you one.", tag),
            Field("Tags", text=", ".join(entry.tags), placeholder="cloud, monthly"),
        ),
    )
    form.open()


def remove(session: Session, name: str) -> None:
    async def work(_answers: Answers) -> None:
        editing.remove(session.owner, name)

    text = f"Cards will no longer name this address. {editing.LISTS_STAY}"
    title = f"Remove {visible(name)}?"
    Form(session, work, title=title, text=text, action="Remove", tone="danger").open()


def _path(answers: Answers) -> Path:
    return Path(answers.texts[0].strip()).expanduser()


def import_file(session: Session) -> None:
    async def work(answers: Answers) -> str | None:
        answers.progress("Reading")
        await imported("corral.owner.payees.files")
        from corral.owner.payees import files

        plan = await files.plan_import(session.owner, _path(answers))
        question = Question(
            f"Import {plan.summary}?",
            wording.lines(*plan.cautions(5), plan.note).strip(),
            "Import anyway" if plan.warnings else "Import these",
            "danger" if plan.warnings else "accent",
            code=wording.lines(*plan.lines(_PREVIEW)),
        )
        if not plan.empty and not await form.confirm(question):
            return None
        answers.progress("Signing")
        await editing.apply(session.owner, plan, acknowledged=True)
        return f"{plan.summary}."

    hint = "With the columns name and address, and if you like destination_tag and tags."
    form = Form(
        session,
        work,
        title="Import payees",
        text="You see what it adds and changes first. One bad row stops the whole file.",
        action="Preview",
        fields=(Field("CSV file", hint, browse="file"),),
        done="The payees are imported",
    )
    form.open()


def export_file(session: Session) -> None:
    async def work(answers: Answers) -> str | None:
        await imported("corral.owner.payees.files")
        from corral.owner.payees import files

        path = _path(answers)
        replace = Question("Replace that file?", f"{path} exists already.", "Replace", "danger")
        if await asyncio.to_thread(path.exists) and not await form.confirm(replace):
            return None
        answers.progress("Writing")
        return visible((await files.export(session.owner, path))[1])

    form = Form(
        session,
        work,
        title="Export the address book",
        action="Export",
        fields=(Field("CSV file", text=str(Path.home() / "corral-payees.csv"), browse="save"),),
        done="The address book is exported",
    )
    form.open()
