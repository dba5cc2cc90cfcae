"""Creating a biome, and changing its members, its goal and its rules."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from PySide6.QtCore import Slot

from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner.mail import views as mail_views
from corral.owner.mail.views import Biome
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress

_OTHERS = Field(
    tr("Other members (optional)"), placeholder=tr("ENS names, with commas between them")
)
_RULES = Field(tr("Rules (optional)"), placeholder=tr("In plain words, or as a JSON object"))


class Roster(Form):
    """A form with names to tick. Its work is given those."""

    source = "dialogs/RosterDialog.qml"

    def __init__(
        self,
        session: Session,
        work: Callable[[list[str], Answers], Awaitable[str]],
        among: str,
        names: Iterable[str],
        **form: Any,
    ) -> None:
        super().__init__(session, lambda answers: work(sorted(self._ticked), answers), **form)
        self._ticked: set[str] = set()
        self.show(among=among, names=[wording.option(name, visible(name)) for name in names])

    @Slot(str, bool)
    def tick(self, name: str, ticked: bool) -> None:
        (self._ticked.add if ticked else self._ticked.discard)(name)


async def change(session: Session, biome: str, progress: Progress, **wish: Any) -> str:
    """`wish` is the fields of a `biomes.Change`."""
    progress(tr("Publishing the change"))
    await mail_views.load()
    from corral.owner.mail import biomes

    done = await biomes.change(session.owner, biome, biomes.Change(**wish))
    return wording.lines(done.summary, *done.warnings)


def _someone(names: Iterable[str]) -> list[str]:
    if chosen := [name for name in names if name.strip()]:
        return chosen
    raise CorralError("no_members", tr("Nobody is chosen, so nothing was changed. Choose a name."))


def create(session: Session, made: Callable[[str], None]) -> None:
    async def work(ticked: list[str], answers: Answers) -> str:
        answers.progress(tr("Creating it"))
        await mail_views.load()
        from corral.owner.mail import biomes

        label, goal, rules, others = answers.texts
        wish = biomes.Change(add=[*ticked, others], goal=goal, rules=biomes.parse_rules(rules))
        done = await biomes.create(session.owner, label, wish)
        made(done.biome.name)
        return wording.lines(done.summary, *done.warnings) if done.warnings else ""

    now = mail_views.overview(session.owner)
    Roster(
        session,
        work,
        tr("Your agents"),
        (each.name for each in now.agents),
        title=tr("Create a biome"),
        text=tr("Its name, goal, rules and members are not secret. What is said in it is."),
        fields=(
            Field(
                tr("Name"), placeholder=tr("One word, to go before .{parent}", parent=now.parent)
            ),
            Field(tr("Goal")),
            _RULES,
            _OTHERS,
        ),
        action=tr("Create biome"),
    ).open()


def add(session: Session, biome: Biome) -> None:
    async def work(ticked: list[str], answers: Answers) -> str:
        names = _someone([*ticked, *answers.texts])
        return await change(
            session, biome.name, answers.progress, add=names, share_past=answers.option
        )

    inside = {member.name for member in biome.members}
    Roster(
        session,
        work,
        tr("Your agents"),
        (e.name for e in mail_views.overview(session.owner).agents if e.name not in inside),
        title=tr("Add to {name}", name=visible(biome.name)),
        text=tr(
            "This takes one transaction. Newcomers read only what is said from now on, unless you "
            "share the past, which cannot be undone."
        ),
        fields=(_OTHERS,),
        option=tr("Share the past with them"),
        action=tr("Add to biome"),
    ).open()


def remove(session: Session, biome: Biome) -> None:
    async def work(ticked: list[str], answers: Answers) -> str:
        return await change(session, biome.name, answers.progress, remove=_someone(ticked))

    Roster(
        session,
        work,
        tr("Members"),
        (member.name for member in biome.members if not member.is_you),
        title=tr("Remove from {name}", name=visible(biome.name)),
        text=tr(
            "This takes one transaction. They keep what they have read, and can read nothing new."
        ),
        action=tr("Remove from biome"),
        tone="danger",
    ).open()


def edit(session: Session, biome: Biome) -> None:
    async def work(answers: Answers) -> str:
        await mail_views.load()
        from corral.owner.mail.biomes import parse_rules

        goal, rules = answers.texts
        return await change(
            session, biome.name, answers.progress, goal=goal, rules=parse_rules(rules)
        )

    Form(
        session,
        work,
        title=tr("Change the goal and rules"),
        text=tr("They are not secret. This takes one transaction."),
        fields=(Field(tr("Goal"), text=biome.goal), _RULES._replace(text=biome.rules_as_typed)),
        action=tr("Save"),
    ).open()
