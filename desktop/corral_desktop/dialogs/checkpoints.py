"""Looking into one checkpoint, and getting its files out."""

import asyncio
from collections.abc import Awaitable, Callable
from difflib import unified_diff
from pathlib import Path

from PySide6.QtCore import Property, QObject, Slot

from corral.keys.files import write_private
from corral.model.errors import CorralError
from corral.model.sizes import format_size
from corral.model.text import visible
from corral.owner.memory import checkpoints
from corral.owner.memory import files as memory_files
from corral.owner.memory.files import Difference, Preview
from corral.owner.memory.health import SAME_FILES
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Dialog, Field, Form, Question
from corral_desktop.language import tr, trn
from corral_desktop.rows import Row, Rows
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress

_SHOWN = 16_000  # characters
_MARKS = {
    "added": wording.Mark(tr("Added"), "plus", "ok"),
    "removed": wording.Mark(tr("Removed"), "minus", "danger"),
    "changed": wording.Mark(tr("Changed"), "pencil", "caution"),
    "folder": wording.Mark(tr("Folder"), "folder", "accent"),
    "file": wording.Mark(tr("File"), "file", "muted"),
    "link": wording.Mark(tr("Link"), "link", "muted"),
}


class Files(Dialog):
    """One folder of a checkpoint, or all that differs between it and another.

    Rows are keyed by number, since a file's name need not survive a trip through QML.
    """

    source = "dialogs/FilesDialog.qml"

    def __init__(self, session: Session, agent_id: str, checkpoint: str, *, compare: bool) -> None:
        super().__init__(session)
        self._agent_id, self._checkpoint = agent_id, checkpoint
        self._folder = self._against = ""
        self._chosen: Difference | None = None
        self._reading: asyncio.Task[None] | None = None
        self._rows = Rows[Difference](
            self, lambda each: (each.what != "folder", each.item.path), self._row
        )
        kept = [each for each in checkpoints.timeline(self.owner, agent_id) if each.copies]
        self._labels = {each.id: wording.checkpoint(each) for each in kept}  # newest first
        ids = list(self._labels)
        others = [each for each in ids if each != checkpoint]
        self.show(
            title=tr("Checkpoint {labels}", labels=self._labels[checkpoint]),
            others=[
                wording.option("", tr("Its files")),
                *(
                    wording.option(each, tr("Compared with {labels}", labels=self._labels[each]))
                    for each in others
                ),
            ],
        )
        self.picked.connect(self._save)
        before = others[min(ids.index(checkpoint), len(others) - 1)] if others else ""
        self.compare(before if compare else "")

    def _get_rows(self) -> QObject:
        return self._rows

    rows = Property(QObject, _get_rows, constant=True)

    def _row(self, each: Difference) -> Row:
        item = each.item
        name = item.path if self._against else item.path.rpartition("/")[2]
        size = format_size(item.size) if item.kind == "file" else ""
        return Row(visible(name), size, "", *_MARKS[each.what])

    def _ends(self) -> list[str]:
        """The two that are compared, the earlier first."""
        pair = self._checkpoint, self._against
        return [each for each in reversed(self._labels) if each in pair]

    def _source(self, chosen: Difference) -> str:
        """Which checkpoint a file is taken from: this one, unless only the other has it."""
        if chosen.what in ("added", "removed"):
            return self._ends()[chosen.what == "added"]
        return self._checkpoint

    def _read(self, read: Callable[[], Awaitable[None]]) -> None:
        """Not through `run`: it changes nothing, so the owner may move on at any time."""

        async def reading() -> None:
            try:
                await read()
            except CorralError as error:
                self.report(error)
            self.show(reading=False)

        if self._reading:
            self._reading.cancel()
        self.report()
        self.show(reading=True)
        self._reading = self.session.watch(reading())

    def retire(self) -> None:
        if self._reading:
            self._reading.cancel()
        super().retire()

    @Slot(str)
    def compare(self, against: str) -> None:
        self._against = against
        self._list("")

    @Slot()
    def up(self) -> None:
        self._list(self._folder.rpartition("/")[0])

    @Slot()
    def enter(self) -> None:
        if self._chosen and self._chosen.what == "folder":
            self._list(self._chosen.item.path)

    def _list(self, folder: str) -> None:
        async def read() -> None:
            if self._against:
                found = await memory_files.compare(self.owner, self._agent_id, *self._ends())
                self.show(
                    place=trn(
                        "{n} difference in its files, from the earlier to the later",
                        "{n} differences in its files, from the earlier to the later",
                        len(found),
                    )
                )
                note = tr("Pick a file to see what changed.") if found else SAME_FILES
            else:
                items = await memory_files.browse(
                    self.owner, self._agent_id, self._checkpoint, folder
                )
                found = [Difference(item.kind, item) for item in items]
                note = tr("Pick a file to read it.") if found else tr("This folder is empty.")
            self._rows.reset({str(number): each for number, each in enumerate(found)})
            self.show(note=note)

        self._folder, self._chosen = folder, None
        self._rows.reset({})
        self.show(against=self._against, selected="", note="", text="", isFile=False)
        self.show(place="" if self._against else visible(f"workspace/{folder}"), deep=bool(folder))
        self._read(read)

    @Slot(str)
    def select(self, key: str) -> None:
        chosen = self._chosen = self._rows[key]
        item = chosen.item

        async def read() -> None:
            if item.kind != "file":
                link = tr("A link to {target}", target=visible(item.target))
                self.show(note=link if item.kind == "link" else tr("A folder."))
                return
            sources = self._ends() if chosen.what == "changed" else [self._source(chosen)]
            previews = [
                await memory_files.preview(self.owner, self._agent_id, each, item.path)
                for each in sources
            ]
            note, text = await asyncio.to_thread(_shown, previews)
            self.show(note=f"{wording.moment(item.modified)} · {note}", text=text)

        self.show(selected=key, note="", text="", isFile=item.kind == "file")
        self._read(read)

    @Slot(str, str)
    def _save(self, _label: str, folder: str) -> None:
        async def work(_progress: Progress) -> str:
            assert chosen
            path = await memory_files.save_file(
                self.owner, self._agent_id, self._source(chosen), chosen.item.path, Path(folder)
            )
            return tr("Saved as {path}", path=visible(str(path)))

        if chosen := self._chosen:
            self.run(work, tr("Saving the file"))

    @Slot()
    def putBack(self) -> None:
        async def work(_progress: Progress) -> str | None:
            assert chosen
            source, path = self._source(chosen), chosen.item.path
            question = Question(
                tr("Put this file back?"),
                tr(
                    "It replaces the one in the agent's workspace. A checkpoint is taken first, so "
                    "that what is there now is kept."
                ),
                tr("Replace it"),
                facts=wording.facts({tr("File"): path, tr("As it was in"): self._labels[source]}),
            )
            if not await self.confirm(question):
                return None
            return await memory_files.put_back(self.owner, self._agent_id, source, path)

        if chosen := self._chosen:
            self.run(work, tr("Putting the file back"))


