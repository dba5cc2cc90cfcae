"""Adding and removing the stores that checkpoints go to."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Slot

from corral.model.errors import CorralError
from corral.model.stores import Credentials
from corral.model.text import visible
from corral.owner.memory import stores as memory_stores
from corral.stores.spec import parse_store
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Dialog, Form
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress

_KINDS = {"s3": "S3 bucket", "ipfs": "IPFS node", "folder": "Folder"}


def entries(session: Session) -> list[dict[str, object]]:
    return [
        wording.entry(
            store.name,
            f"{_KINDS[store.kind]}: {visible(store.location)}\n"
            + (
                "Daemons add to it themselves."
                if store.written_by == "daemons"
                else "Daemons have no access. This computer fills it, while Corral runs."
            ),
            key=store.name,
            badge="Elsewhere" if store.elsewhere else "",
            tone="ok",
            actions=("Remove",),
        )
        for store in memory_stores.listed(session.owner)
    ]


def login(key_id: str, secret: str) -> Credentials | None:
    if key_id.strip() and not secret.strip():
        raise CorralError("bad_store", "A key or a user needs its secret. Fill in both, or none.")
    return Credentials(secret.strip(), key_id.strip()) if secret.strip() else None


class AddStore(Dialog):
    source = "dialogs/StoreDialog.qml"

    def __init__(self, session: Session, back: Callable[[], None] | None = None) -> None:
        """`back` opens the dialog that sent the owner here."""
        super().__init__(session)
        self._back = back
        self.show(kinds=[wording.option(*kind) for kind in _KINDS.items()])

    @Slot("QVariantMap")
    def add(self, typed: dict[str, Any]) -> None:
        async def work(progress: Progress) -> str:
            kind, where = typed["kind"], typed["where"].strip()
            if kind == "s3":
                where = where if "://" in where else f"s3://{where}"
                spec = parse_store(where, endpoint=typed["endpoint"], region=typed["region"])
            else:
                spec = parse_store(where)
            if spec.kind != kind:
                raise CorralError(
                    "bad_store",
                    f"That address is of another kind: {_KINDS[spec.kind]}. Choose that kind "
                    "above, or correct the address.",
                )
            own = daemons = None
            if kind != "folder":
                own, daemons = login(*typed["own"]), login(*typed["daemons"])
            done = await memory_stores.add(self.owner, typed["name"], spec, own, daemons, progress)
            return wording.lines(done.summary, *done.warnings)

        self.run(work)

    @Slot()
    def forgetRefusal(self) -> None:
        self.report()

    @Slot()
    def close(self) -> None:
        back = None if self._retired else self._back
        super().close()
        if back and not self.session.locked:
            back()


def remove(session: Session, name: str) -> None:
    async def work(answers: Answers) -> str:
        done = await memory_stores.remove(session.owner, name, answers.progress)
        return wording.lines(done.summary, *done.warnings)

    Form(
        session,
        work,
        title=f"Remove {name}?",
        text="No more checkpoints go there, and Corral forgets its credentials. What it holds is "
        "left there. Recording this costs a network fee.",
        action="Remove store",
        tone="danger",
    ).open()
