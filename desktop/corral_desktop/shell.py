"""The frame around the pages: which one shows, the lock, and the one open dialog."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, cast

from PySide6.QtCore import QObject, Signal, Slot

from corral.model.errors import CorralError
from corral.model.text import visible
from corral_desktop.language import later, told, tr
from corral_desktop.pages.inbox import Inbox
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel

if TYPE_CHECKING:
    from corral_desktop.dialogs.base import Dialog
    from corral_desktop.pages.agents import Agents
    from corral_desktop.pages.overview import Overview
    from corral_desktop.pages.settings import Settings

DEMO_PASSPHRASE = "play money"
_WARM = ("corral.owner.overview.troubles", "corral.owner.overview.spending")


class Page(NamedTuple):
    """Its view model is the class `name.title()` in `corral_desktop.pages.<name>`."""

    name: str
    label: str
    symbol: str
    source: str


PAGES = (
    Page("inbox", tr("Inbox"), "inbox", "pages/inbox/InboxPage.qml"),
    Page("overview", tr("Overview"), "layout-dashboard", "pages/overview/OverviewPage.qml"),
    Page("agents", tr("Agents"), "bot", "pages/agents/AgentsPage.qml"),
    Page("clusters", tr("Clusters"), "orbit", "pages/clusters/ClustersPage.qml"),
    Page("biomes", tr("Biomes"), "messages-square", "pages/biomes/BiomesPage.qml"),
    Page("payees", tr("Payees"), "book-user", "pages/payees/PayeesPage.qml"),
    Page("audit", tr("Audit"), "scroll-text", "pages/audit/AuditPage.qml"),
    Page("settings", tr("Settings"), "settings", "pages/settings/SettingsPage.qml"),
)


# The tabs of the settings. Each is `<Name>Section.qml`.
SETTINGS = (
    later("General"),
    later("Keys"),
    later("Devices"),
    later("Networks"),
    later("Policy"),
    later("Stores"),
    later("Relays"),
)


class Shell(ViewModel):
    pages, settings = PAGES, SETTINGS
    dialogChanged = Signal(str, QObject)
    screenChanged = Signal()
    unlocked = Signal()
    announced = Signal(str)
    clusterAlerted = Signal(str)

    def __init__(self, session: Session, mono: str) -> None:
        super().__init__(session)
        self.inbox = Inbox(session)
        self._pages: dict[str, ViewModel] = {"inbox": self.inbox}
        self._dialog: Dialog | None = None
        self._first_run = not session.agents and not self.owner.keys.exists
        self.show(page="inbox", pages=[page._asdict() for page in PAGES], mono=mono, troubled=0)
        self.dismiss()
        for signal in (
            session.keysChanged,
            session.settingsChanged,
            session.agentChanged,
            session.agentRemoved,
            self.inbox.waitingChanged,
        ):
            signal.connect(self.refresh_soon)
        session.lockChanged.connect(self._on_lock)
        session.dialogOpened.connect(self._show_dialog)
        session.dialogClosed.connect(self._close_dialog)
        session.orphaned.connect(self._show_failure)
        self.refresh()

    def start(self, passphrase: str | None) -> None:
        self.session.finish(self._start())
        self.session.finish(self._follow_clusters())
        self.session.watch(self._warm())
        if passphrase is not None:
            self.unlock(passphrase)

    async def _start(self) -> None:
        await self.session.start()
        if not self._first_run:
            try:
                await self.session.read_vault()
            except CorralError as error:
                self.report(error)

    async def _warm(self) -> None:
        from corral.tasks import imported

        for module in _WARM:
            await imported(module)

    async def _follow_clusters(self) -> None:
        from corral.tasks import imported

        await imported("corral.owner.xahau.cluster_founding")
        from corral_desktop.pages.clusters import Clusters

        page = cast(Clusters, self.page("clusters"))
        page.alerted.connect(self.clusterAlerted)
        page.troubledChanged.connect(lambda count: self.show(troubled=count))
        if not self.session.closing:
            self.session.watch(page.follow())

    def refresh(self) -> None:
        session, settings = self.session, self.store.settings
        if settings.demo:
            hint = tr(
                "The demo's passphrase is “{demo_passphrase}”.", demo_passphrase=DEMO_PASSPHRASE
            )
        elif session.has_device:
            hint = tr("Amounts are hidden. You can still deny and freeze.")
        else:
            hint = tr("Unlock to hear from your agents.")
        self.show(
            firstRun=self._first_run,
            demo=settings.demo,
            theme=settings.theme,
            waiting=self.inbox.waiting,
            hasAgents=bool(session.agents),
            byKeyring=session.by_keyring,
            lockHint=hint,
        )

    @Slot(str, result=QObject)
    def page(self, name: str) -> ViewModel:
        if name not in self._pages:
            module = import_module(f"corral_desktop.pages.{name}")
            self._pages[name] = getattr(module, name.title())(self.session)
            if name == "overview":
                self._overview.pageWanted.connect(self.go)
                self._overview.agentWanted.connect(self.show_agent)
                self._overview.alarmWanted.connect(self.inbox.alerts.review)
        return self._pages[name]

    @property
    def _overview(self) -> "Overview":
        return cast("Overview", self.page("overview"))

    def show_agent(self, agent_id: str, tab: str) -> None:
        if agent_id in self.session.agents:
            cast("Agents", self.page("agents")).reveal(agent_id, tab)
            self.go("agents")

    def show_tagged(self, tag: str) -> None:
        self._overview.showAgents(f"#{tag}", "name")
        self.go("overview")

    def show_settings(self, section: str) -> None:
        cast("Settings", self.page("settings")).showSection(section)
        self.go("settings")

    def show_queue(self) -> None:
        self._overview.showTab("queue")
        self.go("overview")

    @Slot()
    def openPalette(self) -> None:
        from corral_desktop.dialogs.palette import Palette

        Palette(self).open()

    @Slot(str)
    def go(self, name: str) -> None:
        self.inbox.card.disarm()
        self.show(page=name)

    @Slot()
    def lock(self) -> None:
        self.session.lock()

    @Slot(str)
    def unlock(self, passphrase: str) -> None:
        self.run(lambda _progress: self.owner.keys.unlock(passphrase or None))

    @Slot()
    def reseal(self) -> None:
        from corral_desktop.dialogs.keys import Reseal

        Reseal(self.session).open()

    @Slot()
    def freezeAll(self) -> None:
        from corral_desktop.dialogs.forms import freeze

        if self.session.agents:
            freeze(self.session, list(self.session.agents.values()))

    @Slot()
    def dismiss(self) -> None:
        self.show(failure="", failureDetail="")

    def _on_lock(self) -> None:
        if self.session.locked:
            self.report()
            self._show_dialog(None)
        elif self._first_run:
            self._first_run = False
            self.refresh()
            self.screenChanged.emit()
        else:
            self.report()
            self.unlocked.emit()

    def _show_failure(self, error: CorralError) -> None:
        self.show(failure=told(error.code, error.message), failureDetail=visible(error.detail))

    def _show_dialog(self, dialog: "Dialog | None") -> None:
        before, self._dialog = self._dialog, dialog
        self.inbox.card.disarm()
        self.dialogChanged.emit(dialog.source if dialog else "", dialog)
        if before:
            before.retire()

    def _close_dialog(self, dialog: "Dialog") -> None:
        if dialog is self._dialog:
            self._show_dialog(None)
