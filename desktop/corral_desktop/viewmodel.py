"""What every view model shares: values for QML to show, and one piece of work at a time."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import Property, QObject, QTimer, Slot
from PySide6.QtQml import QQmlPropertyMap

from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner.signers.book import SignatureNeeded
from corral_desktop import wording
from corral_desktop.language import told, tr
from corral_desktop.session import Session

Progress = Callable[[str], None]
Work = Callable[[Progress], Awaitable[str | None]]  # gives a sentence on the result, or none


class ViewModel(QObject):
    """QML reads `vm.view.NAME` and calls slots. Money is always passed as text."""

    def __init__(self, session: Session, parent: QObject | None = None) -> None:
        super().__init__(parent or session)
        self.session = session
        self.owner = session.owner
        self.store = session.owner.store
        self.busy = False
        self._held: str | CorralError = ""  # an outcome that waits for the next unlock
        session.closed.connect(self._stop_timers)
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self.refresh)
        self._shown: dict[str, object] = {}
        self._view = QQmlPropertyMap.create(self)
        self.show(busy=False, progress="", resultTone="ok", locked=session.locked)
        self.report()
        self._keys_changed()
        session.lockChanged.connect(self._lock_changed)
        session.keysChanged.connect(self._keys_changed)

    def _get_view(self) -> QObject:
        return self._view

    view = Property(QObject, _get_view, constant=True)

    def show(self, **values: object) -> None:
        """Only values that differ reach QML, so showing the same again repaints nothing."""
        for name, value in values.items():
            if name not in self._shown or self._shown[name] != value:
                self._shown[name] = value
                self._view.insert(name, value)

    # What a dialog connects has to be a declared slot. Otherwise PySide gives that one object a
    # meta-object, whose address QML still has cached when the next dialog's comes to lie there.
    @Slot()
    def refresh(self) -> None:
        """Show the present state of things."""

    @Slot()
    def _stop_timers(self) -> None:
        """One that was started earlier would read a store that is closed."""
        for timer in self.findChildren(QTimer):
            timer.stop()

    def refresh_soon(self) -> None:
        """Once for a whole batch of changes, and after their transaction has ended."""
        if not self.session.closing:  # the store may be closed by then
            self._soon.start()

    def report(self, outcome: str | CorralError = "") -> None:
        self._outcome = outcome
        if isinstance(outcome, CorralError):
            message, detail = outcome.message, visible(outcome.detail)
            if self.session.locked:  # freezing and denying work while locked, and can fail
                message, detail = wording.without_amounts(self.session, message), ""
            self.show(result="", error=told(outcome.code, message), detail=detail)
        else:
            self.show(result=outcome, error="", detail="")

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """For quick work that needs no `run`: shows its refusal, or clears the last one."""
        self.report()
        try:
            yield
        except CorralError as error:
            self.report(error)

    def run(self, work: Work, doing: str = "") -> None:
        """Start `work`, unless some is in hand: a double click then does the thing once."""
        if not self.busy and not self.session.closing:
            self.busy = True
            self.report()
            self.show(busy=True, progress=doing)
            self.refresh()
            self.session.finish(self._perform(work))

    async def _perform(self, work: Work) -> None:
        was_locked = self.session.locked

        def private() -> bool:
            """Words about work begun before a lock may name amounts."""
            return self.session.locked and not was_locked

        outcome: str | CorralError
        try:
            outcome = await work(lambda text: self.show(progress="…" if private() else text)) or ""
        except CorralError as error:
            outcome = error
        except Exception as error:
            outcome = CorralError(
                "internal",
                tr(
                    "Corral ran into a fault of its own. Check the history to see whether money "
                    "moved before you try again, and please report this."
                ),
                type(error).__name__,  # its text might hold a secret
            )
        self.busy = False
        self.show(busy=False, progress="")
        if private():
            self._held = outcome
        elif isinstance(outcome, SignatureNeeded):  # no failure: the next step opens
            from corral_desktop.pages.signers import show_signing

            self.session.watch(show_signing(self.session, outcome.signing))
        else:
            self.report(outcome)
        self.refresh()
        self.finished(outcome)

    def finished(self, outcome: str | CorralError) -> None:
        """Called when work that `run` started has ended."""

    @Slot()
    def _keys_changed(self) -> None:
        self.show(asOwner=not (self.session.locked or self.session.watcher))

    @Slot()
    def _lock_changed(self) -> None:
        self.show(locked=self.session.locked, progress="")
        if self.session.locked:
            self._held = self._outcome
        self.report("" if self.session.locked else self._held)
        self.refresh()
