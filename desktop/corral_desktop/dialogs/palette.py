"""Ctrl+K. A command only leads to a page or opens a dialog: none approves or changes anything."""

from collections.abc import Callable, Iterator
from functools import partial
from heapq import nsmallest
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import Slot

from corral.model.errors import CorralError
from corral.model.tags import folded
from corral.model.text import visible
from corral.owner import tags
from corral.owner.bulk.queue import is_held
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs.base import Dialog
from corral_desktop.language import later, tr, trn
from corral_desktop.pages.finder import hashtags

if TYPE_CHECKING:
    from corral_desktop.shell import Shell

_MOST = 40
_ACTIONS = {
    later("Freeze"): (tr("Freeze {who}…"), "snowflake"),
    later("Unfreeze"): (tr("Unfreeze {who}…"), "sun"),
    later("Limits"): (tr("Set limits for {who}…"), "gauge"),
    later("Template"): (tr("Apply a template to {who}…"), "layout-template"),
    later("Upgrade"): (tr("Upgrade {who}…"), "circle-arrow-up"),
    later("Tags"): (tr("Tag {who}…"), "tag"),
}


class _Command(NamedTuple):
    title: str
    symbol: str
    aside: str
    run: Callable[[], None]


class Palette(Dialog):
    source = "dialogs/PaletteDialog.qml"

    def __init__(self, shell: "Shell") -> None:
        super().__init__(shell.session)
        self._shell = shell
        self._commands = [(f"{c.title} {c.aside}".casefold(), c) for c in self._offered()]
        self._found: list[_Command] = []
        self.search("")

    def _offered(self) -> Iterator[_Command]:
        shell, locked = self._shell, self.session.locked
        agents = sorted(self.session.agents.values(), key=lambda agent: agent.name.casefold())
        for page in shell.pages:
            yield _Command(page.label, page.symbol, tr("Page"), partial(shell.go, page.name))
        yield _Command(tr("Queue"), "list-todo", tr("Overview"), shell.show_queue)
        for section in shell.settings:
            show = partial(shell.show_settings, section)
            yield _Command(tr(section), "settings", tr("Settings"), show)
        if not locked:
            yield _Command(tr("Add an agent"), "plus", "", shell.inbox.addAgent)
            yield _Command(tr("Lock"), "lock", "Ctrl+L", shell.lock)
        yield from self._actions(tr("all agents"), agents)
        for agent in agents:
            aside = f"{hashtags(agent)}  {wording.agent_mark(agent).status}".strip()
            yield _Command(agent.name, "bot", aside, partial(shell.show_agent, agent.id, "Wallet"))
        for tag, count in tags.in_use(agents).items():
            show = partial(shell.show_tagged, tag)
            yield _Command(f"#{tag}", "tags", trn("{n} agent", "{n} agents", count), show)
            yield from self._actions(f"#{tag}", [each for each in agents if tag in each.tags])
        for agent in agents:
            yield from self._actions(agent.name, [agent])

    def _actions(self, who: str, agents: list[Agent]) -> Iterator[_Command]:
        for action, (title, symbol) in _ACTIONS.items() if agents else ():
            allowed = action == "Freeze" or not self.session.locked
            if allowed and (action != "Unfreeze" or any(map(is_held, agents))):
                yield _Command(
                    title.replace("{who}", who), symbol, "", partial(self._act, action, agents)
                )

    def _act(self, action: str, agents: list[Agent]) -> None:
        from corral_desktop.dialogs import bulk

        now = self.session.agents
        bulk.ACTIONS[action](self.session, [now[each.id] for each in agents if each.id in now])

    @Slot(str)
    def search(self, typed: str) -> None:
        """Titles that start with it come first, then those that hold it, each as offered."""
        typed, found = folded(typed[:200]), self._commands
        for word in typed.split():
            found = [each for each in found if word in each[0]]

        def rank(each: tuple[str, _Command]) -> tuple[bool, bool]:
            return not each[0].startswith(typed), typed not in each[1].title.casefold()

        best = nsmallest(_MOST, found, key=rank)
        self._found = [command for _, command in best]
        self.report()
        self.show(
            found=[
                {"title": visible(each.title), "symbol": each.symbol, "aside": each.aside}
                for each in self._found
            ]
        )

    @Slot(int)
    def choose(self, index: int) -> None:
        if 0 <= index < len(self._found):
            command = self._found[index]
            self.close()  # first, so that the keyboard goes to what the command shows
            try:
                command.run()
            except CorralError as error:
                self.session.orphaned.emit(error)
