"""How far reconciliation has got on each network. Quick to import."""

import time

from msgspec import Struct

from corral.model.networks import XAHAU, Network
from corral.model.text import plural, roughly
from corral.owner.audit import tables
from corral.owner.audit.tables import ALARMING, Verdict
from corral.owner.context import Owner

PUBLIC_LEDGERS = "evm", XAHAU


class Standing(Struct, frozen=True):
    network: Network
    checked: float  # when it was last read to its end
    trouble: str
    block: int  # which every wallet has been read up to
    waiting: int
    unreported: int

    @property
    def public(self) -> bool:
        return self.network.ledger in PUBLIC_LEDGERS

    @property
    def summary(self) -> str:
        """Names no amount."""
        if not self.public:
            return "It has no public ledger to reconcile with."
        age = time.time() - self.checked
        when = "just now" if age < 60 else f"{roughly(age)} ago"
        read = f"Read up to block {self.block:,}, {when}." if self.checked else "Not read yet."
        parts = [
            f"{plural(self.unreported, 'outflow')} went unreported." if self.unreported else "",
            f"A report is awaited for {plural(self.waiting, 'outflow')}." if self.waiting else "",
            self.trouble,
        ]
        found = " ".join(filter(None, parts)) or "Every outflow is accounted for." * bool(
            self.checked
        )
        return f"{found} {read}".strip()

    def to_json(self) -> dict[str, object]:
        names = "public", "checked", "block", "waiting", "unreported", "trouble", "summary"
        return {"network": self.network.name} | {name: getattr(self, name) for name in names}


def _last(owner: Owner, network: str) -> tuple[float, str]:
    return owner.store.fact(f"reconciled/{network}", tuple[float, str], (0, ""))


def note_round(owner: Owner, network: str, trouble: str) -> None:
    with owner.store.writing(durable=False):
        checked = _last(owner, network)[0] if trouble else time.time()
        owner.store.save_fact(f"reconciled/{network}", (checked, trouble))
        owner.store.touch(tables.TOPIC)


def of_network(owner: Owner, name: str) -> Standing:
    table = tables.database(owner)
    block = table.value("SELECT min(reached) FROM outflow_cursors WHERE network = ?", name)
    counts = dict(
        table.run(
            "SELECT verdict, count(*) FROM outflows WHERE verdict IN (?, ?, ?, ?) AND network = ? "
            "GROUP BY verdict",
            *(Verdict.WAITING, *ALARMING, name),
        )
    )
    waiting = counts.pop(Verdict.WAITING, 0)
    checked, trouble = _last(owner, name)
    return Standing(
        owner.network(name), checked, trouble, block or 0, waiting, sum(counts.values())
    )
