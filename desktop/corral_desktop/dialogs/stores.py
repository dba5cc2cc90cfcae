"""Adding and removing the stores that checkpoints go to."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Slot

from corral.model.errors import CorralError
from corral.model.stores import CREDITS, Credentials, StoreSpec, Terms
from corral.model.text import parse_name, visible
from corral.model.untried import untried
from corral.owner.memory import stores as memory_stores
from corral.stores.spec import arweave_store, codex_store, parse_store
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Dialog, Form, Question
from corral_desktop.language import later, tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress

_KINDS = {
    "s3": tr("S3 bucket"),
    "ipfs": tr("IPFS node"),
    "codex": "Logos Storage",
    "arweave": "Arweave",
    "folder": tr("Folder"),
}


def _about(store: memory_stores.Listed) -> str:
    if store.kind == "arweave":
        return f"{visible(store.location)}\n{store.note}"
    writer = (
        tr("Daemons add to it themselves.")
        if store.written_by == "daemons"
        else tr("Daemons have no access. This computer fills it, while Corral runs.")
    )
    return f"{_KINDS[store.kind]}: {visible(store.location)}\n{writer} {store.note}".strip()


def entries(session: Session) -> list[dict[str, object]]:
    return [
        wording.entry(
            store.name,
            _about(store),
            key=store.name,
            badge=tr("Untried")
            if untried(store.kind)
            else tr("Elsewhere")
            if store.elsewhere
            else "",
            tone="caution" if untried(store.kind) else "ok",
            actions=(later("Credit"),) * (store.kind == "arweave") + (later("Remove"),),
        )
        for store in memory_stores.listed(session.owner)
    ]


def login(key_id: str, secret: str) -> Credentials | None:
    if key_id.strip() and not secret.strip():
        raise CorralError(
            "bad_store", tr("A key or a user needs its secret. Fill in both, or none.")
        )
    return Credentials(secret.strip(), key_id.strip()) if secret.strip() else None


def _spec(typed: dict[str, Any]) -> StoreSpec:
    kind, where = typed["kind"], typed["where"].strip()
    if kind == "arweave":
        return arweave_store(*typed["services"])
    if kind == "codex":
        return codex_store(where)
    if kind == "s3":
        where = where if "://" in where else f"s3://{where}"
        spec = parse_store(where, endpoint=typed["endpoint"], region=typed["region"])
    else:
        spec = parse_store(where)
    if spec.kind != kind:
        raise CorralError(
            "bad_store",
            tr(
                "That address is of another kind: {kinds}. Choose that kind above, or correct the "
                "address.",
                kinds=_KINDS[spec.kind],
            ),
        )
    return spec


class AddStore(Dialog):
    source = "dialogs/StoreDialog.qml"

    def __init__(self, session: Session, back: Callable[[], None] | None = None) -> None:
        """`back` opens the dialog that sent the owner here."""
        super().__init__(session)
        self._back = back
        self.show(kinds=[wording.option(*kind) for kind in _KINDS.items()])
        self.show(untried={kind: untried(kind) for kind in _KINDS})
        self.show(budget=CREDITS.plain(Terms().budget))

    @Slot("QVariantMap")
    def add(self, typed: dict[str, Any]) -> None:
        async def work(progress: Progress) -> str:
            name, spec, terms, own, daemons = (
                parse_name(typed["name"]),
                _spec(typed),
                Terms(),
                None,
                None,
            )
            if spec.kind == "arweave":
                terms = memory_stores.parse_terms(*typed["terms"])
                progress(tr("Asking for prices"))
                if not await self._agrees(spec, terms):
                    return ""
            elif spec.kind != "folder":
                own, daemons = login(*typed["own"]), login(*typed["daemons"])
            done = await memory_stores.add(self.owner, name, spec, own, daemons, progress, terms)
            return wording.lines(done.summary, *done.warnings)

        self.run(work)

    async def _agrees(self, spec: StoreSpec, terms: Terms) -> bool:
        facts = wording.facts((await memory_stores.quote(self.owner, spec, terms)).facts)
        from corral.owner.memory.archive import FOR_GOOD

        title = tr("Pay for checkpoints on Arweave?")
        return await self.confirm(Question(title, FOR_GOOD, tr("Keep them for good"), facts=facts))

    @Slot()
    def forgetRefusal(self) -> None:
        self.report()

    @Slot()
    def close(self) -> None:
        back = None if self._retired else self._back
        super().close()
        if back and not self.session.locked:
            back()


class Credit(Dialog):
    source = "dialogs/CreditDialog.qml"

    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session)
        self._name = name
        self.show(name=name, known=False, unsent=False, facts=[], funding="")
        self.show(address=wording.address(""))

    def open(self) -> None:
        super().open()
        self.check()

    @Slot()
    def check(self) -> None:
        async def work(_: Progress) -> None:
            await self._look()

        self.run(work, tr("Asking Turbo"))

    @Slot()
    def send(self) -> None:
        async def work(progress: Progress) -> str:
            done = await memory_stores.send_now(self.owner, self._name, progress)
            await self._look()
            return wording.lines(done.summary, *done.warnings)

        self.run(work)

    async def _look(self) -> None:
        quote = await memory_stores.credit(self.owner, self._name)
        from corral.owner.memory.archive import FUNDING

        facts = {label: text for label, text in quote.facts.items() if text != quote.address}
        self.show(address=wording.address(quote.address), facts=list(wording.facts(facts)))
        self.show(known=True, unsent=bool(quote.unsent), funding=FUNDING)


def remove(session: Session, name: str) -> None:
    async def work(answers: Answers) -> str:
        done = await memory_stores.remove(session.owner, name, answers.progress)
        return wording.lines(done.summary, *done.warnings)

    Form(
        session,
        work,
        title=tr("Remove {name}?", name=name),
        text=tr(
            "No more checkpoints go there, and Corral forgets its credentials. What it holds is "
            "left there. Recording this costs a network fee."
        ),
        action=tr("Remove store"),
        tone="danger",
    ).open()
