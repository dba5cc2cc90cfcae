"""An agent's public identity on Xahau, and the memory on its token. Neither needs its daemon."""

from PySide6.QtCore import QObject, Slot

from corral.model.errors import CorralError
from corral.model.networks import XAH
from corral.model.registry import Entry, Registry, Remembered, Status
from corral.model.text import visible
from corral.owner.xahau import accounts
from corral.tasks import imported
from corral_desktop import wording
from corral_desktop.dialogs import registries
from corral_desktop.language import tr, trn
from corral_desktop.session import Session
from corral_desktop.tabs.base import Look, Tab

_EVERY_SECONDS = 5
_DAMAGED = ("broken_seal", "missing_chunk", "wrong_remarks_key", "data_too_new")
_NOTHING: dict[str, object] = {
    **dict.fromkeys(("status", "symbol", "tone", "ownership", "damage", "written"), ""),
    **dict.fromkeys(("registered", "canConfirm"), False),
    **{name: [] for name in ("facts", "values", "room")},
}
_UNREGISTERED = wording.Mark(tr("Not registered"), "circle-dashed", "muted")._asdict() | {
    "ownership": tr("Registering mints its token, which names its owner and holds its memory.")
}


class Identity(Tab):
    def __init__(self, session: Session, parent: QObject, agent_id: str) -> None:
        super().__init__(session, parent, agent_id)
        self._registered: tuple[Registry, Entry] | None = None
        self.show(**_NOTHING, address=wording.address())
        self.refresh()

    @property
    def _network(self) -> str:
        return accounts.treasury(self.owner, self.agent_id).network

    def refresh(self) -> None:
        treasury = self.session.treasury(self.agent_id)
        self.show(network=self.owner.network(treasury.network).label if treasury else "")

    def looks(self) -> list[Look]:
        wanted = self.session.treasury(self.agent_id) and not self.session.locked
        return [Look(self._read, _EVERY_SECONDS)] if wanted else []

    async def _read(self) -> None:
        for module in ("corral.owner.xahau.registry", "corral.owner.xahau.remarks"):
            await imported(module)
        from corral.owner.xahau import registry

        address = (await accounts.identity(self.owner, self.agent_id)).address
        self.show(address=wording.address(address))
        try:
            self._registered = await registry.look_up(self.owner, address, network=self._network)
        except CorralError as error:
            if error.code != "not_registered":
                raise
            self.show(**_NOTHING | _UNREGISTERED)
        else:
            self.show(**_NOTHING | self._entry(*self._registered) | await self._memory())

    def _entry(self, found: Registry, entry: Entry) -> dict[str, object]:
        ours = entry.owner == accounts.address(self.owner)
        facts = {
            tr("Registered"): tr(
                "In ledger {ledger}, for {amount}", ledger=entry.ledger, amount=XAH.show(entry.fee)
            ),
            tr("Owner (you)") if ours else tr("Owner (not you)"): entry.owner,
            tr("Registry"): f"{found.address}. {found.trust}",
            tr("Token"): entry.token,
            tr("Its description · unverified"): entry.descriptor,
        }
        return registries.MARKS[entry.status]._asdict() | {
            "registered": True,
            "canConfirm": ours and entry.status is Status.CLAIMED,
            "facts": [{"label": k, "text": visible(v)} for k, v in facts.items() if v],
            "ownership": f"{entry.ownership}.",
        }

    async def _memory(self) -> dict[str, object]:
        from corral.owner.xahau import remarks

        try:
            return _remembered(await remarks.read(self.owner, self.agent_id))
        except CorralError as error:
            if error.code not in _DAMAGED:
                raise
            return {"damage": wording.message(error)}

    @Slot()
    def enrol(self) -> None:
        registries.register(self.session, self.owner.agent(self.agent_id), self._network)

    @Slot()
    def confirm(self) -> None:
        if self._registered:
            registries.confirm(self.session, *self._registered)

    @Slot()
    def install(self) -> None:
        registries.install(self.session, self._network)

    @Slot()
    def browse(self) -> None:
        address = self._registered[0].address if self._registered else ""
        registries.Browser(self.session, self._network, address).open()

    @Slot()
    def mend(self) -> None:
        registries.mend(self.session, self.owner.agent(self.agent_id))


def _remembered(memory: Remembered) -> dict[str, object]:
    from corral.ledgers.xahau.remarks_layout import SLOTS, free

    whole = free({}, range(SLOTS))
    used = whole - memory.free
    tone = "caution" if memory.free < whole / 10 else "accent"
    return {
        "written": tr("Written {ago}. Its seal is verified.", ago=wording.ago(memory.pulse))
        if memory.generation
        else tr("It has written nothing yet."),
        "room": [
            wording.part(
                used,
                whole,
                tone,
                trn(
                    "{n} byte used of about {size} KB",
                    "{n} bytes used of about {size} KB",
                    used,
                    size=round(whole / 1000),
                ),
            ),
            wording.part(0, whole, "track", trn("{n} byte free", "{n} bytes free", memory.free)),
        ],
        "values": [
            wording.entry(
                visible(name),
                output=visible(value, lines=True),
                badge=tr("Sealed for good") if name in memory.sealed else "",
                tone="accent",
            )
            for name, value in sorted(memory.values.items())
        ],
    }