def _shown(previews: list[Preview]) -> tuple[str, str]:
    """A note, and one file's text or the lines in which its two versions differ."""
    texts = [each.text.expandtabs(4).splitlines() for each in previews if each.text is not None]
    if len(texts) < len(previews):
        return tr("It is not text. Save a copy to open it."), ""
    lines = texts[0] if len(texts) == 1 else [*unified_diff(texts[0], texts[1], lineterm="")][2:]
    text = visible("\n".join(lines), lines=True)
    note = tr("The agent's text, unverified.")
    if not text:
        note = tr("It is empty.") if len(texts) == 1 else tr("No line differs.")
    if len(text) > _SHOWN or any(each.cut for each in previews):
        note += " " + tr("Only its start is shown.")
    return note, text[:_SHOWN]


def export(session: Session, agent_id: str, checkpoint: str) -> None:
    async def work(answers: Answers) -> str:
        target, key_file, recipient = (text.strip() for text in answers.texts)
        if not target or bool(key_file) == bool(recipient):
            raise CorralError(
                "bad_export", tr("Name the archive, and give either a key file or a recipient.")
            )
        path = Path(target).expanduser()
        if key_file:
            await asyncio.to_thread(_write_key, key_file, memory_files.identity(session.owner))
        answers.progress(tr("Writing the archive"))
        await memory_files.export(session.owner, agent_id, checkpoint, path, recipient or None)
        how = f"age -d -i {key_file or 'KEY'} {path} | zstd -d | tar -xp"
        return wording.lines(tr("Wrote {path}. To open it:", path=path), how)

    Form(
        session,
        work,
        title=tr("Export this checkpoint"),
        text=tr(
            "One encrypted archive, which stock age, zstd and tar open without Corral. It holds "
            "the agent's secrets too."
        ),
        fields=(
            Field(tr("Archive"), placeholder="agent.tar.zst.age", browse="save"),
            Field(
                tr("Key file"),
                tr("Corral writes the key here. It opens only exports."),
                browse="save",
            ),
            Field(tr("Or a recipient"), tr("Then no key is written."), placeholder="age1…"),
        ),
        action=tr("Export"),
    ).open()


def _write_key(name: str, identity: str) -> None:
    path, line = Path(name).expanduser(), f"{identity}\n".encode()
    try:
        if not path.is_file() or path.read_bytes() != line:
            write_private(path, line, replace=False)
    except OSError as error:
        raise CorralError(
            "bad_file",
            tr(
                "The key was not written: {strerror}. Choose another name for it.",
                strerror=error.strerror,
            ),
        ) from None
